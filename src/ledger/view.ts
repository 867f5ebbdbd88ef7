// The ledger relies on views that never go backwards. This finds the one kind of request that would break that.
import type { Kind } from "../kube/kinds.ts";
import { findBeside, hasOurFinalizer, type SyncRequest } from "../kube/protocol.ts";
import type { Fence } from "./record.ts";

/**
 * Until its cache shows our finalizer, Metacontroller sends the live object, and afterwards the cached one, which may
 * be older. An intent that was carried out and settled in between would be carried out again, with no record left.
 * An object relates to itself, and that copy is always the cached one. A first intent is safe to write meanwhile.
 */
export function isAheadOfCache({ parent, related }: SyncRequest, { group, plural }: Kind): boolean {
  const cached = findBeside(related, group, parent, parent.metadata.name);
  const hasLedger = Boolean((parent.status as { fence?: Fence } | undefined)?.fence?.revision);
  return (
    hasLedger && cached !== undefined && hasOurFinalizer(parent, plural) && !hasOurFinalizer(cached, plural)
  );
}
