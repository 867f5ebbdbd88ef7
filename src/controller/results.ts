// Puts the ledger's state into words, the same way for every kind.
import { type Condition, ready, reconciling, type Result, stalled } from "../kube/conditions.ts";
import type { KubeObject } from "../kube/objects.ts";
import { ADOPT_ANNOTATION, FORGET_ANNOTATION, IMPORT_ANNOTATION } from "../ledger/annotations.ts";
import { type Failure, problemOf } from "../ledger/failure.ts";
import type { Outcome } from "../ledger/input.ts";
import { describeRecord, type Problem, recordKey, type StoredRecord } from "../ledger/record.ts";
import type { LedgerRecord } from "../ledger/states.ts";
import type { ExternalResource, Reasons } from "./external.ts";
import { permanentFailure } from "./permanent-failures.ts";

const SOON_MS = 15_000;
export const STALLED_RECHECK_MS = 120_000;
/** With reads cached for 30 s, a change in Coder is noticed within a minute and a half. */
export const AT_REST_MS = 60_000;
const WAITS: Record<string, string> = {
  rollout: "WaitingForRollout",
  builds: "WaitingForBuilds",
  cleanup: "WaitingForCleanup",
};

export function kubectl(object: KubeObject, verb: string, rest: string): string {
  const { namespace, name } = object.metadata;
  return `kubectl ${namespace ? `-n ${namespace} ` : ""}${verb} ${object.kind.toLowerCase()} ${name} ${rest}`;
}

export function adoptCommand(object: KubeObject, earlierUID: string): string {
  // The UID comes from an annotation that anyone may have written, and ends up in a shell.
  const uid = earlierUID.replaceAll(/[^\w-]/g, "");
  return kubectl(object, "annotate", `${ADOPT_ANNOTATION}=${uid} --overwrite`);
}

const stall = (reason: string, message: string): Result => ({
  ...stalled(reason, message),
  requeueAfterMs: STALLED_RECHECK_MS,
});

export function problemResult({ reason, message }: Problem, reasons: Reasons, retryAfterMs?: number): Result {
  const permanent = permanentFailure(message);
  if (permanent) return { ...permanent, requeueAfterMs: STALLED_RECHECK_MS };
  const advise = (as: string, advice: string) => stall(as, `${message.replace(/\.$/, "")}. ${advice}`);
  switch (reason) {
    case "NameInUse":
      return advise(reasons.nameInUse, reasons.nameAdvice);
    case "Forbidden":
      return advise("Forbidden", `Give the control plane a valid token with the role ${reasons.role}.`);
    case "Unlicensed":
      return advise("NotEntitled", "Add a licence with this feature to Coder.");
    case "Rejected":
      return advise("CoderRejected", "Correct the spec.");
    case "AnswerMismatch":
      return advise(
        "CoderAnswerMismatch",
        "Check that the control plane's URL leads straight to a supported Coder.",
      );
    case "ControlPlaneChanged":
      return advise("CoderDeploymentChanged", "Check that the control plane points at the right Coder.");
    case "RateLimited":
      return { ...reconciling("RateLimited", message), requeueAfterMs: retryAfterMs ?? SOON_MS };
    default:
      return {
        ...reconciling(reasons.coderFailed, message),
        requeueAfterMs: SOON_MS,
        unanswered: reason === "CoderFailed",
      };
  }
}

export function failureResult(failure: Failure, reasons: Reasons): Result {
  return problemResult(problemOf(failure), reasons, failure.retryAfterMs);
}

export function outcomeResult(
  parent: KubeObject,
  outcome: Outcome,
  { noun, reasons }: ExternalResource,
): Result | undefined {
  switch (outcome.state) {
    case "idle":
    case "forbidden":
      return undefined;
    case "current":
      return ready(
        reasons.condition ?? "Applied",
        `Coder has ${noun} ${JSON.stringify(outcome.observed.name)}.`,
      );
    case "stale-view":
      return { ...reconciling(reasons.creating, `Creating the ${noun}.`), requeueAfterMs: 1000 };
    case "working":
      return {
        ...reconciling(WAITS[outcome.step] ?? reasons.creating, outcome.message),
        requeueAfterMs: SOON_MS,
      };
    case "failed":
      return problemResult(outcome.problem, reasons, outcome.retryAfterMs);
    case "throttled":
      return stall(
        "ReplacementsThrottled",
        `${outcome.message}, so the next must wait. Find what keeps deleting it or changing its Secret or spec.`,
      );
    case "no-organization":
      return {
        ...reconciling("OrganizationNotFound", `${outcome.message}. Create it, or correct the spec.`),
        requeueAfterMs: STALLED_RECHECK_MS,
      };
    case "import-refused":
      return stall(
        "ImportRefused",
        `${outcome.message}. Correct or remove the annotation ${IMPORT_ANNOTATION}.`,
      );
    case "not-adopted":
      return stall(
        "RecordsNotAdopted",
        "What this object found belongs to an earlier object, and is left alone while that may be alive. " +
          `If it is gone, run: ${adoptCommand(parent, outcome.ownerUID)}`,
      );
  }
}

export function forgetCommand(object: KubeObject, records: readonly StoredRecord[]): string {
  const handles = records.map((record) => record.id?.match(/^[\w-]+$/)?.[0] ?? recordKey(record));
  return kubectl(object, "annotate", `${FORGET_ANNOTATION}=${handles.join(",")} --overwrite`);
}

/** Each record with its problem, and how a person lets go of it. */
export function listKept(object: KubeObject, noun: string, records: readonly LedgerRecord[]): string {
  const each = records.map(
    (record) => `${describeRecord(noun, record)}: ${record.problem?.message.replace(/\.$/, "") ?? "waiting"}`,
  );
  const forget = forgetCommand(object, records);
  return `Still on record: ${each.join("; ")}. If you settle this in Coder yourself, run: ${forget}`;
}

const KEPT = [
  { type: "UnverifiedKeyKept", reason: "KeyIDUnknown", problems: ["Unverified"] },
  {
    type: "ControlPlaneChangedKeyKept",
    reason: "ControlPlaneUIDMismatch",
    problems: ["ControlPlaneChanged"],
  },
  { type: "CleanupPending", reason: "CleanupFailed", problems: undefined },
];

/** One condition for each reason that unwanted records are kept, so that none hides another. */
export function keptConditions(
  parent: KubeObject,
  noun: string,
  records: readonly LedgerRecord[],
): Condition[] {
  const kept = records.filter(
    ({ state, problem }) => problem && ["abandoned", "replaced", "retired"].includes(state),
  );
  if (kept.length === 0) return [];
  const groupOf = ({ problem }: LedgerRecord) =>
    KEPT.find(({ problems }) => problems?.includes(problem?.reason ?? "") ?? true);
  return KEPT.flatMap((group): Condition[] => {
    const members = kept.filter((record) => groupOf(record) === group);
    const { type, reason } = group;
    return members.length > 0
      ? [{ type, status: "True", reason, message: listKept(parent, noun, members) }]
      : [];
  });
}
