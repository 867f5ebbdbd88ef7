// Writes down a create or a reissue. It is sent only by a later sync, whose request shows that this was stored.
import { timestamp } from "../kube/objects.ts";
import { FORGET_ANNOTATION, forgets } from "./annotations.ts";
import type { Draft } from "./draft.ts";
import {
  couldBe,
  fieldsForMove,
  isAtRecordedURL,
  listAt,
  proveHeldAt,
  refOf,
  sameName,
  testOfValue,
} from "./evidence.ts";
import { tryReading } from "./failure.ts";
import {
  type Cause,
  type Desired,
  fieldsOfPlace,
  isPlace,
  type Observed,
  type Outcome,
  type Place,
} from "./input.ts";
import { supersede } from "./observe-secret.ts";
import { describePlace, type Problem } from "./record.ts";
import { checkAllowance, replacementReason, spendAllowance } from "./replacement.ts";
import { readValue } from "./secret.ts";
import type { Identified, LedgerRecord, RecordIn } from "./states.ts";
import type { Survey } from "./steps.ts";

export function survey(draft: Draft, { place, organizationName, organizationID }: Desired): Survey {
  return draft.read({ type: "survey", place, organizationName, organizationID });
}

export function creating({ input }: Draft): Outcome {
  return { state: "working", step: "creating", message: `Creating the ${input.rules.noun}.` };
}

export function publishing({ input }: Draft): Outcome {
  return { state: "working", step: "publishing", message: `Storing the new ${input.rules.noun}.` };
}

/** Adds a record of what is desired, under the next attempt number. */
export function addIntent(
  draft: Draft,
  desired: Desired,
  organizationID: string | undefined,
): RecordIn<"intended"> {
  const { ownerUID, marks, now } = draft.input;
  const { name, organizationName, secretRef, rotation } = desired;
  return draft.add({
    state: "intended",
    ownerUID,
    attempt: ++draft.attempts,
    ...fieldsOfPlace(desired.place),
    organizationName,
    organizationID,
    name,
    traits: desired.immutableFields,
    tags: desired.place.controlPlaneNamespace ? desired.tags : undefined,
    markKey: desired.marked ? marks.fingerprint : undefined,
    secretRef,
    rotation,
    intendedAt: timestamp(now),
  });
}

export function nameInUse(draft: Draft, desired: Desired, occupant: Observed, mayBeOurs: boolean): Problem {
  const place = describePlace({
    coderURL: desired.place.coderURL,
    organizationName: desired.organizationName,
  });
  const whose = mayBeOurs
    ? "It may be ours, from a create whose answer was lost, but nothing proves that. If nothing uses it, delete it in Coder"
    : "This object has no record of making it";
  const holder = `${draft.input.rules.noun} ${JSON.stringify(occupant.name)} (ID ${occupant.id})`;
  return { reason: "NameInUse", message: `The ${holder} already exists ${place}. ${whose}` };
}

/**
 * A rollout is `doomed` if it never starts, or if Coder turns its new pods away. Nothing may wait for such a rollout.
 * It is `abandoned` if the spec has left its Coder, and it may be stuck where no edit of the spec can repair it.
 */
function prospectOfRollout(draft: Draft, wanted: Place): "open" | "abandoned" | "doomed" {
  const { consumers, placeFor } = draft.input;
  const { applied } = draft;
  if (!applied || consumers?.rolledOutTo(applied)) return "open";
  const isWithheld = consumers?.withheld?.(applied);
  const place = placeFor(applied);
  if (!isPlace(place) || (isWithheld && !consumers?.rolloutUnderWay)) return "doomed";
  const testValue = isAtRecordedURL(place, applied) && testOfValue(draft, place);
  const { value: works, failure } = tryReading(
    () =>
      listAt(draft, place, applied).some(({ id }) => id === applied.id) &&
      (!testValue || draft.read(testValue)),
  );
  if (failure ? ["unlicensed", "forbidden"].includes(failure.kind) : !works) return "doomed";
  return isWithheld || (failure && place.coderURL !== wanted.coderURL) ? "abandoned" : "open";
}

/** Only a person may give up pods that work for pods that may not start. */
function awaitRollout(draft: Draft, wanted: Place, holder: LedgerRecord): Outcome | undefined {
  const prospect = prospectOfRollout(draft, wanted);
  if (prospect === "doomed" || (prospect === "abandoned" && !draft.input.consumers?.anyReady))
    return undefined;
  const advice =
    prospect === "abandoned" ? " The spec has left that rollout. If it is stuck, delete the Deployment." : "";
  const message = `The ${draft.describe(holder)} holds the wanted name, and goes once the rollout under way is done.${advice}`;
  return { state: "working", step: "rollout", message };
}

/** Whether a pod may be running a build on the record's resource. */
function mayHaveBuilds(draft: Draft, place: Place, record: Identified): boolean {
  const { rules, consumers } = draft.input;
  if (!consumers?.pausedFor || !rules.showsUse) return false;
  return !record.neverApplied || draft.read({ type: "inUse", place, ...refOf(record) });
}

/** Starts the end of the resource of ours that has the desired name. Returns an outcome if a rollout must finish first. */
export function clearWay(
  draft: Draft,
  { place }: Desired,
  holder: LedgerRecord,
  occupant: Observed,
): Outcome | undefined {
  const { consumers } = draft.input;
  if (holder.id === undefined) return undefined;
  const podsWork = consumers !== undefined && draft.publishedValue !== undefined;
  const mustWait =
    holder.state === "applied"
      ? consumers?.rolloutUnderWay
      : holder.state === "replaced" && !holder.neverApplied;
  const waiting = podsWork && mustWait && awaitRollout(draft, place, holder);
  if (waiting) return waiting;
  // This Coder lists it under its recorded ID, so it is deleted here, whichever control plane made it.
  const listed = { name: occupant.name, organizationID: occupant.organizationID };
  const here = { ...listed, ...fieldsForMove(draft, place, { ...holder, ...listed }) };
  if (holder.state === "retired") return void draft.update(holder, here);
  const drains = mayHaveBuilds(draft, place, { ...holder, ...here });
  const retainable = holder.state === "applied" || holder.retainable;
  supersede(draft, draft.update(holder, here), drains ? "replace" : "retire", {
    holdsName: true,
    retainable,
  });
  return undefined;
}

/** A value that Coder shows once, and cannot issue again, must come along with what is imported. */
function lacksValue(draft: Draft, { place, secretRef }: Desired, id: string): boolean {
  const { secret, rules } = draft.input;
  if (!secretRef || rules.reissues) return false;
  const { value } = readValue(secret?.(secretRef.name), secretRef);
  return value === undefined || draft.read({ type: "identify", place, value })?.id !== id;
}

function importResource(draft: Draft, desired: Desired, { organizationID, listed }: Survey): Outcome {
  const { importHeldUp, annotations } = draft.input;
  const { noun, markName } = draft.input.rules;
  const refuse = (message: string): Outcome => ({ state: "import-refused", message });
  const observed = listed.find(({ id }) => id === desired.importID);
  if (!observed) return refuse(`Coder lists no ${noun} with that ID`);
  const { id, name, immutableFields } = observed;
  // No spec can give the name of a resource whose name holds a mark.
  if (!(markName || sameName(name, desired.name)) || immutableFields !== desired.immutableFields) {
    const found = `${JSON.stringify(name)}${immutableFields ? `, of type ${immutableFields}` : ""}`;
    return refuse(`The ${noun} with that ID is ${found}, which the spec does not match`);
  }
  if (draft.withID(id)) return refuse(`That ${noun} is being deleted`);
  // The next sync would drop the record, and the one after it would import the resource again.
  if (forgets(id, annotations)) return refuse(`The annotation ${FORGET_ANNOTATION} names that ID too`);
  if (importHeldUp) return importHeldUp;
  if (lacksValue(draft, desired, id))
    return refuse(
      `Secret ${desired.secretRef?.name} does not hold that ${noun} under \`${desired.secretRef?.key}\``,
    );
  proveHeldAt(draft, desired.place, { id, organizationID, ...fieldsOfPlace(desired.place) });
  const intent = addIntent(draft, desired, organizationID);
  const named = markName && { name, requestedName: desired.name };
  draft.log("imported", draft.transition(intent, "identify", { id, markKey: undefined, ...named }));
  return { state: "working", step: "publishing", message: `Recording the imported ${noun}.` };
}

/** The spec may only give another name for the organization that the applied resource is in. */
function followRename(draft: Draft, desired: Desired, { listed }: Survey): Outcome | undefined {
  const { applied } = draft;
  const observed = listed.find(({ id }) => id === applied?.id);
  const renamed = { organizationName: desired.organizationName };
  if (!applied || !observed || replacementReason({ ...applied, ...renamed }, desired, draft.input.rules))
    return undefined;
  return { state: "current", record: draft.update(applied, renamed), observed, listed };
}

function claimName(draft: Draft, desired: Desired, { organizationID, listed }: Survey): Outcome {
  const { markName, namesRepeat } = draft.input.rules;
  const isFree = namesRepeat || (desired.marked && markName !== undefined);
  const occupant = isFree ? undefined : listed.find(({ name }) => sameName(name, desired.name));
  const holder = occupant && draft.withID(occupant.id);
  if (occupant && !holder) {
    const mayBeOurs = draft
      .inState("abandoned")
      .some(
        (record) => record.unanswered && sameName(record.name, desired.name) && couldBe(record, occupant),
      );
    return { state: "failed", problem: nameInUse(draft, desired, occupant, mayBeOurs) };
  }
  const heldUp = checkAllowance(draft) ?? (holder && clearWay(draft, desired, holder, occupant));
  if (heldUp) return heldUp;
  spendAllowance(draft);
  addIntent(draft, desired, organizationID);
  return creating(draft);
}

export function intend(draft: Draft, desired: Desired, cause: Cause): Outcome {
  const { place, organizationName } = desired;
  const { value: found, failure } = tryReading(() => survey(draft, desired));
  if (failure) {
    if (failure.kind !== "absent" || !organizationName) throw failure;
    const message = `${place.coderURL} has no organization ${JSON.stringify(organizationName)} that the token may see`;
    return { state: "no-organization", message };
  }
  // IDs are unique, so a record whose ID is listed here belongs to this deployment.
  for (const record of draft.records) {
    if (record.deploymentID === undefined && found.listed.some(({ id }) => id === record.id))
      draft.update(record, { deploymentID: place.deploymentID });
  }
  if (desired.importID !== undefined && !draft.applied) return importResource(draft, desired, found);
  return (
    (cause === "changed" ? followRename(draft, desired, found) : undefined) ??
    claimName(draft, desired, found)
  );
}

/** The record keeps its ID and gets a new attempt number, by which the Secret's stamp names the new value. */
export function intendReissue(draft: Draft, { secretRef }: Desired, applied: RecordIn<"applied">): Outcome {
  const throttled = checkAllowance(draft);
  if (throttled) return throttled;
  spendAllowance(draft);
  draft.drop(applied);
  draft.transition(applied, "reissue", {
    attempt: ++draft.attempts,
    secretRef,
    valueHash: undefined,
    reissue: true,
  });
  return publishing(draft);
}
