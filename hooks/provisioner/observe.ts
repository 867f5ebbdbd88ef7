// Reads from Coder what the pool is doing: its daemons, and the jobs that wait for them.
import type { Grant } from "../../src/access/grant.ts";
import { attempt, CoderError } from "../../src/coder/errors.ts";
import type { Daemon } from "../../src/coder/types.ts";
import { ready, reconciling, stalled, type Verdict } from "../../src/kube/conditions.ts";
import type { Deployment } from "../../src/kube/deployment.ts";
import type { Outcome } from "../../src/ledger/adapter.ts";
import type { Progress } from "../../src/ledger/lifecycle.ts";
import type { LedgerRecord } from "../../src/ledger/record.ts";
import { permanentFailure } from "../../src/owner/permanent-failures.ts";
import { targetOf } from "../../src/owner/routes.ts";
import type { HookContext } from "../../src/service/hook.ts";
import { withDaemons } from "./adapter.ts";
import { loadOf, type Size, sizeFor, withinBounds } from "./autoscale.ts";
import { presentDaemons } from "./daemons.ts";
import type { Spec, Status } from "./schema.ts";

/** A job should not wait long for a pool at zero. Replicas still share one read per organization. */
export const QUEUE_POLL_MS = 10_000;

/** The key that the pods run on, and the token that reaches it. */
export interface LiveKey {
  record: LedgerRecord;
  grant: Grant;
}

/** The next key is not just a moment away. */
export function isHeldUp(outcome: Outcome): boolean {
  return outcome.state !== "working" || outcome.step === "rollout";
}

/** While its replacement is held up, the old key still takes jobs. */
export function liveKeyOf(
  { outcome, held }: Progress & { outcome: Outcome },
  grant: Grant | undefined,
): LiveKey | undefined {
  if (!grant) return undefined;
  if (outcome.state === "current") return { grant, record: outcome.record };
  const isHere = held?.coderURL === grant.url && held.deploymentID === grant.deploymentID;
  return isHere && isHeldUp(outcome) ? { grant, record: held } : undefined;
}

/** The daemons that Coder lists on the key. Undefined if it could not be asked. */
export async function listDaemons(
  key: LiveKey | undefined,
  deployment: Deployment | undefined,
  observed: Status,
  context: HookContext,
): Promise<readonly Daemon[] | undefined> {
  if (!key) return undefined;
  if (!deployment?.status?.readyReplicas && !observed.connectedDaemons && !observed.formerDaemons) return [];
  const coder = context.coder.connect(targetOf(key.grant), { recent: context.recent });
  const listed = await attempt(withDaemons(coder, key.record));
  return listed instanceof CoderError ? undefined : listed?.daemons;
}

function queueFault(error: CoderError): Verdict {
  const message = `The job queue cannot be read, so the pool keeps its size: ${error.message}`;
  return error.kind === "absent" || error.kind === "forbidden"
    ? stalled(
        "JobQueueForbidden",
        `${message}. Give the control plane's token the role organization-template-admin.`,
      )
    : (permanentFailure(error.message) ?? reconciling("JobQueueUnavailable", message));
}

export async function sizePool(
  spec: Spec,
  { key, blind }: { key: LiveKey | undefined; blind: boolean },
  deployment: Deployment | undefined,
  observed: Status,
  context: HookContext,
): Promise<Size & { verdict?: Verdict }> {
  const { autoscaling } = spec;
  if (!autoscaling) return { replicas: spec.replicas ?? 1, status: undefined };
  const current = { replicas: deployment?.spec?.replicas ?? 0, status: observed.autoscaling };
  // Blind, a pool at zero would leave every job waiting.
  const atLeastOne = { ...current, replicas: Math.max(current.replicas, withinBounds(1, autoscaling)) };
  if (blind) return atLeastOne;
  if (!key) return { ...current, replicas: Math.max(current.replicas, withinBounds(0, autoscaling)) };

  const coder = context.coder.connect(targetOf(key.grant), {
    recent: context.recent,
    recentMs: QUEUE_POLL_MS,
  });
  const organizationID = key.record.organizationID ?? "";
  const queue = await attempt(
    Promise.all([
      coder.listJobs(organizationID, "pending"),
      coder.listJobs(organizationID, "running"),
      coder.listJobs(organizationID, "canceling"),
      withDaemons(coder, key.record),
    ]),
  );
  if (queue instanceof CoderError) return { ...atLeastOne, verdict: queueFault(queue) };
  const [pending, running, canceling, listed] = queue;
  const load = loadOf(
    listed?.key.tags ?? spec.tags ?? {},
    pending,
    [...running, ...canceling],
    listed?.daemons.map(({ id }) => id) ?? [],
  );
  const present = presentDaemons(listed?.daemons ?? [], observed.formerDaemons, deployment);
  const connected = Boolean(deployment?.status?.readyReplicas) && present.length > 0;
  return {
    ...sizeFor(autoscaling, { ...load, connected }, current, context.now),
    verdict: ready("FollowingQueue", "The pool follows the job queue."),
  };
}
