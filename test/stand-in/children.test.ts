import { describe, expect, test } from "vitest";
import { LAST_APPLIED, lastApplied, secretValue } from "./index.ts";
import { composite, deployment, secret, toy, TOY_FINALIZER, toyWorld } from "./toys.ts";

/** A toy whose children are whatever its spec lists. */
async function withChildren(children, controller = composite(), options = {}) {
  const world = await toyWorld(
    [controller],
    { sync: ({ parent }) => ({ children: parent.spec.children, status: parent.status }) },
    options,
  );
  const want = async (wanted) => {
    world.store.patch("Toy", "demo", "example", { spec: { children: wanted } });
    await world.clock.run(1000);
  };
  const { uid } = world.store.apply(toy()).metadata;
  await want(children);
  return { ...world, want, uid };
}

describe("children", () => {
  test("are created with an owner and a label, then left alone, and deleted once omitted", async () => {
    const { get, store, want, uid, clock } = await withChildren(
      [secret("a"), deployment("b")],
      composite(["sync"], { resyncPeriodSeconds: 5 }),
    );
    expect(get("Secret", "a").metadata).toMatchObject({
      labels: { "controller-uid": uid },
      ownerReferences: [{ uid, controller: true }],
    });
    const { requests } = store;
    await clock.run(60_000);
    expect(store.requests).toBe(requests);
    await want([deployment("b")]);
    expect([get("Secret", "a"), get("Deployment", "b").metadata.generation]).toEqual([undefined, 1]);
  });

  test("keep others' fields and list items, and lose those no longer applied", async () => {
    const { get, store, want } = await withChildren([
      deployment("a", { args: ["x"], env: [{ name: "A", value: "1" }] }),
    ]);
    const [main] = get("Deployment", "a").spec.template.spec.containers;
    const containers = [{ ...main, env: [...main.env, { name: "THEIRS", value: "1" }] }];
    store.patch("Deployment", "demo", "a", { spec: { replicas: 3, template: { spec: { containers } } } });
    await want([deployment("a", { env: [{ name: "B", value: "2" }] })]);
    const { replicas, template } = get("Deployment", "a").spec;
    expect([replicas, template.spec.containers[0].args]).toEqual([3, undefined]);
    expect(template.spec.containers[0].env.map(({ name }) => name)).toEqual(["THEIRS", "B"]);
  });

  test("are put back after drift", async () => {
    const { get, store, clock } = await withChildren([deployment("a", {}, { replicas: 2 })]);
    store.patch("Deployment", "demo", "a", { spec: { replicas: 9 } });
    await clock.run(1000);
    expect(get("Deployment", "a").spec.replicas).toBe(2);
  });

  test("are never updated under the default method", async () => {
    const controller = composite(["sync"], { childResources: [{ apiVersion: "v1", resource: "secrets" }] });
    const { get, want } = await withChildren([secret("a", { stringData: { key: "1" } })], controller);
    await want([secret("a", { stringData: { key: "2" } })]);
    expect(secretValue(get("Secret", "a"), "key")).toBe("1");
  });

  test("show Secret data in their annotation until restated without it", async () => {
    const { get, want } = await withChildren([secret("a", { stringData: { key: "hush" } })]);
    expect(lastApplied(get("Secret", "a")).stringData).toEqual({ key: "hush" });
    await want([secret("a")]);
    expect(get("Secret", "a").metadata.annotations[LAST_APPLIED]).not.toContain("hush");
    expect(secretValue(get("Secret", "a"), "key")).toBe("hush");
  });

  test.each([{ env: [{ name: "A", value: "" }] }, { resources: { requests: { cpu: "1000m" } } }])(
    "are updated at every sync when the server normalises %j",
    async (container) => {
      const { store, clock } = await withChildren(
        [deployment("a", container)],
        composite(["sync"], { resyncPeriodSeconds: 10 }),
      );
      const { requests } = store;
      await clock.run(30_000);
      expect(store.requests - requests).toBe(3);
    },
  );

  test("do not include a stranger of the same name, until it has the parent's label", async () => {
    const { get, store, want, errors, requests, uid, clock } = await withChildren([]);
    store.apply(secret("a", { stringData: { key: "theirs" } }));
    await want([secret("a")]);
    expect([requests().at(-1).children["Secret.v1"], errors()]).toEqual([{}, []]);
    store.patch("Secret", "demo", "a", { metadata: { labels: { "controller-uid": uid } } });
    await clock.run(1000);
    expect(get("Secret", "a").metadata.ownerReferences[0].uid).toBe(uid);
    expect(secretValue(get("Secret", "a"), "key")).toBe("theirs");
  });

  test("are released when they lose that label", async () => {
    const { get, store, clock } = await withChildren([secret("a")]);
    store.patch("Secret", "demo", "a", { metadata: { labels: null } });
    await clock.run(1000);
    expect(get("Secret", "a").metadata.ownerReferences).toBeUndefined();
  });

  test("cannot be overwritten from a stale view", async () => {
    const { get, store, want, errors, metacontroller } = await withChildren([secret("a")]);
    metacontroller.options.lag = ({ kind }) => (kind === "Secret" ? 5000 : 0);
    store.patch("Secret", "demo", "a", { stringData: { key: "newer" } });
    await want([secret("a", { stringData: { key: "stale" } })]);
    expect([secretValue(get("Secret", "a"), "key"), errors()]).toEqual(["newer", []]);
  });

  test("that are refused raise an event, while the others and the status are still written", async () => {
    const { get, errors } = await withChildren([
      deployment("a", {}, { selector: { matchLabels: { app: "other" } } }),
      secret("b"),
    ]);
    expect(errors()).toEqual([expect.stringContaining("does not match template")]);
    expect([get("Secret", "b").kind, get("Toy").status.observedGeneration]).toEqual(["Secret", 2]);
  });
});

describe("finalizing", () => {
  async function deleting(propagation, finalizers = []) {
    const children = [secret("a")];
    const finalize = ({ parent }) => ({ children, finalized: parent.spec.done });
    const world = await toyWorld([composite(["sync", "finalize"])], { sync: () => ({ children }), finalize });
    world.store.apply(toy("example", { metadata: { finalizers } }));
    await world.clock.run(1000);
    world.store.delete("Toy", "demo", "example", propagation);
    await world.clock.run(1000);
    return world;
  }

  test("holds the parent until the hook says finalized", async () => {
    const { get, store, clock, requests } = await deleting("Background");
    expect(requests()[0].parent.metadata.finalizers).toEqual([TOY_FINALIZER]);
    expect(requests("finalize")[0].finalizing).toBe(true);
    store.patch("Toy", "demo", "example", { spec: { done: true } });
    await clock.run(1000);
    expect([get("Toy"), get("Secret", "a")]).toEqual([undefined, undefined]);
  });

  test("pauses children in the foreground only until the collector is done", async () => {
    const { store } = await deleting("Foreground");
    const steps = store.writes.flatMap(({ verb, object, before }) => {
      if (object.metadata.name === "a") return verb;
      return before?.metadata.finalizers?.length > object.metadata.finalizers?.length ? "collected" : [];
    });
    expect(steps).toEqual(["create", "delete", "collected", "create"]);
  });

  test("goes on after our finalizer is gone, but manages no children", async () => {
    const { get, store, clock, requests } = await deleting("Background", ["example.com/other"]);
    store.patch("Toy", "demo", "example", { spec: { done: true } });
    await clock.run(1000);
    store.delete("Secret", "demo", "a");
    await clock.run(1000);
    expect(requests("finalize").at(-1).parent.metadata.finalizers).toEqual(["example.com/other"]);
    expect(get("Secret", "a")).toBeUndefined();
  });

  test("adds no finalizer to an object that is already being deleted", async () => {
    const { store, clock, get, errors } = await toyWorld([composite(["sync", "finalize"])], {
      finalize: () => ({}),
    });
    store.apply(toy("example", { metadata: { finalizers: ["example.com/other"] } }));
    store.delete("Toy", "demo", "example");
    await clock.run(1000);
    expect([get("Toy").metadata.finalizers, errors()]).toEqual([["example.com/other"], []]);
  });
});
