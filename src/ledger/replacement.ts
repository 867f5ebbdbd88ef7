// When a resource must be replaced, and how often it may be.
import { timestamp } from "../kube/objects.ts";
import type { Draft } from "./draft.ts";
import { sameName } from "./evidence.ts";
import type { Cause, Desired, Outcome, Place, ResourceRules } from "./input.ts";
import { unsettledForMs } from "./record.ts";
import type { LedgerRecord } from "./states.ts";

/** A record from before a take-over lacks some fields, and those cannot differ. */
function isElsewhere(record: LedgerRecord, place: Place): boolean {
  const samePlane = record.controlPlaneUID
    ? record.controlPlaneUID === place.controlPlaneUID
    : record.controlPlaneRefName === place.controlPlaneRefName;
  return (
    !samePlane ||
    record.controlPlaneNamespace !== place.controlPlaneNamespace ||
    (record.coderURL || place.coderURL) !== place.coderURL ||
    (record.deploymentID ?? place.deploymentID) !== place.deploymentID
  );
}

export function sameDeployment(record: LedgerRecord, place: Place): boolean {
  return record.deploymentID !== undefined && record.deploymentID === place.deploymentID;
}

export function sameSecret(record: LedgerRecord, { secretRef }: Desired): boolean {
  return record.secretRef?.name === secretRef?.name && record.secretRef?.key === secretRef?.key;
}

/** Undefined if the record is what is desired. */
export function replacementReason(
  record: LedgerRecord,
  desired: Desired,
  rules: ResourceRules,
): Cause | undefined {
  const follows =
    desired.followsDeployment && record.id !== undefined && sameDeployment(record, desired.place);
  if (isElsewhere(record, desired.place) && !follows) return "moved";
  const keepsName = desired.keepsName && record.id !== undefined;
  const isRenamed = desired.renames && record.id !== undefined;
  const fits =
    (isRenamed || sameName(record.requestedName ?? record.name, desired.name)) &&
    sameName(record.organizationName ?? "", desired.organizationName ?? "") &&
    (record.traits ?? desired.immutableFields) === desired.immutableFields &&
    (!rules.markName || keepsName || (record.markKey !== undefined) === desired.marked);
  if (!fits) return "changed";
  return sameSecret(record, desired) ? undefined : "lost";
}

/** Negative or zero once it is due. */
export function rotationDueInMs(applied: LedgerRecord, desired: Desired, now: number): number {
  if (desired.rotation !== undefined && desired.rotation !== applied.rotation) return 0;
  if (desired.rotateAfterMs === undefined || applied.intendedAt === undefined) return Infinity;
  return Date.parse(applied.intendedAt) + desired.rotateAfterMs - now;
}

/** If someone keeps deleting a resource, it is replaced this many times at once, and then once per interval. */
export const REPLACEMENT_BURST = 8;
export const REPLACEMENT_INTERVAL_MS = 5 * 60_000;
/** Bounds the status, which must always be writable. */
export const MAX_RECORDS = 32;

function owedMs({ budgetFullAt, input: { now } }: Draft): number {
  return budgetFullAt ? Math.max(0, Date.parse(budgetFullAt) - now) : 0;
}

/** Why no replacement is allowed now. */
export function checkAllowance(draft: Draft): Outcome | undefined {
  if (draft.attempts === 0) return undefined;
  if (draft.records.length >= MAX_RECORDS)
    return { state: "throttled", message: `${MAX_RECORDS} earlier records are still to be cleaned up` };
  const waitMs = owedMs(draft) - (REPLACEMENT_BURST - 1) * REPLACEMENT_INTERVAL_MS;
  if (waitMs <= 0) return undefined;
  draft.requeueIn(waitMs);
  return { state: "throttled", message: `The ${draft.input.rules.noun} has been replaced too often` };
}

/** Call it only when nothing can stop the new attempt any more. The first attempt is free. */
export function spendAllowance(draft: Draft): void {
  if (draft.attempts > 0)
    draft.budgetFullAt = timestamp(draft.input.now + owedMs(draft) + REPLACEMENT_INTERVAL_MS);
}

/** Whether the resources of two records could not exist side by side. */
function contendForName(
  left: LedgerRecord,
  right: LedgerRecord,
  { markName, namesRepeat }: ResourceRules,
): boolean {
  if (namesRepeat) return false;
  const willGetMark = (record: LedgerRecord) =>
    markName && record.markKey !== undefined && record.requestedName === undefined;
  return (
    sameName(left.name, right.name) &&
    !willGetMark(left) &&
    !willGetMark(right) &&
    left.organizationID === right.organizationID &&
    left.deploymentID === right.deploymentID
  );
}

/** Whether an unwanted record's resource must be deleted before the intent's create can succeed. */
export function standsInWay(record: LedgerRecord, intent: LedgerRecord, rules: ResourceRules): boolean {
  return (
    (record.state === "retired" || (record.state === "replaced" && record.holdsName === true)) &&
    record.coderURL === intent.coderURL &&
    contendForName(record, intent, rules)
  );
}

/** A record with an unanswered write under this one's name. Nothing is written to that name while it may still land. */
export function unsettledName(draft: Draft, record: LedgerRecord): LedgerRecord | undefined {
  const { rules, now } = draft.input;
  return draft.records.find(
    (other) =>
      unsettledForMs(other, now) > 0 &&
      (other.attempt === record.attempt || contendForName(other, record, rules)),
  );
}
