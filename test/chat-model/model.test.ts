import { describe, expect, test } from "vitest";
import { manifestsIn } from "../ai-provider/common/samples.ts";
import { coderObject, externalPlane } from "../support/manifests.ts";
import { MINUTE, World } from "../support/world.ts";

const KIND = "CoderChatModel";
const PROVIDER = "CoderAIProvider";
const MODELS = "/organizations/default/chats/models";
const CREATE = { method: "POST", path: "/chats/models" };
const providerManifests = () => manifestsIn("manifests/examples/ai-provider.yaml");

const model = (name = "m", spec = {}, metadata = {}) =>
  coderObject(
    KIND,
    name,
    {
      controlPlaneRef: { name: "main" },
      providerRef: { name: "anthropic" },
      model: name,
      contextLimit: 1000,
      ...spec,
    },
    metadata,
  );

const TEAM = { namespace: "team" };
const SHARED = {
  controlPlaneRef: { name: "main", namespace: "coder" },
  providerRef: { name: "anthropic", namespace: "coder" },
};
const admitting = (entry) => ({ tenants: [{ namespaces: ["team"], kinds: [KIND], ...entry }] });

async function withProvider(spec = {}) {
  const world = await World.withControlPlane({ spec });
  await world.apply(...providerManifests());
  return world;
}

async function withModel(spec = {}) {
  const world = await withProvider();
  await world.apply(model("m", spec));
  return world;
}

function byHand({ coder }, fields = {}) {
  coder.person.call("POST", MODELS, {
    ai_provider_id: coder.providers[0].id,
    model: "m",
    context_limit: 5,
    ...fields,
  });
  return coder.chatModels.at(-1);
}

const editByHand = ({ coder }, { id }, fields) => coder.person.call("PATCH", `${MODELS}/${id}`, fields);
const edit = (world, spec, name = "m") => world.patch(KIND, name, { spec });
const defaultOf = ({ coder }) => coder.chatModels.find(({ is_default }) => is_default).model;

async function expectRest(world) {
  await world.run(2 * MINUTE);
  expect(await world.during(() => world.run(3 * MINUTE))).toMatchObject({ writes: [], sentWrites: [] });
}

test("the example converges when it is applied before its provider, and then writes nothing", async () => {
  const world = await World.withControlPlane();
  await world.apply(...manifestsIn("manifests/examples/chat-model.yaml"));
  expect(world.state(KIND, "sonnet")).toBe("Reconciling: ProviderNotReady");
  await world.apply(...providerManifests());
  expect(world.state(KIND, "sonnet")).toBe("Ready: Applied");
  expect(world.coder.chatModels).toMatchObject([
    {
      ai_provider_id: world.coder.providers[0].id,
      model: "claude-sonnet-4-5",
      display_name: "Claude Sonnet",
      context_limit: 200_000,
      enabled: true,
      is_default: true,
    },
  ]);
  expect(world.get(KIND, "sonnet").status).toMatchObject({
    modelID: world.coder.chatModels[0].id,
    isDefault: true,
  });
  await expectRest(world);
});

test("edits are made in place, and keep what an admin has set beside them", async () => {
  const world = await withModel();
  const [ours] = world.coder.chatModels;
  editByHand(world, ours, { model_config: { temperature: 0.5 }, compression_threshold: 10 });
  await edit(world, { model: "next", contextLimit: 2000, maxOutputTokens: 64 });
  expect(world.coder.chatModels).toMatchObject([
    {
      id: ours.id,
      model: "next",
      display_name: "next",
      context_limit: 2000,
      compression_threshold: 70,
      model_config: { temperature: 0.5, max_output_tokens: 64 },
    },
  ]);
  expect(world.state(KIND, "m")).toBe("Ready: Applied");
});

test("a model for one group is never enabled for everyone", async () => {
  const world = await withProvider();
  const group = world.coder.person.createGroup("research");
  world.coder.onChange = ({ kind, thing }) =>
    expect(kind === "chat-model" && thing.enabled && thing.groupIDs.has(thing.organization_id)).toBe(false);
  await world.apply(model("m", { access: { groups: ["research"] } }));
  expect(world.coder.chatModels).toMatchObject([{ enabled: true, groupIDs: new Set([group.id]) }]);
});

test.each([
  ["DisabledExternally", (world, ours) => editByHand(world, ours, { enabled: false })],
  ["DeletedExternally", ({ coder }, { id }) => coder.person.call("DELETE", `${MODELS}/${id}`)],
])("an admin's act stalls it as %s until the spec is edited", async (reason, act) => {
  const world = await withModel();
  act(world, world.coder.chatModels[0]);
  await world.run(2 * MINUTE);
  expect(world.state(KIND, "m")).toBe(`Stalled: ${reason}`);
  await edit(world, { displayName: "Back" });
  expect(world.coder.chatModels).toMatchObject([{ display_name: "Back", enabled: true }]);
});

describe("an enable that gets no answer, while Coder moves the default", () => {
  const ENABLE = ({ method, body }) => method === "PATCH" && body.includes('"enabled":true');

  async function enable(fault) {
    const world = await withModel({ enabled: false });
    const [ours] = world.coder.chatModels;
    const theirs = byHand(world, { model: "theirs", is_default: true });
    const injected = world.coder.inject(ENABLE, fault, { times: 1 });
    world.store.patch(KIND, "coder", "m", { spec: { enabled: true } });
    await world.until(() => injected.hits > 0, MINUTE);
    await world.run(100);
    // Deleting the default passes it to our model, which changes its `updated_at`.
    world.coder.person.call("DELETE", `${MODELS}/${theirs.id}`);
    return { world, ours };
  }

  test("is sent again if it never landed", async () => {
    const { world, ours } = await enable({ type: "hang" });
    byHand(world, { model: "another", is_default: true });
    await world.run(2 * MINUTE);
    expect(world.state(KIND, "m")).toBe("Ready: Applied");
    expect(ours).toMatchObject({ enabled: true, display_name: "m" });
  });

  test("does not undo the disable of an admin who came after it", async () => {
    const { world, ours } = await enable({ type: "hang", afterCommit: true });
    editByHand(world, ours, { enabled: false });
    await world.run(2 * MINUTE);
    expect(world.state(KIND, "m")).toBe("Stalled: DisabledExternally");
    expect(ours).toMatchObject({ enabled: false, display_name: "m" });
  });
});

describe("without unique names", () => {
  test("someone else's model of the same name is neither in the way nor touched", async () => {
    const world = await withProvider();
    const theirs = byHand(world);
    await world.apply(model());
    expect([world.state(KIND, "m"), world.coder.chatModels.length]).toEqual(["Ready: Applied", 2]);
    await world.delete(KIND, "m");
    expect(world.coder.chatModels).toEqual([theirs]);
  });

  test.each([
    ["loses its answer", { type: "lose-answer" }, 1],
    ["lands after its timeout", { type: "commit-late", ms: 20_000 }, 1],
    ["lands after its repeat", { type: "commit-late", ms: 90_000 }, 2],
  ])("a create that %s leaves no twin", async (_, fault, creates) => {
    const world = await withProvider();
    world.coder.inject(CREATE, fault, { times: 1 });
    await world.apply(model());
    await world.run(4 * MINUTE);
    expect(
      world.coder.changes.filter(({ kind, action }) => kind === "chat-model" && action === "create"),
    ).toHaveLength(creates);
    expect(world.coder.chatModels).toMatchObject([
      { id: world.get(KIND, "m").status.modelID, enabled: true },
    ]);
    expect(world.get(KIND, "m").status.records).toHaveLength(1);
  });

  test("a twin that lands just before the object is deleted goes with it", async () => {
    const world = await withProvider();
    world.coder.inject(CREATE, { type: "commit-late", ms: 90_000 }, { times: 1 });
    await world.apply(model());
    await world.until(() => world.coder.chatModels.length === 2, 2 * MINUTE);
    await world.delete(KIND, "m");
    expect([world.get(KIND, "m"), world.coder.chatModels]).toEqual([undefined, []]);
  });

  test("a twin that only the cleanup task gets to see is deleted too", async () => {
    const world = await withProvider();
    world.coder.inject(CREATE, { type: "commit-late", ms: 90_000 }, { times: 1 });
    await world.apply(model());
    await world.until(() => world.coder.chatModels.length === 2, 2 * MINUTE);
    const outage = world.coder.inject({ path: "/chats/models" }, { type: "fail", status: 503 });
    await world.delete(KIND, "m");
    await world.until(() => !world.get(KIND, "m"), 5 * MINUTE);
    outage.remove();
    await world.run(5 * MINUTE);
    expect([world.coder.chatModels, world.store.list("CoderCleanupTask")]).toEqual([[], []]);
  });

  test.each([
    ["is enabled", true],
    ["takes the place of ours", false],
  ])("a model that a person has given our mark stays if it %s", async (_, enabled) => {
    const world = await withModel();
    const { display_name } = JSON.parse(
      world.coder.requests.find(({ method, path }) => method === "POST" && path.endsWith("/models")).body,
    );
    if (!enabled) world.coder.person.call("DELETE", `${MODELS}/${world.coder.chatModels[0].id}`);
    const theirs = byHand(world, { display_name, enabled });
    await world.run(2 * MINUTE);
    await world.delete(KIND, "m");
    expect(world.coder.chatModels).toEqual([theirs]);
  });

  test("an import takes the model with that ID, and Retain leaves it", async () => {
    const world = await withProvider({ allowImports: true });
    const [first, second] = [byHand(world), byHand(world)];
    await world.apply(
      model("m", { deletionPolicy: "Retain" }, { annotations: { "coder.com/import-id": second.id } }),
    );
    await world.delete(KIND, "m");
    expect(world.coder.chatModels).toMatchObject([
      { id: first.id, context_limit: 5 },
      { id: second.id, context_limit: 1000 },
    ]);
  });
});

describe("the default", () => {
  test("that two objects claim stays with one, and passes on when that lets go", async () => {
    const world = await withProvider();
    byHand(world, { model: "theirs" });
    await world.apply(model("a", { default: true }), model("b", { default: true }));
    await expectRest(world);
    const winner = defaultOf(world);
    const loser = winner === "a" ? "b" : "a";
    expect([world.state(KIND, winner), world.state(KIND, loser)]).toEqual([
      "Ready: Applied",
      "Stalled: DefaultConflict",
    ]);
    expect(world.coder.chatModels.map(({ enabled }) => enabled)).toEqual([true, true, true]);
    await world.delete(KIND, winner);
    expect([defaultOf(world), world.state(KIND, loser)]).toEqual([loser, "Ready: Applied"]);
  });

  test("passes from a model whose provider is disabled to one that can run, and stays there", async () => {
    const world = await withProvider();
    const provider = providerManifests().find(({ kind }) => kind === PROVIDER);
    await world.apply(coderObject(PROVIDER, "spare", { ...provider.spec, name: "spare" }));
    await world.apply(model("a", { default: true }));
    await world.apply(model("b", { default: true, providerRef: { name: "spare" } }));
    const seen = () => [defaultOf(world), world.state(KIND, "a"), world.state(KIND, "b")];
    expect(seen()).toEqual(["a", "Ready: Applied", "Stalled: DefaultConflict"]);
    await world.patch(PROVIDER, "anthropic", { spec: { enabled: false } });
    await expectRest(world);
    expect(seen()).toEqual(["b", "Reconciling: ProviderNotReady", "Ready: Applied"]);
    await world.patch(PROVIDER, "anthropic", { spec: { enabled: true } });
    await expectRest(world);
    expect(seen()).toEqual(["b", "Stalled: DefaultConflict", "Ready: Applied"]);
  });

  test("moves from one object to another in one apply", async () => {
    const world = await withProvider();
    await world.apply(model("a", { default: true }), model("b"));
    await world.apply(model("b", { default: true }), model("a", { default: false }));
    expect([defaultOf(world), world.state(KIND, "a"), world.state(KIND, "b")]).toEqual([
      "b",
      "Ready: Applied",
      "Ready: Applied",
    ]);
  });

  test("is not fought over by two namespaces", async () => {
    const world = await withProvider(admitting({ aiProviders: ["anthropic"] }));
    await world.apply(model("a", { default: true }));
    await world.apply(model("b", { default: true, ...SHARED }, TEAM));
    await expectRest(world);
    expect([defaultOf(world), world.state(KIND, "a")]).toEqual(["b", "Stalled: DefaultTaken"]);
    await edit(world, { displayName: "Mine" }, "a");
    await expectRest(world);
    expect([defaultOf(world), world.state(KIND, "b", "team")]).toEqual(["a", "Stalled: DefaultTaken"]);
  });
});

describe("the provider", () => {
  test.each([
    [KIND, "m", PROVIDER, "anthropic"],
    [PROVIDER, "anthropic", KIND, "m"],
  ])("and its model leave nothing when %s goes first", async (first, firstName, second, secondName) => {
    const world = await withModel();
    world.store.delete(first, "coder", firstName, "Background");
    await world.delete(second, secondName);
    expect([world.coder.providers, world.coder.chatModels, world.get(KIND, "m")]).toEqual([
      [],
      [],
      undefined,
    ]);
  });

  test("may be missing while the model is disabled, and is followed when it is made again", async () => {
    const world = await withModel();
    const [{ id }] = world.coder.chatModels;
    await world.delete(PROVIDER, "anthropic");
    await edit(world, { enabled: false });
    expect([world.state(KIND, "m"), world.coder.chatModels[0].enabled]).toEqual([
      "Reconciling: ProviderNotReady",
      false,
    ]);
    await world.apply(...providerManifests());
    expect(world.coder.chatModels).toMatchObject([{ id, ai_provider_id: world.coder.providers[0].id }]);
  });

  test("is named as the cause when it is gone from Coder before its object has noticed", async () => {
    const world = await withProvider();
    const { coder } = world;
    coder.inject({ method: "GET", path: "/ai/providers" }, { type: "fail" });
    coder.person.call("DELETE", `/ai/providers/${coder.providers[0].id}`);
    await world.apply(model());
    expect(world.state(KIND, "m")).toBe("Stalled: ProviderNotReady");
    expect(coder.chatModels).toEqual([]);
  });

  test("must be in the model's Coder", async () => {
    const world = await withProvider();
    const other = world.addCoder("https://other.test");
    await world.apply(...externalPlane({ name: "other", url: "https://other.test", token: other.token }));
    await world.apply(model("m", { controlPlaneRef: { name: "other" } }));
    expect([world.state(KIND, "m"), other.chatModels]).toEqual(["Stalled: ProviderInOtherCoder", []]);
  });

  test("cannot be in a third namespace", async () => {
    const world = await withModel({ providerRef: { name: "anthropic", namespace: "elsewhere" } });
    expect([world.state(KIND, "m"), world.coder.chatModels]).toEqual(["Stalled: InvalidSpec", []]);
  });
});

describe("a tenant's model", () => {
  const stateOf = (world) => [
    world.state(KIND, "m", "team"),
    world.coder.chatModels.map(({ enabled }) => enabled),
  ];

  test("is on the platform's provider only while its entry names that", async () => {
    const world = await withProvider(admitting({}));
    const share = (...aiProviders) =>
      world.patch("CoderControlPlane", "main", { spec: admitting({ aiProviders }) });
    await world.apply(model("m", SHARED, TEAM));
    expect(stateOf(world)).toEqual(["Stalled: NotAdmitted", []]);
    await share("anthropic");
    expect(stateOf(world)).toEqual(["Ready: Applied", [true]]);
    await share("another");
    expect(stateOf(world)).toEqual(["Stalled: NotAdmitted", [false]]);
    await share("anthropic");
    expect(stateOf(world)).toEqual(["Ready: Applied", [true]]);
  });

  test("is not made in an organization that its entry leaves out", async () => {
    const world = await withProvider(admitting({ aiProviders: ["anthropic"], organizations: ["research"] }));
    await world.apply(model("m", SHARED, TEAM));
    expect(stateOf(world)).toEqual(["Stalled: NotAdmitted", []]);
  });

  test.each([
    ["the platform's control plane", SHARED.controlPlaneRef, ["Ready: Applied", [true]]],
    ["its own control plane", { name: "main" }, ["Stalled: ProviderInOtherCoder", []]],
  ])("with its own provider on %s", async (_, controlPlaneRef, expected) => {
    const world = await World.withControlPlane({ spec: admitting({ kinds: [KIND, PROVIDER] }) });
    const manifests = [...externalPlane({ token: world.coder.token }), ...providerManifests()];
    await world.apply(
      ...manifests.map((each) => ({
        ...each,
        metadata: { ...each.metadata, ...TEAM },
        ...(each.kind === PROVIDER && { spec: { ...each.spec, controlPlaneRef } }),
      })),
      model("m", { controlPlaneRef: SHARED.controlPlaneRef }, TEAM),
    );
    await world.run(MINUTE);
    expect(stateOf(world)).toEqual(expected);
  });
});
