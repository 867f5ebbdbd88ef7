// A pool that is restored before its Secret makes a new key. This tells a person about the old one.
import { type Condition, nameSome } from "../../src/kube/conditions.ts";
import type { Outcome } from "../../src/ledger/input.ts";
import { isMark, MARK_LENGTH } from "../../src/ledger/marks.ts";
import { describePlace } from "../../src/ledger/record.ts";
import type { LedgerRecord } from "../../src/ledger/states.ts";
import type { Key } from "./api.ts";
import { markedKeyName } from "./spec.ts";

export const EARLIER_KEYS = "EarlierKeysFound";

/** Matches the keys that a pool with this key name makes, under either naming. Coder stores names in lower case. */
function namedAfter(requested: string): (name: string) => boolean {
  const exact = requested.toLowerCase();
  const stem = markedKeyName(exact, "");
  return (name) =>
    name === exact ||
    (name.length === stem.length + MARK_LENGTH && name.startsWith(stem) && isMark(name.slice(stem.length)));
}

/** Names the keys of this pool's name that are older than its own and on none of its records. */
export function earlierKeyConditions(outcome: Outcome<Key>, records: readonly LedgerRecord[]): Condition[] {
  if (outcome.state !== "current") return [];
  const { record, observed, listed } = outcome;
  const hasOurName = namedAfter(record.requestedName ?? record.name);
  const cutoff = Date.parse(observed.remote.created_at);
  const earlier = listed
    .filter(({ name, remote }) => hasOurName(name) && Date.parse(remote.created_at) <= cutoff)
    .filter(({ id }) => !records.some((each) => each.id === id))
    .map(({ name, id }) => `${JSON.stringify(name)} (ID ${id})`)
    .sort();
  if (earlier.length === 0) return [];
  const message =
    `Coder has earlier keys of this name ${describePlace(record)}, which this pool has no record of and leaves alone: ` +
    `${nameSome(earlier)}. They may be from before a restore, or belong to another ` +
    "pool of this name. Delete those that nothing uses in Coder.";
  return [{ type: EARLIER_KEYS, status: "True", reason: "NotOnRecord", message }];
}
