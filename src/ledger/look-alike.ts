// A stale request can repeat a create, so until a record is confirmed, a second resource may bear its name. When the
// record stops watching that name, an abandoned one takes over. It claims nothing, and only reports what it finds.
import type { Draft } from "./draft.ts";
import { fieldsOfPlace } from "./input.ts";
import type { LedgerRecord } from "./states.ts";

export function watchForLookAlike(draft: Draft, record: LedgerRecord): void {
  const { ownerUID, organizationName, organizationID, name, traits, id: foreignID } = record;
  const place = { ...fieldsOfPlace(record), organizationName, organizationID };
  draft.add({ state: "abandoned", ownerUID, attempt: ++draft.attempts, ...place, name, traits, foreignID });
}

/** Leaves the record's resource in Coder. Where names repeat, another of its name shows nothing. */
export function retain(draft: Draft, record: LedgerRecord): void {
  if (record.unconfirmed && !draft.input.rules.namesRepeat) watchForLookAlike(draft, record);
  draft.drop(record, "retained");
}
