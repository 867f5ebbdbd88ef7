import { describe, expect, test } from "vitest";
import { gatewayKey as kind } from "../../hooks/gateway-key/index.ts";
import { NAMESPACE, plainSecret } from "../support/manifests.ts";
import { MINUTE, World } from "../support/world.ts";
import {
  CREATE,
  createKey,
  gatewayKey,
  KIND,
  messageOf,
  newWorld,
  QUICK,
  rotate,
  SECRET,
  stateOf,
  statusOf,
  valueOf,
  valuesInCoder,
  withKey,
} from "./support.ts";

const allow = (world, allowKeys) =>
  world.patch("CoderControlPlane", "main", { spec: { aiGateway: { allowKeys } } });
const deleteInCoder = (world, { id }) => world.coder.person.call("DELETE", `/ai-gateway/keys/${id}`);

async function beating(world, keys, minutes) {
  for (let left = minutes; left > 0; left--) {
    for (const key of keys) key.last_heartbeat_at = new Date(world.clock.now()).toISOString();
    await world.run(MINUTE);
  }
}

describe("a new key", () => {
  test("is in its Secret, and then nothing is written", async () => {
    const world = await withKey();
    const [{ id, name, secret }] = world.coder.gatewayKeys;
    expect(name).toMatch(/^coder-edge-[a-z2-7]{20}$/);
    expect([stateOf(world), valueOf(world)]).toEqual(["Ready: Ready", secret]);
    expect(world.get("Secret", SECRET).metadata.annotations["coder.com/ai-gateway-key-id"]).toBe(id);
    const { currentKey, nextRotationTime } = statusOf(world);
    expect(currentKey).toMatchObject({ id, name });
    expect(Date.parse(nextRotationTime) - Date.parse(currentKey.issuedAt)).toBe(30 * 24 * 60 * MINUTE);
    expect(await world.during(() => world.run(3 * MINUTE))).toMatchObject({ writes: [], sentWrites: [] });
  });

  test.each(["a.b--c", `${"x".repeat(36)}-${"y".repeat(60)}`])(
    "gets a name that Coder accepts, for the object %s",
    async (name) => {
      const world = await newWorld();
      await world.apply(gatewayKey({}, { name }));
      expect(world.state(KIND, name)).toBe("Ready: Ready");
    },
  );

  test.each([
    ["its answer is lost", { type: "lose-answer" }],
    ["its create lands late", { type: "commit-late", ms: 20_000 }],
    [
      "Coder's answer holds another value",
      { type: "rewrite", change: (key) => ({ ...key, key: "x".repeat(43) }) },
    ],
  ])("is the only one after %s", async (_, fault) => {
    const world = await newWorld();
    world.coder.inject(CREATE, fault, { times: 1 });
    await world.apply(gatewayKey());
    await world.run(2 * MINUTE);
    expect(valuesInCoder(world)).toEqual([valueOf(world)]);
    expect(stateOf(world)).toBe("Ready: Ready");
  });

  test("needs the control plane's allowKeys, whose withdrawal stops rotations and revokes nothing", async () => {
    const world = await World.withControlPlane();
    await world.apply(gatewayKey());
    expect([stateOf(world), valuesInCoder(world)]).toEqual(["Stalled: NotAllowed", []]);
    await allow(world, true);
    const value = valueOf(world);
    await allow(world, false);
    await rotate(world);
    expect([stateOf(world), valuesInCoder(world), valueOf(world)]).toEqual([
      "Stalled: NotAllowed",
      [value],
      value,
    ]);
  });

  test("needs a licence", async () => {
    const world = await newWorld();
    world.coder.person.setFeatures({ aibridge: false });
    await world.apply(gatewayKey());
    expect(stateOf(world)).toBe("Stalled: NotEntitled");
  });

  test("is not made for a Secret that is someone else's", async () => {
    const world = await newWorld();
    await world.apply(plainSecret(SECRET, { key: "mine" }), gatewayKey());
    expect([stateOf(world), valueOf(world), valuesInCoder(world)]).toEqual([
      "Stalled: SecretNotOwned",
      "mine",
      [],
    ]);
  });
});

describe("a rotation", () => {
  test("happens once for a trigger, and the old key works for the grace period", async () => {
    const world = await withKey({ rotation: { ...QUICK, trigger: "at creation" } });
    const old = valueOf(world);
    await rotate(world);
    await world.run(9.5 * MINUTE);
    expect([stateOf(world), valuesInCoder(world)]).toEqual([
      "Ready: WaitingForGracePeriod",
      [old, valueOf(world)],
    ]);
    expect(statusOf(world)).toMatchObject({
      lastHandledTrigger: "1",
      retiringKeys: [{ id: world.coder.gatewayKeys[0].id }],
    });
    await world.run(MINUTE);
    expect([stateOf(world), valuesInCoder(world)]).toEqual(["Ready: Ready", [valueOf(world)]]);
  });

  test("happens on schedule", async () => {
    const world = await withKey({ rotation: { intervalSeconds: 86_400 } });
    const old = valueOf(world);
    world.metacontroller.stop();
    await world.run((24 * 60 - 1) * MINUTE);
    await world.metacontroller.start();
    await world.run();
    expect(valueOf(world)).toBe(old);
    await world.run(MINUTE);
    expect(valuesInCoder(world)).toEqual([old, valueOf(world)]);
  });

  test("waits for a gateway on the old key, until it has moved", async () => {
    const world = await withKey({ rotation: { gracePeriodSeconds: 600 } });
    await rotate(world);
    const [old, current] = world.coder.gatewayKeys;
    await beating(world, [old, current], 12);
    expect([stateOf(world), world.coder.gatewayKeys]).toEqual(["Ready: WaitingForConsumers", [old, current]]);
    await beating(world, [current], 4);
    expect(world.coder.gatewayKeys).toEqual([current]);
  });

  test("waits for it no longer than consumerWaitSeconds", async () => {
    const world = await withKey({ rotation: { ...QUICK, consumerWaitSeconds: 120 } });
    await rotate(world);
    const [old, current] = world.coder.gatewayKeys;
    await beating(world, [old], 11);
    expect(world.coder.gatewayKeys).toHaveLength(2);
    await beating(world, [old], 1);
    expect(world.coder.gatewayKeys).toEqual([current]);
  });

  test.each([
    ["is deleted", (world) => world.delete("Secret", SECRET)],
    [
      "has another last character",
      (world) =>
        world.patch("Secret", SECRET, {
          stringData: { key: valueOf(world).replace(/.$/, (last) => (last === "a" ? "b" : "a")) },
        }),
    ],
  ])("follows when the Secret %s", async (_, spoil) => {
    const world = await withKey();
    const old = valueOf(world);
    await spoil(world);
    expect([stateOf(world), valuesInCoder(world)]).toEqual([
      "Ready: WaitingForGracePeriod",
      [old, valueOf(world)],
    ]);
  });

  test.each([{ intervalSeconds: 3600 }, { intervalSeconds: 86_400, gracePeriodSeconds: 86_400 }])(
    "of %j is refused",
    (rotation) => {
      expect(kind.preview(gatewayKey({ rotation }), []).fault.message).toContain(
        "spec.rotation: intervalSeconds must be 0",
      );
    },
  );
});

test("a key that an admin deletes is not replaced until the spec is edited, each time", async () => {
  const world = await withKey();
  for (const trigger of ["1", "2"]) {
    deleteInCoder(world, world.coder.gatewayKeys[0]);
    await world.run(2 * MINUTE);
    await world.delete("Secret", SECRET);
    expect([stateOf(world), valuesInCoder(world)]).toEqual(["Stalled: KeyDeletedExternally", []]);
    await rotate(world, trigger);
    expect([stateOf(world), valuesInCoder(world)]).toEqual(["Ready: Ready", [valueOf(world)]]);
  }
});

test("a trigger that is set right after an admin's deletion counts as that edit", async () => {
  const world = await withKey();
  deleteInCoder(world, world.coder.gatewayKeys[0]);
  await rotate(world);
  expect([stateOf(world), valuesInCoder(world)]).toEqual(["Ready: Ready", [valueOf(world)]]);
});

test("a tenant's key is revoked when its admission is withdrawn, and its gateway gets a new one when that returns", async () => {
  const admit = (...namespaces) => ({ tenants: [{ namespaces, kinds: [KIND] }] });
  const world = await newWorld(admit("team"));
  const controlPlaneRef = { name: "main", namespace: NAMESPACE };
  await world.apply(gatewayKey({ controlPlaneRef, gateway: {} }, { namespace: "team" }));
  expect(valuesInCoder(world)).toHaveLength(1);
  await world.patch("CoderControlPlane", "main", { spec: admit("other") });
  await world.run(6 * MINUTE);
  expect([world.state(KIND, "edge", "team"), valuesInCoder(world)]).toEqual(["Stalled: NotAdmitted", []]);
  await world.patch("CoderControlPlane", "main", { spec: admit("team") });
  await world.run(MINUTE);
  const pods = world.pods.list("team", "ai-gateway-edge");
  expect(pods.map(({ env }) => env.CODER_AI_GATEWAY_KEY)).toEqual(valuesInCoder(world));
});

describe("deleting the object", () => {
  test("deletes its keys, and none that only has a name like theirs", async () => {
    const world = await withKey();
    await rotate(world);
    const theirs = createKey(world, `coder-edge-${"a".repeat(20)}`);
    await world.delete(KIND, "edge");
    expect([world.get(KIND, "edge"), world.coder.gatewayKeys]).toEqual([undefined, [theirs]]);
  });

  test("keeps the current key under Retain", async () => {
    const world = await withKey({ deletionPolicy: "Retain" });
    await rotate(world);
    const value = valueOf(world);
    await world.delete(KIND, "edge");
    expect([world.get(KIND, "edge"), valuesInCoder(world)]).toEqual([undefined, [value]]);
  });

  test("leaves a key that Coder will not delete to CoderCleanup", async () => {
    const world = await withKey();
    world.coder.person.setFeatures({ aibridge: false });
    await world.delete(KIND, "edge");
    await world.until(() => !world.get(KIND, "edge"), 3 * MINUTE);
    expect(world.coder.gatewayKeys).toHaveLength(1);
    world.coder.person.setFeatures({ aibridge: true });
    await world.until(() => world.coder.gatewayKeys.length === 0, 3 * MINUTE);
  });
});

describe("an import", () => {
  async function importing(planeSpec, valueIn = (key) => key.secret) {
    const world = await newWorld(planeSpec);
    const key = createKey(world, "by-hand");
    const annotations = { "coder.com/import-id": key.id };
    await world.apply(
      plainSecret(SECRET, { key: valueIn(key, world) }),
      gatewayKey({ rotation: QUICK }, { annotations }),
    );
    const { uid } = world.get(KIND, "edge").metadata;
    expect(messageOf(world)).toContain(
      `kubectl -n ${NAMESPACE} label secret ${SECRET} controller-uid=${uid}`,
    );
    await world.patch("Secret", SECRET, { metadata: { labels: { "controller-uid": uid } } });
    return { world, key };
  }

  test("keeps the key in the Secret, until its first rotation", async () => {
    const { world, key } = await importing({ allowImports: true });
    expect([stateOf(world), valueOf(world), world.coder.gatewayKeys]).toEqual([
      "Ready: Ready",
      key.secret,
      [key],
    ]);
    await rotate(world);
    await world.run(11 * MINUTE);
    expect(valuesInCoder(world)).toEqual([valueOf(world)]);
    expect(valueOf(world)).not.toBe(key.secret);
  });

  test("that is not allowed does not ask for the Secret", async () => {
    const world = await newWorld();
    const { id, secret } = createKey(world, "by-hand");
    const annotations = { "coder.com/import-id": id };
    await world.apply(plainSecret(SECRET, { key: secret }), gatewayKey({}, { annotations }));
    expect(stateOf(world)).toBe("Stalled: ImportNotAllowed");
    await world.delete(KIND, "edge");
    expect([valueOf(world), valuesInCoder(world)]).toEqual([secret, [secret]]);
  });

  test("is not tried again when the object is made anew beside its own Secret", async () => {
    const { world, key } = await importing({ allowImports: true });
    await rotate(world);
    const { uid } = world.get(KIND, "edge").metadata;
    const value = valueOf(world);
    await world.delete(KIND, "edge", { propagation: "Orphan" });
    await world.until(() => !world.get(KIND, "edge"), MINUTE);
    await world.apply(gatewayKey({}, { annotations: { "coder.com/import-id": key.id } }));
    expect(messageOf(world)).toContain(`coder.com/adopt-records=${uid}`);
    await world.patch(KIND, "edge", { metadata: { annotations: { "coder.com/adopt-records": uid } } });
    const labels = { "controller-uid": world.get(KIND, "edge").metadata.uid };
    await world.patch("Secret", SECRET, { metadata: { labels } });
    expect([stateOf(world), valueOf(world)]).toEqual(["Ready: Ready", value]);
  });

  test("of a Secret that holds another key changes nothing", async () => {
    const { world } = await importing(
      { allowImports: true },
      (_key, world) => createKey(world, "another").secret,
    );
    expect(stateOf(world)).toBe("Stalled: ImportRefused");
    expect(valuesInCoder(world)).toContain(valueOf(world));
    await world.delete(KIND, "edge");
    expect(world.coder.changes.filter(({ by }) => by === "client")).toEqual([]);
  });
});
