import { dependentRelated, dependentRules } from "../../src/controller/control-plane-ref.ts";
import type { Kind } from "../../src/controller/kind.ts";
import { isCurrentlyTrue } from "../../src/kube/conditions.ts";
import { CONFIG_MAPS } from "../../src/kube/kinds.ts";
import { asGroups, findBeside, relatedByName } from "../../src/kube/protocol.ts";
import { checkSource, organizationName, parseSpec, secretsOf } from "./checks.ts";
import { reconciler } from "./reconciler.ts";
import { resource, type Spec } from "./schema.ts";
import { templateStatus } from "./status.ts";
import { external } from "./templates.ts";

const namesOf = (refs: { name: string }[] = []) => refs.map(({ name }) => name);

export const template: Kind = {
  resource,
  related: [...dependentRelated(resource), CONFIG_MAPS],
  watches(parent) {
    const { spec } = parseSpec(parent);
    return [
      ...dependentRules(external, parent, namesOf(spec && secretsOf(spec))),
      ...relatedByName(CONFIG_MAPS, parent, namesOf(spec?.source.configMaps)),
    ];
  },
  external,
  // A source can choose any provisioner by itself, so a tenant needs the right to every job.
  claim: (parent) => ({
    organizationName: organizationName(parent.spec as Partial<Spec> | undefined),
    tags: {},
  }),
  reconciler,
  idleStatus: ({ parent }, ledger) => templateStatus(parent, ledger),
  seemsAtRest: (parent) => isCurrentlyTrue(parent, "Ready"),
  preview(parent, neighbours) {
    const { spec, fault: invalid } = parseSpec(parent);
    if (invalid) return { fault: invalid };
    const { fault } = checkSource(spec, (name) =>
      findBeside(asGroups(neighbours), CONFIG_MAPS, parent, name),
    );
    // A ConfigMap that is not among the manifests may be in the cluster.
    return fault?.state === "Stalled" ? { fault } : { children: [] };
  },
};
