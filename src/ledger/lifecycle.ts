// The one ownership lifecycle, for every kind. docs/architecture.md has its rules and their reasons.
//
//   intended ─▶ unpublished ─▶ applied ─▶ replaced ─▶ retired ─▶ (dropped)
//      └─▶ abandoned ─▶ (dropped)
import { sameJSON } from "../kube/canonical.ts";
import { type Goal, type Outcome, StaleView } from "./adapter.ts";
import { cleanUp, RETRY_MS, URGENT_RETRY_MS } from "./cleanup.ts";
import { podsStillRun } from "./drain.ts";
import { asFailure, type Failure, problemOf, ranOutOfTime } from "./failure.ts";
import { createUnderWay } from "./intend.ts";
import { Pass, type Scene } from "./pass.ts";
import { standsInWay } from "./plan.ts";
import { provide } from "./provide.ts";
import type { Ledger, LedgerRecord } from "./record.ts";
import { currentRecord, retainedRecords, type Retention } from "./retain.ts";
import type { Publication } from "./secret.ts";
import { adoptSecret, obeyAnnotations } from "./settle.ts";
import { hearWitness, supersede } from "./witness.ts";

export interface Progress extends Publication {
  ledger: Ledger;
  /** The value of `held`. */
  heldValue: string | undefined;
  /** When the ledger has something to do that no event will announce. */
  recheckMs: number | undefined;
}

function progressOf<C, R>(pass: Pass<C, R>): Progress {
  const { ledger, issued, heldValue, recheckMs } = pass;
  const held = heldValue === undefined ? undefined : pass.inState("applied")[0];
  return { ledger, records: ledger.records, issued, held, heldValue, recheckMs };
}

function failed<C, R>(pass: Pass<C, R>, failure: Failure): Outcome<R> {
  if (ranOutOfTime(failure)) pass.recheckIn(1000);
  return { state: "failed", problem: problemOf(failure), retryAfterMs: failure.retryAfterMs };
}

/** A pod keeps the grace period that it was started with, whatever the spec says later. */
function rememberGrace<C, R>(pass: Pass<C, R>): void {
  const { users } = pass.scene;
  for (const applied of pass.inState("applied")) {
    if (users && users.graceSeconds > (applied.graceSeconds ?? 0)) {
      pass.update(applied, { graceSeconds: users.graceSeconds });
    }
  }
}

async function workAtTarget<C, R>(pass: Pass<C, R>, goal: Goal<C, R>, inTheWay: LedgerRecord[]) {
  try {
    const urgency = { retryMs: URGENT_RETRY_MS, deleting: false };
    for (const record of inTheWay) await cleanUp(pass, record, goal.route, urgency);
    return (await adoptSecret(pass, goal)) ?? (await provide(pass, goal));
  } catch (error) {
    if (error instanceof StaleView) return error;
    return failed(pass, asFailure(error));
  }
}

/** One sync. Without a goal the target has failed its checks, and only cleanup goes on. */
export async function reconcile<C, R>(
  observed: Ledger,
  scene: Scene<C, R>,
  goal: Goal<C, R> | undefined,
): Promise<Progress & { outcome: Outcome<R> }> {
  const pass = new Pass(observed, scene, goal?.route.coderURL);
  const [foreign] = obeyAnnotations(pass);
  if (foreign) return { ...progressOf(pass), outcome: { state: "not-adopted", ownerUID: foreign.ownerUID } };

  const unheard = await hearWitness(pass).then(() => undefined, asFailure);
  rememberGrace(pass);
  const target = unheard ? undefined : goal;
  const [intent] = target ? pass.inState("intended") : [];
  const marksNames = scene.adapter.markName !== undefined;
  const unwanted = pass.inState("abandoned", "replaced", "retired");
  const inTheWay = unwanted.filter((record) => intent && standsInWay(record, intent, marksNames));
  // Side by side, so that a Coder that hangs starves neither.
  const [outcome] = await Promise.all([
    target && workAtTarget(pass, target, inTheWay),
    ...unwanted
      .filter((record) => !inTheWay.includes(record))
      .map((record) => cleanUp(pass, record, scene.routeFor(record), { retryMs: RETRY_MS, deleting: false })),
  ]);

  if (outcome instanceof StaleView) {
    // A 429 stores nothing, so it will not do if there is something to store.
    if (sameJSON(pass.ledger.records, observed.records)) throw outcome;
    pass.recheckIn(1000);
    return { ...progressOf(pass), outcome: createUnderWay(pass) };
  }
  const result: Outcome<R> = outcome ?? (unheard ? failed(pass, unheard) : { state: "idle" });
  return { outcome: result, ...progressOf(pass) };
}

/** For an object whose spec or credentials failed their checks. Nothing is sent to Coder. */
export function holdStill<C, R>(observed: Ledger, scene: Scene<C, R>): Ledger {
  const pass = new Pass(observed, scene);
  obeyAnnotations(pass);
  return pass.ledger;
}

export interface Farewell extends Retention {
  /** When the deletion began. */
  since?: number;
  /** The record's way to Coder is about to close, so it does not wait for pods. */
  skipsDrain?: (record: LedgerRecord) => boolean;
  retryMs?: number;
}

/** Drops a record whose thing stays in Coder. It is applied for as long as its pods finish their builds. */
async function retain<C, R>(pass: Pass<C, R>, record: LedgerRecord, farewell: Farewell): Promise<void> {
  const waits = !farewell.podsStay && !farewell.skipsDrain?.(record);
  if (waits && (await podsStillRun(pass, record, farewell.since ?? 0))) {
    const notDraining = {
      retainable: undefined,
      drainUntil: undefined,
      retryAt: undefined,
      problem: undefined,
    };
    return void pass.update(record, { ...notDraining, state: "applied" });
  }
  pass.drop(record);
  pass.tell("retained", record);
}

/** One step towards an empty ledger, for an object that is being deleted or is gone. */
export async function windDown<C, R>(
  observed: Ledger,
  scene: Scene<C, R>,
  farewell: Farewell,
): Promise<Progress> {
  const pass = new Pass(observed, scene);
  // Records that came with a copied status are the original's to delete.
  for (const foreign of obeyAnnotations(pass)) pass.drop(foreign);
  if (pass.inState("intended", "abandoned", "unpublished").length > 0)
    await hearWitness(pass).catch(asFailure);

  const reissues = scene.adapter.reissue !== undefined;
  const current = currentRecord(pass.records, reissues);
  const retained = retainedRecords(pass.records, reissues, farewell);
  for (const record of pass.inState("intended", "unpublished", "applied", "replaced")) {
    if (record.state === "intended") pass.update(record, { state: "abandoned", problem: undefined });
    else if (retained.includes(record)) await retain(pass, record, farewell);
    else {
      supersede(pass, record, farewell.skipsDrain?.(record) ? "retired" : "replaced");
      if (record === current) pass.update(record, { retainable: true });
    }
  }
  const urgency = { retryMs: farewell.retryMs ?? URGENT_RETRY_MS, deleting: true };
  const unwanted = pass.inState("abandoned", "replaced", "retired");
  await Promise.all(unwanted.map((record) => cleanUp(pass, record, scene.routeFor(record), urgency)));
  return progressOf(pass);
}

/** For a live object whose spec no longer asks for anything in Coder. It only retires: a later `reconcile` deletes. */
export function relinquish<C, R>(
  ledger: Ledger,
  scene: Scene<C, R>,
  { podsHaveLeft, keeps }: { podsHaveLeft: boolean; keeps(record: LedgerRecord): boolean },
): Ledger {
  const pass = new Pass(ledger, scene);
  for (const intent of pass.inState("intended"))
    pass.update(intent, { state: "abandoned", problem: undefined });
  for (const record of podsHaveLeft ? pass.inState("unpublished", "applied", "replaced") : []) {
    if (!keeps(record)) supersede(pass, record, "retired");
    else {
      pass.drop(record);
      pass.tell("retained", record);
    }
  }
  return pass.ledger;
}
