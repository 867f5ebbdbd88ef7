import { describe, expect, test } from "vitest";
import { provisioner, plainSecret } from "../support/manifests.ts";
import { MINUTE, World } from "../support/world.ts";
import {
  addPlane,
  CREATE,
  createsIn,
  DELETE,
  deploymentOf,
  edit,
  EXACT,
  keyIDs,
  keyNames,
  KIND,
  podKeys,
  running,
  secretKey,
  statusOf,
  UNIQUE,
} from "./pool.ts";

describe("a provisioner", () => {
  test("gets one key, held by its Secret and used by its pods, and leaves none behind", async () => {
    const { world, coder, first } = await running({ tags: { scope: "organization" } });
    expect(coder.keys).toMatchObject([
      { name: expect.stringMatching(/^p-[a-z2-7]{20}$/), tags: { scope: "organization" } },
    ]);
    expect(secretKey(world)).toBe(first.secret);
    expect(world.pods.list()[0].env).toEqual({
      CODER_URL: "https://coder.test",
      CODER_PROVISIONER_DAEMON_KEY: first.secret,
    });
    expect(statusOf(world)).toMatchObject({
      provisionerKeyID: first.id,
      organizationID: coder.organization.id,
      controlPlaneUID: world.get("CoderControlPlane", "main").metadata.uid,
      tagsHash: "cf1b2b92",
      connectedDaemons: 1,
      phase: "Ready",
    });
    expect(world.state(KIND, "p")).toBe("Ready: Running");
    expect(JSON.stringify(world.get("Secret", "p-provisioner-key").metadata)).not.toContain(first.secret);
    expect(world.syncErrors).toEqual([]);

    await world.delete(KIND, "p");
    await world.until(() => !world.get(KIND, "p"), 4 * MINUTE);
    expect(coder.keys).toEqual([]);
  });

  test("writes nothing at rest, and many of them make no more calls than one", async () => {
    const { world } = await running();
    const atRest = async () => {
      await world.run(2 * MINUTE);
      const requests = world.store.requests;
      const { sent } = await world.during(() => world.run(10 * MINUTE));
      expect(world.store.requests).toBe(requests);
      return sent.filter(({ path }) => path.includes("provisionerkeys")).length;
    };
    await atRest();
    await world.apply(...Array.from({ length: 30 }, (_, index) => provisioner(`p${index}`)));
    // Two reads, by two replicas, every 30 s.
    expect(await atRest()).toBeLessThanOrEqual(2 * 2 * 20);
  });

  test("makes no second key when its first request is replayed to another replica", async () => {
    const { world, coder, first } = await running();
    const before = statusOf(world);
    const early = world.exchanges.filter(
      ({ controller, hook }) => controller === "coderprovisioners" && hook === "sync",
    );
    for (const { call } of early) {
      const answered = world.call(call.path, call.body);
      await world.run(1000);
      const { status, body } = await answered;
      if (status === 200 && body.status.fence.revision < before.fence.revision) {
        expect(() => world.store.setStatus(world.get(KIND, "p"), body.status)).toThrow(/stale view/);
      }
    }
    expect(early.length).toBeGreaterThan(2);
    expect(coder.keys).toEqual([first]);
    expect(statusOf(world)).toEqual(before);
  });

  test("answers 429 when a fresh intent meets its own key", async () => {
    const world = await World.withControlPlane();
    world.store.apply(provisioner());
    await world.until(() => world.coder.keys.length === 1, 5000);
    await world.run(500);
    const { call } = world.exchanges.find(
      ({ call }) => call.body.parent?.status?.pendingKeys?.[0].state === "intended",
    );
    const answered = world.call(call.path, call.body);
    await world.run(100);
    expect(await answered).toMatchObject({ status: 429, retryAfter: 1 });
  });
});

describe("under Exact naming, a name that another key holds", () => {
  async function expectRefused(world, theirs) {
    expect(world.state(KIND, "p")).toBe("Stalled: KeyNameInUse");
    const condition = world.condition(KIND, "p", "ProvisionerKeyReady");
    expect(condition).toMatchObject({ status: "False", reason: "KeyNameInUse" });
    for (const part of ["https://coder.test", '"default"', `"${theirs.name}"`, theirs.id])
      expect(condition.message).toContain(part);
    expect(world.coder.keys).toContain(theirs);
    expect(statusOf(world).pendingKeys).toBeUndefined();
  }

  test("is refused as a first key, looked at every 2 minutes, and taken once it is free", async () => {
    const world = await World.withControlPlane();
    await world.apply(provisioner("q", { key: { name: "P", naming: "Exact" } }));
    await world.apply(provisioner("p", EXACT));
    await expectRefused(world, world.coder.keys[0]);
    expect(deploymentOf(world)).toBeUndefined();
    const { writes, sent, sentWrites } = await world.during(() => world.run(10 * MINUTE));
    expect([writes, sentWrites]).toEqual([[], []]);
    expect(world.events.filter(({ type }) => type === "refused")).toMatchObject([
      { object: "coder/p", message: "stalled: KeyNameInUse" },
    ]);
    expect(sent.filter(({ path }) => path === "/organizations/default/provisionerkeys")).toHaveLength(5);

    await world.delete(KIND, "q");
    await world.until(() => world.state(KIND, "p") === "Ready: Running", 6 * MINUTE);
    expect(secretKey(world)).toBe(world.coder.keys[0].secret);
  });

  test.each([
    ["returns to its applied name", "p", true],
    ["takes another name", "other", false],
  ])(
    "leaves the old key, Secret and pods alone, and recovers when the provisioner %s",
    async (_, name, keepsKey) => {
      const { world, coder, first } = await running(EXACT);
      const theirs = coder.person.createKey("taken");
      await edit(world, { key: { name: "taken" } });
      await expectRefused(world, theirs);
      expect([secretKey(world), ...podKeys(world)]).toEqual([first.secret, first.secret]);

      await edit(world, { key: { name } });
      expect(world.state(KIND, "p")).toBe("Ready: Running");
      expect(statusOf(world).provisionerKeyID === first.id).toBe(keepsKey);
    },
  );

  test("is refused even if it was ours, once status has no record of it", async () => {
    const { world, first } = await running(EXACT);
    const { fence } = statusOf(world);
    world.store.setStatus(world.get(KIND, "p"), { fence: { revision: fence.revision + 1 } });
    await world.run();
    await expectRefused(world, first);
    expect([secretKey(world), ...podKeys(world)]).toEqual([first.secret, first.secret]);
  });

  test("is not taken over when it is claimed between the lookup and the create", async () => {
    const world = await World.withControlPlane();
    let theirs;
    world.coder.inject(CREATE, { type: "before", run: () => (theirs ??= world.coder.person.createKey("p")) });
    await world.apply(provisioner("p", EXACT));
    expect(world.state(KIND, "p")).toBe("Stalled: KeyNameInUse");
    await world.delete(KIND, "p");
    await world.run(10 * MINUTE);
    expect(world.coder.keys).toEqual([theirs]);
  });

  test("is no longer waited for once the organization's name leads to another", async () => {
    const world = await World.withControlPlane();
    const { person } = world.coder;
    const old = person.createOrganization("team");
    world.coder.inject(
      CREATE,
      { type: "before", run: () => person.createKey("p", { organization: old.id }) },
      { times: 1 },
    );
    await world.apply(provisioner("p", { ...EXACT, organizationName: "team" }));
    person.renameOrganization(old.id, "old-team");
    const next = person.createOrganization("team");
    await world.run(3 * MINUTE);
    expect([world.state(KIND, "p"), statusOf(world).organizationID]).toEqual(["Ready: Running", next.id]);
  });

  test("does not keep an earlier replaced key alive", async () => {
    const { world, coder, first } = await running(EXACT);
    coder.person.createKey("taken");
    world.busyMs = MINUTE;
    await edit(world, { key: { name: "second" } });
    await edit(world, { key: { name: "taken" } });
    expect(keyIDs(coder)).toContain(first.id);
    await world.run(4 * MINUTE);
    expect(keyNames(coder)).toEqual(["taken", "second"]);
    expect(world.state(KIND, "p")).toBe("Stalled: KeyNameInUse");
  });
});

describe.each([
  ["Exact", EXACT],
  ["Unique", UNIQUE],
])("with %s naming, the key is replaced", (_, naming) => {
  test.each([
    ["when its tags change", (world) => edit(world, { tags: { gpu: "yes" } })],
    ["when its name changes", (world) => edit(world, { key: { name: "renamed" } })],
    [
      "when its organization changes",
      (world) => edit(world, { organizationName: world.coder.person.createOrganization("b").name }),
    ],
    ["when its Secret is deleted", (world) => world.delete("Secret", "p-provisioner-key")],
    [
      "when its Secret is emptied",
      (world) => world.patch("Secret", "p-provisioner-key", { data: { key: "" } }),
    ],
    [
      "when its Secret holds a wrong value",
      (world) => world.patch("Secret", "p-provisioner-key", { stringData: { key: "x".repeat(43) } }),
    ],
    [
      "when its Secret holds the value with a newline",
      (world) => world.patch("Secret", "p-provisioner-key", { stringData: { key: `${secretKey(world)}\n` } }),
    ],
    [
      "when it is deleted in Coder",
      async (world) => (world.coder.person.deleteKey(world.coder.keys[0]), world.run(MINUTE)),
    ],
  ])("%s", async (_, change) => {
    const { world, coder, first } = await running(naming);
    await change(world);
    expect(secretKey(world)).not.toBe(first.secret);
    expect(podKeys(world)).toEqual([secretKey(world)]);
    await world.run(4 * MINUTE);
    expect(coder.keys).toMatchObject([{ id: statusOf(world).provisionerKeyID, secret: secretKey(world) }]);
    expect(statusOf(world).pendingKeys).toBeUndefined();
    expect(createsIn(coder)).toHaveLength(2);
    expect(world.state(KIND, "p")).toBe("Ready: Running");
  });

  test("when it moves to another control plane, and the old key goes at its own URL with its own token", async () => {
    const { world, coder } = await running(naming);
    const other = await addPlane(world, "other");
    await edit(world, { controlPlaneRef: { name: "other" } });
    await world.run(4 * MINUTE);
    expect(coder.keys).toEqual([]);
    expect(world.pods.list()[0].env).toEqual({
      CODER_URL: "https://other.test",
      CODER_PROVISIONER_DAEMON_KEY: other.keys[0].secret,
    });
    expect(coder.requests.filter(({ token }) => token === other.token)).toEqual([]);
    expect(other.requests.filter(({ token }) => token === coder.token)).toEqual([]);
  });

  test("when its Secret is given another name, and the old Secret goes with the old key", async () => {
    const { world, coder } = await running(naming);
    await edit(world, { key: { secretName: "elsewhere", secretKey: "value" } });
    await world.run(4 * MINUTE);
    expect(podKeys(world)).toEqual([world.secretValue("elsewhere", "value")]);
    expect(coder.keys).toHaveLength(1);
    expect(world.get("Secret", "p-provisioner-key")).toBeUndefined();
  });
});

test("a failed delete under the same name stops the create", async () => {
  const { world, coder, first } = await running(EXACT);
  const fault = coder.inject(DELETE, { type: "fail" });
  const { sentWrites } = await world.during(
    async () => (await edit(world, { tags: { a: "b" } }), world.run(2 * MINUTE)),
  );
  expect(new Set(sentWrites.map(({ method }) => method))).toEqual(new Set(["DELETE"]));
  expect(coder.keys).toEqual([first]);
  expect(world.state(KIND, "p")).toBe("Reconciling: ProvisionerKeyFailed");
  fault.remove();
  await world.run(MINUTE);
  expect(coder.keys).toMatchObject([{ tags: { a: "b" }, secret: secretKey(world) }]);
});

describe("an organization that is renamed, and whose name another takes", () => {
  async function renamed() {
    const world = await World.withControlPlane();
    const a = world.coder.person.createOrganization("team");
    await world.apply(provisioner("p", { organizationName: "team" }));
    const [first] = world.coder.keys;
    world.coder.person.renameOrganization(a.id, "old-team");
    const b = world.coder.person.createOrganization("team");
    await world.run(2 * MINUTE);
    return { world, coder: world.coder, first, b };
  }

  test("replaces nothing, even when the spec follows the rename", async () => {
    const { world, coder, first } = await renamed();
    await edit(world, { organizationName: "old-team" });
    expect(coder.keys).toEqual([first]);
    expect(statusOf(world)).toMatchObject({ provisionerKeyID: first.id, organizationName: "old-team" });
    expect(world.state(KIND, "p")).toBe("Ready: Running");
  });

  test.each([
    ["a lost Secret", (world) => world.delete("Secret", "p-provisioner-key")],
    ["a tags change", (world) => edit(world, { tags: { a: "b" } })],
  ])("has the key deleted by its IDs after %s, and the new one made in the other", async (_, change) => {
    const { world, coder, b } = await renamed();
    await change(world);
    await world.run(4 * MINUTE);
    expect(coder.keys).toMatchObject([{ organization: b.id }]);
    await world.delete(KIND, "p");
    await world.run(4 * MINUTE);
    expect(coder.keys).toEqual([]);
  });
});

describe("a Secret name that is taken", () => {
  test.each([
    ["a user's Secret", plainSecret("p-provisioner-key", { key: "theirs" }), 0],
    ["another provisioner's", provisioner("q", { key: { secretName: "p-provisioner-key" } }), 1],
  ])("by %s is reported, and no key is made", async (_, holder, keys) => {
    const world = await World.withControlPlane();
    await world.apply(holder);
    const before = world.get("Secret", "p-provisioner-key");
    await world.apply(provisioner("p"));
    expect(world.state(KIND, "p")).toBe("Stalled: KeySecretNotOwned");
    expect(world.coder.keys).toHaveLength(keys);
    await world.delete(KIND, "p");
    expect(world.get(KIND, "p")).toBeUndefined();
    expect(world.get("Secret", "p-provisioner-key")).toBe(before);
  });
});

test.each([
  ["Exact", null, false],
  ["Unique", null, false],
  [undefined, "Unique", false],
  ["Exact", "Unique", true],
  [undefined, "Exact", true],
])("naming that goes from %s to %s replaces the key: %s", async (before, after, replaces) => {
  const { world, coder } = await running({ key: before ? { naming: before } : {} });
  await edit(world, { key: { naming: after } });
  await world.run(5 * MINUTE);
  expect([world.state(KIND, "p"), createsIn(coder).length]).toEqual(["Ready: Running", replaces ? 2 : 1]);
});

test.each(["psk", "X".repeat(128)])(
  "the default naming takes the name %s, which Coder refuses as it is",
  async (name) => {
    const { world, coder } = await running({ key: { name } });
    await world.run(5 * MINUTE);
    expect([world.state(KIND, "p"), createsIn(coder).length]).toEqual(["Ready: Running", 1]);
  },
);
