// A repeated create can leave a second thing under a name. Each way to end the first one's record must report it.
import { expect, test } from "vitest";
import * as gateway from "../gateway-key/support.ts";
import { annotate, CREATE, EXACT, KIND, running } from "../provisioner/pool.ts";
import { coderObject, provisioner } from "../support/manifests.ts";
import { MINUTE, SECOND, World } from "../support/world.ts";
import { template } from "../template/support.ts";

const manualCleanup = (world) => world.condition("CoderCleanup", "cluster", "ManualCleanupNeeded")?.message;

/** From the next create on, Coder lists nothing at `path`, so what that create makes is never confirmed. */
function failListsAfter({ coder }, create, path) {
  let isDown = false;
  coder.inject(create, { type: "before", run: () => (isDown = true) }, { times: 1 });
  return coder.inject((request) => isDown && request.method === "GET" && path.test(request.path), {
    type: "fail",
  });
}

test.each([
  ["retained", { deletionPolicy: "Retain" }],
  ["deleted", {}],
])("a look-alike in place of a %s proxy stays on record, though it shows no mark", async (_, policy) => {
  const PROXY = "CoderWorkspaceProxy";
  const world = await World.withControlPlane();
  const { coder } = world;
  const outage = failListsAfter(world, { method: "POST", path: "/workspaceproxies" }, /workspaceproxies$/);
  await world.apply(coderObject(PROXY, "w", { controlPlaneRef: { name: "main" }, ...policy }));
  expect(world.get(PROXY, "w").status.records).toMatchObject([{ unconfirmed: true }]);
  coder.person.deleteProxy(coder.proxies[0]);
  const twin = coder.person.createProxy("w");

  await world.delete(PROXY, "w");
  outage.remove();
  await world.run(10 * MINUTE);
  expect([world.get(PROXY, "w"), coder.proxies]).toEqual([undefined, [twin]]);
  expect(manualCleanup(world)).toContain(twin.id);
  expect(manualCleanup(world)).toContain("Keep it if another object has that ID");
});

test("a look-alike in place of a retained key stays on record, if its pool leaves another key to a task", async () => {
  const { world, coder } = await running({ deletionPolicy: "Retain" });
  const outage = failListsAfter(world, CREATE, /provisionerkeys(\/daemons)?$/);
  await annotate(world, { "coder.com/rotate": "1" });
  const [, retained] = coder.keys;
  coder.person.deleteKey(retained);
  const twin = coder.person.createKey(retained.name);

  await world.delete(KIND, "p");
  await world.until(() => !world.get(KIND, "p"), 20 * MINUTE);
  outage.remove();
  await world.run(15 * MINUTE);
  expect(coder.keys).toEqual([twin]);
  expect(manualCleanup(world)).toContain(twin.id);
});

test("the name of a template that is retained only during its deletion is still watched", async () => {
  const TEMPLATE = "CoderTemplate";
  const world = await World.withControlPlane();
  failListsAfter(world, ({ method, path }) => method === "POST" && path.endsWith("/templates"), /templates/);
  await world.apply(template({ deletionPolicy: "Delete" }));
  await world.run(20 * SECOND);
  const [{ id, name }] = world.get(TEMPLATE, "dev").status.records;

  await world.delete(TEMPLATE, "dev");
  await world.patch(TEMPLATE, "dev", { spec: { deletionPolicy: "Retain" } });
  expect(world.get(TEMPLATE, "dev").status.records).toMatchObject([
    { state: "abandoned", name, foreignID: id },
  ]);
});

test("a look-alike in place of a gateway key that an admin deleted is reported", async () => {
  const world = await gateway.newWorld();
  const { coder } = world;
  const outage = failListsAfter(world, gateway.CREATE, /ai-gateway\/keys$/);
  await world.apply(gateway.gatewayKey());
  const [{ id, name }] = coder.gatewayKeys;
  coder.person.call("DELETE", `/ai-gateway/keys/${id}`);
  const twin = gateway.createKey(world, name);

  outage.remove();
  await world.run(5 * MINUTE);
  expect([gateway.stateOf(world), coder.gatewayKeys]).toEqual(["Stalled: KeyDeletedExternally", [twin]]);
  expect(world.condition(gateway.KIND, "edge", "UnverifiedKeyKept").message).toContain(twin.id);
});

test("a key that takes the name just before a create is not taken for a stranger's", async () => {
  const world = await World.withControlPlane();
  const { coder } = world;
  // To coder-sync, this is the same as the create of a replica that died landing just then.
  coder.inject(CREATE, { type: "before", run: () => coder.person.createKey("p") }, { times: 1 });
  await world.apply(provisioner("p", EXACT));
  await world.run(3 * MINUTE);
  expect(world.state(KIND, "p")).toBe("Stalled: KeyNameInUse");

  await world.delete(KIND, "p");
  await world.run(5 * MINUTE);
  expect(manualCleanup(world)).toContain(coder.keys[0].id);
});
