import { describe, expect, test } from "vitest";
import { CODER_URL, externalPlane, plainSecret } from "../support/manifests.ts";
import { MINUTE } from "../support/world.ts";
import {
  addPlane,
  annotate,
  CREATE,
  DELETE,
  edit,
  EXACT,
  keyNames,
  KIND,
  remakePlane,
  running,
  secretKey,
  statusOf,
} from "./pool.ts";

const usedToken = (coder, token) => coder.requests.filter((request) => request.token === token);

describe.each([
  ["a new URL", "https://new.test"],
  ["the same URL", CODER_URL],
])("a control plane that is made again at %s", (_, url) => {
  async function remade() {
    const { world, coder, first } = await running();
    await world.delete("CoderControlPlane", "main");
    const next = world.addCoder(url);
    await remakePlane(world, { url, token: next.token });
    return { world, old: coder, next, first };
  }

  test("with another backend gives a new key, and keeps and names the old record", async () => {
    const { world, old, next, first } = await remade();
    await world.run(15 * MINUTE);
    expect(next.keys).toMatchObject([{ secret: secretKey(world) }]);
    expect([old.keys, usedToken(old, next.token)]).toEqual([[first], []]);
    expect(next.requests.filter(({ path, body }) => `${path}${body}`.includes(first.organization))).toEqual(
      [],
    );
    const kept = world.condition(KIND, "p", "ControlPlaneChangedKeyKept");
    expect(kept).toMatchObject({ status: "True", reason: "ControlPlaneUIDMismatch" });
    expect(kept.message).toContain(first.id);
    expect((await world.during(() => world.run(5 * MINUTE))).writes).toEqual([]);

    await annotate(world, { "coder.com/forget-records": first.id });
    expect(world.condition(KIND, "p", "ControlPlaneChangedKeyKept")).toBeUndefined();
    expect(old.keys).toEqual([first]);
  });

  test("with another backend is not used for the old key when the provisioner is deleted", async () => {
    const { world, old, next, first } = await remade();
    await world.delete(KIND, "p");
    await world.until(() => !world.get(KIND, "p"), 10 * MINUTE);
    await world.run(3 * MINUTE);
    expect([old.keys, next.keys, usedToken(old, next.token)]).toEqual([[first], [], []]);
    expect(world.get("CoderCleanup", "cluster").status.leftovers[0].records).toMatchObject([
      { id: first.id },
    ]);
  });

  test.each(["Exact", "Unique"])(
    "with the old backend deletes the old %s key with the current token",
    async (naming) => {
      const { world, coder, first } = await running({ key: { naming } });
      world.coders.set(url, coder);
      const token = coder.person.issueToken();
      await remakePlane(world, { url, token });
      await world.run(5 * MINUTE);
      expect(coder.keys).toMatchObject([{ secret: secretKey(world) }]);
      expect(coder.changes.find(({ action, id }) => action === "delete" && id === first.id).token).toBe(
        token,
      );
      expect(coder.requests.findLast(({ method }) => method === "DELETE").origin).toBe(url);
      expect(statusOf(world).pendingKeys).toBeUndefined();
    },
  );
});

test("a new database behind the same control plane gives a new key, and proves nothing about the old", async () => {
  const { world, coder, first } = await running();
  coder.wipe({ keepTokens: true });
  await world.run(15 * MINUTE);
  expect(coder.keys).toMatchObject([{ secret: secretKey(world) }]);
  expect(world.condition(KIND, "p", "ControlPlaneChangedKeyKept").message).toContain(first.id);
});

describe("with a key at an earlier target whose delete failed", () => {
  /** Key A is at `main`, the Secret holds key B, and the provisioner now points at C. */
  async function movedTwice(cOptions = { licensed: false }) {
    const { world, coder: a } = await running({ ...EXACT, terminationGracePeriodSeconds: 0 });
    const [b, c] = [await addPlane(world, "b"), await addPlane(world, "c", cOptions)];
    const fault = a.inject(DELETE, { type: "fail" });
    await edit(world, { controlPlaneRef: { name: "b" } });
    expect(fault.hits).toBe(1);
    return { world, a, b, c, fault, moveOn: () => edit(world, { controlPlaneRef: { name: "c" } }) };
  }

  test.each([
    ["licence", { licensed: false }, () => {}],
    ["token", {}, (world) => world.delete("Secret", "c-token")],
  ])("it is deleted there while the target has no %s, which gets nothing", async (_, options, cripple) => {
    const { world, a, b, c, fault, moveOn } = await movedTwice(options);
    await cripple(world);
    await moveOn();
    fault.remove();
    await world.run(3 * MINUTE);
    expect([a.keys, keyNames(b), secretKey(world)]).toEqual([[], ["p"], b.keys[0].secret]);
    expect(a.changes.at(-1).token).toBe(a.token);
    expect(c.requests.filter(({ path }) => path.includes("provisionerkeys"))).toEqual([]);
  });

  test.each([false, true])(
    "it is tried once in 2 minutes across restarts (target licensed: %s)",
    async (licensed) => {
      const { world, fault, moveOn } = await movedTwice({ licensed });
      await moveOn();
      for (let step = 0; step < 20; step++) {
        world.restartReplicas();
        await annotate(world, { poke: String(step) });
        await world.run(20_000);
      }
      expect(fault.hits).toBe(1 + 5);
    },
  );

  test("an unpublished key is not deleted while the target is not ready", async () => {
    const { world, b, moveOn } = await movedTwice();
    world.store.intercept = (_, { kind }) => (kind === "Secret" ? "lose" : undefined);
    await edit(world, { key: { name: "unpublished" } });
    await moveOn();
    await world.run(10 * MINUTE);
    expect(keyNames(b)).toEqual(["p", "unpublished"]);
  });

  test("nothing is sent anywhere once a credential check fails, and the record stays", async () => {
    const { world, a, fault } = await movedTwice();
    await world.apply(plainSecret("cloud", { key: "no consent" }));
    await edit(world, {
      extraEnv: [{ name: "CLOUD", valueFrom: { secretKeyRef: { name: "cloud", key: "key" } } }],
    });
    fault.remove();
    const { sent } = await world.during(
      async () => (await annotate(world, { poke: "1" }), world.run(10 * MINUTE)),
    );
    expect(sent.filter(({ path }) => path.includes("provisionerkeys"))).toEqual([]);
    expect(statusOf(world).pendingKeys).toMatchObject([{ keyID: a.keys[0].id }]);
  });

  test("each kept record is named for its own reason, and one does not freeze another", async () => {
    const { world, a, b, c, fault, moveOn } = await movedTwice({});
    b.inject(CREATE, { type: "lose-answer" }, { times: 1 });
    await edit(world, { key: { name: "lost" } });
    await moveOn();
    await world.run(MINUTE);
    await world.delete("CoderControlPlane", "c");
    await world.run(MINUTE);
    await edit(world, { controlPlaneRef: { name: "b" }, key: { name: "last" } });
    await world.run(MINUTE);
    const message = (type) => world.condition(KIND, "p", type)?.message;
    expect(message("CleanupPending")).toContain(a.keys[0].id);
    expect(message("UnverifiedKeyKept")).toContain('"lost"');
    expect(message("ControlPlaneChangedKeyKept")).toContain(c.keys[0].id);

    fault.remove();
    await world.run(3 * MINUTE);
    expect([a.keys, message("CleanupPending")]).toEqual([[], undefined]);
    expect(statusOf(world).pendingKeys).toHaveLength(2);
  });
});

describe("the same deployment ID at another URL", () => {
  test("proves nothing by lacking the key, since it may be an older copy", async () => {
    const { world, coder, first } = await running(EXACT);
    const copy = world.addCoder("https://copy.test");
    copy.setDeploymentID(world.get("CoderControlPlane", "main").status.deploymentID);
    await world.apply(...externalPlane({ url: "https://copy.test", token: copy.token }));
    await world.run(15 * MINUTE);
    expect([coder.keys, keyNames(copy)]).toEqual([[first], ["p"]]);
    expect(world.condition(KIND, "p", "ControlPlaneChangedKeyKept").message).toContain(first.id);
  });

  test.each(["Exact", "Unique"])(
    "settles a listed %s key even if the delete's answer is lost",
    async (naming) => {
      const { world, coder } = await running({ key: { naming } });
      world.coders.set("https://new.test", coder);
      coder.inject(DELETE, { type: "lose-answer" }, { times: 1 });
      await world.apply(...externalPlane({ url: "https://new.test", token: coder.token }));
      await world.run(10 * MINUTE);
      expect([coder.keys.length, statusOf(world).pendingKeys]).toEqual([1, undefined]);
    },
  );
});

test("a control plane that has not reached its Coder yet leaves the pods as they are", async () => {
  const { world, coder } = await running();
  const pods = world.pods.list();
  await remakePlane(world, { token: ` ${coder.token}` });
  await world.run(MINUTE);
  expect(world.state("CoderControlPlane", "main")).toBe("Stalled: CredentialMalformed");
  expect(world.pods.list()).toEqual(pods);
});

test.each([
  [
    "by a list that names no origin",
    { annotations: { "coder.com/credential-destinations": "none" } },
    () => {},
  ],
  [
    "while the control plane's spec is bad",
    { labels: { "coder.com/credential": null } },
    (world) => world.patch("CoderControlPlane", "main", { spec: { external: { url: "coder.test" } } }),
  ],
  [
    "while the control plane is being deleted",
    { labels: { "coder.com/credential": null } },
    (world) => world.delete("CoderControlPlane", "main"),
  ],
])("a token whose consent is withdrawn %s is not used even to clean up", async (_, metadata, prepare) => {
  const { world } = await running();
  await prepare(world);
  await world.patch("Secret", "main-token", { metadata });
  const { sent } = await world.during(() => world.delete(KIND, "p"));
  expect(sent).toEqual([]);
});

test("a kept record elsewhere does not cut the drain of the current key short", async () => {
  const { world } = await running();
  const next = world.addCoder("https://new.test");
  await remakePlane(world, { url: "https://new.test", token: next.token });
  world.busyMs = 8 * MINUTE;
  await world.delete(KIND, "p");
  await world.run(7 * MINUTE);
  expect(next.keys).toHaveLength(1);
  await world.run(5 * MINUTE);
  expect(next.keys).toEqual([]);
});
