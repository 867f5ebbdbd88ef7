// A move to another Coder that goes wrong half-way, for each kind whose pods have a value under a fixed name.
import { describe, expect, test } from "vitest";
import * as pools from "../provisioner/pool.ts";
import { credential, externalPlane, provisioner } from "../support/manifests.ts";
import { MINUTE, World } from "../support/world.ts";
import * as proxies from "../workspace-proxy/support.ts";

const { OTHER_URL } = proxies;
const TYPO = "example.test/typo:v2.30.0";
const hasTypo = (pod) => pod.template.spec.containers[0].image === TYPO;

/** Each Coder has a Secret that may go only there, so a spec suits the value of one Coder alone. */
const at = (plane) => ({
  controlPlaneRef: { name: plane },
  extraEnv: [{ name: "X", valueFrom: { secretKeyRef: { name: `for-${plane}`, key: "X" } } }],
});

describe.each([
  ["a pool", (spec) => provisioner("p", { ...pools.EXACT, ...spec }), "provisioner-p", (coder) => coder.keys],
  ["a proxy", proxies.proxy, "wsproxy-eu", (coder) => coder.proxies],
])("%s", (_name, manifestFor, deployment, thingsIn) => {
  const { kind, metadata } = manifestFor({});
  const stateOf = (world) => world.state(kind, metadata.name);
  const edit = (world, spec) => world.patch(kind, metadata.name, { spec });

  async function running(spec) {
    const world = await World.withControlPlane();
    await pools.addPlane(world, "other");
    const secrets = [
      credential("for-main", { X: "first value" }),
      credential("for-other", { X: "second value" }, OTHER_URL),
    ];
    await world.apply(...secrets, manifestFor(spec));
    expect(stateOf(world)).toBe("Ready: Running");
    return world;
  }

  /** The old pod runs on, until a person follows the advice. */
  async function expectAdviceToHelp(world) {
    const [{ secret }] = thingsIn(world.coder);
    await world.run(15 * MINUTE);
    expect(thingsIn(world.coder)).toMatchObject([{ secret }]);
    expect(JSON.stringify(world.get(kind, metadata.name).status.conditions)).toContain(
      "delete the Deployment",
    );
    await world.delete("Deployment", deployment);
    await world.run(MINUTE);
    expect(stateOf(world)).toBe("Ready: Running");
  }

  test("keeps its pod when a move with a wrong image is reverted, and says how to go on", async () => {
    const world = await running(at("main"));
    world.pods.stall(hasTypo);
    await edit(world, { ...at("other"), image: TYPO });
    await edit(world, { ...at("main"), image: null });
    await expectAdviceToHelp(world);
  });

  test("gets pods again if its Deployment is deleted after a move was reverted", async () => {
    const world = await running(at("main"));
    world.pods.stall(true);
    await edit(world, at("other"));
    await edit(world, at("main"));
    await world.delete("Deployment", deployment);
    world.pods.stall(false);
    await world.run(5 * MINUTE);
    expect(stateOf(world)).toBe("Ready: Running");
  });

  test("moves back from a Coder that has died in mid-rollout", async () => {
    const world = await running({ controlPlaneRef: { name: "main" } });
    world.pods.stall(true);
    await edit(world, { controlPlaneRef: { name: "other" } });
    world.coders.delete(OTHER_URL);
    world.pods.stall(false);
    await edit(world, { controlPlaneRef: { name: "main" } });
    await expectAdviceToHelp(world);
  });

  test("does not show a value whose ID was never stored to another URL with the same deployment ID", async () => {
    const world = await World.withControlPlane();
    const other = world.addCoder(OTHER_URL);
    other.setDeploymentID(world.coder.deploymentID);
    const loseWrite = ({ part, object }) =>
      part === "status" && object.kind === kind && thingsIn(world.coder).length > 0;
    world.metacontroller.options.faults = { loseWrite };
    await world.apply(manifestFor({ controlPlaneRef: { name: "main" } }));
    const [{ secret }] = thingsIn(world.coder);

    await world.apply(...externalPlane({ url: OTHER_URL, token: other.token }));
    world.metacontroller.options.faults = {};
    await world.run(2 * MINUTE);
    expect(thingsIn(other)).not.toEqual([]);
    expect(JSON.stringify(other.requests)).not.toContain(secret);
  });
});
