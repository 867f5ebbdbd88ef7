// Create before revoke: a replaced thing is retired only once no pod can still need it.
import { timestamp } from "../kube/objects.ts";
import type { Route } from "./adapter.ts";
import { asFailure } from "./failure.ts";
import { isRoute, type Pass } from "./pass.ts";
import type { LedgerRecord, Problem } from "./record.ts";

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

/** Rejects if Coder cannot say whether the thing is in use. */
export async function drain<C, R>(
  pass: Pass<C, R>,
  record: LedgerRecord,
  route: Route<C> | Problem,
  deleting: boolean,
): Promise<void> {
  const { adapter, users, now } = pass.scene;
  const successor = successorOf(pass);
  if (!successor && !deleting) return;
  const retire = () => void pass.update(record, { state: "retired", drainUntil: undefined });

  if (podsHaveLeft(pass, successor, deleting)) {
    const graceMs = Math.max(record.graceSeconds ?? 0, users?.graceSeconds ?? 0) * 1000;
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
  if (now >= since + Math.max(record.graceSeconds ?? 0, users.graceSeconds) * 1000) return false;
  return !users.stopped || adapter.inUse(route.coder, record).catch((error) => Boolean(asFailure(error)));
}
