// Moves records on by what the request shows in their Secret.
import type { Draft } from "./draft.ts";
import { identify, isAtRecordedURL, matchesIntent, provesOurs, signatureOf } from "./evidence.ts";
import { tryReading } from "./failure.ts";
import { isPlace, type Observed } from "./input.ts";
import { dropRetained } from "./look-alike.ts";
import { markScope } from "./record.ts";
import { secretState, type SecretState } from "./secret.ts";
import type { Before, Change, Identified, Intent, LedgerRecord, RecordIn } from "./states.ts";

function stateOfSecret({ input }: Draft, record: LedgerRecord): SecretState {
  return secretState(record.secretRef && input.secret?.(record.secretRef.name), record);
}

/** Whether the value is known to have come from the record's Coder. */
function isFromCoderOf({ records }: Draft, record: LedgerRecord, { url, stamp }: SecretState): boolean {
  if (url) return url === record.coderURL;
  if (stamp === "this") return true;
  // The Secret is from before a take-over, and may hold the value of any key that was never applied.
  const isInherited = record.intendedAt === undefined;
  return isInherited && records.every((each) => !each.neverApplied || each.coderURL === record.coderURL);
}

/** Asks Coder whose value this is. A value goes only to the URL that it came from. */
function lookUp(draft: Draft, record: LedgerRecord, state: SecretState): Observed | "nobody's" | "not asked" {
  const { mode, placeFor, rules } = draft.input;
  const { value, url, stamp } = state;
  const place = placeFor(record);
  if (value === undefined || stamp === "other" || !isPlace(place)) return "not asked";
  // A prefix is compared with what Coder lists, so such a value is never sent.
  const mayAsk = rules.identifiesByPrefix
    ? (url ?? record.coderURL) === record.coderURL
    : isFromCoderOf(draft, record, state) && isAtRecordedURL(place, record);
  if (!mayAsk) return "not asked";
  const identify = () => draft.read({ type: "identify", place, value }) ?? "nobody's";
  // A Coder that the spec has left may never answer, and must not hold up the move.
  const isLeft = mode.type === "sync" && mode.desired && mode.desired.place.coderURL !== place.coderURL;
  return isLeft ? (tryReading(identify).value ?? "not asked") : identify();
}

/** The record's value, if the Secret holds it. */
function valueInSecret(draft: Draft, record: Identified): string | undefined {
  const { marks } = draft.input;
  const state = stateOfSecret(draft, record);
  if (state.value === undefined || marks.matches(record.valueHash, markScope(record), state.value))
    return state.value;
  if (draft.input.rules.identifiesByPrefix && record.valueHash && marks.knowsKeyOf(record.valueHash))
    return undefined;
  const observed = lookUp(draft, record, state);
  if (typeof observed === "string" || observed.id !== record.id) return undefined;
  draft.update(record, { valueHash: marks.hash(markScope(record), state.value) });
  return state.value;
}

/** A tenant can put anyone's value into its Secret, so for a tenant only the mark counts. */
function cameFrom(draft: Draft, intent: Intent, observed: Observed): boolean {
  const signature = signatureOf(draft, intent);
  const isMarked = signature !== undefined && provesOurs(intent, signature, observed);
  return matchesIntent(draft, intent, observed) && (isMarked || !intent.controlPlaneNamespace);
}

/** The write of the value to the Secret landed, but the write of the ID to status did not. */
function completeIntent(draft: Draft, intent: Intent): void {
  const state = stateOfSecret(draft, intent);
  if (state.stamp !== "this" || state.value === undefined) return;
  const observed = lookUp(draft, intent, state);
  if (observed === "not asked") return;
  if (observed !== "nobody's" && cameFrom(draft, intent, observed))
    identify(draft, intent, observed, state.value);
  else if (intent.state === "intended") draft.transition(intent, "abandon");
}

/** Starts the end of a resource that pods may have used. */
export function supersede(
  draft: Draft,
  record: Before<"replace">,
  how: "replace" | "retire",
  change: Change<RecordIn<"replaced">> = {},
): void {
  if (draft.input.retainsAll) return dropRetained(draft, record);
  const place = draft.input.placeFor(record);
  const isOwnPlane = isPlace(place) && place.controlPlaneRefName === record.controlPlaneRefName;
  draft.transition(record, how, {
    // A record without its control plane's UID gets it now, so that a later one of that name is not trusted with it.
    controlPlaneUID: record.controlPlaneUID ?? (isOwnPlane ? place.controlPlaneUID : undefined),
    neverApplied: record.neverApplied ?? ((record.state === "unpublished" && !record.reissue) || undefined),
    ...change,
  });
}

function apply(draft: Draft, record: RecordIn<"unpublished">): void {
  for (const earlier of draft.inState("applied")) supersede(draft, earlier, "replace");
  // A successor exists now, so nothing waits for an earlier resource's name, and the pods need not stay stopped for it.
  for (const earlier of draft.inState("replaced"))
    draft.update(earlier, { retainable: undefined, holdsName: undefined });
  draft.transition(record, "apply", { problem: undefined });
}

/** If Coder can issue another value, the record is applied without one, and the next step asks for it. */
export function giveUpValue(draft: Draft, record: RecordIn<"unpublished">): void {
  // A deleted owner gets no new value, so `Retain` must keep the resource that its pods were using.
  const keepsEarlier = draft.input.mode.type === "finalize" && draft.applied;
  if (draft.input.rules.reissues && !keepsEarlier) apply(draft, record);
  else supersede(draft, record, "replace");
}

function settleUnpublished(draft: Draft, record: RecordIn<"unpublished">): void {
  if (draft.stored(record)?.state !== "unpublished") return;
  if (draft.inState("applied").some((applied) => applied.attempt > record.attempt))
    supersede(draft, record, "replace");
  else if (!draft.input.secret || valueInSecret(draft, record) !== undefined) apply(draft, record);
  else if (stateOfSecret(draft, record).awaited) giveUpValue(draft, record);
}

/** Throws if Coder had to be asked and failed. */
export function observeSecret(draft: Draft): void {
  for (const record of draft.inState("unpublished")) settleUnpublished(draft, record);
  if (!draft.input.secret) return;
  if (draft.applied) draft.publish(draft.applied, valueInSecret(draft, draft.applied));
  for (const intent of draft.inState("intended", "abandoned")) completeIntent(draft, intent);
}
