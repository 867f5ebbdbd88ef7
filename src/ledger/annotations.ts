// The annotations with which a person settles what we cannot: forgetting a record, and adopting another object's.
import type { Draft } from "./draft.ts";
import { markScope, recordKey, type StoredRecord } from "./record.ts";
import type { LedgerRecord } from "./states.ts";

export const FORGET_ANNOTATION = "coder.com/forget-records";
export const ADOPT_ANNOTATION = "coder.com/adopt-records";
export const IMPORT_ANNOTATION = "coder.com/import-id";

function entries(annotations: Record<string, string> | undefined, key: string): string[] {
  return annotations?.[key]?.toLowerCase().match(/[^\s,;"'[\]]+/g) ?? [];
}

/** The annotation stays on the object and is copied with manifests, so it names IDs or attempts and never names. */
export function isForgotten(record: StoredRecord, annotations: Record<string, string> | undefined): boolean {
  return [record.id, recordKey(record)].some((handle) => handle && forgets(handle, annotations));
}

/** `handle` is an ID or a record's key. */
export function forgets(handle: string, annotations: Record<string, string> | undefined): boolean {
  return entries(annotations, FORGET_ANNOTATION).includes(handle.toLowerCase());
}

export function isAdopted(ownerUID: string, annotations: Record<string, string> | undefined): boolean {
  return entries(annotations, ADOPT_ANNOTATION).includes(ownerUID.toLowerCase());
}

/** Applies the annotations to the records in status, and returns those that still belong to another object. */
export function obeyAnnotations(draft: Draft): LedgerRecord[] {
  const { ownerUID, annotations } = draft.input;
  for (const record of draft.records) {
    if (isForgotten(record, annotations)) draft.drop(record, "forgotten");
    // What a tenant's earlier object made is on record in CoderCleanup, which ends it.
    else if (record.ownerUID !== ownerUID && record.controlPlaneNamespace) draft.drop(record);
    else if (record.ownerUID !== ownerUID && isAdopted(record.ownerUID, annotations)) {
      draft.drop(record);
      // A restore gives the control plane a new UID too, so the record must find it again by name, URL and deployment ID.
      const adopted = { ...record, ownerUID, markedBy: markScope(record), controlPlaneUID: undefined };
      draft.log("adopted", draft.add(adopted));
    }
  }
  return draft.records.filter((record) => record.ownerUID !== ownerUID);
}
