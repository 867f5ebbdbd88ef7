// The one rule that decides whether an object is `Ready`.
import {
  condition,
  type Condition,
  findCondition,
  firstUnready,
  isCurrentlyTrue,
  ready,
  type Result,
} from "../kube/conditions.ts";
import type { KubeObject } from "../kube/objects.ts";
import type { Rendered } from "./kind.ts";

/** A ready object stays ready for this long while Coder merely fails to answer its reads. */
export const READ_GRACE_MS = 3 * 60_000;
/** A replica refuses calls to a hanging route for a while, and may still do so when the other sees Coder answer again. */
const REPLICAS_AGREE_MS = 15_000;
const ANSWERING = "CoderAnswering";

/** What a person must put right comes before what is merely under way. The last result is that of a ready object. */
export function summarize(results: Rendered["results"]): Result {
  return (
    results.find((each) => each?.state === "Stalled") ??
    firstUnready(...results) ??
    (results.at(-1) as Result)
  );
}

export interface Readiness {
  result: Result;
  conditions: Condition[];
  /** The failure may be only this replica's memory, so it should not be written to status. */
  isDoubtful?: boolean;
}

/** `onlyRead` says that the sync had nothing to change, sent no write and left the ledger as it was. */
export function readiness(
  parent: KubeObject,
  results: Rendered["results"],
  onlyRead: boolean,
  now: number,
): Readiness {
  const result = summarize(results);
  const failure = results.find((each) => each?.unanswered);
  const before = findCondition(parent, ANSWERING);
  // The condition appears with the first failure. It then stays, since its time is what the rules below go by.
  if (!failure)
    return { result, conditions: before ? [condition(ANSWERING, ready("Answering", "Coder answers."))] : [] };

  const conditions = [condition(ANSWERING, failure)];
  const unchangedForMs = now - Date.parse(before?.lastTransitionTime ?? "");
  if (!onlyRead) return { result, conditions };
  const isDoubtful = before?.status === "True" && unchangedForMs < REPLICAS_AGREE_MS;
  const earlier = findCondition(parent, "Ready");
  const staysReady =
    earlier &&
    isCurrentlyTrue(parent, "Ready") &&
    results.every((each) => !each || each.state === "Ready" || each.unanswered) &&
    !(before?.status === "False" && unchangedForMs >= READ_GRACE_MS);
  return {
    result: staysReady ? ready(earlier.reason, earlier.message ?? "") : result,
    conditions,
    isDoubtful,
  };
}
