// What Coder's answers prove about a record.
import type { Draft } from "./draft.ts";
import { tryReading, Unproven } from "./failure.ts";
import { fieldsOfPlace, type Observed, type Place } from "./input.ts";
import { CACHE_LAG_MS, markScope, mayBeCreatedAgain, type StoredRecord } from "./record.ts";
import type { Before, Identified, Intent, LedgerRecord, RecordIn } from "./states.ts";
import type { ResourceRef } from "./steps.ts";
import { retireTwins } from "./twins.ts";

export const MARK_LABEL_PREFIX = "coder-k8s:";

/** How the resource that a record's create makes would show in Coder. */
export interface Signature {
  name: string;
  /** Set if the mark is the display name. */
  displayName?: string;
  /** Whether a match shows that we made it. A name that anyone could choose shows nothing. */
  proves: boolean;
  /** Another resource of that name is not in its way. */
  sharesName?: boolean;
}

/** Undefined for an intent that was made under a mark key which is no longer known. */
export function signatureOf({ input }: Draft, record: LedgerRecord): Signature | undefined {
  const { name, markKey } = record;
  if (record.legacyLabel) return { name, displayName: record.legacyLabel, proves: true };
  const { namesRepeat } = input.rules;
  const proves = record.requestedName === undefined;
  if (markKey === undefined || !(proves || namesRepeat)) return { name, proves: false };
  const mark = input.marks.mark(markKey, markScope(record), record.attempt);
  if (mark === undefined) return undefined;
  const markedName = input.rules.markName?.(name, mark);
  return markedName
    ? { name: markedName, proves: true }
    : { name, displayName: MARK_LABEL_PREFIX + mark, proves, sharesName: namesRepeat };
}

export function sameName(left: string, right: string): boolean {
  return left.toLowerCase() === right.toLowerCase();
}

/** False only if the resource cannot have come from this record's create. */
export function couldBe(record: LedgerRecord, observed: Observed): boolean {
  return (
    record.foreignID !== observed.id &&
    (record.traits ?? observed.immutableFields) === observed.immutableFields
  );
}

export function hasSignature({ name, displayName }: Signature, observed: Observed): boolean {
  return displayName ? observed.displayName === displayName : sameName(observed.name, name);
}

/** For a resource that Coder has named as the owner of a value which this intent's create returned. */
export function matchesIntent(draft: Draft, intent: Intent, observed: Observed): boolean {
  const name = signatureOf(draft, intent)?.name;
  return (
    name !== undefined &&
    sameName(observed.name, name) &&
    observed.organizationID === intent.organizationID &&
    couldBe(intent, observed)
  );
}

export function provesOurs(intent: Intent, signature: Signature, observed: Observed): boolean {
  return signature.proves && hasSignature(signature, observed) && couldBe(intent, observed);
}

/**
 * Whether someone else must have made the resource that has the intent's name. That the intent notes no unanswered
 * create proves nothing, since the response that carried such a note may have been lost.
 */
export function provesForeign(
  draft: Draft,
  place: Place,
  intent: Intent,
  signature: Signature,
  observed: Observed,
): boolean {
  const { rules, now } = draft.input;
  if (signature.displayName) {
    const isMarked = observed.displayName?.startsWith(MARK_LABEL_PREFIX) === true;
    return isMarked && !intent.legacyLabel && !hasSignature(signature, observed);
  }
  // An owner has no pods before its first value is in its Secret, so a daemon on this key must be someone else's.
  const secretIsSeen = now - Date.parse(intent.intendedAt ?? "") >= CACHE_LAG_MS;
  if (intent.attempt !== 1 || !secretIsSeen || !rules.showsUse) return false;
  return draft.read({ type: "inUse", place, id: observed.id, organization: organizationOf(intent) });
}

/** What stands where the intent's resource would. A person may have renamed one that still shows our mark. */
export function occupantOf(signature: Signature, listed: Observed[]): Observed | undefined {
  return (
    listed.find((each) => hasSignature(signature, each)) ??
    listed.find((each) => !signature.sharesName && sameName(each.name, signature.name))
  );
}

/** An occupant that is on no record, and that the record's create could have made. */
export function suspectIn(
  draft: Draft,
  record: LedgerRecord,
  signature: Signature,
  listed: Observed[],
): Observed | undefined {
  return occupantOf(
    signature,
    listed.filter((each) => !draft.withID(each.id) && couldBe(record, each)),
  );
}

/** Where a resource is, or would be. */
type Located = Pick<StoredRecord, "coderURL" | "deploymentID" | "organizationID" | "organizationName">;

/** A record from before a take-over may have only the organization's name. */
export function organizationOf(record: Located): string | undefined {
  return record.organizationID ?? record.organizationName;
}

export function refOf(record: Identified): ResourceRef {
  return { id: record.id, organization: organizationOf(record) };
}

/** An organization that Coder cannot find lists nothing. Like any gap in a list, that counts only in `completeList`. */
export function listAt(draft: Draft, place: Place, record: Located, again?: true): Observed[] {
  const organization = organizationOf(record);
  const { value, failure } = tryReading(() => draft.read({ type: "list", place, organization, again }));
  if (failure && (failure.kind !== "absent" || organization === undefined)) throw failure;
  return value ?? [];
}

export function isAtRecordedURL(place: Place, { coderURL }: Located): boolean {
  return coderURL === "" || coderURL === place.coderURL || (place.alsoServes?.(coderURL) ?? false);
}

/** If a value can be issued again, it can also die while its resource lives. This read finds that out. */
export function testOfValue({ publishedValue: value, input }: Draft, place: Place) {
  return value !== undefined && input.rules.reissues
    ? ({ type: "identify", place, value } as const)
    : undefined;
}

/** Asks Coder itself, since a control plane's status can be half a minute behind what its URL leads to. */
export function proveDeployment(draft: Draft, place: Place, record: Located, again?: true): void {
  const deploymentID = draft.read({ type: "deploymentID", place, again });
  if (deploymentID === (record.deploymentID ?? deploymentID)) return;
  const message = `${place.coderURL} now reports deployment ID ${deploymentID}, not ${record.deploymentID}`;
  throw new Unproven("ControlPlaneChanged", message);
}

/**
 * The deployment ID of the database that holds a resource which a list has just shown. It is asked for between that
 * list and another, since the URL may move to another database between any two reads.
 */
export function deploymentHolding(draft: Draft, place: Place, resource: Located & { id: string }): string {
  const deploymentID = draft.read({ type: "deploymentID", place, again: true });
  if (listAt(draft, place, resource, true).some(({ id }) => id === resource.id)) return deploymentID;
  throw new Unproven("ControlPlaneChanged", `${place.coderURL} listed it a moment ago, and now does not`);
}

/** For a resource that the place has just listed. Under a wrong deployment ID it would later be proved gone. */
export function proveHeldAt(draft: Draft, place: Place, resource: Located & { id: string }): void {
  proveDeployment(draft, place, place, true);
  deploymentHolding(draft, place, resource);
}

/** The fields that move a record to a place that has just listed its ID. */
export function fieldsForMove(draft: Draft, place: Place, record: Identified) {
  if (record.deploymentID !== place.deploymentID) proveHeldAt(draft, place, record);
  return fieldsOfPlace(place);
}

/**
 * A list that proves a resource gone by leaving it out. It must come from the Coder that issued the resource, at the
 * same URL, to a token that sees everything there. Both are checked between a first list and this one, so that a URL
 * which moves to another database at any moment cannot make both lists the wrong one's.
 */
export function completeList(draft: Draft, place: Place, record: Located): Observed[] {
  // The same deployment ID at another URL may be an older copy of the database.
  if (!isAtRecordedURL(place, record)) {
    const message = `${place.coderURL} does not list it, which says nothing of ${record.coderURL}`;
    throw new Unproven("ControlPlaneChanged", message);
  }
  const permission = { type: "seesAll", place, organization: organizationOf(record) } as const;
  draft.willRead(permission);
  proveDeployment(draft, place, record, true);
  const seesAll = draft.read(permission);
  if (!seesAll)
    throw new Unproven("Forbidden", `The token may not see every ${draft.input.rules.noun} there`);
  return listAt(draft, place, record, true);
}

/** The resource with the record's ID, and the list that it is in. If it is missing, that is proved. */
export function findByID(draft: Draft, place: Place, record: Located & { id: string }) {
  const search = (listed: Observed[]) => ({ listed, observed: listed.find(({ id }) => id === record.id) });
  const found = search(listAt(draft, place, record));
  return found.observed ? found : search(completeList(draft, place, record));
}

/** For kinds whose names repeat. A failed read of the list throws. */
export function lookForTwins(draft: Draft, place: Place, record: Identified): void {
  if (!draft.input.rules.namesRepeat || record.markKey === undefined) return;
  retireTwins(draft, record, signatureOf(draft, record)?.displayName, listAt(draft, place, record));
}

/**
 * Gives an intent its ID. From then on the mark proves nothing, so the record may show the marked name. The note of
 * an unanswered create stays: this resource may come from an earlier create, and that one may still land.
 */
export function identify(
  draft: Draft,
  intent: Intent,
  observed: Observed,
  value?: string,
): RecordIn<"unpublished"> {
  const { rules, marks } = draft.input;
  const hasMarkedName = rules.markName !== undefined && intent.markKey !== undefined;
  return draft.transition(intent, "identify", {
    id: observed.id,
    organizationID: observed.organizationID ?? intent.organizationID,
    ...(hasMarkedName && { name: observed.name, requestedName: intent.requestedName ?? intent.name }),
    valueHash: value === undefined ? undefined : marks.hash(markScope(intent), value),
    unconfirmed: true,
    retryAt: undefined,
    problem: undefined,
  });
}

/**
 * For a record whose ID is proved gone. A stale request can repeat a create, which succeeds if someone has just deleted
 * the first resource, and the fence then refuses the second ID.
 */
export function mayHaveLookAlike(draft: Draft, record: Identified, listed: Observed[]): boolean {
  const signature = record.unconfirmed ? signatureOf(draft, record) : undefined;
  const suspect = signature && suspectIn(draft, record, signature, listed);
  return suspect !== undefined || mayBeCreatedAgain(record, draft.input.now);
}

/** Drops a record whose ID is proved gone. A look-alike stays on record for a person to judge, and is never claimed. */
export function settleGone(draft: Draft, record: Before<"loseID">, listed: Observed[]): void {
  if (!mayHaveLookAlike(draft, record, listed)) return draft.drop(record);
  // Where names repeat, only the mark can point at the look-alike. With `requestedName`, it no longer proves anything.
  const unproving = draft.input.rules.namesRepeat ? { requestedName: record.name } : { markKey: undefined };
  draft.transition(record, "loseID", { ...unproving, retryAt: undefined, problem: undefined });
}
