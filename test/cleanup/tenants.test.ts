import { describe, expect, test } from "vitest";
import { CREATE } from "../provisioner/pool.ts";
import { runDaemon } from "../support/daemon.ts";
import { coderObject, externalPlane, plainSecret } from "../support/manifests.ts";
import { MINUTE, SECOND } from "../support/world.ts";
import {
  asTenant,
  ENTRY,
  POOL,
  setTenants,
  sharedWorld,
  stateOf,
  TEAM,
  teamPool,
  teamRunning,
} from "../tenants/support.ts";
import { clusterStatus, limitRequests, TASK } from "./support.ts";

const PLANE = "CoderControlPlane";
const PROXY = "CoderWorkspaceProxy";
const LIMIT_MS = 5 * MINUTE;
const FOR_EVER = { terminationGracePeriodSeconds: 30 * 24 * 3600 };

/** The team has copied its key, and runs a build on it from somewhere else. */
async function hostileTeam(spec = {}) {
  const world = await sharedWorld([ENTRY], { tenantRevocationLimit: "5m" });
  world.busyMs = Infinity;
  await world.apply(teamPool({ ...FOR_EVER, ...spec }));
  const { coder } = world;
  const [first] = coder.keys;
  const stop = keepBuilding(world, first);
  const patch = (change) => world.store.patch(POOL, TEAM, "p", change);
  const remove = (propagation = "Background") => world.store.delete(POOL, TEAM, "p", propagation);
  return { world, coder, first, patch, remove, stop };
}

function keepBuilding(world, key) {
  const daemon = runDaemon(world.coder, key.secret, "elsewhere");
  daemon.build();
  return () => daemon.stop();
}

const forget = ({ patch, first }) =>
  patch({ metadata: { annotations: { "coder.com/forget-records": first.id } } });
const strip = ({ patch }) => patch({ metadata: { finalizers: null, labels: null } });

/** A Secret that the pool names is sent along with it, and this one passes the limit. */
function oversize({ world, patch }) {
  const refused = limitRequests(world);
  world.store.apply(plainSecret("bulk", { bulk: "x".repeat(200_000) }, TEAM));
  patch({
    spec: { extraEnv: [{ name: "BULK", valueFrom: { secretKeyRef: { name: "bulk", key: "bulk" } } }] },
  });
  return refused;
}

describe("a tenant's key is revoked within the control plane's limit once its object is deleted,", () => {
  test.each(
    Object.entries({
      "with a grace period of a month": ({ remove }) => remove(),
      "with Retain": ({ patch, remove }) => (patch({ spec: { deletionPolicy: "Retain" } }), remove()),
      "with its pods orphaned": ({ remove }) => remove("Orphan"),
      "with its record forgotten": (team) => (forget(team), team.remove()),
      "with its finalizer and labels stripped": (team) => (strip(team), team.remove()),
      "behind a finalizer of the tenant's own": ({ patch, remove }) => (
        patch({ metadata: { finalizers: ["example.com/keep"] } }),
        remove()
      ),
      "with its requests too large": (team) => (oversize(team), team.remove()),
      "with its namespace": ({ world }) => world.store.delete("Namespace", undefined, TEAM),
    }),
  )("%s", async (_how, act) => {
    const team = await hostileTeam();
    const { world, coder } = team;
    act(team);
    await world.run(LIMIT_MS - MINUTE);
    expect(coder.keys).toContain(team.first);
    await world.run(MINUTE);
    expect(coder.keys).not.toContain(team.first);
    await world.run(2 * MINUTE);
    expect([coder.keys, clusterStatus(world).records]).toEqual([[], 0]);
  });
});

describe("a tenant's key is revoked within the control plane's limit once its admission is withdrawn,", () => {
  test.each(
    Object.entries({
      "with a build that never ends": () => {},
      "with its record forgotten": forget,
      "with its finalizer and labels stripped": strip,
      "with its requests too large": oversize,
    }),
  )("%s", async (_how, act) => {
    const team = await hostileTeam();
    const { world, coder } = team;
    world.store.patch(PLANE, "coder", "main", { spec: { tenants: null } });
    act(team);
    await world.run(LIMIT_MS - MINUTE);
    expect(coder.keys).toEqual([team.first]);
    await world.run(MINUTE);
    expect(coder.keys).toEqual([]);
    await world.run(3 * MINUTE);
    expect(world.get(PLANE, "main").status.tenants).toBeUndefined();
    const { sentWrites, writes } = await world.during(() => world.run(3 * MINUTE));
    expect([sentWrites, writes.filter(({ object }) => object.kind.startsWith("Coder"))]).toEqual([[], []]);
  });

  test("even if the tenant also makes the requests of its namespace's CoderCleanup too large", async () => {
    const team = await hostileTeam();
    const { world, coder } = team;
    const refused = oversize(team);
    const metadata = {
      namespace: TEAM,
      labels: { "coder.com/cleanup": "true" },
      annotations: { bulk: "x".repeat(100_000) },
    };
    await world.apply(...["a", "b", "c"].map((name) => coderObject(PROXY, name, {}, metadata)));
    world.store.patch(PLANE, "coder", "main", { spec: { tenants: null } });
    await world.run(LIMIT_MS);
    expect([...refused]).toEqual(
      expect.arrayContaining([`${POOL} ${TEAM}`, `CoderCleanup namespace.${TEAM}`]),
    );
    expect(coder.keys).toEqual([]);
  });
});

test("a retained key goes as soon as nothing uses it", async () => {
  const { world, coder, remove, stop } = await hostileTeam({ deletionPolicy: "Retain" });
  stop();
  world.busyMs = 0;
  remove();
  await world.run(4 * MINUTE);
  expect([coder.keys, world.store.list(TASK)]).toEqual([[], []]);
});

test("a key that the cluster's CoderCleanup is told to forget outlives its object", async () => {
  const { world, coder, first, remove } = await hostileTeam({ deletionPolicy: "Retain" });
  const annotations = { "coder.com/forget-records": first.id };
  world.store.patch("CoderCleanup", undefined, "cluster", { metadata: { annotations } });
  await world.run();
  remove("Orphan");
  await world.run(2 * LIMIT_MS);
  expect([coder.keys, world.store.list(TASK)]).toEqual([[first], []]);
});

test("an admission that comes back in time stops the clock", async () => {
  const team = await hostileTeam();
  const { world, coder } = team;
  oversize(team);
  await setTenants(world, []);
  await world.run(3 * MINUTE);
  await setTenants(world, [ENTRY]);
  await world.run(10 * MINUTE);
  expect([coder.keys, clusterStatus(world).records]).toEqual([[team.first], 0]);
});

test("a key that is admitted and in use is no leftover, is never revoked, and its task causes no write", async () => {
  const { world, coder, first } = await hostileTeam();
  await world.run(MINUTE);
  const { writes, sentWrites } = await world.during(() => world.run(2 * LIMIT_MS));
  expect([writes, sentWrites, coder.keys]).toEqual([[], [], [first]]);
  expect([
    world.state("CoderCleanup", "cluster"),
    world.state(TASK, world.store.list(TASK)[0].metadata.name),
  ]).toEqual(["Ready: NothingLeft", "Ready: OnRecord"]);
});

test.each(["CoderCleanup", TASK])(
  "a key is still revoked after a person deletes each %s below the cluster's",
  async (kind) => {
    const team = await hostileTeam();
    const { world, coder } = team;
    for (const { metadata } of world.store.list(kind))
      if (metadata.name !== "cluster") world.store.delete(kind, undefined, metadata.name);
    await world.run();
    team.patch({ spec: { key: { name: "second" } } });
    await world.run(MINUTE);
    expect([coder.keys.length, stateOf(world)]).toEqual([2, expect.stringMatching(/^Ready|Rollout/)]);
    strip(team);
    team.remove();
    await world.run(LIMIT_MS);
    expect(coder.keys).toEqual([]);
  },
);

test("no key is made for a tenant until its intent is on record outside its namespace", async () => {
  const world = await sharedWorld();
  world.store.intercept = (_, { kind }) => (kind === TASK ? new Error("busy") : undefined);
  await world.apply(teamPool());
  await world.run(MINUTE);
  expect([stateOf(world), world.coder.keys]).toEqual(["Reconciling: WaitingForCleanup", []]);
  expect(world.state("CoderCleanup", "cluster")).toBe("Reconciling: AwaitingReport");
  world.store.intercept = undefined;
  await world.run(3 * MINUTE);
  expect([stateOf(world).split(":")[0], world.coder.keys.length]).toEqual(["Ready", 1]);
});

test("a key whose object vanishes during its create is found by its mark, and revoked", async () => {
  const world = await sharedWorld();
  const vanish = () => {
    world.store.patch(POOL, TEAM, "p", { metadata: { finalizers: null } });
    world.store.delete(POOL, TEAM, "p");
  };
  world.coder.inject(CREATE, { type: "before", run: vanish }, { times: 1 });
  await world.apply(teamPool());
  await world.run(3 * MINUTE);
  const changes = world.coder.changes.filter(({ kind }) => kind === "key").map(({ action }) => action);
  expect([changes, world.store.list(TASK)]).toEqual([["create", "delete"], []]);
});

test("a create that is repeated just as its object vanishes leaves no key", async () => {
  const world = await sharedWorld();
  const { coder } = world;
  // The first create's response is lost, so the next sync sends the create again, and that one takes 3 s.
  const repeat = coder.inject(CREATE, { type: "commit-late", ms: 3000 }, { times: 1, skip: 1 });
  world.metacontroller.options.faults = {
    loseResponse: ({ controller }) => controller === "coderprovisioners" && coder.keys.length > repeat.hits,
  };
  world.store.apply(teamPool());
  await world.until(() => repeat.hits > 0, MINUTE);
  world.store.patch(POOL, TEAM, "p", { metadata: { finalizers: null } });
  world.store.delete(POOL, TEAM, "p");
  await world.run(5 * MINUTE);
  expect([coder.keys, world.store.list(TASK)]).toEqual([[], []]);
});

test("a key that its tenant forgets lasts until its build ends, though its grace period is short", async () => {
  const team = await hostileTeam({ terminationGracePeriodSeconds: 5 });
  const { world, coder, first } = team;
  forget(team);
  await world.run(2 * MINUTE);
  expect(coder.keys).toContain(first);
  team.stop();
  await world.run(3 * MINUTE);
  expect(coder.keys).not.toContain(first);
});

test.each([
  [
    "forgets its key",
    (world, { id }) =>
      world.store.patch(POOL, TEAM, "p", { metadata: { annotations: { "coder.com/forget-records": id } } }),
  ],
  ["orphans its pods", (world) => world.store.delete(POOL, TEAM, "p", "Orphan")],
  [
    "vanishes",
    (world) => {
      world.store.patch(POOL, TEAM, "p", { metadata: { finalizers: null } });
      world.store.delete(POOL, TEAM, "p");
    },
  ],
])("if a tenant %s, the key lasts while an idle daemon could still take a job on it", async (_, letGo) => {
  const world = await sharedWorld();
  await world.apply(teamPool({ replicas: 0 }));
  const [first] = world.coder.keys;
  const idle = runDaemon(world.coder, first.secret, "elsewhere");
  letGo(world, first);
  await world.run(10 * MINUTE);
  expect(world.coder.keys).toContain(first);
  idle.stop();
  await world.run(4 * MINUTE);
  expect(world.coder.keys).not.toContain(first);
});

test("a build that starts while a tenant's key cannot be deleted may finish, within the limit", async () => {
  const world = await sharedWorld();
  const { coder } = world;
  await world.apply(teamPool({ replicas: 0 }));
  const [first] = coder.keys;
  const outage = coder.inject({ method: "DELETE" }, { type: "fail" });
  await world.patch(POOL, "p", { metadata: { annotations: { "coder.com/forget-records": first.id } } }, TEAM);
  expect(outage.hits).toBeGreaterThan(0);
  runDaemon(coder, first.secret, "elsewhere").build();
  outage.remove();

  await world.run(10 * MINUTE);
  expect([coder.keys.includes(first), world.state("CoderCleanup", "cluster")]).toEqual([
    true,
    "Reconciling: Sweeping",
  ]);
  await world.run(50 * MINUTE);
  expect(coder.keys).not.toContain(first);
});

test("an idle pool that asks to retain its key loses it within 30 s", async () => {
  const { world, coder } = await teamRunning({ deletionPolicy: "Retain" });
  world.store.delete(POOL, TEAM, "p");
  await world.run(30 * SECOND);
  expect(coder.keys).toEqual([]);
});

test("a namespace that is made again gets its key at once", async () => {
  const { world } = await teamRunning();
  world.store.delete("Namespace", undefined, TEAM);
  await world.until(
    () => world.get("CoderCleanup", `namespace.${TEAM}`).metadata.deletionTimestamp,
    5 * MINUTE,
  );
  await world.apply(teamPool());
  expect(stateOf(world)).toBe("Ready: Running");
});

test("a task copies no tags, with which a tenant could make it too large to store", async () => {
  const { world, first } = await hostileTeam();
  const [{ record }] = world.store.list(TASK)[0].status.entries;
  expect([record.id, record.tags]).toEqual([first.id, undefined]);
});

test("a tenant's proxy outlives a new token, and not Retain", async () => {
  const world = await sharedWorld([{ namespaces: [TEAM], kinds: [PROXY] }]);
  await world.apply(asTenant(coderObject(PROXY, "eu", { deletionPolicy: "Retain" })));
  const [{ id, secret }] = world.coder.proxies;
  await world.delete("Secret", "eu-proxy-token", { namespace: TEAM });
  await world.run(3 * MINUTE);
  expect(world.coder.proxies.map((proxy) => [proxy.id, proxy.secret === secret])).toEqual([[id, false]]);
  await world.delete(PROXY, "eu", { namespace: TEAM });
  await world.run(MINUTE);
  expect(world.coder.proxies).toEqual([]);
});

describe("a control plane", () => {
  const attached = (world) => world.get(PLANE, "main").status.tenants;

  test("lists a namespace until the last of its keys is revoked", async () => {
    const { world } = await hostileTeam();
    await world.apply(teamPool({}, "p", "stranger"));
    expect(attached(world)).toEqual([{ namespace: TEAM, kinds: [POOL] }]);
    await setTenants(world, []);
    expect(attached(world)).toEqual([{ namespace: TEAM, kinds: [POOL] }]);
    await world.run(LIMIT_MS + MINUTE);
    expect(attached(world)).toBeUndefined();
  });

  test("waits 30 s for a tenant that stays, and names it", async () => {
    const { world, coder, first } = await hostileTeam();
    await world.delete(PLANE, "main");
    expect(world.condition(PLANE, "main").message).toBe(`Keeping the token for namespace ${TEAM}.`);
    await world.run(25_000);
    expect([world.get(PLANE, "main"), coder.keys]).toEqual([undefined, [first]]);
  });

  test("that is made again gives the builds on an earlier key their time", async () => {
    const { world, coder, first } = await hostileTeam();
    await world.delete(PLANE, "main");
    await world.until(() => !world.get(PLANE, "main"), MINUTE);
    const tenants = [{ ...ENTRY, tags: { team: ["search"] } }];
    await world.apply(
      ...externalPlane({ token: coder.token, spec: { tenants, tenantRevocationLimit: "5m" } }),
    );
    await world.run(LIMIT_MS - MINUTE);
    expect(coder.keys).toContain(first);
    await world.run(MINUTE);
    expect(coder.keys).toEqual([]);
  });

  test("that is succeeded by another leaves a key to that one's limit", async () => {
    const { world, coder, first } = await hostileTeam();
    await world.delete(PLANE, "main");
    await world.until(() => !world.get(PLANE, "main"), MINUTE);
    const spec = { tenants: [ENTRY], tenantRevocationLimit: "5m" };
    await world.apply(...externalPlane({ name: "other", token: coder.token, spec }));
    const annotations = { "coder.com/forget-records": first.id };
    world.store.patch(POOL, TEAM, "p", { metadata: { annotations } });
    await world.run(LIMIT_MS - MINUTE);
    expect(coder.keys).toContain(first);
    await world.run(MINUTE);
    expect(coder.keys).toEqual([]);
  });

  test("ends what it made for a withdrawn tenant, though another reaches the same Coder by another URL", async () => {
    const { world, coder } = await hostileTeam({ terminationGracePeriodSeconds: 0 });
    world.coders.set("https://alias.test", coder);
    const spec = { tenants: [ENTRY] };
    await world.apply(
      ...externalPlane({ name: "other", url: "https://alias.test", token: coder.token, spec }),
    );
    await setTenants(world, []);
    await world.run(2 * MINUTE);
    expect([coder.keys, world.state("CoderCleanup", "cluster")]).toEqual([[], "Ready: NothingLeft"]);
  });

  test("keeps its token until a withdrawn tenant's key is revoked", async () => {
    const team = await hostileTeam();
    const { world, coder } = team;
    oversize(team);
    await setTenants(world, []);
    world.store.intercept = (_, { kind }) => (kind === TASK ? new Error("busy") : undefined);
    await world.delete(PLANE, "main");
    await world.run(MINUTE);
    expect(world.state(PLANE, "main")).toBe("Reconciling: WaitingForDependents");
    world.store.intercept = undefined;
    await world.until(() => !world.get(PLANE, "main"), 3 * MINUTE);
    expect(coder.keys).toEqual([]);
  });
});
