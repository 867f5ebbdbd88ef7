// Reads a ledger from an object's status, and writes it back behind the fence.
import type { KubeObject } from "../kube/objects.ts";
import { MalformedRequest } from "../kube/parse.ts";
import { nextFence } from "../ledger/fence.ts";
import type { Fence, Ledger, StoredRecord } from "../ledger/record.ts";
import { fromStored, type LedgerRecord } from "../ledger/states.ts";
import type { ExternalResource } from "./external.ts";

export interface StoredLedger {
  fence?: Fence;
  attempts?: number;
  budgetFullAt?: string;
  records?: StoredRecord[];
}

export function loadLedger({ attempts = 0, budgetFullAt, records = [] }: StoredLedger): Ledger {
  return { attempts, budgetFullAt, records: records.map(fromStored) };
}

/** The ledger as status fields. `status` is the rest of the response's status. */
export function storeLedger(
  external: ExternalResource,
  parent: KubeObject,
  ledger: Ledger,
  status: object,
): object {
  const counters = { attempts: ledger.attempts || undefined, budgetFullAt: ledger.budgetFullAt };
  const records = ledger.records.length > 0 ? ledger.records : undefined;
  const alsoFenced = Object.entries(status).filter(([field]) => external.fencedFields?.includes(field));
  const fenced = { records, ...counters, ...Object.fromEntries(alsoFenced) };
  const fence = nextFence((parent.status as StoredLedger | undefined)?.fence, fenced);
  return { fence, ...counters, ...(external.writeRecords?.(ledger.records) ?? { records }) };
}

/** For a reader other than the object's own hook: one unreadable status must not stop the work on the others. */
export function readableRecords(external: ExternalResource, object: KubeObject): readonly LedgerRecord[] {
  try {
    return external.readLedger(object).records;
  } catch (error) {
    if (error instanceof MalformedRequest) return [];
    throw error;
  }
}
