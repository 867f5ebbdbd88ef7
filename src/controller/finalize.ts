// The one finalizer, for every kind. A deletion never hangs on Coder, and never forgets what it could not delete.
import { atPresentPlane, isControlPlaneLeaving } from "../access/binding.ts";
import { conclude, findCondition, reconciling, type Result } from "../kube/conditions.ts";
import { deletingForMs, type KubeObject } from "../kube/objects.ts";
import { hasOurFinalizer, resyncAfter, type SyncResponse } from "../kube/protocol.ts";
import { retainedRecords } from "../ledger/finalize.ts";
import type { Consumers, Mode } from "../ledger/input.ts";
import { describeRecord } from "../ledger/record.ts";
import type { LedgerRecord } from "../ledger/states.ts";
import { byClosingControlPlane } from "./connections.ts";
import { isTenant } from "./control-plane-ref.ts";
import { type ExternalResource, isRetained, rulesOf } from "./external.ts";
import { hasCopies, owedRecords } from "./handover.ts";
import type { Input, Kind } from "./kind.ts";
import {
  awaitsWrite,
  DELETE_PENDING,
  isStuck,
  mayHaveUnseenCopies,
  mayLeave,
  offerRecords,
  offersRecords,
} from "./offer.ts";
import { fateOfChildren, withProbe } from "./orphaning.ts";
import { idleChildren, idleResponse } from "./response.ts";
import { listKept } from "./results.ts";
import { runLedger } from "./run-ledger.ts";
import { sync } from "./sync.ts";

const LOOK_AGAIN_MS = 10_000;
const DRAINING = "Draining";

export function isDraining(parent: KubeObject): boolean {
  return findCondition(parent, "Ready")?.reason === DRAINING;
}

const isDrainable = ({ state }: LedgerRecord) => state === "replaced" || state === "applied";

function describeProgress(
  parent: KubeObject,
  { noun, reasons }: ExternalResource,
  records: readonly LedgerRecord[],
  consumers: Consumers | undefined,
): Result {
  if (records.some(({ problem }) => problem))
    return reconciling(DELETE_PENDING, listKept(parent, noun, records));
  const hint =
    consumers?.stopped === false ? " If their Deployment is not deleted, see this object's events." : "";
  if (records.some(isDrainable))
    return reconciling(DRAINING, `The pods keep their ${noun} until they have finished their work.${hint}`);
  return reconciling(reasons.deleting ?? "Deleting", "Making sure that nothing is left in Coder.");
}

/** Leaves the status as it is, but for the result. Only observed children are restated: in a foreground deletion, others would come back. */
function waitResponse(
  kind: Kind,
  input: Input,
  result?: Result,
  children = idleChildren(kind, input),
): SyncResponse {
  const { parent, context } = input;
  const status = {
    ...(parent.status as object | undefined),
    ...(result && conclude(parent, result, [], context.now)),
  };
  return { status, children, ...resyncAfter(result?.requeueAfterMs ?? LOOK_AGAIN_MS) };
}

function finalized(kind: Kind, input: Input): SyncResponse {
  return { status: input.parent.status ?? {}, children: idleChildren(kind, input), finalized: true };
}

/** Metacontroller writes no child once the finalizer is gone, so a last write must be seen to have landed first. */
function finish(kind: Kind, input: Input): SyncResponse {
  const last = kind.finalizer?.lastWrite?.(input);
  if (!last) return finalized(kind, input);
  const response = waitResponse(kind, input, last.result, last.children);
  // CoderCleanup goes on holding its copy only while the object still offers its records.
  return offersRecords(input.parent) ? { ...response, status: input.parent.status ?? {} } : response;
}

async function endRecords(
  kind: Kind,
  external: ExternalResource,
  input: Input,
  podsStay: boolean,
): Promise<SyncResponse> {
  const { parent, access, context, stored } = input;
  const given = await kind.finalizer?.resolve?.(input);
  const { isLeaving = (record: LedgerRecord) => isControlPlaneLeaving(access, record), consumers } =
    given ?? {};
  const retain = isRetained(external, parent);
  // What a tenant made stays on record for as long as it exists, so that it can be revoked.
  const givenID = isTenant(parent) ? undefined : given?.givenID;
  const owed = owedRecords(stored.records);
  // CoderCleanup knows no policy, so a record whose delete is called off must be dropped before the object goes.
  const callsOff = retain && external.retainsByDefault && owed.some(({ id }) => id);
  // One record that is stuck must not take the pods' rights from a build on another.
  const drains =
    consumers && stored.records.some((record) => isDrainable(record) && !isStuck(record, context.now));
  const leaves = !callsOff && !drains && mayLeave(input, owed, owed.every(isLeaving));
  // The deletion policy can change during a deletion. CoderCleanup's copy must first follow the records that this moves.
  const retained = retainedRecords(stored.records, rulesOf(external), { retain, podsStay, givenID });
  if (leaves && stored.records.every((record) => retained.includes(record) !== owed.includes(record))) {
    if (owed.some((record) => awaitsWrite(external, record, context.now))) return waitResponse(kind, input);
    const response = finish(kind, input);
    for (const record of response.finalized ? owed : [])
      context.record({
        type: "leftover",
        message: `left to CoderCleanup: ${describeRecord(external.noun, record)}`,
      });
    return response;
  }

  const since = context.now - deletingForMs(parent, context.now);
  const mode: Mode = {
    type: "finalize",
    retain,
    podsStay,
    givenID,
    since,
    skipsDrain: (record) => !consumers || isLeaving(atPresentPlane(record)),
  };
  // Orphaned pods keep what they use, so what is not retained is what they have left already.
  const ownership = {
    connectionFor: byClosingControlPlane(input),
    ...given,
    consumers: consumers && { ...consumers, stopped: consumers.stopped || podsStay },
  };
  const { ledger, requeueAfterMs } = await runLedger(
    kind,
    input,
    mode,
    ownership,
    podsStay ? input.related : input.children,
  );
  const { result, conditions } = offerRecords(
    input,
    ledger.records,
    describeProgress(parent, external, ledger.records, ownership.consumers),
  );
  return idleResponse(kind, input, ledger, result, {
    // A stale request may still show orphaned objects as children, and they are no longer ours to delete.
    children: podsStay ? undefined : given?.children,
    status: given?.status?.(),
    conditions,
    requeueAfterMs: [requeueAfterMs, LOOK_AGAIN_MS],
  });
}

export async function finalize(kind: Kind, input: Input): Promise<SyncResponse> {
  const { external, finalizer } = kind;
  const { parent, related, context } = input;
  if (finalizer?.keepsSyncing?.(input)) return sync(kind, input);
  if (!hasOurFinalizer(parent, kind.resource)) return finalized(kind, input);
  const waiting = finalizer?.waitsFor?.(input);
  if (waiting) return waitResponse(kind, input, waiting);
  if (!external || input.stored.records.length === 0) {
    // CoderCleanup may still have a copy of a record that was forgotten or retained, and would delete that resource.
    const mayBeCopied = hasCopies(related, parent) || mayHaveUnseenCopies(input);
    return mayBeCopied ? waitResponse(kind, input) : finish(kind, input);
  }
  const fate = finalizer?.hasPods ? fateOfChildren(input, context.now) : "deleted";
  if (fate === "unknown") return waitResponse(kind, input, undefined, withProbe(input));
  return endRecords(kind, external, input, fate === "orphaned");
}
