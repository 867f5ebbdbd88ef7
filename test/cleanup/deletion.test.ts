import { describe, expect, test } from "vitest";
import { CREATE, DELETE, KIND, running, statusOf } from "../provisioner/pool.ts";
import { cleanup, externalPlane, provisioner } from "../support/manifests.ts";
import { CONTROLLERS, MINUTE, World } from "../support/world.ts";

const leftovers = (world) => world.get("CoderCleanup", "cluster").status;
const isGone =
  (world, name = "p") =>
  () =>
    !world.get(KIND, name);
const NO_DRAIN = { terminationGracePeriodSeconds: 0 };

describe("nothing is left in Coder or the cluster when a provisioner is deleted", () => {
  test.each(["Background", "Foreground"])("in the %s", async (propagation) => {
    const { world, coder } = await running();
    await world.delete(KIND, "p", { propagation });
    await world.until(isGone(world), 4 * MINUTE);
    await world.run();
    expect([coder.keys, world.store.list("Deployment"), world.store.list("Role")]).toEqual([[], [], []]);
    expect(world.get("Secret", "p-provisioner-key")).toBeUndefined();
  });

  test.each([1, 2, 3, 4, 5, 6, 7, 8])("with its namespace and control plane (order %i)", async (seed) => {
    const { world, coder } = await running({}, { seed });
    world.busyMs = Infinity;
    await world.delete("Namespace", "coder");
    await world.until(() => !world.get("Namespace", "coder"), 2 * MINUTE);
    expect([coder.keys, leftovers(world).records]).toEqual([[], 0]);
  });

  test("together with its control plane, which goes first", async () => {
    const { world, coder } = await running();
    await world.delete("CoderControlPlane", "main");
    await world.delete(KIND, "p");
    expect([
      coder.keys,
      world.get("CoderControlPlane", "main"),
      world.get("Secret", "main-operator-token"),
    ]).toEqual([[], undefined, undefined]);
  });

  test("with a spec that no longer passes its checks", async () => {
    const { world, coder } = await running(NO_DRAIN);
    await world.patch(KIND, "p", { spec: { key: { name: "psk" } } });
    await world.delete(KIND, "p");
    expect([coder.keys, world.get(KIND, "p")]).toEqual([[], undefined]);
  });
});

test("a provisioner that never reached Coder goes at once, and nothing is sent", async () => {
  const world = await World.start();
  await world.apply(provisioner());
  expect(world.state(KIND, "p")).toBe("Reconciling: ControlPlaneUnavailable");
  await world.delete(KIND, "p");
  expect([world.get(KIND, "p"), world.coder.requests]).toEqual([undefined, []]);
});

test("Retain leaves the applied key, and only that", async () => {
  const { world, coder } = await running({ deletionPolicy: "Retain", key: { naming: "Unique" } });
  world.busyMs = MINUTE;
  await world.patch(KIND, "p", { spec: { tags: { a: "b" } } });
  const applied = statusOf(world).provisionerKeyID;
  expect(coder.keys).toHaveLength(2);
  await world.delete(KIND, "p");
  await world.until(isGone(world), 4 * MINUTE);
  expect([coder.keys.map(({ id }) => id), leftovers(world).records]).toEqual([[applied], 0]);
});

describe("when Coder fails during the delete", () => {
  test.each(["down", "hang"])(
    "(%s) the object still goes, and CoderCleanup deletes its key later",
    async (type) => {
      const { world, coder, first } = await running(NO_DRAIN);
      const outage = coder.inject({}, { type });
      await world.delete(KIND, "p");
      expect(world.state(KIND, "p")).toBe("Reconciling: DeletePending");
      expect(world.condition(KIND, "p").message).toContain(first.id);
      await world.run(100_000);
      expect(world.get(KIND, "p")).toBeDefined();
      await world.until(isGone(world), MINUTE);
      await world.run();
      expect(leftovers(world)).toMatchObject({
        records: 1,
        leftovers: [{ kind: KIND, namespace: "coder", name: "p", records: [{ id: first.id }] }],
      });
      expect(world.condition("CoderCleanup", "cluster").message).toMatch(/coder\/p .*https:\/\/coder.test/);

      outage.remove();
      await world.run(2 * MINUTE);
      expect([coder.keys, world.state("CoderCleanup", "cluster")]).toEqual([[], "Ready: NothingLeft"]);
    },
  );

  test("the sweep still lets a build finish", async () => {
    const { world, coder, first } = await running();
    world.busyMs = 5 * MINUTE;
    const outage = coder.inject({}, { type: "down" });
    await world.delete(KIND, "p");
    await world.until(isGone(world), 3 * MINUTE);
    outage.remove();
    await world.run(2 * MINUTE);
    expect(coder.keys).toEqual([first]);
    await world.run(5 * MINUTE);
    expect(coder.keys).toEqual([]);
  });

  test("a stripped finalizer loses nothing", async () => {
    const { world, coder } = await running(NO_DRAIN);
    const fault = coder.inject(DELETE, { type: "fail" });
    await world.delete(KIND, "p");
    await world.patch(KIND, "p", { metadata: { finalizers: [] } });
    fault.remove();
    await world.run(2 * MINUTE);
    expect([world.get(KIND, "p"), coder.keys]).toEqual([undefined, []]);
  });

  test("its namespace still goes, and is swept only by a control plane of that namespace", async () => {
    const { world, coder, first } = await running();
    const outage = coder.inject({}, { type: "down" });
    await world.delete("Namespace", "coder");
    await world.until(() => !world.get("Namespace", "coder"), 2 * MINUTE);
    outage.remove();
    await world.apply(...externalPlane({ token: coder.token, namespace: "neighbour" }));
    await world.run(10 * MINUTE);
    expect([coder.keys, world.state("CoderCleanup", "cluster")]).toEqual([
      [first],
      "Stalled: ManualCleanupNeeded",
    ]);

    await world.apply(...externalPlane({ name: "new", token: coder.token }));
    expect([coder.keys, leftovers(world).records]).toEqual([[], 0]);
  });

  test("without CoderCleanup the object keeps its record, even when its control plane is gone", async () => {
    const { world, coder, first } = await running(NO_DRAIN, { cleanup: false });
    coder.inject({}, { type: "down" });
    await world.delete(KIND, "p");
    await world.delete("CoderControlPlane", "main");
    await world.run(15 * MINUTE);
    expect([world.get("CoderControlPlane", "main"), world.state(KIND, "p")]).toEqual([
      undefined,
      "Reconciling: HandingOver",
    ]);
    await world.apply(cleanup);
    expect(world.get(KIND, "p")).toBeUndefined();
    expect(leftovers(world).leftovers).toMatchObject([{ records: [{ id: first.id }] }]);
  });

  test("a namespace's objects wait once it has its quota, and go when there is room", async () => {
    const { world, coder } = await running(NO_DRAIN);
    await world.apply({ ...cleanup, spec: { maxRecordsPerNamespace: 1 } }, provisioner("q", NO_DRAIN));
    coder.inject({}, { type: "down" });
    for (const name of ["p", "q"]) await world.delete(KIND, name);
    await world.run(5 * MINUTE);
    expect([world.get(KIND, "p"), world.state(KIND, "q")]).toEqual([undefined, "Reconciling: HandingOver"]);
    expect(world.state("CoderCleanup", "cluster")).toBe("Stalled: QuotaReached");
    expect(world.condition("CoderCleanup", "cluster", "QuotaReached").message).toContain("room in coder.");
    await world.apply({ ...cleanup, spec: { maxRecordsPerNamespace: 2 } });
    expect([world.get(KIND, "q"), leftovers(world).records]).toEqual([undefined, 2]);
  });
});

test("the sweep only reports an intent whose name is taken, and holds its own deletion until that is forgotten", async () => {
  const world = await World.withControlPlane();
  world.coder.inject(CREATE, { type: "lose-answer" }, { times: 1 });
  await world.apply(provisioner("p", { key: { naming: "Exact" } }));
  const { uid } = world.get(KIND, "p").metadata;
  await world.delete(KIND, "p");
  await world.until(isGone(world), 3 * MINUTE);
  await world.run(10 * MINUTE);
  expect(world.state("CoderCleanup", "cluster")).toBe("Stalled: ManualCleanupNeeded");
  expect(leftovers(world).manualRecords).toBe(1);

  world.store.delete("CoderCleanup", undefined, "cluster");
  await world.run(MINUTE);
  world.store.patch("CoderCleanup", undefined, "cluster", {
    metadata: { annotations: { "coder.com/forget-records": `${uid}/1` } },
  });
  await world.run();
  expect([world.get("CoderCleanup", "cluster"), world.coder.keys.length]).toEqual([undefined, 1]);
});

test("a cleanup label on a live object hands nothing over", async () => {
  const { world, coder, first } = await running();
  await world.patch(KIND, "p", { metadata: { labels: { "coder.com/cleanup": "true" } } });
  await world.run(5 * MINUTE);
  expect([coder.keys, leftovers(world).records]).toEqual([[first], 0]);
  expect([world.store.list("CoderCleanup").length, world.store.list("CoderCleanupTask")]).toEqual([1, []]);
});

test("uninstalling the controllers and installing them again changes nothing in Coder", async () => {
  const { world, coder } = await running();
  const { sentWrites } = await world.during(async () => {
    for (const controller of CONTROLLERS) world.metacontroller.remove(controller);
    await world.run(5 * MINUTE);
    world.restartReplicas();
    for (const controller of CONTROLLERS) await world.metacontroller.add(controller);
    await world.patch(KIND, "p", { spec: { replicas: 2 } });
  });
  expect([sentWrites, coder.keys.length, statusOf(world).readyReplicas]).toEqual([[], 1, 2]);
});
