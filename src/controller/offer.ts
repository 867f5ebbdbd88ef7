// The condition `DeletePending`, by which an object that cannot delete its resources offers their records to cleanup.
//   False    They are on offer, and no task has copied them yet.
//   True     A task has them, so a person may strip the finalizer.
//   Unknown  The offer ended without an answer. A task that is not in view yet may have a copy.
import { type Condition, findCondition, type Result, type StoredCondition } from "../kube/conditions.ts";
import { isDeleting, type KubeObject } from "../kube/objects.ts";
import { isForgotten } from "../ledger/annotations.ts";
import { CACHE_LAG_MS, isUnconfirmed, unsettledForMs } from "../ledger/record.ts";
import type { LedgerRecord } from "../ledger/states.ts";
import type { ExternalResource } from "./external.ts";
import { hasCopies, isHandedOver, owedRecords } from "./handover.ts";
import type { Input } from "./kind.ts";

export const DELETE_PENDING = "DeletePending";
/** How long an object retries by itself before it leaves its records to CoderCleanup. */
const RETRY_FOR_MS = 2 * 60_000;
/** Cleanup may be late to see that an offer has ended, and the object as late again to see the copy. */
const UNSEEN_COPY_MS = 2 * CACHE_LAG_MS;

function standingOffer(object: KubeObject): StoredCondition | undefined {
  const offer = findCondition(object, DELETE_PENDING);
  return offer?.status === "Unknown" ? undefined : offer;
}

/** It is being deleted, and could not delete everything at the first try. */
export function offersRecords(object: KubeObject): boolean {
  return isDeleting(object) && standingOffer(object) !== undefined;
}

/** Whether a task that is not in view yet may have copied records, in answer to an offer that has since ended. */
export function mayHaveUnseenCopies({ parent, context: { now } }: Input): boolean {
  const offer = findCondition(parent, DELETE_PENDING);
  return offer?.status === "Unknown" && now - Date.parse(offer.lastTransitionTime) < UNSEEN_COPY_MS;
}

/** Whether an object that offers its records may stop trying, although `owed` is still in Coder. */
export function mayLeave(
  { parent, related, context: { now } }: Input,
  owed: readonly LedgerRecord[],
  cannotRetry: boolean,
): boolean {
  const offer = standingOffer(parent);
  if (!offer || owed.some((record) => isForgotten(record, parent.metadata.annotations))) return false;
  const hasRetried = cannotRetry || now - Date.parse(offer.lastTransitionTime) >= RETRY_FOR_MS;
  return hasRetried && isHandedOver(related, parent, owed);
}

/** The offer may be older than this record's own failure, which then gets as long to pass. */
export function isStuck({ problem }: LedgerRecord, now: number): boolean {
  return problem !== undefined && (!problem.since || now - Date.parse(problem.since) >= RETRY_FOR_MS);
}

/** The task's copy may be older than a write without an answer. Only a late delete by ID could do no harm. */
export function awaitsWrite({ deletesByName }: ExternalResource, record: LedgerRecord, now: number): boolean {
  return unsettledForMs(record, now) > 0 && (deletesByName || isUnconfirmed(record));
}

function withdrawOffer(input: Input, { reason }: Result): Condition[] {
  const { parent, related } = input;
  const isUnanswered = standingOffer(parent)?.status === "False" || mayHaveUnseenCopies(input);
  if (!isUnanswered || hasCopies(related, parent)) return [];
  const message = "A cleanup task may have copied the records. The object stays for 2 minutes to find out.";
  return [{ type: DELETE_PENDING, status: "Unknown", reason, message }];
}

/** The result and the condition of a deletion that has come as far as `progress`. */
export function offerRecords(
  input: Input,
  records: readonly LedgerRecord[],
  progress: Result,
): { result: Result; conditions: Condition[] } {
  const { parent, related } = input;
  if (progress.reason !== DELETE_PENDING)
    return { result: progress, conditions: withdrawOffer(input, progress) };
  const isAnswered =
    standingOffer(parent)?.status === "True" || isHandedOver(related, parent, owedRecords(records));
  const result = isAnswered ? progress : { ...progress, reason: "HandingOver" };
  return { result, conditions: [{ ...result, type: DELETE_PENDING, status: isAnswered ? "True" : "False" }] };
}
