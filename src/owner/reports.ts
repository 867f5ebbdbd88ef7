// Puts the ledger's state into words, the same way for every kind.
import { reconciling, type Report, stalled, type Verdict } from "../kube/conditions.ts";
import type { KubeObject } from "../kube/objects.ts";
import type { Outcome } from "../ledger/adapter.ts";
import { describeRecord, type LedgerRecord, type Problem, recordKey } from "../ledger/record.ts";
import { ADOPT_ANNOTATION, FORGET_ANNOTATION, IMPORT_ANNOTATION } from "../ledger/settle.ts";
import { permanentFailure } from "./permanent-failures.ts";

const SOON_MS = 15_000;
export const STALLED_RECHECK_MS = 120_000;
const WAITS: Record<string, string> = { rollout: "WaitingForRollout", builds: "WaitingForBuilds" };

/** A verdict, and when to look again if no event comes first. */
export interface Standing {
  verdict: Verdict;
  recheckMs?: number | undefined;
}

/** The reasons that differ by kind. */
export interface Vocabulary {
  creating: string;
  nameInUse: string;
  coderFailed: string;
  /** What to do about a name that is taken. */
  nameAdvice: string;
  /** The least role that can do this kind's work. */
  role: string;
}

export function kubectl(object: KubeObject, verb: string, rest: string): string {
  const { namespace, name } = object.metadata;
  return `kubectl ${namespace ? `-n ${namespace} ` : ""}${verb} ${object.kind.toLowerCase()} ${name} ${rest}`;
}

export function adoptCommand(object: KubeObject, earlierUID: string): string {
  // The UID comes from an annotation that anyone may have written, and ends up in a shell.
  const uid = earlierUID.replaceAll(/[^\w-]/g, "");
  return kubectl(object, "annotate", `${ADOPT_ANNOTATION}=${uid} --overwrite`);
}

export function problemStanding(
  { reason, message }: Problem,
  words: Vocabulary,
  retryAfterMs?: number,
): Standing {
  const permanent = permanentFailure(message);
  if (permanent) return { verdict: permanent, recheckMs: STALLED_RECHECK_MS };
  const stall = (as: string, advice: string) => ({
    verdict: stalled(as, `${message.replace(/\.$/, "")}. ${advice}`),
    recheckMs: STALLED_RECHECK_MS,
  });
  switch (reason) {
    case "NameInUse":
      return stall(words.nameInUse, words.nameAdvice);
    case "Forbidden":
      return stall("Forbidden", `Give the control plane a valid token with the role ${words.role}.`);
    case "Unlicensed":
      return stall("NotEntitled", "Add a licence with this feature to Coder.");
    case "Rejected":
      return stall("CoderRejected", "Correct the spec.");
    case "AnswerMismatch":
      return stall(
        "CoderAnswerMismatch",
        "Check that the control plane's URL leads straight to a supported Coder.",
      );
    case "ControlPlaneChanged":
      return stall("CoderDeploymentChanged", "Check that the control plane points at the right Coder.");
    case "RateLimited":
      return { verdict: reconciling("RateLimited", message), recheckMs: retryAfterMs ?? SOON_MS };
    default:
      return { verdict: reconciling(words.coderFailed, message), recheckMs: SOON_MS };
  }
}

/** For the outcomes that mean the same to every kind. */
export function outcomeStanding(
  parent: KubeObject,
  outcome: Exclude<Outcome, { state: "current" | "forbidden" | "idle" }>,
  words: Vocabulary,
): Standing {
  const stall = (reason: string, message: string) => ({
    verdict: stalled(reason, message),
    recheckMs: STALLED_RECHECK_MS,
  });
  switch (outcome.state) {
    case "working": {
      const reason = WAITS[outcome.step] ?? words.creating;
      return { verdict: reconciling(reason, outcome.message), recheckMs: SOON_MS };
    }
    case "failed":
      return problemStanding(outcome.problem, words, outcome.retryAfterMs);
    case "throttled":
      return stall(
        "ReplacementsThrottled",
        `${outcome.message}, so the next must wait. Find what keeps deleting it or changing its Secret or spec.`,
      );
    case "no-organization":
      return {
        verdict: reconciling("OrganizationNotFound", `${outcome.message}. Create it, or correct the spec.`),
        recheckMs: STALLED_RECHECK_MS,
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

export function forgetCommand(object: KubeObject, records: readonly LedgerRecord[]): string {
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
export function keptReports(parent: KubeObject, noun: string, records: readonly LedgerRecord[]): Report[] {
  const kept = records.filter(
    ({ state, problem }) => problem && ["abandoned", "replaced", "retired"].includes(state),
  );
  if (kept.length === 0) return [];
  const groupOf = ({ problem }: LedgerRecord) =>
    KEPT.find(({ problems }) => problems?.includes(problem?.reason ?? "") ?? true);
  return KEPT.flatMap((group): Report[] => {
    const members = kept.filter((record) => groupOf(record) === group);
    const { type, reason } = group;
    return members.length > 0
      ? [{ type, status: "True", reason, message: listKept(parent, noun, members) }]
      : [];
  });
}
