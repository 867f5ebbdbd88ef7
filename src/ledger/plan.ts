// The whole of ownership, as one pure function. docs/architecture.md has its rules and their reasons.
import { obeyAnnotations } from "./annotations.ts";
import { cleanUp, recordDelete, RETRY_MS, URGENT_RETRY_MS } from "./cleanup.ts";
import { recordCreate, recordReissue } from "./create.ts";
import { Draft, type Progress, UNREAD } from "./draft.ts";
import { notePods } from "./drain.ts";
import { ensure } from "./ensure.ts";
import { dropExpired, leaveToExpire } from "./expiry.ts";
import { asFailure, problemOf, ranOutOfTime, tryReading } from "./failure.ts";
import { finalize, release } from "./finalize.ts";
import type { LedgerEvent, LedgerInput, Mode, Outcome } from "./input.ts";
import { dropRetained } from "./look-alike.ts";
import { observeSecret } from "./observe-secret.ts";
import { standsInWay } from "./replacement.ts";
import type { LedgerRecord } from "./states.ts";
import type { Observations, Read, Step, Task } from "./steps.ts";

export type Plan =
  /** Make these reads together, and plan the same task again with their answers. */
  | { reads: Read[] }
  /** The task is done. The lists in `next` run side by side, and the steps of each list one after another. */
  | { reads?: undefined; progress: Progress; events: LedgerEvent[]; next: Step[][] };

/** Sets the outcome. What was settled before a call to Coder failed stays settled. */
function settleOutcome(draft: Draft, decide: () => Outcome, wrote = false): void {
  try {
    draft.outcome = decide();
  } catch (error) {
    const failure = asFailure(error);
    if (ranOutOfTime(failure)) draft.requeueIn(1000);
    draft.outcome = {
      state: "failed",
      problem: problemOf(failure),
      retryAfterMs: failure.retryAfterMs,
      wrote,
    };
  }
}

function unwanted({ input }: Draft, records: LedgerRecord[]): LedgerRecord[] {
  return records.filter((record) => !input.defers?.(record));
}

function startSync(draft: Draft, mode: Mode & { type: "sync" }): void {
  const { rules } = draft.input;
  settleOutcome(draft, () => {
    observeSecret(draft);
    return { state: "idle" };
  });
  for (const record of draft.inState("unpublished", "applied")) notePods(draft, record);
  if (mode.release) release(draft, mode.release);
  if (mode.release?.givesUp) return leaveToExpire(draft);

  // Until the Secret has been judged, we cannot tell whether a create is needed.
  const desired = draft.outcome.state === "idle" ? mode.desired : undefined;
  const [intent] = desired ? draft.inState("intended") : [];
  const ending = unwanted(draft, draft.inState("abandoned", "replaced", "retired"));
  const inTheWay = ending.filter((record) => intent && standsInWay(record, intent, rules));
  if (desired) {
    const urgent = { type: "cleanUp", retryMs: URGENT_RETRY_MS, place: desired.place } as const;
    draft.next.push([...inTheWay.map((record) => ({ ...urgent, record })), { type: "ensure" }]);
  }
  // Each of the others has a list of its own, so that a Coder that hangs holds up only its own records.
  const retryMs = mode.release?.urgent ? URGENT_RETRY_MS : RETRY_MS;
  for (const record of ending.filter((each) => !inTheWay.includes(each)))
    draft.next.push([{ type: "cleanUp", record, retryMs }]);
}

function startFinalize(draft: Draft, options: Mode & { type: "finalize" }): void {
  if (draft.inState("intended", "abandoned", "unpublished").length > 0)
    tryReading(() => observeSecret(draft));
  finalize(draft, options);
  const { retryMs = URGENT_RETRY_MS } = options;
  for (const record of unwanted(draft, draft.inState("abandoned", "replaced", "retired")))
    draft.next.push([{ type: "cleanUp", record, retryMs }]);
}

function start(draft: Draft): void {
  const { mode } = draft.input;
  const foreign = obeyAnnotations(draft);
  dropExpired(draft);
  if (mode.type === "pause") return;
  // Records that came with a copied status are for the original object to delete.
  if (mode.type === "finalize" || mode.release?.urgent) for (const record of foreign) draft.drop(record);
  else if (foreign[0]) return void (draft.outcome = { state: "not-adopted", ownerUID: foreign[0].ownerUID });
  // Coder can refuse a delete for months, and `Retain` calls it off meanwhile.
  if (draft.input.retainsAll)
    for (const record of draft.inState("replaced", "retired")) dropRetained(draft, record);
  return mode.type === "sync" ? startSync(draft, mode) : startFinalize(draft, mode);
}

function perform(draft: Draft, task: Task): void {
  const { mode } = draft.input;
  if (task.type === "start") return start(draft);
  if (task.type === "cleanUp") return cleanUp(draft, task);
  if (task.type === "recordWrite" && task.write.type === "delete")
    return recordDelete(draft, task.write, task.answer);
  const desired = mode.type === "sync" && mode.desired;
  if (!desired) throw new Error(`Nothing is desired, so there is no task ${task.type}`);
  if (task.type === "ensure") return settleOutcome(draft, () => ensure(draft, desired));
  const { write, answer } = task;
  if (write.type === "create") settleOutcome(draft, () => recordCreate(draft, desired, write, answer), true);
  if (write.type === "reissue") settleOutcome(draft, () => recordReissue(draft, write, answer), true);
}

/** `time` is the present moment. The same arguments always give the same plan, and none of them is changed. */
export function plan(
  input: LedgerInput,
  progress: Progress,
  task: Task,
  observations: Observations,
  time: number,
): Plan {
  const draft = new Draft(input, progress, observations, time);
  try {
    perform(draft, task);
  } catch (error) {
    if (error !== UNREAD) throw error;
    return { reads: [...draft.reads.values()] };
  }
  return { progress: draft.progress, events: draft.events, next: draft.next };
}
