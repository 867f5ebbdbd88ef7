// Faults that the simulator found, each told as a short story.
import { describe, expect, test } from "vitest";
import { emptyWorld, HOST, managed } from "../control-plane/support.ts";
import { addPlane, CREATE, EXACT, KIND } from "../provisioner/pool.ts";
import { coderObject, credential, provisioner } from "../support/manifests.ts";
import { MINUTE, SECOND, World } from "../support/world.ts";
import * as proxies from "../workspace-proxy/support.ts";

const AUTHCHECK = ({ path, body }) => path === "/authcheck" && body.includes('"read"');

/** The first create commits just after its repeat is sent, since the hook's response was lost. The repeat commits late. */
function repeatCreateLate(world, path, ms) {
  const create = { method: "POST", path };
  const first = world.coder.inject(create, { type: "commit-late", ms: 2000, reset: true }, { times: 1 });
  world.coder.inject(create, { type: "commit-late", ms, reset: true }, { times: 1 });
  let lost = false;
  world.metacontroller.options.faults = { loseResponse: () => !lost && (lost = first.hits > 0) };
}

test("does not count a key as gone when the right to see it comes back just after the list", async () => {
  const world = await World.withControlPlane();
  await world.apply(provisioner("p", { replicas: 0, terminationGracePeriodSeconds: 0 }));
  const { coder } = world;
  const { user } = coder.person.token(coder.token);
  Object.assign(user, { siteRoles: [], memberships: {} });
  const race = coder.inject(AUTHCHECK, { type: "before", run: () => (user.siteRoles = ["owner"]) });

  await world.delete(KIND, "p");
  await world.run(MINUTE);
  expect(race.hits).toBeGreaterThan(0);
  expect(world.get(KIND, "p")).toBeUndefined();
  expect(coder.keys).toEqual([]);
});

test("keeps a key's record while a repeat of its create may still land", async () => {
  const world = await World.withControlPlane();
  const { coder } = world;
  repeatCreateLate(world, "/provisionerkeys", 25_000);

  await world.apply(
    provisioner("p", { key: { naming: "Unique" }, replicas: 0, terminationGracePeriodSeconds: 0 }),
  );
  await world.delete(KIND, "p");
  await world.run(2 * MINUTE);
  expect(coder.requests.filter(({ fault }) => fault === "commit-late")).toHaveLength(2);
  expect(world.get(KIND, "p")).toBeUndefined();
  expect(coder.keys).toEqual([]);
});

test("returns to a proxy's old name although its successor's token has died in mid-rollout", async () => {
  const world = await proxies.running({ ...proxies.BY_PLANE, proxyName: "x" });
  world.pods.stall(true);
  await world.patch(proxies.KIND, "eu", { spec: { proxyName: "y" } });
  world.coder.person.editProxy(world.coder.proxies[1], { regenerate_token: true });
  await world.patch(proxies.KIND, "eu", { spec: { proxyName: "x" } });
  world.pods.stall(false);
  await world.run(5 * MINUTE);
  proxies.expectRunningOnOnlyProxy(world);
  expect(world.coder.proxies[0].name).toBe("x");
});

test("a proxy's token does not go to the next Coder when its successor's token is lost", async () => {
  const world = await proxies.running(proxies.BY_PLANE);
  const [{ secret: token }] = world.coder.proxies;
  const other = await addPlane(world, "other");
  // The new token never reaches the Secret, and the spec leaves that Secret in the same moment.
  const loseWrite = ({ object }) => {
    if (object.kind !== "Secret" || other.proxies.length === 0) return false;
    world.metacontroller.options.faults = {};
    world.store.patch(proxies.KIND, "coder", "eu", { spec: { generatedTokenSecretName: "next" } });
    return true;
  };
  world.metacontroller.options.faults = { loseWrite };
  await world.patch(proxies.KIND, "eu", { spec: { controlPlaneRef: { name: "other" } } });
  await world.run(3 * MINUTE);

  expect(JSON.stringify(other.requests)).not.toContain(token);
  proxies.expectRunningOnOnlyProxy(world, other);
});

test("returns to a key's old name although the rollout to its successor can never end", async () => {
  const world = await World.withControlPlane();
  const elsewhere = await addPlane(world, "other");
  await world.apply(provisioner("p", EXACT));
  world.pods.stall(true);
  await world.patch(KIND, "p", { spec: { controlPlaneRef: { name: "other" } } });
  elsewhere.person.deleteKey(elsewhere.keys[0]);
  world.pods.stall(false);

  await world.patch(KIND, "p", { spec: { controlPlaneRef: { name: "main" } } });
  await world.run(2 * MINUTE);
  expect(world.state(KIND, "p")).toBe("Ready: Running");
  expect(world.coder.keys.map(({ secret }) => secret)).toEqual([
    world.secretValue("p-provisioner-key", "key"),
  ]);
});

describe("a delete that lands late does not hit the next key of its name", () => {
  async function rotateWithLateDelete(meanwhile) {
    const world = await World.withControlPlane();
    const { coder } = world;
    await world.apply(provisioner("p", EXACT));
    const [first] = coder.keys;
    const lateDelete = coder.inject(
      { method: "DELETE" },
      { type: "commit-late", ms: 25_000, reset: true },
      { times: 1 },
    );
    world.store.patch(KIND, "coder", "p", { spec: { tags: { pool: "b" } } });
    await meanwhile(world, first, lateDelete);
    await world.run(2 * MINUTE);
    expect([lateDelete.hits, world.state(KIND, "p")]).toEqual([1, "Ready: Running"]);
    return coder.changes.filter(
      ({ kind, action, id }) => kind === "key" && action === "delete" && id !== first.id,
    );
  }

  test("when a person deletes the old key first", async () => {
    const deleted = await rotateWithLateDelete(async (world, first, lateDelete) => {
      await world.until(() => lateDelete.hits > 0, MINUTE);
      await world.run(SECOND);
      world.coder.person.deleteKey(first);
    });
    expect(deleted).toEqual([]);
  });

  test("when a view that lacks its note deletes the old key again", async () => {
    const deleted = await rotateWithLateDelete((world) => {
      world.lag = ({ object }) =>
        object.status?.pendingKeys?.some((key) => key.unanswered) ? 20 * SECOND : 0;
    });
    expect(deleted).toEqual([]);
  });
});

test("a proxy returns to its first Coder although its pods never got the second one's token", async () => {
  const world = await World.withControlPlane();
  const elsewhere = await addPlane(world, "other");
  await world.apply(coderObject("CoderWorkspaceProxy", "w", { controlPlaneRef: { name: "main" } }));
  const moveTo = (name) =>
    world.store.patch("CoderWorkspaceProxy", "coder", "w", { spec: { controlPlaneRef: { name } } });
  moveTo("other");
  await world.until(() => elsewhere.proxies.length > 0, MINUTE);
  moveTo("main");
  await world.run(3 * MINUTE);
  expect(world.state("CoderWorkspaceProxy", "w")).toBe("Ready: Running");
  expect([world.coder.proxies.length, elsewhere.proxies.length]).toEqual([1, 0]);
});

test("a move is not held up by an old Coder that is down, though its key's ID was never learned", async () => {
  const world = await World.withControlPlane();
  const elsewhere = await addPlane(world, "other");
  world.coder.inject({ path: "/provisionerkeys/self" }, { type: "down" });
  await world.apply(provisioner("p", { key: { naming: "Unique" } }));
  world.coder.inject({}, { type: "down" });

  await world.patch(KIND, "p", { spec: { controlPlaneRef: { name: "other" } } });
  await world.run(MINUTE);
  expect(world.state(KIND, "p")).toBe("Ready: Running");
  expect([world.coder.keys.length, elsewhere.keys.length]).toEqual([1, 1]);

  world.coder.heal();
  await world.run(10 * MINUTE);
  expect(world.coder.keys).toEqual([]);
});

test("a provider's twin from a repeated create goes on record when its object is deleted", async () => {
  const world = await World.withControlPlane();
  const { coder } = world;
  world.lag = ({ object }) => (object.status?.records?.[0].id ? 40 * SECOND : 0);
  const spec = {
    controlPlaneRef: { name: "main" },
    type: "openai",
    baseURL: "https://north.test/v1",
    apiKeySecretRef: { name: "key", key: "value" },
  };
  await world.apply(
    credential("key", { value: "a value of the provider's" }, "https://north.test"),
    coderObject("CoderAIProvider", "a", spec),
  );
  coder.person.deleteProvider(coder.providers[0]);
  await world.run(2 * MINUTE);
  world.lag = () => 0;
  const [twin] = coder.providers;
  expect(world.state("CoderAIProvider", "a")).toBe("Stalled: DeletedExternally");

  await world.delete("CoderAIProvider", "a");
  await world.run(5 * MINUTE);
  expect(coder.providers).toEqual([twin]);
  expect(world.condition("CoderCleanup", "cluster", "ManualCleanupNeeded").message).toContain(twin.id);
});

test("a new key under another data key heals, though its ID's lookup fails for a while", async () => {
  const world = await World.withControlPlane();
  world.coder.person.createOrganization("red");
  await world.apply(provisioner("p", EXACT));
  world.coder.inject({ path: "/provisionerkeys/self" }, { type: "fail" }, { times: 3 });
  await world.patch(KIND, "p", { spec: { organizationName: "red", key: { secretKey: "other" } } });
  await world.run(5 * MINUTE);
  expect(world.state(KIND, "p")).toBe("Ready: Running");
  expect(world.coder.keys).toMatchObject([{ secret: world.secretValue("p-provisioner-key", "other") }]);
});

test("a new key under another data key keeps its stamp while the fence refuses its ID", async () => {
  const world = await World.withControlPlane();
  world.coder.person.createOrganization("red");
  await world.apply(provisioner("p", EXACT));
  // The note of the failed create is late, so the repeat is sent from a view that the fence refuses.
  world.coder.inject(CREATE, { type: "fail" }, { times: 1 });
  world.lag = ({ object }) => (object.status?.pendingKeys?.some((key) => key.problem) ? 20 * SECOND : 0);
  await world.patch(KIND, "p", { spec: { organizationName: "red", key: { secretKey: "other" } } });
  await world.run(5 * MINUTE);
  expect(world.state(KIND, "p")).toBe("Ready: Running");
  expect(world.coder.keys).toMatchObject([{ secret: world.secretValue("p-provisioner-key", "other") }]);
});

test("a pool that waits for builds says so only while Coder can tell it of them", async () => {
  const world = await World.withControlPlane();
  world.busyMs = Infinity;
  await world.apply(provisioner("p", EXACT));
  await world.patch(KIND, "p", { spec: { tags: { a: "b" } } });
  expect(world.state(KIND, "p")).toBe("Reconciling: WaitingForBuilds");
  world.coder.inject({}, { type: "down" });
  await world.run(4 * MINUTE);
  expect(world.state(KIND, "p")).toBe("Reconciling: ProvisionerKeyFailed");
});

test("a proxy's twin from a late create stays on record, though a new token was due", async () => {
  const world = await World.withControlPlane();
  const { coder } = world;
  repeatCreateLate(world, "/workspaceproxies", 20_000);
  await world.apply(coderObject("CoderWorkspaceProxy", "w", { controlPlaneRef: { name: "main" } }));

  world.metacontroller.stop();
  coder.person.deleteProxy(coder.proxies[0]);
  await world.run(MINUTE);
  await world.metacontroller.start();
  await world.run(MINUTE);
  const kept = world.condition("CoderWorkspaceProxy", "w", "UnverifiedKeyKept");
  expect(kept?.message).toContain(coder.proxies[0].id);
});

test("a proxy's twin stays on record when its object moves on before the first one is confirmed", async () => {
  const world = await World.withControlPlane();
  const { coder } = world;
  await addPlane(world, "other");
  world.lag = ({ object }) => (object.status?.records?.[0].id ? 40 * SECOND : 0);
  await world.apply(coderObject("CoderWorkspaceProxy", "w", { controlPlaneRef: { name: "main" } }));
  coder.person.deleteProxy(coder.proxies[0]);
  // The stale view still shows the intent, and repeats its create.
  await world.delete("Secret", "w-proxy-token");
  world.metacontroller.stop();
  world.lag = () => 0;
  await world.patch("CoderWorkspaceProxy", "w", { spec: { controlPlaneRef: { name: "other" } } });
  await world.metacontroller.start();
  await world.run(3 * MINUTE);
  const kept = world.condition("CoderWorkspaceProxy", "w", "UnverifiedKeyKept");
  expect(kept?.message).toContain(coder.proxies[0].id);
});

test("a proxy is not reported as retained while a delete that was sent earlier may still land", async () => {
  const world = await World.withControlPlane();
  const { coder } = world;
  await world.apply(coderObject("CoderWorkspaceProxy", "w", { controlPlaneRef: { name: "main" } }));
  await world.run(MINUTE);
  const late = coder.inject({ method: "DELETE" }, { type: "commit-late", ms: 3000 }, { times: 1 });
  world.store.delete("CoderWorkspaceProxy", "coder", "w");
  await world.until(() => late.hits > 0, MINUTE);
  // The response to the call that sent the delete is never stored.
  world.metacontroller.stop();
  expect(world.get("CoderWorkspaceProxy", "w").status.records).toMatchObject([{ state: "retired" }]);

  world.store.patch("CoderWorkspaceProxy", "coder", "w", { spec: { deletionPolicy: "Retain" } });
  await world.metacontroller.start();
  await world.run(MINUTE);
  expect([world.get("CoderWorkspaceProxy", "w"), coder.proxies]).toEqual([undefined, []]);
});

test("a managed control plane ends each login session, though Coder is too slow to await the logout", async () => {
  const { world, coder, state, token } = await emptyWorld({
    settings: { maxOwnerTokenLifetimeMs: 60 * MINUTE },
  });
  coder.inject({}, { type: "slow", ms: 3500 });
  await world.apply(managed());
  await world.run(5 * MINUTE);
  const first = token();
  expect([state(), coder.tokens.map(({ secret }) => secret)]).toEqual(["Ready: Running", [first]]);

  // The sync after a failed create is the longest: it tests the token, signs in, lists, and tries three lifetimes.
  coder.heal();
  coder.inject({ method: "POST", path: "/keys/tokens" }, { type: "fail" }, { times: 1 });
  coder.inject({}, { type: "slow", ms: 3500 });
  coder.person.revokeToken(first);
  await world.run(10 * MINUTE);
  expect(token()).not.toBe(first);
  expect([state(), coder.tokens.map(({ secret }) => secret)]).toEqual(["Ready: Running", [token()]]);
});

test("an object whose finalizer is stripped the moment it shows DeletePending loses no record", async () => {
  const world = await World.withControlPlane();
  const { coder } = world;
  await world.apply(coderObject("CoderWorkspaceProxy", "w", { controlPlaneRef: { name: "main" } }));
  await world.run(MINUTE);
  coder.inject({ method: "DELETE" }, { type: "fail" });
  world.store.delete("CoderWorkspaceProxy", "coder", "w");
  await world.until(
    () => world.condition("CoderWorkspaceProxy", "w", "DeletePending")?.status === "True",
    MINUTE,
  );
  world.store.patch("CoderWorkspaceProxy", "coder", "w", { metadata: { finalizers: null } });

  coder.heal();
  await world.run(3 * MINUTE);
  expect(coder.proxies).toEqual([]);
});

test("a new Coder's owner does not get the password of a Secret that is gone but still in view", async () => {
  const { world, state } = await emptyWorld();
  await world.apply(managed());
  await world.run(MINUTE);
  await world.delete("CoderControlPlane", "main");
  await world.run(2 * MINUTE);
  world.store.delete("PersistentVolumeClaim", "coder", "main-data");
  await world.run();
  world.lag = ({ object }) => (object.kind === "Secret" ? 30 * SECOND : 0);
  world.store.delete("Secret", "coder", "main-owner");
  const fresh = world.addCoder(`http://${HOST}`, { firstUser: false, licensed: false });

  await world.apply(managed());
  await world.run(10 * MINUTE);
  expect(world.secretValue("main-owner", "password")).toBe(fresh.users[0].password);
  expect(state()).toBe("Ready: Running");
});

test("a slow Coder leaves time to find the token whose create's response was lost", async () => {
  const { world, coder, state, token } = await emptyWorld({
    settings: { maxOwnerTokenLifetimeMs: 60 * MINUTE },
  });
  await world.apply(managed());
  await world.run(MINUTE);
  coder.inject({}, { type: "slow", ms: 3500 });
  const made = () => coder.changes.filter(({ kind, action }) => kind === "token" && action === "create");
  const isNamed = ({ thing }) => thing.login_type === "token";
  let lost = false;
  world.metacontroller.options.faults = {
    loseResponse: ({ controller }) =>
      controller === "codercontrolplanes" && !lost && (lost = made().filter(isNamed).length > 1),
  };
  coder.person.token(token()).expiresAt = world.clock.now();
  await world.run(15 * MINUTE);
  expect([lost, state()]).toEqual([true, "Ready: Running"]);
});

test("a stale view starts no sign-in while its logout would be refused", async () => {
  const { world, coder, state, token } = await emptyWorld();
  await world.apply(managed());
  await world.run(MINUTE);
  // The pause after the lost logout is stored, but is not in view.
  world.lag = ({ object }) => (object.status?.signIn ? 40 * SECOND : 0);
  coder.inject({ path: "/users/logout" }, { type: "hang" }, { times: 1 });
  coder.person.revokeToken(token());
  await world.run(10 * MINUTE);
  const sessions = coder.tokens.filter(({ login_type }) => login_type === "password");
  expect([state(), sessions.length]).toEqual(["Ready: Running", 1]);
});
