// Reads from Coder what the pool is doing: its daemons, and the jobs that wait for them.
import type { OperatorToken } from "../../src/access/operator-token.ts";
import type { CoderClient } from "../../src/coder/client.ts";
import { attempt, CoderError } from "../../src/coder/errors.ts";
import { connectWith } from "../../src/controller/connections.ts";
import { permanentFailure } from "../../src/controller/permanent-failures.ts";
import { ready, type Result, stalled, unanswered } from "../../src/kube/conditions.ts";
import { refOf } from "../../src/ledger/evidence.ts";
import type { Outcome } from "../../src/ledger/input.ts";
import type { ResourceRef } from "../../src/ledger/steps.ts";
import { hasOnlyNewPods } from "../../src/workload/deployment.ts";
import { type Daemon, type Job, type JobStatus, listJobs } from "./api.ts";
import { isIdle, loadOf, type Size, sizeFor, withinBounds } from "./autoscale.ts";
import { podsOf } from "./children.ts";
import { presentDaemons } from "./daemons.ts";
import { hasLongGrace } from "./grace.ts";
import { withDaemons } from "./keys.ts";
import type { PoolState } from "./reconciler.ts";
import { graceSecondsOf, LONGEST_BUILD_SECONDS } from "./spec.ts";
import { parseStatus } from "./stored-ledger.ts";

/** A job should not wait long for a pool at zero. Replicas still share one read per organization. */
export const QUEUE_POLL_MS = 10_000;

export type PoolSize = Size & {
  result?: Result;
  /** The queue was read, and shows no work for the pool's daemons. */
  idle?: boolean;
};

export interface PoolActivity {
  /** The daemons that Coder lists on the pods' key. Undefined if it could not be asked. */
  listed: readonly Daemon[] | undefined;
  /** That is only because Coder failed to answer. */
  readFailed: boolean;
  size: PoolSize;
}

/** The next key is not just a moment away. */
function isHeldUp(outcome: Outcome): boolean {
  return outcome.state === "working" ? outcome.step === "rollout" : outcome.state !== "stale-view";
}

/** The key that the pods run on. While its replacement is held up, the old key still takes jobs. */
function liveKeyOf(
  { owned: { outcome, published }, ownership: { given } }: PoolState,
  { url, deploymentID }: OperatorToken,
): ResourceRef | undefined {
  if (given?.key) return { id: given.key.id, organization: given.key.organizationID };
  if (outcome.state === "current") return refOf(outcome.record);
  const isHere = published?.record.coderURL === url && published.record.deploymentID === deploymentID;
  return isHere && isHeldUp(outcome) ? refOf(published.record) : undefined;
}

function queueFault(error: CoderError): Result {
  const message = `The job queue cannot be read, so the pool keeps its size: ${error.message}`;
  return error.kind === "absent" || error.kind === "forbidden"
    ? stalled(
        "JobQueueForbidden",
        `${message}. Give the control plane's token the role organization-template-admin.`,
      )
    : (permanentFailure(error.message) ?? unanswered("JobQueueUnavailable", message));
}

async function readLoad(coder: CoderClient, key: ResourceRef, { input, checked }: PoolState) {
  const jobs = (status: JobStatus) => listJobs(coder, key.organization ?? "", status);
  const [pending, running, canceling, listed] = await Promise.all([
    jobs("pending"),
    jobs("running"),
    jobs("canceling"),
    withDaemons(coder, key),
  ]);
  const { daemons = [], key: { tags = {} } = checked.spec } = listed ?? {};
  const { deployment } = podsOf(input);
  const present = presentDaemons(daemons, parseStatus(input.parent).formerDaemons, deployment);
  // Nobody has admitted the tags in the spec of a pool on a given key, so without that key it is shown no jobs.
  const shown = (all: readonly Job[]) => (checked.given && !listed ? [] : all);
  const load = loadOf(
    tags,
    shown(pending),
    shown([...running, ...canceling]),
    daemons.map(({ id }) => id),
  );
  const connected = Boolean(deployment?.status?.readyReplicas) && present.length > 0;
  const isRolling = !deployment || !hasOnlyNewPods(deployment);
  // Without its key, Coder lists none of the pool's daemons, so any job may be on one of them.
  const busy = load.busy || (!listed && running.length + canceling.length > 0);
  return { ...load, busy, connected, isRolling, hasLongGrace: hasLongGrace(checked.spec, deployment) };
}

async function sizePool(state: PoolState, key: ResourceRef | undefined): Promise<PoolSize> {
  const { input, owned } = state;
  const { spec, operatorToken } = state.checked;
  const { autoscaling } = spec;
  if (!autoscaling) return { replicas: spec.replicas ?? 1, status: undefined };
  const current = {
    replicas: podsOf(input).deployment?.spec?.replicas ?? 0,
    status: parseStatus(input.parent).autoscaling,
  };
  const atLeast = (replicas: number) => ({
    ...current,
    replicas: Math.max(current.replicas, withinBounds(replicas, autoscaling)),
  });
  // A pool at zero that cannot see the queue would leave every job waiting.
  if (!operatorToken || !key)
    return atLeast(!operatorToken || (owned.published && isHeldUp(owned.outcome)) ? 1 : 0);
  const { coder } = connectWith(operatorToken, input.context, { recentMs: QUEUE_POLL_MS });
  const load = await attempt(readLoad(coder, key, state));
  if (load instanceof CoderError) return { ...atLeast(1), result: queueFault(load) };
  const caveat =
    graceSecondsOf(spec) < LONGEST_BUILD_SECONDS
      ? ` It shrinks only while it is idle, since spec.terminationGracePeriodSeconds is below ${LONGEST_BUILD_SECONDS}.`
      : "";
  return {
    ...sizeFor(autoscaling, load, current, input.context.now),
    idle: isIdle(load),
    result: ready("FollowingQueue", `The pool follows the job queue.${caveat}`),
  };
}

async function listDaemons({ input, checked: { operatorToken } }: PoolState, key: ResourceRef | undefined) {
  if (!key || !operatorToken) return undefined;
  const { connectedDaemons, formerDaemons } = parseStatus(input.parent);
  if (!podsOf(input).deployment?.status?.readyReplicas && !connectedDaemons && !formerDaemons) return [];
  const listed = await attempt(withDaemons(connectWith(operatorToken, input.context).coder, key));
  return listed instanceof CoderError ? listed : listed?.daemons;
}

export async function observePool(state: PoolState): Promise<PoolActivity> {
  const { operatorToken } = state.checked;
  const { given } = state.ownership;
  const key = operatorToken && liveKeyOf(state, operatorToken);
  const [listed, size] = await Promise.all([listDaemons(state, key), sizePool(state, key)]);
  if (listed instanceof CoderError) return { listed: undefined, readFailed: listed.kind === "unknown", size };
  return { listed, readFailed: (given ?? state.owned).result?.unanswered === true, size };
}
