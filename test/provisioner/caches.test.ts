// Metacontroller sends the live object until its cache shows the finalizer, and the cached one from then on.
import { expect, test } from "vitest";
import { provisioner } from "../support/manifests.ts";
import { MINUTE, SECOND, World } from "../support/world.ts";
import { createsIn, KIND, secretKey, UNIQUE } from "./pool.ts";

/** The cache gets p's finalizer and intent after 30 s, and everything later after 40 s more. */
async function withLaggingCache(spec) {
  const world = await World.withControlPlane();
  world.lag = ({ object: { kind, metadata, status } }) => {
    if (kind !== KIND || !metadata.finalizers) return 0;
    return status.fence.revision > 1 ? 40 * SECOND : 30 * SECOND;
  };
  await world.apply(provisioner("p", { replicas: 0, terminationGracePeriodSeconds: 0, ...spec }));
  return world;
}

test("an object that is deleted before the cache shows its finalizer leaves no key", async () => {
  const world = await withLaggingCache();
  await world.delete(KIND, "p");
  await world.run(5 * MINUTE);
  expect([world.get(KIND, "p"), world.coder.keys]).toEqual([undefined, []]);
});

test("no key is made until the cache shows the finalizer, and then exactly one", async () => {
  const world = await withLaggingCache(UNIQUE);
  expect(world.coder.keys).toEqual([]);
  await world.run(5 * MINUTE);
  expect(createsIn(world.coder)).toHaveLength(1);
  expect(world.coder.keys).toMatchObject([{ secret: secretKey(world) }]);
});
