// A replaced resource is retired only once no pod can still need it.
import { timestamp } from "../kube/objects.ts";
import type { Draft } from "./draft.ts";
import { refOf } from "./evidence.ts";
import { tryReading } from "./failure.ts";
import { type Consumers, isPlace, type Place } from "./input.ts";
import { CACHE_LAG_MS, type Problem } from "./record.ts";
import type { Identified, LedgerRecord, RecordIn } from "./states.ts";

const LOOK_AGAIN_MS = 10_000;
/** Timestamps are cut to seconds, and replicas' clocks may differ. */
const MARGIN_MS = 6000;

type Replaced = RecordIn<"replaced">;

/** Whether every pod has been told to stop using the replaced resources. */
function podsHaveLeft({ input: { consumers, mode } }: Draft, successor: LedgerRecord | undefined): boolean {
  if (!consumers) return true;
  // A live owner may see no Deployment only because Metacontroller's cache lags.
  return (
    (mode.type === "finalize" && consumers.stopped) ||
    (successor !== undefined && consumers.rolledOutTo(successor))
  );
}

function graceMsOf({ input }: Draft, record: LedgerRecord): number {
  return Math.max(record.graceSeconds ?? 0, input.consumers?.graceSeconds ?? 0) * 1000;
}

/**
 * A resource whose replacement needs its name must go first, and the pool takes no job until then. So it is retired
 * as soon as the stopped pods have no job, without waiting for Coder to stop listing them.
 */
function makeWay(draft: Draft, record: Replaced, place: Place | Problem, consumers: Consumers): void {
  const { now } = draft.input;
  if (!consumers.stopped && !consumers.pausedFor?.(record))
    return void draft.update(record, { drainUntil: undefined });
  const graceMs = graceMsOf(draft, record);
  // A pod can take a job until it gets its signal, and a Deployment that is not in view may yet appear.
  const signalMs = consumers.stopped ? CACHE_LAG_MS : MARGIN_MS;
  const { drainUntil = timestamp(now + signalMs + graceMs) } = record;
  draft.update(record, { drainUntil });
  const leftMs = Date.parse(drainUntil) - now;
  if (leftMs > graceMs) return draft.requeueIn(leftMs - graceMs);
  if (leftMs > 0 && (!isPlace(place) || draft.read({ type: "isBusy", place, ...refOf(record) })))
    return draft.requeueIn(Math.min(LOOK_AGAIN_MS, leftMs));
  draft.transition(record, "retire");
}

/** Throws if Coder cannot say whether the resource is in use. */
export function drain(draft: Draft, record: Replaced, place: Place | Problem): void {
  const { rules, consumers, secret, mode, now } = draft.input;
  const deleting = mode.type === "finalize";
  if (record.holdsName && consumers && !deleting) return makeWay(draft, record, place, consumers);
  const successor = secret && draft.publishedValue === undefined ? undefined : draft.applied;
  if (!successor && !deleting) return;

  if (podsHaveLeft(draft, successor)) {
    const graceMs = graceMsOf(draft, record);
    const { drainUntil = timestamp(now + graceMs + MARGIN_MS) } = record;
    if (graceMs === 0 || now >= Date.parse(drainUntil)) return void draft.transition(record, "retire");
    draft.update(record, { drainUntil });
    draft.requeueIn(Math.min(LOOK_AGAIN_MS, Date.parse(drainUntil) - now));
  } else if (deleting) {
    // The grace period starts only when the pods are told to stop.
    return void draft.update(record, { drainUntil: undefined });
  } else if (!record.neverApplied) {
    // Pods may still start on it. A value that was never applied is read by few pods or none, so Coder is asked.
    return;
  }
  if (rules.showsUse && isPlace(place) && !draft.read({ type: "inUse", place, ...refOf(record) }))
    draft.transition(record, "retire");
}

/** A retained resource is never deleted, but its owner stays while builds finish, since the pods' rights go with it. */
export function podsStillRun(draft: Draft, record: Identified, since: number): boolean {
  const { rules, consumers, placeFor, now } = draft.input;
  const place = placeFor(record);
  if (!consumers || !rules.showsUse || !isPlace(place) || now >= since + graceMsOf(draft, record))
    return false;
  return (
    !consumers.stopped ||
    (tryReading(() => draft.read({ type: "inUse", place, ...refOf(record) })).value ?? true)
  );
}
