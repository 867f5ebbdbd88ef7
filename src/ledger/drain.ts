// A replaced resource is retired only once no pod can still need it. A pod that has been told to stop finishes its job
// and takes no other. Coder lists its daemon for 3 more minutes, so the jobs are what shows soonest that it is done.
import { timestamp } from "../kube/objects.ts";
import type { Draft } from "./draft.ts";
import { refOf } from "./evidence.ts";
import { tryReading } from "./failure.ts";
import { type Consumers, isPlace, type Place } from "./input.ts";
import { CACHE_LAG_MS, type Problem } from "./record.ts";
import type { Identified, LedgerRecord, RecordIn } from "./states.ts";

export const LOOK_AGAIN_MS = 10_000;
/** Timestamps are cut to seconds, and replicas' clocks may differ. */
export const MARGIN_MS = 6000;
/** The pods of a deleted Deployment run on until the garbage collector has come to them. */
const COLLECTOR_MS = 9000;
/** How long a deletion that has nothing to revoke waits for a Coder that cannot say whether a build runs. */
export const UNANSWERED_MS = 10 * 60_000;

type Replaced = RecordIn<"replaced">;

/**
 * Notes on the record the grace period and the hooks of the pods, which keep those whatever the spec says later.
 * A pod that restarts reads whichever value its Secret holds, so even a record that is not applied yet needs this.
 */
export function notePods(draft: Draft, record: Identified): void {
  const { consumers } = draft.input;
  if (consumers && consumers.graceSeconds > (record.graceSeconds ?? 0))
    draft.update<Identified>(record, { graceSeconds: consumers.graceSeconds });
  if (consumers?.signalIsUnseen?.(record)) draft.update<Identified>(record, { signalUnseen: true });
}

/** The pods have moved to a value that is not the ledger's. */
function isReleased({ input: { mode } }: Draft): boolean {
  return mode.type === "sync" && mode.release !== undefined && !mode.release.waits;
}

/** Whether every pod has been told to stop using the replaced resources. */
function podsHaveLeft({ input: { consumers, mode } }: Draft, successor: LedgerRecord | undefined): boolean {
  if (!consumers) return true;
  // A live owner may see no Deployment only because Metacontroller's cache lags.
  return (
    (mode.type === "finalize" && consumers.stopped) ||
    (successor !== undefined && consumers.rolledOutTo(successor))
  );
}

function graceSecondsOf({ input }: Draft, record: LedgerRecord): number {
  // Pods that have been told to stop keep the grace period that they had, whatever the spec says later.
  if (record.drainUntil && record.graceSeconds !== undefined) return record.graceSeconds;
  return Math.max(record.graceSeconds ?? 0, input.consumers?.graceSeconds ?? 0);
}

/** How long a pod may still take a job, after a request has first shown that it is to stop. */
function signalMsOf({ input: { consumers, mode } }: Draft): number {
  if (!consumers?.stopped) return MARGIN_MS;
  // A Deployment that is not in view may yet appear.
  return MARGIN_MS + (mode.type === "finalize" && !consumers.mayBeUnseen ? COLLECTOR_MS : CACHE_LAG_MS);
}

interface Countdown {
  /** Every pod has had its signal, so none takes another job. */
  signalled: boolean;
  /** Every pod's grace period has ended. */
  over: boolean;
  lookAgainMs: number;
}

/** For pods that are to stop. The first call starts the countdown, and the record keeps it. */
function countDown(draft: Draft, record: Identified): Countdown {
  const { now, consumers } = draft.input;
  const graceSeconds = graceSecondsOf(draft, record);
  const { drainUntil = timestamp(now + signalMsOf(draft) + graceSeconds * 1000) } = record;
  draft.update<Identified>(record, { drainUntil, graceSeconds });
  if (consumers?.signalIsUnseen?.(record)) draft.update<Identified>(record, { signalUnseen: true });
  const leftMs = Date.parse(drainUntil) - now;
  const untilSignalMs = leftMs - graceSeconds * 1000;
  const signalled = untilSignalMs <= 0;
  return {
    signalled,
    over: leftMs <= 0,
    lookAgainMs: Math.min(LOOK_AGAIN_MS, signalled ? leftMs : untilSignalMs),
  };
}

/** Until the pods have had their signal, an idle daemon may take a job at any moment. */
function mayBeWorking(draft: Draft, record: Identified, place: Place | Problem, signalled: boolean): boolean {
  if (!draft.input.rules.showsUse || !isPlace(place)) return true;
  if (draft.input.consumers?.mayBeStarting && !signalled) return true;
  const isBeside = (other: LedgerRecord): other is Identified =>
    other.id !== undefined &&
    other.coderURL === record.coderURL &&
    other.organizationID === record.organizationID;
  // A value that was never applied is asked about while pods still run on the applied one, which would hold it for ever.
  const holders =
    draft.input.consumers?.shareName && !record.neverApplied ? draft.records.filter(isBeside) : [record];
  const type = signalled && !draft.latest(record)?.signalUnseen ? "isBusy" : "inUse";
  return holders.some((each) => draft.read({ type, place, ...refOf(each) }));
}

/** A resource whose replacement needs its name must go first, so its pods are stopped although it has no successor. */
function makeWay(draft: Draft, record: Replaced, place: Place | Problem, consumers: Consumers): void {
  if (!consumers.stopped && !consumers.pausedFor?.(record))
    return void draft.update(record, { drainUntil: undefined });
  const { signalled, over, lookAgainMs } = countDown(draft, record);
  if (!over && (!signalled || mayBeWorking(draft, record, place, true))) return draft.requeueIn(lookAgainMs);
  draft.transition(record, "retire");
}

/** Throws if Coder cannot say whether the resource is in use. */
export function drain(draft: Draft, record: Replaced, place: Place | Problem): void {
  const { consumers, secret, mode } = draft.input;
  const deleting = mode.type === "finalize";
  if (record.holdsName && consumers && !deleting) return makeWay(draft, record, place, consumers);
  const successor = secret && draft.publishedValue === undefined ? undefined : draft.applied;
  if (!successor && !deleting && !isReleased(draft)) {
    // A tenant that is admitted again may have new pods on it, so a countdown from its withdrawal is void.
    if (!draft.applied) draft.update(record, { drainUntil: undefined });
    return;
  }

  // For as long as the owner is draining, `Retain` can still keep its last resource, unless it is a tenant.
  const othersDrain = draft.inState("replaced").some(({ retainable, problem }) => !retainable && !problem);
  const isHeld = deleting && record.retainable && othersDrain && !record.controlPlaneNamespace;
  const retire = () => (isHeld ? draft.requeueIn(LOOK_AGAIN_MS) : void draft.transition(record, "retire"));
  if (isReleased(draft) || podsHaveLeft(draft, successor)) {
    if (graceSecondsOf(draft, record) === 0 && !consumers?.mayBeUnseen) return retire();
    const { signalled, over, lookAgainMs } = countDown(draft, record);
    if (over || !mayBeWorking(draft, record, place, signalled)) return retire();
    draft.requeueIn(lookAgainMs);
  } else if (deleting) {
    // The grace period starts only when the pods are told to stop.
    draft.update(record, { drainUntil: undefined });
  } else if (record.neverApplied && !mayBeWorking(draft, record, place, false)) {
    // Pods may still start on a value that was applied. One that never was is read by few pods or none.
    retire();
  }
}

/** A delete that has failed may come long after the retirement. A failed read is left for the delete to report. */
export function hasNewBuild(draft: Draft, record: RecordIn<"retired">, place: Place): boolean {
  const { consumers, mode } = draft.input;
  if (!consumers?.mayReturn || (mode.type === "finalize" && mode.skipsDrain?.(record))) return false;
  return tryReading(() => draft.read({ type: "isBusy", place, ...refOf(record) })).value === true;
}

/** A retained resource is never deleted, but its owner stays while builds finish, since the pods' rights go with it. */
export function podsStillRun(draft: Draft, record: Identified, since: number): boolean {
  const { rules, consumers, placeFor, now } = draft.input;
  const place = placeFor(record);
  if (!consumers || !rules.showsUse || !isPlace(place)) return false;
  const graceEndsAt = since + graceSecondsOf(draft, record) * 1000;
  if (!consumers.stopped) {
    draft.update<Identified>(record, { drainUntil: undefined });
    return now < graceEndsAt;
  }
  const { signalled, over, lookAgainMs } = countDown(draft, record);
  if (over) return false;
  draft.requeueIn(lookAgainMs);
  const { value: isWorking } = tryReading(() => mayBeWorking(draft, record, place, signalled));
  if (signalled && record.drainUntil) {
    // A grace period can be a day, and a deletion must not wait that long for a Coder that is down.
    const until = Date.parse(record.drainUntil);
    const moved = isWorking ? Math.max(until, graceEndsAt) : Math.min(until, now + UNANSWERED_MS);
    draft.update<Identified>(record, { drainUntil: timestamp(moved) });
  }
  return isWorking ?? true;
}
