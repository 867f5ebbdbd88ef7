// Takes over the value that an earlier object, or the Go operator, left in the Secret.
import { annotation } from "../kube/objects.ts";
import { forgets, isAdopted } from "./annotations.ts";
import type { Draft } from "./draft.ts";
import { findByID, proveDeployment, sameName } from "./evidence.ts";
import { Unproven } from "./failure.ts";
import { type Desired, fieldsOfPlace, type Outcome, type Place } from "./input.ts";
import { addIntent, publishing, survey } from "./intend.ts";
import { MARK_LENGTH } from "./marks.ts";
import { OWNER_ANNOTATION, readValue, stampedAttempt } from "./secret.ts";

/** An unstamped Secret names no Coder, and the spec may have changed. Its value goes only to one that has its ID. */
function mayBeFrom(draft: Draft, place: Place, value: string): boolean {
  const id = draft.input.rules.idIn?.(value);
  return id === undefined || findByID(draft, place, { id, ...fieldsOfPlace(place) }).observed !== undefined;
}

/** A restored Secret holds the value of an object that may still be alive, so only a person can make it ours. */
export function adoptSecret(draft: Draft, desired: Desired): Outcome | undefined {
  const { ownerUID, annotations, rules, marks } = draft.input;
  const { place, secretRef } = desired;
  // A tenant can put anyone's value into its Secret, and could then have that resource deleted. It gets a new one instead.
  if (place.controlPlaneNamespace) return undefined;
  const secret = secretRef && draft.input.secret?.(secretRef.name);
  const stamp = annotation(secret, OWNER_ANNOTATION);
  const unstamped = desired.adoptsUnstampedSecret === true && stamp === undefined;
  if (!unstamped) {
    const earlier = stamp ?? ownerUID;
    if (earlier === ownerUID) return undefined;
    const inherited = draft.records.filter((record) => record.markedBy === earlier);
    // A backup may have read the Secret later than the status, which then lacks the record of its value.
    if (inherited.some(({ attempt }) => attempt >= stampedAttempt(secret))) return undefined;
    if (inherited.length === 0 && !isAdopted(earlier, annotations))
      return { state: "not-adopted", ownerUID: earlier };
  }

  const { value, url } = readValue(secret, secretRef);
  if (value === undefined || draft.publishedValue !== undefined) return undefined;
  if (!unstamped && url !== place.coderURL) {
    const message = `The ${rules.noun} to adopt belongs to ${url}, but the control plane is at ${place.coderURL}`;
    throw new Unproven("ControlPlaneChanged", message);
  }
  if (unstamped && !mayBeFrom(draft, place, value)) return undefined;
  const observed = draft.read({ type: "identify", place, value });
  if (!observed || draft.withID(observed.id) || forgets(observed.id, annotations)) return undefined;

  draft.willRead({ type: "deploymentID", place, again: true });
  const { organizationID } = survey(draft, desired);
  // The deployment ID counts only between two answers that know the value, since the URL may move at any moment.
  proveDeployment(draft, place, place, true);
  if (draft.read({ type: "identify", place, value, again: true })?.id !== observed.id)
    throw new Unproven("ControlPlaneChanged", `${place.coderURL} knew it a moment ago, and now does not`);
  const markedName = desired.marked && rules.markName?.(desired.name, observed.name.slice(-MARK_LENGTH));
  const hasMark = Boolean(markedName && sameName(markedName, observed.name));
  const record = draft.transition(addIntent(draft, desired, observed.organizationID), "identify", {
    id: observed.id,
    name: observed.name,
    // Whoever made an unstamped Secret may have ignored later edits of the name, and that is no reason to replace it.
    requestedName: hasMark || unstamped ? desired.name : undefined,
    markKey: hasMark ? marks.fingerprint : undefined,
    organizationName:
      organizationID === observed.organizationID ? desired.organizationName : observed.organizationID,
    traits: observed.immutableFields,
    valueHash: marks.hash(ownerUID, value),
  });
  draft.log("adopted", record);
  return publishing(draft);
}
