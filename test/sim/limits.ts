// The design's known limits, each as narrow a test as the fakes allow. Nothing else is excused.
import { cleanupOf, keyOf, live, recordsOf } from "./records.ts";

export const LIMITS = {
  replaced: "a key was replaced between our list and our delete by name",
  late: "a write landed over 30 s late",
  unnoted: "a write landed late, and its note was lost",
  imitated: "a mark was imitated before its create's ID was stored",
  stripped: "a finalizer was stripped before the copy",
  released: "an object was released with no room in CoderCleanup",
};

const LATE_MS = 30_000;

/** The call that sent a write noted that it got no answer, or died first, and that note was never stored. */
function noteWasLost(sim, { call }) {
  if (call.aborted) return true;
  const notes = recordsOf({ ...call.object, status: call.answer?.status })
    .filter(({ unanswered }) => unanswered)
    .map((record) => `${keyOf(record)}@${record.unanswered}`);
  return notes.some((note) => !sim.ownership.everStored(call.object, note));
}

export function lateness(sim, write, landedAt) {
  if (landedAt - write.sentAt > LATE_MS) return LIMITS.late;
  return landedAt > write.sentAt && noteWasLost(sim, write) ? LIMITS.unnoted : undefined;
}

function excused(sim, limit, what) {
  if (limit) sim.excuse(limit, what);
  return limit !== undefined;
}

/** A delete by name, meant for a recorded key, hit the one that took its place after the call had begun. */
export function excuseTouch(sim, entry, { action, caller, at }, what) {
  const { call } = caller;
  if (action !== "delete" || entry.kind.thing !== "key" || entry.at < call.startedAt) return false;
  const meant = recordsOf(call.object)
    .map(({ id }) => sim.ownership.entries.get(id))
    .find((each) => each?.name === entry.name && each.goneAt >= call.startedAt);
  if (!meant) return false;
  const byStranger = entry.owner?.metadata.uid !== meant.owner.metadata.uid;
  return excused(sim, byStranger ? LIMITS.replaced : lateness(sim, caller, at), what);
}

/** The look-alike of something whose ID this holder had never stored. */
export function excuseClaim(sim, { imitates }, holder, record, what) {
  const open = imitates?.intent === keyOf(record) && !sim.ownership.everStored(holder, imitates.thing.id);
  return excused(sim, open ? LIMITS.imitated : undefined, what);
}

function neverCopied(sim, { thing, intent, owner }) {
  const { ownership, events } = sim;
  const cleanup = cleanupOf(sim);
  if (live(sim, owner) || [thing.id, intent].some((each) => each && ownership.everStored(cleanup, each)))
    return undefined;
  if (ownership.stripped.has(owner.metadata.uid)) return LIMITS.stripped;
  const noRoom = !cleanup || cleanup.status?.conditions?.some(({ type }) => type === "QuotaReached");
  const logged = events.some(
    ({ message }) =>
      message.startsWith("ControlPlaneGone") && (message.includes(thing.id) || message.includes(intent)),
  );
  return noRoom && logged ? LIMITS.released : undefined;
}

export function excuseLoss(sim, entry, what) {
  const recorded = sim.ownership.everStored(entry.owner, entry.thing.id);
  const late = entry.write && !recorded ? lateness(sim, entry.write, entry.at) : undefined;
  return excused(sim, neverCopied(sim, entry) ?? late, what);
}
