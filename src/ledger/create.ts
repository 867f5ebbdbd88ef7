// Carries out an intent that the request shows.
import { timestamp } from "../kube/objects.ts";
import { awaitsScrub } from "../kube/restate.ts";
import { type Goal, type Outcome, StaleView, type Thing } from "./adapter.ts";
import {
  bears,
  couldBe,
  identified,
  listAt,
  occupantOf,
  proveDeployment,
  provesForeign,
  provesOurs,
  type Signature,
} from "./evidence.ts";
import { asFailure, type Failure, problemOf, ranOutOfTime, Unproven } from "./failure.ts";
import { clearWay, createUnderWay, nameInUse, survey } from "./intend.ts";
import type { Pass } from "./pass.ts";
import { contendForName, standsInWay } from "./plan.ts";
import { type LedgerRecord, markScope, unsettledForMs } from "./record.ts";
import { matchesIntent } from "./witness.ts";

/** An intent this young that finds its name taken has most likely met its own create. */
const STALE_VIEW_MS = 5000;
const LOOK_AGAIN_MS = 5000;

function creating<C, R>(pass: Pass<C, R>): Outcome<R> {
  pass.recheckIn(LOOK_AGAIN_MS);
  return createUnderWay(pass);
}

export function publishing<C, R>({ scene }: Pass<C, R>): Outcome<R> {
  return { state: "working", step: "publishing", message: `Storing the new ${scene.adapter.noun}.` };
}

/** Keeps the failure of a write in its record. One that got no answer may still land. */
export function noteFailure<C, R>(pass: Pass<C, R>, record: LedgerRecord, failure: Failure): LedgerRecord {
  const unanswered = failure.mayHaveLanded ? timestamp(pass.scene.clock.now()) : record.unanswered;
  return pass.update(record, { problem: problemOf(failure), unanswered });
}

/** Nothing is written under a name while an earlier write to it may still land. */
export function unsettledName<C, R>(pass: Pass<C, R>, record: LedgerRecord): LedgerRecord | undefined {
  const { adapter, now } = pass.scene;
  return pass.records.find(
    (other) =>
      unsettledForMs(other, now) > 0 &&
      (other.attempt === record.attempt || contendForName(other, record, adapter.markName !== undefined)),
  );
}

export function waitFor<C, R>(pass: Pass<C, R>, obstacle: LedgerRecord): Outcome<R> {
  const wait = creating(pass);
  return obstacle.problem ? { state: "failed", problem: obstacle.problem } : wait;
}

function waitForBuilds<C, R>(pass: Pass<C, R>, holder: LedgerRecord): Outcome<R> {
  const message =
    `The ${pass.describe(holder)} holds the wanted name. Its pods are stopped, and it is replaced ` +
    "once their builds have finished or their grace period is over.";
  return { state: "working", step: "builds", message };
}

/** An intent that waits for its name must not wait in an organization that the spec's name has left. */
async function isStillNamed<C, R>(
  pass: Pass<C, R>,
  goal: Goal<C, R>,
  intent: LedgerRecord,
): Promise<boolean> {
  try {
    return (await survey(pass, goal)).organizationID === intent.organizationID;
  } catch (error) {
    if (asFailure(error).kind === "absent") return false;
    throw error;
  }
}

async function meetOccupant<C, R>(
  pass: Pass<C, R>,
  goal: Goal<C, R>,
  intent: LedgerRecord,
  signature: Signature,
  occupant: Thing<R>,
  /** The name was free earlier in this call, and Coder then refused our create. */
  lostRace: boolean,
): Promise<Outcome<R>> {
  const holder = pass.withID(occupant.id);
  if (holder) return (await clearWay(pass, goal, holder, occupant)) ?? creating(pass);
  const isOurs = provesOurs(intent, signature, occupant);
  if (!isOurs && (lostRace || (await provesForeign(pass, goal.route, intent, signature, occupant)))) {
    pass.update(intent, { state: "abandoned", foreignID: occupant.id, problem: undefined });
    return { state: "failed", problem: nameInUse(pass, goal, occupant, false) };
  }
  const ageMs = pass.scene.now - Date.parse(intent.intendedAt ?? "");
  if (ageMs < STALE_VIEW_MS && !intent.problem) throw new StaleView("The name was taken a moment ago");
  if (isOurs) {
    pass.tell("created", pass.update(intent, identified(pass, intent, occupant)));
    return publishing(pass);
  }
  const mayBeOurs = couldBe(intent, occupant);
  const problem = nameInUse(pass, goal, occupant, mayBeOurs && intent.unanswered !== undefined);
  const stays = mayBeOurs && (await isStillNamed(pass, goal, intent));
  pass.update(intent, stays ? { problem } : { state: "abandoned", problem: undefined });
  return { state: "failed", problem };
}

async function send<C, R>(pass: Pass<C, R>, goal: Goal<C, R>, intent: LedgerRecord, signature: Signature) {
  const { adapter, marks } = pass.scene;
  const { name, label = "" } = signature;
  const { value, ...answer } = await goal.create({ name, label, organizationID: intent.organizationID });
  // From here on the thing exists, so the value is published even if its ID cannot be learned now.
  if (value !== undefined && !answer.thing) pass.issued = { record: intent, value };
  const thing =
    answer.thing ??
    (await adapter.identify?.(goal.route.coder, value ?? "").catch((error: unknown) => {
      const { reason, message } = problemOf(asFailure(error));
      throw new Unproven(reason, message, { mayHaveLanded: true });
    }));
  if (!thing || !(signature.label ? bears(signature, thing) : matchesIntent(pass, intent, thing))) {
    pass.issued = undefined;
    const message = `Coder's answer does not show the ${adapter.noun} that was asked for`;
    throw new Unproven("AnswerMismatch", message, { mayHaveLanded: true });
  }
  const valueHash = value === undefined ? undefined : marks.hash(markScope(intent), value);
  const record = pass.update(intent, { ...identified(pass, intent, thing), valueHash });
  if (value !== undefined) pass.issued = { record, value };
  pass.tell("created", record);
}

export async function create<C, R>(
  pass: Pass<C, R>,
  goal: Goal<C, R>,
  intent: LedgerRecord,
  signature: Signature,
): Promise<Outcome<R>> {
  const { adapter, secret } = pass.scene;
  const look = async (lostRace = false) => {
    const occupant = occupantOf(signature, await listAt(pass, goal.route, intent));
    return occupant && meetOccupant(pass, goal, intent, signature, occupant, lostRace);
  };
  if (pass.shown(intent)?.state !== "intended") return creating(pass);
  const inTheWay = (record: LedgerRecord) => standsInWay(record, intent, adapter.markName !== undefined);
  const undeleted = pass.records.find(inTheWay);
  if (undeleted?.state === "replaced") return waitForBuilds(pass, undeleted);
  if (undeleted) return waitFor(pass, undeleted);
  // A stale view would not show the note of an earlier delete, so the fence must first accept that this one is done.
  if (pass.shownRecords.some(inTheWay)) return creating(pass);

  // After any failure, the create may have landed all the same. And where others may want the name, only a look
  // in this very call tells a lost race from an earlier create of ours.
  const looksFirst = intent.problem !== undefined || signature.name === intent.name;
  // One after another, the reads of a slow Coder would leave no time for the write.
  if (looksFirst) void Promise.allSettled([goal.route.liveDeploymentID()]);
  const met = looksFirst && (await look());
  if (met) return met;
  const unsettled = unsettledName(pass, intent);
  if (unsettled) return waitFor(pass, unsettled);
  if (goal.forbids?.("create")) return { state: "forbidden", cause: "create" };
  // This response scrubs the Secret. A value written from a view older than that would be lost to a conflict.
  const target = intent.secretRef && secret?.(intent.secretRef.name);
  if (target && awaitsScrub(target)) return creating(pass);

  try {
    // In another database the thing would be recorded under the wrong deployment, and later be proved gone.
    await proveDeployment(goal.route, intent);
    await send(pass, goal, intent, signature);
    return publishing(pass);
  } catch (error) {
    const failure = asFailure(error);
    if (failure.kind === "conflict") return (await look(looksFirst)) ?? creating(pass);
    if (ranOutOfTime(failure)) return creating(pass);
    noteFailure(pass, intent, failure);
    // Its organization is gone. The next intent resolves the name afresh.
    if (failure.kind === "absent") pass.update(intent, { state: "abandoned", problem: undefined });
    if (failure.mayHaveLanded) pass.recheckIn(LOOK_AGAIN_MS);
    throw error;
  }
}
