import type { Fields } from "./json.ts";

/** What the Deployment controller knows of a pod. Terminating pods are never among them. */
export interface Counted {
  updated: boolean;
  ready: boolean;
}

function bounds({ replicas, strategy }: Fields): { surge: number; leastReady: number } {
  const amount = (value: number | string = 0, round: (exact: number) => number) =>
    typeof value === "number" ? value : round((Number.parseInt(value) * replicas) / 100);
  const surge = amount(strategy.rollingUpdate?.maxSurge, Math.ceil);
  const unavailable = amount(strategy.rollingUpdate?.maxUnavailable, Math.floor);
  return {
    surge,
    leastReady: replicas - (strategy.rollingUpdate && !surge && !unavailable ? 1 : unavailable),
  };
}

const unreadyFirst = <P extends Counted>(pods: P[]) =>
  pods.toSorted((a, b) => Number(a.ready) - Number(b.ready));

/** One step of a rollout: which pods to terminate, and how many to create. */
export function planRollout<P extends Counted>(
  spec: Fields,
  pods: P[],
  terminating: number,
): { remove: P[]; create: number } {
  const updated = unreadyFirst(pods.filter((pod) => pod.updated));
  const old = unreadyFirst(pods.filter((pod) => !pod.updated));
  const missing = spec.replicas - updated.length;
  const remove = updated.splice(0, Math.max(-missing, 0));
  if (spec.strategy.type === "Recreate") {
    return { remove: [...remove, ...old], create: old.length + terminating > 0 ? 0 : Math.max(missing, 0) };
  }
  const { surge, leastReady } = bounds(spec);
  const spare = old.length + updated.filter((pod) => pod.ready).length - leastReady;
  remove.push(...old.slice(0, Math.max(spare, 0)));
  const room = spec.replicas + surge - (pods.length - remove.length);
  return { remove, create: Math.max(Math.min(missing, room), 0) };
}

export const isRolledOut = (spec: Fields, pods: Counted[]) =>
  pods.length === spec.replicas && pods.every((pod) => pod.updated && pod.ready);

const PROGRESS = {
  done: { status: "True", reason: "NewReplicaSetAvailable" },
  rolling: { status: "True", reason: "ReplicaSetUpdated" },
  overdue: { status: "False", reason: "ProgressDeadlineExceeded" },
};

export type Progress = keyof typeof PROGRESS;

/** Kubernetes leaves out a count of zero. */
export function deploymentStatus({ metadata, spec }: Fields, pods: Counted[], progress: Progress): Fields {
  const ready = pods.filter((pod) => pod.ready).length;
  const available = ready >= bounds(spec).leastReady;
  return {
    availableReplicas: ready || undefined,
    conditions: [
      {
        reason: available ? "MinimumReplicasAvailable" : "MinimumReplicasUnavailable",
        status: available ? "True" : "False",
        type: "Available",
      },
      { ...PROGRESS[progress], type: "Progressing" },
    ],
    observedGeneration: metadata.generation,
    readyReplicas: ready || undefined,
    replicas: pods.length || undefined,
    unavailableReplicas: pods.length - ready || undefined,
    updatedReplicas: pods.filter((pod) => pod.updated).length || undefined,
  };
}
