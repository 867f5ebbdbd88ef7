// What an object knows of its CoderCleanupTask: the copy of its records that outlives it and its namespace.
import type { Static } from "@sinclair/typebox";
import { CLEANUP_TASK } from "../kube/kinds.ts";
import { isDeleting, type KubeObject } from "../kube/objects.ts";
import { type Groups, objectsOf, type RelatedRule } from "../kube/protocol.ts";
import { block, list, oneOf, optional, text } from "../kube/schema.ts";
import type { Outcome } from "../ledger/input.ts";
import { recordKey, StoredRecord } from "../ledger/record.ts";
import type { LedgerRecord } from "../ledger/states.ts";

export const CLEANUP_NAME = "cluster";
/** On a namespace's CoderCleanup and on its tasks, which have no namespace of their own. */
export const NAMESPACE_LABEL = "coder.com/namespace";

export const Leftover = block("What one deleted object left in Coder.", {
  kind: text("The object's kind."),
  namespace: text("Its namespace."),
  name: text("Its name."),
  uid: text("Its UID."),
  task: optional(text("The CoderCleanupTask that holds these records. Without one, they are held here.")),
  records: list("Its records.", StoredRecord),
});
export type Leftover = Static<typeof Leftover>;

export const Entry = block("One record, and who is to end it.", {
  phase: oneOf(
    ["Copied", "Sweeping", "Ended"],
    "`Copied` while the object is in charge, `Sweeping` once the task is, and `Ended` if only the object still lists it.",
  ),
  unwantedSince: optional(text("When its object or its admission was first seen to be going.")),
  record: StoredRecord,
});
export type Entry = Static<typeof Entry>;

export const ImportAnswer = block("Whether the object may import that ID.", {
  id: text("The ID."),
  refusal: optional(text("Why it may not.")),
});
export type ImportAnswer = Static<typeof ImportAnswer>;

type Identity = { namespace?: string; uid: string };
type Task = KubeObject & {
  status?: { observedGeneration?: number; entries?: Entry[]; import?: ImportAnswer };
};

export const taskName = ({ namespace, uid }: Identity) => `${namespace}.${uid}`;
export const importTaskName = (owner: Identity) => `${taskName(owner)}.import`;

export function taskRule({ metadata }: KubeObject): RelatedRule {
  return { ...CLEANUP_TASK, names: [taskName(metadata), importTaskName(metadata)] };
}

function findTask(related: Groups, name: string): Task | undefined {
  return (objectsOf(related, CLEANUP_TASK) as Task[]).find(({ metadata }) => metadata.name === name);
}

/** A task that is being deleted may go with whatever it stored before it learned of that, so such entries do not count. */
function reliableEntries(related: Groups, owner: KubeObject): Entry[] {
  const task = findTask(related, taskName(owner.metadata));
  if (!task || (isDeleting(task) && task.status?.observedGeneration !== task.metadata.generation)) return [];
  return task.status?.entries ?? [];
}

/** Whether the task would take one of the object's records for its own to delete, if the object went now. */
export function hasCopies(related: Groups, owner: KubeObject): boolean {
  const entries = findTask(related, taskName(owner.metadata))?.status?.entries ?? [];
  return entries.some(({ phase }) => phase === "Copied");
}

function isCopyOf(record: StoredRecord, { record: copy }: Entry): boolean {
  return recordKey(copy) === recordKey(record) && (record.id ?? copy.id) === copy.id;
}

/** A tenant's task got there first: it has proved the ID gone, and only watches for a look-alike. */
function isOvertaken(record: StoredRecord, { phase, record: copy }: Entry): boolean {
  return phase === "Sweeping" && recordKey(copy) === recordKey(record) && !copy.id && !copy.markKey;
}

/** Whether the task has stored all of these, and no other copy. */
export function isHandedOver(related: Groups, owner: KubeObject, records: readonly LedgerRecord[]): boolean {
  const entries = reliableEntries(related, owner);
  return (
    records.every((record) =>
      entries.some((entry) => isCopyOf(record, entry) || isOvertaken(record, entry)),
    ) &&
    entries.every((entry) => entry.phase !== "Copied" || records.some((record) => isCopyOf(record, entry)))
  );
}

/** Whether the task of a tenant has this record, and would revoke what it names. */
export function isCopied(related: Groups, owner: KubeObject, record: LedgerRecord): boolean {
  return reliableEntries(related, owner).some((entry) => entry.phase === "Copied" && isCopyOf(record, entry));
}

/** Of an object that has reported `DeletePending`, only a retained resource is still applied. */
export function owedRecords(records: readonly LedgerRecord[]): LedgerRecord[] {
  return records.filter(({ state }) => state !== "applied");
}

/** Undefined once a task has found that nothing else lays claim to the ID. */
export function importHeldUp(related: Groups, owner: KubeObject, id: string): Outcome | undefined {
  const answer = findTask(related, importTaskName(owner.metadata))?.status?.import;
  if (answer?.id !== id) {
    const message = "Waiting for CoderCleanup to confirm that no other object has that ID.";
    return { state: "working", step: "cleanup", message };
  }
  return answer.refusal ? { state: "import-refused", message: answer.refusal } : undefined;
}
