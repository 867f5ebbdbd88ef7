// The three promises, as pure judgements of what the fake Coder knows and what Kubernetes shows.
import { provisionerKeys } from "../../hooks/provisioner/keys.ts";
import { findCondition } from "../../src/kube/conditions.ts";
import type { Marks } from "../../src/ledger/marks.ts";
import { REPLACEMENT_BURST, REPLACEMENT_INTERVAL_MS } from "../../src/ledger/replacement.ts";
import { markScope } from "../../src/ledger/record.ts";
import type { LedgerRecord } from "../../src/ledger/states.ts";
import type { Change, FakeKey } from "../fake-coder/index.ts";

/** The list and the delete that follows it take at most 4 s each. */
const LIST_AND_DELETE_MS = 8000;
const PREFIX_LENGTH = 20;

/** The records of a CoderProvisioner or of a CoderCleanupTask. */
export function recordsOf(holder: any): readonly LedgerRecord[] {
  if (holder.kind === "CoderProvisioner") return provisionerKeys.readLedger(holder).records;
  return (holder.status?.entries ?? []).map(({ record }) => record);
}

/** By its ID, or by a record from whose create it can have come. */
export function isOnRecord(key: FakeKey, records: readonly LedgerRecord[], marks: Marks): boolean {
  return records.some((record) => {
    if (record.id === key.id) return true;
    if (record.organizationID !== key.organization || (record.id && !record.unconfirmed)) return false;
    if (Date.parse(record.intendedAt ?? "") > Date.parse(key.created_at)) return false;
    const mark = record.markKey && marks.mark(record.markKey, markScope(record), record.attempt);
    return mark ? key.name.endsWith(`-${mark}`) : key.name === record.name;
  });
}

/** The known limit: Coder deletes by name, and this key took a recorded key's name between our list and our delete. */
export function tookRecordedName(
  deletion: Change,
  changes: readonly Change[],
  recorded: Set<string>,
): boolean {
  const { name, organization } = deletion.thing as FakeKey;
  return changes.some(
    ({ kind, action, thing, id, at }) =>
      kind === "key" &&
      action === "delete" &&
      id !== deletion.id &&
      recorded.has(id) &&
      thing.name === name &&
      thing.organization === organization &&
      at <= deletion.at &&
      deletion.at - at <= LIST_AND_DELETE_MS,
  );
}

/** Finds secrets, plain or in base64, by their first characters: one pass over the text, however many there are. */
export class SecretScanner {
  readonly #prefixes = new Set<string>();

  add(secret: string): void {
    if (secret.length < PREFIX_LENGTH) return;
    this.#prefixes.add(secret.slice(0, PREFIX_LENGTH)).add(btoa(secret).slice(0, PREFIX_LENGTH));
  }

  finds(text: string): boolean {
    for (const [word] of text.matchAll(/[\w+/=-]{20,}/g))
      for (let at = 0; at + PREFIX_LENGTH <= word.length; at++)
        if (this.#prefixes.has(word.slice(at, at + PREFIX_LENGTH))) return true;
    return false;
  }
}

export interface Truth {
  keys: readonly FakeKey[];
  organizationID(name: string): string | undefined;
  /** The value in the provisioner's key Secret. */
  held(pool: any): string | undefined;
  now: number;
}

/** A record that only a person can settle is rightly kept while a key has its name. */
export function isRightlyKept(record: LedgerRecord, { keys }: Truth): boolean {
  const hasItsName = ({ name, organization }) =>
    name === record.name && organization === record.organizationID;
  return (
    !record.id && ["Unverified", "NameInUse"].includes(record.problem?.reason ?? "") && keys.some(hasItsName)
  );
}

/** The reason that a provisioner has come to rest with, or undefined if it has not, or the reason is untrue. */
export function trueEnd(pool: any, truth: Truth): string | undefined {
  const { spec, status, metadata } = pool;
  if (metadata.deletionTimestamp || status?.observedGeneration !== metadata.generation) return undefined;
  const organization = truth.organizationID(spec.organizationName ?? "default");
  const name = spec.key.name ?? metadata.name;
  const reason = findCondition(pool, "Ready")?.reason;
  const records = recordsOf(pool);
  const here = truth.keys.filter((key) => key.organization === organization);
  if (reason === "ReplacementsThrottled") {
    const owedMs = Date.parse(status.budgetFullAt) - truth.now;
    return owedMs > (REPLACEMENT_BURST - 1) * REPLACEMENT_INTERVAL_MS ? reason : undefined;
  }
  if (reason === "KeyNameInUse")
    return here.some((key) => key.name === name && !records.some(({ id }) => id === key.id))
      ? reason
      : undefined;
  const key = here.find(({ id }) => id === status.provisionerKeyID);
  const fits =
    key !== undefined &&
    key.secret === truth.held(pool) &&
    key.tags.round === spec.tags?.round &&
    (spec.key.naming === "Unique" ? key.name.startsWith(`${name}-`) : key.name === name);
  const tidy = records.every((record) => record.state === "applied" || isRightlyKept(record, truth));
  return reason === "Running" && fits && tidy ? reason : undefined;
}
