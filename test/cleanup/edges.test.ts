import { expect, test } from "vitest";
import { READ_GRACE_MS } from "../../src/controller/readiness.ts";
import { KIND, running } from "../provisioner/pool.ts";
import { coderObject, credential, CODER_URL } from "../support/manifests.ts";
import { MINUTE, World } from "../support/world.ts";

const PROVIDER = "CoderAIProvider";
const PROXY = "CoderWorkspaceProxy";
const API_KEY = "sk-a-key-that-only-coder-holds";
const SEEDS = Array.from({ length: 12 }, (_, index) => index + 1);
const byPlane = { controlPlaneRef: { name: "main" } };
const providerSpec = {
  ...byPlane,
  type: "openai",
  baseURL: "https://api.test/v1",
  apiKeySecretRef: { name: "key", key: "key" },
};

async function withProvider() {
  const world = await World.withControlPlane({ spec: { allowImports: true } });
  await world.apply(
    credential("key", { key: API_KEY }, "https://api.test"),
    coderObject(PROVIDER, "ai", providerSpec),
  );
  return { world, coder: world.coder, id: world.coder.providers[0].id };
}

test("a Coder that is too slow to prove anything does not hold a deletion", async () => {
  const { world, coder, first } = await running({ terminationGracePeriodSeconds: 0 });
  coder.person.deleteKey(first);
  coder.inject({}, { type: "slow", ms: 4500 });
  await world.delete(KIND, "p");
  await world.until(() => !world.get(KIND, "p"), 4 * MINUTE);
  expect(world.get("CoderCleanup", "cluster").status.records).toBe(1);
});

test("a failed delete does not repeat Coder's words, which may hold a value whose Secret is gone", async () => {
  const { world, coder } = await withProvider();
  coder.inject({ method: "DELETE" }, { type: "fail", status: 400, message: `cannot drop ${API_KEY}` });
  world.store.delete("Secret", "coder", "key");
  await world.delete(PROVIDER, "ai");
  await world.run(5 * MINUTE);
  const { message } = world.condition("CoderCleanup", "cluster");
  expect(message).toContain("400");
  expect(message).not.toContain("cannot drop");
});

test("what CoderCleanup is to delete cannot be imported until it is forgotten there", async () => {
  const { world, coder, id } = await withProvider();
  const fault = coder.inject({ method: "DELETE" }, { type: "fail" });
  await world.delete(PROVIDER, "ai");
  await world.until(() => !world.get(PROVIDER, "ai"), 4 * MINUTE);
  await world.apply(
    coderObject(PROVIDER, "ai", providerSpec, { annotations: { "coder.com/import-id": id } }),
  );
  expect(world.state(PROVIDER, "ai")).toBe("Stalled: ImportRefused");
  world.store.patch("CoderCleanup", undefined, "cluster", {
    metadata: { annotations: { "coder.com/forget-records": id } },
  });
  await world.run();
  fault.remove();
  await world.run(5 * MINUTE);
  expect([world.state(PROVIDER, "ai"), coder.providers[0].id]).toEqual(["Ready: Applied", id]);
});

test("an object that forgets a record stays until CoderCleanup has dropped its copy", async () => {
  const { world, coder, id } = await withProvider();
  const fault = coder.inject({ method: "DELETE" }, { type: "fail" });
  await world.delete(PROVIDER, "ai");
  world.store.intercept = (_, { kind }) => (kind === "CoderCleanupTask" ? new Error("busy") : undefined);
  await world.patch(PROVIDER, "ai", { metadata: { annotations: { "coder.com/forget-records": id } } });
  fault.remove();
  await world.run(2 * MINUTE);
  world.store.intercept = undefined;
  await world.until(() => !world.get(PROVIDER, "ai"), 10 * MINUTE);
  await world.run(5 * MINUTE);
  expect(coder.providers).toHaveLength(1);
});

test.each(SEEDS)(
  "Retain holds when a namespace's Secrets go before their owners (order %i)",
  async (seed) => {
    const { world, coder, first } = await running({ deletionPolicy: "Retain" }, { seed });
    await world.apply(coderObject(PROXY, "eu", { ...byPlane, deletionPolicy: "Retain" }));
    const token = world.secretValue("eu-proxy-token", "token");
    for (const name of ["p-provisioner-key", "eu-proxy-token"]) world.store.delete("Secret", "coder", name);
    await world.run(seed * 1000);
    await world.delete("Namespace", "coder");
    await world.until(() => !world.get("Namespace", "coder"), 2 * MINUTE);
    expect([coder.keys, coder.proxies.map(({ secret }) => secret)]).toEqual([[first], [token]]);
  },
);

test("Retain keeps a proxy that was waiting for a new token", async () => {
  const world = await World.withControlPlane();
  await world.apply(coderObject(PROXY, "eu", { ...byPlane, deletionPolicy: "Retain" }));
  world.coder.inject({ method: "PATCH" }, { type: "fail" });
  await world.delete("Secret", "eu-proxy-token");
  await world.run(MINUTE);
  expect(world.get(PROXY, "eu").status.records).toMatchObject([{ reissue: true }]);
  await world.delete(PROXY, "eu");
  expect([world.get(PROXY, "eu"), world.coder.proxies.length]).toEqual([undefined, 1]);
});

test.each(SEEDS)(
  "a bootstrapped proxy goes with its namespace through a control plane there (order %i)",
  async (seed) => {
    const world = await World.withControlPlane({ seed });
    const bootstrap = { coderURL: CODER_URL, credentialsSecretRef: { name: "login" } };
    await world.apply(
      credential("login", { token: world.coder.person.issueToken() }),
      coderObject(PROXY, "eu", { bootstrap }),
    );
    expect(world.coder.proxies).toHaveLength(1);
    await world.delete("Namespace", "coder");
    await world.until(() => !world.get("Namespace", "coder"), 2 * MINUTE);
    expect(world.coder.proxies).toEqual([]);
  },
);

test("an object does not give up on CoderCleanup, however long ago it was deleted", async () => {
  const { world, coder, id } = await withProvider();
  coder.inject({}, { type: "down" });
  world.store.intercept = (_, { kind }) => (kind === "CoderCleanupTask" ? new Error("busy") : undefined);
  await world.delete("Namespace", "coder");
  await world.run(15 * MINUTE);
  world.store.intercept = undefined;
  await world.until(() => !world.get("Namespace", "coder"), 20 * MINUTE);
  expect(world.get("CoderCleanup", "cluster").status.leftovers[0].records).toMatchObject([{ id }]);
});

test("a 400 to a read is not blamed on the spec", async () => {
  const { world, coder } = await withProvider();
  coder.inject({ method: "GET", path: "/ai/providers" }, { type: "fail", status: 400, message: "no" });
  await world.run(2 * MINUTE + READ_GRACE_MS);
  expect(world.state(PROVIDER, "ai")).toBe("Reconciling: CoderUnavailable");
});

test("a retained thing that CoderCleanup had copied as an intent is not swept", async () => {
  const world = await World.withControlPlane();
  await world.apply(credential("key", { key: API_KEY }, "https://api.test"));
  const { coder } = world;
  coder.inject({ method: "POST", path: "/ai/providers" }, { type: "commit-late", ms: 25_000, reset: true });
  await world.apply(coderObject(PROVIDER, "ai", { ...providerSpec, deletionPolicy: "Retain" }));
  const outage = coder.inject({ method: "GET", path: "/ai/providers" }, { type: "fail" });
  await world.delete(PROVIDER, "ai");
  expect(world.get("CoderCleanup", "cluster").status.records).toBe(1);
  world.store.intercept = (_, { kind }) => (kind === "CoderCleanupTask" ? new Error("busy") : undefined);
  outage.remove();
  await world.run(MINUTE);
  world.store.intercept = undefined;
  await world.run(20 * MINUTE);
  expect([world.get(PROVIDER, "ai"), coder.providers.length]).toEqual([undefined, 1]);
});
