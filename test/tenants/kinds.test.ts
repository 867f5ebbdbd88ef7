import { describe, expect, test } from "vitest";
import { hooks } from "../../src/main.ts";
import { keySecret, OPT_IN } from "../ai-provider/common/stage.ts";
import { subject as provider } from "../ai-provider/subject.ts";
import { subject as server } from "../mcp-server/subject.ts";
import { coderObject } from "../support/manifests.ts";
import { MINUTE } from "../support/world.ts";
import { aboutResources, asTenant, ENTRY, setTenants, sharedWorld, stateOf, TEAM } from "./support.ts";

const proxy = {
  kind: "CoderWorkspaceProxy",
  manifest: (spec, metadata) => coderObject("CoderWorkspaceProxy", "it", { ...spec }, metadata),
  things: (coder) => coder.proxies,
  makeByHand: (coder) => coder.person.createProxy("it"),
};

const entryFor = ({ kind }, more = {}) => ({ namespaces: [TEAM], kinds: [kind], ...more });

async function start(subject, tenants, planeSpec = {}) {
  const world = await sharedWorld(tenants, { ...OPT_IN, ...planeSpec });
  await world.apply(asTenant(keySecret()));
  const create = (metadata) => world.apply(asTenant(subject.manifest({}, metadata)));
  return {
    world,
    create,
    things: () => subject.things(world.coder),
    state: () => stateOf(world, subject.kind, "it"),
  };
}

test("Every kind that names a control plane says what it claims as a tenant", () => {
  const dependents = hooks.filter((hook) => hook.resource?.spec.properties?.controlPlaneRef);
  expect(dependents.length).toBeGreaterThan(3);
  expect(dependents.filter(({ claim }) => !claim).map(({ resource }) => resource.kind)).toEqual([]);
});

describe.for([proxy, provider, server])("A tenant's $kind", (subject) => {
  test("is admitted only by name in kinds, and is deleted with its object", async () => {
    const { world, create, things, state } = await start(subject, [{ ...ENTRY, anyTags: true }]);
    const { sent } = await world.during(create);
    expect(state()).toBe("Stalled: NotAdmitted");
    expect(aboutResources(sent)).toEqual([]);
    await setTenants(world, [entryFor(subject)]);
    expect(state()).toMatch(/^Ready/);
    expect(things()).toHaveLength(1);
    await world.delete(subject.kind, "it", { namespace: TEAM });
    await world.until(() => !world.get(subject.kind, "it", TEAM), MINUTE);
    expect(things()).toEqual([]);
  });

  test("imports only if its own entry allows that", async () => {
    const { world, create, things, state } = await start(subject, [entryFor(subject)], {
      allowImports: true,
    });
    const { id } = subject.makeByHand(world.coder);
    await create({ annotations: { "coder.com/import-id": id } });
    expect(state()).toBe("Stalled: ImportNotAllowed");
    expect(world.condition(subject.kind, "it", "Ready", TEAM).message).toContain("spec.tenants");
    await setTenants(world, [entryFor(subject, { allowImports: true })]);
    await world.run(MINUTE);
    expect(state()).toMatch(/^Ready/);
    expect(things().map((each) => each.id)).toEqual([id]);
  });
});

test("A proxy is deregistered when its admission is withdrawn", async () => {
  const { world, create, things, state } = await start(proxy, [entryFor(proxy)]);
  await create();
  await setTenants(world, []);
  expect(state()).toBe("Stalled: NotAdmitted");
  expect(things()).toEqual([]);
});

test.for([provider, server])(
  "A $kind is disabled while its admission is withdrawn, and never deleted",
  async (subject) => {
    const { world, create, things, state } = await start(subject, [entryFor(subject)]);
    await create();
    await setTenants(world, []);
    await world.run(120 * MINUTE);
    expect(state()).toBe("Stalled: NotAdmitted");
    expect(things().map((each) => subject.view(each).enabled)).toEqual([false]);
    await setTenants(world, [entryFor(subject)]);
    expect(state()).toMatch(/^Ready/);
    expect(things().map((each) => subject.view(each).enabled)).toEqual([true]);
  },
);

test("An MCP server is admitted only to the entry's organizations", async () => {
  const { create, state } = await start(server, [entryFor(server, { organizations: ["red"] })]);
  await create();
  expect(state()).toBe("Stalled: NotAdmitted");
});

test("a token that a tenant puts into its Secret is no proof that it made that proxy", async () => {
  const { world, create } = await start(proxy, [entryFor(proxy)]);
  const { coder } = world;
  coder.inject({ method: "POST", path: "/workspaceproxies" }, { type: "reset" }, { times: 1 });
  await create();
  const theirs = proxy.makeByHand(coder);
  const { metadata, status } = world.get(proxy.kind, "it", TEAM);
  const [{ attempt, coderURL }] = status.records;
  await world.apply({
    apiVersion: "v1",
    kind: "Secret",
    metadata: {
      name: "it-proxy-token",
      namespace: TEAM,
      labels: { "controller-uid": metadata.uid },
      annotations: { "coder.com/owner-uid": metadata.uid, "coder.com/attempt": `${attempt}` },
    },
    data: { token: btoa(theirs.secret), "token-url": btoa(coderURL) },
  });
  await world.run(5 * MINUTE);
  await world.delete(proxy.kind, "it", { namespace: TEAM });
  await world.run(15 * MINUTE);
  expect(coder.proxies).toEqual([theirs]);
});
