import { expect, test } from "vitest";
import { provisioner } from "../support/manifests.ts";
import { MINUTE, World } from "../support/world.ts";
import {
  annotate,
  createsIn,
  edit,
  EXACT,
  forbidGaps,
  keyIDs,
  KIND,
  podKeys,
  running,
  secretKey,
  statusOf,
  UNIQUE,
} from "./pool.ts";

const rotate = (world, value) => annotate(world, { "coder.com/rotate": value });

test("each new value of the annotation rotates once, and removing it does nothing", async () => {
  const { world, coder } = await running(UNIQUE);
  forbidGaps(world);
  for (const value of ["1", "1", "2026-12-25 10:00", null]) await rotate(world, value);
  await world.run(5 * MINUTE);
  expect(createsIn(coder)).toHaveLength(3);
  expect(coder.keys).toMatchObject([{ secret: secretKey(world) }]);
});

test("a schedule rotates when the key is that old", async () => {
  const { world, coder } = await running({ key: { naming: "Unique", rotateAfter: "1h" } });
  forbidGaps(world);
  await world.run(59 * MINUTE);
  expect(createsIn(coder)).toHaveLength(1);
  await world.run(62 * MINUTE);
  expect(createsIn(coder)).toHaveLength(3);
});

test("a build under way keeps its key for the grace period that its pod started with", async () => {
  const { world, coder, first } = await running({ ...UNIQUE, terminationGracePeriodSeconds: 1200 });
  forbidGaps(world);
  world.busyMs = Infinity;
  await edit(world, { tags: { a: "b" }, terminationGracePeriodSeconds: 5 });
  await world.run(19 * MINUTE);
  expect(keyIDs(coder)).toContain(first.id);
  expect(world.state(KIND, "p")).toBe("Ready: Running");
  await world.run(2 * MINUTE);
  expect(keyIDs(coder)).toEqual([statusOf(world).provisionerKeyID]);
});

test("the old key stays for as long as a stalled rollout keeps the old pods", async () => {
  const { world, coder, first } = await running(UNIQUE);
  forbidGaps(world);
  world.pods.stall(true);
  await rotate(world, "now");
  await world.run(60 * MINUTE);
  expect(keyIDs(coder)).toContain(first.id);
  expect(world.state(KIND, "p")).toBe("Stalled: RolloutStalled");
  world.pods.stall(false);
  await world.run(5 * MINUTE);
  expect(coder.keys).toMatchObject([{ secret: podKeys(world)[0] }]);
});

test("a replacement under the same name lets a rollout under way finish", async () => {
  const { world, coder, first } = await running(EXACT);
  world.pods.stall(true);
  await edit(world, { image: "example.com/coder:2" });
  await edit(world, { tags: { a: "b" } });
  expect(world.state(KIND, "p")).toBe("Reconciling: WaitingForRollout");
  expect(coder.keys).toEqual([first]);
  world.pods.stall(false);
  await world.run(MINUTE);
  expect(coder.keys).toMatchObject([{ tags: { a: "b" } }]);
});

test("a fight with another writer is throttled, and ends well when the writer stops", async () => {
  const { world, coder } = await running(UNIQUE);
  const stop = world.store.onWrite(({ verb, object }) => {
    if (verb !== "create" || object.metadata.name !== "p-provisioner-key") return;
    world.clock.after(2000, () => world.store.delete("Secret", "coder", "p-provisioner-key"));
  });
  await world.delete("Secret", "p-provisioner-key");
  await world.run(28 * MINUTE);
  expect(world.state(KIND, "p")).toBe("Stalled: ReplacementsThrottled");
  // The first key, a burst of 8, and one every 5 minutes.
  expect(createsIn(coder)).toHaveLength(1 + 8 + 5);
  stop();
  await world.run(10 * MINUTE);
  expect(coder.keys).toMatchObject([{ secret: secretKey(world) }]);
});

test("deleting a provisioner lets its build finish before the key goes", async () => {
  const { world, coder, first } = await running(UNIQUE);
  forbidGaps(world);
  world.busyMs = 5 * MINUTE;
  await world.delete(KIND, "p");
  await world.run(4 * MINUTE);
  expect(world.state(KIND, "p")).toBe("Reconciling: Draining");
  expect(coder.keys).toEqual([first]);
  expect(world.get("ServiceAccount", "p-provisioner")).toBeDefined();
  await world.until(() => !world.get(KIND, "p"), 5 * MINUTE);
  expect(coder.keys).toEqual([]);
});

test("under Retain, a build under way keeps its ServiceAccount too", async () => {
  const { world, coder, first } = await running({ deletionPolicy: "Retain" });
  world.busyMs = 5 * MINUTE;
  await world.delete(KIND, "p");
  await world.run(4 * MINUTE);
  expect(world.get("ServiceAccount", "p-provisioner")).toBeDefined();
  await world.until(() => !world.get(KIND, "p"), 5 * MINUTE);
  expect(coder.keys).toEqual([first]);
});

test("a key that waits for a stalled rollout does not hide the stall", async () => {
  const { world } = await running(EXACT);
  world.pods.stall(true);
  await edit(world, { image: "example.com/coder:2" });
  await edit(world, { tags: { a: "b" } });
  await world.run(15 * MINUTE);
  expect(world.state(KIND, "p")).toBe("Stalled: RolloutStalled");
});

test.each([
  ["a rotation", (world) => rotate(world, "now"), 1],
  ["a deletion", (world) => world.delete(KIND, "p"), 0],
])(
  "a Deployment that a lagging cache does not show yet keeps its key through %s",
  async (_, change, keys) => {
    const world = await World.withControlPlane();
    world.metacontroller.options.lag = ({ kind }) => (kind === "Deployment" ? 50_000 : 0);
    forbidGaps(world);
    await world.apply(provisioner("p", { ...UNIQUE, terminationGracePeriodSeconds: 5 }));
    await change(world);
    await world.run(10 * MINUTE);
    expect(world.coder.keys).toHaveLength(keys);
  },
);
