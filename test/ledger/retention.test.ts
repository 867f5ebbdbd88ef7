// What stays in Coder when an object is deleted with `--cascade=orphan`, or gets Retain late.
import { describe, expect, test } from "vitest";
import { annotate, DELETE, edit, keyIDs, KIND, running } from "../provisioner/pool.ts";
import { MINUTE, SECOND } from "../support/world.ts";
import * as proxy from "../workspace-proxy/support.ts";

const ORPHAN = { propagation: "Orphan" };
const RETAIN = { deletionPolicy: "Retain" };

const pool = { kind: KIND, name: "p", start: async () => (await running()).world, things: "keys" };
const proxyBy = (spec) => ({
  kind: proxy.KIND,
  name: "eu",
  start: () => proxy.running(spec),
  things: "proxies",
});

describe.each([
  ["a pool", pool],
  ["a proxy", proxyBy(proxy.BY_PLANE)],
  ["a bootstrapped proxy", proxyBy(proxy.BY_BOOTSTRAP)],
])("%s that is orphaned keeps its pods and their credential", (_, { kind, name, start, things }) => {
  const whileAway = async (world) => {
    world.metacontroller.stop();
    await world.delete(kind, name, ORPHAN);
    expect(world.get(kind, name).metadata.finalizers).not.toContain("orphan");
    await world.metacontroller.start();
  };

  test.each([
    ["at once", (world) => world.delete(kind, name, ORPHAN)],
    ["when the orphan finalizer is gone before the first call", whileAway],
    [
      "when its spec is bad",
      async (world) => {
        await world.patch(kind, name, { spec: { podLabels: { team: "not a label" } } });
        await whileAway(world);
      },
    ],
    [
      "when the caches still show its children as owned",
      (world) => {
        world.lag = ({ object }) => (object.kind === kind ? 0 : 40 * SECOND);
        world.store.intercept = (verb, { metadata }) =>
          verb === "status" && metadata.finalizers?.includes("orphan") ? "lose" : undefined;
        return world.delete(kind, name, ORPHAN);
      },
    ],
  ])("%s", async (_when, orphan) => {
    const world = await start();
    const before = { pods: world.pods.list(), things: [...world.coder[things]] };
    await orphan(world);
    await world.until(() => !world.get(kind, name), MINUTE);
    await world.run(20 * MINUTE);
    expect({ pods: world.pods.list(), things: world.coder[things] }).toEqual(before);
    expect(world.pods.list().map(({ phase }) => phase)).toEqual(["running"]);
    expect(world.events.filter(({ type }) => type === "retained")).not.toEqual([]);
  });
});

test("a pool that is orphaned in a stalled rollout keeps the old pods' key too", async () => {
  const { world, coder } = await running();
  world.pods.stall(true);
  await annotate(world, { "coder.com/rotate": "now" });
  await world.delete(KIND, "p", ORPHAN);
  await world.run(20 * MINUTE);
  expect([world.get(KIND, "p"), coder.keys.length]).toEqual([undefined, 2]);
});

test("an orphaned pool still revokes a key that its pods have left", async () => {
  const { world, coder } = await running();
  world.busyMs = MINUTE;
  await annotate(world, { "coder.com/rotate": "now" });
  const [, current] = coder.keys;
  await world.delete(KIND, "p", ORPHAN);
  await world.run(5 * MINUTE);
  expect([world.get(KIND, "p"), coder.keys]).toEqual([undefined, [current]]);
});

test("a Secret that cannot be written holds a deletion for a minute only", async () => {
  const { world, coder } = await running({ terminationGracePeriodSeconds: 0 });
  world.store.intercept = (verb, { kind }) => (kind === "Secret" && verb !== "delete" ? "lose" : undefined);
  await world.delete(KIND, "p");
  await world.run(70 * SECOND);
  expect([world.get(KIND, "p"), coder.keys]).toEqual([undefined, []]);
});

describe("Retain that is set after the delete", () => {
  test("keeps a key that is draining, but not the one before it", async () => {
    const { world, coder } = await running();
    world.busyMs = 5 * MINUTE;
    await annotate(world, { "coder.com/rotate": "now" });
    const [, current] = keyIDs(coder);
    await world.delete(KIND, "p");
    await world.run(MINUTE);
    await edit(world, RETAIN);
    expect(world.state(KIND, "p")).toBe("Reconciling: Draining");
    await world.run(15 * MINUTE);
    expect([world.get(KIND, "p"), keyIDs(coder)]).toEqual([undefined, [current]]);
  });

  test("takes a draining key back from CoderCleanup", async () => {
    const { world, coder, first } = await running();
    world.busyMs = 5 * MINUTE;
    const outage = coder.inject({ path: "/provisionerkeys" }, { type: "fail" });
    await world.delete(KIND, "p");
    await world.run(MINUTE);
    expect(world.get("CoderCleanup", "cluster").status.leftovers[0].records).toMatchObject([
      { id: first.id },
    ]);
    // When Metacontroller is back, the object has retried for long enough to leave.
    world.metacontroller.stop();
    await edit(world, RETAIN);
    await world.run(2 * MINUTE);
    outage.remove();
    await world.metacontroller.start();
    await world.run(15 * MINUTE);
    expect([world.get(KIND, "p"), coder.keys]).toEqual([undefined, [first]]);
  });

  test("comes too late for a key that is retired", async () => {
    const { world, coder } = await running({ terminationGracePeriodSeconds: 0 });
    const fault = coder.inject(DELETE, { type: "fail" });
    await world.delete(KIND, "p");
    await edit(world, RETAIN);
    fault.remove();
    await world.run(MINUTE);
    expect([world.get(KIND, "p"), coder.keys]).toEqual([undefined, []]);
  });
});

test("Retain that is taken back while builds finish revokes the key", async () => {
  const { world, coder } = await running(RETAIN);
  world.busyMs = 5 * MINUTE;
  await world.delete(KIND, "p");
  await edit(world, { deletionPolicy: "Delete" });
  await world.run(15 * MINUTE);
  expect([world.get(KIND, "p"), coder.keys]).toEqual([undefined, []]);
});

test("Retain keeps the proxy that the pods use, if its successor was deleted before they could move to it", async () => {
  const world = await proxy.running({ ...proxy.BY_PLANE, ...RETAIN });
  const { coder } = world;
  const [first] = coder.proxies;
  coder.onChange = ({ action, by, thing }) => {
    if (action !== "create" || by !== "client") return;
    world.clock.after(1, () => {
      coder.person.deleteProxy(thing);
      coder.person.createProxy(thing.name);
    });
  };
  await world.patch(proxy.KIND, "eu", { spec: { proxyName: "second" } });
  expect(proxy.podTokens(world)).toEqual([first.secret]);
  await world.delete(proxy.KIND, "eu");
  await world.run(5 * MINUTE);
  expect(world.get(proxy.KIND, "eu")).toBeUndefined();
  expect(coder.proxies).toContain(first);
});
