// Sends a create or a reissue that the request shows to be stored, and records Coder's answer.
import { timestamp } from "../kube/objects.ts";
import { awaitsScrub } from "../kube/restate.ts";
import type { Draft } from "./draft.ts";
import { notePods } from "./drain.ts";
import {
  couldBe,
  hasSignature,
  identify,
  listAt,
  matchesIntent,
  occupantOf,
  proveDeployment,
  provesForeign,
  provesOurs,
  type Signature,
  signatureOf,
} from "./evidence.ts";
import { type Failure, problemOf, ranOutOfTime, tryReading, Unproven } from "./failure.ts";
import type { Desired, Outcome } from "./input.ts";
import { clearWay, creating, nameInUse, publishing, survey } from "./intend.ts";
import { giveUpValue } from "./observe-secret.ts";
import { markScope, type Problem } from "./record.ts";
import { standsInWay, unsettledName } from "./replacement.ts";
import type { Change, Intent, LedgerRecord, RecordIn } from "./states.ts";
import type { Answer, Create, Reissue, Written } from "./steps.ts";

/** An intent this young that finds its name taken has most likely met its own create. */
const STALE_VIEW_MS = 5000;
const LOOK_AGAIN_MS = 5000;

function createSoon(draft: Draft): Outcome {
  draft.requeueIn(LOOK_AGAIN_MS);
  return creating(draft);
}

/** Keeps a failure in its record. A write that got no answer may still land, so its time is kept too. */
export function noteFailure<R extends LedgerRecord>(draft: Draft, record: R, failure: Failure): R {
  const unanswered = failure.mayHaveLanded ? timestamp(draft.time) : record.unanswered;
  const since =
    record.state === "replaced" ? (record.problem?.since ?? timestamp(draft.input.now)) : undefined;
  return draft.update(record, { problem: { ...problemOf(failure), since }, unanswered } as Change<R>);
}

function waitFor(draft: Draft, { problem }: LedgerRecord): Outcome {
  const waiting = createSoon(draft);
  return problem ? { state: "failed", problem } : waiting;
}

function awaitEarlierPods({ input }: Draft, { secretRef }: LedgerRecord): Outcome | undefined {
  if (!secretRef || !input.consumers?.wouldMisdirect?.(secretRef)) return undefined;
  const message =
    `Pods from before the take-over would send a new value in Secret ${secretRef.name} to another Coder. ` +
    "If no rollout replaces them, delete their Deployment.";
  return { state: "working", step: "rollout", message };
}

/** Organizations can swap names, and an intent must not wait for its name in one that the spec no longer means. */
function isStillNamed(draft: Draft, desired: Desired, intent: Intent): boolean {
  const { value, failure } = tryReading(() => survey(draft, desired));
  if (failure && failure.kind !== "absent") throw failure;
  return value !== undefined && value.organizationID === intent.organizationID;
}

/**
 * Looks whether the intent's name is taken, and by whom. Undefined if it is free. `lostRace` says that it was free
 * earlier in this call and Coder then refused our create, so that a resource there without our mark cannot be ours.
 */
function lookForOccupant(
  draft: Draft,
  desired: Desired,
  intent: RecordIn<"intended">,
  signature: Signature,
  lostRace = false,
): Outcome | undefined {
  const occupant = occupantOf(signature, listAt(draft, desired.place, intent));
  if (!occupant) return undefined;
  const holder = draft.withID(occupant.id);
  if (holder) return clearWay(draft, desired, holder, occupant) ?? createSoon(draft);
  const isOurs = provesOurs(intent, signature, occupant);
  if (!isOurs && (lostRace || provesForeign(draft, desired.place, intent, signature, occupant))) {
    draft.transition(intent, "abandon", { foreignID: occupant.id, problem: undefined });
    return { state: "failed", problem: nameInUse(draft, desired, occupant, false) };
  }
  const ageMs = draft.input.now - Date.parse(intent.intendedAt ?? "");
  if (ageMs < STALE_VIEW_MS && !intent.problem) return { state: "stale-view" };
  if (isOurs) {
    draft.log("created", identify(draft, intent, occupant));
    return publishing(draft);
  }
  const mayBeOurs = couldBe(intent, occupant);
  const problem = nameInUse(draft, desired, occupant, mayBeOurs && intent.unanswered !== undefined);
  if (mayBeOurs && isStillNamed(draft, desired, intent)) draft.update(intent, { problem });
  else draft.transition(intent, "abandon", { problem: undefined });
  return { state: "failed", problem };
}

function createFailed(draft: Draft, intent: RecordIn<"intended">, failure: Failure): Outcome {
  if (ranOutOfTime(failure)) {
    // An earlier problem makes each sync look for the name first, and a slow Coder would never leave time for the create.
    draft.update(intent, { problem: undefined });
    return createSoon(draft);
  }
  noteFailure(draft, intent, failure);
  // Its organization is gone. The next intent looks the organization's name up again.
  if (failure.kind === "absent") draft.transition(intent, "abandon", { problem: undefined });
  if (failure.mayHaveLanded) draft.requeueIn(LOOK_AGAIN_MS);
  throw failure;
}

export function create(
  draft: Draft,
  desired: Desired,
  intent: RecordIn<"intended">,
  signature: Signature,
): Outcome {
  const { rules, secret, stored } = draft.input;
  const { place } = desired;
  if (draft.stored(intent)?.state !== "intended") return createSoon(draft);
  const inTheWay = (record: LedgerRecord) => standsInWay(record, intent, rules);
  const undeleted = draft.records.find(inTheWay);
  if (undeleted?.state === "replaced" && !undeleted.problem) {
    const message =
      `The ${draft.describe(undeleted)} holds the wanted name. Its pods are stopped, and it is replaced ` +
      "once their builds have finished or their grace period is over.";
    return { state: "working", step: "builds", message };
  }
  if (undeleted) return waitFor(draft, undeleted);
  // A stale request would not show the note of an earlier delete, so the fence must first accept that this one is done.
  if (stored.records.some(inTheWay)) return createSoon(draft);

  // After any failure, an earlier create may have landed all the same. And if others may want the name, only a look
  // in this very call lets us tell a lost race from an earlier create of ours that someone has edited.
  const looksFirst = intent.problem !== undefined || signature.name === intent.name;
  draft.willRead({ type: "deploymentID", place });
  const occupied = looksFirst && lookForOccupant(draft, desired, intent, signature);
  if (occupied) return occupied;
  const unsettled = unsettledName(draft, intent);
  if (unsettled) return waitFor(draft, unsettled);
  if (desired.forbids?.("create")) {
    // A create can be held back for long, and its organization may be deleted or renamed meanwhile.
    if (isStillNamed(draft, desired, intent)) return { state: "forbidden", cause: "create" };
    draft.transition(intent, "abandon", { problem: undefined });
    return createSoon(draft);
  }
  const misdirected = awaitEarlierPods(draft, intent);
  if (misdirected) return misdirected;
  // This response rewrites the Secret's annotation, and a value that was sent from an older view would conflict with it.
  const target = intent.secretRef && secret?.(intent.secretRef.name);
  if (target && awaitsScrub(target)) return createSoon(draft);

  // In another database the resource would be recorded under the wrong deployment, and later be proved gone.
  const { failure } = tryReading(() => proveDeployment(draft, place, intent));
  if (failure) return createFailed(draft, intent, failure);
  const { name, displayName = "" } = signature;
  draft.next.push([{ type: "create", place, record: intent, name, displayName, wasFree: looksFirst }]);
  return creating(draft);
}

export function recordCreate(
  draft: Draft,
  desired: Desired,
  write: Create,
  answer: Answer<Written>,
): Outcome {
  const { place, record: intent, name, displayName } = write;
  const signature = signatureOf(draft, intent) ?? { name, proves: false };
  if (answer.failure?.kind === "conflict") {
    // The winner may be an earlier try of ours, from a replica that died. Only a mark would show that.
    const lostRace = write.wasFree && signature.proves;
    const look = tryReading(() => lookForOccupant(draft, desired, intent, signature, lostRace));
    if (!look.failure) return look.value ?? createSoon(draft);
    // With a problem on record the next sync looks first. A slow Coder may never leave time to look after the create.
    draft.update(intent, { problem: problemOf(look.failure) });
    throw look.failure;
  }
  if (answer.failure) return createFailed(draft, intent, answer.failure);

  // From here on the resource exists, so its value goes into the Secret even if its ID cannot be learned now.
  const { value } = answer.value;
  const inDoubt = ({ reason, message }: Problem) =>
    createFailed(draft, intent, new Unproven(reason, message, { mayHaveLanded: true }));
  const { value: observed, failure } = tryReading(
    () => answer.value.observed ?? draft.read({ type: "identify", place, value: value ?? "" }),
  );
  if (failure) {
    draft.issued = value === undefined ? undefined : { record: intent, value };
    return inDoubt(problemOf(failure));
  }
  if (
    !observed ||
    !(displayName ? hasSignature(signature, observed) : matchesIntent(draft, intent, observed))
  ) {
    const message = `Coder's answer does not show the ${draft.input.rules.noun} that was asked for`;
    return inDoubt({ reason: "AnswerMismatch", message });
  }
  const record = identify(draft, intent, observed, value);
  notePods(draft, record);
  draft.issued = value === undefined ? undefined : { record, value };
  draft.created = observed;
  draft.log("created", record);
  return publishing(draft);
}

export function reissue(draft: Draft, { place }: Desired, record: RecordIn<"unpublished">): Outcome {
  if (!draft.stored(record)?.reissue) return publishing(draft);
  const unsettled = unsettledName(draft, record);
  if (unsettled) return waitFor(draft, unsettled);
  const misdirected = awaitEarlierPods(draft, record);
  if (misdirected) return misdirected;
  const observed = listAt(draft, place, record).find(({ id }) => id === record.id);
  if (observed) draft.next.push([{ type: "reissue", place, record, observed }]);
  else giveUpValue(draft, record);
  return publishing(draft);
}

export function recordReissue(
  draft: Draft,
  { record }: Reissue,
  { value: written, failure }: Answer<Written>,
): Outcome {
  if (failure) {
    noteFailure(draft, record, failure);
    throw failure;
  }
  const { value = "" } = written;
  const valueHash = draft.input.marks.hash(markScope(record), value);
  const settled = { valueHash, reissue: undefined, unanswered: undefined, problem: undefined };
  draft.issued = { record: draft.update(record, settled), value };
  draft.log("reissued", record);
  return publishing(draft);
}
