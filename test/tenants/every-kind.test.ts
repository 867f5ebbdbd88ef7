// What holds for a tenant of any of the seven kinds.
import { describe, expect, test } from "vitest";
import { hooks } from "../../src/main.ts";
import { keySecret, OPT_IN } from "../ai-provider/common/stage.ts";
import { subject as provider } from "../ai-provider/subject.ts";
import { ALLOWED, gatewayKey } from "../gateway-key/support.ts";
import { subject as server } from "../mcp-server/subject.ts";
import { coderObject, externalPlane } from "../support/manifests.ts";
import { MINUTE } from "../support/world.ts";
import { template } from "../template/support.ts";
import { asTenant, POOL, setTenants, SHARED, sharedWorld, stateOf, TEAM, teamPool } from "./support.ts";

const model = coderObject("CoderChatModel", "m", {
  providerRef: { name: "it", namespace: "coder" },
  model: "m",
  contextLimit: 1000,
});
const SUBJECTS = [
  [teamPool(), "keys"],
  [coderObject("CoderWorkspaceProxy", "it", {}), "proxies"],
  [gatewayKey({ gateway: {} }), "gatewayKeys"],
  [provider.manifest(), "providers"],
  [server.manifest(), "mcpServers"],
  [model, "chatModels"],
  [template({ deletionPolicy: "Delete" }), "templates"],
].map(([manifest, table]) => ({ kind: manifest.kind, manifest: asTenant(manifest), table }));

const admitting = (kind) => [{ namespaces: [TEAM], kinds: [kind], anyTags: true, aiProviders: ["it"] }];

async function start({ kind, manifest, table }, tenants = admitting(kind)) {
  const world = await sharedWorld(tenants, { ...OPT_IN, ...ALLOWED });
  if (kind === model.kind) await world.apply(keySecret(), provider.manifest());
  await world.apply(asTenant(keySecret()), manifest);
  await world.run();
  return {
    world,
    state: () => stateOf(world, kind, manifest.metadata.name),
    things: () => world.coder[table].filter(({ deleted }) => !deleted),
  };
}

describe.for(SUBJECTS)("A tenant's $kind", (subject) => {
  const { kind, manifest } = subject;
  const { name } = manifest.metadata;

  test("that is not admitted has the same status as one whose control plane does not exist", async () => {
    const { world, state, things } = await start(subject, [{ namespaces: ["search"], kinds: [kind] }]);
    const shown = () =>
      JSON.stringify(world.get(kind, name, TEAM).status).replaceAll(/"\d{4}-[^"]*Z"/g, "time");
    const existing = shown();
    expect([state(), things()]).toEqual(["Stalled: NotAdmitted", []]);
    await world.delete(kind, name, { namespace: TEAM });
    await world.apply({
      ...manifest,
      spec: { ...manifest.spec, controlPlaneRef: { ...SHARED, name: "none" } },
    });
    expect(shown().replaceAll("coder/none", "coder/main")).toBe(existing);
  });

  test("works again when a withdrawn admission returns, and is cleaned up with its namespace", async () => {
    const { world, state, things } = await start(subject);
    expect(state()).toMatch(/^Ready/);
    expect(world.get("CoderControlPlane", "main").status.tenants).toEqual([
      { namespace: TEAM, kinds: [kind] },
    ]);
    await setTenants(world, []);
    await world.run(6 * MINUTE);
    expect(state()).toBe("Stalled: NotAdmitted");
    const working = things().filter((thing) => (thing.config ?? thing).enabled !== false);
    expect(working).toHaveLength(kind === "CoderTemplate" ? 1 : 0);

    await setTenants(world, admitting(kind));
    await world.run(MINUTE);
    expect([state().split(":")[0], things().length]).toEqual(["Ready", 1]);
    await world.delete("Namespace", TEAM);
    await world.until(() => things().length === 0, 7 * MINUTE);
  });
});

test("A gateway is stopped, and has its time to finish, before a withdrawal revokes its key", async () => {
  const { world, things } = await start(SUBJECTS.find(({ table }) => table === "gatewayKeys"));
  world.busyMs = 5 * MINUTE;
  await setTenants(world, []);
  await world.run(4 * MINUTE);
  expect([world.pods.list(TEAM).map(({ phase }) => phase), things().length]).toEqual([["terminating"], 1]);
  await world.until(() => things().length === 0, 2 * MINUTE);
  expect(world.pods.list(TEAM)).toEqual([]);
});

test("A control plane that is made again revokes an earlier key once it has admitted its namespace", async () => {
  const { world, state, things } = await start(SUBJECTS[0]);
  await world.delete("CoderControlPlane", "main");
  await world.run(2 * MINUTE);
  await world.apply(...externalPlane({ token: world.coder.token }));
  await world.run(MINUTE);
  expect([state(), things().length]).toEqual(["Stalled: NotAdmitted", 1]);
  await setTenants(world, admitting(POOL));
  await world.until(() => state() === "Ready: Running", 5 * MINUTE);
  await setTenants(world, []);
  await world.until(() => things().length === 0, 5 * MINUTE);
});

// A claim without an organization passes every entry's list of organizations.
test.each(hooks.filter((hook) => hook.external?.permission?.inOrganization))(
  "a $resource.kind names its organization in its claim, even if its spec is invalid",
  ({ resource, claim }) => {
    expect(claim(coderObject(resource.kind, "it", {})).organizationName).toBeTypeOf("string");
  },
);
