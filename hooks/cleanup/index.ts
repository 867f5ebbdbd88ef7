import { controlPlaneRules } from "../../src/access/control-plane.ts";
import { conclude, type Verdict } from "../../src/kube/conditions.ts";
import { CONTROL_PLANE } from "../../src/kube/kinds.ts";
import { isDeleting, type KubeObject } from "../../src/kube/objects.ts";
import { invalidSpec, specParser, statusParser } from "../../src/kube/parse.ts";
import { resyncAfter, SECRETS, type SyncRequest, type SyncResponse } from "../../src/kube/protocol.ts";
import { CLEANUP_LABEL, CLEANUP_NAME } from "../../src/owner/handover.ts";
import type { OwningKind } from "../../src/owner/owning-kind.ts";
import type { CompositeHook, HookContext } from "../../src/service/hook.ts";
import { copyRecords, ownersAtWork } from "./copy.ts";
import { DEFAULT_QUOTA, resource, Spec, Status } from "./schema.ts";
import { statusOf } from "./status.ts";
import { sweep } from "./sweep.ts";

export { cleanupLabel } from "./label.ts";

const parseSpec = specParser(Spec);
const parseStatus = statusParser(Status);

function checkName({ metadata }: KubeObject): Verdict | undefined {
  return metadata.name === CLEANUP_NAME ? undefined : invalidSpec(`metadata.name: must be ${CLEANUP_NAME}`);
}

async function sync(
  kinds: readonly OwningKind[],
  { parent, related }: SyncRequest,
  context: HookContext,
): Promise<SyncResponse> {
  const observed = parseStatus(parent);
  const misnamed = checkName(parent);
  if (misnamed)
    return { status: { ...observed, ...conclude(parent, misnamed, [], context.now) }, children: [] };
  const quota = isDeleting(parent) ? 0 : (parseSpec(parent).spec?.maxRecordsPerNamespace ?? DEFAULT_QUOTA);
  const { mirrored, orphaned, refused } = copyRecords(
    observed.leftovers ?? [],
    ownersAtWork(kinds, related),
    quota,
  );
  const swept = await sweep(kinds, orphaned, parent, related, context);
  const kept = [...mirrored, ...swept.map(({ leftover }) => leftover)];
  return {
    status: statusOf(parent, observed, kept, refused, context.now),
    children: [],
    ...resyncAfter(...swept.map(({ recheckMs }) => recheckMs)),
  };
}

export function cleanup(kinds: readonly OwningKind[]): CompositeHook {
  const labelSelector = { matchExpressions: [{ key: CLEANUP_LABEL, operator: "Exists" }] };
  // Every control plane is related as it is, for its token.
  const labelled = kinds.filter(({ kind }) => kind !== CONTROL_PLANE.kind).map(({ type }) => type);
  return {
    type: "composite",
    resource,
    children: [],
    related: [CONTROL_PLANE.type, SECRETS, ...labelled],
    customize: () => [
      ...controlPlaneRules(undefined),
      ...labelled.map((type) => ({ ...type, labelSelector })),
    ],
    sync: (request, context) => sync(kinds, request, context),
    finalize: (request, context) =>
      parseStatus(request.parent).leftovers?.length
        ? sync(kinds, request, context)
        : { status: request.parent.status ?? {}, children: [], finalized: true },
    preview(parent) {
      const fault = checkName(parent) ?? parseSpec(parent).fault;
      return fault ? { fault } : { children: [] };
    },
  };
}
