// Something else goes wrong while a build holds a key.
import { describe, expect, test } from "vitest";
import { MINUTE, SECOND } from "../support/world.ts";
import { setTenants, teamRunning } from "../tenants/support.ts";
import {
  addPlane,
  annotate,
  buildOn,
  edit,
  KIND,
  remakePlane,
  running,
  startBuild,
  statusOf,
} from "./pool.ts";

const LONG = { terminationGracePeriodSeconds: 3600 };
const rotate = (world) => annotate(world, { "coder.com/rotate": "1" });

test.each([
  ["a deleted pool", running, (world) => world.delete(KIND, "p")],
  ["a withdrawn tenant", teamRunning, (world) => setTenants(world, [])],
])("%s keeps its key when someone deletes the operator token's Secret", async (_name, start, end) => {
  const { world, coder, first } = await start(LONG);
  const build = startBuild(world);
  await end(world);
  await world.delete("Secret", "main-operator-token");
  await world.run(3 * MINUTE);
  expect(coder.keys).toEqual([first]);
  build.finish();
  await world.until(() => coder.keys.length === 0, 5 * MINUTE);
});

describe("a pod that restarts on a newer key keeps it for the grace period that the pod was started with", () => {
  const SHORT = { terminationGracePeriodSeconds: 5 };

  test.each([
    [
      "if the spec is shortened before any request shows that key",
      async (world) => {
        world.lag = ({ object }) => (object.kind === "Secret" ? 50 * SECOND : 0);
        await rotate(world);
      },
    ],
    [
      "if the edit that brought the key also shortened it, and that rollout is stuck",
      async (world) => {
        world.pods.stall(true);
        await edit(world, { ...SHORT, tags: { pool: "other" } });
      },
    ],
    [
      "if it was shortened before the first key was deleted in Coder, and that rollout is stuck",
      async (world) => {
        world.pods.stall(true);
        await edit(world, SHORT);
        world.coder.person.deleteKey(world.coder.keys[0]);
        await world.run(2 * MINUTE);
      },
    ],
  ])("%s", async (_name, replaceKey) => {
    const { world, coder } = await running(LONG);
    const [pod] = world.pods.list();
    await replaceKey(world);
    const second = coder.keys.at(-1);
    world.pods.restart(pod);
    await world.until(() => pod.phase === "running", 30 * SECOND);
    const build = buildOn(world, pod);
    await edit(world, SHORT);
    await world.delete(KIND, "p");
    await world.run(5 * MINUTE);
    expect([pod.phase, coder.keys.includes(second)]).toEqual(["terminating", true]);
    build.finish();
    await world.until(() => coder.keys.length === 0, 5 * MINUTE);
  });
});

test("a shorter grace period holds for keys that are made after its rollout", async () => {
  const { world } = await running(LONG);
  await edit(world, { terminationGracePeriodSeconds: 5 });
  await rotate(world);
  await world.run(MINUTE);
  expect(statusOf(world).appliedKey.graceSeconds).toBe(5);
});

test("a former ServiceAccount stays for the grace period of its pods, though the same edit shortens that", async () => {
  const { world } = await running(LONG);
  startBuild(world);
  await edit(world, { terminationGracePeriodSeconds: 5, serviceAccount: { name: "other" } });
  await world.run(30 * MINUTE);
  expect(world.get("ServiceAccount", "p-provisioner")).toBeDefined();
  await world.until(() => !world.get("ServiceAccount", "p-provisioner"), 32 * MINUTE);
});

test("a deleted pool keeps a key that an earlier control plane of the same name made", async () => {
  const { world, coder, first } = await running(LONG);
  const build = startBuild(world);
  await rotate(world);
  await remakePlane(world, { token: coder.token });
  await world.delete(KIND, "p");
  await world.run(MINUTE);
  expect(coder.keys).toContain(first);
  build.finish();
  await world.until(() => coder.keys.length === 0, 5 * MINUTE);
});

test("Retain still keeps the newest key while a deleted pool drains an earlier one", async () => {
  const { world, coder } = await running(LONG);
  const build = startBuild(world);
  await rotate(world);
  const [, newest] = coder.keys;
  await world.delete(KIND, "p");
  await world.run(MINUTE);
  await edit(world, { deletionPolicy: "Retain" });
  build.finish();
  await world.until(() => !world.get(KIND, "p"), 5 * MINUTE);
  expect(coder.keys).toEqual([newest]);
});

test.each(["Delete", "Retain"])(
  "under %s, a record at a dead Coder does not end the drain at the next",
  async (deletionPolicy) => {
    const { world, coder } = await running({ ...LONG, deletionPolicy });
    await addPlane(world, "next");
    coder.inject({}, { type: "down" });
    await edit(world, { controlPlaneRef: { name: "next" } });
    await world.run(MINUTE);
    const build = startBuild(world);
    await world.delete(KIND, "p");
    await world.run(5 * MINUTE);
    expect(world.get("ServiceAccount", "p-provisioner")).toBeDefined();
    build.finish();
    await world.until(() => !world.get(KIND, "p"), 5 * MINUTE);
  },
);

test("a record at a dead Coder does not let a short outage of the next end the drain there", async () => {
  const { world, coder } = await running(LONG);
  const next = await addPlane(world, "next");
  coder.inject({}, { type: "down" });
  await edit(world, { controlPlaneRef: { name: "next" } });
  await world.run(MINUTE);
  startBuild(world);
  await world.delete(KIND, "p");
  await world.run(5 * MINUTE);
  next.inject({}, { type: "down" });
  await world.run(15 * SECOND);
  next.heal();
  await world.run(MINUTE);
  expect(world.get("ServiceAccount", "p-provisioner")).toBeDefined();

  next.inject({}, { type: "down" });
  await world.until(() => !world.get(KIND, "p"), 3 * MINUTE);
});

test("a deleted control plane waits out a short outage to revoke a withdrawn tenant's key", async () => {
  const { world, coder } = await teamRunning(LONG);
  startBuild(world);
  await setTenants(world, []);
  coder.inject({}, { type: "down" });
  world.store.delete("CoderControlPlane", "coder", "main");
  await world.run(45 * SECOND);
  coder.heal();
  await world.until(() => !world.get("CoderControlPlane", "main"), 5 * MINUTE);
  expect(coder.keys).toEqual([]);
});

test("a control plane does not wait out that outage once its namespace has taken the token", async () => {
  const { world, coder } = await teamRunning();
  coder.inject({}, { type: "down" });
  await setTenants(world, []);
  await world.run(3 * MINUTE);
  await world.delete("Namespace", "coder");
  await world.until(() => !world.get("CoderControlPlane", "main"), 2 * MINUTE);
  expect(coder.keys).toHaveLength(1);
});

test("a withdrawn tenant's key goes at once if the token's Secret is deleted and cannot be made again", async () => {
  const { world, coder } = await teamRunning(LONG);
  startBuild(world);
  await setTenants(world, []);
  world.store.delete("Secret", "coder", "main-token");
  await world.delete("Secret", "main-operator-token");
  await world.run(MINUTE);
  expect(coder.keys).toEqual([]);
});
