import {
  conclude,
  ready,
  reconciling,
  type Report,
  stalled,
  type Verdict,
} from "../../src/kube/conditions.ts";
import { isDeleting, type KubeObject } from "../../src/kube/objects.ts";
import { nextFence } from "../../src/ledger/fence.ts";
import { describeRecord, type LedgerRecord } from "../../src/ledger/record.ts";
import { type Leftover, QUOTA_REACHED } from "../../src/owner/handover.ts";
import { adviceFor } from "../../src/owner/permanent-failures.ts";
import { forgetCommand } from "../../src/owner/reports.ts";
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

function needsAPerson({ problem, expiresAt }: LedgerRecord): boolean {
  if (!problem || expiresAt) return false;
  return NEEDS_A_PERSON.includes(problem.reason) || adviceFor(problem.message) !== undefined;
}

interface Entry {
  leftover: Leftover;
  record: LedgerRecord;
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

function judge(cleanup: KubeObject, all: Entry[], manual: Entry[]): Verdict {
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

export function statusOf(
  cleanup: KubeObject,
  observed: Status,
  kept: Leftover[],
  refused: Leftover[],
  now: number,
): Status {
  const leftovers = kept
    .filter(({ records }) => records.length > 0)
    .sort((a, b) => a.uid.localeCompare(b.uid));
  const entries = leftovers.flatMap((leftover) => leftover.records.map((record) => ({ leftover, record })));
  const manual = entries.filter(({ record }) => needsAPerson(record));
  const verdict = judge(cleanup, entries, manual);
  const reports: Report[] =
    manual.length > 0 ? [{ ...verdict, type: "ManualCleanupNeeded", status: "True" }] : [];
  if (refused.length > 0 && !isDeleting(cleanup)) {
    const namespaces = [...new Set(refused.map(({ namespace }) => namespace))].sort().join(", ");
    const message = `There is no room for ${countRecords(refused)} more records, from: ${namespaces}. Settle some, or raise spec.maxRecordsPerNamespace.`;
    reports.push({ type: QUOTA_REACHED, status: "True", reason: QUOTA_REACHED, message });
  }
  const stored = { leftovers: leftovers.length > 0 ? leftovers : undefined };
  return {
    ...conclude(cleanup, verdict, reports, now),
    records: entries.length,
    manualRecords: manual.length,
    ...stored,
    fence: nextFence(observed.fence, stored),
  };
}
