// Is the applied thing still what is wanted, and still there?
import { timestamp } from "../kube/objects.ts";
import type { Cause, Goal, Thing } from "./adapter.ts";
import { findByID, isAtRecordedURL, settleGone } from "./evidence.ts";
import { Unproven } from "./failure.ts";
import type { Pass } from "./pass.ts";
import { misfit, placeOf, rotationDueInMs } from "./plan.ts";
import { type LedgerRecord, unsettledForMs } from "./record.ts";

export type Inspection<R> =
  { cause: Cause } | { cause?: undefined; record: LedgerRecord; thing: Thing<R>; listed: Thing<R>[] };

async function confirmGone<C, R>(
  pass: Pass<C, R>,
  goal: Goal<C, R>,
  applied: LedgerRecord,
  things: Thing<R>[],
) {
  const { adapter } = pass.scene;
  const stillWorks = pass.heldValue && (await adapter.identify?.(goal.route.coder, pass.heldValue));
  if (stillWorks)
    throw new Unproven("CoderFailed", `Coder's list leaves out a ${adapter.noun} that still works`);
  // A kind that will not make it again keeps the record, so that it finds the same at every sync.
  if (goal.forbids?.("gone")) return;
  settleGone(pass, applied, things);
  pass.heldValue = undefined;
}

async function valueIsLost<C, R>(pass: Pass<C, R>, goal: Goal<C, R>): Promise<boolean> {
  const { secret, adapter } = pass.scene;
  if (!secret) return false;
  if (pass.heldValue === undefined) return true;
  // Where a value can be issued again, it can also die while its thing lives.
  return adapter.reissue !== undefined && !(await adapter.identify?.(goal.route.coder, pass.heldValue));
}

export async function inspect<C, R>(pass: Pass<C, R>, goal: Goal<C, R>): Promise<Inspection<R>> {
  const { adapter, now } = pass.scene;
  const [applied] = pass.inState("applied");
  if (!applied) return { cause: "first" };
  const differs = misfit(applied, goal, adapter.markName !== undefined);
  if (differs && differs !== "lost") return { cause: differs };

  // One after another, the reads of a slow Coder would leave no time for a write. Another URL must list the ID first.
  if (isAtRecordedURL(goal.route, applied)) void Promise.allSettled([valueIsLost(pass, goal)]);
  // An organization's ID ties a create to one database. Without one, the URL may have led elsewhere just then.
  const mayHaveStrayed = applied.unconfirmed && applied.organizationID === undefined;
  const [{ things, thing }, deploymentID] = await Promise.all([
    findByID(pass, goal.route, applied),
    mayHaveStrayed ? goal.route.liveDeploymentID() : undefined,
  ]);
  if (!thing) {
    await confirmGone(pass, goal, applied, things);
    return { cause: "gone" };
  }
  if (deploymentID !== undefined && deploymentID !== goal.route.deploymentID) {
    pass.update(applied, { deploymentID });
    throw new Unproven(
      "ControlPlaneChanged",
      `${goal.route.coderURL} now reports deployment ID ${deploymentID}`,
    );
  }
  // Coder lists the ID here, so a record of the Go operator gains what it lacks.
  const record = pass.update(applied, {
    organizationID: thing.organizationID,
    traits: applied.traits ?? thing.traits,
    intendedAt: applied.intendedAt ?? timestamp(now),
    ...(unsettledForMs(applied, now) === 0 && { unconfirmed: undefined, unanswered: undefined }),
    ...placeOf(goal.route),
  });
  if (record.unanswered) pass.recheckIn(unsettledForMs(record, now));
  if (differs || (await valueIsLost(pass, goal))) return { cause: "lost" };
  const dueInMs = rotationDueInMs(record, goal, now);
  if (dueInMs <= 0) return { cause: "rotation" };
  if (dueInMs < Infinity) pass.recheckIn(dueInMs);
  return { record, thing, listed: things };
}
