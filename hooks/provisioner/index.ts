import type { ControlPlane } from "../../src/access/control-plane.ts";
import { podSecretNames } from "../../src/access/pod-credentials.ts";
import { checkReserved } from "../../src/access/reserved.ts";
import { CONTROL_PLANE } from "../../src/kube/kinds.ts";
import type { KubeObject } from "../../src/kube/objects.ts";
import { relatedByName, SECRETS } from "../../src/kube/protocol.ts";
import { DEPLOYMENTS, ROLE_BINDINGS, ROLES, SERVICE_ACCOUNTS } from "../../src/kube/workload.ts";
import { isDraining } from "../../src/owner/finalize.ts";
import { recordedSecretNames } from "../../src/owner/owning-kind.ts";
import { ownerRelated, ownerRules } from "../../src/owner/target.ts";
import { WORKSPACE_RELATED, workspaceRules } from "../../src/owner/workspace-access.ts";
import type { CompositeHook, Preview } from "../../src/service/hook.ts";
import { provisionerKeys } from "./adapter.ts";
import { RESERVED } from "./checks.ts";
import { blankSecret, renderPods, renderRights } from "./children.ts";
import { finalize } from "./finalize.ts";
import { resource } from "./schema.ts";
import { chosenAccountName, parseSpec, secretRefOf } from "./spec.ts";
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
    ...relatedByName(SERVICE_ACCOUNTS, parent, spec ? [chosenAccountName(spec)] : []),
    ...workspaceRules(parent, spec?.rbac?.workspaceNamespaces),
  ];
}

function preview(parent: KubeObject, neighbours: KubeObject[]): Preview {
  const { spec, fault } = parseSpec(parent);
  if (fault) return { fault };
  const reserved = checkReserved(spec, RESERVED);
  if (reserved) return { fault: reserved };
  const plane = neighbours.find(
    ({ kind, metadata }) => kind === CONTROL_PLANE.kind && metadata.name === spec.controlPlaneRef.name,
  );
  const key = { secretRef: secretRefOf(parent, spec), checksum: "unknown", url: undefined };
  const replicas = spec.autoscaling ? (spec.autoscaling.minReplicas ?? 0) : (spec.replicas ?? 1);
  const pods = renderPods(parent, spec, { key, plane: plane as ControlPlane | undefined, replicas });
  return { children: [blankSecret(parent, key.secretRef.name), ...renderRights(parent, spec), pods] };
}

export const provisioner: CompositeHook = {
  type: "composite",
  resource,
  children: [SECRETS, SERVICE_ACCOUNTS, ROLES, ROLE_BINDINGS, DEPLOYMENTS],
  related: [...ownerRelated(resource), SERVICE_ACCOUNTS, ...WORKSPACE_RELATED],
  customize,
  sync,
  finalize,
  preview,
  seemsAtRest,
  waitsToEnd: isDraining,
  saysOfCoder,
};
