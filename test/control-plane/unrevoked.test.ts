import { describe, expect, test } from "vitest";
import { credential, externalPlane } from "../support/manifests.ts";
import { MINUTE } from "../support/world.ts";
import { DAY, emptyWorld, HOST, managed, PLANE, running } from "./support.ts";

const cleanupOf = (world) => world.get("CoderCleanup", "cluster");
const leftIDs = (world) =>
  (cleanupOf(world).status.leftovers ?? []).flatMap(({ records }) => records.map(({ id }) => id));
const madeHere = (coder) => coder.tokens.filter(({ name }) => name?.startsWith("coder-sync-"));

async function deletedWhileDown() {
  const scene = await emptyWorld();
  const { world, coder } = scene;
  await world.apply(managed());
  const [{ id }] = coder.tokens;
  coder.inject({}, { type: "down" });
  await world.delete(PLANE, "main");
  await world.until(() => !world.get(PLANE, "main"), 3 * MINUTE);
  await world.run(2 * MINUTE);
  return { ...scene, id };
}

describe("the token of a control plane that is deleted while its Coder is down", () => {
  test("stays on record in CoderCleanup, and asks for no person", async () => {
    const { world, id } = await deletedWhileDown();
    expect(leftIDs(world)).toEqual([id]);
    expect(world.state("CoderCleanup", "cluster")).toBe("Ready: WaitingForExpiry");
    expect(cleanupOf(world).status).toMatchObject({ records: 1, manualRecords: 0 });
    expect((await world.during(() => world.run(5 * MINUTE))).writes).toEqual([]);
  });

  test("is revoked once a control plane has its database again", async () => {
    const { world, coder } = await deletedWhileDown();
    coder.heal();
    const theirs = credential("theirs", { token: coder.person.issueToken() }, `http://${HOST}`);
    await world.apply(theirs, managed({ operatorAccess: { tokenSecretRef: { name: "theirs" } } }));
    await world.run(2 * MINUTE);
    expect([madeHere(coder), leftIDs(world)]).toEqual([[], []]);
  });

  test("is dropped when it has expired, and not before", async () => {
    const { world, id, skip } = await deletedWhileDown();
    await skip(6.9 * DAY);
    expect(leftIDs(world)).toEqual([id]);
    await skip(0.1 * DAY);
    expect(world.state("CoderCleanup", "cluster")).toBe("Ready: NothingLeft");
  });

  test("is logged, and does not hold CoderCleanup's own deletion", async () => {
    const { world, id } = await deletedWhileDown();
    world.store.delete("CoderCleanup", undefined, "cluster");
    await world.run();
    expect(cleanupOf(world)).toBeUndefined();
    expect(world.events.at(-1).message).toMatch(new RegExp(`^left to expire: .*${id}`));
  });
});

test("a namespace's deletion stops Coder first, and leaves its token on record", async () => {
  const { world, coder } = await running();
  coder.inject({}, { type: "down" });
  await world.delete("Namespace", "coder");
  await world.until(() => !world.get("Namespace", "coder"), 3 * MINUTE);
  expect(leftIDs(world)).toEqual(coder.tokens.map(({ id }) => id));
  expect(coder.tokens).toHaveLength(1);
});

describe("the token of a control plane that becomes external while its Coder is down", () => {
  async function becameExternal() {
    const scene = await running();
    const { world, coder } = scene;
    coder.inject({}, { type: "down" });
    await world.apply(...externalPlane({ token: world.coder.token }));
    await world.run(3 * MINUTE);
    return { ...scene, id: coder.tokens[0].id, kept: () => world.condition(PLANE, "main", "CleanupPending") };
  }

  test("is named in a condition until it has expired", async () => {
    const { world, state, id, kept, skip } = await becameExternal();
    expect(state()).toBe("Ready: Connected");
    expect(kept().message).toContain(id);
    expect((await world.during(() => world.run(2 * MINUTE))).writes).toEqual([]);
    await skip(7 * DAY);
    expect([kept(), world.get(PLANE, "main").status.records]).toEqual([undefined, undefined]);
  });

  test("can be forgotten", async () => {
    const { world, id, kept } = await becameExternal();
    await world.patch(PLANE, "main", { metadata: { annotations: { "coder.com/forget-records": id } } });
    expect(kept()).toBeUndefined();
  });

  test("goes to CoderCleanup when the control plane is deleted", async () => {
    const { world, id } = await becameExternal();
    await world.delete(PLANE, "main");
    expect([world.get(PLANE, "main"), leftIDs(world)]).toEqual([undefined, [id]]);
  });
});

test("a look-alike on record does not keep access from being disabled", async () => {
  const { world, coder, state } = await running();
  const { status } = world.get(PLANE, "main");
  const [{ id: _id, markKey: _markKey, ...applied }] = status.records;
  const twin = coder.person.token(coder.person.issueToken());
  Object.assign(twin, { name: "coder-sync-twin", user: coder.tokens[0].user });
  const record = { ...applied, state: "abandoned", attempt: 0, name: twin.name };
  const fence = { revision: status.fence.revision + 1 };
  world.store.setStatus(world.get(PLANE, "main"), { ...status, fence, records: [record, ...status.records] });
  await world.run(MINUTE);
  expect(world.condition(PLANE, "main", "UnverifiedKeyKept").message).toContain(twin.id);

  await world.patch(PLANE, "main", { spec: { operatorAccess: { disabled: true } } });
  await world.run(MINUTE);
  expect([state(), coder.tokens]).toEqual(["Ready: Running", [twin]]);
  expect((await world.during(() => world.run(2 * MINUTE))).sentWrites).toEqual([]);
});
