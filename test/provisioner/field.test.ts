import { expect } from "vitest";
import { SAMPLE_URL, sampleTest } from "../support/field.ts";
import { MINUTE, SECOND, World } from "../support/world.ts";
import { annotate, CREATE, forbidGaps, keyIDs, KIND, podKeys, secretKey } from "./pool.ts";

async function worldFor(read, seed = 1) {
  const world = await World.start({ seed });
  const coder = world.addCoder(SAMPLE_URL);
  return { world, coder, manifests: read({ token: coder.token }) };
}

const leftovers = (world) => world.get("CoderCleanup", "cluster").status.leftovers ?? [];

sampleTest("lost-create-answer", "the pool ends with one working key", async (read) => {
  const { world, coder, manifests } = await worldFor(read);
  const fault = coder.inject(CREATE, { type: "lose-answer" }, { times: 1 });
  await world.apply(...manifests);
  await world.run(2 * MINUTE);
  expect([fault.hits, world.state(KIND, "pool")]).toEqual([1, "Ready: Running"]);
  expect(coder.keys.map(({ secret }) => secret)).toEqual(podKeys(world, "pool"));
});

sampleTest("lost-create-answer", "a pool that is deleted at that moment leaves no key", async (read) => {
  const { world, coder, manifests } = await worldFor(read);
  coder.inject(
    CREATE,
    { type: "before", run: () => world.store.delete(KIND, "coder", "pool") },
    { times: 1 },
  );
  const fault = coder.inject(CREATE, { type: "lose-answer" }, { times: 1 });
  await world.apply(...manifests);
  await world.run(3 * MINUTE);
  expect([fault.hits, world.get(KIND, "pool"), coder.keys, leftovers(world)]).toEqual([1, undefined, [], []]);
});

sampleTest("rotation-during-build", "the old key lives until its pod is gone", async (read) => {
  const { world, coder, manifests } = await worldFor(read);
  await world.apply(...manifests);
  const [first] = coder.keys;
  forbidGaps(world, coder);
  world.busyMs = 5 * MINUTE;
  await annotate(world, { "coder.com/rotate": "1" }, "pool");
  await world.run(4 * MINUTE);
  expect(podKeys(world, "pool")).toEqual([first.secret, secretKey(world, "pool")]);
  await world.run(5 * MINUTE);
  expect(coder.keys.map(({ secret }) => secret)).toEqual([secretKey(world, "pool")]);
});

// The second pool's create goes out beside the first one's, or only once that has landed.
for (const lagMs of [0, 2 * SECOND]) {
  const title = `the loser reports a plain conflict and leaves no record (it lags by ${lagMs} ms)`;
  sampleTest("same-name-at-the-same-moment", title, async (read) => {
    const { world, coder, manifests } = await worldFor(read);
    world.lag = ({ object }) =>
      object.metadata.namespace === "two" && object.status?.pendingKeys ? lagMs : 0;
    await world.apply(...manifests);
    await world.run(5 * MINUTE);
    const states = ["one", "two"].map((namespace) => world.state(KIND, "pool", namespace));
    expect(states).toEqual(["Ready: Running", "Stalled: KeyNameInUse"]);
    const { conditions, pendingKeys, attempts } = world.get(KIND, "pool", "two").status;
    expect([attempts, pendingKeys]).toEqual([1, undefined]);
    expect(JSON.stringify(conditions)).not.toMatch(/ours|delete/i);

    await world.delete(KIND, "pool", { namespace: "two" });
    expect([world.get(KIND, "pool", "two"), leftovers(world)]).toEqual([undefined, []]);
    expect(keyIDs(coder)).toEqual([world.get(KIND, "pool", "one").status.provisionerKeyID]);
  });
}

sampleTest("second-url-for-one-coder", "the new key comes first, and no build is cut off", async (read) => {
  const { world, coder, manifests } = await worldFor(read);
  await world.apply(...manifests);
  const [first] = coder.keys;
  forbidGaps(world, coder);
  world.busyMs = 5 * MINUTE;
  const url = "https://second.example.com";
  world.coders.set(url, coder);
  await world.apply(...JSON.parse(JSON.stringify(manifests).replaceAll(SAMPLE_URL, url)));
  await world.run(4 * MINUTE);
  expect(podKeys(world, "pool")).toEqual([first.secret, secretKey(world, "pool")]);
  await world.run(5 * MINUTE);
  expect(world.pods.list().map(({ env }) => env.CODER_URL)).toEqual([url]);
  expect(coder.keys.map(({ secret }) => secret)).toEqual([secretKey(world, "pool")]);
});
