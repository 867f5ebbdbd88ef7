// CoderControlPlane: a Coder that already runs or one that we run, and the token with which other objects manage it.
import type { ExternalResource } from "../../src/controller/external.ts";
import { CLEANUP_RULE } from "../../src/controller/handover.ts";
import type { Policy, Preview } from "../../src/controller/hook.ts";
import { type Input, type Kind, pause, type Paused, type Reconciler } from "../../src/controller/kind.ts";
import { CLEANUP, CONFIG_MAPS, CONTROL_PLANE, SECRETS } from "../../src/kube/kinds.ts";
import { isDeleting, type KubeObject } from "../../src/kube/objects.ts";
import { relatedByName, type RelatedRule } from "../../src/kube/protocol.ts";
import { WORKSPACE_RELATED, workspaceRules } from "../../src/workload/workspace-access.ts";
import { restateWithConsent, tokenSourceName } from "./consent.ts";
import { externalReconciler } from "./external.ts";
import { finalizer } from "./finalizer.ts";
import { CHILD_RESOURCES, managedInputs, managedRules, previewManaged } from "./managed/index.ts";
import { managedReconciler } from "./managed/reconciler.ts";
import { hasTokensToRevoke, releasing } from "./managed/release.ts";
import { statusWithoutAccess } from "./managed/status.ts";
import { mayHoldDataInPod, takeOverNote } from "./managed/take-over.ts";
import { operatorTokens } from "./managed/tokens.ts";
import { resource } from "./schema.ts";
import { parseSpec } from "./spec.ts";
import { blankTokenSecret, nameOfTokenSecret } from "./token-secret.ts";

export { httpRoute } from "./managed/route.ts";
export { orphanClaim, orphanSecret } from "./outliving.ts";
export { tokenHold } from "./token-hold.ts";

function inputRules(parent: KubeObject): RelatedRule[] {
  const { spec } = parseSpec(parent);
  if (!spec) return relatedByName(SECRETS, parent, [tokenSourceName(parent)]);
  const { external } = spec;
  const { secrets, configMaps } = external
    ? { secrets: [external.tokenSecretRef.name], configMaps: [external.caBundleRef?.name ?? ""] }
    : managedInputs(parent, spec);
  return [
    { ...CONTROL_PLANE, namespace: parent.metadata.namespace },
    ...relatedByName(SECRETS, parent, [...secrets, nameOfTokenSecret(parent)]),
    ...relatedByName(CONFIG_MAPS, parent, configMaps),
    ...(external
      ? []
      : [...managedRules(parent, spec), ...workspaceRules(parent, spec.rbac?.workspaceNamespaces)]),
  ];
}

function reconcilerFor(input: Input, dependents: readonly ExternalResource[]): Reconciler | Paused {
  const { spec, fault } = parseSpec(input.parent);
  if (fault) return pause(fault);
  if (!spec.external) return managedReconciler(spec, dependents);
  return hasTokensToRevoke(input) ? releasing : externalReconciler(spec.external, dependents);
}

function preview(parent: KubeObject, neighbours: KubeObject[], policy: Policy): Preview {
  const { spec, fault } = parseSpec(parent);
  if (fault) return { fault };
  return spec.external
    ? { children: [blankTokenSecret(parent)] }
    : previewManaged(parent, spec, neighbours, policy);
}

/** `dependents` are what the other kinds own. A control plane probes its rights to them, and waits for their owners. */
export function controlPlane(dependents: readonly ExternalResource[]): Kind & { external: ExternalResource } {
  const types = dependents.map(({ owner }) => owner);
  return {
    resource,
    children: CHILD_RESOURCES,
    related: [CONTROL_PLANE, ...CHILD_RESOURCES, CONFIG_MAPS, CLEANUP, ...WORKSPACE_RELATED, ...types],
    watches(parent) {
      const { namespace } = parent.metadata;
      const ending = isDeleting(parent)
        ? [...types.map((type) => ({ ...type, namespace })), CLEANUP_RULE]
        : [];
      return [...inputRules(parent), ...ending];
    },
    external: operatorTokens,
    reconciler: (input) => reconcilerFor(input, dependents),
    idleStatus: ({ parent }) => ({ status: statusWithoutAccess(parent) }),
    idleChildren: restateWithConsent,
    finalizer: finalizer(dependents),
    preview,
    takeOverNote,
    mayHoldDataInPod,
  };
}
