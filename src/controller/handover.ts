// What objects that are being deleted and CoderCleanup know of each other.
import type { Static } from "@sinclair/typebox";
import { findCondition } from "../kube/conditions.ts";
import { CLEANUP } from "../kube/kinds.ts";
import { isDeleting, type KubeObject } from "../kube/objects.ts";
import { type Groups, objectsOf, type RelatedRule } from "../kube/protocol.ts";
import { block, list, text } from "../kube/schema.ts";
import { describeRecord, recordKey, StoredRecord } from "../ledger/record.ts";
import type { LedgerRecord } from "../ledger/states.ts";
import type { ReconcileContext } from "./hook.ts";

export const CLEANUP_NAME = "cluster";
export const CLEANUP_LABEL = "coder.com/cleanup";
/** The condition by which an object offers its records. */
export const DELETE_PENDING = "DeletePending";
export const QUOTA_REACHED = "QuotaReached";

export const Leftover = block("What one deleted object left in Coder.", {
  kind: text("The object's kind."),
  namespace: text("Its namespace. Only a control plane there is used for these records."),
  name: text("Its name."),
  uid: text("Its UID."),
  records: list("Its records.", StoredRecord),
});
export type Leftover = Static<typeof Leftover>;

export const CLEANUP_RULE: RelatedRule = { ...CLEANUP, names: [CLEANUP_NAME] };

function findCleanup(related: Groups): KubeObject | undefined {
  return objectsOf(related, CLEANUP).find(({ metadata }) => metadata.name === CLEANUP_NAME);
}

function leftoversIn(related: Groups): Leftover[] {
  return (findCleanup(related)?.status as { leftovers?: Leftover[] } | undefined)?.leftovers ?? [];
}

export function copiesOf(related: Groups, owner: KubeObject): StoredRecord[] {
  return leftoversIn(related).find(({ uid }) => uid === owner.metadata.uid)?.records ?? [];
}

/** The IDs that CoderCleanup is to delete. */
export function leftoverIDs(related: Groups): (string | undefined)[] {
  return leftoversIn(related).flatMap(({ records }) => records.map(({ id }) => id));
}

/** Whether CoderCleanup has stored exactly these. One that is itself being deleted promises nothing. */
export function isHandedOver(related: Groups, owner: KubeObject, records: readonly LedgerRecord[]): boolean {
  const cleanup = findCleanup(related);
  const copies = copiesOf(related, owner);
  if (!cleanup || isDeleting(cleanup) || copies.length !== records.length) return false;
  return records.every((record) =>
    copies.some((copy) => recordKey(copy) === recordKey(record) && (record.id ?? copy.id) === copy.id),
  );
}

/** Of an object that has reported `DeletePending`, only a retained resource is still applied. */
export function owedRecords(records: readonly LedgerRecord[]): LedgerRecord[] {
  return records.filter(({ state }) => state !== "applied");
}

/** CoderCleanup is missing, going or full. */
export function hasNoRoom(related: Groups): boolean {
  const cleanup = findCleanup(related);
  return !cleanup || isDeleting(cleanup) || findCondition(cleanup, QUOTA_REACHED) !== undefined;
}

/** Names what an object leaves behind as it goes. */
export function logLeftovers(
  context: ReconcileContext,
  noun: string,
  records: readonly LedgerRecord[],
  handedOver: boolean,
): void {
  const fate = handedOver ? "left to CoderCleanup" : "ControlPlaneGone: no longer on record";
  for (const record of records)
    context.record({ type: "leftover", message: `${fate}: ${describeRecord(noun, record)}` });
}
