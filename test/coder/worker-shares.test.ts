import { describe, expect, test } from "vitest";
import { buildInfo } from "../../src/coder/api.ts";
import { CoderGateway } from "../../src/coder/gateway.ts";
import { ShareExhausted } from "../../src/coder/worker-shares.ts";
import { SimClock } from "../stand-in/index.ts";
import { externalPlane, provisioner } from "../support/manifests.ts";
import { MINUTE, SECOND, World } from "../support/world.ts";

const range = (length) => Array.from({ length }, (_, index) => index);

describe("beside 100 new pools on Coders that take a second", () => {
  const homes = {
    "one control plane": () => ({ namespace: "a", name: "main", url: "https://slow.test" }),
    "20 control planes and Coders in one namespace": (index) => ({
      namespace: "a",
      name: `main-${index % 20}`,
      url: `https://slow-${index % 20}.test`,
    }),
    "20 namespaces with one Coder": (index) => ({
      namespace: `a-${index % 20}`,
      name: "main",
      url: "https://slow.test",
    }),
  };

  async function crowded(homeOf) {
    const world = await World.withControlPlane();
    const slow = new Map();
    for (const home of range(20).map(homeOf)) {
      if (!slow.has(home.url)) {
        slow.set(home.url, world.addCoder(home.url));
        slow.get(home.url).inject({}, { type: "slow", ms: SECOND });
      }
      for (const manifest of externalPlane({ ...home, token: slow.get(home.url).token }))
        world.store.apply(manifest);
    }
    await world.run(MINUTE);
    const pools = range(100).map((index) => {
      const { namespace, name } = homeOf(index);
      return provisioner(`slow-${index}`, { controlPlaneRef: { name } }, { namespace });
    });
    for (const pool of pools) world.store.apply(pool);
    world.store.apply(provisioner("quick"));
    const isReady = ({ metadata: { name, namespace } }) =>
      world.condition("CoderProvisioner", name, "Ready", namespace)?.status === "True";
    return { world, slow, pools, isReady };
  }

  test.each(Object.entries(homes))(
    "with %s, another pool is Ready within 10 s",
    async (_, homeOf) => {
      const { world, isReady } = await crowded(homeOf);
      await world.run(10 * SECOND);
      expect(isReady(provisioner("quick"))).toBe(true);
    },
    60_000,
  );

  test("each of the 100 gets its turn, and one key", async () => {
    const { world, slow, pools, isReady } = await crowded(homes["one control plane"]);
    await world.until(() => pools.every(isReady), 5 * MINUTE);
    expect(slow.get("https://slow.test").keys).toHaveLength(100);
    expect(world.syncErrors).toEqual([]);
  }, 60_000);
});

describe("one replica", () => {
  function replica() {
    const clock = new SimClock();
    const latencyMs = { slow: SECOND, far: 400 };
    const text = JSON.stringify({ version: "v2", deployment_id: "d" });
    const transport = ({ url }) =>
      new Promise((resolve) =>
        clock.after(latencyMs[new URL(url).hostname.split("-")[0]] ?? 10, () =>
          resolve({ status: 200, text }),
        ),
      );
    const gateway = new CoderGateway({ transport, clock, random: () => 0.5 });
    const begin = (tenant = "a", controller = "pools") =>
      gateway.begin({ requester: { controller, tenant } });
    const read = (host, call = begin()) =>
      buildInfo(call.connect({ key: host, url: `https://${host}` })).then(
        () => "answered",
        (error) => (error instanceof ShareExhausted ? error.retryAfterSeconds : error),
      );
    const together = async (...reads) => (await Promise.all([Promise.all(reads), clock.run(3 * SECOND)]))[0];
    return { latencyMs, begin, read, together };
  }

  test("lets two calls wait for a slow Coder, and spreads the others' retries over at most 30 s", async () => {
    const { read, together } = replica();
    await together(read("slow"));
    const answers = await together(...range(200).map(() => read("slow")));
    expect(answers.slice(0, 8)).toEqual(["answered", "answered", 1, 1, 1, 1, 1, 2]);
    expect(answers.at(-1)).toBe(30);
  });

  test("leaves every worker to a distant Coder while nobody else needs one, and then four", async () => {
    const { begin, read, together } = replica();
    const answered = async () =>
      (await together(...range(9).map(() => read("far")))).filter((each) => each === "answered").length;
    await together(read("far"));
    expect(await answered()).toBe(9);
    await together(read("quick", begin("b", "planes")));
    expect(await answered()).toBe(4);
    for (const _ of range(100)) await together();
    expect(await answered()).toBe(9);
  });

  test("holds back no call to a quick Coder of the same namespace, and none of another controller", async () => {
    const { begin, read, together } = replica();
    await together(read("slow"), read("quick"));
    const others = () => [...range(9).map(() => read("quick")), read("slow", begin("a", "proxies"))];
    expect(new Set(await together(read("slow"), read("slow"), ...others()))).toEqual(new Set(["answered"]));
  });

  test("lets four calls wait for all slow Coders together", async () => {
    const { begin, read, together } = replica();
    const reads = () => range(5).map((index) => read(`slow-${index}`, begin(`team-${index}`)));
    await together(...reads());
    expect(await together(...reads())).toEqual(["answered", "answered", "answered", "answered", 1]);
  });

  test("never refuses a call that has already reached Coder", async () => {
    const { begin, read, together } = replica();
    const call = begin();
    await together(read("slow", call));
    call.forgetReads();
    const answers = await together(read("slow"), read("slow"), read("slow", call), read("slow"));
    expect(answers).toEqual(["answered", "answered", "answered", 1]);
  });

  test("lifts the limit once Coder is quick again", async () => {
    const { latencyMs, read, together } = replica();
    await together(read("slow"));
    latencyMs.slow = 10;
    for (const _ of range(5)) await together(read("slow"));
    expect(new Set(await together(...range(9).map(() => read("slow"))))).toEqual(new Set(["answered"]));
  });
});
