import { describe, expect, test } from "vitest";
import { Marks } from "../../src/ledger/marks.ts";
import { provisioner } from "../support/manifests.ts";
import { MINUTE, World } from "../support/world.ts";
import {
  annotate,
  CREATE,
  createsIn,
  deploymentOf,
  edit,
  EXACT,
  keyNames,
  KIND,
  LIST,
  podKeys,
  refuseSecretWrites,
  running,
  secretKey,
  statusOf,
  UNIQUE,
} from "./pool.ts";

async function afterLostAnswer(spec = EXACT) {
  const world = await World.withControlPlane();
  world.coder.inject(CREATE, { type: "lose-answer" }, { times: 1 });
  await world.apply(provisioner("p", spec));
  return { world, coder: world.coder };
}

describe("a create whose answer is lost", () => {
  test("needs a person under Exact, who is told that the key may be ours", async () => {
    const { world, coder } = await afterLostAnswer();
    await world.run(5 * MINUTE);
    expect(world.state(KIND, "p")).toBe("Stalled: KeyNameInUse");
    expect(world.condition(KIND, "p").message).toContain("may be ours");
    expect(createsIn(coder)).toHaveLength(1);
    coder.person.deleteKey(coder.keys[0]);
    await world.run(3 * MINUTE);
    expect(world.state(KIND, "p")).toBe("Ready: Running");
    expect(coder.keys).toMatchObject([{ secret: secretKey(world) }]);
  });

  test("heals by itself under Unique, with exactly one key", async () => {
    const { world, coder } = await afterLostAnswer(UNIQUE);
    expect(world.state(KIND, "p")).toBe("Ready: Running");
    await world.run(MINUTE);
    expect(coder.keys).toMatchObject([{ secret: secretKey(world) }]);
  });

  test("is kept and named at an earlier target, until Coder has no key of that name", async () => {
    const { world, coder } = await afterLostAnswer();
    await edit(world, { key: { name: "other" } });
    await world.run(5 * MINUTE);
    expect(keyNames(coder)).toEqual(["p", "other"]);
    expect(world.state(KIND, "p")).toBe("Ready: Running");
    const kept = world.condition(KIND, "p", "UnverifiedKeyKept");
    expect(kept).toMatchObject({ status: "True", reason: "KeyIDUnknown" });
    expect(kept.message).toContain(coder.keys[0].id);

    coder.person.deleteKey(coder.keys[0]);
    await world.run(3 * MINUTE);
    expect(world.condition(KIND, "p", "UnverifiedKeyKept")).toBeUndefined();
    expect(statusOf(world).pendingKeys).toBeUndefined();
  });

  test("can be forgotten by its attempt but not by its name, and nothing is sent for that", async () => {
    const { world, coder } = await afterLostAnswer();
    await edit(world, { key: { name: "other" } });
    await annotate(world, { "coder.com/forget-records": "p" });
    const { message } = world.condition(KIND, "p", "UnverifiedKeyKept");
    const [, handle] = /forget-records=(\S+)/.exec(message);
    const { sentWrites } = await world.during(() =>
      annotate(world, { "coder.com/forget-records": ` x,\n${handle.toUpperCase()} ` }),
    );
    expect(statusOf(world).pendingKeys).toBeUndefined();
    expect([sentWrites, keyNames(coder)]).toEqual([[], ["p", "other"]]);
  });

  test.each([
    ["is recognised while the old mark key is still listed", true],
    ["is reported, not dropped, once the mark key is gone", false],
  ])("%s", async (_, keepsOldKey) => {
    const world = await World.withControlPlane();
    const changeKey = () =>
      (world.marks = new Marks([
        "the new key",
        ...(keepsOldKey ? ["a mark key of at least 32 characters"] : []),
      ]));
    world.coder.inject(CREATE, { type: "before", run: changeKey }, { times: 1 });
    world.coder.inject(CREATE, { type: "lose-answer" }, { times: 1 });
    await world.apply(provisioner("p", UNIQUE));
    await world.run(5 * MINUTE);
    expect(world.state(KIND, "p")).toBe("Ready: Running");
    expect(world.coder.keys).toHaveLength(keepsOldKey ? 1 : 2);
    expect(world.condition(KIND, "p", "UnverifiedKeyKept")?.status).toBe(keepsOldKey ? undefined : "True");
  });
});

test("a new mark key replaces no key", async () => {
  const { world, coder, first } = await running(UNIQUE);
  world.marks = new Marks(["another key altogether"]);
  await world.run(2 * MINUTE);
  expect(coder.keys).toEqual([first]);
  expect(world.state(KIND, "p")).toBe("Ready: Running");
});

test("nothing is created under a name while an unanswered create may still land", async () => {
  const world = await World.withControlPlane();
  world.coder.inject(CREATE, { type: "commit-late", ms: 25_000, reset: true }, { times: 1 });
  await world.apply(provisioner("p", UNIQUE));
  await world.run(14_000);
  expect(
    world.coder.requests.filter(({ method, path }) => method === "POST" && path.includes("keys")),
  ).toHaveLength(1);
  await world.run(MINUTE);
  expect(world.coder.keys).toMatchObject([{ secret: secretKey(world) }]);
});

test("a lost status write is made good from the Secret", async () => {
  const world = await World.withControlPlane();
  let lost = 0;
  world.store.intercept = (verb, { status }) =>
    verb === "status" && status.pendingKeys?.[0].keyID && lost++ === 0 ? "lose" : undefined;
  await world.apply(provisioner());
  expect(lost).toBeGreaterThan(1);
  expect(createsIn(world.coder)).toHaveLength(1);
  expect(statusOf(world).provisionerKeyID).toBe(world.coder.keys[0].id);
});

test("while the Secret cannot be written no further key is made, and the unpublished one goes in the end", async () => {
  const { world, coder, first } = await running(EXACT);
  const allow = refuseSecretWrites(world);
  await edit(world, { key: { name: "second" } });
  await edit(world, { key: { name: "p" } });
  await world.run(5 * MINUTE);
  expect(keyNames(coder)).toEqual(["p", "second"]);
  expect(statusOf(world).pendingKeys).toMatchObject([{ keyID: coder.keys[1].id, unpublished: true }]);
  allow();
  await world.run(5 * MINUTE);
  expect(coder.keys).toEqual([first]);
  expect([statusOf(world).pendingKeys, podKeys(world)]).toEqual([undefined, [first.secret]]);
});

describe("nothing counts as gone when the key list", () => {
  const listFails = (fault) => (coder) => coder.inject(LIST, fault);
  test.each([
    ["answers 500", listFails({ type: "fail" })],
    ["hangs", listFails({ type: "hang" })],
    ["is emptied on the way", listFails({ type: "filtered-list" })],
    ["is a 404 that is not Coder's", listFails({ type: "foreign-404" })],
    ["is a web page", listFails({ type: "html", status: 200 })],
    ["is a redirect", listFails({ type: "redirect" })],
    ["echoes the token", listFails({ type: "echo-secret" })],
    [
      "is refused for lack of a licence",
      (coder) => coder.person.setFeatures({ external_provisioner_daemons: false }),
    ],
    [
      "is hidden from the token",
      (coder) =>
        Object.assign(coder.person.token(coder.token).user, { siteRoles: ["auditor"], memberships: {} }),
    ],
  ])("%s", async (_, strike) => {
    const { world, coder, first } = await running();
    strike(coder);
    const { writes, sentWrites } = await world.during(() => world.run(5 * MINUTE));
    expect(sentWrites).toEqual([]);
    expect(writes.filter(({ object }) => !object.kind.startsWith("Coder"))).toEqual([]);
    expect(statusOf(world).provisionerKeyID).toBe(first.id);
    expect(world.condition(KIND, "p").status).toBe("False");
  });
});

test("when Coder answers 429 to 200 provisioners, calls fall, the reason says so, and all converge", async () => {
  const world = await World.withControlPlane();
  const names = Array.from({ length: 200 }, (_, index) => `p${index}`);
  const limit = world.coder.inject({ path: "/provisionerkeys" }, { type: "rate-limit" });
  await world.apply(...names.map((name) => provisioner(name)));
  const early = limit.hits;
  await world.run(110_000);
  expect(new Set(names.map((name) => world.state(KIND, name)))).toEqual(
    new Set(["Reconciling: RateLimited"]),
  );
  expect(early).toBeLessThan(20);
  expect(limit.hits - early).toBeLessThan(20);
  limit.remove();
  await world.run(6 * MINUTE);
  expect(new Set(names.map((name) => world.state(KIND, name)))).toEqual(new Set(["Ready: Running"]));
  expect(world.coder.keys).toHaveLength(200);
});

test.each([
  [
    "licence",
    (coder) => coder.person.setFeatures({ external_provisioner_daemons: false }),
    "Stalled: NotEntitled",
  ],
  ["token", (coder) => coder.person.expireToken(coder.token), "Reconciling: OperatorAccessNotReady"],
])("a lapsed %s stops key changes, but not scaling or a new image", async (_, lapse, state) => {
  const { world, coder, first } = await running();
  lapse(coder);
  await world.run(MINUTE);
  const { sent } = await world.during(() =>
    edit(world, { tags: { a: "b" }, replicas: 3, image: "example.com/coder:2" }),
  );
  expect(sent.filter(({ path }) => path.includes("provisionerkeys"))).toEqual([]);
  expect(world.state(KIND, "p")).toBe(state);
  expect(coder.keys).toEqual([first]);
  expect(deploymentOf(world).spec).toMatchObject({
    replicas: 3,
    template: { spec: { containers: [{ image: "example.com/coder:2" }] } },
  });
});

test("a token that may read keys but not make them is named as the cause", async () => {
  const world = await World.withControlPlane();
  const { user } = world.coder.person.token(world.coder.token);
  const other = world.coder.person.createOrganization("other");
  Object.assign(user, {
    siteRoles: [],
    memberships: { [world.coder.organization.id]: "member", [other.id]: "organization-admin" },
  });
  await world.apply(provisioner());
  expect(world.state(KIND, "p")).toBe("Stalled: Forbidden");
  expect(world.condition(KIND, "p").message).toContain("may not create provisioner keys");
});

test("an organization that does not exist is waited for", async () => {
  const world = await World.withControlPlane();
  await world.apply(provisioner("p", { organizationName: "later/../x?y" }));
  expect(world.state(KIND, "p")).toBe("Reconciling: OrganizationNotFound");
  await edit(world, { organizationName: "later" });
  world.coder.person.createOrganization("later");
  await world.run(2 * MINUTE);
  expect(world.state(KIND, "p")).toBe("Ready: Running");
});

test("pods that run but never connect are not Ready", async () => {
  const world = await World.withControlPlane();
  world.daemonsConnect = false;
  await world.apply(provisioner());
  expect(world.state(KIND, "p")).toBe("Reconciling: DaemonsNotConnected");
  expect(statusOf(world)).toMatchObject({ readyReplicas: 1, connectedDaemons: 0 });
  expect(world.condition(KIND, "p").message).toContain("Coder has seen no daemon");
});
