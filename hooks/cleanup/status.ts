import { type Leftover, QUOTA_REACHED } from "../../src/controller/handover.ts";
import { adviceFor } from "../../src/controller/permanent-failures.ts";
import { forgetCommand } from "../../src/controller/results.ts";
import { type Condition, ready, reconciling, type Result, stalled } from "../../src/kube/conditions.ts";
import { isDeleting, type KubeObject } from "../../src/kube/objects.ts";
import { nextFence } from "../../src/ledger/fence.ts";
import { describeRecord, type StoredRecord } from "../../src/ledger/record.ts";
import { countRecords } from "./copy.ts";
import { parseStatus, type Status } from "./schema.ts";

const MAX_NAMED = 10;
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

interface Entry {
  leftover: Leftover;
  record: StoredRecord;
}

function describe(entries: Entry[]): string {
  const named = entries.slice(0, MAX_NAMED).map(({ leftover: { kind, namespace, name }, record }) => {
    const problem = record.problem?.message.replace(/\.$/, "") ?? "being checked";
    return `${describeRecord(`${kind} ${namespace}/${name} left`, record)}: ${problem}`;
  });
  if (entries.length > MAX_NAMED) named.push(`and ${entries.length - MAX_NAMED} more in status.leftovers`);
  return named.join("; ");
}

function judge(cleanup: KubeObject, all: Entry[], manual: Entry[]): Result {
  if (all.length === 0) return ready("NothingLeft", "No deleted object has left anything in Coder.");
  if (all.every(({ record }) => record.expiresAt))
    return ready("WaitingForExpiry", `What is left ends by itself within 7 days: ${describe(all)}.`);
  if (manual.length === 0) return reconciling("Sweeping", `${describe(all)}.`);
  const records = manual.map(({ record }) => record);
  const forget = forgetCommand(cleanup, records.slice(0, MAX_NAMED));
  // If all the records have the same cause, the condition takes its reason and advice.
  const [shared, ...others] = new Set(records.map(({ problem }) => adviceFor(problem?.message ?? "")));
  const advice =
    shared && others.length === 0 ? shared : stalled("ManualCleanupNeeded", "Bring the control plane back.");
  const message = `${describe(manual)}. ${advice.message} Or settle these in Coder yourself, and then run: ${forget}`;
  return { ...advice, message };
}

export function describeLeftovers(cleanup: KubeObject, kept: Leftover[], refused: Leftover[]) {
  const leftovers = kept
    .filter(({ records }) => records.length > 0)
    .sort((a, b) => a.uid.localeCompare(b.uid));
  const entries = leftovers.flatMap((leftover) => leftover.records.map((record) => ({ leftover, record })));
  const manual = entries.filter(({ record }) => needsAPerson(record));
  const result = judge(cleanup, entries, manual);
  const conditions: Condition[] =
    manual.length > 0 ? [{ ...result, type: "ManualCleanupNeeded", status: "True" }] : [];
  if (refused.length > 0 && !isDeleting(cleanup)) {
    const namespaces = [...new Set(refused.map(({ namespace }) => namespace))].sort().join(", ");
    const message = `There is no room for ${countRecords(refused)} more records, from: ${namespaces}. Settle some, or raise spec.maxRecordsPerNamespace.`;
    conditions.push({ type: QUOTA_REACHED, status: "True", reason: QUOTA_REACHED, message });
  }
  const stored = { leftovers: leftovers.length > 0 ? leftovers : undefined };
  const status: Status = {
    records: entries.length,
    manualRecords: manual.length,
    ...stored,
    fence: nextFence(parseStatus(cleanup).fence, stored),
  };
  return { status, conditions, results: [result] satisfies [Result] };
}
