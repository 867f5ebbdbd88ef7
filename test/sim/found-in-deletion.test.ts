// Faults in deletions that the simulator found, each told as a short story.
import { expect, test } from "vitest";
import { FORGET_ANNOTATION } from "../../src/ledger/annotations.ts";
import { annotate, CREATE, DELETE, EXACT, KIND, running } from "../provisioner/pool.ts";
import { runDaemon } from "../support/daemon.ts";
import { coderObject, provisioner } from "../support/manifests.ts";
import { MINUTE, SECOND, World } from "../support/world.ts";
import { asTenant, sharedWorld, TEAM } from "../tenants/support.ts";

const PROXY = "CoderWorkspaceProxy";
const NO_FINALIZERS = { metadata: { finalizers: null } };
const tasksOf = (world) => world.store.list("CoderCleanupTask");

test("a task knows of a create that may still land when it takes the record over", async () => {
  const world = await World.withControlPlane();
  const { coder } = world;
  // The first create lands just after its repeat is sent, since the hook's response was lost. The repeat is late.
  const create = { method: "POST", path: "/workspaceproxies" };
  const first = coder.inject(create, { type: "commit-late", ms: 2000, reset: true }, { times: 1 });
  coder.inject(create, { type: "commit-late", ms: 28_000, reset: true }, { times: 1 });
  let lost = false;
  world.metacontroller.options.faults = { loseResponse: () => !lost && (lost = first.hits > 0) };
  world.store.apply(coderObject(PROXY, "w", { controlPlaneRef: { name: "main" } }));
  await world.run(SECOND);

  const outage = coder.inject({ method: "GET", path: "/workspaceproxies" }, { type: "fail" });
  await world.run(2 * SECOND);
  world.store.delete(PROXY, "coder", "w");
  await world.until(() => world.condition(PROXY, "w", "DeletePending")?.status === "True", 10 * SECOND);
  outage.remove();
  world.store.patch(PROXY, "coder", "w", NO_FINALIZERS);
  await world.run(5 * MINUTE);
  expect(coder.requests.filter(({ fault }) => fault === "commit-late")).toHaveLength(2);
  expect([coder.proxies, tasksOf(world)]).toEqual([[], []]);
});

test.each([
  ["a person strips the finalizer", (world) => world.store.patch(KIND, "coder", "p", NO_FINALIZERS)],
  ["the control plane is deleted", (world) => world.store.delete("CoderControlPlane", "coder", "main")],
])("a late delete spares the next key of that name when %s", async (_, hurry) => {
  const { world, coder, first } = await running(EXACT);
  const late = coder.inject(DELETE, { type: "commit-late", ms: 25_000, reset: true }, { times: 1 });
  world.store.delete(KIND, "coder", "p");
  await world.until(() => late.hits > 0 && world.state(KIND, "p") === "Reconciling: DeletePending", MINUTE);
  hurry(world);

  await world.until(() => coder.keys.length === 0, 2 * MINUTE);
  coder.person.call("POST", "/organizations/default/provisionerkeys", { name: first.name });
  await world.run(3 * MINUTE);
  expect([coder.keys.length, tasksOf(world)]).toEqual([1, []]);
});

test("an object stays until its late delete has landed, if its task has not copied the note of it", async () => {
  const { world, coder, first } = await running(EXACT);
  coder.inject(DELETE, { type: "fail", status: 403 }, { times: 1 });
  world.store.delete(KIND, "coder", "p");
  await world.until(() => world.state(KIND, "p") === "Reconciling: DeletePending", MINUTE);
  world.store.intercept = (_, { kind }) => (kind === "CoderCleanupTask" ? new Error("busy") : undefined);
  const late = coder.inject(DELETE, { type: "commit-late", ms: 25_000, reset: true }, { times: 1 });
  await world.until(() => late.hits > 0, MINUTE);
  world.store.delete("CoderControlPlane", "coder", "main");

  await world.until(() => coder.keys.length === 0, 2 * MINUTE);
  coder.person.call("POST", "/organizations/default/provisionerkeys", { name: first.name });
  world.store.intercept = undefined;
  await world.run(10 * MINUTE);
  expect([coder.keys.length, world.get(KIND, "p")]).toEqual([1, undefined]);
});

const retain = () => ({ spec: { deletionPolicy: "Retain" } });
const forget = ({ id }) => ({ metadata: { annotations: { [FORGET_ANNOTATION]: id } } });

test.each([
  ["retained", 0, retain],
  ["retained", 30, retain],
  ["retained", 300, retain],
  ["forgotten", 30, forget],
])("a key stays that is %s before its object sees a copy made after %i s", async (_, seconds, letGo) => {
  const { world, coder, first } = await running();
  // The task's first status reaches Metacontroller's cache late.
  world.lag = ({ object }) => (object.status?.entries ? 45 * SECOND : 0);
  const outage = coder.inject({}, { type: "down" });
  world.store.intercept = (_, { kind }) => (kind === "CoderCleanupTask" ? new Error("busy") : undefined);
  world.store.delete(KIND, "coder", "p");
  await world.run(seconds * SECOND);
  world.store.intercept = undefined;
  await world.until(() => tasksOf(world)[0]?.status?.entries, 10 * MINUTE);
  expect(world.state(KIND, "p")).toBe("Reconciling: HandingOver");

  outage.remove();
  world.store.patch(KIND, "coder", "p", letGo(first));
  await world.run(10 * MINUTE);
  expect([world.get(KIND, "p"), tasksOf(world), coder.keys.length]).toEqual([undefined, [], 1]);
});

test("a key outlasts the pod of a Deployment that its deleted pool has not seen yet", async () => {
  const world = await World.withControlPlane();
  const { coder } = world;
  world.lag = ({ object }) => (object.kind === "Deployment" ? 30 * SECOND : 0);
  world.store.apply(provisioner("p", EXACT));
  await world.until(() => world.get("Deployment", "provisioner-p"), MINUTE);
  coder.inject({ method: "DELETE" }, { type: "down" }, { times: 1 });
  world.store.delete(KIND, "coder", "p");

  await world.until(() => coder.keys.length === 0, 5 * MINUTE);
  expect(world.pods.list().filter(({ phase }) => phase === "running")).toEqual([]);
});

test.each([
  ["fixed", {}],
  ["autoscaled", { autoscaling: { minReplicas: 0, maxReplicas: 1 } }],
])("a key outlasts a pod that connects just after its %s pool is deleted", async (_, spec) => {
  const world = await World.withControlPlane();
  const { coder } = world;
  world.pods.stall(true);
  await world.apply(provisioner("p", spec));
  world.store.delete(KIND, "coder", "p");
  // The garbage collector takes a moment to come to the pods of a deleted Deployment.
  await world.run(2 * SECOND);
  expect(coder.keys).toHaveLength(1);

  const daemon = runDaemon(coder, coder.keys[0].secret, "late");
  daemon.build();
  await world.run(MINUTE);
  expect(coder.keys).toHaveLength(1);
});

test("a pool that retains its key outlasts the pod of a Deployment that it has not seen yet", async () => {
  const world = await World.withControlPlane();
  world.lag = ({ object }) => (object.kind === "Deployment" ? 30 * SECOND : 0);
  world.store.apply(provisioner("p", { ...EXACT, deletionPolicy: "Retain" }));
  await world.until(() => world.get("Deployment", "provisioner-p"), MINUTE);
  world.store.delete(KIND, "coder", "p");

  await world.until(() => !world.get(KIND, "p"), 5 * MINUTE);
  expect([world.pods.list(), world.coder.keys.length]).toEqual([[], 1]);
});

test("a longer grace period does not hold a retaining pool whose pods have already been stopped", async () => {
  const { world, coder, first } = await running({
    deletionPolicy: "Retain",
    terminationGracePeriodSeconds: 20,
  });
  // Coder goes on listing the job of a pod that was killed.
  runDaemon(coder, first.secret, "killed").build();
  await world.delete(KIND, "p");
  await world.patch(KIND, "p", { spec: { terminationGracePeriodSeconds: 86_400 } });
  await world.run(2 * MINUTE);
  expect([world.get(KIND, "p"), coder.keys]).toEqual([undefined, [first]]);
});

test("a pool leaves two keys to its task, though one of their deletes is always unanswered", async () => {
  const { world, coder } = await running();
  coder.inject(DELETE, { type: "fail", status: 503 });
  await annotate(world, { "coder.com/rotate": "1" });
  world.store.delete(KIND, "coder", "p");
  await world.until(() => !world.get(KIND, "p"), 4 * MINUTE);
  expect(tasksOf(world)[0].status.entries).toHaveLength(2);
});

test("a Secret that is orphaned just after it got a key keeps that key in no annotation", async () => {
  const { world, coder } = await running();
  const secret = () => world.get("Secret", "p-provisioner-key");
  const orphan = () => world.store.delete(KIND, "coder", "p", "Orphan");
  coder.inject(CREATE, { type: "before", run: orphan }, { times: 1 });
  await annotate(world, { "coder.com/rotate": "1" });
  await world.run(MINUTE);
  const { secret: value } = coder.keys.at(-1);
  expect([world.get(KIND, "p"), world.secretValue("p-provisioner-key", "key")]).toEqual([undefined, value]);
  expect(JSON.stringify(secret().metadata)).not.toMatch(new RegExp(`${value}|awaits-scrub`));
});

test("a pool that may no longer ask about its builds says so", async () => {
  const { world, coder } = await running();
  world.busyMs = Infinity;
  await world.delete(KIND, "p");
  coder.person.token(coder.token).user.siteRoles = [];
  await world.run(30 * SECOND);
  expect(world.get(KIND, "p").status.pendingKeys).toMatchObject([{ problem: { reason: "Forbidden" } }]);
});

test("a record is counted although its namespace goes before its task's status is in view", async () => {
  const world = await sharedWorld([{ namespaces: [TEAM], kinds: [PROXY] }]);
  const proxy = asTenant(coderObject(PROXY, "w", { controlPlaneRef: { name: "main" } }));
  await world.apply(proxy);
  await world.delete(PROXY, "w", { namespace: TEAM });
  await world.run(2 * MINUTE);
  // The cluster's CoderCleanup does not see that the namespace's has a new task, and that one not what the task holds.
  const lags = { CoderCleanup: 20 * SECOND, CoderCleanupTask: 50 * SECOND };
  world.lag = ({ type, object }) => (type === "ADDED" ? 0 : (lags[object.kind] ?? 0));
  world.store.apply(proxy);
  await world.run(5 * SECOND);
  world.coder.inject({}, { type: "down" });
  world.store.delete(PROXY, TEAM, "w");
  world.store.patch(PROXY, TEAM, "w", NO_FINALIZERS);
  world.store.delete("Namespace", undefined, TEAM);
  await world.run(5 * MINUTE);
  expect([tasksOf(world).length, world.get("CoderCleanup", "cluster").status.records]).toEqual([1, 1]);
});

test("an orphaned pod keeps a proxy that was replaced while it awaited a new token", async () => {
  const world = await World.withControlPlane();
  const { coder } = world;
  await world.apply(coderObject(PROXY, "w", { controlPlaneRef: { name: "main" } }));
  const [first] = coder.proxies;
  world.pods.stall(true);
  const outage = coder.inject({ method: "PATCH", path: first.id }, { type: "fail" });
  await world.patch(PROXY, "w", { spec: { generatedTokenSecretName: "next" } });
  await world.patch(PROXY, "w", { spec: { proxyName: "renamed" } });
  outage.remove();
  expect(coder.proxies).toHaveLength(2);

  await world.delete(PROXY, "w", { propagation: "Orphan" });
  await world.until(() => !world.get(PROXY, "w"), 3 * MINUTE);
  expect(coder.proxies).toContain(first);
});
