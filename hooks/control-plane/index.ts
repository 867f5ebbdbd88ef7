import { conclude, stalled, type Verdict } from "../../src/kube/conditions.ts";
import { CONTROL_PLANE } from "../../src/kube/kinds.ts";
import { isDeleting, type KubeObject } from "../../src/kube/objects.ts";
import {
  CONFIG_MAPS,
  relatedByName,
  type RelatedRule,
  SECRETS,
  type SyncRequest,
  type SyncResponse,
} from "../../src/kube/protocol.ts";
import { restateAll } from "../../src/kube/restate.ts";
import type { OwningKind } from "../../src/owner/owning-kind.ts";
import type { CompositeHook, HookContext, Preview } from "../../src/service/hook.ts";
import { syncExternal } from "./external.ts";
import { finalize } from "./finalize.ts";
import { resource } from "./schema.ts";
import { parseSpec, parseStatus } from "./spec.ts";
import { blankTokenSecret, nameOfTokenSecret } from "./token-secret.ts";

export { tokenHold } from "./token-hold.ts";

const NOT_EXTERNAL = stalled(
  "ManagedModeUnavailable",
  "This release cannot run Coder itself. Set spec.external.",
);

function failStatic({ parent, children }: SyncRequest, fault: Verdict, now: number): SyncResponse {
  const status = {
    ...parseStatus(parent),
    operatorAccessReady: undefined,
    ...conclude(parent, fault, [], now),
  };
  return { status, children: restateAll(children) };
}

function sync(request: SyncRequest, context: HookContext) {
  const { spec, fault } = parseSpec(request.parent);
  return spec?.external
    ? syncExternal(request, spec.external, context)
    : failStatic(request, fault ?? NOT_EXTERNAL, context.now);
}

function customize(kinds: readonly OwningKind[], parent: KubeObject): RelatedRule[] {
  const { namespace } = parent.metadata;
  if (isDeleting(parent)) return kinds.map(({ type }) => ({ ...type, namespace }));
  const external = parseSpec(parent).spec?.external;
  if (!external) return [];
  return [
    { ...CONTROL_PLANE.type, namespace },
    ...relatedByName(SECRETS, parent, [external.tokenSecretRef.name, nameOfTokenSecret(parent)]),
    ...relatedByName(CONFIG_MAPS, parent, [external.caBundleRef?.name ?? ""]),
  ];
}

function preview(parent: KubeObject): Preview {
  const { spec, fault } = parseSpec(parent);
  return spec?.external ? { children: [blankTokenSecret(parent)] } : { fault: fault ?? NOT_EXTERNAL };
}

/** `dependents` are the kinds that a control plane waits for when it is deleted. */
export function controlPlane(dependents: readonly OwningKind[]): CompositeHook {
  return {
    type: "composite",
    resource,
    children: [SECRETS],
    related: [CONTROL_PLANE.type, SECRETS, CONFIG_MAPS, ...dependents.map(({ type }) => type)],
    customize: (parent) => customize(dependents, parent),
    sync,
    finalize: (request, context) => finalize(dependents, request, context),
    preview,
  };
}
