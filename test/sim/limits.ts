// The design's known limits, each as narrow a test as the fakes allow. Nothing else is excused.
import { isTenant, keyOf, live, notesOf, recordsOf } from "./records.ts";

export const LIMITS = {
  replaced: "a key was replaced between our list and our delete by name",
  copied: "a marked key was replaced by a copy between our list and our delete",
  late: "a write landed over 30 s late",
  unnoted: "a write landed late, and its note was lost",
  imitated: "a mark was imitated before its create's ID was stored",
  swapped: "a copy of the database took the URL between our check and our create",
  stripped: "a finalizer was stripped before DeletePending",
};

export const NO_DRAIN = "no drain, since the control plane goes too";

const LATE_MS = 30_000;
/** Two requests that time out, and the longest delay of a status write. */
const LOOK_TO_STATUS_MS = 16_000;

/** The call that sent a write noted that it got no answer, or died first, and that note was never stored. */
function noteWasLost(sim, { call }) {
  if (call.aborted) return true;
  const notes = notesOf({ ...call.object, status: call.answer?.status });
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
  if (byStranger) return excused(sim, LIMITS[meant.marked ? "copied" : "replaced"], what);
  // Either the delete was late, or the create of the key that it hit.
  return excused(sim, lateness(sim, caller, at) ?? lateness(sim, entry.write, entry.at), what);
}

/** An update of ours landed late, and so looks like someone else's: over a newer one, during the call that sent one, or last of all. */
export function excuseDrift(sim, entry) {
  const lateBy = (change) => change && lateness(sim, change.caller, change.at);
  const limit = lateBy(entry?.overtaken) ?? lateBy(entry?.unseenUpdate) ?? lateBy(entry?.lastUpdate);
  if (limit && !entry.driftExcused)
    entry.driftExcused = excused(sim, limit, `a late update of ${entry.name}`);
  return Boolean(limit);
}

/** The look-alike of something whose ID this holder had never stored. */
export function excuseClaim(sim, { imitates }, holder, record, what) {
  const open = imitates?.intent === keyOf(record) && !sim.ownership.everStored(holder, imitates.thing.id);
  return excused(sim, open ? LIMITS.imitated : undefined, what);
}

/** A tenant's secret value is on record outside its namespace from the start, so this never excuses its loss. */
function neverCopied(sim, { thing, intent, owner }) {
  const { copied, stripped } = sim.ownership;
  if (live(sim, owner) || (isTenant(owner) && thing.secret)) return undefined;
  const wasCopied = [thing.id, intent].some((each) => each && copied.has(each));
  return stripped.has(owner.metadata.uid) && !wasCopied ? LIMITS.stripped : undefined;
}

const hasTwin = ({ ownership }, entry) =>
  [...ownership.entries.values()].some(
    (each) => each !== entry && (each.imitates ?? each).intent === entry.intent,
  );

/** Its intent was settled without it: by another create, or by a look that it had not yet landed for. */
function cameTooLate(sim, entry) {
  const { ownership, clock } = sim;
  if (!entry.write || ownership.everStored(entry.owner, entry.thing.id)) return false;
  if (ownership.copied.has(entry.thing.id)) return false;
  return hasTwin(sim, entry) || entry.afterItsIntent || clock.now() - entry.at <= LOOK_TO_STATUS_MS;
}

/** The call's check of the deployment ID was answered by another database than its create. Both accept the token. */
function landedInCopy({ write, coder }) {
  return write && coder.swappedInAt >= write.call.startedAt ? LIMITS.swapped : undefined;
}

/** Only a twin, whose create landed over 30 s after it was sent. */
export function excuseLateCreate(sim, entry, what) {
  const isLate = cameTooLate(sim, entry) && lateness(sim, entry.write, entry.at) === LIMITS.late;
  return excused(sim, isLate && hasTwin(sim, entry) ? LIMITS.late : undefined, what);
}

export function excuseLoss(sim, entry, what) {
  const late = cameTooLate(sim, entry) ? lateness(sim, entry.write, entry.at) : undefined;
  return excused(sim, neverCopied(sim, entry) ?? late ?? landedInCopy(entry), what);
}
