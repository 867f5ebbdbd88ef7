import { expect, test } from "vitest";
import { DEFAULT_RELEASE, newestRelease } from "../../src/workload/release.ts";
import { sampleTest } from "../support/field.ts";
import { credential } from "../support/manifests.ts";
import { MINUTE, World } from "../support/world.ts";
import { BY_TOKEN, proxy, templateOf } from "../workspace-proxy/support.ts";
import { emptyWorld, lasting, managed, PLANE, podsOf } from "./support.ts";

const stock = (tag) => `ghcr.io/coder/coder:${tag}`;
const imageOf = (world) => world.get("Deployment", "main").spec.template.spec.containers[0].image;

/** A Coder of `version` that runs `image`, which is then removed from the spec. */
async function unpinned(image, version, before = (_scene) => {}) {
  const scene = await emptyWorld({ settings: { version } });
  await scene.world.apply(managed({ ...lasting, image }));
  before(scene);
  await scene.world.apply(managed(lasting));
  return scene;
}

test("a new Coder, and a proxy that knows of no Coder, start on the pinned release", async () => {
  const { world } = await emptyWorld();
  await world.apply(managed());
  expect([imageOf(world), world.get(PLANE, "main").spec.image]).toEqual([stock(DEFAULT_RELEASE), undefined]);
  const other = await World.start();
  await other.apply(
    credential("given", { token: other.coder.person.createProxy("eu").secret }),
    proxy(BY_TOKEN),
  );
  expect(templateOf(other).spec.containers[0].image).toBe(stock(DEFAULT_RELEASE));
});

test.each([
  [stock("v2.20.1"), "v2.20.1+abc", stock("v2.20.1")],
  [stock("v2.100.0"), "v2.100.0+abc", stock("v2.100.0")],
  [stock("latest"), "v2.99.1+abc", stock("v2.99.1")],
  ["example.com/coder:v9.0.0", "v2.30.0+abc", stock("v2.30.0")],
  ["example.com/coder:main", "v2.30.0-devel+abc", "example.com/coder:main"],
])("without its image %s, a Coder %s runs %s", async (image, version, expected) => {
  const { world, state } = await unpinned(image, version);
  expect([state(), imageOf(world)]).toEqual(["Ready: Running", expected]);
});

test("it keeps its version when its status is lost, and when its Deployment is", async () => {
  const { world, coder } = await unpinned(stock("v2.20.1"), "v2.20.1+abc");
  const [pod] = podsOf(world);
  coder.inject({}, { type: "down" });
  const plane = world.get(PLANE, "main");
  world.store.setStatus(plane, { fence: plane.status.fence });
  await world.run(MINUTE);
  expect([imageOf(world), pod.phase]).toEqual([stock("v2.20.1"), "running"]);
  coder.heal();
  await world.run(2 * MINUTE);
  await world.delete("Deployment", "main");
  expect(imageOf(world)).toBe(stock("v2.20.1"));
});

test("a Coder on latest is not restarted on latest when its image is removed along with another change", async () => {
  const { world, coder } = await emptyWorld();
  coder.settings.version = "v2.30.0";
  await world.apply(managed({ ...lasting, image: stock("latest") }));
  await world.run(MINUTE);
  const started = new Set();
  world.store.onWrite(({ object }) => {
    const [container] = object.kind === "Deployment" ? object.spec.template.spec.containers : [];
    if (container?.env.some(({ name }) => name === "NEW")) started.add(container.image);
  });
  await world.patch(PLANE, "main", {
    spec: { image: null, extraEnv: [...lasting.extraEnv, { name: "NEW", value: "1" }] },
  });
  await world.run(MINUTE);
  expect([...started]).toEqual([stock("v2.30.0")]);
});

test("latest is not traded for a version that Coder may have left behind since it last answered", async () => {
  const { world } = await unpinned(stock("latest"), "v2.30.0", ({ coder }) =>
    coder.inject({}, { type: "down" }),
  );
  await world.run(MINUTE);
  expect(imageOf(world)).toBe(stock("latest"));
});

test("releases are ordered by their numbers, with candidates first", () => {
  expect(newestRelease("v2.9.0", undefined, "v2.10.0-rc.2")).toBe("v2.10.0-rc.2");
  expect(newestRelease("v2.10.0", "v2.10.0-rc.2")).toBe("v2.10.0");
});

sampleTest("private-image-without-its-pull-secret", "the pool and the proxy inherit it", async (sample) => {
  const { world } = await emptyWorld({ licensed: true });
  await world.apply(...sample());
  await world.run(MINUTE);
  const podSpec = (name) => world.get("Deployment", name).spec.template.spec;
  const inherited = {
    imagePullSecrets: [{ name: "registry" }],
    containers: [{ image: "registry.example.com/coder:v2.37.0" }],
  };
  expect([podSpec("provisioner-pool"), podSpec("wsproxy-edge")]).toMatchObject([inherited, inherited]);
  await world.patch("CoderProvisioner", "pool", { spec: { image: "example.com/own:1" } });
  expect(podSpec("provisioner-pool").imagePullSecrets).toBeUndefined();
});

test("a control plane that is made again on its claim starts on the version that last used it", async () => {
  const { world } = await emptyWorld({ settings: { version: "v2.99.0+abc" } });
  await world.apply(managed({ image: stock("v2.99.0") }));
  await world.delete(PLANE, "main");
  await world.until(() => !world.get(PLANE, "main"), 5 * MINUTE);
  const images = new Set();
  world.store.onWrite(
    ({ verb, object }) => verb === "create" && object.kind === "Deployment" && images.add(imageOf(world)),
  );
  await world.run();
  await world.apply(managed());
  expect([...images]).toEqual([stock("v2.99.0")]);
});
