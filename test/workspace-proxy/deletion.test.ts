import { describe, expect, test } from "vitest";
import { externalPlane } from "../support/manifests.ts";
import { MINUTE } from "../support/world.ts";
import { BY_BOOTSTRAP, BY_PLANE, CREATE, KIND, leftovers, proxy, REGISTERING, running } from "./support.ts";
import { stateOf, worldFor } from "./support.ts";

const DELETE = { method: "DELETE" };
const isGone = (world) => () => !world.get(KIND, "eu");

describe.for(REGISTERING)("deleting a proxy registered with %s", ([, spec]) => {
  test.for(["Background", "Foreground"])("in the %s deregisters it", async (propagation) => {
    const world = await running(spec);
    await world.delete(KIND, "eu", { propagation });
    expect([world.get(KIND, "eu"), world.coder.proxies, world.pods.list()]).toEqual([undefined, [], []]);
  });

  test("leaves it in Coder if it is to be retained", async () => {
    const world = await running({ ...spec, deletionPolicy: "Retain" });
    await world.delete(KIND, "eu");
    expect(world.get(KIND, "eu")).toBeUndefined();
    expect(world.coder.proxies).toHaveLength(1);
  });

  test("deregisters it though the spec has gone bad", async () => {
    const world = await running(spec);
    await world.patch(KIND, "eu", { spec: { accessURL: "nonsense" } });
    await world.delete(KIND, "eu");
    expect(world.coder.proxies).toEqual([]);
  });

  test.for(["down", "hang"])("ends while Coder's fault is %s, and is swept afterwards", async (type) => {
    const world = await running(spec);
    world.coder.inject({}, { type });
    await world.delete(KIND, "eu");
    expect(stateOf(world)).toBe("Reconciling: DeletePending");
    await world.until(isGone(world), 3 * MINUTE);
    expect(leftovers(world)).toMatchObject([{ kind: KIND, records: [{ id: world.coder.proxies[0].id }] }]);

    world.coder.heal();
    await world.apply(...externalPlane({ token: world.coder.token }));
    await world.run(3 * MINUTE);
    expect([world.coder.proxies, leftovers(world)]).toEqual([[], []]);
  });
});

test("deleting the namespace with its control plane deregisters the proxy", async () => {
  const world = await running(BY_PLANE);
  await world.delete("Namespace", "coder");
  await world.until(() => !world.get("Namespace", "coder"), 2 * MINUTE);
  expect(world.coder.proxies).toEqual([]);
});

test("a proxy whose credential went first is handed to CoderCleanup at once", async () => {
  const world = await running(BY_BOOTSTRAP);
  await world.delete("Secret", "admin");
  await world.delete("Namespace", "coder");
  expect(world.get("Namespace", "coder")).toBeUndefined();
  expect(leftovers(world)).toMatchObject([{ records: [{ id: world.coder.proxies[0].id }] }]);
});

test("the sweep deregisters a proxy whose finalizer was stripped", async () => {
  const world = await running(BY_PLANE);
  world.coder.inject(DELETE, { type: "fail" });
  await world.delete(KIND, "eu");
  await world.patch(KIND, "eu", { metadata: { finalizers: null } });
  expect(world.coder.proxies).toHaveLength(1);
  world.coder.heal();
  await world.run(3 * MINUTE);
  expect([world.coder.proxies, leftovers(world)]).toEqual([[], []]);
});

test("the sweep leaves a proxy that has an intent's name but not its mark", async () => {
  const world = await worldFor(BY_PLANE);
  world.coder.inject(CREATE, { type: "reset" });
  await world.apply(proxy(BY_PLANE));
  world.store.delete(KIND, "coder", "eu");
  const theirs = world.coder.person.createProxy("eu");
  await world.until(isGone(world), 4 * MINUTE);
  await world.run(3 * MINUTE);
  expect(world.state("CoderCleanup", "cluster")).toBe("Stalled: ManualCleanupNeeded");
  expect(world.coder.proxies).toEqual([theirs]);
});
