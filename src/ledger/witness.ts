// Moves records on by what the request shows of their Secret.
import type { Thing } from "./adapter.ts";
import { couldBe, identified, sameName, signatureOf } from "./evidence.ts";
import { asFailure } from "./failure.ts";
import { isRoute, type Pass } from "./pass.ts";
import { type LedgerRecord, markScope } from "./record.ts";
import { type Testimony, testimony } from "./secret.ts";

function hear<C, R>({ scene }: Pass<C, R>, record: LedgerRecord): Testimony {
  return testimony(record.secretRef && scene.secret?.(record.secretRef.name), record);
}

/** Asks Coder whose value this is, but only the Coder that the Secret says it belongs to. */
async function lookUp<C, R>(
  pass: Pass<C, R>,
  record: LedgerRecord,
  { value, url, stamp }: Testimony,
): Promise<Thing<R> | "nobody's" | "not asked"> {
  if (value === undefined || stamp === "other") return "not asked";
  // The Go operator's Secret has no URL, and may hold the value of any key that it never got to apply.
  const urls = url ? [url] : pass.records.filter((each) => each.neverApplied).map((each) => each.coderURL);
  const route = pass.scene.routeFor(record);
  if (urls.some((each) => each !== record.coderURL) || !isRoute(route)) return "not asked";
  try {
    return (await pass.scene.adapter.identify?.(route.coder, value)) ?? "nobody's";
  } catch (error) {
    // A Coder that the spec has left may never answer, and must not hold up the move.
    const isLeft = pass.targetURL !== undefined && pass.targetURL !== route.coderURL;
    if (isLeft && asFailure(error)) return "not asked";
    throw error;
  }
}

/** The record's value, if the Secret holds it. */
async function heldValue<C, R>(pass: Pass<C, R>, record: LedgerRecord): Promise<string | undefined> {
  const { marks } = pass.scene;
  const said = hear(pass, record);
  if (said.value === undefined) return undefined;
  if (marks.matches(record.valueHash, markScope(record), said.value)) return said.value;
  const thing = await lookUp(pass, record, said);
  if (typeof thing === "string" || thing.id !== record.id) return undefined;
  pass.update(record, { valueHash: marks.hash(markScope(record), said.value) });
  return said.value;
}

export function matchesIntent<C, R>(pass: Pass<C, R>, intent: LedgerRecord, thing: Thing): boolean {
  const name = signatureOf(pass, intent)?.name;
  return (
    name !== undefined &&
    sameName(thing.name, name) &&
    thing.organizationID === intent.organizationID &&
    couldBe(intent, thing)
  );
}

/** The status write with the ID was lost, but the value's write was not. */
async function completeIntent<C, R>(pass: Pass<C, R>, intent: LedgerRecord): Promise<void> {
  const said = hear(pass, intent);
  if (said.stamp !== "this" || said.value === undefined) return;
  const thing = await lookUp(pass, intent, said);
  if (thing === "not asked") return;
  if (thing === "nobody's" || !matchesIntent(pass, intent, thing)) {
    pass.update(intent, { state: "abandoned" });
    return;
  }
  const valueHash = pass.scene.marks.hash(markScope(intent), said.value);
  pass.update(intent, { ...identified(pass, intent, thing), valueHash });
}

/** A record of the Go operator takes its control plane's UID now, lest a later one of that name be trusted with it. */
export function supersede<C, R>(pass: Pass<C, R>, record: LedgerRecord, state: "replaced" | "retired"): void {
  const route = pass.scene.routeFor(record);
  const ownPlane = isRoute(route) && route.controlPlaneRefName === record.controlPlaneRefName;
  pass.update(record, {
    state,
    controlPlaneUID: record.controlPlaneUID ?? (ownPlane ? route.controlPlaneUID : undefined),
    neverApplied:
      record.neverApplied ?? (record.state === "unpublished" && !record.reissue ? true : undefined),
    reissue: undefined,
  });
}

function apply<C, R>(pass: Pass<C, R>, record: LedgerRecord): void {
  for (const earlier of pass.inState("applied")) supersede(pass, earlier, "replaced");
  for (const earlier of pass.inState("replaced")) pass.update(earlier, { retainable: undefined });
  pass.update(record, { state: "applied", reissue: undefined, problem: undefined });
}

async function settleUnpublished<C, R>(pass: Pass<C, R>, record: LedgerRecord): Promise<void> {
  const { secret, adapter } = pass.scene;
  if (pass.shown(record)?.state !== "unpublished") return;
  if (pass.inState("applied").some((applied) => applied.attempt > record.attempt)) {
    return supersede(pass, record, "replaced");
  }
  if (!secret || (await heldValue(pass, record)) !== undefined) return apply(pass, record);
  if (hear(pass, record).awaited) giveUpValue(pass, record, adapter.reissue !== undefined);
}

/** A thing whose value is lost is replaced, unless Coder can issue it another. */
export function giveUpValue<C, R>(pass: Pass<C, R>, record: LedgerRecord, canReissue: boolean): void {
  if (canReissue) apply(pass, record);
  else supersede(pass, record, "replaced");
}

/** Rejects if Coder had to be asked and failed. Whatever was settled before that stays settled. */
export async function hearWitness<C, R>(pass: Pass<C, R>): Promise<void> {
  for (const record of pass.inState("unpublished")) await settleUnpublished(pass, record);
  if (!pass.scene.secret) return;
  const [applied] = pass.inState("applied");
  if (applied) pass.heldValue = await heldValue(pass, applied);
  for (const intent of pass.inState("intended", "abandoned")) await completeIntent(pass, intent);
}
