import { expect, test } from "vitest";
import { credential, plainSecret, provisioner } from "../support/manifests.ts";
import { MINUTE, World } from "../support/world.ts";
import { deploymentOf, KIND, podKeys, refuseSecretWrites, secretKey } from "./pool.ts";

const header = { extraEnv: [{ name: "CODER_X", valueFrom: { secretKeyRef: { name: "h", key: "h" } } }] };

/** The Secret of p cannot be written, and a minute later a stranger makes one of that name. */
async function losingItsSecret(spec, later = spec) {
  const world = await World.withControlPlane();
  const started = [];
  world.clock.afterEach = () => started.push(...world.pods.list().filter(({ phase }) => phase === "running"));
  const theirs = world.addCoder("https://other.test").person.createKey("theirs");
  const allow = refuseSecretWrites(world);
  await world.apply(credential("h", { h: "private" }), provisioner("p", spec));
  await world.apply(provisioner("p", later));
  await world.run(MINUTE);
  allow();
  await world.apply(
    plainSecret("p-provisioner-key", { key: theirs.secret, "key-url": "https://other.test" }),
  );
  await world.run(2 * MINUTE);
  expect(world.state(KIND, "p")).toBe("Stalled: KeySecretNotOwned");
  return { world, started };
}

test("the first Deployment goes out in the response that carries the key", async () => {
  const world = await World.withControlPlane();
  await world.apply(provisioner("p"));
  const responses = world.exchanges.map(({ answer }) => answer?.body?.children ?? []);
  const first = responses.find((children) => children.some(({ kind }) => kind === "Deployment"));
  expect(first.find(({ kind }) => kind === "Secret").stringData.key).toBe(secretKey(world));
});

test.each([header, { rbac: { workspacePerms: true } }, { serviceAccount: { name: "cloud" } }])(
  "pods with %j never start on a stranger's Secret",
  async (spec) => {
    const { world, started } = await losingItsSecret(spec);
    expect([deploymentOf(world), started]).toEqual([undefined, []]);
  },
);

test("other pods are stopped, and gain no credential meanwhile", async () => {
  const { world, started } = await losingItsSecret({}, header);
  expect([deploymentOf(world).spec.replicas, world.pods.list()]).toEqual([0, []]);
  expect(started.filter(({ env }) => env.CODER_X)).toEqual([]);
});

test("of two pools that name one Secret, only its owner gets pods", async () => {
  const world = await World.withControlPlane();
  const key = { secretName: "shared" };
  await world.apply(provisioner("a", { key }), provisioner("b", { key }));
  await world.run(MINUTE);
  expect(["a", "b"].map((name) => podKeys(world, name).length).sort()).toEqual([0, 1]);
});
