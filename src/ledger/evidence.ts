// What Coder's answers prove about a record.
import type { Route, Thing } from "./adapter.ts";
import { asFailure, Unproven } from "./failure.ts";
import type { Pass } from "./pass.ts";
import { CACHE_LAG_MS, type LedgerRecord, markScope, mayBeCreatedAgain } from "./record.ts";

export const MARK_LABEL_PREFIX = "coder-k8s:";

/** How the thing that a record's create makes would show in Coder. */
export interface Signature {
  name: string;
  /** Set if the mark is the display name. */
  label?: string;
  /** Whether a match shows that we made it. A name that anyone could choose shows nothing. */
  proves: boolean;
}

/** Undefined for an intent that was made under a mark key which is no longer known. */
export function signatureOf<C, R>({ scene }: Pass<C, R>, record: LedgerRecord): Signature | undefined {
  const { name, markKey } = record;
  if (record.legacyLabel) return { name, label: record.legacyLabel, proves: true };
  if (markKey === undefined || record.requestedName !== undefined) return { name, proves: false };
  const mark = scene.marks.mark(markKey, markScope(record), record.attempt);
  if (mark === undefined) return undefined;
  const markedName = scene.adapter.markName?.(name, mark);
  return markedName
    ? { name: markedName, proves: true }
    : { name, label: MARK_LABEL_PREFIX + mark, proves: true };
}

export function sameName(left: string, right: string): boolean {
  return left.toLowerCase() === right.toLowerCase();
}

/** False only if the thing cannot have come from this record's create. */
export function couldBe(record: LedgerRecord, thing: Thing): boolean {
  return record.foreignID !== thing.id && (record.traits === undefined || record.traits === thing.traits);
}

export function bears(signature: Signature, thing: Thing): boolean {
  return signature.label ? thing.label === signature.label : sameName(thing.name, signature.name);
}

export function provesOurs(record: LedgerRecord, signature: Signature, thing: Thing): boolean {
  return signature.proves && bears(signature, thing) && couldBe(record, thing);
}

/**
 * Whether a thing that has the record's name, and does not prove to be ours, shows that someone else made it. The
 * lack of a note of an unanswered create shows nothing, since the response that carried the note may have been lost.
 */
export async function provesForeign<C, R>(
  pass: Pass<C, R>,
  route: Route<C>,
  record: LedgerRecord,
  signature: Signature,
  thing: Thing,
): Promise<boolean> {
  const { adapter, now } = pass.scene;
  if (signature.label) {
    const isMarked = thing.label?.startsWith(MARK_LABEL_PREFIX) === true;
    return isMarked && !record.legacyLabel && !bears(signature, thing);
  }
  // Before its first value an object has no pods, so whatever connects has a value that we never lost.
  const secretIsSeen = now - Date.parse(record.intendedAt ?? "") >= CACHE_LAG_MS;
  if (record.attempt !== 1 || !secretIsSeen) return false;
  return (await adapter.inUse?.(route.coder, { ...record, id: thing.id })) ?? false;
}

/** What stands where the record's thing would. A person may have renamed one that still shows our mark. */
export function occupantOf<R>(signature: Signature, things: Thing<R>[]): Thing<R> | undefined {
  return (
    things.find((thing) => bears(signature, thing)) ??
    things.find((thing) => sameName(thing.name, signature.name))
  );
}

/** Records of the Go operator may have only the organization's name. */
export function organizationOf(record: LedgerRecord): string | undefined {
  return record.organizationID ?? record.organizationName;
}

/** An organization that Coder cannot find lists nothing. As with any gap in a list, that needs `completeList`. */
export async function listAt<C, R>(
  pass: Pass<C, R>,
  route: Route<C>,
  record: LedgerRecord,
): Promise<Thing<R>[]> {
  try {
    return await pass.scene.adapter.list(route.coder, organizationOf(record));
  } catch (error) {
    if (asFailure(error).kind === "absent" && organizationOf(record) !== undefined) return [];
    throw error;
  }
}

export function isAtRecordedURL<C>(route: Route<C>, { coderURL }: LedgerRecord): boolean {
  return coderURL === "" || coderURL === route.coderURL || (route.alsoServes?.(coderURL) ?? false);
}

/** A control plane's status can be half a minute behind what its URL leads to. */
export async function proveDeployment<C>(route: Route<C>, record: LedgerRecord): Promise<void> {
  const deploymentID = await route.liveDeploymentID();
  if (deploymentID === (record.deploymentID ?? deploymentID)) return;
  const message = `${route.coderURL} now reports deployment ID ${deploymentID}, not ${record.deploymentID}`;
  throw new Unproven("ControlPlaneChanged", message);
}

/**
 * A list in which a gap proves absence, for a caller that has just seen the gap: it is the recorded Coder, and the
 * token sees everything there. Either may have become true only a moment ago, so the list is read again.
 */
export async function completeList<C, R>(
  pass: Pass<C, R>,
  route: Route<C>,
  record: LedgerRecord,
): Promise<Thing<R>[]> {
  const { adapter } = pass.scene;
  // The same deployment ID at another URL may be an older copy of the database.
  if (!isAtRecordedURL(route, record)) {
    throw new Unproven(
      "ControlPlaneChanged",
      `${route.coderURL} does not list it, which says nothing of ${record.coderURL}`,
    );
  }
  const [, seesAll] = await Promise.all([
    proveDeployment(route, record),
    adapter.seesAll(route.coder, organizationOf(record)),
  ]);
  if (!seesAll) throw new Unproven("Forbidden", `The token may not see every ${adapter.noun} there`);
  pass.scene.forgetReads();
  return listAt(pass, route, record);
}

/** The thing with the record's ID, and the list that it is in. Without the thing, that list is complete. */
export async function findByID<C, R>(pass: Pass<C, R>, route: Route<C>, record: LedgerRecord) {
  const search = (things: Thing<R>[]) => ({ things, thing: things.find(({ id }) => id === record.id) });
  const found = search(await listAt(pass, route, record));
  return found.thing ? found : search(await completeList(pass, route, record));
}

/**
 * The record once its ID is known. From then on its mark proves nothing, so its name may show it. The note of an
 * unanswered create stays: this thing may come from an earlier create, whose own note was lost.
 */
export function identified<C, R>(
  pass: Pass<C, R>,
  record: LedgerRecord,
  thing: Thing,
): Partial<LedgerRecord> {
  const marked = pass.scene.adapter.markName !== undefined && record.markKey !== undefined;
  return {
    state: "unpublished",
    id: thing.id,
    organizationID: thing.organizationID ?? record.organizationID,
    ...(marked && { name: thing.name, requestedName: record.requestedName ?? record.name }),
    unconfirmed: true,
    legacyLabel: undefined,
    foreignID: undefined,
    abandonedAt: undefined,
    retryAt: undefined,
    problem: undefined,
  };
}

/**
 * Drops a record whose ID is proved gone, with one exception. Until a request has shown the ID, a stale view can
 * repeat the create, and that succeeds if someone has just deleted the first thing. The fence then refuses the
 * second ID. So a look-alike in that place may be ours: it stays on record, but is never claimed. So may one
 * that an unanswered create is still to make.
 */
export function settleGone<C, R>(pass: Pass<C, R>, record: LedgerRecord, things: Thing<R>[]): void {
  const signature = record.unconfirmed ? signatureOf(pass, record) : undefined;
  const twin = signature && things.find((thing) => bears(signature, thing) && couldBe(record, thing));
  if ((!twin || pass.withID(twin.id)) && !mayBeCreatedAgain(record, pass.scene.now)) return pass.drop(record);
  const forgotten = { id: undefined, markKey: undefined, valueHash: undefined, unconfirmed: undefined };
  pass.update(record, { ...forgotten, state: "abandoned", retryAt: undefined, problem: undefined });
}
