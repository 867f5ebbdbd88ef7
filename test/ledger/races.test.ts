// Two parties want one name in Coder at the same moment.
import { describe, expect, test } from "vitest";
import { keySecret, OPT_IN } from "../ai-provider/common/stage.ts";
import { subject as provider } from "../ai-provider/subject.ts";
import { subject as server } from "../mcp-server/subject.ts";
import { EXACT } from "../provisioner/pool.ts";
import { provisioner } from "../support/manifests.ts";
import { MINUTE, World } from "../support/world.ts";
import { BY_PLANE, proxy } from "../workspace-proxy/support.ts";

const configured = (subject) => ({
  manifest: subject.manifest(),
  path: subject.path,
  conflict: subject.conflict,
  things: subject.things,
  take: subject.makeByHand,
});

const KINDS = {
  key: {
    manifest: provisioner("p", EXACT),
    path: "/provisionerkeys",
    conflict: "KeyNameInUse",
    things: (coder) => coder.keys,
    take: (coder) => coder.person.createKey("p"),
  },
  proxy: {
    manifest: proxy(BY_PLANE),
    path: "/workspaceproxies",
    conflict: "NameConflict",
    things: (coder) => coder.proxies,
    take: (coder, fields) => coder.person.createProxy("eu", fields),
  },
  provider: configured(provider),
  "MCP server": configured(server),
};

async function emptyWorld() {
  const world = await World.withControlPlane({ spec: OPT_IN });
  await world.apply(keySecret());
  return world;
}

/** Runs `act` once, when the object's first intent has been stored and its create has not been sent. */
function afterIntent(world, act) {
  const stop = world.store.onWrite(({ verb, object }) => {
    if (verb !== "status" || object.status.attempts !== 1) return;
    stop();
    act();
  });
}

async function expectPlainConflict(world, { manifest: { kind, metadata }, conflict, things }) {
  const [theirs] = things(world.coder);
  expect(world.state(kind, metadata.name)).toBe(`Stalled: ${conflict}`);
  expect(world.condition(kind, metadata.name).message).toContain("no record of making it");
  const { sentWrites } = await world.during(async () => {
    await world.delete(kind, metadata.name);
    await world.run(MINUTE);
  });
  expect([world.get(kind, metadata.name), things(world.coder), sentWrites]).toEqual([
    undefined,
    [theirs],
    [],
  ]);
  expect(world.state("CoderCleanup", "cluster")).toBe("Ready: NothingLeft");
}

describe("the loser gets a plain conflict and leaves no record", () => {
  const marked = Object.entries(KINDS).filter(([name]) => name !== "key");
  test.each(marked)("when Coder refuses its create of a %s", async (_, kind) => {
    const world = await emptyWorld();
    const run = () => kind.take(world.coder);
    world.coder.inject({ method: "POST", path: kind.path }, { type: "before", run }, { times: 1 });
    await world.apply(kind.manifest);
    await expectPlainConflict(world, kind);
  });

  test.each(["proxy", "provider", "MCP server"])("when it finds a %s with another's mark", async (name) => {
    const world = await emptyWorld();
    afterIntent(world, () => KINDS[name].take(world.coder, { display_name: `coder-k8s:${"a".repeat(20)}` }));
    await world.apply(KINDS[name].manifest);
    await expectPlainConflict(world, KINDS[name]);
  });

  test("when Coder refuses its create of a key, and that key's daemons connect", async () => {
    const world = await emptyWorld();
    const { coder } = world;
    const run = () => KINDS.key.take(coder);
    coder.inject({ method: "POST", path: KINDS.key.path }, { type: "before", run }, { times: 1 });
    await world.apply(KINDS.key.manifest);
    coder.person.connectDaemon(coder.keys[0].secret);
    await world.run(3 * MINUTE);
    await expectPlainConflict(world, KINDS.key);
  });

  test("when it finds a key, and is deleted before that key's daemons connect", async () => {
    const world = await emptyWorld();
    afterIntent(world, () => KINDS.key.take(world.coder));
    await world.apply(KINDS.key.manifest);
    await world.delete("CoderProvisioner", "p");
    world.coder.person.connectDaemon(world.coder.keys[0].secret);
    await world.run(6 * MINUTE);
    expect([world.get("CoderProvisioner", "p"), world.coder.keys.length]).toEqual([undefined, 1]);
    expect(world.state("CoderCleanup", "cluster")).toBe("Ready: NothingLeft");
  });
});

test("a key of our own is not taken for a winner's when the hook's whole response is lost", async () => {
  const world = await emptyWorld();
  const run = () => {
    world.metacontroller.stop();
    world.clock.after(2000, () => void world.metacontroller.start());
  };
  world.coder.inject({ method: "POST", path: "/provisionerkeys" }, { type: "before", run }, { times: 1 });
  await world.apply(KINDS.key.manifest);
  await world.run(5 * MINUTE);
  await world.delete("CoderProvisioner", "p");
  await world.run(5 * MINUTE);
  expect(world.state("CoderCleanup", "cluster")).toBe("Stalled: ManualCleanupNeeded");
  expect(world.condition("CoderCleanup", "cluster").message).toContain(world.coder.keys[0].id);
});
