// A provisioner's ledger is stored as the Go operator stored it: the applied key's fields, and `pendingKeys`.
import { merged } from "../../src/kube/merged.ts";
import type { KubeObject } from "../../src/kube/objects.ts";
import { statusParser } from "../../src/kube/parse.ts";
import type { Ledger, StoredRecord } from "../../src/ledger/record.ts";
import { fromStored, type LedgerRecord } from "../../src/ledger/states.ts";
import { type PendingKey, Status } from "./schema.ts";

export const parseStatus = statusParser(Status);

type Numbering = () => Pick<LedgerRecord, "ownerUID" | "attempt">;

function readApplied(status: Status, next: Numbering): StoredRecord[] {
  if (!status.provisionerKeyID) return [];
  return [
    merged(status.appliedKey ?? next(), {
      state: "applied" as const,
      id: status.provisionerKeyID,
      name: status.provisionerKeyName ?? "",
      traits: status.tagsHash || undefined,
      organizationID: status.organizationID || undefined,
      organizationName: status.organizationName || "default",
      controlPlaneRefName: status.controlPlaneRefName ?? "",
      controlPlaneUID: status.controlPlaneUID || undefined,
      coderURL: status.controlPlaneURL ?? "",
      secretRef: status.secretRef && { key: "key", ...status.secretRef },
    }),
  ];
}

function readPending(
  { keyName, keyID, tagsHash, unpublished, ...entry }: PendingKey,
  next: Numbering,
): StoredRecord {
  const { state, ownerUID, attempt } = entry;
  const named = { ...entry, name: keyName, traits: tagsHash };
  if (state && ownerUID && attempt !== undefined) return { ...named, id: keyID, state, ownerUID, attempt };
  // The Go operator's entry. Without both IDs it never causes a delete; unpublished, the Secret may hold it.
  if (!keyID || !entry.organizationID) return { ...named, ...next(), state: "abandoned" };
  const fate = unpublished
    ? ({ state: "replaced", neverApplied: true } as const)
    : ({ state: "retired" } as const);
  return { ...named, ...next(), id: keyID, ...fate };
}

export function readLedger(parent: KubeObject): Ledger {
  const status = parseStatus(parent);
  let attempts = status.attempts ?? 0;
  const next = () => ({ ownerUID: parent.metadata.uid, attempt: ++attempts });
  const records = [
    ...readApplied(status, next),
    ...(status.pendingKeys ?? []).map((key) => readPending(key, next)),
  ];
  return {
    attempts,
    budgetFullAt: status.budgetFullAt,
    records: records.map(fromStored).sort((a, b) => a.attempt - b.attempt),
  };
}

function writeApplied(record: LedgerRecord): Status {
  const { state: _, id, name, traits, coderURL, ...rest } = record;
  const { organizationID, organizationName, controlPlaneRefName, controlPlaneUID, secretRef, ...appliedKey } =
    rest;
  return {
    provisionerKeyID: id,
    provisionerKeyName: name,
    tagsHash: traits,
    controlPlaneURL: coderURL,
    organizationID,
    organizationName,
    controlPlaneRefName,
    controlPlaneUID,
    secretRef,
    appliedKey,
  };
}

function writePending({ name, id, traits, ...record }: LedgerRecord): PendingKey {
  const unpublished = record.state === "intended" || record.state === "unpublished" || undefined;
  return { ...record, keyName: name, keyID: id, tagsHash: traits, unpublished };
}

export function writeRecords(records: readonly LedgerRecord[]): Status {
  const applied = records.find(({ state }) => state === "applied");
  const pending = records.filter((record) => record !== applied);
  return {
    pendingKeys: pending.length > 0 ? pending.map(writePending) : undefined,
    ...(applied && writeApplied(applied)),
  };
}
