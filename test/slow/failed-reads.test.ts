// Reads that fail say nothing about an object, so they do not take it out of `Ready` at once.
import { expect, test } from "vitest";
import { PLANE } from "../control-plane/support.ts";
import { KIND as POOL, LIST } from "../provisioner/pool.ts";
import { SAMPLE_URL, sampleTest } from "../support/field.ts";
import { provisioner } from "../support/manifests.ts";
import { MINUTE, SECOND, World } from "../support/world.ts";
import { DEPENDENTS, externalWorld, isReady, KINDS } from "./kinds.ts";

const statusWrites = (writes) => writes.filter(({ verb }) => verb === "status").map(({ object }) => object);
const readyOf = ({ status }) => status.conditions.find(({ type }) => type === "Ready");
const unready = (objects) =>
  objects
    .filter((each) => each.apiVersion.startsWith("coder.com/") && readyOf(each).status !== "True")
    .map((each) => `${each.kind} ${each.metadata.name}: ${readyOf(each).reason}`);

async function expectPlaneAtRestWhileKeyListHangs(world, coder, manifests = []) {
  const hang = coder.inject(LIST, { type: "hang" });
  const { writes } = await world.during(async () => {
    await world.apply(...manifests);
    await world.run(5 * MINUTE);
  });
  const ofPlane = statusWrites(writes).filter(({ kind }) => kind === PLANE);
  expect(hang.hits).toBeGreaterThan(5);
  expect(unready(ofPlane)).toEqual([]);
  expect(ofPlane.length).toBeLessThanOrEqual(3);
  expect(world.state(PLANE, "main")).toBe("Ready: Connected");
  // The two replicas' breakers open at different times, which must not show in the pools' status either.
  expect(statusWrites(writes).filter(({ kind }) => kind === POOL).length).toBeLessThan(10);
  hang.remove();
}

test("a control plane stays Ready while only the key list hangs, and its pool recovers afterwards", async () => {
  const { world, coder } = await externalWorld();
  await world.apply(provisioner("p"));
  await expectPlaneAtRestWhileKeyListHangs(world, coder);
  await world.until(() => isReady(world, POOL, "p"), 2 * MINUTE);
});

test("a control plane stays Ready when a new pool meets a key list that hangs", async () => {
  const { world, coder } = await externalWorld();
  await expectPlaneAtRestWhileKeyListHangs(world, coder, [provisioner("p")]);
  await world.until(() => isReady(world, POOL, "p"), 2 * MINUTE);
});

sampleTest("one-slow-route-flaps-the-control-plane", "the control plane stays Ready", async (read) => {
  const world = await World.start();
  const coder = world.addCoder(SAMPLE_URL);
  await world.apply(...read({ token: coder.token }));
  expect(world.state(POOL, "pool")).toBe("Ready: Running");
  await expectPlaneAtRestWhileKeyListHangs(world, coder);
});

test("none of 100 objects at rest leaves Ready while a third of all answers are 502 for 2 minutes", async () => {
  const { world, coder } = await externalWorld();
  const manifests = Array.from({ length: 100 }, (_, n) =>
    DEPENDENTS[n % DEPENDENTS.length].manifest(`it-${n}`),
  );
  await world.apply(...manifests);
  await world.until(
    () => manifests.every(({ kind, metadata }) => isReady(world, kind, metadata.name)),
    MINUTE,
  );
  await world.run(MINUTE);

  const random = world.random.fork();
  const failure = coder.inject(() => random.next() < 1 / 3, { type: "html", status: 502 });
  const { writes, sentWrites } = await world.during(async () => {
    await world.run(2 * MINUTE);
    failure.remove();
    await world.run(MINUTE);
  });
  expect(failure.hits).toBeGreaterThan(30);
  expect(unready(statusWrites(writes))).toEqual([]);
  expect([sentWrites, writes.filter(({ verb }) => verb !== "status")]).toEqual([[], []]);
});

const externalPlane = { title: "an external control plane", kind: PLANE, name: "main", start: externalWorld };
const FAILURES = [
  ["answers 502", { type: "html", status: 502 }],
  ["hangs", { type: "hang" }],
];

test.each(
  [...KINDS, externalPlane].flatMap((each) => FAILURES.map((failure) => [each.title, ...failure, each])),
)(
  "%s leaves Ready once Coder %s for 3 minutes, no sooner, and comes back",
  async (_title, _failure, fault, { kind, name, start, manifest }) => {
    const { world, coder } = await start(() => {});
    if (manifest) await world.apply(manifest());
    await world.run(MINUTE);
    const answering = () => world.condition(kind, name, "CoderAnswering");

    coder.inject({}, fault);
    await world.until(() => answering()?.status === "False", 2 * MINUTE);
    const since = Date.parse(answering().lastTransitionTime);
    await world.until(() => !isReady(world, kind, name), 4.5 * MINUTE);
    expect(world.clock.now() - since).toBeGreaterThanOrEqual(180 * SECOND);
    expect(world.state(kind, name)).toMatch(/^Reconciling: /);

    coder.heal();
    await world.until(() => isReady(world, kind, name) && answering().status === "True", 2 * MINUTE);
  },
);
