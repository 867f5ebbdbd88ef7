import { describe, expect, test } from "vitest";
import { DELETE } from "../provisioner/pool.ts";
import { coderObject, credential, externalPlane } from "../support/manifests.ts";
import { MINUTE, World } from "../support/world.ts";
import {
  addTeam,
  bytesOf,
  clusterStatus,
  deletePools,
  floodWithTokens,
  limitRequests,
  POOL,
  recordedIDs,
  TASK,
  untilPoolsAreGone,
} from "./support.ts";

/** Checking every write against its CRD is slow, and the small tests do it. */
const CROWDED = { strict: false };

/** With as many workers as the install recommends. */
async function startWorld(options = {}) {
  const world = await World.start(options);
  world.metacontroller.options.workers = 10;
  await world.metacontroller.restart();
  return world;
}

function floodWithControlPlanes(world, namespace) {
  for (let index = 0; index < 116; index++) {
    const [, plane] = externalPlane({ name: `flood-${index}`, url: "https://nowhere.test", namespace });
    world.store.apply({ ...plane, metadata: { ...plane.metadata, annotations: { bulk: "x".repeat(2000) } } });
  }
}

describe.each([
  ["labelled Secrets", floodWithTokens],
  ["control planes", floodWithControlPlanes],
])("a namespace whose %s make its requests too large", (_what, flood) => {
  test("does not keep another namespace's pool from going while its Coder is down", async () => {
    const world = await startWorld();
    await addTeam(world, "a", 1);
    const coder = await addTeam(world, "b", 1);
    const refused = limitRequests(world);
    flood(world, "a");
    const outage = coder.inject({}, { type: "down" });
    deletePools(world, "b");
    await untilPoolsAreGone(world, "b", 130_000);
    expect(recordedIDs(world)).toEqual([coder.keys[0].id]);
    outage.remove();
    await world.run(70_000);
    expect([coder.keys, world.state("CoderCleanup", "cluster")]).toEqual([[], "Ready: NothingLeft"]);
    expect(refused).toContain("CoderProvisioner a");
    expect([...refused].filter((subject) => !subject.endsWith(" a"))).toEqual([]);
  });
});

test("the cluster's CoderCleanup names a namespace whose task can no longer be called, until it can", async () => {
  const world = await startWorld();
  const coder = await addTeam(world, "a", 1);
  const outage = coder.inject({}, { type: "down" });
  deletePools(world, "a");
  await untilPoolsAreGone(world, "a", 3 * MINUTE);
  await world.run();
  limitRequests(world);
  floodWithTokens(world, "a");
  outage.remove();
  await world.run(8 * MINUTE);
  expect(world.state("CoderCleanup", "cluster")).toBe("Reconciling: AwaitingReport");
  expect(world.condition("CoderCleanup", "cluster").message).toContain("namespace.a.");
  expect(world.condition("CoderCleanup", "namespace.a").message).toContain(
    world.store.list(TASK)[0].metadata.name,
  );

  for (let index = 0; index < 25; index++) world.store.delete("Secret", "a", `flood-${index}`);
  await world.run(3 * MINUTE);
  expect([coder.keys, world.state("CoderCleanup", "cluster")]).toEqual([[], "Ready: NothingLeft"]);
});

test("150 leftovers on a slow and failing Coder do not hold up 20 on a healthy one", async () => {
  const world = await startWorld(CROWDED);
  const [slow, healthy] = [await addTeam(world, "a", 150), await addTeam(world, "b", 20)];
  const outages = [slow, healthy].map((coder) => coder.inject({}, { type: "down" }));
  // A control plane that is going makes its pools hand over at once.
  for (const namespace of ["a", "b"]) {
    world.store.delete("CoderControlPlane", namespace, "main");
    deletePools(world, namespace);
  }
  await untilPoolsAreGone(world, "a", MINUTE);
  await world.run(MINUTE);
  expect(clusterStatus(world).records).toBe(170);

  for (const outage of outages) outage.remove();
  slow.inject(DELETE, { type: "fail" });
  slow.inject({}, { type: "slow", ms: 2000 });
  await world.apply(...externalPlane({ url: "https://a.test", token: slow.token, namespace: "a" }));
  await world.run(20_000);
  await world.apply(...externalPlane({ url: "https://b.test", token: healthy.token, namespace: "b" }));
  await world.run(20_000);
  expect([healthy.keys.length, slow.keys.length]).toEqual([0, 150]);

  // The slow Coder has only its share of the workers, and calls that are turned away return in no fixed order.
  await world.run(10 * MINUTE);
  const tried = slow.requests.filter(({ method }) => method === "DELETE").map(({ path }) => path);
  expect(new Set(tried).size).toBe(150);
});

test("the bytes of a mass deletion grow with its size, and no other namespace hears of it", async () => {
  async function deleteWhileDown(pools) {
    const world = await startWorld(CROWDED);
    const bystander = await addTeam(world, "b", 1);
    const provider = { controlPlaneRef: { name: "main" }, type: "openai", baseURL: "https://api.test/v1" };
    await world.apply(
      credential("key", { key: "sk-a-key-of-the-bystander" }, "https://api.test", "b"),
      coderObject(
        "CoderAIProvider",
        "ai",
        { ...provider, apiKeySecretRef: { name: "key", key: "key" } },
        { namespace: "b" },
      ),
    );
    const coder = await addTeam(world, "a", pools);
    world.exchanges.length = 0;
    coder.inject({}, { type: "down" });
    deletePools(world, "a");
    await world.run(3 * MINUTE);
    expect([
      world.store.list(POOL, "a").length,
      clusterStatus(world).records,
      bystander.providers.length,
    ]).toEqual([0, pools, 1]);
    const bodies = world.exchanges.map(({ call }) => call.body);
    return {
      bytes: bodies.reduce((sum, body) => sum + bytesOf(body), 0),
      bystanderCalls: bodies.filter(({ parent }) => parent?.metadata.namespace === "b").length,
    };
  }
  const [none, some, many] = [
    await deleteWhileDown(0),
    await deleteWhileDown(50),
    await deleteWhileDown(500),
  ];
  expect(many.bytes / some.bytes).toBeLessThanOrEqual(12);
  expect(many.bystanderCalls).toBeLessThanOrEqual(none.bystanderCalls);
}, 600_000);

test.each([1000, 5000])(
  "when a namespace with 300 pools goes and Coder takes %i ms, every key is revoked or on record",
  async (ms) => {
    const world = await startWorld(CROWDED);
    const coder = await addTeam(world, "a", 300);
    const slowness = coder.inject({}, { type: "slow", ms });
    world.store.delete("Namespace", undefined, "a");
    await untilPoolsAreGone(world, "a", 5 * MINUTE);
    await world.until(() => !world.get("Namespace", "a"), MINUTE);
    expect(coder.keys).not.toEqual([]);
    expect(recordedIDs(world)).toEqual(expect.arrayContaining(coder.keys.map(({ id }) => id)));

    slowness.remove();
    await world.apply(...externalPlane({ url: "https://a.test", token: coder.token, namespace: "a" }));
    await world.run(MINUTE);
    expect([coder.keys, clusterStatus(world).records]).toEqual([[], 0]);
  },
);

test("an ordinary pool, made and deleted, gets no task, no label and no CoderCleanup for its namespace", async () => {
  const world = await startWorld();
  const { writes } = await world.during(async () => {
    await addTeam(world, "a", 1);
    deletePools(world, "a");
    await untilPoolsAreGone(world, "a", MINUTE);
  });
  const ofCleanup = writes.filter(
    ({ object: { kind, metadata } }) =>
      metadata.labels?.["coder.com/cleanup"] ||
      (kind.startsWith("CoderCleanup") && metadata.name !== "cluster"),
  );
  expect([ofCleanup, world.get("Namespace", "a").metadata.finalizers]).toEqual([[], undefined]);
});

describe("a leftover", () => {
  async function stranded() {
    const world = await startWorld();
    const coder = await addTeam(world, "a", 1);
    const outage = coder.inject({}, { type: "down" });
    world.store.delete("Namespace", undefined, "a");
    await world.until(() => !world.get("Namespace", "a"), 2 * MINUTE);
    outage.remove();
    await world.run(2 * MINUTE);
    const forget = (kind, name) =>
      world.store.patch(kind, undefined, name, {
        metadata: { annotations: { "coder.com/forget-records": coder.keys[0].id } },
      });
    return { world, coder, forget };
  }

  test.each(["cluster", "namespace.a", "its task"])(
    "can be forgotten on %s, and then nothing remains of its namespace",
    async (where) => {
      const { world, coder, forget } = await stranded();
      if (where === "its task") forget(TASK, world.store.list(TASK)[0].metadata.name);
      else forget("CoderCleanup", where);
      await world.run(2 * MINUTE);
      expect([coder.keys.length, world.store.list(TASK), world.store.list("CoderCleanup").length]).toEqual([
        1,
        [],
        1,
      ]);
      expect(world.state("CoderCleanup", "cluster")).toBe("Ready: NothingLeft");
    },
  );

  test("is still counted, and can be forgotten, after a person deletes its namespace's CoderCleanup", async () => {
    const { world, forget } = await stranded();
    world.store.delete("CoderCleanup", undefined, "namespace.a");
    await world.run(MINUTE);
    expect(clusterStatus(world).records).toBe(1);
    forget("CoderCleanup", "cluster");
    await world.run();
    expect([world.store.list(TASK), clusterStatus(world).records]).toEqual([[], 0]);
  });
});
