// A key with an exact name must be deleted before its replacement can be made.
import { expect, test } from "vitest";
import { MINUTE, SECOND } from "../support/world.ts";
import { annotate, deploymentOf, edit, EXACT, forbidGaps, KIND, podKeys, running } from "./pool.ts";

const changeTags = (world) => edit(world, { tags: { a: "b" } });

async function building(busyMs, spec = {}) {
  const pool = await running({ ...EXACT, ...spec });
  forbidGaps(pool.world);
  pool.world.busyMs = busyMs;
  return pool;
}

function expectReplaced({ world, coder, first }, pods = 1) {
  expect([world.state(KIND, "p"), coder.keys.map(({ name }) => name)]).toEqual(["Ready: Running", ["p"]]);
  expect(coder.keys[0].id).not.toBe(first.id);
  expect(podKeys(world)).toEqual(Array(pods).fill(coder.keys[0].secret));
}

test.each([
  ["a tags change", changeTags],
  ["a rotation", (world) => annotate(world, { "coder.com/rotate": "now" })],
  ["a lost Secret", (world) => world.delete("Secret", "p-provisioner-key")],
])("%s waits for a running build, and no longer", async (_, change) => {
  const pool = await building(5 * MINUTE, { replicas: 2 });
  const { world, coder, first } = pool;
  await change(world);
  await world.run(4 * MINUTE);
  expect([world.state(KIND, "p"), coder.keys]).toEqual(["Reconciling: WaitingForBuilds", [first]]);
  expect(world.pods.list().map(({ phase }) => phase)).toEqual(["terminating", "terminating"]);
  await world.run(80 * SECOND);
  expectReplaced(pool, 2);
});

test("an idle pool is back within 20 s, and no pod starts on the dead key", async () => {
  const pool = await building(0);
  await changeTags(pool.world);
  await pool.world.run();
  expectReplaced(pool);
  expect(pool.world.pods.list()[0].restarts).toBe(0);
});

test("a job that never ends holds the key for the grace period only", async () => {
  const pool = await building(0, { terminationGracePeriodSeconds: 120 });
  const { world, coder, first } = pool;
  coder.person.startJob(coder.person.queueJob(), coder.person.connectDaemon(first.secret));
  await changeTags(world);
  await world.run(100 * SECOND);
  expect(coder.keys).toEqual([first]);
  await world.run(30 * SECOND);
  expectReplaced(pool);
});

test("another pool's build does not hold the key", async () => {
  const { world, coder, first } = await building(0);
  const theirs = coder.person.connectDaemon(coder.person.createKey("theirs").secret);
  coder.person.startJob(coder.person.queueJob(), theirs);
  await changeTags(world);
  await world.run();
  expect(coder.keys).not.toContain(first);
});

test("a token that cannot read the queue waits until Coder lists no daemon", async () => {
  const pool = await building(2 * MINUTE);
  const { world, coder, first } = pool;
  Object.assign(coder.person.token(coder.token).user, { siteRoles: ["template-admin"], memberships: {} });
  await changeTags(world);
  await world.run(4 * MINUTE);
  expect(coder.keys).toEqual([first]);
  await world.run(2 * MINUTE);
  expectReplaced(pool);
});

test("autoscaling starts no pod while the key waits", async () => {
  const pool = await building(2 * MINUTE, { autoscaling: { minReplicas: 1, maxReplicas: 3 } });
  const { world, coder } = pool;
  await annotate(world, { "coder.com/rotate": "now" });
  for (const _ of [1, 2, 3]) coder.person.queueJob();
  await world.run(MINUTE);
  expect(deploymentOf(world).spec.replicas).toBe(0);
  await world.run(2 * MINUTE);
  expectReplaced(pool, 3);
});

test("a change that is taken back during the wait still ends with a working pool", async () => {
  const pool = await building(2 * MINUTE);
  await changeTags(pool.world);
  await edit(pool.world, { tags: null });
  await pool.world.run(3 * MINUTE);
  expectReplaced(pool);
});

test("a pool that no longer needs the name starts again, while a build still holds the old key", async () => {
  const { world, coder, first } = await building(0, { terminationGracePeriodSeconds: 3600 });
  coder.person.startJob(coder.person.queueJob(), coder.person.connectDaemon(first.secret));
  await changeTags(world);
  expect(world.state(KIND, "p")).toBe("Reconciling: WaitingForBuilds");
  await edit(world, { key: { name: "another" } });
  await world.run(30 * SECOND);
  expect(coder.keys.map(({ name }) => name)).toEqual(["p", "another"]);
  expect([world.state(KIND, "p"), podKeys(world)]).toEqual(["Ready: Running", [coder.keys[1].secret]]);
});
