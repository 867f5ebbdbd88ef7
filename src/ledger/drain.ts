// Create before revoke: a replaced thing is retired only once no pod can still need it.
import { timestamp } from "../kube/objects.ts";
import type { Route, Users } from "./adapter.ts";
import { asFailure } from "./failure.ts";
import { isRoute, type Pass } from "./pass.ts";
import { CACHE_LAG_MS, type LedgerRecord, type Problem } from "./record.ts";

const LOOK_AGAIN_MS = 10_000;
/** Timestamps are cut to seconds, and replicas' clocks may differ. */
const MARGIN_MS = 6000;

/** Whether every pod has been told to stop using the replaced things. */
function podsHaveLeft<C, R>(pass: Pass<C, R>, applied: LedgerRecord | undefined, deleting: boolean): boolean {
  const { users } = pass.scene;
  if (!users) return true;
  // For a live owner, no Deployment in view may only mean that its cache lags.
  return (deleting && users.stopped) || (applied !== undefined && users.rolledOutTo(applied));
}

function successorOf<C, R>(pass: Pass<C, R>): LedgerRecord | undefined {
  return pass.scene.secret && pass.heldValue === undefined ? undefined : pass.inState("applied")[0];
}

function graceMsOf(record: LedgerRecord, users: Users | undefined): number {
  return Math.max(record.graceSeconds ?? 0, users?.graceSeconds ?? 0) * 1000;
}

/**
 * A thing whose replacement needs its name must go first, and the pool takes no job until then. So it is retired as
 * soon as the stopped pods have no job, without waiting for Coder to stop listing them.
 */
async function makeWay<C, R>(
  pass: Pass<C, R>,
  record: LedgerRecord,
  route: Route<C> | Problem,
  users: Users,
) {
  const { adapter, now } = pass.scene;
  if (!users.stopped && !users.pausedFor?.(record))
    return void pass.update(record, { drainUntil: undefined });
  const graceMs = graceMsOf(record, users);
  // A pod can take a job until it gets its signal, and a Deployment that is not in view may yet appear.
  const signalMs = users.stopped ? CACHE_LAG_MS : MARGIN_MS;
  const drainUntil = record.drainUntil ?? timestamp(now + signalMs + graceMs);
  pass.update(record, { drainUntil });
  const leftMs = Date.parse(drainUntil) - now;
  if (leftMs > graceMs) return pass.recheckIn(leftMs - graceMs);
  const mayBeBusy = async () => !isRoute(route) || ((await adapter.isBusy?.(route.coder, record)) ?? true);
  if (leftMs > 0 && (await mayBeBusy())) return pass.recheckIn(Math.min(LOOK_AGAIN_MS, leftMs));
  pass.update(record, { state: "retired", drainUntil: undefined });
}

/** Rejects if Coder cannot say whether the thing is in use. */
export async function drain<C, R>(
  pass: Pass<C, R>,
  record: LedgerRecord,
  route: Route<C> | Problem,
  deleting: boolean,
): Promise<void> {
  const { adapter, users, now } = pass.scene;
  if (record.holdsName && users && !deleting) return makeWay(pass, record, route, users);
  const successor = successorOf(pass);
  if (!successor && !deleting) return;
  const retire = () => void pass.update(record, { state: "retired", drainUntil: undefined });

  if (podsHaveLeft(pass, successor, deleting)) {
    const graceMs = graceMsOf(record, users);
    const drainUntil = record.drainUntil ?? timestamp(now + graceMs + MARGIN_MS);
    if (graceMs === 0 || now >= Date.parse(drainUntil)) return retire();
    pass.update(record, { drainUntil });
    pass.recheckIn(Math.min(LOOK_AGAIN_MS, Date.parse(drainUntil) - now));
  } else if (deleting) {
    // The grace period starts only when the pods are told to stop.
    return void pass.update(record, { drainUntil: undefined });
  } else if (!record.neverApplied) {
    // Only a pod that restarted at the wrong moment can have read a value that was never applied.
    return;
  }
  if (adapter.inUse && isRoute(route) && !(await adapter.inUse(route.coder, record))) retire();
}

/** A retained thing is never deleted, but its owner stays while builds finish, since the pods' rights go with it. */
export async function podsStillRun<C, R>(
  pass: Pass<C, R>,
  record: LedgerRecord,
  since: number,
): Promise<boolean> {
  const { adapter, users, now } = pass.scene;
  const route = pass.scene.routeFor(record);
  if (!users || !adapter.inUse || !isRoute(route)) return false;
  if (now >= since + graceMsOf(record, users)) return false;
  return !users.stopped || adapter.inUse(route.coder, record).catch((error) => Boolean(asFailure(error)));
}
