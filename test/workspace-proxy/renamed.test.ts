import { expect, test } from "vitest";
import { MINUTE } from "../support/world.ts";
import { BY_PLANE, expectRunningOnOnlyProxy, podTokens, running, stateOf } from "./support.ts";

test("a proxy that is renamed in Coder is reported, and keeps its pods until the name is back", async () => {
  const world = await running(BY_PLANE);
  const [proxy] = world.coder.proxies;
  const { sentWrites } = await world.during(async () => {
    world.coder.person.editProxy(proxy, { name: "theirs" });
    await world.run(2 * MINUTE);
  });
  expect([stateOf(world), podTokens(world)]).toEqual(["Stalled: RenamedExternally", [proxy.secret]]);
  expect(sentWrites).toEqual([]);

  world.coder.person.editProxy(proxy, { name: "eu" });
  await world.run(MINUTE);
  expectRunningOnOnlyProxy(world);
});
