// Keeps a task's entries in step with its object, and decides when the task takes a record over.
import { type Entry, owedRecords } from "../../../src/controller/handover.ts";
import { isDeleting, timestamp } from "../../../src/kube/objects.ts";
import { isUnconfirmed, recordKey, type StoredRecord } from "../../../src/ledger/record.ts";
import { isAtWork, type Owner } from "../owners.ts";

/** A proxy's record gets a new attempt number with each new token, and keeps its ID. */
function isSame(left: StoredRecord, right: StoredRecord): boolean {
  return recordKey(left) === recordKey(right) || (left.id !== undefined && left.id === right.id);
}

/**
 * The object's retry times change all the time, and each change of a task wakes its namespace's CoderCleanup.
 * With enough tags, a tenant could make the task too large to store.
 */
function copyOf(record: StoredRecord): StoredRecord {
  return { ...record, retryAt: undefined, tags: undefined };
}

/**
 * The object's last hook call may still be under way, and may send the create of a record that was never confirmed.
 * The task will not hear how that ends, so it counts as a write without an answer.
 */
function takeOver({ phase, unwantedSince, record }: Entry, now: number): Entry {
  const mayBeCreated = phase === "Copied" && isUnconfirmed(record);
  return {
    phase: "Sweeping",
    unwantedSince: unwantedSince ?? timestamp(now),
    record: mayBeCreated ? { ...record, unanswered: timestamp(now) } : record,
  };
}

/** Adds what the cluster's CoderCleanup held. Two runs of `migrate` may have given two records the same number. */
export function inherit(stored: readonly Entry[], records: readonly StoredRecord[], now: number): Entry[] {
  const entries = [...stored];
  for (const record of records) {
    const known = entries.map((entry) => entry.record);
    const isKnown = (each: StoredRecord) => isSame(each, record) && (record.id ?? each.id) === each.id;
    if (known.some(isKnown)) continue;
    const isTaken = known.some((each) => recordKey(each) === recordKey(record));
    const attempt = isTaken ? Math.max(...known.map((each) => each.attempt)) + 1 : record.attempt;
    entries.push({ phase: "Copied", unwantedSince: timestamp(now), record: { ...record, attempt } });
  }
  return entries;
}

/** The object has the last word: what it forgets or retains before it goes, the task drops too. */
export function followDeletion(stored: readonly Entry[], owner: Owner | undefined, now: number): Entry[] {
  if (!owner || !isAtWork(owner)) return stored.map((entry) => takeOver(entry, now));
  const unwantedSince = owner.object.metadata.deletionTimestamp;
  if (!unwantedSince) return [];
  return owedRecords(owner.records).map((record) => ({
    phase: "Copied",
    unwantedSince,
    record: copyOf(record),
  }));
}

/** What the control plane says of a tenant's records. */
export interface Terms {
  isWithdrawn(record: StoredRecord): boolean;
  /** When the resource is revoked even if it is in use. Infinity while it is wanted. */
  deadline(entry: Entry): number;
}

/**
 * A tenant does not have the last word. The task takes over a record that the object drops for any reason, and one
 * that the object has not ended by its deadline.
 */
export function followTenant(
  stored: readonly Entry[],
  owner: Owner | undefined,
  terms: Terms,
  now: number,
): Entry[] {
  const listed = owner?.records ?? [];
  const follow = ({ object }: Owner, record: StoredRecord): Entry => {
    const before = stored.find((entry) => isSame(entry.record, record));
    const isUnwanted = isDeleting(object) || terms.isWithdrawn(record);
    // The object has learned an ID that the task was still looking for by its mark.
    const isNews = record.id !== undefined && !before?.record.id && before?.record.markKey !== undefined;
    if (before?.phase === "Sweeping" && !isNews) return before;
    if (before?.phase === "Ended" && isUnwanted && !isNews) return before;
    const unwantedSince = isUnwanted ? (before?.unwantedSince ?? timestamp(now)) : undefined;
    const entry: Entry = { phase: "Copied", unwantedSince, record: copyOf(record) };
    const isDue = !owner || !isAtWork(owner) || now >= terms.deadline(entry);
    // Like any owner, the task deletes only what its own stored status names.
    return isDue && before?.record.id === record.id ? takeOver(entry, now) : entry;
  };
  const dropped = stored.filter(
    (entry) => entry.phase !== "Ended" && !listed.some((record) => isSame(entry.record, record)),
  );
  return [
    ...(owner ? listed.map((record) => follow(owner, record)) : []),
    ...dropped.map((entry) => takeOver(entry, now)),
  ].sort((a, b) => a.record.attempt - b.record.attempt);
}

/** After a sweep. An entry that the object still lists stays, or the task would copy and sweep it again and again. */
export function settle(
  entries: readonly Entry[],
  left: readonly StoredRecord[],
  listed: readonly StoredRecord[],
): Entry[] {
  const kept = entries.flatMap((entry): Entry[] => {
    if (entry.phase !== "Sweeping") return [entry];
    const record = left.find((each) => recordKey(each) === recordKey(entry.record));
    if (record) return [{ ...entry, record }];
    const same = listed.find((each) => isSame(each, entry.record));
    return same ? [{ ...entry, phase: "Ended", record: copyOf(same) }] : [];
  });
  // The sweep itself puts a twin on record when it finds one.
  const found = left.filter((each) => !entries.some(({ record }) => recordKey(record) === recordKey(each)));
  const { unwantedSince } = entries.find(({ phase }) => phase === "Sweeping") ?? {};
  return [...kept, ...found.map((record): Entry => ({ phase: "Sweeping", unwantedSince, record }))];
}
