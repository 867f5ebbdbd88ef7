// Gives CoderCleanup the records that no object will be there to delete.
import { CLEANUP_NAME, type Entry, type Leftover } from "../../controller/handover.ts";
import { readableRecords } from "../../controller/stored-ledger.ts";
import { CLEANUP } from "../../kube/kinds.ts";
import { annotation, isDeleting, type KubeObject, nameOf } from "../../kube/objects.ts";
import { IMPORT_ANNOTATION } from "../../ledger/annotations.ts";
import type { LedgerRecord } from "../../ledger/states.ts";
import { patchStatus } from "./go-records.ts";
import { externalOf, type Input, joinPlans, noteOn, ofKind, type Plan, type Step } from "./plan.ts";

/** Leaves room in one etcd object for what CoderCleanup copies and notes by itself. */
const MAX_BYTES = 500_000;
const NOT_INSTALLED =
  "it is deleted, and its records go to CoderCleanup in another run, once coder-sync is installed.";

export interface Handover {
  owner: KubeObject;
  records: readonly LedgerRecord[];
  /** What may be done once the records are stored. */
  afterwards: Step[];
}

function leftoversOf(cleanup: KubeObject | undefined): Leftover[] {
  return (cleanup?.status as { leftovers?: Leftover[] } | undefined)?.leftovers ?? [];
}

/** A CoderCleanup only shows the leftovers that name a task. The task holds them. */
export function recordsHeldBy(object: KubeObject): Leftover[] {
  const { entries } = (object.status ?? {}) as { entries?: Entry[] };
  if (!entries) return leftoversOf(object).filter(({ task }) => !task);
  const left = entries.filter(({ phase }) => phase === "Sweeping").map(({ record }) => record);
  return [{ ...(object.spec as { owner: Leftover }).owner, records: left }];
}

/** After a restore, a live object may manage the very resource that a deleted object's record names. */
function findSuccessor(input: Input, { owner, records }: Handover): KubeObject | undefined {
  const ids = records.flatMap(({ id }) => id ?? []);
  const kind = externalOf(input, owner.kind);
  return ofKind(input, owner.kind).find(
    (object) =>
      kind &&
      !isDeleting(object) &&
      (ids.includes(annotation(object, IMPORT_ANNOTATION)?.trim().toLowerCase() ?? "") ||
        readableRecords(kind, object).some(({ id }) => id && ids.includes(id))),
  );
}

function withHandover(leftovers: Leftover[], { owner, records }: Handover): Leftover[] {
  const { namespace = "", name, uid } = owner.metadata;
  const stored = leftovers.find((each) => each.uid === uid)?.records ?? [];
  const isStored = (record: LedgerRecord) =>
    stored.some((each) =>
      record.id
        ? each.id === record.id
        : each.name === record.name && each.legacyLabel === record.legacyLabel,
    );
  const last = Math.max(0, ...stored.map(({ attempt }) => attempt));
  const added = records
    .filter((record) => !isStored(record))
    .map((each) => ({ ...each, attempt: last + each.attempt }));
  if (added.length === 0) return leftovers;
  const others = leftovers.filter((each) => each.uid !== uid);
  return [...others, { kind: owner.kind, namespace, name, uid, records: [...stored, ...added] }];
}

export function handOver(input: Input, handovers: Handover[]): Plan {
  const cleanup = ofKind(input, CLEANUP.kind).find(
    (each) => each.metadata.name === CLEANUP_NAME && !isDeleting(each),
  );
  let leftovers = leftoversOf(cleanup);
  const owners: string[] = [];
  const afterwards: Step[] = [];
  const parts = handovers.map((handover): Partial<Plan> => {
    const { owner } = handover;
    const next = withHandover(leftovers, handover);
    if (next === leftovers) return { tasks: [handover.afterwards] };
    const successor = findSuccessor(input, handover);
    if (successor) {
      const why = `the live ${nameOf(successor)} uses the same thing in Coder`;
      return noteOn(owner, `the records of UID ${owner.metadata.uid} are left alone, since ${why}.`);
    }
    if (!cleanup) return noteOn(owner, NOT_INSTALLED);
    if (JSON.stringify(next).length > MAX_BYTES)
      return noteOn(owner, "CoderCleanup has no room for its records. Run this again once it has swept.");
    leftovers = next;
    owners.push(nameOf(owner));
    afterwards.push(...handover.afterwards);
    return {};
  });
  if (!cleanup || owners.length === 0) return joinPlans(...parts);
  const summary = `take on, TO DELETE IN CODER, what is left of ${owners.join(", ")}`;
  return joinPlans(...parts, { tasks: [[patchStatus(cleanup, summary, { leftovers }), ...afterwards]] });
}
