// What a person can say about records that nothing else can settle.
import { annotation } from "../kube/objects.ts";
import type { Goal, Outcome } from "./adapter.ts";
import { publishing } from "./create.ts";
import { sameName } from "./evidence.ts";
import { Unproven } from "./failure.ts";
import { nextRecord, survey } from "./intend.ts";
import { MARK_LENGTH } from "./marks.ts";
import type { Pass } from "./pass.ts";
import { type LedgerRecord, markScope, recordKey } from "./record.ts";
import { OWNER_ANNOTATION, readValue } from "./secret.ts";

export const FORGET_ANNOTATION = "coder.com/forget-records";
export const ADOPT_ANNOTATION = "coder.com/adopt-records";
export const IMPORT_ANNOTATION = "coder.com/import-id";

function entries(annotations: Record<string, string> | undefined, key: string): string[] {
  return annotations?.[key]?.toLowerCase().match(/[^\s,;"'[\]]+/g) ?? [];
}

/** By ID or attempt, never by name: the annotation stays, and is copied with manifests. */
export function isForgotten(record: LedgerRecord, annotations: Record<string, string> | undefined): boolean {
  return entries(annotations, FORGET_ANNOTATION).some(
    (entry) => entry === record.id?.toLowerCase() || entry === recordKey(record).toLowerCase(),
  );
}

function mayAdopt<C, R>({ scene }: Pass<C, R>, ownerUID: string): boolean {
  return entries(scene.annotations, ADOPT_ANNOTATION).includes(ownerUID.toLowerCase());
}

/** Applies the annotations to the records in status, and returns those that still belong to another object. */
export function obeyAnnotations<C, R>(pass: Pass<C, R>): LedgerRecord[] {
  const { ownerUID, annotations } = pass.scene;
  for (const record of pass.records) {
    if (isForgotten(record, annotations)) {
      pass.drop(record);
      pass.tell("forgotten", record);
    } else if (record.ownerUID !== ownerUID && mayAdopt(pass, record.ownerUID)) {
      pass.drop(record);
      // A restore gives the control plane a new UID too. The record binds again by name, URL and deployment ID.
      const adopted = { ...record, ownerUID, markedBy: markScope(record), controlPlaneUID: undefined };
      pass.tell("adopted", pass.add(adopted));
    }
  }
  return pass.records.filter((record) => record.ownerUID !== ownerUID);
}

/** A restored Secret holds the value of an object that may still be alive, so only a person can make it ours. */
export async function adoptSecret<C, R>(pass: Pass<C, R>, goal: Goal<C, R>): Promise<Outcome<R> | undefined> {
  const { ownerUID, adapter, marks } = pass.scene;
  const secret = goal.secretRef && pass.scene.secret?.(goal.secretRef.name);
  const stamp = annotation(secret, OWNER_ANNOTATION);
  const inherits = goal.inheritsSecret === true && stamp === undefined;
  if (!inherits) {
    const earlier = stamp ?? ownerUID;
    if (earlier === ownerUID || pass.records.some((record) => record.markedBy === earlier)) return undefined;
    if (!mayAdopt(pass, earlier)) return { state: "not-adopted", ownerUID: earlier };
  }

  const { value, url } = readValue(secret, goal.secretRef);
  if (value === undefined || pass.heldValue !== undefined) return undefined;
  if (!inherits && url !== goal.route.coderURL) {
    const message = `The ${adapter.noun} to adopt belongs to ${url}, but the control plane is at ${goal.route.coderURL}`;
    throw new Unproven("ControlPlaneChanged", message);
  }
  const thing = await adapter.identify?.(goal.route.coder, value);
  if (!thing || pass.withID(thing.id)) return undefined;

  const { organizationID } = await survey(pass, goal);
  const markedName = goal.marked ? adapter.markName?.(goal.name, thing.name.slice(-MARK_LENGTH)) : undefined;
  const hasMark = markedName !== undefined && sameName(markedName, thing.name);
  const record = pass.add({
    ...nextRecord(pass, goal, thing.organizationID),
    state: "unpublished",
    id: thing.id,
    name: thing.name,
    // The Go operator ignored later edits of the name.
    requestedName: hasMark || inherits ? goal.name : undefined,
    markKey: hasMark ? marks.fingerprint : undefined,
    organizationName: organizationID === thing.organizationID ? goal.organizationName : thing.organizationID,
    traits: thing.traits,
    valueHash: marks.hash(ownerUID, value),
  });
  pass.tell("adopted", record);
  return publishing(pass);
}
