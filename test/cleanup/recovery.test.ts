// What an admin does to cleanup's own objects: restoring them from a backup, and deleting them.
import { describe, expect, test } from "vitest";
import { CODER_URL, cleanup, externalPlane } from "../support/manifests.ts";
import { MINUTE, World } from "../support/world.ts";
import { ENTRY, POOL, stateOf, TEAM, teamPool, teamRunning } from "../tenants/support.ts";
import { clusterStatus, NO_DRAIN, recordedIDs, TASK } from "./support.ts";

const CLEANUP = "CoderCleanup";
const OF_TEAM = `namespace.${TEAM}`;
const annotate = (world, kind, name, annotations) =>
  world.store.patch(kind, undefined, name, { metadata: { annotations } });

describe("a task that is restored into another cluster", () => {
  async function restored() {
    // A daemon of the original's would hold the key until the revocation limit.
    const { world: original, coder, first } = await teamRunning({ ...NO_DRAIN, replicas: 0 });
    const world = await World.start({ seed: 2 });
    world.coders.set(CODER_URL, coder);
    await world.apply(...externalPlane({ token: coder.token, spec: { tenants: [ENTRY] } }));
    const backup = [
      original.get(CLEANUP, OF_TEAM),
      ...original.store.list(TASK),
      original.get(POOL, "p", TEAM),
    ];
    for (const { metadata, status, ...rest } of backup) {
      const { name, namespace, labels, annotations } = metadata;
      const object = world.store.apply({ ...rest, metadata: { name, namespace, labels, annotations } });
      world.store.setStatus(object, status);
    }
    await world.run(3 * MINUTE);
    return { world, coder, first };
  }

  test("leaves the original's key alone until a person runs the command in the cluster's condition", async () => {
    const { world, coder, first } = await restored();
    expect(coder.keys).toContain(first);
    expect(world.state(CLEANUP, "cluster")).toBe("Stalled: ManualCleanupNeeded");
    const { message } = world.condition(CLEANUP, "cluster");
    const [, name, key, value] = /annotate codercleanuptask (\S+) (\S+)=(\S+)/.exec(message);
    annotate(world, TASK, name, { [key]: value });
    await world.run(2 * MINUTE);
    expect(coder.keys).not.toContain(first);
    expect([coder.keys.length, stateOf(world).split(":")[0], clusterStatus(world).records]).toEqual([
      1,
      "Ready",
      0,
    ]);
  });

  test("forgets what the cluster's CoderCleanup is told to forget", async () => {
    const { world, coder, first } = await restored();
    annotate(world, CLEANUP, "cluster", { "coder.com/forget-records": first.id });
    await world.run();
    expect([coder.keys.includes(first), clusterStatus(world).records]).toEqual([true, 0]);
  });

  test("keeps its record when it is deleted, and is tidied away once that is settled", async () => {
    const { world, coder, first } = await restored();
    for (const kind of [CLEANUP, TASK])
      for (const { metadata } of world.store.list(kind))
        if (metadata.name !== "cluster") world.store.delete(kind, undefined, metadata.name);
    await world.run(MINUTE);
    expect([coder.keys.includes(first), recordedIDs(world).includes(first.id)]).toEqual([true, true]);
    annotate(world, CLEANUP, "cluster", { "coder.com/forget-records": first.id });
    await world.run(MINUTE);
    expect(world.store.list(TASK)).toHaveLength(1);
    expect(world.get(CLEANUP, OF_TEAM).metadata.ownerReferences).toHaveLength(1);
  });
});

test.each(["cluster", OF_TEAM])(
  "%s says that it is blocked while a tenant's key holds up its deletion in the foreground",
  async (name) => {
    const { world, coder, first } = await teamRunning(NO_DRAIN);
    world.store.delete(CLEANUP, undefined, name, "Foreground");
    await world.run();
    await world.apply(teamPool(NO_DRAIN, "second"));
    await world.run(MINUTE);
    expect([coder.keys, stateOf(world, POOL, "second"), world.state(CLEANUP, "cluster")]).toEqual([
      [first],
      "Reconciling: WaitingForCleanup",
      "Reconciling: AwaitingReport",
    ]);
    expect(world.condition(CLEANUP, name).message).toContain(
      `delete codercleanup ${name} --cascade=background`,
    );

    // That command takes the garbage collector's finalizer off.
    for (const { metadata } of world.store.list(CLEANUP)) {
      const finalizers = metadata.finalizers.filter((each) => each !== "foregroundDeletion");
      world.store.patch(CLEANUP, undefined, metadata.name, { metadata: { finalizers } });
    }
    await world.run();
    await world.apply(cleanup);
    await world.run(MINUTE);
    expect([coder.keys.length, world.state(CLEANUP, "cluster")]).toEqual([2, "Ready: NothingLeft"]);
  },
);

test("a deletion in the foreground ends once no tenant has a key", async () => {
  const { world, coder } = await teamRunning(NO_DRAIN);
  world.store.delete(CLEANUP, undefined, "cluster", "Foreground");
  await world.delete(POOL, "p", { namespace: TEAM });
  await world.run(MINUTE);
  expect([coder.keys, world.store.list(CLEANUP), world.store.list(TASK)]).toEqual([[], [], []]);
});

test("a record that is moving from the cluster's CoderCleanup outlives a task that is deleted as it stores it", async () => {
  const world = await World.start();
  await world.run();
  const owner = { kind: POOL, namespace: "gone", name: "p", uid: "00000000-0000-4000-8000-000000000001" };
  const { world: earlier, first } = await teamRunning();
  const [{ record }] = earlier.store.list(TASK)[0].status.entries;
  const leftovers = [{ ...owner, records: [{ ...record, ownerUID: owner.uid }] }];

  // The task is finalized from a view without its entries, and its parent is then shown those entries.
  let isDeleted = false;
  let lagMs = 0;
  world.lag = ({ object }) => (object.kind === TASK && object.status?.entries ? (lagMs += 2000) : 0);
  const call = world.call.bind(world);
  world.call = (path, body) => {
    if (!isDeleted && path.endsWith("codercleanuptasks/sync")) {
      isDeleted = true;
      world.store.delete(TASK, undefined, body.parent.metadata.name);
    }
    return call(path, body);
  };
  const cluster = world.get(CLEANUP, "cluster");
  world.store.setStatus(cluster, { ...cluster.status, fence: { revision: 1 }, leftovers });
  await world.run(2 * MINUTE);
  expect([isDeleted, recordedIDs(world)]).toEqual([true, [first.id]]);
});

test("a new install counts the key of a tenant whose namespace went while there was none", async () => {
  const { world, coder } = await teamRunning(NO_DRAIN);
  world.store.delete(CLEANUP, undefined, "cluster");
  await world.run();
  const outage = coder.inject({}, { type: "down" });
  await world.delete("Namespace", TEAM);
  await world.until(() => !world.get("Namespace", TEAM), 4 * MINUTE);
  await world.apply(cleanup);
  expect(clusterStatus(world).records).toBe(1);
  outage.remove();
  await world.run(5 * MINUTE);
  expect([coder.keys, world.store.list(TASK), world.store.list(CLEANUP).length]).toEqual([[], [], 1]);
});
