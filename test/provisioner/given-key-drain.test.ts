// Something else goes wrong while a deleted pool waits for a build on its given key.
import { expect, test } from "vitest";
import { credential } from "../support/manifests.ts";
import { MINUTE, SECOND } from "../support/world.ts";
import { DELETE, edit, KIND, remakePlane, running, startBuild } from "./pool.ts";

const LONG = { terminationGracePeriodSeconds: 3600 };

async function giveKey(world) {
  await world.apply(credential("given", { key: world.coder.person.createKey("theirs").secret }));
  await edit(world, { key: { secretRef: { name: "given" } } });
  await world.run(MINUTE);
}

async function expectDrain(world, build) {
  await world.run(5 * MINUTE);
  expect(world.get("ServiceAccount", "p-provisioner")).toBeDefined();
  build.finish();
  await world.until(() => !world.get(KIND, "p"), 5 * MINUTE);
}

test.each([
  [
    "someone restarts the Deployment after ten minutes",
    async (world) => {
      await world.run(11 * MINUTE);
      const template = { metadata: { annotations: { restartedAt: "now" } } };
      await world.patch("Deployment", "provisioner-p", { spec: { template } });
    },
  ],
  ["someone deletes the operator token's Secret", (world) => world.delete("Secret", "main-operator-token")],
])("the wait goes on if %s", async (_name, mishap) => {
  const { world } = await running(LONG);
  await giveKey(world);
  const build = startBuild(world);
  await world.delete(KIND, "p");
  await mishap(world);
  await expectDrain(world, build);
});

test("the wait begins even if the hooks are away for the first ten minutes", async () => {
  const { world } = await running(LONG);
  await giveKey(world);
  const build = startBuild(world);
  const { call } = world;
  world.call = async () => ({ status: 429, retryAfter: 5, body: {} });
  await world.delete(KIND, "p");
  await world.run(11 * MINUTE);
  world.call = call;
  await expectDrain(world, build);
});

test("an earlier key that Coder does not delete is handed over after the wait", async () => {
  const { world, coder, first } = await running(LONG);
  const refusal = coder.inject(DELETE, { type: "fail" });
  await giveKey(world);
  const build = startBuild(world);
  await world.delete(KIND, "p");
  await expectDrain(world, build);
  refusal.remove();
  await world.until(() => !coder.keys.includes(first), 5 * MINUTE);
});

test("an earlier key from an earlier control plane of the same name does not end the wait", async () => {
  const { world, coder } = await running(LONG);
  const earlier = startBuild(world);
  await giveKey(world);
  await remakePlane(world, { token: coder.token });
  const build = startBuild(world);
  await world.delete(KIND, "p");
  earlier.finish();
  await expectDrain(world, build);
});

test("a pool whose Deployment can be neither scaled nor deleted comes to rest, and says where to look", async () => {
  const { world } = await running();
  world.store.intercept = (_verb, { kind }) => (kind === "Deployment" ? new Error("denied") : undefined);
  await giveKey(world);
  await world.delete(KIND, "p");
  await world.run(10 * MINUTE + 20 * SECOND);
  const { writes } = await world.during(() => world.run(MINUTE));
  expect([writes, world.condition(KIND, "p").message]).toEqual([[], expect.stringContaining("events")]);
});
