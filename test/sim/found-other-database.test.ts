// Faults that the simulator found when a URL leads to another database, each told as a short story.
import { expect, test } from "vitest";
import * as gateway from "../gateway-key/support.ts";
import { KIND } from "../provisioner/pool.ts";
import { CODER_URL, coderObject, credential, NAMESPACE, provisioner } from "../support/manifests.ts";
import { MINUTE, World } from "../support/world.ts";
import { BY_BOOTSTRAP } from "../workspace-proxy/support.ts";

/** Another database that accepts the same token. */
function addLookAlike(world, url) {
  const other = world.addCoder(url);
  const { id, secret } = world.coder.person.token(world.coder.token);
  Object.assign(other.person.token(other.token), { id, secret });
  return other;
}

test("creates nothing in another database that the URL leads to before its control plane has noticed", async () => {
  const world = await World.withControlPlane();
  const other = addLookAlike(world, CODER_URL);

  await world.apply(provisioner("p"));
  expect(other.keys).toEqual([]);

  world.coders.set(CODER_URL, world.coder);
  await world.run(3 * MINUTE);
  expect(world.state(KIND, "p")).toBe("Ready: Running");
  expect(other.keys).toEqual([]);
});

test("imports nothing from another database that the URL leads to before its control plane has noticed", async () => {
  const world = await World.withControlPlane({ spec: { allowImports: true } });
  const other = addLookAlike(world, CODER_URL);
  const annotations = { "coder.com/import-id": other.person.createProxy("w").id };

  await world.apply(
    coderObject("CoderWorkspaceProxy", "w", { controlPlaneRef: { name: "main" } }, { annotations }),
  );
  expect(world.get("CoderWorkspaceProxy", "w").status.records).toBeUndefined();
  await world.run(3 * MINUTE);
  expect(world.state("CoderWorkspaceProxy", "w")).toBe("Ready: Running");
});

test("a key stays on record when the repeat of its create lands in another database", async () => {
  const world = await gateway.newWorld();
  const { coder } = world;
  const other = addLookAlike(world, "https://other.test");
  // The first create's response is lost. The URL leads elsewhere just after the repeat has checked it.
  let lost = false;
  const loseResponse = () => {
    if (lost || coder.gatewayKeys.length === 0) return false;
    coder.inject({ path: "/buildinfo" }, { type: "slow", ms: 1000 }, { times: 1 });
    world.clock.after(500, () => world.coders.set(CODER_URL, other));
    return (lost = true);
  };
  world.metacontroller.options.faults = { loseResponse };
  await world.apply(gateway.gatewayKey());
  const [first] = coder.gatewayKeys;
  expect(other.gatewayKeys).toMatchObject([{ name: first.name }]);

  world.coders.set(CODER_URL, coder);
  await world.run(5 * MINUTE);
  expect(world.condition(gateway.KIND, "edge", "UnverifiedKeyKept")?.message).toContain(first.id);
});

test("a proxy that lands in another database stays on record, and is not taken for gone", async () => {
  const world = await World.withControlPlane();
  const other = addLookAlike(world, "https://other.test");
  // The answer comes from the first database, but by then the URL leads to the other.
  world.coder.inject({ path: "/buildinfo" }, { type: "slow", ms: 1000 }, { times: 1 });
  world.clock.after(500, () => world.coders.set(CODER_URL, other));

  await world.apply(coderObject("CoderWorkspaceProxy", "w", { controlPlaneRef: { name: "main" } }));
  world.coders.set(CODER_URL, world.coder);
  await world.run(5 * MINUTE);
  expect(world.get("CoderWorkspaceProxy", "w").status.records).toContainEqual(
    expect.objectContaining({ id: other.proxies[0].id, deploymentID: other.deploymentID }),
  );
  expect([world.state("CoderWorkspaceProxy", "w"), world.coder.proxies.length]).toEqual([
    "Ready: Running",
    1,
  ]);
});

test("a new key's record stays with its database when the URL moves between two reads", async () => {
  const world = await gateway.newWorld();
  const { coder } = world;
  const other = addLookAlike(world, "https://other.test");
  // The list that confirms the key comes from its own database, and the deployment ID beside it from the other.
  const rewrite = { type: "rewrite", change: (info) => ({ ...info, deployment_id: other.deploymentID }) };
  coder.inject(gateway.CREATE, {
    type: "before",
    run: () => coder.inject({ path: "/buildinfo" }, rewrite, { times: 1 }),
  });
  const move = () =>
    coder.gatewayKeys.length > 0 && world.clock.after(0, () => world.coders.set(CODER_URL, other));
  coder.inject({ method: "GET", path: "/ai-gateway/keys" }, { type: "before", run: move });

  await world.apply(gateway.gatewayKey());
  const records = gateway.statusOf(world).records.filter(({ id }) => id === coder.gatewayKeys[0].id);
  expect(records).toMatchObject([{ deploymentID: coder.deploymentID }]);
});

test("a record does not take the deployment ID of a control plane that has not noticed the other database", async () => {
  const PROXY = "CoderWorkspaceProxy";
  const world = await World.withControlPlane();
  const other = addLookAlike(world, CODER_URL);
  await world.apply(credential("admin", { token: world.coder.token }), coderObject(PROXY, "w", BY_BOOTSTRAP));
  expect(other.proxies).toHaveLength(1);

  other.inject({ method: "DELETE" }, { type: "fail" });
  await world.patch(PROXY, "w", { spec: { bootstrap: null, controlPlaneRef: { name: "main" } } });
  // Nothing was replaced, however often the sync has failed.
  expect(world.get(PROXY, "w").status.budgetFullAt).toBeUndefined();
  world.coders.set(CODER_URL, world.coder);
  await world.run(5 * MINUTE);
  expect(world.get(PROXY, "w").status.records).toContainEqual(
    expect.objectContaining({ id: other.proxies[0].id, deploymentID: other.deploymentID }),
  );
});

test("a proxy is not proved gone by a deployment ID that is older than the list", async () => {
  const PROXY = "CoderWorkspaceProxy";
  const world = await World.start();
  const { coder } = world;
  const other = addLookAlike(world, "https://other.test");
  await world.apply(credential("admin", { token: coder.token }), coderObject(PROXY, "w", BY_BOOTSTRAP));
  // A call begins by asking for the deployment ID, and the URL moves while that answer is on its way.
  const slow = coder.inject({ path: "/buildinfo" }, { type: "slow", ms: 1000 }, { times: 1 });
  world.store.patch(PROXY, NAMESPACE, "w", { spec: { displayName: "Renamed" } });
  await world.clock.runUntil(() => slow.hits > 0, MINUTE);
  world.coders.set(CODER_URL, other);
  await world.run(MINUTE);

  world.coders.set(CODER_URL, coder);
  await world.run(5 * MINUTE);
  expect(world.state(PROXY, "w")).toBe("Ready: Running");
});

test("a new proxy's record stays with its database when the URL moves back between two reads", async () => {
  const world = await World.withControlPlane();
  const { coder } = world;
  const other = addLookAlike(world, "https://other.test");
  // The call that is to confirm the proxy hears the other database's ID, and then finds the proxy in its own.
  const rewrite = { type: "rewrite", change: (info) => ({ ...info, deployment_id: other.deploymentID }) };
  const afterCreate = () => coder.inject({ path: "/buildinfo" }, rewrite, { times: 1 });
  coder.inject({ method: "POST", path: "/workspaceproxies" }, { type: "before", run: afterCreate });

  await world.apply(coderObject("CoderWorkspaceProxy", "w", { controlPlaneRef: { name: "main" } }));
  await world.run(3 * MINUTE);
  expect(world.get("CoderWorkspaceProxy", "w").status.records).toMatchObject([
    { attempt: 1, state: "applied", deploymentID: coder.deploymentID },
  ]);
});

test("nothing is imported from another database when the URL moves back between two reads", async () => {
  const world = await World.withControlPlane({ spec: { allowImports: true } });
  const other = addLookAlike(world, CODER_URL);
  const { id } = other.person.createProxy("w");
  const moveBack = () => world.coders.set(CODER_URL, world.coder);
  // The first call only waits for CoderCleanup to clear the import.
  other.inject({ method: "GET", path: "/workspaceproxies" }, { type: "before", run: moveBack }, { skip: 1 });

  const annotations = { "coder.com/import-id": id };
  await world.apply(
    coderObject("CoderWorkspaceProxy", "w", { controlPlaneRef: { name: "main" } }, { annotations }),
  );
  expect(world.events.filter(({ type }) => type === "imported")).toEqual([]);
});

test("a record does not move to a control plane's database when the URL does so between two reads", async () => {
  const PROXY = "CoderWorkspaceProxy";
  const world = await World.withControlPlane();
  const other = addLookAlike(world, CODER_URL);
  await world.apply(credential("admin", { token: world.coder.token }), coderObject(PROXY, "w", BY_BOOTSTRAP));
  const moveBack = () => world.coders.set(CODER_URL, world.coder);
  other.inject({ method: "GET", path: "/workspaceproxies" }, { type: "before", run: moveBack });

  await world.patch(PROXY, "w", { spec: { bootstrap: null, controlPlaneRef: { name: "main" } } });
  await world.run(5 * MINUTE);
  expect(world.get(PROXY, "w").status.records).toContainEqual(
    expect.objectContaining({ id: other.proxies[0].id, deploymentID: other.deploymentID }),
  );
});
