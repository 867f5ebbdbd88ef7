// A namespace's CoderCleanup makes a task for each object there that needs one, and sums the tasks up.
import { type ExternalResource, UUID } from "../../src/controller/external.ts";
import { CLEANUP_NAME, NAMESPACE_LABEL } from "../../src/controller/handover.ts";
import type { Input, Reconciler, Rendered } from "../../src/controller/kind.ts";
import { CLEANUP_TASK } from "../../src/kube/kinds.ts";
import {
  deletingForMs,
  isDeleting,
  type KubeObject,
  type Manifest,
  manifestOf,
} from "../../src/kube/objects.ts";
import type { RelatedRule } from "../../src/kube/protocol.ts";
import { FORGET_ANNOTATION, isForgotten } from "../../src/ledger/annotations.ts";
import { CACHE_LAG_MS, recordKey } from "../../src/ledger/record.ts";
import { attachmentsOf } from "./attachments.ts";
import { forgetRules, forgottenIn } from "./forget.ts";
import { unpack } from "./inherited.ts";
import { idLabel, ownerRules } from "./labels.ts";
import { ownersIn } from "./owners.ts";
import { childrenAndStrays, gatherChanges, hasReported, straysRule } from "./parents.ts";
import { DEFAULT_QUOTA, parseSpec, type Status } from "./schema.ts";
import {
  awaitingReport,
  blockedByDeletion,
  excerpt,
  judge,
  MAX_NAMED,
  quotaReached,
  summarize,
} from "./status.ts";
import { leftoverOf, readTask, type Task } from "./task/schema.ts";
import { type WantedTask, wantedTasks } from "./wanted-tasks.ts";

/** A task that is this late for a retry is not being called, or its calls fail. */
const OVERDUE_MS = 5 * 60_000;

export function namespaceRules(
  externals: readonly ExternalResource[],
  parent: KubeObject,
  namespace: string,
): RelatedRule[] {
  return [
    ...ownerRules(externals, namespace),
    straysRule(CLEANUP_TASK, parent, namespace),
    ...forgetRules(parent, [CLEANUP_NAME]),
  ];
}

/** A task is told only of its own records, so that forgetting one record wakes one task. */
function renderTask({ name, spec, records }: WantedTask, forgotten: string): Manifest {
  const forget = records
    .filter((record) => isForgotten(record, { [FORGET_ANNOTATION]: forgotten }))
    .map((record) => record.id ?? recordKey(record));
  const ids = records.flatMap(({ id }) => (id && UUID.test(id) ? [[idLabel(id), "true"]] : []));
  const labels = { [NAMESPACE_LABEL]: spec.owner.namespace, ...Object.fromEntries(ids) };
  return manifestOf(
    CLEANUP_TASK,
    { name, labels },
    { spec: { ...spec, forget: forget.join(",") || undefined } },
  );
}

function isAnswering({ object, status: { entries = [] } }: Task, now: number): boolean {
  return (
    hasReported(object) && !entries.some(({ record }) => now - Date.parse(record.retryAt ?? "") > OVERDUE_MS)
  );
}

/** The cluster's CoderCleanup may have deleted this one on a stale view, and the task that it missed may not be in view here. */
export function unseenTaskWaitMs({ parent, context }: Input): number | undefined {
  const leftMs = CACHE_LAG_MS - deletingForMs(parent, context.now);
  return isDeleting(parent) && leftMs > 0 ? leftMs : undefined;
}

function render(externals: readonly ExternalResource[], namespace: string, input: Input): Rendered {
  const { parent, related, context } = input;
  const { maxRecordsPerNamespace = DEFAULT_QUOTA, forget, inherited } = parseSpec(parent).spec ?? {};
  const tasks = childrenAndStrays(input, CLEANUP_TASK).map(readTask);
  const owners = ownersIn(related, externals).sort((a, b) =>
    a.object.metadata.uid.localeCompare(b.object.metadata.uid),
  );
  const { wanted, isFull } = wantedTasks(tasks, owners, unpack(inherited), maxRecordsPerNamespace);
  const forgotten = forgottenIn(input, forget);

  const summary = summarize(tasks.map(leftoverOf));
  const answering = new Set(tasks.filter((task) => isAnswering(task, context.now)).map(({ name }) => name));
  const silent = wanted.map(({ name }) => name).filter((name) => !answering.has(name));
  // A task that is being deleted may go with whatever it stored before it learned of that.
  const lasting = tasks.filter(({ object }) => !isDeleting(object) || hasReported(object));
  const unlessEmpty = <T>(items: T[]) => (items.length > 0 ? items : undefined);
  const status: Status = {
    ...summary,
    leftovers: unlessEmpty(excerpt(summary.leftovers, MAX_NAMED)),
    tasks: new Set([...tasks, ...wanted].map(({ name }) => name)).size,
    attachments: unlessEmpty(attachmentsOf(owners, tasks)),
    inherited: unlessEmpty(
      lasting.flatMap((task) => task.status.inherited ?? []).filter((digest) => inherited?.[digest]),
    ),
  };
  const faults = [
    quotaReached(isFull ? [namespace] : []),
    blockedByDeletion(parent) ?? awaitingReport(CLEANUP_TASK.kind, silent),
  ];
  const verdict = judge(parent, summary, faults);
  return {
    children: wanted.map((task) => renderTask(task, forgotten)),
    status,
    ...verdict,
    requeueAfterMs: [...verdict.requeueAfterMs, unseenTaskWaitMs(input)],
  };
}

export function namespaceReconciler(externals: readonly ExternalResource[], namespace: string): Reconciler {
  return {
    check: () => ({}),
    converge: ({ input }) => gatherChanges(input),
    render: ({ input }) => render(externals, namespace, input),
  };
}
