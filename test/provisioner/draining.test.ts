import { expect, test } from "vitest";
import { provisioner } from "../support/manifests.ts";
import { MINUTE, World } from "../support/world.ts";
import { KIND } from "./pool.ts";

test("pools that wait for their builds share their reads of Coder, and then lose their keys", async () => {
  const world = await World.withControlPlane();
  const names = Array.from({ length: 30 }, (_, index) => `p${index}`);
  await world.apply(...names.map((name) => provisioner(name)));
  await world.run(MINUTE);
  world.busyMs = 3 * MINUTE;
  for (const name of names) {
    world.store.delete(KIND, "coder", name);
    await world.run(300);
  }

  const before = world.coder.requests.length;
  await world.run(MINUTE);
  const reads = world.coder.requests.slice(before).filter(({ path }) => path.endsWith("/daemons"));
  expect(names.map((name) => world.condition(KIND, name).reason)).toEqual(names.map(() => "Draining"));
  // One for each of two replicas and each 30 s, and one more each where the minute cuts a period.
  expect(reads.length).toBeLessThanOrEqual(6);

  // The builds end, and Coder lists a stopped daemon for 3 minutes more.
  await world.run(6 * MINUTE);
  expect(world.coder.keys).toEqual([]);
});
