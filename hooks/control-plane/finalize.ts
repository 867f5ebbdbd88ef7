// A control plane that is being deleted keeps its token, so that its dependents can still clean up in Coder.
import type { ControlPlane } from "../../src/access/control-plane.ts";
import { readGrant } from "../../src/access/grant.ts";
import { conclude, reconciling, type Verdict } from "../../src/kube/conditions.ts";
import { CONTROL_PLANE } from "../../src/kube/kinds.ts";
import { annotation, deletingForMs, isDeleting, type KubeObject } from "../../src/kube/objects.ts";
import {
  allObjects,
  hasOurFinalizer,
  objectsOf,
  resyncAfter,
  type SyncRequest,
  type SyncResponse,
} from "../../src/kube/protocol.ts";
import { restate, withAnnotations } from "../../src/kube/restate.ts";
import type { LedgerRecord } from "../../src/ledger/record.ts";
import { controlPlaneNameOf, type OwningKind, readableRecords } from "../../src/owner/owning-kind.ts";
import type { HookContext } from "../../src/service/hook.ts";
import { releaseTokens } from "./managed/release.ts";
import { handOverTokens } from "./managed/unrevoked.ts";
import { restateWithConsent } from "./consent.ts";
import { FREE_ANNOTATION } from "./token-hold.ts";

/** `kubectl delete -f` removes a control plane and its dependents one after another. */
const LIVE_HOLD_MS = 30_000;
const MAX_HOLD_MS = 10 * 60_000;
const MAX_NAMED = 20;

function holders(
  { parent, related }: SyncRequest,
  kinds: readonly OwningKind[],
  elapsedMs: number,
): KubeObject[] {
  const { name, uid } = parent.metadata;
  const ours = (parent as ControlPlane).status?.deploymentID;
  // A bootstrapped proxy has no control plane, but falls back on one of its namespace for the same Coder.
  const mayNeedUs = ({ controlPlaneUID, deploymentID }: LedgerRecord) =>
    controlPlaneUID === uid || (deploymentID !== undefined && deploymentID === ours && !controlPlaneUID);
  return kinds.flatMap((kind) =>
    objectsOf(related, kind.group).filter(
      (object) =>
        (isDeleting(object) ? hasOurFinalizer(object, kind.plural) : elapsedMs < LIVE_HOLD_MS) &&
        (controlPlaneNameOf(object) === name || readableRecords(kind, object).some(mayNeedUs)),
    ),
  );
}

function waitingFor(dependents: KubeObject[]): Verdict {
  const names = dependents.map(({ kind, metadata }) => `${kind} ${metadata.name}`).sort();
  const more = names.length > MAX_NAMED ? ` and ${names.length - MAX_NAMED} more` : "";
  return reconciling(
    "WaitingForDependents",
    `Keeping the token for ${names.slice(0, MAX_NAMED).join(", ")}${more}.`,
  );
}

export async function finalize(
  kinds: readonly OwningKind[],
  request: SyncRequest,
  context: HookContext,
): Promise<SyncResponse> {
  const { now } = context;
  const { parent } = request;
  const observed = { status: parent.status ?? {}, children: restateWithConsent(request) };
  const elapsedMs = deletingForMs(parent, now);
  if (!hasOurFinalizer(parent, CONTROL_PLANE.plural)) return { ...observed, finalized: true };
  const saying = (verdict: Verdict) => ({ ...observed.status, ...conclude(parent, verdict, [], now) });

  const overdue = elapsedMs >= MAX_HOLD_MS;
  const dependents = overdue ? [] : holders(request, kinds, elapsedMs);
  if (dependents.length > 0) {
    const deadlineMs = elapsedMs < LIVE_HOLD_MS ? LIVE_HOLD_MS : MAX_HOLD_MS;
    return { ...observed, status: saying(waitingFor(dependents)), ...resyncAfter(deadlineMs - elapsedMs) };
  }

  const revoking = (await releaseTokens(request, context)) ?? handOverTokens(request, context);
  if (revoking) return revoking;

  // Children are no longer written once the finalizer is gone, so the Secret must be seen to be free first.
  const children = allObjects(request.children);
  const held = children.filter(
    (child) => readGrant(child) && !isDeleting(child) && !annotation(child, FREE_ANNOTATION),
  );
  if (held.length === 0 || overdue) return { ...observed, finalized: true };
  return {
    status: saying(reconciling("Deleting", "Releasing the token Secret.")),
    children: children.map((child) =>
      held.includes(child) ? withAnnotations(restate(child), { [FREE_ANNOTATION]: "true" }) : restate(child),
    ),
    ...resyncAfter(LIVE_HOLD_MS),
  };
}
