// Which things stay in Coder when their owner is deleted.
import type { LedgerRecord } from "./record.ts";

export interface Retention {
  /** Leaves the applied thing in Coder. */
  retain?: boolean;
  /** The pods outlive their owner, so whatever they may use is left in Coder. */
  podsStay?: boolean;
}

/** The record that the owner stands for. With `reissues`, that may be one that waits for a new value under its ID. */
export function currentRecord(records: readonly LedgerRecord[], reissues: boolean): LedgerRecord | undefined {
  return (
    records.find(({ state }) => state === "applied") ??
    records.find(({ state, retainable }) => state === "replaced" && retainable) ??
    records.find(({ state }) => state === "unpublished" && reissues)
  );
}

/** Its value was sent to the Secret, and the pods have not been seen to move on from it. */
function podsMayUse({ state, valueHash, drainUntil }: LedgerRecord): boolean {
  return (state === "unpublished" || state === "replaced") && valueHash !== undefined && !drainUntil;
}

export function retainedRecords(
  records: readonly LedgerRecord[],
  reissues: boolean,
  { retain, podsStay }: Retention,
): LedgerRecord[] {
  const current = retain || podsStay ? currentRecord(records, reissues) : undefined;
  return records.filter((record) => record === current || (podsStay && podsMayUse(record)));
}
