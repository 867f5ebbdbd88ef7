// An autoscaled pool whose daemons are building.
import { expect, test } from "vitest";
import { MINUTE, SECOND } from "../support/world.ts";
import { buildOn, deploymentOf, edit, KIND, podSpecOf, running, statusOf } from "./pool.ts";

const DAY_SECONDS = 86_400;
const AUTOSCALING = { autoscaling: { maxReplicas: 6, scaleDownDelay: "2m" } };
const size = (world) => deploymentOf(world).spec.replicas;
const grace = (world) => podSpecOf(world).terminationGracePeriodSeconds;

/** Six pods, each in the middle of a job. */
async function busyPool(spec = {}) {
  const { world, coder } = await running({ ...AUTOSCALING, ...spec });
  const waiting = Array.from({ length: 6 }, () => coder.person.queueJob());
  await world.run(30 * SECOND);
  const pods = world.pods.list();
  return { world, coder, pods, builds: pods.map((pod, index) => buildOn(world, pod, waiting[index])) };
}

test("six daemons shrink to one under a build, which goes on for hours in the pod that was told to stop", async () => {
  const { world, coder, pods, builds } = await busyPool();
  for (const build of builds.slice(1)) build.finish();
  await world.run(110 * SECOND);
  expect(size(world)).toBe(6);
  await world.run(40 * SECOND);
  expect([world.state(KIND, "p"), size(world), pods[0].phase]).toEqual(["Ready: Running", 1, "terminating"]);

  world.metacontroller.stop();
  await world.run(5 * 60 * MINUTE);
  await world.metacontroller.start();
  await world.run();
  expect([size(world), builds[0].job.status, coder.keys.length]).toEqual([1, "running", 1]);
});

test("each daemon must have been surplus for the whole delay, and jobs that come and go do not hold the others", async () => {
  const { world, coder, builds } = await busyPool();
  for (const build of builds.slice(1)) build.finish();
  await world.run(MINUTE);
  const burst = [coder.person.queueJob(), coder.person.queueJob()];
  await world.run(30 * SECOND);
  for (const job of burst) coder.person.finishJob(job);
  await world.run(MINUTE);
  expect([size(world), statusOf(world).autoscaling.scaleDownSteps]).toMatchObject([3, [{ replicas: 1 }]]);
  await world.run(50 * SECOND);
  expect(size(world)).toBe(3);
  await world.run(40 * SECOND);
  expect([size(world), statusOf(world).autoscaling]).toEqual([1, { pendingJobs: 0, runningJobs: 1 }]);
});

test("a lowered maximum applies at once, and every build goes on", async () => {
  const { world, builds } = await busyPool();
  await edit(world, { autoscaling: { maxReplicas: 2 } });
  await world.run(15 * MINUTE);
  expect([size(world), builds.map(({ job }) => job.status)]).toEqual([2, builds.map(() => "running")]);
});

test("busy pods with the shorter grace period are neither stopped nor replaced until the pool is idle", async () => {
  const { world, pods, builds } = await busyPool({ terminationGracePeriodSeconds: 600 });
  await edit(world, { terminationGracePeriodSeconds: null });
  for (const build of builds.slice(1)) build.finish();
  await world.run(15 * MINUTE);
  expect([world.state(KIND, "p"), grace(world)]).toEqual(["Ready: Running", 600]);
  expect(pods.map(({ phase }) => phase)).toEqual(pods.map(() => "running"));
  builds[0].finish();
  await world.run(3 * MINUTE);
  expect([world.state(KIND, "p"), grace(world), size(world)]).toEqual(["Ready: Running", DAY_SECONDS, 1]);
});

test("a rollout for another reason brings the longer grace period, and the pool keeps its size while old pods build", async () => {
  const { world, builds } = await busyPool({ terminationGracePeriodSeconds: 600 });
  world.pods.stall(true);
  await edit(world, { terminationGracePeriodSeconds: null, image: "example.com/coder:2" });
  for (const build of builds.slice(0, 5)) build.finish();
  await world.run(5 * MINUTE);
  expect([grace(world), size(world)]).toEqual([DAY_SECONDS, 6]);
});

test("a former ServiceAccount goes a grace period after the rollout, although the pool has grown since", async () => {
  const { world, coder } = await running({ ...AUTOSCALING, terminationGracePeriodSeconds: 300 });
  await edit(world, { serviceAccount: { name: "next" } });
  await world.run(4 * MINUTE);
  for (const _ of [1, 2]) coder.person.queueJob();
  await world.run(30 * SECOND);
  expect([size(world), world.store.list("ServiceAccount").length]).toEqual([2, 2]);
  await world.run(MINUTE);
  expect(world.store.list("ServiceAccount").map(({ metadata }) => metadata.name)).toEqual(["next"]);
});
