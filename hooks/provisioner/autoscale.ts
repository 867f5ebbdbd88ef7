// The pure decision of how many daemons the job queue calls for.
import { durationMs } from "../../src/kube/duration.ts";
import { timestamp } from "../../src/kube/objects.ts";
import type { Deployment } from "../../src/workload/deployment.ts";
import type { Job } from "./api.ts";
import type { Autoscaling, ScaleDownStep, ScalingStatus } from "./schema.ts";
import { minReplicasOf } from "./spec.ts";

/** Coder looks for scheduled builds once a minute, and the job that it queues takes us up to 20 s to see. */
const AWAKE_MS = 90_000;
/** A waking pool counts as ready for this long, so that its status does not flap at each wake. */
const WAKE_UP_MS = 3 * 60_000;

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
  /** One of its present pods has reached Coder. */
  connected: boolean;
  /** Its pod template gives a stopping daemon the time to finish any build. */
  hasLongGrace: boolean;
  /** It may still have pods of an earlier template, whose grace period is unknown. */
  isRolling: boolean;
}

/** No daemon of the pool has a job, or is about to take one. */
export function isIdle({ busy, pending }: Load): boolean {
  return !busy && pending === 0;
}

/** Coder does not show that a daemon is stopping, so the last job of such a daemon counts like any other. */
export function loadOf(
  tags: Tags,
  pending: readonly Job[],
  running: readonly Job[],
  daemonIDs: string[],
): Pick<Load, "pending" | "running" | "busy"> {
  const matching = (jobs: readonly Job[]) => jobs.filter((job) => takesJob(tags, job.tags));
  return {
    pending: matching(pending).length,
    running: matching(running).length,
    busy:
      running.some(({ worker_id }) => worker_id && daemonIDs.includes(worker_id)) ||
      matching(running).some(({ worker_id }) => !worker_id),
  };
}

export function withinBounds(replicas: number, settings: Autoscaling): number {
  return Math.min(settings.maxReplicas, Math.max(minReplicasOf(settings), replicas));
}

export interface Size {
  replicas: number;
  status: ScalingStatus | undefined;
}

/**
 * Coder queues no autostart or autostop unless it has just seen a matching daemon, so an empty queue does not show
 * that a pool at zero has no work. Such a pool starts one daemon at intervals, and keeps it until Coder has looked.
 */
function sleep(
  settings: Autoscaling,
  idle: ScalingStatus,
  before: Size["status"],
  connected: boolean,
  now: number,
): Size {
  const nextWake = timestamp(now + durationMs(settings.wakeInterval ?? "10m"));
  // An interval that was shortened applies at once.
  const wakeAt = before?.wakeAt && before.wakeAt < nextWake ? before.wakeAt : nextWake;
  if (now < Date.parse(wakeAt)) return { replicas: 0, status: { ...idle, wakeAt } };
  const scaleDownAt = before?.scaleDownAt ?? (connected ? timestamp(now + AWAKE_MS) : undefined);
  if (scaleDownAt && now >= Date.parse(scaleDownAt))
    return { replicas: 0, status: { ...idle, wakeAt: nextWake } };
  return { replicas: 1, status: { ...idle, wakeAt, scaleDownAt } };
}

/** The one daemon of a wake has had little time to connect, or is just being stopped. */
export function isWakingOrDozing(
  { replicas, status }: Size,
  deployment: Deployment | undefined,
  now: number,
): boolean {
  if (!deployment || !status?.wakeAt) return false;
  if (replicas === 0) return Boolean(deployment.spec?.replicas || deployment.status?.replicas);
  return now < Date.parse(status.wakeAt) + WAKE_UP_MS;
}

/**
 * When the pool may shrink to which size, earliest first. Each daemon must have been surplus for the whole delay, so a
 * need that has risen again raises the steps that were below it.
 */
function nextSteps(before: readonly ScaleDownStep[], next: ScaleDownStep, replicas: number): ScaleDownStep[] {
  return [...before, next]
    .map((step) => ({ ...step, replicas: Math.max(step.replicas, next.replicas) }))
    .filter(
      (step, index, steps) => step.replicas < Math.min(replicas, steps[index - 1]?.replicas ?? replicas),
    );
}

/**
 * Grows at once, and shrinks after the delay. Kubernetes chooses which pod stops, and may choose a busy one. So a pool
 * whose pods might not have the time to finish a build shrinks only while it is idle.
 */
export function sizeFor(settings: Autoscaling, load: Load, current: Size, now: number): Size {
  const wanted = withinBounds(load.pending + load.running, settings);
  const status = { pendingJobs: load.pending, runningJobs: load.running };
  const sleeps = (before: Size["status"]) => sleep(settings, status, before, load.connected, now);
  if (wanted === 0 && !load.busy && (current.replicas === 0 || current.status?.wakeAt))
    return sleeps(current.status);
  const mayStop = !load.busy || (load.hasLongGrace && !load.isRolling);
  const allowed = mayStop ? Math.min(current.replicas, settings.maxReplicas) : current.replicas;
  if (wanted >= allowed || !(load.hasLongGrace || isIdle(load)))
    return { replicas: Math.max(wanted, allowed), status };

  const next = { replicas: wanted, at: timestamp(now + durationMs(settings.scaleDownDelay ?? "5m")) };
  const steps = nextSteps(current.status?.scaleDownSteps ?? [], next, allowed);
  const replicas = steps.findLast(({ at }) => mayStop && now >= Date.parse(at))?.replicas ?? allowed;
  if (replicas === 0) return sleeps(undefined);
  const ahead = steps.filter((step) => step.replicas < replicas);
  return {
    replicas,
    status: { ...status, ...(ahead[0] && { scaleDownAt: ahead[0].at, scaleDownSteps: ahead }) },
  };
}
