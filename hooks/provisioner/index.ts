import type { ControlPlane } from "../../src/access/control-plane.ts";
import { podSecretNames } from "../../src/access/pod-credentials.ts";
import { checkReserved } from "../../src/access/reserved.ts";
import { CONTROL_PLANE } from "../../src/kube/kinds.ts";
import type { KubeObject } from "../../src/kube/objects.ts";
import { configMapRules } from "../../src/kube/pod-inputs.ts";
import { asGroups, CONFIG_MAPS, SECRETS } from "../../src/kube/protocol.ts";
import { DEPLOYMENTS, ROLE_BINDINGS, ROLES, SERVICE_ACCOUNTS } from "../../src/kube/workload.ts";
import { childNameRules } from "../../src/owner/child-names.ts";
import { isDraining } from "../../src/owner/finalize.ts";
import { recordedSecretNames } from "../../src/owner/owning-kind.ts";
import { ownerRelated, ownerRules } from "../../src/owner/target.ts";
import { WORKSPACE_RELATED, workspaceRules } from "../../src/owner/workspace-access.ts";
import { checkExtraRules } from "../../src/owner/workspace-rights.ts";
import type { CompositeHook, Policy, Preview } from "../../src/service/hook.ts";
import { provisionerKeys } from "./adapter.ts";
import { RESERVED } from "./checks.ts";
import { blankSecret, renderPods, renderRights, rightsNames } from "./children.ts";
import { finalize } from "./finalize.ts";
import { resource } from "./schema.ts";
import { minReplicasOf, parseSpec, secretRefOf } from "./spec.ts";
import { checkDaemonStartup } from "./startup.ts";
import { saysOfCoder, seemsAtRest } from "./status.ts";
import { sync } from "./sync.ts";

export { provisionerKeys };

function customize(parent: KubeObject) {
  const { spec } = parseSpec(parent);
  const secrets = spec ? [secretRefOf(parent, spec).name, ...podSecretNames(spec)] : [];
  return [
    ...ownerRules(resource, parent, [...secrets, ...recordedSecretNames(provisionerKeys, parent)], {
      imports: false,
    }),
    ...configMapRules(parent, spec),
    ...childNameRules(parent, spec ? rightsNames(parent, spec) : []),
    ...workspaceRules(parent, spec?.rbac?.workspaceNamespaces),
  ];
}

function preview(parent: KubeObject, neighbours: KubeObject[], policy: Policy): Preview {
  const { spec, fault } = parseSpec(parent);
  if (fault) return { fault };
  const unfit =
    checkReserved(spec, RESERVED) ??
    checkDaemonStartup({ parent, related: asGroups(neighbours) }, spec) ??
    checkExtraRules(spec.rbac, policy);
  if (unfit) return { fault: unfit };
  const plane = neighbours.find(
    ({ kind, metadata }) => kind === CONTROL_PLANE.kind && metadata.name === spec.controlPlaneRef.name,
  );
  const key = { secretRef: secretRefOf(parent, spec), checksum: "unknown", url: undefined };
  const replicas = spec.autoscaling ? minReplicasOf(spec.autoscaling) : (spec.replicas ?? 1);
  const pods = renderPods(parent, spec, { key, plane: plane as ControlPlane | undefined, replicas });
  return { children: [blankSecret(parent, key.secretRef.name), ...renderRights(parent, spec, policy), pods] };
}

export const provisioner: CompositeHook = {
  type: "composite",
  resource,
  children: [SECRETS, SERVICE_ACCOUNTS, ROLES, ROLE_BINDINGS, DEPLOYMENTS],
  related: [...ownerRelated(resource), CONFIG_MAPS, SERVICE_ACCOUNTS, ROLES, ...WORKSPACE_RELATED],
  customize,
  sync,
  finalize,
  preview,
  seemsAtRest,
  waitsToEnd: isDraining,
  saysOfCoder,
};
