// CoderProvisioner: a pool of provisioner daemons with a key of its own, or one that it is given.
import { podSecretNames } from "../../src/access/pod-credentials.ts";
import { checkReserved } from "../../src/access/reserved.ts";
import { childNameRules } from "../../src/controller/child-names.ts";
import { dependentRelated, dependentRules, planeAmong } from "../../src/controller/control-plane-ref.ts";
import type { Policy, Preview } from "../../src/controller/hook.ts";
import type { Finalization, Input, Kind } from "../../src/controller/kind.ts";
import {
  CONFIG_MAPS,
  DEPLOYMENTS,
  ROLE_BINDINGS,
  ROLES,
  SECRETS,
  SERVICE_ACCOUNTS,
} from "../../src/kube/kinds.ts";
import type { KubeObject } from "../../src/kube/objects.ts";
import { allObjects, asGroups, type RelatedRule } from "../../src/kube/protocol.ts";
import { restate } from "../../src/kube/restate.ts";
import { podConsumers } from "../../src/workload/key-pods.ts";
import { configMapRules } from "../../src/workload/pod-inputs.ts";
import { WORKSPACE_RELATED, workspaceRules } from "../../src/workload/workspace-access.ts";
import { checkExtraRules } from "../../src/workload/workspace-rights.ts";
import { withinBounds } from "./autoscale.ts";
import { RESERVED } from "./checks.ts";
import { blankSecret, podsOf, renderPods, renderRights, rightsOf } from "./children.ts";
import { claim } from "./claim.ts";
import { idleChildren } from "./first-pods.ts";
import { givenKeyID } from "./given-key.ts";
import { awaitsBuilds, givenKeyDrain } from "./given-key-drain.ts";
import { hasPreStop } from "./grace.ts";
import { provisionerKeys } from "./keys.ts";
import { reconciler } from "./reconciler.ts";
import { resource, type Spec, type Status } from "./schema.ts";
import { graceSecondsOf, parseSpec, secretRefOf } from "./spec.ts";
import { checkDaemonStartup } from "./startup.ts";
import { poolStatus, remoteStatus, seemsAtRest } from "./status.ts";

function watches(parent: KubeObject): RelatedRule[] {
  const { spec } = parseSpec(parent);
  const secrets = spec ? [secretRefOf(parent, spec).name, ...podSecretNames(spec)] : [];
  return [
    ...dependentRules(provisionerKeys, parent, secrets, { imports: false }),
    ...configMapRules(parent, spec),
    ...childNameRules(parent, spec ? rightsOf(parent, spec) : []),
    ...workspaceRules(parent, spec?.rbac?.workspaceNamespaces),
  ];
}

/** The Deployment goes first. Its pods keep their key, Secret and rights while they finish their builds. */
function stopPods(input: Input): Finalization {
  const { parent, children } = input;
  const spec = parent.spec as Spec | undefined;
  const pods = podsOf(input);
  const { replicas } = (parent.status as Status | undefined) ?? {};
  const mayWantPods = spec?.autoscaling !== undefined || spec?.replicas !== 0;
  return {
    givenID: givenKeyID(input),
    consumers: {
      ...podConsumers(pods, graceSecondsOf(spec)),
      // A Deployment that was made a moment ago may not be in view yet, and so not be stopping.
      mayBeUnseen: !pods.deployment && replicas === undefined,
      mayBeStarting: replicas !== 0 || mayWantPods,
      signalIsUnseen: () => hasPreStop(spec, pods.deployment),
    },
    children: allObjects(children)
      .filter((child) => child !== pods.deployment)
      .map(restate),
  };
}

function preview(parent: KubeObject, neighbours: KubeObject[], policy: Policy): Preview {
  const { spec, fault } = parseSpec(parent);
  if (fault) return { fault };
  const request = { parent, related: asGroups(neighbours) };
  const unfit =
    checkReserved(spec, RESERVED) ?? checkDaemonStartup(request, spec) ?? checkExtraRules(spec.rbac, policy);
  if (unfit) return { fault: unfit };
  const plane = planeAmong(neighbours, parent);
  const given = spec.key?.secretRef && { annotations: {} };
  const url = given && (plane?.status?.url ?? plane?.spec?.external?.url ?? "unknown");
  const key = { secretRef: secretRefOf(parent, spec), checksum: "unknown", url, given };
  const secrets = given ? [] : [blankSecret(parent, key.secretRef.name)];
  const replicas = spec.autoscaling ? withinBounds(0, spec.autoscaling) : (spec.replicas ?? 1);
  const pods = renderPods(request, spec, { key, plane, replicas, policy });
  return { children: [...secrets, ...renderRights(parent, spec, policy), pods] };
}

export const provisioner: Kind = {
  resource,
  children: [SECRETS, SERVICE_ACCOUNTS, ROLES, ROLE_BINDINGS, DEPLOYMENTS],
  related: [...dependentRelated(resource), CONFIG_MAPS, SERVICE_ACCOUNTS, ROLES, ...WORKSPACE_RELATED],
  watches,
  external: provisionerKeys,
  claim,
  reconciler: (input) => (awaitsBuilds(input) ? givenKeyDrain : reconciler),
  idleStatus: (input) => poolStatus(input),
  idleChildren,
  finalizer: { hasPods: true, keepsSyncing: awaitsBuilds, resolve: stopPods },
  seemsAtRest,
  remoteStatus,
  preview,
};
