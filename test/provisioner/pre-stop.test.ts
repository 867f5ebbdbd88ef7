// A daemon goes on taking jobs while a `preStop` hook holds back its signal.
import { expect, test } from "vitest";
import { credential, provisioner } from "../support/manifests.ts";
import { MINUTE, SECOND, World } from "../support/world.ts";
import { TEAM, teamRunning } from "../tenants/support.ts";
import { KIND, keyIDs } from "./pool.ts";

const lifecycle = { preStop: { exec: { command: ["sleep", "60"] } } };
const HOOKED = { podTemplate: { spec: { containers: [{ name: "provisioner", lifecycle }] } } };
const remove = (world) => world.store.delete(KIND, "coder", "p");
const rotate = (world) =>
  world.store.patch(KIND, "coder", "p", { metadata: { annotations: { "coder.com/rotate": "now" } } });
function unhookAndRotate(world) {
  world.store.patch(KIND, "coder", "p", { spec: { podTemplate: null } });
  rotate(world);
}

async function hookedOnGivenKey() {
  const world = await World.withControlPlane();
  const { secret: key } = world.coder.person.createKey("theirs");
  await world.apply(
    credential("given", { key }),
    provisioner("p", { ...HOOKED, key: { secretRef: { name: "given" } } }),
  );
  return world;
}

/** The pod outlasts `stop` with no job at first, and then takes one. */
async function takeLateJob(world, stop) {
  const [pod] = world.pods.list();
  world.busyMs = 9 * MINUTE;
  world.clock.afterEach = () => {
    for (const job of world.coder.jobs) if (job.status === "running") world.coder.person.finishJob(job);
  };
  stop(world);
  await world.run(50 * SECOND);
  world.clock.afterEach = () => {};
  const job = world.build(pod);
  await world.run(MINUTE);
  expect([pod.phase, job.status]).toEqual(["terminating", "running"]);
  return pod;
}

test.each([
  ["deletion", remove],
  ["rotation", rotate],
  ["rotation that also removes the hook", unhookAndRotate],
])("a %s keeps the key for a job that starts during the hook", async (_name, stop) => {
  const world = await World.withControlPlane();
  await world.apply(provisioner("p", HOOKED));
  const [{ id }] = world.coder.keys;
  const pod = await takeLateJob(world, stop);
  expect(keyIDs(world.coder)).toContain(id);
  world.pods.finish(pod);
  await world.until(() => !keyIDs(world.coder).includes(id), 4 * MINUTE);
});

test("a pod with the hook that restarts on a newer key keeps that key too", async () => {
  const world = await World.withControlPlane();
  await world.apply(provisioner("p", HOOKED));
  world.pods.stall(true);
  await world.patch(KIND, "p", { spec: { podTemplate: null } });
  rotate(world);
  await world.run(MINUTE);
  world.pods.restart(world.pods.list()[0]);
  // By then Coder no longer lists its daemon on the first key, whose drain would hold this one too.
  await world.run(4 * MINUTE);
  const { id } = world.coder.keys[1];
  await takeLateJob(world, remove);
  expect(keyIDs(world.coder)).toContain(id);
});

test("a hook that is gone from every pod does not slow the deletion of a pool on a given key", async () => {
  const world = await hookedOnGivenKey();
  await world.patch(KIND, "p", { spec: { podTemplate: null } });
  await world.run(MINUTE);
  remove(world);
  await world.until(() => !world.get(KIND, "p"), 20 * SECOND);
});

test("CoderCleanup keeps the key of a tenant that removes its finalizer during the hook", async () => {
  const { world, coder, first } = await teamRunning(HOOKED);
  const pod = await takeLateJob(world, () => {
    world.store.delete(KIND, TEAM, "p");
    world.clock.after(5 * SECOND, () => world.store.patch(KIND, TEAM, "p", { metadata: { finalizers: [] } }));
  });
  expect(coder.keys).toContain(first);
  world.pods.finish(pod);
  await world.until(() => !coder.keys.includes(first), 4 * MINUTE);
});

test("a pool on a given key keeps its ServiceAccount for such a job", async () => {
  const world = await hookedOnGivenKey();
  const pod = await takeLateJob(world, remove);
  expect(world.get("ServiceAccount", "p-provisioner")).toBeDefined();
  world.pods.finish(pod);
  await world.until(() => !world.get(KIND, "p"), 4 * MINUTE);
});
