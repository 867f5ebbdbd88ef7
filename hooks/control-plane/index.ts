import { conclude, type Verdict } from "../../src/kube/conditions.ts";
import { CLEANUP, CONTROL_PLANE } from "../../src/kube/kinds.ts";
import { isDeleting, type KubeObject } from "../../src/kube/objects.ts";
import {
  CONFIG_MAPS,
  relatedByName,
  type RelatedRule,
  SECRETS,
  type SyncRequest,
  type SyncResponse,
} from "../../src/kube/protocol.ts";
import { CLEANUP_RULE } from "../../src/owner/handover.ts";
import type { OwningKind } from "../../src/owner/owning-kind.ts";
import { WORKSPACE_RELATED, workspaceRules } from "../../src/owner/workspace-access.ts";
import type { CompositeHook, HookContext, Policy, Preview } from "../../src/service/hook.ts";
import { restateWithConsent, tokenSourceName } from "./consent.ts";
import { syncExternal } from "./external.ts";
import { finalize } from "./finalize.ts";
import { CHILD_RESOURCES, managedInputs, managedRules, previewManaged } from "./managed/index.ts";
import { releaseTokens } from "./managed/release.ts";
import { syncManaged } from "./managed/sync.ts";
import { mayHoldDataInPod, takeOverNote } from "./managed/take-over.ts";
import { resource } from "./schema.ts";
import { parseSpec, parseStatus } from "./spec.ts";
import { blankTokenSecret, nameOfTokenSecret } from "./token-secret.ts";

export { httpRoute } from "./managed/route.ts";
export { operatorTokens } from "./managed/token-adapter.ts";
export { orphanClaim, orphanSecret } from "./outliving.ts";
export { tokenHold } from "./token-hold.ts";

function failStatic(request: SyncRequest, fault: Verdict, now: number): SyncResponse {
  const { parent } = request;
  const status = {
    ...parseStatus(parent),
    operatorAccessReady: undefined,
    ...conclude(parent, fault, [], now),
  };
  return { status, children: restateWithConsent(request) };
}

async function sync(request: SyncRequest, context: HookContext): Promise<SyncResponse> {
  const { spec, fault } = parseSpec(request.parent);
  if (fault) return failStatic(request, fault, context.now);
  if (!spec.external) return syncManaged(request, spec, context);
  return (await releaseTokens(request, context)) ?? syncExternal(request, spec.external, context);
}

function inputRules(parent: KubeObject): RelatedRule[] {
  const { spec } = parseSpec(parent);
  if (!spec) return relatedByName(SECRETS, parent, [tokenSourceName(parent)]);
  const { external } = spec;
  const { secrets, configMaps } = external
    ? { secrets: [external.tokenSecretRef.name], configMaps: [external.caBundleRef?.name ?? ""] }
    : managedInputs(parent, spec);
  return [
    { ...CONTROL_PLANE.type, namespace: parent.metadata.namespace },
    ...relatedByName(SECRETS, parent, [...secrets, nameOfTokenSecret(parent)]),
    ...relatedByName(CONFIG_MAPS, parent, configMaps),
    ...(external
      ? []
      : [...managedRules(parent, spec), ...workspaceRules(parent, spec.rbac?.workspaceNamespaces)]),
  ];
}

function customize(kinds: readonly OwningKind[], parent: KubeObject): RelatedRule[] {
  const { namespace } = parent.metadata;
  const ending = [...kinds.map(({ type }) => ({ ...type, namespace })), CLEANUP_RULE];
  return [...inputRules(parent), ...(isDeleting(parent) ? ending : [])];
}

function preview(parent: KubeObject, neighbours: KubeObject[], policy: Policy): Preview {
  const { spec, fault } = parseSpec(parent);
  if (fault) return { fault };
  return spec.external
    ? { children: [blankTokenSecret(parent)] }
    : previewManaged(parent, spec, neighbours, policy);
}

/** `dependents` are the kinds that a control plane waits for when it is deleted. */
export function controlPlane(dependents: readonly OwningKind[]): CompositeHook {
  return {
    type: "composite",
    resource,
    children: CHILD_RESOURCES,
    related: [
      CONTROL_PLANE.type,
      ...CHILD_RESOURCES,
      CONFIG_MAPS,
      CLEANUP.type,
      ...WORKSPACE_RELATED,
      ...dependents.map(({ type }) => type),
    ],
    customize: (parent) => customize(dependents, parent),
    sync,
    finalize: (request, context) => finalize(dependents, request, context),
    preview,
    takeOverNote,
    mayHoldDataInPod,
  };
}
