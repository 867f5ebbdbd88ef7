// The pure decision of how many daemons the job queue calls for.
import type { Job } from "../../src/coder/types.ts";
import { durationMs } from "../../src/kube/duration.ts";
import { timestamp } from "../../src/kube/objects.ts";
import type { Autoscaling, ScalingStatus } from "./schema.ts";

type Tags = Readonly<Record<string, string>>;

/**
 * A daemon has its key's tags, without those whose value is empty. Coder adds `scope` and `owner`, and since a key
 * has no user, its owner is empty.
 */
function effective(tags: Tags): Tags {
  const kept = Object.fromEntries(Object.entries(tags).filter(([, value]) => value !== ""));
  return { ...kept, scope: tags.scope === "user" ? "user" : "organization", owner: "" };
}

function isUntagged(tags: Tags): boolean {
  return Object.keys(tags).length === 2 && tags.scope === "organization" && tags.owner === "";
}

/** Coder's own rule. Its `tags` filter works the other way round, so it would miss jobs. */
export function takesJob(keyTags: Tags, jobTags: Tags): boolean {
  const daemon = effective(keyTags);
  if (isUntagged(jobTags)) return isUntagged(daemon);
  return Object.entries(jobTags).every(([name, value]) => daemon[name] === value);
}

export interface Load {
  pending: number;
  running: number;
  /** One of this pool's own daemons has a job. */
  busy: boolean;
}

export function loadOf(
  tags: Tags,
  pending: readonly Job[],
  running: readonly Job[],
  daemonIDs: string[],
): Load {
  const matching = (jobs: readonly Job[]) => jobs.filter((job) => takesJob(tags, job.tags));
  return {
    pending: matching(pending).length,
    running: matching(running).length,
    busy:
      running.some(({ worker_id }) => worker_id && daemonIDs.includes(worker_id)) ||
      matching(running).some(({ worker_id }) => !worker_id),
  };
}

export function withinBounds(replicas: number, { minReplicas = 0, maxReplicas }: Autoscaling): number {
  return Math.min(maxReplicas, Math.max(minReplicas, replicas));
}

export interface Size {
  replicas: number;
  status: ScalingStatus | undefined;
}

/**
 * Grows at once. Shrinks only after the delay has passed with no daemon busy and no job about to start: Kubernetes
 * chooses which pod stops, and a build may outlast the grace period.
 */
export function sizeFor(settings: Autoscaling, load: Load, current: Size, now: number): Size {
  const wanted = withinBounds(load.pending + load.running, settings);
  const status = { pendingJobs: load.pending, runningJobs: load.running };
  if (load.busy) return { replicas: Math.max(wanted, current.replicas), status };
  const allowed = Math.min(current.replicas, settings.maxReplicas);
  if (wanted >= allowed || load.pending > 0) return { replicas: Math.max(wanted, allowed), status };
  const scaleDownAt =
    current.status?.scaleDownAt ?? timestamp(now + durationMs(settings.scaleDownDelay ?? "5m"));
  if (now >= Date.parse(scaleDownAt)) return { replicas: wanted, status };
  return { replicas: allowed, status: { ...status, scaleDownAt } };
}
