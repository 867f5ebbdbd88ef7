// Puts leftovers into words, the same way for a task, a namespace and the cluster.
import type { Leftover } from "../../src/controller/handover.ts";
import { adviceFor } from "../../src/controller/permanent-failures.ts";
import { forgetCommand } from "../../src/controller/results.ts";
import {
  type Condition,
  nameSome,
  ready,
  reconciling,
  type Result,
  stalled,
} from "../../src/kube/conditions.ts";
import type { KubeObject } from "../../src/kube/objects.ts";
import { describeRecord, type StoredRecord } from "../../src/ledger/record.ts";
import { isDeletingInForeground } from "./parents.ts";

export const MAX_NAMED = 10;
/** A usual record has a quarter of this. One that a tenant has blown up must not fill the status that all share. */
const MAX_SHOWN_BYTES = 4000;
export const QUOTA_REACHED = "QuotaReached";
export const AWAITING_REPORT = "AwaitingReport";
/** Alerts count calls by their reason, so whatever is not `Ready` is synced this often. */
export const RECHECK_MS = 60_000;
const NEEDS_A_PERSON = [
  "Unverified",
  "NoAccess",
  "ControlPlaneChanged",
  "Forbidden",
  "Unlicensed",
  "Rejected",
];

function needsAPerson({ problem, expiresAt }: StoredRecord): boolean {
  if (!problem || expiresAt) return false;
  return NEEDS_A_PERSON.includes(problem.reason) || adviceFor(problem.message) !== undefined;
}

/** The counts cover every record. `leftovers` may show only some. */
export interface Summary {
  records: number;
  manualRecords: number;
  expiringRecords: number;
  leftovers: Leftover[];
}

export function summarize(leftovers: Leftover[]): Summary {
  const all = leftovers.flatMap(({ records }) => records);
  return {
    records: all.length,
    manualRecords: all.filter(needsAPerson).length,
    expiringRecords: all.filter(({ expiresAt }) => expiresAt).length,
    leftovers,
  };
}

export function addUp(parts: Partial<Summary>[]): Summary {
  const sum = (field: Exclude<keyof Summary, "leftovers">) =>
    parts.reduce((total, part) => total + (part[field] ?? 0), 0);
  return {
    records: sum("records"),
    manualRecords: sum("manualRecords"),
    expiringRecords: sum("expiringRecords"),
    leftovers: parts.flatMap(({ leftovers = [] }) => leftovers),
  };
}

/** At most `limit` records, with those first that need a person. Retry times are left out, since they keep changing. */
export function excerpt(leftovers: Leftover[], limit: number): Leftover[] {
  const all = leftovers
    .flatMap(({ records }) => records)
    .filter((record) => JSON.stringify(record).length <= MAX_SHOWN_BYTES);
  const shown = new Set([...new Set([...all.filter(needsAPerson), ...all])].slice(0, limit));
  return leftovers.flatMap((leftover) => {
    const records = leftover.records
      .filter((record) => shown.has(record))
      .map((record) => ({ ...record, retryAt: undefined, unanswered: undefined }));
    return records.length > 0 ? [{ ...leftover, records }] : [];
  });
}

function describe(leftovers: Leftover[], total: number): string {
  const named = leftovers.flatMap(({ kind, namespace, name, records }) =>
    records.map((record) => {
      const problem = record.problem?.message.replace(/\.$/, "") ?? "being checked";
      return `${describeRecord(`${kind} ${namespace}/${name} left`, record)}: ${problem}`;
    }),
  );
  if (total > named.length) named.push(`and ${total - named.length} more in kubectl get codercleanuptasks`);
  return named.join("; ");
}

function judgeManual(object: KubeObject, { leftovers, manualRecords }: Summary): Result {
  const manual = leftovers.map((each) => ({ ...each, records: each.records.filter(needsAPerson) }));
  const named = excerpt(manual, MAX_NAMED);
  const forget = forgetCommand(
    object,
    named.flatMap(({ records }) => records),
  );
  // If all the records have the same cause, the condition takes its reason and advice.
  const [shared, ...others] = new Set(
    manual.flatMap(({ records }) => records.map(({ problem }) => adviceFor(problem?.message ?? ""))),
  );
  const advice =
    shared && others.length === 0 ? shared : stalled("ManualCleanupNeeded", "Bring the control plane back.");
  const message = `${describe(named, manualRecords)}. ${advice.message} Or settle these in Coder yourself, and then run: ${forget}`;
  return { ...advice, message };
}

/** `faults` say why cleanup itself is not working. Each is also a condition, so that none hides another. */
export function judge(object: KubeObject, summary: Summary, faults: (Result | undefined)[] = []) {
  const { records, manualRecords, expiringRecords, leftovers } = summary;
  const manual = manualRecords > 0 ? judgeManual(object, summary) : undefined;
  const found = faults.filter((each) => each !== undefined);
  const conditions: Condition[] = [
    ...(manual ? [{ ...manual, type: "ManualCleanupNeeded", status: "True" as const }] : []),
    ...found.map((each) => ({ ...each, type: each.reason, status: "True" as const })),
  ];
  const left = describe(excerpt(leftovers, MAX_NAMED), records);
  const usual =
    records === 0
      ? ready("NothingLeft", "No deleted object has left anything in Coder.")
      : records === expiringRecords
        ? ready("WaitingForExpiry", `What is left ends by itself within 7 days: ${left}.`)
        : reconciling("Sweeping", `${left}.`);
  const result = manual ?? found[0] ?? usual;
  return {
    conditions,
    results: [result] satisfies [Result],
    requeueAfterMs: [result.state === "Ready" ? undefined : RECHECK_MS],
  };
}

/** For a moment this is normal. If it lasts, their hook calls fail, and Metacontroller's events say why. */
export function awaitingReport(kind: string, names: string[]): Result | undefined {
  if (names.length === 0) return undefined;
  const message = `Waiting to hear from ${kind} ${nameSome(names)}. If this lasts, see why with kubectl describe.`;
  return reconciling("AwaitingReport", message);
}

export function blockedByDeletion(parent: KubeObject): Result | undefined {
  if (!isDeletingInForeground(parent)) return undefined;
  const command = `kubectl delete codercleanup ${parent.metadata.name} --cascade=background`;
  const message = `It is being deleted in the foreground, so it starts no new cleanup until all its tasks are gone. A tenant's task stays as long as its key. To stop waiting, run: ${command}`;
  return reconciling(AWAITING_REPORT, message);
}

export function quotaReached(namespaces: string[]): Result | undefined {
  if (namespaces.length === 0) return undefined;
  const message = `Deleted objects wait for room in ${nameSome(namespaces)}. Settle some records, or raise spec.maxRecordsPerNamespace of codercleanup/cluster.`;
  return stalled("QuotaReached", message);
}
