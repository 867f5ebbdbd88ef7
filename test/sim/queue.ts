// Coder's job queue, and what an autoscaled pool must make of it.
import { patch } from "./actions.ts";
import { appliedEntry } from "./kinds/shared.ts";
import { pickFrom } from "./people.ts";
import { describe, isDeleting, recordsOf } from "./records.ts";

/** A pool may act on a read of the queue that is 10 s old, and whose answer took up to 4 s. */
const SEEN_WITHIN_MS = 14_000;

/** The simulated pools differ in one tag at most. */
const suits = (job, key) => job.organization_id === key.organization && job.tags.pool === key.tags.pool;

export class Queue {
  #sim;
  /** Each is `{ coder, job, lastsMs }`. */
  #waiting = [];
  /** By pod: its Coder and daemon, and the job that it is running. */
  #workers = new Map();

  constructor(sim) {
    this.#sim = sim;
  }

  /** A job that lasts for ever ends with its pod. */
  add({ coder, thing: { organization, tags } }, lastsMs) {
    this.#waiting.push({ coder, job: coder.person.queueJob({ organization, tags }), lastsMs });
    this.#dispatch();
  }

  join(pod, coder, daemon) {
    this.#workers.set(pod, { coder, daemon });
    this.#sim.clock.after(0, () => this.#dispatch());
  }

  hasJob(pod) {
    return this.#workers.get(pod)?.job !== undefined;
  }

  leave(pod) {
    const worker = this.#workers.get(pod);
    if (worker?.job) worker.coder.person.finishJob(worker.job);
    this.#workers.delete(pod);
  }

  #dispatch() {
    const { clock } = this.#sim;
    for (const [pod, worker] of this.#workers) {
      const { coder, daemon } = worker;
      if (worker.job || pod.phase !== "running" || !coder.keys.includes(daemon.key)) continue;
      const next = this.#waiting.findIndex((each) => each.coder === coder && suits(each.job, daemon.key));
      if (next < 0) continue;
      const [{ job, lastsMs }] = this.#waiting.splice(next, 1);
      coder.person.startJob(job, daemon);
      Object.assign(worker, { job, since: clock.now() });
      if (lastsMs === Infinity) continue;
      clock.after(lastsMs, () => {
        coder.person.finishJob(job);
        worker.job = undefined;
        if (this.#workers.get(pod) === worker) this.#sim.pods.finish(pod);
        this.#dispatch();
      });
    }
  }

  #busyOn(keyID) {
    return [...this.#workers.values()].filter(({ job, daemon }) => job && daemon.key.id === keyID);
  }

  /** A response never grows a pool beyond its maximum, and never shrinks it under a job that it could have seen. */
  checkAnswer({ object, body, answer, startedAt }) {
    const { autoscaling } = object.spec ?? {};
    if (!autoscaling || isDeleting(object)) return;
    const [observed] = Object.values(body.children?.["Deployment.apps/v1"] ?? {});
    const before = observed?.spec.replicas ?? 0;
    const after = answer.children?.find(({ kind }) => kind === "Deployment")?.spec.replicas ?? before;
    const what = `${describe(object)} went from ${before} to ${after} pods`;
    if (after !== before) this.#sim.count("scaled", after > before ? "up" : "down");
    if (after > Math.max(before, autoscaling.maxReplicas))
      this.#sim.violate("scaled", `${what}, above its maximum`);
    // A pool also stops, by design, so that its key can give up its name.
    const records = [...recordsOf(object), ...recordsOf({ ...object, status: answer.status })];
    if (after >= before || records.some(({ state }) => state !== "applied")) return;
    if (this.#busyOn(records[0]?.id).some(({ since }) => since < startedAt - SEEN_WITHIN_MS))
      this.#sim.violate("scaled", `${what} while one of them had a job`);
  }

  /** How many pods a pool must have at rest. It may keep more while one has a job, since any of them could be stopped. */
  wantedPods({ metadata, spec: { autoscaling } }, { coder, thing }) {
    const jobs = coder.jobs.filter((job) => ["pending", "running"].includes(job.status) && suits(job, thing));
    const wanted = Math.min(autoscaling.maxReplicas, Math.max(autoscaling.minReplicas, jobs.length));
    if (this.#busyOn(thing.id).length === 0) return wanted;
    const deployment = this.#sim.store.get("Deployment", metadata.namespace, `provisioner-${metadata.name}`);
    return Math.max(wanted, deployment?.spec.replicas ?? 0);
  }
}

export const someAutoscaling = (random) => ({
  minReplicas: random.pick([0, 1]),
  maxReplicas: random.int(1, 3),
  scaleDownDelay: random.pick(["10s", "30s"]),
});

const somePool = (sim) => pickFrom(sim, sim.store.list("CoderProvisioner"));

export const ON_QUEUE = {
  "queue jobs": [
    70,
    (sim) => {
      const entry = appliedEntry(sim, somePool(sim));
      if (!entry) return undefined;
      const count = sim.random.int(1, 4);
      for (let left = count; left > 0; left--)
        sim.queue.add(entry, sim.random.pick([3000, 20_000, 70_000, Infinity]));
      return `${count} for ${entry.name}`;
    },
  ],
  "change a pool's bounds": [
    12,
    (sim) => {
      const pool = somePool(sim);
      return pool && patch(sim, pool, { spec: { autoscaling: someAutoscaling(sim.random) } });
    },
  ],
};
