// The ends of records: a retired thing is deleted by its ID, and an abandoned intent is waited out.
import { timestamp } from "../kube/objects.ts";
import type { Route, Thing } from "./adapter.ts";
import { unsettledName } from "./create.ts";
import {
  completeList,
  couldBe,
  findByID,
  identified,
  isAtRecordedURL,
  listAt,
  occupantOf,
  organizationOf,
  provesForeign,
  provesOurs,
  settleGone,
  signatureOf,
} from "./evidence.ts";
import { asFailure, Unproven } from "./failure.ts";
import type { Pass } from "./pass.ts";
import { placeOf } from "./plan.ts";
import { type LedgerRecord, mayBeCreatedAgain, SETTLE_MS, unsettledForMs } from "./record.ts";

const LOOK_AGAIN_MS = 5000;
export const UNVERIFIED_RECHECK_MS = 120_000;

/** The thing with the record's ID. If there is none, that is proved and the record is settled. */
async function findOrSettle<C, R>(pass: Pass<C, R>, route: Route<C>, record: LedgerRecord) {
  const { things, thing } = await findByID(pass, route, record);
  if (!thing) settleGone(pass, record, things);
  return thing;
}

export async function deleteRetired<C, R>(
  pass: Pass<C, R>,
  route: Route<C>,
  record: LedgerRecord,
  id: string,
  deleting: boolean,
) {
  const { adapter, now } = pass.scene;
  if (!isAtRecordedURL(route, record)) {
    // Listed here, it moves here first, so that a delete whose answer is lost can still be proved.
    await findByID(pass, route, record);
    pass.update(record, { problem: undefined, retryAt: undefined, ...placeOf(route) });
    return pass.recheckIn(1000);
  }
  let { name } = record;
  if (adapter.deletesByName) {
    // Its absence may be another's doing, and our own delete would then land on the next key of that name.
    const nameMayReturn = !deleting && record.markKey === undefined;
    if (nameMayReturn && unsettledForMs(record, now) > 0) return pass.recheckIn(LOOK_AGAIN_MS);
    const thing = await findOrSettle(pass, route, record);
    if (!thing) return;
    if (unsettledName(pass, record)) return pass.recheckIn(LOOK_AGAIN_MS);
    name = thing.name;
  } else if (mayBeCreatedAgain(record, now)) return pass.recheckIn(LOOK_AGAIN_MS);
  // Coder accepts the delete of a proxy that is already deleted, which would hide a twin in its place.
  else if (record.unconfirmed && !(await findOrSettle(pass, route, record))) return;
  try {
    await adapter.remove(route.coder, { id, name, organizationID: organizationOf(record) });
  } catch (error) {
    if (asFailure(error).kind !== "absent") throw error;
    // Coder also says "not found" of what the token may not touch.
    if (await findOrSettle(pass, route, record))
      throw new Unproven("Forbidden", `The token may not delete it`);
    return;
  }
  pass.drop(record);
  pass.tell("deleted", record);
}

/** A view from before the abandonment may have sent its create at any time until a request showed it abandoned. */
export async function waitOutAbandoned<C, R>(pass: Pass<C, R>, route: Route<C>, record: LedgerRecord) {
  const { now, adapter } = pass.scene;
  const unverified = (message: string) => {
    pass.update(record, { problem: { reason: "Unverified", message }, retryAt: undefined });
    pass.recheckIn(UNVERIFIED_RECHECK_MS);
  };
  const signature = signatureOf(pass, record);
  if (!signature) return unverified("It was intended under a mark key that the service no longer has");

  const abandonedAt = Date.parse(record.abandonedAt ?? timestamp(now));
  const waitMs = Math.max(abandonedAt + SETTLE_MS - now, unsettledForMs(record, now));
  const suspectIn = (things: Thing<R>[]) => {
    const unrecorded = things.filter((thing) => !pass.withID(thing.id) && couldBe(record, thing));
    return occupantOf(signature, unrecorded);
  };
  const occupant =
    suspectIn(await listAt(pass, route, record)) ??
    (waitMs > 0 ? undefined : suspectIn(await completeList(pass, route, record)));
  if (occupant) {
    if (provesOurs(record, signature, occupant))
      return pass.tell("created", pass.update(record, identified(pass, record, occupant)));
    if (!(await provesForeign(pass, route, record, signature, occupant)))
      return unverified(
        `The ${adapter.noun} with ID ${occupant.id} has that name, and may or may not be ours`,
      );
    pass.update(record, { foreignID: occupant.id, problem: undefined, retryAt: undefined });
    return pass.recheckIn(LOOK_AGAIN_MS);
  }

  if (waitMs > 0) {
    pass.update(record, { problem: undefined, retryAt: undefined });
    return pass.recheckIn(waitMs);
  }
  pass.drop(record);
}
