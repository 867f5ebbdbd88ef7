// The Go operator's objects, as its documentation describes them.
import { describe, expect, test } from "vitest";
import {
  cleanup,
  DELETING,
  DEPLOYMENT_ID,
  ID,
  object,
  ownedBy,
  record,
  Snapshot,
} from "../migrate/snapshot.ts";
import { NAMESPACE, plainSecret } from "../support/manifests.ts";
import { MINUTE } from "../support/world.ts";
import {
  createKey,
  gatewayKey,
  KIND,
  newWorld,
  QUICK,
  SECRET,
  stateOf,
  statusOf,
  valueOf,
} from "./support.ts";

const LABELS = { "app.kubernetes.io/name": "coder-ai-gateway-key", "app.kubernetes.io/instance": "edge" };
const FINALIZER = "coder.com/ai-gateway-key-cleanup";
const goName = (uid, serial) => `ck8s-${uid.replaceAll("-", "")}-${serial}`;

describe("the first sync", () => {
  /** Coder has keys 0 to 2, and the Secret holds the one with this serial. `statusWith` gives the rest of the status. */
  async function takenOver({
    inSecret = 1,
    statusWith = (_keys) => ({}),
    madeBy = undefined,
    labelled = true,
  } = {}) {
    const world = await newWorld();
    world.metacontroller.stop();
    const parent = world.store.apply(gatewayKey({ rotation: { ...QUICK, trigger: "served" } }));
    const { uid } = parent.metadata;
    const keys = [0, 1, 2].map((serial) => createKey(world, goName(madeBy ?? uid, serial)));
    const listed = keys.map(({ id, name }, serial) => ({ serial, id, name }));
    const time = new Date(world.clock.now() - 5 * MINUTE).toISOString();
    const status = {
      currentKey: { ...listed[1], issuedAt: time },
      retiringKeys: [{ ...listed[0], replacedAt: time }],
      lastHandledTrigger: "served",
      ...statusWith(listed),
    };
    world.store.setStatus(parent, { ...parent.status, ...status });
    const secret = plainSecret(SECRET, { key: keys[inSecret].secret });
    const labels = { ...LABELS, ...(labelled && { "controller-uid": uid }) };
    world.store.apply({ ...secret, metadata: { ...secret.metadata, labels, ...ownedBy(parent) } });
    await world.metacontroller.start();
    await world.run();
    return { world, keys, uid };
  }

  test("rotates nothing, goes on with the grace period, and leaves a key that only has the name", async () => {
    const { world, keys } = await takenOver();
    expect([stateOf(world), valueOf(world), world.coder.gatewayKeys]).toEqual([
      "Ready: WaitingForGracePeriod",
      keys[1].secret,
      keys,
    ]);
    await world.run(5.5 * MINUTE);
    expect([stateOf(world), world.coder.gatewayKeys]).toEqual(["Ready: Ready", keys.slice(1)]);
    await world.delete(KIND, "edge");
    expect(world.coder.gatewayKeys).toEqual([keys[2]]);
  });

  test("waits for migrate to label the Secret", async () => {
    const { world, keys, uid } = await takenOver({ labelled: false });
    expect(world.condition(KIND, "edge").message).toContain("coder-sync migrate");
    await world.patch("Secret", SECRET, { metadata: { labels: { "controller-uid": uid } } }, NAMESPACE);
    expect([statusOf(world).currentKey.id, world.coder.gatewayKeys]).toEqual([keys[1].id, keys]);
  });

  const pending = ([, , { serial, name }]) => ({ pendingKey: { serial, name } });

  test("finishes a rotation that had reached the Secret", async () => {
    const { world, keys } = await takenOver({ inSecret: 2, statusWith: pending });
    await world.run(MINUTE);
    expect([statusOf(world).currentKey.id, valueOf(world), world.coder.gatewayKeys]).toEqual([
      keys[2].id,
      keys[2].secret,
      keys,
    ]);
    expect(statusOf(world).records.map(({ state }) => state)).toEqual(["replaced", "replaced", "applied"]);
  });

  test("names a key of a create that had not, and leaves it to a person", async () => {
    const { world, keys } = await takenOver({ statusWith: pending });
    expect(world.condition(KIND, "edge", "UnverifiedKeyKept").message).toContain(keys[2].id);
  });

  test("keeps the stall for a deleted key", async () => {
    const statusWith = () => ({ currentKey: undefined, killSwitchGeneration: 1 });
    const { world, keys } = await takenOver({ statusWith });
    expect([stateOf(world), world.coder.gatewayKeys]).toEqual(["Stalled: KeyDeletedExternally", keys]);
  });

  test("does not believe a status that was copied from another object", async () => {
    const { world, keys } = await takenOver({ madeBy: ID });
    expect(stateOf(world)).toBe("Stalled: RecordsNotAdopted");
    await world.delete(KIND, "edge");
    expect(world.coder.gatewayKeys).toEqual(keys);
  });
});

describe("migrate", () => {
  const uid = "0123abcd-0000-4000-a000-00000000cdef";
  const status = { currentKey: { serial: 0, id: ID, name: goName(uid, 0) } };
  const key = (metadata = {}) =>
    object(KIND, "edge", { uid, finalizers: [FINALIZER], ...metadata }, { spec: gatewayKey().spec, status });
  const itsRecord = () => record({ uid, name: "edge", nonce: goName(uid, "") }, KIND);

  test.each([
    ["still has its owner", ownedBy(key())],
    ["has lost its owner", {}],
  ])("labels a Secret that %s, and swaps the finalizer", async (_, owner) => {
    const annotations = { "coder.com/ai-gateway-key-id": ID };
    const cluster = new Snapshot(
      key(),
      itsRecord(),
      object("Secret", SECRET, { labels: LABELS, annotations, ...owner }),
    );
    await cluster.migrate();
    expect(cluster.get("Secret").metadata.labels["controller-uid"]).toBe(uid);
    expect(cluster.get(KIND).metadata.finalizers).toEqual([expect.stringContaining("metacontroller.io/")]);
    expect(cluster.get(KIND).status).toMatchObject({ ...status, deploymentID: DEPLOYMENT_ID });
    expect(cluster.get("ConfigMap")).toBeUndefined();
  });

  test("gives CoderCleanup the keys of an object that is being deleted", async () => {
    const cluster = new Snapshot(key(DELETING), itsRecord(), cleanup());
    await cluster.migrate();
    expect(cluster.get(KIND)).toBeUndefined();
    expect(cluster.get("CoderCleanup").status.leftovers).toMatchObject([
      { kind: KIND, records: [{ id: ID, deploymentID: DEPLOYMENT_ID }] },
    ]);
  });

  test("deletes nothing by the name prefix of an object that is gone", async () => {
    const cluster = new Snapshot(itsRecord(), cleanup());
    const { output } = await cluster.migrate();
    expect([cluster.writes, output]).toEqual([
      [],
      expect.stringContaining("Delete the gateway keys that are named ck8s-"),
    ]);
  });
});
