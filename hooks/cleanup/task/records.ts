// The task that holds an object's records.
import { type Access, accessIn, isLosingToken, isOpenTo, planeNamed } from "../../../src/access/binding.ts";
import { controlPlaneRules } from "../../../src/access/control-plane.ts";
import { hasWithdrawn, revocationLimitMs } from "../../../src/access/tenants.ts";
import { cleanupNameFor } from "../../../src/controller/attachment.ts";
import type { ExternalResource } from "../../../src/controller/external.ts";
import { CLEANUP_NAME, type Entry } from "../../../src/controller/handover.ts";
import type { Checked, Input, Ownership, Reconciler, Rendered } from "../../../src/controller/kind.ts";
import { offersRecords } from "../../../src/controller/offer.ts";
import { ready } from "../../../src/kube/conditions.ts";
import type { RelatedRule } from "../../../src/kube/protocol.ts";
import { nextFence } from "../../../src/ledger/fence.ts";
import { recordKey, type StoredRecord } from "../../../src/ledger/record.ts";
import { forgetRules } from "../forget.ts";
import { digestOf, unpack } from "../inherited.ts";
import { isAtWork, type Owner, ownersIn } from "../owners.ts";
import { judge, summarize } from "../status.ts";
import { followDeletion, followTenant, inherit, settle, type Terms } from "./follow.ts";
import { awaitingAdoption } from "./restored.ts";
import { leftoverOf, type Task, type TaskSpec, type TaskStatus } from "./schema.ts";
import { sweep } from "./sweep.ts";

/** A revocation starts this long before the control plane's limit, so that it is done by then. */
const REVOKE_AHEAD_MS = 10_000;

/** Of a tenant's namespace it is sent one object and no Secret, so the tenant cannot make its calls too large. */
export function recordRules({ object, spec }: Task, external: ExternalResource): RelatedRule[] {
  const { namespace, name } = spec.owner;
  return [
    { ...external.owner, namespace, names: [name] },
    ...controlPlaneRules(spec.controlPlaneNamespace),
    ...forgetRules(object, [CLEANUP_NAME, cleanupNameFor(namespace)]),
  ];
}

function termsOf({ owner, revokes }: TaskSpec, access: Access): Terms {
  const planeOf = (record: StoredRecord) => planeNamed(access, record.controlPlaneRefName);
  return {
    isWithdrawn: (record) => hasWithdrawn(planeOf(record), owner.namespace, owner.kind, record),
    deadline({ record, unwantedSince }) {
      if (!revokes || !unwantedSince) return Infinity;
      const plane = planeOf(record);
      // Once the token is gone, nothing can be revoked.
      if (plane && isLosingToken(access, plane)) return 0;
      // If its own control plane is gone, another for the same Coder revokes it, and within that one's limit.
      const heir = access.offered.find(
        ({ metadata, status }) =>
          status?.deploymentID === record.deploymentID && isOpenTo(access, metadata.uid),
      );
      return Date.parse(unwantedSince) + revocationLimitMs(plane ?? heir) - REVOKE_AHEAD_MS;
    },
  };
}

interface Followed extends Checked {
  owner: Owner | undefined;
  access: Access;
  terms: Terms;
  entries: Entry[];
}

function follow({ spec, status }: Task, external: ExternalResource, { related, context }: Input): Followed {
  // The task was made for an object that Metacontroller's cache had shown, so one that is missing is gone.
  const owner = ownersIn(related, [external]).find(({ object }) => object.metadata.uid === spec.owner.uid);
  // A status that cannot be read must fail the call, and not pass for one without records.
  if (owner) external.readLedger(owner.object);
  const access = accessIn(related, spec.owner.namespace, spec.controlPlaneNamespace);
  const terms = termsOf(spec, access);
  const arrived = unpack(spec.inherited).filter(
    (leftover) => !status.inherited?.includes(digestOf(leftover)),
  );
  const stored = inherit(
    status.entries ?? [],
    arrived.flatMap(({ records }) => records),
    context.now,
  );
  const entries = spec.revokes
    ? followTenant(stored, owner, terms, context.now)
    : followDeletion(stored, owner, context.now);
  return { owner, access, terms, entries };
}

interface Swept {
  entries: Entry[];
  requeueAfterMs: number | undefined;
}

function render(
  task: Task,
  { owner, terms }: Followed,
  { entries, requeueAfterMs }: Swept,
  now: number,
): Rendered {
  const { object, spec } = task;
  const expectsRecords = owner && isAtWork(owner) && (spec.revokes || offersRecords(owner.object));
  const fenced = {
    entries: entries.length > 0 ? entries : undefined,
    inherited: spec.inherited && Object.keys(spec.inherited).sort(),
  };
  const status: TaskStatus = {
    ...fenced,
    storedBy: fenced.entries && (awaitingAdoption(task) ? task.status.storedBy : object.metadata.uid),
    finished: (entries.length === 0 && !expectsRecords) || undefined,
    fence: nextFence(task.status.fence, fenced),
  };
  const summary = summarize([leftoverOf({ ...task, status })]);
  const deadlines = entries.map((entry) => terms.deadline(entry) - now).filter((ms) => ms > 0);
  const { conditions, results } = judge(object, summary);
  const onRecord = ready(
    "OnRecord",
    "What this tenant has is revoked once its object or its admission is gone.",
  );
  return {
    children: [],
    status,
    conditions,
    results: summary.records === 0 && expectsRecords && spec.revokes ? [onRecord] : results,
    requeueAfterMs: [requeueAfterMs, ...deadlines],
  };
}

export function recordsReconciler(
  task: Task,
  external: ExternalResource,
): Reconciler<Followed, Ownership, Swept> {
  const { spec } = task;
  return {
    check: (input) => follow(task, external, input),
    async converge({ input, checked: { owner, access, terms, entries } }) {
      const sweeping = entries.filter(({ phase }) => phase === "Sweeping");
      const overdue = sweeping.filter((entry) => input.context.now >= terms.deadline(entry));
      const isOverdue = (record: StoredRecord) =>
        overdue.some((entry) => recordKey(entry.record) === recordKey(record));
      const records = sweeping.map(({ record }) => record);
      const job = { external, spec, access, records, isOverdue, problem: awaitingAdoption(task) };
      const { left, requeueAfterMs } = await sweep(job, input);
      return { entries: settle(entries, left, (spec.revokes && owner?.records) || []), requeueAfterMs };
    },
    render: ({ input, checked }, swept) => render(task, checked, swept, input.context.now),
  };
}
