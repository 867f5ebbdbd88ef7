// Takes one step towards an applied resource that is what the spec asks for.
import { timestamp } from "../kube/objects.ts";
import { adoptSecret } from "./adopt-secret.ts";
import { create, reissue } from "./create.ts";
import type { Draft } from "./draft.ts";
import {
  deploymentHolding,
  findByID,
  isAtRecordedURL,
  listAt,
  lookForTwins,
  mayHaveLookAlike,
  settleGone,
  signatureOf,
  testOfValue,
} from "./evidence.ts";
import { Unproven } from "./failure.ts";
import { type Cause, type Desired, fieldsOfPlace, type Observed, type Outcome } from "./input.ts";
import { intend, intendReissue, publishing } from "./intend.ts";
import { passWatchOn, watchForLookAlike } from "./look-alike.ts";
import { giveUpValue } from "./observe-secret.ts";
import { unsettledForMs } from "./record.ts";
import { replacementReason, rotationDueInMs, sameSecret } from "./replacement.ts";
import type { LedgerRecord, RecordIn } from "./states.ts";

const DELETION_LAG_MS = 30_000;

function confirmGone(draft: Draft, desired: Desired, applied: RecordIn<"applied">, listed: Observed[]): void {
  const { publishedValue: value } = draft;
  if (value && draft.read({ type: "identify", place: desired.place, value }))
    throw new Unproven("CoderFailed", `Coder's list leaves out a ${draft.input.rules.noun} that still works`);
  // A kind that will not create it again keeps the record, so that every sync comes to the same result.
  if (desired.forbids?.("gone")) {
    if (mayHaveLookAlike(draft, applied, listed)) passWatchOn(draft, applied);
    return;
  }
  settleGone(draft, applied, listed);
  if (draft.stored(applied)?.state === "applied") return;
  // It was applied only in this call, so no pod has left the earlier resource for it, and `Retain` still keeps that one.
  for (const earlier of draft.inState("replaced")) {
    const before = draft.stored(earlier);
    if (before?.state === "applied" || before?.retainable) draft.update(earlier, { retainable: true });
  }
}

/** Why the applied resource must be replaced, or else the outcome that says that it is current. */
function inspect(draft: Draft, desired: Desired): Cause | Outcome {
  const { rules, now, secret } = draft.input;
  const { place } = desired;
  const { applied, publishedValue: value } = draft;
  if (!applied) return "first";
  const differs = replacementReason(applied, desired, rules);
  if (differs && differs !== "lost") return differs;

  const testValue = testOfValue(draft, place);
  // The value goes to another URL than the recorded one only after that URL has listed the ID.
  if (testValue && isAtRecordedURL(place, applied)) draft.willRead(testValue);
  // An organization's ID ties a create to one database. Without one, the URL may have led elsewhere just then.
  const mayHaveStrayed = applied.unconfirmed && applied.organizationID === undefined;
  if (mayHaveStrayed) draft.willRead({ type: "deploymentID", place });
  // `confirmGone` will test the value. Asking along with the other proofs saves a round, which a slow Coder needs.
  const isListed = listAt(draft, place, applied).some(({ id }) => id === applied.id);
  if (!isListed && value && isAtRecordedURL(place, applied))
    draft.willRead({ type: "identify", place, value });
  const { listed, observed } = findByID(draft, place, applied);
  const deploymentID = mayHaveStrayed ? draft.read({ type: "deploymentID", place }) : place.deploymentID;
  lookForTwins(draft, place, applied);
  if (!observed) {
    confirmGone(draft, desired, applied, listed);
    return "gone";
  }
  if (deploymentID !== place.deploymentID) {
    const holder = deploymentHolding(draft, place, applied);
    if (holder !== place.deploymentID) {
      // An earlier try of the create may have landed in the database that it was meant for.
      watchForLookAlike(draft, applied);
      draft.update(applied, { deploymentID: holder });
    }
    throw new Unproven("ControlPlaneChanged", `${place.coderURL} now reports deployment ID ${deploymentID}`);
  }
  // Coder lists the ID here, so a record from before a take-over can gain the fields that it lacks.
  const record = draft.update(applied, {
    ...(desired.renames && { name: observed.name }),
    organizationID: observed.organizationID,
    traits: applied.traits ?? observed.immutableFields,
    // Until it has this field, a value without a URL beside it may be taken for its own.
    intendedAt: applied.intendedAt ?? (secret && value === undefined ? undefined : timestamp(now)),
    ...(unsettledForMs(applied, now) === 0 && { unconfirmed: undefined, unanswered: undefined }),
    ...fieldsOfPlace(place),
  });
  if (record.unanswered) draft.requeueIn(unsettledForMs(record, now));
  if (differs || (secret && value === undefined) || (testValue && !draft.read(testValue))) return "lost";
  const dueInMs = rotationDueInMs(record, desired, now);
  if (dueInMs <= 0) return "rotation";
  if (dueInMs < Infinity) draft.requeueIn(dueInMs);
  return { state: "current", record, observed, listed };
}

/** Nothing is created while a value may still be on its way into the Secret. */
function awaitPublication(draft: Draft, desired: Desired, record: RecordIn<"unpublished">): Outcome {
  // If the spec has left that Secret, it may never become writable.
  const unwanted = record.reissue
    ? replacementReason(record, desired, draft.input.rules)
    : !sameSecret(record, desired);
  if (unwanted && draft.stored(record)?.id) giveUpValue(draft, record);
  else if (record.reissue) return reissue(draft, desired, record);
  return publishing(draft);
}

/** Deleting a namespace may remove the Secret before its owner. A resource that is to be retained waits that out. */
function awaitsDeletion(draft: Draft, desired: Desired, cause: Cause | undefined): boolean {
  const { now, secret } = draft.input;
  const { applied } = draft;
  const vanished =
    desired.retains && cause === "lost" && applied?.secretRef && !secret?.(applied.secretRef.name);
  if (!applied || (!vanished && !applied.lostAt)) return false;
  const { lostAt } = draft.update(applied, {
    lostAt: vanished ? (applied.lostAt ?? timestamp(now)) : undefined,
  });
  return lostAt !== undefined && now < Date.parse(lostAt) + DELETION_LAG_MS;
}

/** A tenant could drop its own record, so it gets no value, and loses no mark, until the record has a copy elsewhere. */
function awaitCopy({ input }: Draft, record: LedgerRecord | undefined): Outcome | undefined {
  if (!record || !input.awaitsCopy?.(record)) return undefined;
  const message = `Waiting for CoderCleanup to put the ${input.rules.noun} on record outside this namespace.`;
  return { state: "working", step: "cleanup", message };
}

export function ensure(draft: Draft, desired: Desired): Outcome {
  const { rules } = draft.input;
  const adoption = adoptSecret(draft, desired);
  if (adoption) return adoption;
  const [unpublished] = draft.inState("unpublished");
  const uncopied = awaitCopy(draft, unpublished ?? (draft.applied?.unconfirmed ? draft.applied : undefined));
  if (uncopied) return uncopied;
  if (unpublished) return awaitPublication(draft, desired, unpublished);

  const found = inspect(draft, desired);
  const cause = typeof found === "string" ? found : undefined;
  if (awaitsDeletion(draft, desired, cause))
    return {
      state: "working",
      step: "creating",
      message: "Its Secret is gone. A new value follows within a minute.",
    };
  for (const intent of draft.inState("intended")) {
    const signature = signatureOf(draft, intent);
    const imports = desired.importID !== undefined && cause === "first";
    const wanted = cause && !imports && !replacementReason(intent, desired, rules);
    if (wanted && signature) return awaitCopy(draft, intent) ?? create(draft, desired, intent, signature);
    draft.transition(intent, "abandon", { problem: undefined });
  }

  if (typeof found !== "string") return found;
  if (desired.forbids?.(found)) return { state: "forbidden", cause: found };
  const { applied } = draft;
  if (!applied || found !== "lost" || !rules.reissues) return intend(draft, desired, found);
  // A new attempt number would lose the mark by which we would recognise what a late create makes.
  return applied.unconfirmed ? publishing(draft) : intendReissue(draft, desired, applied);
}
