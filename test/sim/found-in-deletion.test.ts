// Faults in deletions that the simulator found, each told as a short story.
import { expect, test } from "vitest";
import { EXACT, KIND } from "../provisioner/pool.ts";
import { coderObject, provisioner } from "../support/manifests.ts";
import { MINUTE, SECOND, World } from "../support/world.ts";

const PROXY = "CoderWorkspaceProxy";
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
  world.store.patch(PROXY, "coder", "w", { metadata: { finalizers: null } });
  await world.run(5 * MINUTE);
  expect(coder.requests.filter(({ fault }) => fault === "commit-late")).toHaveLength(2);
  expect([coder.proxies, tasksOf(world)]).toEqual([[], []]);
});

test("Retain keeps a key that a task has copied before its object could see the task", async () => {
  const world = await World.withControlPlane();
  const { coder } = world;
  await world.apply(provisioner("p"));
  await world.run(MINUTE);
  // The task's first status reaches Metacontroller's cache late.
  world.lag = ({ object }) => (object.status?.entries ? 45 * SECOND : 0);
  const outage = coder.inject({}, { type: "down" });
  world.store.delete(KIND, "coder", "p");
  await world.until(() => tasksOf(world)[0]?.status?.entries, MINUTE);
  expect(world.state(KIND, "p")).toBe("Reconciling: HandingOver");

  outage.remove();
  world.store.patch(KIND, "coder", "p", { spec: { deletionPolicy: "Retain" } });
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
