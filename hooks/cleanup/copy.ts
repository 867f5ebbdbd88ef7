// Which records CoderCleanup takes over, and which it may sweep.
import type { ExternalResource } from "../../src/controller/external.ts";
import { DELETE_PENDING, type Leftover, owedRecords } from "../../src/controller/handover.ts";
import { readableRecords } from "../../src/controller/stored-ledger.ts";
import { findCondition } from "../../src/kube/conditions.ts";
import { isDeleting, type KubeObject } from "../../src/kube/objects.ts";
import { type Groups, hasOurFinalizer, objectsOf } from "../../src/kube/protocol.ts";

/** etcd takes 1.5 MiB. The rest is room for what the sweep notes in each record. */
const MAX_COPIED_BYTES = 700_000;
/** Records that expire may use only this share of the room, so that they cannot crowd out those that never do. */
const EXPIRING_SHARE = 0.25;

export interface Owner {
  object: KubeObject;
  copy: Leftover;
}

/** The objects that are still deleting their own records. A label on a live object means nothing. */
export function ownersAtWork(externals: readonly ExternalResource[], related: Groups): Owner[] {
  return externals.flatMap((external) =>
    objectsOf(related, external.owner)
      .filter((object) => isDeleting(object) && hasOurFinalizer(object, external.owner))
      .map((object) => {
        const { namespace = "", name, uid } = object.metadata;
        // The owner's retry times change all the time, and each change here wakes every object being deleted.
        const records = owedRecords(readableRecords(external, object))
          .filter(({ ownerUID }) => ownerUID === uid)
          .map((record) => ({ ...record, retryAt: undefined, unanswered: undefined }));
        return { object, copy: { kind: external.owner.kind, namespace, name, uid, records } };
      }),
  );
}

export interface Copies {
  /** Their owners are still at work, so they are only kept up to date. */
  mirrored: Leftover[];
  /** Their owners are gone, or have lost the finalizer. */
  orphaned: Leftover[];
  /** Offered, but there is no room. */
  refused: Leftover[];
}

export function copyRecords(stored: readonly Leftover[], owners: readonly Owner[], quota: number): Copies {
  const storedUIDs = new Set(stored.map(({ uid }) => uid));
  const ownerUIDs = new Set(owners.map(({ copy }) => copy.uid));
  const orphaned = stored.filter(({ uid }) => !ownerUIDs.has(uid));
  // A copy stays even if its owner stops offering it: the owner may be about to rely on having seen it.
  const mirrored = owners.filter(({ copy }) => storedUIDs.has(copy.uid)).map(({ copy }) => copy);
  const offered = owners.filter(
    ({ object, copy }) => !storedUIDs.has(copy.uid) && findCondition(object, DELETE_PENDING),
  );

  const refused: Leftover[] = [];
  let bytes = JSON.stringify([orphaned, mirrored]).length;
  for (const { copy } of offered.sort((a, b) => a.copy.uid.localeCompare(b.copy.uid))) {
    const neighbours = [...orphaned, ...mirrored, copy].filter(
      ({ namespace }) => namespace === copy.namespace,
    );
    const size = JSON.stringify(copy).length;
    const share = copy.records.every(({ expiresAt }) => expiresAt) ? EXPIRING_SHARE : 1;
    const fits =
      countRecords(neighbours) <= Math.ceil(quota * share) && bytes + size <= MAX_COPIED_BYTES * share;
    (fits ? mirrored : refused).push(copy);
    if (fits) bytes += size;
  }
  return { mirrored, orphaned, refused };
}

export function countRecords(leftovers: readonly Leftover[]): number {
  return leftovers.reduce((sum, { records }) => sum + records.length, 0);
}
