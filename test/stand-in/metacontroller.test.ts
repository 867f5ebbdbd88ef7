import { describe, expect, test } from "vitest";
import { HTTP_ROUTE, Random, SchemaViolation } from "./index.ts";
import { composite, inPlace, object, secret, toy, TOY_API, toyWorld } from "./toys.ts";

async function oneToy(sync, options = {}, controller = composite()) {
  const world = await toyWorld([controller], { sync }, options);
  world.store.apply(toy());
  return world;
}

const gaps = (exchanges) => exchanges.slice(1).map((each, i) => each.startedAt - exchanges[i].startedAt);

describe("status", () => {
  /** Makes a record when it sees none. A new child wakes it before its cache shows that record. */
  async function recordOnce(fenced) {
    let made = 0;
    const sync = ({ parent }) => {
      const records = parent.status.records ?? [{ id: `${++made}` }];
      return {
        children: [secret("a")],
        status: { records, fence: fenced ? { revision: 1, digest: records[0].id } : undefined },
      };
    };
    const world = await toyWorld([composite(["sync"], { resyncPeriodSeconds: 60 })], { sync });
    world.store.apply(toy());
    world.metacontroller.options.lag = ({ kind }) => (kind === "Toy" ? 100 : 0);
    await world.clock.run(50);
    return world;
  }

  test("is overwritten blindly from a stale view", async () => {
    expect((await recordOnce(false)).get("Toy").status.records).toEqual([{ id: "2" }]);
  });

  test("is kept from a stale view by the fence", async () => {
    const { get, errors } = await recordOnce(true);
    expect([get("Toy").status.records, errors()]).toEqual([
      [{ id: "1" }],
      [expect.stringContaining("stale")],
    ]);
  });

  test("that its CRD would prune fails the run", async () => {
    const { clock } = await oneToy(() => ({ status: { typo: 1 } }));
    await expect(clock.run(1000)).rejects.toThrow(SchemaViolation);
  });
});

describe("answers", () => {
  test.each([
    ["3", 3001],
    [undefined, 1],
  ])("429 with Retry-After %s writes nothing and raises no event", async (retryAfter, gap) => {
    const { clock, exchanges, store } = await oneToy(() => ({ status: 429, retryAfter }));
    await clock.runUntil(() => exchanges.length === 3, 10_000);
    expect([gaps(exchanges), store.requests]).toEqual([[gap, gap], 0]);
  });

  test("any other status is retried with backoff, and its body becomes an event", async () => {
    const { clock, exchanges, errors } = await oneToy(() => ({ status: 500, body: "oops" }));
    await clock.run(100);
    expect([gaps(exchanges), errors()]).toEqual([
      [6, 11, 21, 41],
      [expect.stringContaining("500 body: oops")],
    ]);
  });

  test("an unknown field is an error", async () => {
    const { clock, errors, get } = await oneToy(() => ({ children: [secret("a")], extra: 1 }));
    await clock.run(100);
    expect([errors(), get("Secret", "a")]).toEqual([[expect.stringContaining('"extra"')], undefined]);
  });

  test("resyncAfterSeconds brings another call", async () => {
    const { clock, exchanges } = await oneToy(() => ({ resyncAfterSeconds: 20 }));
    await clock.run(50_000);
    expect(gaps(exchanges)).toEqual([1, 20_000, 20_001]);
  });

  test("calls for one parent overlap only after the timeout, and the late answer is ignored", async () => {
    let calls = 0;
    const world = await oneToy(() =>
      ++calls === 1 ? world.clock.sleep(15_000).then(() => ({ children: [secret("late")] })) : {},
    );
    await world.clock.run(1000);
    world.store.patch("Toy", "demo", "example", { spec: { size: 2 } });
    await world.clock.run(8900);
    expect(calls).toBe(1);
    await world.clock.run(200);
    expect(calls).toBeGreaterThan(1);
    await world.clock.run(10_000);
    expect(world.exchanges.at(-1).outcome).toBe("late");
    expect(world.store.writes.map((write) => write.object.metadata.name)).not.toContain("late");
  });

  test("hanging calls hold their workers", async () => {
    let calls = 0;
    const { store, clock } = await oneToy(() => new Promise(() => calls++), { workers: 2 });
    for (const name of ["b", "c", "d"]) store.apply(toy(name));
    await clock.run(9000);
    expect(calls).toBe(2);
  });
});

describe("faults", () => {
  const sync = () => ({ children: [secret("a")], status: { reason: "Ready" } });

  test.each([
    ["response", { loseResponse: () => true }, [false, false]],
    ["child write", { loseWrite: ({ part }) => part === "child" }, [false, true]],
    ["status write", { loseWrite: ({ part }) => part === "status" }, [true, false]],
  ])("a lost %s is made good by a retry", async (_, faults, written) => {
    const { clock, get, metacontroller } = await oneToy(sync, { faults });
    const state = () => [get("Secret", "a") !== undefined, get("Toy").status.reason === "Ready"];
    await clock.run(1000);
    expect(state()).toEqual(written);
    metacontroller.options.faults = undefined;
    await clock.run(60_000);
    expect(state()).toEqual([true, true]);
  });

  test("a stop between two writes loses the second, and a restart catches up", async () => {
    const { clock, get, metacontroller } = await oneToy(sync, { faults: { delayWrite: () => 100 } });
    await clock.runUntil(() => get("Secret", "a"), 1000);
    metacontroller.stop();
    await clock.run(1000);
    expect(get("Toy").status.reason).toBeUndefined();
    await metacontroller.start();
    await clock.run(1000);
    expect([get("Toy").status.reason, metacontroller.idle]).toEqual(["Ready", true]);
  });

  async function laggingRun(seed) {
    const random = new Random(seed);
    const { clock, store, requests } = await oneToy(() => ({}), { lag: () => random.int(0, 300) });
    for (let size = 0; size < 100; size++) {
      store.patch("Toy", "demo", "example", { spec: { size } });
      await clock.run(20);
    }
    await clock.run(5000);
    return requests().map(({ parent }) => Number(parent.metadata.resourceVersion));
  }

  test("a lagging cache never goes backwards, and a seed replays it", async () => {
    const versions = await laggingRun(1);
    expect(versions).toEqual(versions.toSorted((a, b) => a - b));
    expect(await laggingRun(1)).toEqual(versions);
    expect(await laggingRun(2)).not.toEqual(versions);
  });

  test("what an observer throws fails the run", async () => {
    const { clock } = await oneToy(sync, { onHook: () => JSON.parse("{") });
    await expect(clock.run(1000)).rejects.toThrow(SyntaxError);
  });
});

describe("controllers", () => {
  test("read their token once, and again when replaced", async () => {
    const { clock, store, exchanges, metacontroller } = await oneToy(() => ({}));
    store.patch("Secret", "toy-system", "hook-token", { stringData: { token: "second" } });
    await clock.run(1000);
    expect(exchanges.at(-1).call).toMatchObject({ token: "first", url: "http://toys.toy-system:8080/sync" });
    await metacontroller.add(composite());
    await clock.run(1000);
    expect(exchanges.at(-1).call.token).toBe("second");
  });

  test("fail alone while a child kind is missing, and are silent once removed", async () => {
    const routes = composite(
      ["sync"],
      { childResources: [inPlace(HTTP_ROUTE.apiVersion, "httproutes")] },
      "routes",
    );
    const { clock, store, exchanges, metacontroller } = await oneToy(() => ({}));
    const callers = () => new Set(exchanges.splice(0).map(({ controller }) => controller));
    await metacontroller.add(routes);
    await clock.run(1000);
    expect([callers(), [...metacontroller.failures.keys()]]).toEqual([
      new Set(["toys"]),
      ["CompositeController/routes"],
    ]);
    metacontroller.remove(composite());
    store.install(HTTP_ROUTE);
    store.apply(toy("b"));
    await clock.run(5000);
    expect([callers(), metacontroller.failures.size]).toEqual([new Set(["routes"]), 0]);
  });

  test("can select parents and ignore their status changes", async () => {
    const parentResource = {
      apiVersion: TOY_API,
      resource: "toys",
      ignoreStatusChanges: true,
      labelSelector: { matchLabels: { on: "yes" } },
    };
    const { clock, store, requests } = await oneToy(() => ({}), {}, composite(["sync"], { parentResource }));
    store.apply(toy("chosen", { metadata: { labels: { on: "yes" } } }));
    await clock.run(1000);
    expect(requests().map(({ parent }) => parent.metadata.name)).toEqual(["chosen"]);
  });
});

describe("related objects", () => {
  async function relating(rule, parent = toy()) {
    const parentResource = { apiVersion: TOY_API, resource: `${parent.kind.toLowerCase()}s` };
    const world = await toyWorld([composite(["sync", "customize"], { parentResource })], {
      sync: () => ({}),
      customize: () => ({ relatedResources: [{ apiVersion: "v1", resource: "secrets", ...rule }] }),
    });
    world.store.apply(parent);
    await world.clock.run(1000);
    world.store.apply(secret("a", { metadata: { labels: { on: "yes" } } }));
    world.store.apply(secret("b"));
    world.store.apply(secret("a", { metadata: { namespace: "other", labels: { on: "yes" } } }));
    await world.clock.run(1000);
    return { ...world, seen: () => Object.keys(world.requests().at(-1).related["Secret.v1"]) };
  }

  const labelSelector = { matchLabels: { on: "yes" } };

  test.each([
    [{ namespace: "demo", names: ["a", "missing"] }, ["demo/a"]],
    [{ names: ["a"] }, ["demo/a", "other/a"]],
    [{ namespace: "demo", names: [] }, ["demo/a", "demo/b"]],
    [{ namespace: "other", labelSelector }, ["other/a"]],
  ])("the rule %j shows %j", async (rule, keys) => {
    expect((await relating(rule)).seen()).toEqual(keys);
  });

  test("a cluster-scoped parent sees every namespace, and is woken when an object stops matching", async () => {
    const { store, clock, seen } = await relating(
      { labelSelector },
      object(TOY_API, "ToyCleanup", "cluster"),
    );
    expect(seen()).toEqual(["demo/a", "other/a"]);
    store.patch("Secret", "demo", "a", { metadata: { labels: null } });
    await clock.run(1000);
    expect(seen()).toEqual(["other/a"]);
  });

  test("rules are asked for once a generation, and again after 20 minutes", async () => {
    const { store, clock, requests } = await relating({ labelSelector });
    const askedAfter = async (patch, ms = 1000) => {
      store.patch("Toy", "demo", "example", patch);
      await clock.run(ms);
      return requests("customize").length;
    };
    expect(await askedAfter({ status: { reason: "A" } })).toBe(1);
    expect(await askedAfter({ spec: { size: 1 } }, 20 * 60_000 + 1000)).toBe(2);
    expect(await askedAfter({ status: { reason: "B" } })).toBe(3);
  });
});
