// Coder lists a stopped daemon for 3 more minutes, which must not make a pool Ready.
import { expect, test } from "vitest";
import { runDaemon } from "../support/daemon.ts";
import { MINUTE, SECOND } from "../support/world.ts";
import { edit, KIND, running, statusOf } from "./pool.ts";

const NEW_IMAGE = { image: "example.com/coder:2" };
const seen = (world) => [world.state(KIND, "p"), statusOf(world).connectedDaemons];

const CHANGES = [
  ["a rollout", (world) => edit(world, NEW_IMAGE)],
  [
    "a rollout whose old pod goes on building",
    (world) => {
      world.busyMs = 8 * MINUTE;
      return edit(world, NEW_IMAGE);
    },
  ],
  [
    "a scale to zero and back",
    async (world) => {
      await edit(world, { replicas: 0 });
      await edit(world, { replicas: 1 });
    },
  ],
  [
    "an eviction",
    (world) => {
      world.pods.evict(world.pods.list()[0]);
      return world.run();
    },
  ],
  [
    "a crash",
    (world) => {
      world.pods.restart(world.pods.list()[0]);
      return world.run();
    },
  ],
];

test.each(CHANGES)("after %s, a pod that never connects is never Ready", async (_, change) => {
  const { world } = await running();
  world.daemonsConnect = false;
  await change(world);
  for (let step = 0; step < 45; step++) {
    expect(seen(world)).toEqual(["Reconciling: DaemonsNotConnected", 0]);
    await world.run(20 * SECOND);
  }
});

test.each(CHANGES)("after %s, a pod that connects is Ready at once and counted once", async (_, change) => {
  const { world } = await running();
  await change(world);
  expect(seen(world)).toEqual(["Ready: Running", 1]);
  await world.run(12 * MINUTE);
  expect([...seen(world), statusOf(world).formerDaemons]).toEqual(["Ready: Running", 1, undefined]);
});

test("the old pods count through a stalled rollout, and after it is taken back", async () => {
  const { world } = await running();
  world.pods.stall(true);
  await edit(world, NEW_IMAGE);
  expect(seen(world)).toEqual(["Reconciling: RolloutInProgress", 1]);
  await edit(world, { image: null });
  expect([...seen(world), statusOf(world).formerDaemons]).toEqual(["Ready: Running", 1, undefined]);
});

test("a stale view of the Deployment does not take the new daemon for an old one", async () => {
  const { world } = await running();
  world.lag = ({ object }) => (object.kind === "Deployment" ? 40 * SECOND : 0);
  await edit(world, NEW_IMAGE);
  await world.run(MINUTE);
  expect(seen(world)).toEqual(["Ready: Running", 1]);
});

test("a stale view of the Deployment does not hide the new daemon of a pool that had none", async () => {
  const { world } = await running({ replicas: 0 });
  world.daemonsConnect = false;
  await edit(world, { replicas: 1 });
  world.daemonsConnect = true;
  world.lag = ({ object }) => (object.kind === "Deployment" ? 40 * SECOND : 0);
  await edit(world, NEW_IMAGE);
  await world.run(2 * MINUTE);
  expect(seen(world)).toEqual(["Ready: Running", 1]);
});

test("the daemon on the key that replaces a lost one counts, though every cache lags", async () => {
  const { world } = await running({}, { seed: 8 });
  await world.run(3 * MINUTE);
  world.lag = () => world.random.next() * 2 * SECOND;
  await world.delete("Secret", "p-provisioner-key");
  await world.run(3 * MINUTE);
  expect(seen(world)).toEqual(["Ready: Running", 1]);
});

test.each([
  { extraEnv: [{ name: "CODER_PROVISIONER_DAEMON_NAME", value: "builder" }] },
  { extraArgs: ["--name=builder"] },
])("a daemon whose name is fixed by %j still counts after a rollout", async (naming) => {
  const { world, coder, first } = await running({ ...naming, replicas: 0 });
  // Coder keeps one daemon for the name, whichever pod is behind it.
  world.daemonsConnect = false;
  coder.person.connectDaemon(first.secret, { name: "builder" });
  await edit(world, { replicas: 1 });
  await edit(world, NEW_IMAGE);
  expect(seen(world)).toEqual(["Ready: Running", 1]);
});

test("a daemon that was taken for a former one counts again soon, though the grace period is a day", async () => {
  const { world, coder, first } = await running({ terminationGracePeriodSeconds: 86_400 });
  runDaemon(coder, first.secret, "lives-on");
  await edit(world, NEW_IMAGE);
  expect(seen(world)).toEqual(["Ready: Running", 1]);
  await world.run(15 * MINUTE);
  expect(seen(world)).toEqual(["Ready: Running", 2]);
});
