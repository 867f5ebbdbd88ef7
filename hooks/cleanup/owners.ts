// What cleanup reads from the objects that own things in Coder.
import { importIDOf, isTenant } from "../../src/controller/control-plane-ref.ts";
import { type ExternalResource, UUID } from "../../src/controller/external.ts";
import { offersRecords } from "../../src/controller/offer.ts";
import { readableRecords } from "../../src/controller/stored-ledger.ts";
import { isDeleting, type KubeObject } from "../../src/kube/objects.ts";
import { type Groups, hasOurFinalizer, objectsOf } from "../../src/kube/protocol.ts";
import type { LedgerRecord } from "../../src/ledger/states.ts";

export interface Owner {
  object: KubeObject;
  external: ExternalResource;
  /** Records that came with a copied status are another object's, and are left out. */
  records: LedgerRecord[];
}

export function ownersIn(related: Groups, externals: readonly ExternalResource[]): Owner[] {
  return externals.flatMap((external) =>
    objectsOf(related, external.owner).map((object) => ({
      object,
      external,
      records: readableRecords(external, object).filter(({ ownerUID }) => ownerUID === object.metadata.uid),
    })),
  );
}

/** False once our finalizer is gone from an object that is being deleted, since no hook acts for it then. */
export function isAtWork({ object, external }: Owner): boolean {
  return !isDeleting(object) || hasOurFinalizer(object, external.owner);
}

/** Whether the object's annotation names an ID that Coder could have issued. */
export function validImportID(object: KubeObject): string | undefined {
  const id = importIDOf(object);
  return id && UUID.test(id) && !isDeleting(object) ? id : undefined;
}

/** The ID that it is to import and has not yet. */
export function pendingImport({ object, records }: Owner): string | undefined {
  const hasResource = records.some(({ state }) => state === "applied" || state === "unpublished");
  return hasResource ? undefined : validImportID(object);
}

/** Few objects need cleanup to know of them. A label alone, which anyone can set, means nothing. */
export function needsCleanup(object: KubeObject): boolean {
  return offersRecords(object) || isTenant(object) || validImportID(object) !== undefined;
}
