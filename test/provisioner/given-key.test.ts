// A pool on the key of `spec.key.secretRef`.
import { describe, expect, test } from "vitest";
import { provisioner as kind } from "../../hooks/provisioner/index.ts";
import { CODER_URL, credential, externalPlane, plainSecret, provisioner } from "../support/manifests.ts";
import { MINUTE, SECOND, World } from "../support/world.ts";
import { POOL, setTenants, sharedWorld, stateOf, TEAM, teamPool } from "../tenants/support.ts";
import {
  addPlane,
  annotate,
  buildOn,
  DELETE,
  deploymentOf,
  edit,
  EXACT,
  forbidGaps,
  KIND,
  podKeys,
  running,
  secretKey,
  statusOf,
} from "./pool.ts";

const GIVEN = { key: { secretRef: { name: "given" } } };
const LOOKUP = { path: "/provisionerkeys/self" };
const store = (world, key) => world.apply(credential("given", { key }));
const ourChanges = (coder) => coder.changes.filter(({ by }) => by === "client");
const isGone = (world) => () => !world.get(KIND, "p");

async function onGivenKey(spec = {}, options = {}) {
  const world = await World.withControlPlane();
  const { coder } = world;
  coder.person.createOrganization("red");
  const key = coder.person.createKey("theirs", options);
  await world.apply(credential("given", { key: key.secret }), provisioner("p", { ...GIVEN, ...spec }));
  return { world, coder, key };
}

test("the pool runs on the key, shows its name and organization, and changes nothing in Coder up to its deletion", async () => {
  const { world, coder, key } = await onGivenKey({}, { organization: "red" });
  expect([world.state(KIND, "p"), podKeys(world), secretKey(world)]).toEqual([
    "Ready: Running",
    [key.secret],
    undefined,
  ]);
  expect(statusOf(world)).toMatchObject({
    provisionerKeyName: "theirs",
    organizationName: "red",
    connectedDaemons: 1,
  });
  expect((await world.during(() => world.run(2 * MINUTE))).writes).toEqual([]);

  world.store.delete(KIND, "coder", "p");
  await world.until(isGone(world), 20 * SECOND);
  await world.run();
  expect([world.pods.list(), coder.keys, ourChanges(coder)]).toEqual([[], [key], []]);
  expect(world.secretValue("given", "key")).toBe(key.secret);
});

test.each([
  ["CredentialSecretNotFound", () => plainSecret("other", {})],
  ["CredentialNotOptedIn", (key) => plainSecret("given", { key })],
  ["CredentialDestinationNotAllowed", (key) => credential("given", { key }, "https://other.test")],
  ["CredentialKeyMissing", (key) => credential("given", { token: key })],
  ["CredentialMalformed", (key) => credential("given", { key: ` ${key}` })],
  ["KeyRejected", () => credential("given", { key: "not a key" })],
])("under %s the value reaches neither Coder nor a pod", async (reason, secret) => {
  const world = await World.withControlPlane();
  const { secret: value } = world.coder.person.createKey("theirs");
  const { sent } = await world.during(() => world.apply(secret(value), provisioner("p", GIVEN)));
  expect([world.state(KIND, "p"), deploymentOf(world)]).toEqual([`Stalled: ${reason}`, undefined]);
  expect(sent.filter(({ path }) => path.includes("provisionerkeys"))).toEqual([]);
});

test.each([
  [{ tags: { gpu: "yes" }, organizationName: "RED" }, "Ready: Running"],
  [{ tags: { gpu: "no" } }, "Stalled: KeyMismatch"],
  [{ organizationName: "default" }, "Stalled: KeyMismatch"],
  [{ organizationName: "nowhere" }, "Stalled: KeyMismatch"],
  [{ key: { ...GIVEN.key, secretKey: "key" } }, "Stalled: InvalidSpec"],
])("beside a given key, %j is %s", async (spec, state) => {
  const { world } = await onGivenKey(spec, { organization: "red", tags: { gpu: "yes" } });
  expect([world.state(KIND, "p"), podKeys(world).length]).toEqual([state, state.startsWith("Ready") ? 1 : 0]);
});

test("a key that ends in a newline reaches the pods from a copy without it, which gets no value that Coder rejects", async () => {
  const world = await World.withControlPlane();
  const [first, second] = ["first", "second"].map((name) => world.coder.person.createKey(name).secret);
  const copies = () =>
    world.store
      .list("Secret", "coder")
      .filter(({ metadata }) => metadata.ownerReferences?.[0].kind === KIND)
      .map(({ metadata }) => world.secretValue(metadata.name, "key"));
  for (const [stored, state, key, copied] of [
    [`${first}\n`, "Ready: Running", first, [first]],
    [`${"a".repeat(43)}\n`, "Stalled: KeyRejected", first, [first]],
    [`${second}\r\n`, "Ready: Running", second, [second]],
    [second, "Ready: Running", second, []],
  ]) {
    await world.apply(credential("given", { key: stored }), provisioner("p", GIVEN));
    expect([world.state(KIND, "p"), podKeys(world), copies()]).toEqual([state, [key], copied]);
    expect((await world.during(() => world.run(2 * MINUTE))).writes).toEqual([]);
  }
});

test("a new value rolls the pods, and a change of the Secret's labels does not", async () => {
  const { world, coder } = await onGivenKey();
  const pods = world.pods.list();
  await world.patch("Secret", "given", { metadata: { labels: { team: "a" } } });
  expect(world.pods.list()).toEqual(pods);
  const next = coder.person.createKey("next");
  await store(world, next.secret);
  expect([world.state(KIND, "p"), podKeys(world), statusOf(world).provisionerKeyName]).toEqual([
    "Ready: Running",
    [next.secret],
    "next",
  ]);
});

test("the pods stay as they are for a new value that Coder rejects, or cannot be asked about", async () => {
  const { world, coder, key } = await onGivenKey();
  const pods = world.pods.list();
  await store(world, "a".repeat(43));
  expect([world.state(KIND, "p"), world.pods.list()]).toEqual(["Stalled: KeyRejected", pods]);
  await store(world, key.secret);
  expect([world.state(KIND, "p"), world.pods.list()]).toEqual(["Ready: Running", pods]);

  const outage = coder.inject(LOOKUP, { type: "hang" });
  const next = coder.person.createKey("next");
  await store(world, next.secret);
  expect([world.state(KIND, "p"), world.pods.list()]).toEqual(["Reconciling: ProvisionerKeyFailed", pods]);
  outage.remove();
  await world.run(3 * MINUTE);
  expect(podKeys(world)).toEqual([next.secret]);
});

test("a key that is deleted in Coder is reported within a minute, and not replaced", async () => {
  const { world, coder, key } = await onGivenKey();
  coder.person.deleteKey(key);
  await world.run(MINUTE);
  expect([world.state(KIND, "p"), coder.keys]).toEqual(["Stalled: KeyRejected", []]);
});

test("a pool whose key is gone neither counts nor grows for the jobs that its spec's tags match", async () => {
  const { world, coder, key } = await onGivenKey({ autoscaling: { maxReplicas: 9 } });
  coder.person.deleteKey(key);
  await world.run(MINUTE);
  for (const _ of [1, 2, 3]) coder.person.queueJob({ tags: { team: "other" } });
  await edit(world, { tags: { team: "other" } });
  await world.run(MINUTE);
  expect([statusOf(world).autoscaling.pendingJobs, deploymentOf(world).spec.replicas]).toEqual([0, 1]);
});

test("the value does not follow the pool to a control plane that its owner has not allowed", async () => {
  const { world } = await onGivenKey();
  const other = await addPlane(world, "other");
  const before = deploymentOf(world).spec;
  await edit(world, { controlPlaneRef: { name: "other" } });
  expect([world.state(KIND, "p"), deploymentOf(world).spec]).toEqual([
    "Stalled: CredentialDestinationNotAllowed",
    before,
  ]);
  expect(other.requests.filter(({ path }) => path.includes("provisionerkeys"))).toEqual([]);
});

test("Ready waits for a daemon if the control plane has a token", async () => {
  const { world } = await onGivenKey();
  world.daemonsConnect = false;
  await edit(world, { image: "example.com/coder:2" });
  expect(world.state(KIND, "p")).toBe("Reconciling: DaemonsNotConnected");
});

test("without a working token the pool starts and is Ready, but cannot autoscale", async () => {
  const world = await World.start();
  const key = world.coder.person.createKey("theirs");
  await world.apply(...externalPlane({ token: "abcdefghij-0123456789abcdefghijkl" }));
  await world.apply(credential("given", { key: key.secret }), provisioner("p", GIVEN));
  expect([world.state(KIND, "p"), podKeys(world)]).toEqual(["Ready: Running", [key.secret]]);
  await edit(world, { autoscaling: { maxReplicas: 2 } });
  expect([world.state(KIND, "p"), podKeys(world).length]).toEqual(["Reconciling: OperatorAccessNotReady", 1]);
});

test("an autoscaled pool follows the jobs of the key's own organization and tags", async () => {
  const place = { organization: "red", tags: { gpu: "yes" } };
  const { world, coder } = await onGivenKey({ autoscaling: { maxReplicas: 5 } }, place);
  for (const job of [place, place, { tags: place.tags }, { organization: "red" }]) coder.person.queueJob(job);
  await world.run(30 * SECOND);
  expect(podKeys(world)).toHaveLength(2);
});

describe("a deletion", () => {
  test("keeps the pods' ServiceAccount until their build ends", async () => {
    const { world } = await onGivenKey();
    const build = buildOn(world, world.pods.list()[0]);
    await world.delete(KIND, "p");
    await world.run(3 * MINUTE);
    expect(world.state(KIND, "p")).toBe("Reconciling: Draining");
    expect(world.get("ServiceAccount", "p-provisioner")).toBeDefined();
    build.finish();
    await world.until(isGone(world), 45 * SECOND);
  });

  test("waits ten minutes at most for a Coder that is down", async () => {
    const { world } = await onGivenKey({ autoscaling: { maxReplicas: 2 } });
    world.coders.clear();
    await world.delete(KIND, "p");
    await world.until(isGone(world), 11 * MINUTE);
  });

  test("that orphans the pods leaves them running, however late Metacontroller learns of it", async () => {
    const { world } = await onGivenKey();
    world.lag = ({ object }) => (object.kind === "Deployment" ? 30 * SECOND : 0);
    await world.delete(KIND, "p", { propagation: "Orphan" });
    await world.until(isGone(world), MINUTE);
    expect(world.pods.list().map(({ phase }) => phase)).toEqual(["running"]);
  });
});

describe("a pool with a key of its own that is given one", () => {
  async function giveKey(world, value = world.coder.person.createKey("theirs").secret) {
    await store(world, value);
    await edit(world, { key: { naming: null, ...GIVEN.key } });
    return value;
  }

  test("revokes its own after the build on it, and makes a new one when the given key is taken away", async () => {
    const { world, coder, first } = await running();
    forbidGaps(world);
    const build = buildOn(world, world.pods.list()[0]);
    const value = await giveKey(world);
    await world.run(2 * MINUTE);
    expect([world.state(KIND, "p"), podKeys(world)]).toEqual(["Ready: Running", [first.secret, value]]);
    build.finish();
    await world.run(MINUTE);
    expect([coder.keys.map(({ secret }) => secret), secretKey(world)]).toEqual([[value], undefined]);

    await edit(world, { key: null });
    await world.run(MINUTE);
    expect([world.state(KIND, "p"), podKeys(world)]).toEqual(["Ready: Running", [secretKey(world)]]);
    expect(coder.keys.map(({ secret }) => secret)).toEqual([value, secretKey(world)]);
    expect([statusOf(world).givenKey, world.syncErrors]).toEqual([undefined, []]);
    expect((await world.during(() => world.run(MINUTE))).writes).toEqual([]);
  });

  test("keeps its own while the given one is rejected, or the new pods do not start", async () => {
    const { world, coder, first } = await running();
    forbidGaps(world);
    await giveKey(world, "a".repeat(43));
    expect([world.state(KIND, "p"), podKeys(world)]).toEqual(["Stalled: KeyRejected", [first.secret]]);
    world.pods.stall(true);
    await store(world, coder.person.createKey("theirs").secret);
    await world.run(11 * MINUTE);
    expect([world.state(KIND, "p"), coder.keys[0]]).toEqual(["Stalled: RolloutStalled", first]);
  });

  test("gives its own up without revoking it, if that is the given one", async () => {
    const { world, coder, first } = await running();
    await giveKey(world, first.secret);
    expect([world.state(KIND, "p"), statusOf(world).provisionerKeyID]).toEqual(["Ready: Running", undefined]);
    await world.delete(KIND, "p");
    await world.until(isGone(world), MINUTE);
    expect(coder.keys).toEqual([first]);
  });

  test("leaves its own in Coder under Retain", async () => {
    const { world, coder } = await running({ deletionPolicy: "Retain" });
    await giveKey(world);
    await world.run(MINUTE);
    expect([coder.keys.length, statusOf(world).provisionerKeyID]).toEqual([2, undefined]);
  });

  test("starts again if it was stopped for a replacement under the same name", async () => {
    const { world, coder } = await running(EXACT);
    world.busyMs = MINUTE;
    await edit(world, { tags: { a: "b" } });
    expect(world.state(KIND, "p")).toBe("Reconciling: WaitingForBuilds");
    const { secret } = coder.person.createKey("theirs", { tags: { a: "b" } });
    await giveKey(world, secret);
    await world.run(2 * MINUTE);
    expect([world.state(KIND, "p"), podKeys(world), coder.keys.length]).toEqual([
      "Ready: Running",
      [secret],
      1,
    ]);
  });
});

describe("a tenant", () => {
  test("needs only its namespace and kind to be admitted, whatever the given key's tags", async () => {
    const world = await sharedWorld();
    const { secret } = world.coder.person.createKey("theirs");
    await world.apply(
      credential("given", { key: secret }, CODER_URL, TEAM),
      teamPool({ ...GIVEN, tags: undefined }),
    );
    expect(stateOf(world)).toBe("Ready: Running");
    await setTenants(world, null);
    expect(stateOf(world)).toBe("Stalled: NotAdmitted");
    await world.delete(POOL, "p", { namespace: TEAM });
    expect([world.get(POOL, "p", TEAM), world.coder.keys.length]).toEqual([undefined, 1]);
  });

  test("cannot take its key off the record by giving it to itself", async () => {
    const world = await sharedWorld();
    await world.apply(teamPool());
    await world.apply(credential("given", { key: world.coder.keys[0].secret }, CODER_URL, TEAM));
    await world.patch(POOL, "p", { spec: GIVEN }, TEAM);
    await world.run(MINUTE);
    expect([stateOf(world), world.coder.keys.length]).toEqual(["Ready: Running", 1]);
    await setTenants(world, null);
    await world.run(MINUTE);
    expect(world.coder.keys).toEqual([]);
  });
});

describe("a pool that is given a key before its own is gone", () => {
  test("keeps a copy of its own key when it is deleted in mid-rollout", async () => {
    const { world, coder, first } = await running();
    world.pods.stall(true);
    await store(world, first.secret);
    await edit(world, GIVEN);
    await world.delete(KIND, "p");
    await world.until(isGone(world), 5 * MINUTE);
    expect(coder.keys).toEqual([first]);
  });

  test("keeps a copy of its own key when it is deleted before Coder has identified that", async () => {
    const { world, coder, first } = await running();
    await store(world, `${first.secret}\n`);
    coder.inject({}, { type: "down" });
    await edit(world, GIVEN);
    await world.delete(KIND, "p");
    coder.heal();
    await world.until(isGone(world), 10 * MINUTE);
    await world.run(5 * MINUTE);
    expect(coder.keys).toEqual([first]);
  });

  test("revokes its own key if the given Secret is the very one that the pool made", async () => {
    const { world, coder } = await running();
    await edit(world, { key: { secretRef: { name: "p-provisioner-key" } } });
    await world.delete(KIND, "p");
    await world.until(isGone(world), 5 * MINUTE);
    expect(coder.keys).toEqual([]);
  });

  test("waits for a build on an earlier key, whose copy Coder has not identified yet", async () => {
    const { world, coder, first } = await running();
    buildOn(world, world.pods.list()[0]);
    await annotate(world, { "coder.com/rotate": "1" });
    await store(world, first.secret);
    coder.inject({}, { type: "down" });
    await edit(world, GIVEN);
    await world.delete(KIND, "p");
    coder.heal();
    await world.run(5 * MINUTE);
    expect(world.get("ServiceAccount", "p-provisioner")).toBeDefined();
  });

  test("keeps both its newest key under Retain, and an earlier one that it is given", async () => {
    const { world, coder, first } = await running({ deletionPolicy: "Retain" });
    const build = buildOn(world, world.pods.list()[0]);
    await annotate(world, { "coder.com/rotate": "1" });
    world.pods.stall(true);
    await store(world, first.secret);
    await edit(world, GIVEN);
    await world.delete(KIND, "p");
    build.finish();
    await world.until(isGone(world), 5 * MINUTE);
    expect(coder.keys).toHaveLength(2);
  });

  test("is deleted even if the API server refuses to scale its Deployment", async () => {
    const { world, coder, first } = await running();
    await store(world, coder.person.createKey("theirs").secret);
    world.store.intercept = (verb, { kind }) =>
      kind === "Deployment" && verb === "update" ? new Error("denied") : undefined;
    await edit(world, GIVEN);
    await world.delete(KIND, "p");
    await world.until(isGone(world), 20 * MINUTE);
    expect(coder.keys).not.toContain(first);
  });

  test("revokes its own key in time if that key's control plane is deleted too", async () => {
    const { world, coder } = await running();
    const next = await addPlane(world, "next");
    buildOn(world, world.pods.list()[0]);
    await world.apply(
      credential("given", { key: next.person.createKey("theirs").secret }, "https://next.test"),
    );
    await edit(world, { ...GIVEN, controlPlaneRef: { name: "next" } });
    buildOn(
      world,
      world.pods.list().find(({ phase }) => phase === "running"),
    );
    await world.delete(KIND, "p");
    await world.delete("CoderControlPlane", "main");
    await world.run(MINUTE);
    expect(coder.keys).toEqual([]);
  });

  test("does not move back to a copy of a key that it is revoking", async () => {
    const { world, coder, first } = await running();
    const { secret } = coder.person.createKey("theirs");
    coder.inject(DELETE, { type: "fail" });
    await store(world, secret);
    await edit(world, GIVEN);
    await world.run(MINUTE);
    await store(world, first.secret);
    expect([world.state(KIND, "p"), podKeys(world)]).toEqual(["Stalled: KeyRejected", [secret]]);
  });

  test("waits for a build on the given key when it is deleted", async () => {
    const { world, coder, first } = await running();
    await store(world, coder.person.createKey("theirs").secret);
    const earlier = buildOn(world, world.pods.list()[0]);
    await edit(world, GIVEN);
    const later = buildOn(
      world,
      world.pods.list().find(({ phase }) => phase === "running"),
    );
    await world.delete(KIND, "p");
    earlier.finish();
    await world.run(2 * MINUTE);
    expect(world.get("ServiceAccount", "p-provisioner")).toBeDefined();

    later.finish();
    await world.until(isGone(world), 2 * MINUTE);
    expect(coder.keys).not.toContain(first);
  });
});

test("render shows pods that read the given Secret, and no Secret of ours", () => {
  const [, plane] = externalPlane({ token: "unused" });
  const { children } = kind.preview(provisioner("p", GIVEN), [plane], {});
  expect(children.map((child) => child.kind)).toEqual(["ServiceAccount", "Deployment"]);
  expect(children[1].spec.template.spec.containers[0].env.slice(0, 2)).toEqual([
    { name: "CODER_URL", value: CODER_URL },
    { name: "CODER_PROVISIONER_DAEMON_KEY", valueFrom: { secretKeyRef: { name: "given", key: "key" } } },
  ]);
});
