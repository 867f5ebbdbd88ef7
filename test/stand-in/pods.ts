import type { Clock } from "../../src/coder/clock.ts";
import { equal, type Fields } from "./json.ts";
import type { MemoryStore } from "./memory-store.ts";
import { readEnv } from "./pod-env.ts";
import { deploymentStatus, isRolledOut, planRollout, type Progress } from "./rollout.ts";
import type { KubeObject } from "./store.ts";

export interface Pod {
  readonly name: string;
  readonly uid: string;
  readonly namespace: string;
  readonly deployment: string;
  readonly template: Fields;
  /** `waiting` lacks a Secret's key or is stalled; `crashed` is backing off. Only `running` is ready. */
  phase: "starting" | "waiting" | "running" | "crashed" | "terminating" | "gone";
  /** As read when its container last started. */
  env: Record<string, string>;
  restarts: number;
}

export interface PodsOptions {
  store: MemoryStore;
  clock: Clock;
  /** Milliseconds until a container starts; 1000 by default. */
  startDelay?(pod: Pod): number;
  /** Milliseconds until the Deployment controller reacts; 10 by default. */
  controllerDelay?(): number;
  /** A container starts with `pod.env`. Return false if it exits at once: it is tried again with backoff. */
  started?(pod: Pod): boolean | void;
  /** SIGTERM. Return for how many milliseconds it stays busy (Infinity: until `finish`); the grace period cuts that short. */
  terminating?(pod: Pod): number | void;
  /** A container that had started has ended. `killed` means that its grace period ran out. */
  stopped?(pod: Pod, why: "exited" | "killed" | "crashed"): void;
}

interface Workload {
  deployment: KubeObject;
  deleted: boolean;
  pods: Set<Pod>;
  due: boolean;
  progress: Progress;
  template?: Fields;
  cancelDeadline?: () => void;
}

/** Plays the Deployment controller and the kubelet. Pods are not stored objects. */
export class Pods {
  readonly #options: PodsOptions;
  readonly #workloads = new Map<string, Workload>();
  readonly #pods = new Map<Pod, { workload: Workload; cancel?: () => void }>();
  #stalled: (pod: Pod) => boolean = () => false;
  #serial = 0;

  constructor(options: PodsOptions) {
    this.#options = options;
    for (const deployment of options.store.list("Deployment")) this.#observe(deployment, false);
    options.store.onWrite(({ verb, object }) => {
      if (object.kind === "Deployment" && verb !== "status") this.#observe(object, verb === "delete");
      else if (object.kind === "Secret" || object.kind === "ConfigMap") this.#wakeWaiting();
    });
  }

  /** Every pod that is not gone, terminating ones too. */
  list(namespace?: string, deployment?: string): Pod[] {
    return [...this.#pods.keys()].filter(
      (pod) => (!namespace || pod.namespace === namespace) && (!deployment || pod.deployment === deployment),
    );
  }

  /** While stalled, new pods do not start, as when an image cannot be pulled. Those that have run still restart. */
  stall(stalled: boolean | ((pod: Pod) => boolean)): void {
    this.#stalled = typeof stalled === "boolean" ? () => stalled : stalled;
    this.#wakeWaiting();
  }

  /** Its container dies, and starts again in the same pod with the Secrets as they are then. */
  restart(pod: Pod): void {
    if (pod.phase === "terminating") return this.#end(pod, "crashed");
    if (pod.phase !== "running") return;
    this.#backOff(pod);
    this.#options.stopped?.(pod, "crashed");
  }

  /** Deletes the pod gracefully; its Deployment makes another. */
  evict(pod: Pod): void {
    if (pod.phase === "terminating" || pod.phase === "gone") return;
    if (pod.phase !== "running") return this.#end(pod);
    this.#enter(pod, "terminating");
    const grace = pod.template.spec.terminationGracePeriodSeconds * 1000;
    const busy = this.#options.terminating?.(pod) ?? 0;
    this.#later(pod, Math.min(busy, grace), () => this.#end(pod, busy > grace ? "killed" : "exited"));
  }

  /** A terminating pod has finished its work. */
  finish(pod: Pod): void {
    if (pod.phase === "terminating") this.#end(pod, "exited");
  }

  #observe(deployment: KubeObject, deleted: boolean): void {
    const uid = deployment.metadata.uid!;
    const workload = this.#workloads.get(uid) ?? {
      deployment,
      deleted,
      pods: new Set(),
      due: false,
      progress: "rolling",
    };
    workload.deployment = deployment;
    workload.deleted = deleted || deployment.metadata.deletionTimestamp !== undefined;
    if (deleted) this.#workloads.delete(uid);
    else this.#workloads.set(uid, workload);
    this.#review(workload);
  }

  #review(workload: Workload): void {
    if (workload.due) return;
    workload.due = true;
    this.#options.clock.after(this.#options.controllerDelay?.() ?? 10, () => {
      if (workload.deleted) for (const pod of workload.pods) this.evict(pod);
      else this.#roll(workload);
      workload.due = false;
    });
  }

  #counted({ pods, deployment }: Workload) {
    return [...pods]
      .filter((pod) => pod.phase !== "terminating")
      .map((pod) => ({
        pod,
        ready: pod.phase === "running",
        updated: equal(pod.template, deployment.spec.template),
      }));
  }

  #roll(workload: Workload): void {
    const { spec, metadata } = workload.deployment;
    // Kubernetes still scales a paused Deployment, on the template that its pods have. This one leaves its pods alone.
    for (let changed = !spec.paused; changed;) {
      const counted = this.#counted(workload);
      const { remove, create } = planRollout(spec, counted, workload.pods.size - counted.length);
      for (const { pod } of remove) this.evict(pod);
      for (let i = 0; i < create; i++) this.#create(workload);
      changed = remove.length + create > 0;
    }
    const counted = this.#counted(workload);
    this.#trackProgress(workload, isRolledOut(spec, counted));
    const live = this.#options.store.get("Deployment", metadata.namespace, metadata.name);
    if (live && !workload.deleted)
      this.#options.store.setStatus(live, deploymentStatus(workload.deployment, counted, workload.progress));
  }

  /** The deadline runs from the template's change; Kubernetes also restarts it whenever a pod gets ready. */
  #trackProgress(workload: Workload, rolledOut: boolean): void {
    const { template, progressDeadlineSeconds } = workload.deployment.spec;
    if (!rolledOut && template === workload.template) return;
    workload.template = template;
    workload.progress = rolledOut ? "done" : "rolling";
    workload.cancelDeadline?.();
    if (rolledOut) return;
    workload.cancelDeadline = this.#options.clock.after(progressDeadlineSeconds * 1000, () => {
      workload.progress = "overdue";
      this.#review(workload);
    });
  }

  #create(workload: Workload): void {
    const { metadata, spec } = workload.deployment;
    const pod: Pod = {
      name: `${metadata.name}-${++this.#serial}`,
      uid: `00000000-0000-4000-8000-${String(this.#serial).padStart(12, "0")}`,
      namespace: metadata.namespace!,
      deployment: metadata.name,
      template: spec.template,
      phase: "starting",
      env: {},
      restarts: 0,
    };
    workload.pods.add(pod);
    this.#pods.set(pod, { workload });
    this.#options.store.holdForeground(metadata.uid!, true);
    this.#startSoon(pod);
  }

  #startSoon(pod: Pod): void {
    pod.phase = "starting";
    this.#later(pod, this.#options.startDelay?.(pod) ?? 1000, () => this.#start(pod));
  }

  #start(pod: Pod): void {
    const env = pod.restarts === 0 && this.#stalled(pod) ? undefined : readEnv(this.#options.store, pod);
    if (!env) return void (pod.phase = "waiting");
    pod.env = env;
    if (this.#options.started?.(pod) === false) this.#backOff(pod);
    else this.#enter(pod, "running");
  }

  #backOff(pod: Pod): void {
    this.#enter(pod, "crashed");
    const wait = pod.restarts === 0 ? 1000 : Math.min(5000 * 2 ** pod.restarts, 300_000);
    pod.restarts++;
    this.#later(pod, wait, () => this.#start(pod));
  }

  #wakeWaiting(): void {
    for (const pod of this.#pods.keys()) if (pod.phase === "waiting") this.#startSoon(pod);
  }

  #end(pod: Pod, why?: "exited" | "killed" | "crashed"): void {
    const { workload, cancel } = this.#pods.get(pod)!;
    cancel?.();
    this.#enter(pod, "gone");
    this.#pods.delete(pod);
    workload.pods.delete(pod);
    this.#options.store.holdForeground(workload.deployment.metadata.uid!, workload.pods.size > 0);
    if (why) this.#options.stopped?.(pod, why);
  }

  #enter(pod: Pod, phase: Pod["phase"]): void {
    pod.phase = phase;
    this.#review(this.#pods.get(pod)!.workload);
  }

  #later(pod: Pod, ms: number, run: () => void): void {
    const state = this.#pods.get(pod);
    state?.cancel?.();
    if (state) state.cancel = this.#options.clock.after(ms, run);
  }
}
