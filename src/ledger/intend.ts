// Writes the intent that must be stored before a create is sent.
import { timestamp } from "../kube/objects.ts";
import type { Cause, Goal, Outcome, Thing } from "./adapter.ts";
import { couldBe, listAt, sameName } from "./evidence.ts";
import { asFailure } from "./failure.ts";
import { isRoute, type Pass } from "./pass.ts";
import { MAX_RECORDS, misfit, placeOf, spendReplacement } from "./plan.ts";
import { describePlace, type LedgerRecord, type Problem } from "./record.ts";
import { supersede } from "./witness.ts";

type Survey<R> = { organizationID?: string; things: Thing<R>[] };

export async function survey<C, R>(pass: Pass<C, R>, goal: Goal<C, R>): Promise<Survey<R>> {
  return goal.survey ? goal.survey() : { things: await pass.scene.adapter.list(goal.route.coder, undefined) };
}

export function createUnderWay<C, R>(pass: Pass<C, R>): Outcome<R> {
  return { state: "working", step: "creating", message: `Creating the ${pass.scene.adapter.noun}.` };
}

/** A record of what the goal asks for, under the next attempt number. */
export function nextRecord<C, R>(pass: Pass<C, R>, goal: Goal<C, R>, organizationID?: string): LedgerRecord {
  const { ownerUID, marks, now } = pass.scene;
  const { name, organizationName, traits, secretRef, rotation } = goal;
  return {
    state: "intended",
    ownerUID,
    attempt: ++pass.attempts,
    ...placeOf(goal.route),
    organizationName,
    organizationID,
    name,
    traits,
    markKey: goal.marked ? marks.fingerprint : undefined,
    secretRef,
    rotation,
    intendedAt: timestamp(now),
  };
}

export function nameInUse<C, R>(
  pass: Pass<C, R>,
  goal: Goal<C, R>,
  thing: Thing,
  mayBeOurs: boolean,
): Problem {
  const place = describePlace({ coderURL: goal.route.coderURL, organizationName: goal.organizationName });
  const whose = mayBeOurs
    ? "It may be ours, from a create whose answer was lost, but nothing proves that. If nothing uses it, delete it in Coder"
    : "This object has no record of making it";
  const holder = `${pass.scene.adapter.noun} ${JSON.stringify(thing.name)} (ID ${thing.id})`;
  return { reason: "NameInUse", message: `The ${holder} already exists ${place}. ${whose}` };
}

/** A rollout that never starts, or leads to a value that Coder turns away, never ends. Nothing may wait for it. */
async function rolloutIsDoomed<C, R>(pass: Pass<C, R>): Promise<boolean> {
  const [applied] = pass.inState("applied");
  const { users } = pass.scene;
  if (!applied || users?.rolledOutTo(applied)) return false;
  if (users?.withheld?.(applied) && !users.rolloutUnderWay) return true;
  const route = pass.scene.routeFor(applied);
  if (!isRoute(route)) return true;
  try {
    return !(await listAt(pass, route, applied)).some(({ id }) => id === applied.id);
  } catch (error) {
    return ["unlicensed", "forbidden"].includes(asFailure(error).kind);
  }
}

/** Whether a pod may be running a build on the record's thing. */
async function mayHaveBuilds<C, R>(
  pass: Pass<C, R>,
  goal: Goal<C, R>,
  record: LedgerRecord,
): Promise<boolean> {
  const { adapter, users } = pass.scene;
  if (!users?.pausedFor || !adapter.inUse || record.state === "retired") return false;
  return !record.neverApplied || adapter.inUse(goal.route.coder, record);
}

/** Starts the end of the record of ours that holds the wanted name, unless a rollout must finish first. */
export async function clearWay<C, R>(
  pass: Pass<C, R>,
  goal: Goal<C, R>,
  holder: LedgerRecord,
  thing: Thing,
): Promise<Outcome<R> | undefined> {
  const { users } = pass.scene;
  const podsWork = users !== undefined && pass.heldValue !== undefined;
  const mustWait =
    holder.state === "applied" ? users?.rolloutUnderWay : holder.state === "replaced" && !holder.neverApplied;
  if (podsWork && mustWait && !(await rolloutIsDoomed(pass))) {
    const message = `The ${pass.describe(holder)} holds the wanted name, and goes once the rollout under way is done.`;
    return { state: "working", step: "rollout", message };
  }
  // The target lists it under its recorded ID, so it is deleted there, whichever control plane made it.
  const here = { name: thing.name, organizationID: thing.organizationID, ...placeOf(goal.route) };
  const drains = await mayHaveBuilds(pass, goal, { ...holder, ...here });
  if (holder.state === "applied") pass.heldValue = undefined;
  const draining = { holdsName: true, retainable: holder.state === "applied" || holder.retainable };
  supersede(pass, pass.update(holder, { ...here, ...(drains && draining) }), drains ? "replaced" : "retired");
  return undefined;
}

/** Takes one replacement from the allowance, or says why there is none. */
export function spendAllowance<C, R>(pass: Pass<C, R>): Outcome<R> | undefined {
  if (pass.attempts === 0) return undefined;
  if (pass.records.length >= MAX_RECORDS) {
    return { state: "throttled", message: `${MAX_RECORDS} earlier records are still to be cleaned up` };
  }
  const spent = spendReplacement(pass.budgetFullAt, pass.scene.now);
  if ("waitMs" in spent) {
    pass.recheckIn(spent.waitMs);
    return { state: "throttled", message: `The ${pass.scene.adapter.noun} has been replaced too often` };
  }
  pass.budgetFullAt = spent.budgetFullAt;
  return undefined;
}

function importThing<C, R>(
  pass: Pass<C, R>,
  goal: Goal<C, R>,
  { organizationID, things }: Survey<R>,
): Outcome<R> {
  const { noun } = pass.scene.adapter;
  const thing = things.find(({ id }) => id === goal.importID);
  if (!thing) return { state: "import-refused", message: `Coder lists no ${noun} with that ID` };
  if (!sameName(thing.name, goal.name) || thing.traits !== goal.traits) {
    const found = `${JSON.stringify(thing.name)}${thing.traits ? `, of type ${thing.traits}` : ""}`;
    return {
      state: "import-refused",
      message: `The ${noun} with that ID is ${found}, which the spec does not match`,
    };
  }
  if (pass.withID(thing.id)) return { state: "import-refused", message: `That ${noun} is being deleted` };
  if (pass.scene.leftoverIDs?.includes(thing.id)) {
    const message = `CoderCleanup is about to delete that ${noun}. To keep it, forget its record there first`;
    return { state: "import-refused", message };
  }
  const record = nextRecord(pass, goal, organizationID);
  pass.tell("imported", pass.add({ ...record, state: "unpublished", id: thing.id, markKey: undefined }));
  return { state: "working", step: "publishing", message: `Recording the imported ${noun}.` };
}

/** The spec now gives another name for the organization that the applied thing is in. */
function followRename<C, R>(pass: Pass<C, R>, goal: Goal<C, R>, found: Survey<R>): Outcome<R> | undefined {
  const [applied] = pass.inState("applied");
  const thing = found.things.find(({ id }) => id === applied?.id);
  if (!applied || !thing) return undefined;
  const renamed = { organizationName: goal.organizationName };
  if (misfit({ ...applied, ...renamed }, goal, pass.scene.adapter.markName !== undefined)) return undefined;
  return { state: "current", record: pass.update(applied, renamed), thing, listed: found.things };
}

async function claimName<C, R>(pass: Pass<C, R>, goal: Goal<C, R>, found: Survey<R>): Promise<Outcome<R>> {
  const hasOwnName = goal.marked && pass.scene.adapter.markName !== undefined;
  const occupant = hasOwnName ? undefined : found.things.find((thing) => sameName(thing.name, goal.name));
  const holder = occupant && pass.withID(occupant.id);
  if (occupant && !holder) {
    const mayBeOurs = pass
      .inState("abandoned")
      .some((record) => record.unanswered && sameName(record.name, goal.name) && couldBe(record, occupant));
    return { state: "failed", problem: nameInUse(pass, goal, occupant, mayBeOurs) };
  }
  const { budgetFullAt } = pass;
  const held = spendAllowance(pass) ?? (holder && (await clearWay(pass, goal, holder, occupant)));
  if (held) {
    pass.budgetFullAt = budgetFullAt;
    return held;
  }
  pass.add(nextRecord(pass, goal, found.organizationID));
  return createUnderWay(pass);
}

export async function intend<C, R>(pass: Pass<C, R>, goal: Goal<C, R>, cause: Cause): Promise<Outcome<R>> {
  let found: Survey<R>;
  try {
    found = await survey(pass, goal);
  } catch (error) {
    if (asFailure(error).kind !== "absent" || !goal.organizationName) throw error;
    const message = `${goal.route.coderURL} has no organization ${JSON.stringify(goal.organizationName)} that the token may see`;
    return { state: "no-organization", message };
  }
  // IDs are unique, so a record whose ID is listed here belongs to this deployment.
  for (const record of pass.records) {
    if (record.deploymentID === undefined && found.things.some(({ id }) => id === record.id)) {
      pass.update(record, { deploymentID: goal.route.deploymentID });
    }
  }
  if (goal.importID !== undefined && pass.inState("applied").length === 0)
    return importThing(pass, goal, found);
  return (cause === "changed" ? followRename(pass, goal, found) : undefined) ?? claimName(pass, goal, found);
}
