import { expect, test } from "vitest";
import { CODER_URL, provisioner } from "../support/manifests.ts";
import { MINUTE, SECOND, World } from "../support/world.ts";
import { buildOn, edit, forbidGaps, keyIDs, KIND, running } from "./pool.ts";

test("pools that wait for their builds share their reads of Coder, and then lose their keys", async () => {
  const world = await World.withControlPlane();
  const names = Array.from({ length: 30 }, (_, index) => `p${index}`);
  await world.apply(...names.map((name) => provisioner(name)));
  await world.run(MINUTE);
  world.busyMs = 3 * MINUTE;
  for (const name of names) {
    world.store.delete(KIND, "coder", name);
    await world.run(300);
  }

  const before = world.coder.requests.length;
  await world.run(MINUTE);
  const reads = world.coder.requests.slice(before).filter(({ path }) => path.endsWith("/daemons"));
  expect(names.map((name) => world.condition(KIND, name).reason)).toEqual(names.map(() => "Draining"));
  // One for each of two replicas and each 30 s, and one more each where the minute cuts a period.
  expect(reads.length).toBeLessThanOrEqual(6);

  // The builds end 2 minutes from now, and a read of the queue may be 30 s old.
  await world.run(3 * MINUTE);
  expect(world.coder.keys).toEqual([]);
});

const AUTOSCALED = { autoscaling: { maxReplicas: 3 } };
const RETAIN = { deletionPolicy: "Retain" };
const isGone = (world) => () => !world.get(KIND, "p");

async function skip(world, ms) {
  world.metacontroller.stop();
  await world.run(ms);
  await world.metacontroller.start();
  await world.run(MINUTE);
}

test.each([
  [{}, "Background", 0],
  [{}, "Foreground", 0],
  [AUTOSCALED, "Background", 0],
  [RETAIN, "Background", 1],
])("an idle pool with %j is deleted in the %s within 20 s", async (spec, propagation, keys) => {
  const { world, coder } = await running(spec);
  forbidGaps(world);
  world.store.delete(KIND, "coder", "p", propagation);
  await world.until(isGone(world), 20 * SECOND);
  expect(coder.keys).toHaveLength(keys);
});

test("a pool that has just been scaled to zero is deleted within 20 s", async () => {
  const { world } = await running();
  await edit(world, { replicas: 0 });
  world.store.delete(KIND, "coder", "p");
  await world.until(isGone(world), 20 * SECOND);
});

test.each([{}, AUTOSCALED])("the idle key of a pool with %j is retired within 20 s", async (spec) => {
  const { world, coder, first } = await running(spec);
  forbidGaps(world);
  world.store.patch(KIND, "coder", "p", { metadata: { annotations: { "coder.com/rotate": "now" } } });
  await world.until(() => !keyIDs(coder).includes(first.id), 20 * SECOND);
});

test("another pool's build does not hold a deletion", async () => {
  const { world } = await running();
  await world.apply(provisioner("q"));
  buildOn(world, world.pods.list("coder", "provisioner-q")[0]);
  world.store.delete(KIND, "coder", "p");
  await world.until(isGone(world), 20 * SECOND);
});

test.each([{}, RETAIN])("an autoscaled pool with %j drains through a build of five hours", async (spec) => {
  const { world, coder, first } = await running({ ...AUTOSCALED, ...spec });
  const build = buildOn(world, world.pods.list()[0]);
  await world.delete(KIND, "p");
  // A shorter grace period in the spec does not reach a pod that is already stopping.
  await edit(world, { terminationGracePeriodSeconds: 5 });
  await skip(world, 5 * 60 * MINUTE);
  expect([world.state(KIND, "p"), coder.keys]).toEqual(["Reconciling: Draining", [first]]);
  build.finish();
  await world.until(isGone(world), 45 * SECOND);
});

test("a token that cannot read the queue waits until Coder lists no daemon", async () => {
  const { world, coder, first } = await running();
  Object.assign(coder.person.token(coder.token).user, { siteRoles: ["template-admin"], memberships: {} });
  await world.delete(KIND, "p");
  await world.run(2 * MINUTE);
  expect(coder.keys).toEqual([first]);
  await world.until(isGone(world), 2 * MINUTE);
});

test("a retained pool waits out a short outage of Coder, but not its whole grace period", async () => {
  const { world, coder } = await running({ ...AUTOSCALED, ...RETAIN });
  buildOn(world, world.pods.list()[0]);
  await world.delete(KIND, "p");
  const outage = async (minutes) => {
    world.coders.clear();
    await world.run(minutes * MINUTE);
    world.coders.set(CODER_URL, coder);
  };
  await outage(2);
  await skip(world, 3 * MINUTE);
  await skip(world, 60 * MINUTE);
  expect(world.state(KIND, "p")).toBe("Reconciling: Draining");
  await outage(11);
  expect(world.get(KIND, "p")).toBeUndefined();
});

test("a build keeps its key although Coder now lists its daemon's fixed name under the new key", async () => {
  const { world, coder, first } = await running({ extraArgs: ["--name=builder"], replicas: 0 });
  world.daemonsConnect = false;
  const daemon = coder.person.connectDaemon(first.secret, { name: "builder" });
  await edit(world, { replicas: 1 });
  const job = coder.person.queueJob();
  coder.person.startJob(job, daemon);
  // Coder keeps one daemon for a name, and the new pod takes it over.
  coder.onChange = () => (daemon.key = coder.keys.at(-1));
  await edit(world, { tags: { a: "b" } });
  await world.run(2 * MINUTE);
  expect(keyIDs(coder)).toContain(first.id);
  coder.person.finishJob(job);
  await world.until(() => !keyIDs(coder).includes(first.id), 45 * SECOND);
});
