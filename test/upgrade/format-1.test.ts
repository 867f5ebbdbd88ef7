// `format-1.jsonl` is what release 0.1.0 (commit 9c15643) stored, with the fake Coders that it stored it for.
// It was dumped from a World at that commit, and must never be edited or made again with newer code.
import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { tlsSecret } from "../control-plane/support.ts";
import { testCertificate } from "../fake-coder/index.ts";
import { externalPlane } from "../support/manifests.ts";
import { MINUTE, World } from "../support/world.ts";

const KINDS = [
  "CoderControlPlane",
  "CoderProvisioner",
  "CoderWorkspaceProxy",
  "CoderAIProvider",
  "CoderMCPServer",
];

/** The pods are running, and this release has not yet been called. */
async function beforeUpgrade() {
  const text = readFileSync(new URL("format-1.jsonl", import.meta.url), "utf8");
  const [{ now }, ...lines] = text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const world = new World();
  await world.run(now - world.clock.now());
  for (const { coder, object } of lines) {
    if (object) world.store.load(object);
    else {
      const fake = world.addCoder(coder.origins[0]);
      fake.load(coder);
      for (const origin of coder.origins) world.coders.set(origin, fake);
    }
  }
  // No private key is committed, so the dump has a placeholder.
  await world.apply(tlsSecret(await testCertificate(["with-tls.coder.svc.cluster.local"])));
  return world;
}

async function upgrade(world) {
  await world.metacontroller.start();
  await world.run(10 * MINUTE);
}

/** The upgrade may add trust, and a second copy of Coder's URL. Neither is secret. */
const isSecret = ([key]) => key !== "ca.crt" && !key.startsWith("pinned-url-");
const secretValues = (world) =>
  world.store
    .list("Secret", "coder")
    .map(({ metadata, data }) => [metadata.name, Object.fromEntries(Object.entries(data).filter(isSecret))]);
const podsOf = (world, deployment) => world.pods.list("coder", deployment);

test("every kind opens with no write to Coder, no changed secret and no closed Ingress", async () => {
  const world = await beforeUpgrade();
  const before = secretValues(world);
  const { sentWrites, writes } = await world.during(() => upgrade(world));
  expect([sentWrites, secretValues(world), world.syncErrors]).toEqual([[], before, []]);

  const objects = KINDS.flatMap((kind) => world.store.list(kind));
  const unready = objects
    .map(({ kind, metadata }) => `${metadata.name} ${world.state(kind, metadata.name)}`)
    .filter((state) => !state.includes(" Ready: "));
  expect([objects.length, unready]).toEqual([13, ["in-pod Stalled: DataOnlyInPod"]]);

  // Only pools that relied on the old default lose anything.
  const deleted = writes
    .filter(({ verb }) => verb === "delete")
    .map(({ object }) => `${object.kind} ${object.metadata.name}`);
  expect(deleted.sort()).toEqual([
    "Role provisioner-exact",
    "Role provisioner-secured",
    "RoleBinding provisioner-exact",
    "RoleBinding provisioner-secured",
  ]);
  expect(writes.filter(({ object }) => object.kind === "Service")).toEqual([]);
  expect(world.condition("CoderControlPlane", "on-server", "OperatorTokenExposed").status).toBe("True");
  expect((await world.during(() => world.run(5 * MINUTE))).writes).toEqual([]);
});

test("a Coder with its data in its pod is not restarted, and no other pod restarts twice", async () => {
  const world = await beforeUpgrade();
  const [pod] = podsOf(world, "in-pod");
  const seen = new Set(world.pods.list());
  world.store.onWrite(() => world.pods.list().forEach((each) => seen.add(each)));
  await upgrade(world);
  await world.patch("Secret", "env", { stringData: { CODER_VERBOSE: "false" } });
  expect([podsOf(world, "in-pod"), pod.phase]).toEqual([[pod], "running"]);
  const counts = world.store
    .list("Deployment")
    .map(({ metadata }) => [...seen].filter(({ deployment }) => deployment === metadata.name).length);
  expect(Math.max(...counts)).toBe(2);
  expect(world.get("Deployment", "on-claim").spec.strategy).toEqual({ type: "Recreate" });
});

test("the changelog's step takes a Coder off latest, at the version that it runs", async () => {
  const world = await beforeUpgrade();
  await upgrade(world);
  const image = () => podsOf(world, "on-server").map(({ template }) => template.spec.containers[0].image);
  expect(image()).toEqual(["ghcr.io/coder/coder:latest"]);
  await world.patch("CoderControlPlane", "on-server", { spec: { image: null } });
  expect(image()).toEqual(["ghcr.io/coder/coder:v2.37.2"]);
});

test("what it recorded is still deleted, by its owners and by CoderCleanup", async () => {
  const world = await beforeUpgrade();
  await upgrade(world);
  const [main, gone] = ["https://coder.test", "https://gone.test"].map((origin) => world.coders.get(origin));
  expect([main.keys.length, main.proxies.length, gone.keys.length]).toEqual([2, 3, 1]);
  await world.apply(...externalPlane({ url: "https://gone.test", token: gone.token, namespace: "gone" }));
  for (const kind of KINDS.slice(1))
    for (const { metadata } of world.store.list(kind)) world.store.delete(kind, "coder", metadata.name);
  await world.run(15 * MINUTE);
  const left = [main.keys, main.proxies, main.providers, main.mcpServers, gone.keys].flat();
  expect(left.map(({ name }) => name)).toEqual(["given"]);
});

describe("the records that its CoderCleanup held", () => {
  const held = (world) => world.get("CoderCleanup", "cluster").status.leftovers.filter(({ task }) => !task);
  const inTasks = (world) =>
    world.store
      .list("CoderCleanupTask")
      .flatMap(({ status }) => (status.entries ?? []).map(({ record }) => record));

  /** A full quota of the stored leftover, two to a name, which is more than one spec can pass down. */
  async function withFullQuota() {
    const world = await beforeUpgrade();
    const cleanup = world.get("CoderCleanup", "cluster");
    const [stored] = cleanup.status.leftovers;
    const gone = world.coders.get("https://gone.test");
    const more = Array.from({ length: 249 }, (_, index) => {
      const { id, name } = gone.person.createKey(`left-${index}`);
      const uid = `00000000-0000-4000-8000-${String(index).padStart(12, "0")}`;
      return {
        ...stored,
        name: `left-${index >> 1}`,
        uid,
        records: [{ ...stored.records[0], ownerUID: uid, id, name }],
      };
    });
    const fence = { revision: cleanup.status.fence.revision + 1 };
    world.store.setStatus(cleanup, { ...cleanup.status, fence, leftovers: [stored, ...more] });
    return { world, gone };
  }

  test("move to tasks whole, are on record at every moment, and are swept", async () => {
    const { world, gone } = await withFullQuota();
    const before = held(world).flatMap(({ records }) => records);
    const stopWatching = world.store.onWrite(({ verb, object }) => {
      if (verb !== "status" || object.metadata.name !== "cluster") return;
      const records = [...held(world).flatMap((each) => each.records), ...inTasks(world)];
      expect(new Set(records.map(({ id }) => id)).size).toBe(250);
    });
    await world.metacontroller.start();
    await world.run(MINUTE);
    stopWatching();
    const byID = (a, b) => a.id.localeCompare(b.id);
    expect([held(world), inTasks(world).sort(byID)]).toEqual([[], before.sort(byID)]);
    expect(world.get("CoderCleanup", "cluster").status).toMatchObject({ records: 250, manualRecords: 250 });

    const [forgotten] = gone.keys;
    const annotations = { "coder.com/forget-records": forgotten.id };
    world.store.patch("CoderCleanup", undefined, "cluster", { metadata: { annotations } });
    await world.run(30_000);
    await world.apply(...externalPlane({ url: "https://gone.test", token: gone.token, namespace: "gone" }));
    await world.run(MINUTE);
    expect([gone.keys, world.store.list("CoderCleanupTask")]).toEqual([[forgotten], []]);
  });
});
