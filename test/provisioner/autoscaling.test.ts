import { expect, test } from "vitest";
import { takesJob } from "../../hooks/provisioner/autoscale.ts";
import { credential, provisioner } from "../support/manifests.ts";
import { MINUTE, SECOND, World } from "../support/world.ts";
import { addPlane, buildOn, deploymentOf, edit, EXACT, KIND, running, statusOf } from "./pool.ts";

const TAGS = { cloud: "aws", gpu: "yes" };
const SHORT_GRACE = { terminationGracePeriodSeconds: 600 };
const pool = (autoscaling = {}, spec = {}) =>
  running({
    ...spec,
    tags: TAGS,
    autoscaling: { minReplicas: 0, maxReplicas: 3, scaleDownDelay: "2m", ...autoscaling },
  });
const size = (world) => deploymentOf(world).spec.replicas;
const queue = (coder, count, tags = { cloud: "aws" }) =>
  Array.from({ length: count }, () => coder.person.queueJob({ tags }));

test.each([
  [{}, {}, true],
  [{ scope: "organization" }, {}, true],
  [{ a: "1" }, {}, false],
  [{ a: "" }, {}, true],
  [{ a: "", b: "2" }, { b: "2" }, true],
  [{ a: "1", b: "2" }, { a: "1" }, true],
  [{ a: "1" }, { a: "1", b: "2" }, false],
  [{ a: "1" }, { a: "2" }, false],
  [{}, { scope: "user", owner: "someone" }, false],
])("a key with %j takes a job with %j: %s", (key, job, takes) => {
  expect(takesJob(key, { scope: "organization", owner: "", ...job })).toBe(takes);
});

test("the pool goes from zero to its load, up to its maximum, and back, on one key", async () => {
  const { world, coder, first } = await pool();
  expect([world.state(KIND, "p"), size(world)]).toEqual(["Ready: ScaledToZero", 0]);
  // More than Coder's default page of other pools' jobs comes after ours.
  const jobs = queue(coder, 2);
  queue(coder, 60, { cloud: "gcp" });
  queue(coder, 1, {});
  await world.run(25_000);
  expect([size(world), statusOf(world).autoscaling]).toEqual([2, { pendingJobs: 2, runningJobs: 0 }]);
  jobs.push(...queue(coder, 5));
  await world.run(25_000);
  expect(size(world)).toBe(3);

  for (const job of jobs) coder.person.finishJob(job);
  await world.run(110_000);
  expect(size(world)).toBe(3);
  await world.run(MINUTE);
  expect([world.state(KIND, "p"), size(world), coder.keys]).toEqual(["Ready: ScaledToZero", 0, [first]]);
});

test("with a short grace period, a build of its own keeps the pool from shrinking, but another pool's does not", async () => {
  const { world, coder, first } = await pool({}, SHORT_GRACE);
  expect(world.condition(KIND, "p", "Autoscaling").message).toContain("shrinks only while it is idle");
  const [ours, theirs, done] = queue(coder, 3);
  await world.run(30_000);
  coder.person.startJob(ours, coder.person.connectDaemon(first.secret));
  coder.person.startJob(
    theirs,
    coder.person.connectDaemon(coder.person.createKey("theirs", { tags: TAGS }).secret),
  );
  coder.person.finishJob(done);
  await world.run(30 * MINUTE);
  expect(size(world)).toBe(3);
  coder.person.finishJob(ours);
  await world.run(110_000);
  expect(size(world)).toBe(3);
  await world.run(MINUTE);
  expect(size(world)).toBe(1);
});

test("a queue that cannot be read is reported, and keeps a daemon running", async () => {
  const { world, coder } = await pool();
  Object.assign(coder.person.token(coder.token).user, { siteRoles: ["template-admin"], memberships: {} });
  await world.run(MINUTE);
  expect([world.state(KIND, "p"), size(world)]).toEqual(["Stalled: JobQueueForbidden", 1]);
});

test("a raised minimum applies at once", async () => {
  const { world } = await pool();
  await edit(world, { autoscaling: { minReplicas: 2 } });
  expect([world.state(KIND, "p"), size(world)]).toEqual(["Ready: Running", 2]);
});

test("many pools share their reads of the queue", async () => {
  const { world } = await pool();
  await world.apply(
    ...Array.from({ length: 20 }, (_, index) =>
      provisioner(`p${index}`, { autoscaling: { minReplicas: 0, maxReplicas: 1 } }),
    ),
  );
  const { sent, writes } = await world.during(() => world.run(5 * MINUTE));
  expect(writes).toEqual([]);
  // Three job states, by two replicas, every 10 s.
  expect(sent.filter(({ path }) => path.endsWith("/provisionerjobs")).length).toBeLessThanOrEqual(3 * 2 * 30);
});

test("a delay longer than any date simply never ends", async () => {
  const { world } = await pool({ minReplicas: 1, scaleDownDelay: "999999999d" });
  await edit(world, { autoscaling: { minReplicas: 0 } });
  expect([world.state(KIND, "p"), size(world)]).toEqual(["Ready: Running", 1]);
});

test("with a short grace period, the pool does not shrink while a job waits, except to a lowered maximum", async () => {
  const { world, coder } = await pool({}, SHORT_GRACE);
  const [, ...done] = queue(coder, 3);
  await world.run(30_000);
  for (const job of done) coder.person.finishJob(job);
  await world.run(10 * MINUTE);
  expect(size(world)).toBe(3);
  await edit(world, { autoscaling: { maxReplicas: 2 } });
  expect(size(world)).toBe(2);
});

test("a pool at zero gets a daemon while the token has lapsed, since it cannot see its jobs", async () => {
  const { world, coder } = await pool();
  coder.person.expireToken(coder.token);
  await world.run(MINUTE);
  expect(size(world)).toBe(1);
});

test.each([
  ["Stalled: KeyNameInUse", { key: { name: "theirs", naming: "Exact" }, tags: { cloud: "gcp" } }],
  ["Reconciling: OrganizationNotFound", { organizationName: "nowhere" }],
])("under %s the pool still follows the jobs that its old key can take", async (state, change) => {
  const { world, coder } = await pool();
  coder.person.createKey("theirs");
  await edit(world, change);
  queue(coder, 2);
  await world.run(MINUTE);
  expect([world.state(KIND, "p"), size(world), statusOf(world).connectedDaemons]).toEqual([state, 2, 2]);
});

test("a pool whose move to another Coder is held up keeps one daemon on its old key", async () => {
  const { world } = await pool();
  (await addPlane(world, "other")).person.createKey("p");
  await edit(world, { controlPlaneRef: { name: "other" }, ...EXACT });
  expect([world.state(KIND, "p"), size(world)]).toEqual(["Stalled: KeyNameInUse", 1]);
});

test("a tag with an empty value stays on the key, and the pool follows the jobs that its daemons take", async () => {
  const { world, coder, first } = await running({ tags: { gpu: "" }, autoscaling: { maxReplicas: 3 } });
  queue(coder, 2, {});
  await world.run(MINUTE);
  expect([world.state(KIND, "p"), size(world), coder.keys]).toEqual(["Ready: Running", 2, [first]]);
  expect(first.tags).toEqual({ gpu: "" });
});

test("an idle pool keeps one daemon unless it is set to reach zero", async () => {
  const { world } = await running({ autoscaling: { maxReplicas: 3 } });
  await world.run(30 * MINUTE);
  expect([world.state(KIND, "p"), size(world)]).toEqual(["Ready: Running", 1]);
});

/** Plays Coder's scheduler, which looks once a minute and acts only if a daemon is connected. Returns when it could. */
async function schedulerTurns(world, minutes) {
  const turns = [];
  for (let minute = 1; minute <= minutes; minute++) {
    await world.run(MINUTE);
    if (world.pods.list().some(({ phase }) => phase === "running")) turns.push(minute);
  }
  return turns;
}

const longestWait = (turns) => Math.max(...turns.map((turn, index) => turn - (turns[index - 1] ?? 0)));

test.each([
  [{}, 12],
  [{ scaleDownDelay: "1h" }, 12],
  [{ wakeInterval: "3m" }, 5],
])(
  "a pool at zero with %j lets Coder run its schedule every %i minutes, and stays Ready",
  async (settings, minutes) => {
    const { world } = await pool(settings);
    const { lastTransitionTime } = world.condition(KIND, "p");
    const turns = await schedulerTurns(world, 5 * minutes);
    expect(longestWait([...turns, 5 * minutes])).toBeLessThanOrEqual(minutes);
    expect(turns.length).toBeLessThanOrEqual(2 * 6);
    expect(world.condition(KIND, "p")).toMatchObject({ status: "True", lastTransitionTime });
  },
);

test("a wake waits for a slow pod to connect, and says so", async () => {
  const { world } = await pool();
  world.pods.stall(true);
  await world.run(11 * MINUTE);
  expect([world.state(KIND, "p"), size(world)]).toEqual(["Ready: Waking", 1]);
  await world.run(5 * MINUTE);
  expect([world.state(KIND, "p"), size(world)]).toEqual(["Reconciling: NoReplicasReady", 1]);
  world.pods.stall(false);
  expect(await schedulerTurns(world, 5)).toEqual([1]);
});

test("a build that Coder queues during a wake keeps the daemon, and the usual delay follows", async () => {
  const { world, coder } = await pool({ scaleDownDelay: "5m" });
  await world.until(() => size(world) === 1, 11 * MINUTE);
  await world.run(MINUTE);
  const [job] = queue(coder, 1);
  await world.run(3 * MINUTE);
  coder.person.finishJob(job);
  await world.run(290 * SECOND);
  expect(size(world)).toBe(1);
  await world.run(MINUTE);
  expect(size(world)).toBe(0);
});

test("a shorter wake interval applies at once", async () => {
  const { world } = await pool({ wakeInterval: "30d" });
  await edit(world, { autoscaling: { wakeInterval: "1m" } });
  await world.run(70 * SECOND);
  expect(size(world)).toBe(1);
});

test.each([
  ["its own", false],
  ["a given", true],
])("a busy pool does not shrink when Coder lists no daemons for %s key", async (_, isGiven) => {
  const world = await World.withControlPlane();
  const { coder } = world;
  if (isGiven) await world.apply(credential("given", { key: coder.person.createKey("theirs").secret }));
  const key = isGiven ? { secretRef: { name: "given" } } : {};
  const autoscaling = { minReplicas: 0, maxReplicas: 3, scaleDownDelay: "1m" };
  await world.apply(provisioner("p", { ...SHORT_GRACE, key, autoscaling }));
  const jobs = queue(coder, 2, {});
  await world.run(40 * SECOND);
  world.pods.list().forEach((pod, index) => buildOn(world, pod, jobs[index]));

  coder.inject({ path: "/provisionerkeys/daemons" }, { type: "rewrite", change: () => [] });
  await edit(world, { autoscaling: { maxReplicas: 1 } });
  await world.run(4 * MINUTE);
  expect(size(world)).toBe(2);
});
