// What objects that are being deleted and CoderCleanup know of each other.
import type { Static } from "@sinclair/typebox";
import { CLEANUP } from "../kube/kinds.ts";
import { isDeleting } from "../kube/objects.ts";
import { type Groups, objectsOf } from "../kube/protocol.ts";
import { block, list, text } from "../kube/schema.ts";
import { LedgerRecord, recordKey } from "../ledger/record.ts";

export const CLEANUP_NAME = "cluster";
export const CLEANUP_LABEL = "coder.com/cleanup";
/** The condition by which an object offers its records. */
export const DELETE_PENDING = "DeletePending";

export const Leftover = block("What one deleted object left in Coder.", {
  kind: text("The object's kind."),
  namespace: text("Its namespace. Only a control plane there is used for these records."),
  name: text("Its name."),
  uid: text("Its UID."),
  records: list("Its records.", LedgerRecord),
});
export type Leftover = Static<typeof Leftover>;

/** Whether CoderCleanup has stored all of these. One that is itself being deleted promises nothing. */
export function isHandedOver(related: Groups, records: readonly LedgerRecord[]): boolean {
  const cleanup = objectsOf(related, CLEANUP.group).find(({ metadata }) => metadata.name === CLEANUP_NAME);
  if (!cleanup || isDeleting(cleanup)) return false;
  const copies = ((cleanup.status as { leftovers?: Leftover[] } | undefined)?.leftovers ?? []).flatMap(
    (leftover) => leftover.records,
  );
  return records.every((record) =>
    copies.some((copy) => recordKey(copy) === recordKey(record) && (record.id ?? copy.id) === copy.id),
  );
}
