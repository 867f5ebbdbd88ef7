// A stale request can repeat a create, so until a record is confirmed, a second resource may bear its name. When the
// record stops watching that name, an abandoned one takes over. It claims nothing, and only reports what it finds.
import type { Draft } from "./draft.ts";
import { fieldsOfPlace } from "./input.ts";
import type { Identified, LedgerRecord } from "./states.ts";

/** The fields of a further record of the same owner, in the same place, under the next attempt number. */
export function beside(draft: Draft, record: LedgerRecord) {
  // CoderCleanup keeps an object's records, but not its count of attempts.
  draft.attempts = Math.max(draft.attempts, ...draft.records.map(({ attempt }) => attempt)) + 1;
  const { ownerUID, organizationName, organizationID } = record;
  return { ownerUID, attempt: draft.attempts, ...fieldsOfPlace(record), organizationName, organizationID };
}

export function watchForLookAlike(draft: Draft, record: LedgerRecord): void {
  const { name, traits, id: foreignID } = record;
  draft.add({ state: "abandoned", ...beside(draft, record), name, traits, foreignID });
}

/** For a record that will never be confirmed. Where names repeat, another resource of its name shows nothing. */
export function passWatchOn(draft: Draft, record: Identified): void {
  if (!record.unconfirmed || draft.input.rules.namesRepeat) return;
  watchForLookAlike(draft, record);
  draft.update<Identified>(record, { unconfirmed: undefined });
}

/** Leaves the record's resource in Coder. */
export function dropRetained(draft: Draft, record: Identified): void {
  passWatchOn(draft, record);
  draft.drop(record, "retained");
}
