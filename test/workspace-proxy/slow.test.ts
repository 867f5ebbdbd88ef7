import { expect, test } from "vitest";
import { MINUTE } from "../support/world.ts";
import { expectRunningOnOnlyProxy, proxy, REGISTERING, worldFor } from "./support.ts";

test.each(REGISTERING)("with %s, a proxy gets ready on a Coder that takes 2 s a request", async (_, spec) => {
  const world = await worldFor(spec);
  world.coder.inject({}, { type: "slow", ms: 2000 });
  await world.apply(proxy({ ...spec, displayName: "Europe" }));
  await world.run(3 * MINUTE);
  expectRunningOnOnlyProxy(world);
  expect(world.coder.proxies[0].display_name).toBe("Europe");
});
