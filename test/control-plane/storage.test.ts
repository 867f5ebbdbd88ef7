import { execFileSync } from "node:child_process";
import { chmodSync, mkdirSync, mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Marks } from "../../src/ledger/marks.ts";
import { sampleTest } from "../support/field.ts";
import { plainSecret } from "../support/manifests.ts";
import { MINUTE } from "../support/world.ts";
import {
  CLOSED,
  database,
  emptyWorld,
  ingress,
  lasting,
  managed,
  OPEN,
  PLANE,
  podsOf,
  running,
  throwAway,
  waysIn,
} from "./support.ts";

const CLAIM = ["PersistentVolumeClaim", "main-data"];
const scratch = (mountPath) => ({
  volumes: [{ name: "scratch", emptyDir: {} }],
  volumeMounts: [{ name: "scratch", mountPath }],
});

/** The most pods that existed at once while `act` ran, stopping ones included. */
async function mostPods(world, act) {
  let most = 0;
  world.busyMs = 3000;
  world.store.onWrite(() => (most = Math.max(most, podsOf(world).length)));
  await act();
  return most;
}

test("the shortest manifest keeps its data on a claim that nothing owns", async () => {
  const { world, state } = await running();
  const { metadata, spec } = world.get(...CLAIM);
  expect([state(), metadata.ownerReferences ?? []]).toEqual(["Ready: Running", []]);
  expect(spec).toEqual({ accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "10Gi" } } });
  expect(podsOf(world)[0].template.spec).toMatchObject({
    securityContext: { fsGroup: 1000, fsGroupChangePolicy: "OnRootMismatch", runAsNonRoot: true },
    volumes: [{ persistentVolumeClaim: { claimName: "main-data" } }],
    containers: [{ volumeMounts: [{ mountPath: "/home/coder/.config/coderv2" }] }],
  });
  expect((await world.during(() => world.run(2 * MINUTE))).writes).toEqual([]);
});

test("a new claim has the size and class that the spec gives", async () => {
  const { world } = await running({ storage: { size: "2048Mi", storageClassName: "fast" } });
  expect(world.get(...CLAIM).spec).toMatchObject({
    storageClassName: "fast",
    resources: { requests: { storage: "2Gi" } },
  });
});

test.each(["Background", "Foreground"])(
  "the claim and the owner's password outlive a %s deletion, and a new control plane signs in again",
  async (propagation) => {
    const { world, coder, state } = await running();
    const { uid } = world.get(...CLAIM).metadata;
    await world.delete(PLANE, "main", { propagation });
    await world.until(() => !world.get(PLANE, "main"), 5 * MINUTE);
    await world.run();
    expect(JSON.stringify(world.get("Secret", "main-owner").metadata)).not.toContain(coder.users[0].password);
    await world.apply(managed());
    await world.run(MINUTE);
    expect([state(), world.get(...CLAIM).metadata.uid, coder.users.length]).toEqual([
      "Ready: Running",
      uid,
      1,
    ]);
  },
);

test.each([
  [lasting],
  [throwAway],
  [{ external: { url: "https://coder.test", tokenSecretRef: { name: "t" } } }],
])("the claim stays when the spec becomes %j", async (spec) => {
  const { world } = await running();
  await world.apply(managed(spec));
  await world.run(5 * MINUTE);
  expect(world.get(...CLAIM).metadata.deletionTimestamp).toBeUndefined();
});

test("no pod uses the claim while it could still be deleted with its owner", async () => {
  const { world, state } = await emptyWorld();
  world.store.intercept = (verb, { kind }) =>
    kind === CLAIM[0] && verb !== "create" ? new Error("denied") : undefined;
  await world.apply(managed());
  expect([state(), podsOf(world)]).toEqual(["Reconciling: WaitingForClaim", []]);
});

test("only one pod has the claim at a time, whatever the spec asks", async () => {
  const { world, state } = await running();
  const most = await mostPods(world, () =>
    world.apply(managed({ image: "example.com/coder:2", replicas: 2 })),
  );
  expect([most, state(), podsOf(world)[0].template.spec.containers[0].image]).toEqual([
    1,
    "Stalled: OnePodOnly",
    "example.com/coder:2",
  ]);
});

test("a Coder that moves from a server to a claim changes its strategy, which takes two writes", async () => {
  const { world, state } = await running(lasting);
  const most = await mostPods(world, () => world.apply(managed()));
  expect([most, state(), world.syncErrors]).toEqual([1, "Ready: Running", []]);
  expect(world.get("Deployment", "main").spec.strategy).toEqual({ type: "Recreate" });
});

test("a claim that was deleted and made again is closed until it has a user", async () => {
  const { world } = await running(ingress);
  expect(waysIn(world)).toEqual(OPEN);
  const closed = [];
  world.store.onWrite(({ verb, object }) => verb === "delete" && closed.push(object.kind));
  await world.delete(...CLAIM);
  expect(closed).toContain("Ingress");
});

test.each([
  ["/home/coder", "Ready: Running", 1],
  ["/home/coder/.config/coderv2", "Stalled: DatabaseNotPersistent", 0],
  ["/home/coder/.config/coderv2/postgres/", "Stalled: DatabaseNotPersistent", 0],
])("a scratch volume at %s ends as %s", async (path, expected, claims) => {
  const { world, state } = await running(scratch(path));
  expect([state(), world.store.list(CLAIM[0]).length, podsOf(world).length]).toEqual([
    expected,
    claims,
    claims,
  ]);
});

test("throw-away data needs no claim, and restarts as the spec says", async () => {
  const { world, state } = await running(throwAway);
  const [pod] = podsOf(world);
  await world.apply(managed({ ...throwAway, image: "example.com/coder:2" }));
  expect([state(), pod.phase, world.get(...CLAIM)]).toEqual(["Ready: Running", "gone", undefined]);
});

/** A running Coder with its data in its pod, whose spec no longer says that this may be lost. */
async function unchosen(spec = {}, ...others) {
  const scene = await running({ ...throwAway, ...spec }, ...others);
  const [pod] = podsOf(scene.world);
  await scene.world.apply(managed(spec));
  return { ...scene, pod };
}

test("a Coder whose only data is in its pod is not restarted by an edit, a Secret or a new mark key", async () => {
  const spec = { envFrom: [{ secretRef: { name: "env" } }] };
  const { world, state, pod } = await unchosen(spec, plainSecret("env", { A: "1" }));
  await world.apply(plainSecret("env", { A: "2" }));
  world.marks = new Marks(["another mark key of at least 32 characters"]);
  await world.run(MINUTE);
  await world.apply(plainSecret("env", { CODER_PG_CONNECTION_URL: "postgres://pg/coder" }));
  await world.apply(
    managed({
      ...spec,
      ...ingress,
      image: "example.com/coder:2",
      replicas: 0,
      serviceAccount: { name: "new" },
    }),
  );
  expect([state(), podsOf(world), pod.phase, waysIn(world)]).toEqual([
    "Stalled: DataOnlyInPod",
    [pod],
    "running",
    CLOSED,
  ]);
  expect(world.get("ServiceAccount", "main")).toBeDefined();
  expect(world.get(PLANE, "main").status.operatorAccessReady).toBe(true);
});

test.each([
  [
    "sets a database",
    (world) => world.apply(plainSecret("db", { uri: "postgres://pg/c" }), managed(database)),
  ],
  [
    "chooses throw-away data",
    (world) => world.apply(managed({ ...throwAway, image: "example.com/coder:2" })),
  ],
  ["deletes the Deployment", (world) => world.delete("Deployment", "main")],
])("it restarts once its owner %s", async (_, act) => {
  const { world, state, pod } = await unchosen();
  await act(world);
  expect([state(), pod.phase]).toEqual(["Ready: Running", "gone"]);
});

sampleTest(
  "built-in-database-on-a-claim",
  "one pod at a time, on a volume that it can write",
  async (sample) => {
    const { world, state } = await emptyWorld();
    await world.apply(...sample());
    const most = await mostPods(world, () =>
      world.patch(PLANE, "main", { spec: { image: "example.com/coder:2" } }),
    );
    expect([most, state(), world.get(...CLAIM)]).toEqual([1, "Ready: Running", undefined]);
    const { securityContext, initContainers, containers } = podsOf(world)[0].template.spec;
    expect([securityContext.fsGroup, initContainers[0].volumeMounts]).toEqual([
      1000,
      containers[0].volumeMounts,
    ]);
  },
);

test("the init container gives a data directory its mode back, whatever its path, and passes on a new volume", async () => {
  const root = mkdtempSync(join(tmpdir(), "coder-sync-"));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const directory = join(root, "a b; $x");
  const { world } = await running({ extraEnv: [{ name: "CODER_CONFIG_DIR", value: directory }] });
  const [program, ...words] = podsOf(world)[0].template.spec.initContainers[0].command;
  const run = () =>
    execFileSync(
      program,
      words.map((word) => word.replaceAll("$$", () => "$")),
    );
  run();
  const data = join(directory, "postgres/data");
  mkdirSync(data, { recursive: true });
  chmodSync(data, 0o770);
  run();
  expect(statSync(data).mode & 0o777).toBe(0o700);
});

test("a volume that the spec gains does not restart it either, since the data would stay behind", async () => {
  const { world, state, pod } = await unchosen();
  const volumes = [{ name: "data", persistentVolumeClaim: { claimName: "data" } }];
  await world.apply(managed({ volumes, volumeMounts: [{ name: "data", mountPath: "/home/coder" }] }));
  expect([state(), podsOf(world)]).toEqual(["Stalled: DataOnlyInPod", [pod]]);
});

test("it is not scaled while the database that it is to move to has no Secret", async () => {
  const { world, state, pod } = await unchosen();
  await world.apply(managed({ ...database, replicas: 2 }));
  expect([state(), podsOf(world)]).toEqual(["Stalled: SecretNotFound", [pod]]);
});

test("a move to a server that is taken back leaves the pod with the data running", async () => {
  const { world, state, pod } = await unchosen();
  world.pods.stall(true);
  await world.apply(managed(lasting));
  await world.apply(managed());
  world.pods.stall(false);
  await world.run(MINUTE);
  expect([state(), pod.phase]).toEqual(["Stalled: DataOnlyInPod", "running"]);
  await world.apply(managed(lasting));
  expect([state(), pod.phase]).toEqual(["Ready: Running", "gone"]);
});

test("a move to a server whose address only the kubelet knows comes to an end", async () => {
  const { world, state } = await unchosen();
  const namespace = { name: "NS", valueFrom: { fieldRef: { fieldPath: "metadata.namespace" } } };
  await world.apply(
    managed({ extraEnv: [namespace, { name: "CODER_PG_CONNECTION_URL", value: "postgres://pg.$(NS)/c" }] }),
  );
  expect(state()).toBe("Ready: Running");
});

test("a control plane that adopts such a pod leaves it running too", async () => {
  const { world, pod } = await unchosen();
  await world.delete(PLANE, "main", { propagation: "Orphan" });
  await world.until(() => !world.get(PLANE, "main"), 5 * MINUTE);
  const { uid } = world.store.apply(managed()).metadata;
  for (const kind of ["Deployment", "Service", "ServiceAccount"])
    world.store.patch(kind, "coder", "main", { metadata: { labels: { "controller-uid": uid } } });
  await world.run(MINUTE);
  expect([world.get("Deployment", "main").metadata.ownerReferences[0].uid, pod.phase]).toEqual([
    uid,
    "running",
  ]);
});

test("on the way from a claim to a server, more pods are asked for only once the pod with the claim is gone", async () => {
  const { world, state } = await running({ replicas: 3 });
  const [pod] = podsOf(world);
  const asked = [];
  world.busyMs = 3000;
  world.store.onWrite(
    () => pod.phase !== "gone" && asked.push(world.get("Deployment", "main").spec.replicas),
  );
  await world.apply(managed({ ...lasting, replicas: 3 }));
  expect([Math.max(...asked), podsOf(world).length, state()]).toEqual([1, 3, "Ready: Running"]);
});

test.each([
  ["XDG_CONFIG_HOME", "/tmp/x/coderv2"],
  ["HOME", "/tmp/x/.config/coderv2"],
])("the claim follows %s", async (name, mountPath) => {
  const { world } = await running({ extraEnv: [{ name, value: "/tmp/x" }] });
  expect(podsOf(world)[0].template.spec.containers[0].volumeMounts).toMatchObject([{ mountPath }]);
});

test("a database URL that goes from its Secret moves Coder nowhere", async () => {
  const url = { CODER_PG_CONNECTION_URL: "postgres://pg/coder" };
  const { world, state } = await running(
    { envFrom: [{ secretRef: { name: "env" } }] },
    plainSecret("env", url),
  );
  const pods = podsOf(world);
  await world.apply(plainSecret("env", { CODER_PG_CONNECTION_URL: "" }));
  expect([state(), podsOf(world), world.get(...CLAIM)]).toEqual(["Stalled: InputMissing", pods, undefined]);
  await world.apply(plainSecret("env", url));
  expect([state(), podsOf(world)]).toEqual(["Ready: Running", pods]);
});
