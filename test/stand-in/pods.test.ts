import { expect, test } from "vitest";
import { MemoryStore, Pods, SimClock } from "./index.ts";
import { deployment, secret } from "./toys.ts";

const env = [{ name: "KEY", valueFrom: { secretKeyRef: { name: "key", key: "key" } } }];

async function running(callbacks = {}, replicas = 1) {
  const clock = new SimClock();
  const store = new MemoryStore({ clock, strict: true });
  const stops = [];
  const pods = new Pods({ store, clock, stopped: (_, why) => stops.push(why), ...callbacks });
  const setKey = (key) => store.patch("Secret", "demo", "key", { stringData: { key } });
  const roll = (image, more = {}) => store.apply(deployment("app", { env, image }, { replicas, ...more }));
  store.apply(secret("key", { stringData: { key: "one" } }));
  roll("toy:1");
  await clock.run(5000);
  const status = () => store.get("Deployment", "demo", "app").status;
  return {
    clock,
    store,
    pods,
    stops,
    setKey,
    roll,
    status,
    phases: () => pods.list().map(({ phase }) => phase),
  };
}

test("a container reads its Secret when it starts, and again only when it restarts", async () => {
  const { clock, pods, setKey } = await running();
  const [pod] = pods.list("demo", "app");
  setKey("two");
  await clock.run(5000);
  expect(pod.env).toEqual({ KEY: "one" });
  pods.restart(pod);
  await clock.run(5000);
  expect(pod).toMatchObject({ env: { KEY: "two" }, restarts: 1, phase: "running" });
});

test("a pod waits while its key is missing", async () => {
  const { clock, store, pods, setKey, phases, status } = await running();
  store.patch("Secret", "demo", "key", { data: null });
  pods.evict(pods.list()[0]);
  await clock.run(60_000);
  expect([phases(), status().readyReplicas]).toEqual([["waiting"], undefined]);
  setKey("two");
  await clock.run(5000);
  expect(phases()).toEqual(["running"]);
});

test("a rolling update stays within its surge and its unavailability", async () => {
  const { clock, store, roll, status, pods } = await running({}, 4);
  const seen = [];
  store.onWrite(({ object }) => seen.push(object.status));
  roll("toy:2");
  await clock.run(20_000);
  expect(Math.max(...seen.map(({ replicas }) => replicas))).toBe(5);
  expect(Math.min(...seen.map(({ availableReplicas }) => availableReplicas))).toBe(3);
  expect(status()).toMatchObject({
    observedGeneration: 2,
    replicas: 4,
    updatedReplicas: 4,
    readyReplicas: 4,
  });
  expect(new Set(pods.list().map(({ template }) => template.spec.containers[0].image))).toEqual(
    new Set(["toy:2"]),
  );
});

test.each([
  [20_000, "exited"],
  [Infinity, "killed"],
])("a pod busy for %s ms outlives the rollout uncounted, and is %s", async (busy, why) => {
  const { clock, roll, status, phases, stops } = await running({ terminating: () => busy });
  roll("toy:2");
  await clock.run(15_000);
  expect([phases(), status().replicas, status().updatedReplicas]).toEqual([["terminating", "running"], 1, 1]);
  await clock.run(17_000);
  expect([phases(), stops]).toEqual([["running"], [why]]);
});

test("a stalled rollout keeps the old pod, misses its deadline, and ends once released", async () => {
  const { clock, pods, roll, status, phases } = await running();
  pods.stall(true);
  roll("toy:2");
  await clock.run(601_000);
  expect(phases()).toEqual(["running", "waiting"]);
  expect(status()).toMatchObject({
    replicas: 2,
    updatedReplicas: 1,
    conditions: [{ status: "True" }, { reason: "ProgressDeadlineExceeded" }],
  });
  pods.stall(false);
  await clock.run(5000);
  expect(status()).toMatchObject({ replicas: 1, conditions: [{}, { reason: "NewReplicaSetAvailable" }] });
});

test("a container that is refused crashes until its key is right", async () => {
  const { clock, setKey, phases } = await running({ started: (pod) => pod.env.KEY === "two" });
  expect(phases()).toEqual(["crashed"]);
  setKey("two");
  await clock.run(15_000);
  expect(phases()).toEqual(["running"]);
});

test("Recreate starts nothing while an old pod is terminating", async () => {
  const { clock, roll, phases } = await running({ terminating: () => 10_000 });
  const recreate = () => roll("toy:2", { strategy: { type: "Recreate" } });
  expect(recreate).toThrow("spec.strategy.rollingUpdate: Forbidden");
  roll("toy:1", { strategy: { rollingUpdate: {} } });
  recreate();
  await clock.run(5000);
  expect(phases()).toEqual(["terminating"]);
  await clock.run(10_000);
  expect(phases()).toEqual(["running"]);
});

test.each([
  ["Background", 0],
  ["Foreground", 1],
])("a %s deletion leaves %i Deployment while pods drain", async (propagation, left) => {
  const { clock, store, pods, phases } = await running({ terminating: () => Infinity });
  store.delete("Deployment", "demo", "app", propagation);
  await clock.run(5000);
  expect([phases(), store.list("Deployment").length]).toEqual([["terminating"], left]);
  pods.finish(pods.list()[0]);
  await clock.run(1000);
  expect([phases(), store.list("Deployment")]).toEqual([[], []]);
});
