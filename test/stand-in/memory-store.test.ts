import { describe, expect, test } from "vitest";
import { MemoryStore, Random, SchemaViolation, secretValue, SimClock, StoreError } from "./index.ts";
import { withController } from "./objects.ts";
import { deployment, object, secret, toy, TOY_API, TOY_CRDS, toyCrd } from "./toys.ts";

function setUp(options = {}) {
  const clock = new SimClock();
  return { clock, store: new MemoryStore({ clock, crds: TOY_CRDS, ...options }) };
}

const held = { metadata: { finalizers: ["example.com/hold"] } };
const release = { metadata: { finalizers: null } };

describe("writes", () => {
  test("only a change to the spec, or a deletion, raises the generation", () => {
    const { store } = setUp();
    store.apply(toy("a", held));
    const generation = (patch) => store.patch("Toy", "demo", "a", patch).metadata.generation;
    expect(generation({ metadata: { labels: { x: "y" } }, status: { reason: "Ready" } })).toBe(1);
    expect(generation({ spec: { size: 2 } })).toBe(2);
    store.delete("Toy", "demo", "a");
    expect(generation({})).toBe(3);
    expect(store.apply(secret("s")).metadata.generation).toBeUndefined();
  });

  test("a write that changes nothing writes nothing, and a change shares what it left", () => {
    const { store } = setUp();
    const first = store.apply(deployment("a"));
    const writes = store.writes.length;
    expect(store.apply(deployment("a"))).toBe(first);
    expect(store.writes).toHaveLength(writes);
    expect(store.apply(deployment("a", {}, { replicas: 2 })).spec.template).toBe(first.spec.template);
  });

  test("apply removes what it set before and keeps others' fields, with keys sorted", () => {
    const { store } = setUp();
    store.apply(toy("a", { spec: { z: 1, gone: 1 } }));
    store.patch("Toy", "demo", "a", { spec: { other: 1 } });
    expect(JSON.stringify(store.apply(toy("a", { spec: { z: 2 } })).spec)).toBe('{"other":1,"z":2}');
  });

  test("stale versions, taken names, other UIDs and missing namespaces are refused", async () => {
    const { store } = setUp();
    const toys = await store.discover(TOY_API, "toys");
    const stale = store.apply(toy());
    store.patch("Toy", "demo", "example", { spec: { size: 1 } });
    const reason = (promise) => promise.catch((error) => error.reason);
    expect(await reason(store.update(toys, stale))).toBe("Conflict");
    expect(await reason(store.create(toys, toy()))).toBe("AlreadyExists");
    expect(await reason(store.remove(toys, "demo", "example", { uid: "other" }))).toBe("Conflict");
    expect(await reason(store.create(toys, toy("b", { metadata: { namespace: "none" } })))).toBe("NotFound");
  });

  test("status and spec cannot be written through each other", async () => {
    const { store } = setUp();
    const toys = await store.discover(TOY_API, "Toy");
    const created = store.apply(toy("a", { status: { reason: "A" } }));
    const updated = await store.update(toys, { ...created, status: { reason: "B" } });
    expect(updated.status.reason).toBeUndefined();
    expect((await store.updateStatus(toys, { ...updated, spec: { size: 1 } })).spec).toEqual({});
  });

  test("stringData joins data, and immutable fields stay", () => {
    const { store } = setUp();
    const stored = store.apply(secret("s", { data: { a: "MQ==" }, stringData: { b: "2" } }));
    expect([secretValue(stored, "a"), secretValue(stored, "b"), "stringData" in stored]).toEqual([
      "1",
      "2",
      false,
    ]);
    store.apply(deployment("a"));
    const selector = { matchLabels: { app: "b" } };
    expect(() => store.patch("Deployment", "demo", "a", { spec: { selector } })).toThrow("immutable");
  });

  test("an interceptor refuses or silently loses a write", async () => {
    const { store } = setUp();
    const toys = await store.discover(TOY_API, "toys");
    store.apply(secret("s"));
    store.intercept = (_, { metadata }) =>
      metadata.name === "lost" ? "lose" : new StoreError("Forbidden", "quota");
    await store.create(toys, toy("lost"));
    await expect(store.create(toys, toy("refused"))).rejects.toThrow("quota");
    expect(store.list("Toy")).toEqual([]);
  });
});

describe("custom kinds", () => {
  test("get defaults, lose unknown fields and refuse wrong types", () => {
    const spec = { type: "object", properties: { size: { type: "integer", default: 1, minimum: 0 } } };
    const { store } = setUp({ crds: [toyCrd("Toy", "Namespaced", spec)] });
    const stored = store.apply(toy("a", { spec: { typo: 2 } }));
    expect([stored.spec, stored.status]).toEqual([{ size: 1 }, { fence: { revision: 0, digest: "" } }]);
    expect(() => store.apply(toy("b", { spec: { size: "2" } }))).toThrow(
      ".spec.size: must be of type integer",
    );
    expect(() => store.apply(toy("b", { spec: { size: -1 } }))).toThrow("minimum");
  });

  test.each([
    [{ revision: 1, digest: "a" }, true],
    [{ revision: 2, digest: "b" }, true],
    [{ revision: 1, digest: "b" }, false],
    [{ revision: 0, digest: "" }, false],
    [undefined, false],
  ])("after revision 1, the fence %j passes: %s", (fence, passes) => {
    const { store } = setUp({ strict: true });
    const fenced = store.setStatus(store.apply(toy()), { fence: { revision: 1, digest: "a" } });
    const write = () => store.setStatus(fenced, { fence, reason: "New" });
    if (passes) expect(write().status.reason).toBe("New");
    else expect(write).toThrow(StoreError);
  });

  test.each([{ typo: 1 }, { reason: 5 }, { records: [{}] }])(
    "a strict store throws for the status %j",
    (status) => {
      const { store } = setUp({ strict: true });
      expect(() => store.setStatus(store.apply(toy()), status)).toThrow(SchemaViolation);
    },
  );
});

describe("deletion", () => {
  function family(childFields = {}) {
    const { store, clock } = setUp();
    store.apply(withController(secret("child", childFields), store.apply(toy())));
    const left = () => [...store.list("Toy"), ...store.list("Secret")].map(({ kind }) => kind);
    return { store, clock, left };
  }

  test("a finalizer holds an object, and none can be added meanwhile", () => {
    const { store } = setUp();
    store.apply(toy("a", held));
    store.delete("Toy", "demo", "a");
    expect(() => store.patch("Toy", "demo", "a", { metadata: { finalizers: ["x/y"] } })).toThrow("no new");
    store.patch("Toy", "demo", "a", release);
    expect(store.list("Toy")).toEqual([]);
  });

  test("in the background, dependents go after their owner", async () => {
    const { store, clock, left } = family();
    store.delete("Toy", "demo", "example");
    expect(left()).toEqual(["Secret"]);
    await clock.run(1000);
    expect(left()).toEqual([]);
  });

  test("in the foreground, the owner waits for its dependents", async () => {
    const { store, clock, left } = family(held);
    store.delete("Toy", "demo", "example", "Foreground");
    await clock.run(1000);
    expect(left()).toEqual(["Toy", "Secret"]);
    store.patch("Secret", "demo", "child", release);
    await clock.run(1000);
    expect(left()).toEqual([]);
  });

  test("orphans stay, without an owner", async () => {
    const { store, clock, left } = family();
    store.delete("Toy", "demo", "example", "Orphan");
    await clock.run(1000);
    expect(left()).toEqual(["Secret"]);
    expect(store.list("Secret")[0].metadata.ownerReferences).toBeUndefined();
  });

  test("a namespace forbids creates, and goes once it is empty", async () => {
    const { store, clock } = family(held);
    store.delete("Namespace", undefined, "demo");
    expect(() => store.apply(object("v1", "ConfigMap", "late"))).toThrow("being terminated");
    await clock.run(1000);
    expect(store.get("Namespace", undefined, "demo").status.phase).toBe("Terminating");
    store.patch("Secret", "demo", "child", release);
    await clock.run(1000);
    expect(store.list("Namespace")).toEqual([]);
  });

  test("the seed decides the order in which a namespace empties", async () => {
    const firsts = new Set();
    for (let seed = 0; seed < 20; seed++) {
      const { store, clock } = setUp({ random: new Random(seed) });
      for (const each of [toy(), secret("s")]) store.apply(each);
      store.delete("Namespace", undefined, "demo");
      await clock.run(1000);
      firsts.add(store.writes.find(({ verb }) => verb === "delete").object.kind);
    }
    expect(firsts).toEqual(new Set(["Toy", "Secret"]));
  });
});
