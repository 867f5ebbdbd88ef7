// Which CoderCleanupTasks a namespace is to have.
import { controlPlaneNamespaceOf, isTenant } from "../../src/controller/control-plane-ref.ts";
import { importTaskName, type Leftover, owedRecords, taskName } from "../../src/controller/handover.ts";
import { offersRecords } from "../../src/controller/offer.ts";
import type { StoredRecord } from "../../src/ledger/record.ts";
import { pack } from "./inherited.ts";
import { isAtWork, type Owner, pendingImport } from "./owners.ts";
import { leftoverOf, type Task, type TaskSpec } from "./task/schema.ts";

export interface WantedTask {
  name: string;
  spec: TaskSpec;
  /** The records that it has, or is about to get. */
  records: readonly StoredRecord[];
}

function specFor({ object, external }: Owner): TaskSpec {
  const { namespace = "", name, uid } = object.metadata;
  return {
    owner: { kind: object.kind, namespace, name, uid },
    controlPlaneNamespace: controlPlaneNamespaceOf(object) ?? namespace,
    revokes: (isTenant(object) && external.secret !== undefined) || undefined,
  };
}

/** `isFull` says that an object was left waiting for lack of room. */
export function wantedTasks(existing: Task[], owners: Owner[], inherited: Leftover[], quota: number) {
  const wanted = new Map<string, WantedTask>();
  const add = (name: string, spec: TaskSpec, records: readonly StoredRecord[]) =>
    wanted.set(name, { name, spec, records });

  // Only a task can tell that it is finished. What this call sees of its object may be out of date, or hidden.
  for (const { name, spec, status } of existing.filter(
    (task) => !task.status.finished && !task.spec.importID,
  ))
    add(name, { ...spec, inherited: undefined }, status.entries?.map(({ record }) => record) ?? []);

  for (const leftover of inherited) {
    const { records: arriving, ...owner } = leftover;
    const name = taskName(owner);
    const { spec = { owner, controlPlaneNamespace: owner.namespace }, records = [] } = wanted.get(name) ?? {};
    add(name, { ...spec, inherited: pack([leftover]) }, [...records, ...arriving]);
  }

  // A task that has not copied anything yet takes up room too.
  let used = existing.reduce(
    (sum, task) =>
      sum + (task.status.fence?.revision || task.spec.importID ? leftoverOf(task).records.length : 1),
    0,
  );
  let isFull = false;
  for (const owner of owners.filter(isAtWork)) {
    const { object, records } = owner;
    const [name, spec, importID] = [taskName(object.metadata), specFor(owner), pendingImport(owner)];
    if (importID) add(importTaskName(object.metadata), { ...spec, revokes: undefined, importID }, []);
    if (wanted.has(name) || records.length === 0) continue;
    const owed = owedRecords(records);
    if (spec.revokes) add(name, spec, records);
    else if (!offersRecords(object)) continue;
    else if (used + owed.length > quota) isFull = true;
    else {
      used += owed.length;
      add(name, spec, owed);
    }
  }
  return { wanted: [...wanted.values()], isFull };
}
