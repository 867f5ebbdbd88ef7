// Coder's job queue, and what an autoscaled pool must make of it.
import { isDeepStrictEqual } from "node:util";
import { patch } from "./actions.ts";
import { appliedEntry } from "./kinds/shared.ts";
import { pickFrom } from "./people.ts";
import { describe, isDeleting, live, recordsOf, verdictOf } from "./records.ts";

/** A pool may act on a read of the queue that is 10 s old, and whose answer took up to 4 s. */
const SEEN_WITHIN_MS = 14_000;
/** The documented promise: no scaling cuts off a build that is shorter than this. */
const LONGEST_BUILD_SECONDS = 24 * 60 * 60;
/** How long an endless job goes on once its pod is told to stop. That is beyond every short grace period in a spec. */
const LAST_JOB_MS = 70_000;
/** The default `wakeInterval`, a poll of the queue, and replicas' clocks. */
const WAKES_WITHIN_MS = 10 * 60_000 + 30_000;

const graceOf = (template) => template.spec.terminationGracePeriodSeconds;
const withoutGrace = (template) => ({
  ...template,
  spec: { ...template.spec, terminationGracePeriodSeconds: 0 },
});
const lastApplied = ({ metadata }) =>
  JSON.parse(metadata.annotations["metacontroller.k8s.io/last-applied-configuration"]);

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

  /** How long a pod that is told to stop stays busy at most. */
  busyMs(pod) {
    return this.#workers.get(pod)?.job ? LAST_JOB_MS : 0;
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

  /** The workers on a key whose job might be cut off if their pod were told to stop now. */
  #exposedOn(keyID) {
    return [...this.#workers]
      .filter(([{ phase, template }]) => phase === "running" && graceOf(template) < LONGEST_BUILD_SECONDS)
      .map(([, worker]) => worker)
      .filter(({ job, daemon }) => job && daemon.key.id === keyID);
  }

  #deploymentOf({ metadata }) {
    return this.#sim.store.get("Deployment", metadata.namespace, `provisioner-${metadata.name}`);
  }

  /**
   * A response never grows a pool beyond its maximum. Nor does it shrink the pool, or replace its pods for a longer
   * grace period, while that could cut off a job that it could have seen, whichever pod Kubernetes then chooses.
   */
  checkAnswer({ object, body, answer, startedAt }) {
    const { autoscaling } = object.spec ?? {};
    if (!autoscaling || isDeleting(object)) return;
    const [observed] = Object.values(body.children?.["Deployment.apps/v1"] ?? {});
    const wanted = answer.children?.find(({ kind }) => kind === "Deployment");
    const before = observed?.spec.replicas ?? 0;
    const after = wanted?.spec.replicas ?? before;
    const what = `${describe(object)} went from ${before} to ${after} pods`;
    if (after !== before) this.#sim.count("scaled", after > before ? "up" : "down");
    if (after > Math.max(before, autoscaling.maxReplicas))
      this.#sim.violate("scaled", `${what}, above its maximum`);
    // A pool also stops, by design, so that its key can give up its name.
    const records = [...recordsOf(object), ...recordsOf({ ...object, status: answer.status })];
    if (!observed || !wanted || records.some(({ state }) => state !== "applied")) return;
    if (after < before && answer.status.autoscaling?.runningJobs > 0)
      this.#sim.count("scaled", "down under load");
    if (!this.#exposedOn(records[0]?.id).some(({ since }) => since < startedAt - SEEN_WITHIN_MS)) return;
    // These pods may be of a template that the request did not show. The API server then refuses the response's update.
    const isStale = this.#deploymentOf(object)?.metadata.generation !== observed.metadata.generation;
    if (isStale && graceOf(observed.spec.template) >= LONGEST_BUILD_SECONDS) return;
    if (after < before) this.#sim.violate("scaled", `${what}, which could cut off a build`);
    const [from, to] = [lastApplied(observed).spec.template, wanted.spec.template];
    const isSame = isDeepStrictEqual(withoutGrace(from), withoutGrace(JSON.parse(JSON.stringify(to))));
    if (before > 0 && isSame && graceOf(to) > graceOf(from))
      this.#sim.violate("cut off", `${describe(object)} replaced busy pods only for a longer grace period`);
  }

  /** How many pods a pool must have at rest. It may keep more only while stopping one could cut off a job. */
  wantedPods(pool, { coder, thing }) {
    const { autoscaling } = pool.spec;
    const jobs = coder.jobs.filter((job) => ["pending", "running"].includes(job.status) && suits(job, thing));
    const wanted = Math.min(autoscaling.maxReplicas, Math.max(autoscaling.minReplicas, jobs.length));
    if (this.#exposedOn(thing.id).length === 0) return wanted;
    return Math.max(wanted, this.#deploymentOf(pool)?.spec.replicas ?? 0);
  }

  /** Once all has settled, skips to when a pool at zero is due, and watches it run a daemon for Coder's scheduler. */
  async watchWake() {
    const sim = this.#sim;
    const { clock, metacontroller } = sim;
    const pools = sim.store.list("CoderProvisioner");
    // A key that is replaced during the wake would roll the pod.
    const pool = pools.find(
      (each) =>
        verdictOf(each)?.reason === "ScaledToZero" && each.spec.autoscaling && !each.spec.key.rotateAfter,
    );
    if (!pool || pools.some(isDeleting) || sim.breakages.length > 0) return;
    const { id } = appliedEntry(sim, pool).thing;
    const isAwake = () =>
      [...this.#workers].some(([{ phase }, { daemon }]) => phase === "running" && daemon.key.id === id);
    const fail = (what) => sim.violate("off schedule", `${describe(pool)} ${what}`);
    metacontroller.stop();
    // A wake that starts minutes late is no longer routine, so the time that the pool has already slept counts.
    const dueInMs = Date.parse(pool.status.autoscaling.wakeAt) - clock.now() + 30_000;
    await clock.run(Math.min(WAKES_WITHIN_MS, dueInMs));
    await metacontroller.start();
    if (!(await clock.runUntil(isAwake, 30_000))) return fail("does not wake from zero");
    // Coder looks for scheduled builds once a minute.
    if (await clock.runUntil(() => !isAwake() || verdictOf(live(sim, pool)).type !== "Ready", 60_000))
      return fail("does not stay awake and Ready for a minute");
    sim.count("scaled", "awake from zero");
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
  "change a pool's grace period": [
    12,
    (sim) => {
      const pool = somePool(sim);
      const terminationGracePeriodSeconds = sim.random.pick([null, null, 20]);
      return pool && patch(sim, pool, { spec: { terminationGracePeriodSeconds } });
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
