// Ends every record, for an owner that is being deleted or whose spec no longer asks for anything in Coder.
import type { Draft } from "./draft.ts";
import { podsStillRun } from "./drain.ts";
import { setExpiry } from "./expiry.ts";
import type { FinalizeOptions, Release, ResourceRules } from "./input.ts";
import { dropRetained, passWatchOn } from "./look-alike.ts";
import { supersede } from "./observe-secret.ts";
import type { LedgerRecord } from "./states.ts";

/** The record that the owner stands for. If values can be reissued, that may be one that waits for its new value. */
function currentRecord(records: readonly LedgerRecord[], { reissues }: ResourceRules) {
  return (
    records.find(({ state }) => state === "applied") ??
    records.find(({ state, retainable }) => state === "replaced" && retainable) ??
    records.find(({ state }) => state === "unpublished" && reissues)
  );
}

/** A value of it may be in a Secret, and the pods have not been seen to move on from it. */
function podsMayUse({ state, valueHash, drainUntil, reissue, neverApplied }: LedgerRecord): boolean {
  if (drainUntil || (state !== "unpublished" && state !== "replaced")) return false;
  // A record that awaits a new value has no hash, though pods may still run on its earlier one.
  const wasApplied = state === "replaced" ? !neverApplied : reissue === true;
  return valueHash !== undefined || wasApplied;
}

/** The records whose resources stay in Coder when their owner is deleted. */
export function retainedRecords(
  records: readonly LedgerRecord[],
  rules: ResourceRules,
  { retain, podsStay, givenID }: FinalizeOptions,
): LedgerRecord[] {
  const current = retain || podsStay ? currentRecord(records, rules) : undefined;
  const isGiven = ({ id, state }: LedgerRecord) => id !== undefined && id === givenID && state !== "retired";
  return records.filter(
    (record) => record === current || isGiven(record) || (podsStay && podsMayUse(record)),
  );
}

function abandonIntents(draft: Draft): void {
  for (const intent of draft.inState("intended")) draft.transition(intent, "abandon", { problem: undefined });
}

export function finalize(draft: Draft, options: FinalizeOptions): void {
  const { rules } = draft.input;
  const current = currentRecord(draft.records, rules);
  const retained = retainedRecords(draft.records, rules, options);
  for (const record of draft.inState("unpublished", "applied", "replaced")) {
    const hurries = options.skipsDrain?.(record);
    const change = record === current ? { retainable: true } : {};
    if (!retained.includes(record)) supersede(draft, record, hurries ? "retire" : "replace", change);
    else if (
      options.podsStay ||
      hurries ||
      record !== current ||
      !podsStillRun(draft, record, options.since ?? 0)
    )
      dropRetained(draft, record);
    // The owner may go with this record, and leave only the others to CoderCleanup.
    else passWatchOn(draft, draft.transition(record, "retain", { retryAt: undefined, problem: undefined }));
  }
  abandonIntents(draft);
  setExpiry(draft);
}

/** What builds may be using drains first. The deletes follow in a later sync, whose request shows the retirement. */
export function release(draft: Draft, { waits, retain, givenID }: Release): void {
  abandonIntents(draft);
  const retained = retainedRecords(draft.records, draft.input.rules, { retain, givenID });
  for (const record of waits ? [] : draft.inState("unpublished", "applied", "replaced")) {
    if (retained.includes(record)) dropRetained(draft, record);
    else supersede(draft, record, draft.input.rules.showsUse ? "replace" : "retire");
  }
}
