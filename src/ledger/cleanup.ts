// Takes one unwanted record a step towards its end. A failure stays with that record alone.
import { timestamp } from "../kube/objects.ts";
import { noteFailure } from "./create.ts";
import type { Draft } from "./draft.ts";
import { drain, hasNewBuild } from "./drain.ts";
import {
  completeList,
  fieldsForMove,
  findByID,
  identify,
  isAtRecordedURL,
  listAt,
  lookForTwins,
  proveDeployment,
  provesForeign,
  provesOurs,
  settleGone,
  signatureOf,
  suspectIn,
} from "./evidence.ts";
import { tryReading, Unproven } from "./failure.ts";
import { isPlace, type Observed, type Place } from "./input.ts";
import { mayBeCreatedAgain, SETTLE_MS, unsettledForMs } from "./record.ts";
import { unsettledName } from "./replacement.ts";
import type { LedgerRecord, RecordIn } from "./states.ts";
import type { Answer, Delete, Task, Written } from "./steps.ts";

export const RETRY_MS = 120_000;
/** For a record that something waits on: a create under its name, or its owner's deletion. */
export const URGENT_RETRY_MS = 10_000;
const LOOK_AGAIN_MS = 5000;

type Retired = RecordIn<"retired">;

/** The resource with the record's ID. If there is none, that is proved and the record is settled. */
function findOrSettle(draft: Draft, place: Place, record: Retired): Observed | undefined {
  const { listed, observed } = findByID(draft, place, record);
  if (!observed) settleGone(draft, record, listed);
  return observed;
}

/**
 * True if the resource is proved gone. A delete that finds nothing needs this proof afterwards, and a slow Coder may not
 * leave time for both in one call. So a retry looks first.
 */
function settlesBeforeRetry(draft: Draft, place: Place, record: Retired): boolean {
  if (record.problem?.reason !== "CoderFailed") return false;
  const { value: observed, failure } = tryReading(() => findOrSettle(draft, place, record));
  return !observed && !failure;
}

function deleteRetired(draft: Draft, place: Place, record: Retired, retryMs: number): void {
  const { rules, mode, now } = draft.input;
  const deleting = mode.type === "finalize";
  const stored = draft.stored(record);
  // A spec can change back, and `Retain` can be set during a deletion, so the retirement must be stored first.
  if (stored?.id !== record.id || stored.state !== "retired") return;
  if (!isAtRecordedURL(place, record)) {
    // The record moves to this URL first, so that a delete whose answer is lost can still be proved here.
    findByID(draft, place, record);
    draft.update(record, { problem: undefined, retryAt: undefined, ...fieldsForMove(draft, place, record) });
    return draft.requeueIn(1000);
  }
  if (hasNewBuild(draft, record, place)) {
    draft.update(record, { problem: undefined, retryAt: undefined });
    return draft.requeueIn(LOOK_AGAIN_MS);
  }
  lookForTwins(draft, place, record);
  let { name } = record;
  if (rules.deletesByName) {
    // Our unanswered delete may still land, and must not hit the next resource of that name, so the record waits.
    const nameMayReturn = !deleting && record.markKey === undefined;
    if (nameMayReturn && unsettledForMs(record, now) > 0) return draft.requeueIn(LOOK_AGAIN_MS);
    const observed = findOrSettle(draft, place, record);
    if (!observed) return;
    if (unsettledName(draft, record)) return draft.requeueIn(LOOK_AGAIN_MS);
    name = observed.name;
  } else if (mayBeCreatedAgain(record, now)) return draft.requeueIn(LOOK_AGAIN_MS);
  // Coder accepts the delete of a proxy that is already deleted, which would hide a twin in its place.
  else if (record.unconfirmed && !findOrSettle(draft, place, record)) return;
  else if (settlesBeforeRetry(draft, place, record)) return;
  draft.next.push([{ type: "delete", place, record, name, retryMs }]);
}

/** Until a request showed the intent abandoned, a sync could still send its create. So it stays until that has landed. */
function waitOutAbandoned(draft: Draft, place: Place, record: RecordIn<"abandoned">): void {
  const { now, rules } = draft.input;
  const unverified = (message: string) => {
    // Anyone can work out a label from before a take-over, so it stops counting once a stranger may hold the name.
    draft.update(record, {
      problem: { reason: "Unverified", message },
      retryAt: undefined,
      legacyLabel: undefined,
    });
    draft.requeueIn(RETRY_MS);
  };
  const signature = signatureOf(draft, record);
  if (!signature) return unverified("It was intended under a mark key that the service no longer has");

  const abandonedAt = Date.parse(record.abandonedAt ?? timestamp(now));
  const waitMs = Math.max(abandonedAt + SETTLE_MS - now, unsettledForMs(record, now));
  const occupant =
    suspectIn(draft, record, signature, listAt(draft, place, record)) ??
    (waitMs > 0 ? undefined : suspectIn(draft, record, signature, completeList(draft, place, record)));
  if (!occupant && waitMs <= 0) return draft.drop(record);
  if (occupant && provesOurs(record, signature, occupant))
    return draft.log("created", identify(draft, record, occupant));
  if (occupant && !provesForeign(draft, place, record, signature, occupant)) {
    // A person must not be asked to judge a namesake in another database.
    proveDeployment(draft, place, record);
    const found = `The ${rules.noun} with ID ${occupant.id} has that name, and may or may not be ours`;
    return unverified(`${found}. Keep it if another object has that ID in its status`);
  }
  draft.update(record, {
    foreignID: occupant?.id ?? record.foreignID,
    problem: undefined,
    retryAt: undefined,
  });
  draft.requeueIn(occupant ? LOOK_AGAIN_MS : waitMs);
}

function advance(draft: Draft, place: Place, record: LedgerRecord, retryMs: number): void {
  if (record.state === "abandoned" && draft.stored(record)?.state === "abandoned")
    waitOutAbandoned(draft, place, record);
  if (record.state === "retired") deleteRetired(draft, place, record, retryMs);
  if (record.state !== "replaced") return;
  drain(draft, record, place);
  const drained = draft.update<LedgerRecord>(record, { problem: undefined, retryAt: undefined });
  if (drained.state === "retired") deleteRetired(draft, place, drained, retryMs);
}

/** Running out of time counts as a failure too: a Coder that never answers must not hold a deletion for ever. */
function retryIfItFails(draft: Draft, record: LedgerRecord, retryMs: number, step: () => void): void {
  const { failure } = tryReading(step);
  if (!failure) return;
  draft.update(noteFailure(draft, record, failure), { retryAt: timestamp(draft.time + retryMs + 999) });
  draft.requeueIn(retryMs + 1000);
}

export function cleanUp(draft: Draft, task: Task & { type: "cleanUp" }): void {
  const { now, placeFor } = draft.input;
  const { retryMs, place = placeFor(task.record) } = task;
  let record = draft.latest(task.record);
  if (record?.state === "abandoned" && draft.stored(record)?.state === "abandoned" && !record.abandonedAt)
    record = draft.update(record, { abandonedAt: timestamp(now) });
  if (!record) return;
  if (!isPlace(place)) {
    draft.update(record, { problem: place, retryAt: undefined });
    draft.requeueIn(retryMs);
    if (record.state === "replaced") drain(draft, record, place);
    return;
  }
  // A retry time that was set at the slow pace does not hold up an urgent retry.
  const retryInMs = record.retryAt ? Date.parse(record.retryAt) - now : 0;
  if (retryInMs > 0 && retryInMs <= retryMs + URGENT_RETRY_MS) return draft.requeueIn(retryInMs);
  const due = record;
  retryIfItFails(draft, due, retryMs, () => advance(draft, place, due, retryMs));
}

export function recordDelete(
  draft: Draft,
  { place, record, retryMs }: Delete,
  { failure }: Answer<Written>,
): void {
  if (!failure) return draft.drop(record, "deleted");
  retryIfItFails(draft, record, retryMs, () => {
    if (failure.kind !== "absent") throw failure;
    // Coder also says "not found" of what the token may not touch.
    if (findOrSettle(draft, place, record)) throw new Unproven("Forbidden", "The token may not delete it");
  });
}
