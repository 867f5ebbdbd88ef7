import { expect, test } from "vitest";
import { keySecret, OPT_IN } from "../ai-provider/common/stage.ts";
import { subject as provider } from "../ai-provider/subject.ts";
import { subject as server } from "../mcp-server/subject.ts";
import { SAMPLE_URL, sampleTest } from "../support/field.ts";
import { CODER_URL, credential, externalPlane, provisioner } from "../support/manifests.ts";
import { MINUTE, World } from "../support/world.ts";
import { BY_PLANE, KIND, proxy } from "../workspace-proxy/support.ts";
import { madeIn } from "./every-kind.ts";

const SAMPLE = "coder-under-a-path";
const URL_WITH_PATH = `${SAMPLE_URL}/ide`;

async function applied(read) {
  const world = await World.start();
  const coder = world.addCoder(SAMPLE_URL, { pathPrefix: "/ide" });
  await world.apply(...read({ token: coder.token }));
  return { world, coder };
}

sampleTest(SAMPLE, "a pool stalls before anything is made", async (read) => {
  const { world, coder } = await applied(read);
  expect(world.state("CoderControlPlane", "main")).toBe("Ready: Connected");
  expect(world.state("CoderProvisioner", "pool")).toBe("Stalled: CoderUnderPath");
  expect([madeIn(coder), world.get("Deployment", "provisioner-pool")]).toEqual([[], undefined]);
  await world.delete("CoderProvisioner", "pool");
  expect(world.get("CoderProvisioner", "pool")).toBeUndefined();
});

for (const [source, spec] of Object.entries({
  "a control plane": BY_PLANE,
  bootstrap: { bootstrap: { coderURL: URL_WITH_PATH, credentialsSecretRef: { name: "admin" } } },
  "a given token": { primaryAccessURL: URL_WITH_PATH, proxySessionTokenSecretRef: { name: "admin" } },
})) {
  sampleTest(SAMPLE, `a proxy with ${source} stalls before anything is made`, async (read) => {
    const { world, coder } = await applied(read);
    await world.apply(credential("admin", { token: coder.token }, SAMPLE_URL), proxy(spec));
    expect(world.state(KIND, "eu")).toBe("Stalled: CoderUnderPath");
    expect([madeIn(coder), world.get("Deployment", "wsproxy-eu")]).toEqual([[], undefined]);
  });
}

sampleTest(SAMPLE, "the kinds without pods work", async (read) => {
  const { world, coder } = await applied(read);
  await world.patch("CoderControlPlane", "main", { spec: OPT_IN });
  await world.apply(keySecret(), provider.manifest(), server.manifest());
  expect([provider, server].map(({ kind }) => world.state(kind, "it"))).toEqual([
    "Ready: Applied",
    "Ready: Applied",
  ]);
  expect(madeIn(coder)).toHaveLength(2);
});

test("a final slash is no path", async () => {
  const world = await World.start();
  await world.apply(...externalPlane({ url: `${CODER_URL}/`, token: world.coder.token }));
  await world.apply(provisioner(), proxy({ ...BY_PLANE, primaryAccessURL: `${CODER_URL}/` }));
  expect([world.state("CoderProvisioner", "p"), world.state(KIND, "eu")]).toEqual([
    "Ready: Running",
    "Ready: Running",
  ]);
});

test("a pool whose Coder moves under a path keeps its key and its pods", async () => {
  const world = await World.withControlPlane();
  await world.apply(provisioner());
  const pods = () => world.get("Deployment", "provisioner-p").spec;
  const before = [world.coder.keys, pods()];
  await world.patch("CoderControlPlane", "main", { spec: { external: { url: `${CODER_URL}/ide` } } });
  await world.run(5 * MINUTE);
  expect(world.state("CoderProvisioner", "p")).toBe("Stalled: CoderUnderPath");
  expect([world.coder.keys, pods()]).toEqual(before);
});
