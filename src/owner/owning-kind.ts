import type { CoderClient } from "../coder/client.ts";
import type { Kind } from "../kube/kinds.ts";
import { isDeleting, type KubeObject } from "../kube/objects.ts";
import { MalformedRequest } from "../kube/parse.ts";
import type { Adapter } from "../ledger/adapter.ts";
import { nextFence } from "../ledger/fence.ts";
import type { Fence, Ledger, LedgerRecord } from "../ledger/record.ts";

/** A kind that owns things in Coder, as CoderCleanup and a control plane's hold need to know it. */
export interface OwningKind<Remote = unknown> extends Kind {
  adapter: Adapter<CoderClient, Remote>;
  /** Reads the Go operator's status too. */
  readLedger(object: KubeObject): Ledger;
}

export interface StoredLedger {
  fence?: Fence;
  attempts?: number;
  budgetFullAt?: string;
  records?: LedgerRecord[];
}

/** The ledger as status fields. `alsoFenced` is whatever else of a kind's status a stale view must not overwrite. */
export function storeLedger(observed: StoredLedger, ledger: Ledger, alsoFenced?: object): StoredLedger {
  const stored = {
    attempts: ledger.attempts || undefined,
    budgetFullAt: ledger.budgetFullAt,
    records: ledger.records.length > 0 ? [...ledger.records] : undefined,
  };
  return { fence: nextFence(observed.fence, { ...stored, ...alsoFenced }), ...stored };
}

export function loadLedger({ attempts = 0, budgetFullAt, records = [] }: StoredLedger): Ledger {
  return { attempts, budgetFullAt, records };
}

/** Read without the schema, so that deletion works for a spec that fails it. */
export function controlPlaneNameOf(object: KubeObject): string {
  return (object.spec as { controlPlaneRef?: { name?: string } } | undefined)?.controlPlaneRef?.name ?? "";
}

/** For a reader other than the object's own hook: one unreadable status must not stop the rest. */
export function readableRecords(kind: OwningKind, object: KubeObject): readonly LedgerRecord[] {
  try {
    return kind.readLedger(object).records;
  } catch (error) {
    if (error instanceof MalformedRequest) return [];
    throw error;
  }
}

/** An object that is being deleted relates to these, since they show whether it was deleted with `--cascade=orphan`. */
export function recordedSecretNames(kind: OwningKind, object: KubeObject): string[] {
  return isDeleting(object)
    ? readableRecords(kind, object).flatMap(({ secretRef }) => secretRef?.name ?? [])
    : [];
}
