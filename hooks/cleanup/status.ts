import { type Leftover, QUOTA_REACHED } from "../../src/controller/handover.ts";
import type { Rendered } from "../../src/controller/kind.ts";
import { adviceFor } from "../../src/controller/permanent-failures.ts";
import { forgetCommand } from "../../src/controller/results.ts";
import { type Condition, ready, reconciling, type Result, stalled } from "../../src/kube/conditions.ts";
import { isDeleting, type KubeObject } from "../../src/kube/objects.ts";
import { nextFence } from "../../src/ledger/fence.ts";
import { describeRecord, type StoredRecord } from "../../src/ledger/record.ts";
import { countRecords } from "./copy.ts";
import type { Status } from "./schema.ts";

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
    return `${describeRecord(`${kind} ${namespace}/${name} left`, record)}: ${record.problem?.message.replace(/\.$/, "") ?? "being checked"}`;
  });
  return (
    named.join("; ") +
    (entries.length > MAX_NAMED ? `; and ${entries.length - MAX_NAMED} more in status.leftovers` : "")
  );
}

function judge(cleanup: KubeObject, all: Entry[], manual: Entry[]): Result {
  if (all.length === 0) return ready("NothingLeft", "No deleted object has left anything in Coder.");
  if (all.every(({ record }) => record.expiresAt))
    return ready("WaitingForExpiry", `What is left ends by itself within 7 days: ${describe(all)}.`);
  if (manual.length === 0) return reconciling("Sweeping", `${describe(all)}.`);
  const forget = forgetCommand(
    cleanup,
    manual.slice(0, MAX_NAMED).map(({ record }) => record),
  );
  // A cause that all the records share gives its name to the whole.
  const [shared, ...others] = new Set(manual.map(({ record }) => adviceFor(record.problem?.message ?? "")));
  const advice =
    shared && others.length === 0 ? shared : stalled("ManualCleanupNeeded", "Bring the control plane back.");
  const message = `${describe(manual)}. ${advice.message} Or settle these in Coder yourself, and then run: ${forget}`;
  return { ...advice, message };
}

export function describeLeftovers(
  cleanup: KubeObject,
  observed: Status,
  kept: Leftover[],
  refused: Leftover[],
): Pick<Rendered, "status" | "conditions" | "results"> {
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
    fence: nextFence(observed.fence, stored),
  };
  return { status, conditions, results: [result] };
}
