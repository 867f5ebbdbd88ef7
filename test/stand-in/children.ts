import { updateFor, withLastApplied } from "./merge.ts";
import { keyOf, withController } from "./objects.ts";
import type { Cache } from "./cache.ts";
import type { PlannedWrite, Process } from "./process.ts";
import type { ObjectGroups } from "./related.ts";
import { hasReason, type KubeObject, type Resource } from "./store.ts";

export interface ChildKind {
  cache: Cache;
  inPlace: boolean;
}

export interface ChildWrite extends PlannedWrite {
  resource: Resource | undefined;
}

/** Deletes for observed children that are no longer desired, then creates and updates. */
export function planChildren(
  kinds: ChildKind[],
  parent: KubeObject,
  observed: ObjectGroups,
  desired: KubeObject[],
): ChildWrite[] {
  const writes: ChildWrite[] = [];
  const kept: KubeObject[] = [];
  for (const child of desired) {
    const kind = kinds.find(
      ({ cache: { resource } }) => resource.kind === child.kind && resource.apiVersion === child.apiVersion,
    );
    const resource = kind?.cache.resource;
    const live = kind && observed[kind.cache.groupKey]![keyOf(child.metadata.namespace, child.metadata.name)];
    if (!live) {
      writes.push({
        part: "child",
        verb: "create",
        resource,
        object: withController(withLastApplied(child, child), parent),
      });
      continue;
    }
    kept.push(live);
    const object = kind.inPlace && !live.metadata.deletionTimestamp && updateFor(live, child);
    if (object) writes.push({ part: "child", verb: "update", resource, object });
  }
  for (const { cache } of kinds) {
    const group = observed[cache.groupKey];
    for (const key in group) {
      const object = group[key]!;
      if (object.metadata.deletionTimestamp || kept.includes(object)) continue;
      writes.unshift({ part: "child", verb: "delete", resource: cache.resource, object });
    }
  }
  return writes;
}

const COUNTS_AS_SUCCESS = {
  create: ["AlreadyExists"],
  update: ["Conflict", "NotFound"],
  delete: ["NotFound"],
} as const;

/** Tries every write, whatever became of the others, and returns what went wrong. */
export async function writeChildren(process: Process, writes: ChildWrite[]): Promise<Error | undefined> {
  const problems: string[] = [];
  for (const write of writes) {
    const { apiVersion, kind } = write.object;
    try {
      await process.write(write.resource ?? (await process.resource(apiVersion, kind)), write);
    } catch (error) {
      if (!hasReason(error, ...COUNTS_AS_SUCCESS[write.verb])) problems.push((error as Error).message);
    }
  }
  return problems.length > 0 ? new Error(`can't reconcile children: ${problems.join(", ")}`) : undefined;
}
