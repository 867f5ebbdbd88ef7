// Sums up what a namespace has through the control planes of other namespaces.
import type { Attachment } from "../../src/controller/attachment.ts";
import { isDeleting } from "../../src/kube/objects.ts";
import type { StoredRecord } from "../../src/ledger/record.ts";
import { isAtWork, type Owner } from "./owners.ts";
import type { Task, TaskSpec } from "./task/schema.ts";

/** After a failed delete the record is safe, and the failure may last. Only a tenant's key is worth sitting out an outage. */
function isWorthWaiting({ revokes }: TaskSpec, { problem }: StoredRecord): boolean {
  return !problem || (revokes === true && ["CoderFailed", "RateLimited"].includes(problem.reason));
}

export function attachmentsOf(owners: Owner[], tasks: Task[]): Attachment[] {
  // A task knows better than its object, which may still list a key that the task has revoked.
  const guarded = new Set(tasks.filter(({ spec }) => spec.revokes).map(({ spec }) => spec.owner.uid));
  const ofOwners = owners
    .filter((owner) => isAtWork(owner) && !guarded.has(owner.object.metadata.uid))
    .flatMap(({ object, records }) =>
      records.map((record) => ({ record, kind: object.kind, needsToken: isDeleting(object) })),
    );
  const ofTasks = tasks.flatMap(({ spec, status: { entries = [] } }) =>
    entries
      .filter(({ phase }) => phase !== "Ended")
      .map(({ record, unwantedSince }) => ({
        record,
        kind: spec.owner.kind,
        needsToken: unwantedSince !== undefined && isWorthWaiting(spec, record),
      })),
  );
  const shared = [...ofOwners, ...ofTasks].filter(({ record }) => record.controlPlaneNamespace);
  const uids = new Set(shared.flatMap(({ record }) => record.controlPlaneUID ?? []));
  return [...uids].sort().map((controlPlaneUID) => {
    const uses = shared.filter(({ record }) => record.controlPlaneUID === controlPlaneUID);
    return {
      controlPlaneUID,
      kinds: [...new Set(uses.map(({ kind }) => kind))].sort(),
      needsToken: uses.some(({ needsToken }) => needsToken) || undefined,
    };
  });
}
