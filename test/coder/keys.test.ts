import { describe, expect, test } from "vitest";
import { listProviders } from "../../hooks/ai-provider/api.ts";
import { deleteMCPServer, listMCPServers } from "../../hooks/mcp-server/api.ts";
import {
  createKey,
  deleteKey,
  listJobs,
  listKeyDaemons,
  listKeys,
  lookupKey,
} from "../../hooks/provisioner/api.ts";
import { createProxy } from "../../hooks/workspace-proxy/api.ts";
import { can } from "../../src/coder/api.ts";
import { attempt, CoderError } from "../../src/coder/errors.ts";
import { failure, messageOf, world } from "./world.ts";

describe("provisioner keys", () => {
  test("are created, looked up by secret, listed and deleted by name in any case", async () => {
    const { coder, fake, org } = world();
    const secret = await createKey(coder(), org, { name: "Build", tags: { os: "linux" } });
    const key = await lookupKey(coder(), secret);
    expect(fake.requests.at(-1).token).toBeUndefined();
    expect(secret).toMatch(/^[A-Za-z0-9]{43}$/);
    expect(key).toEqual({
      id: fake.keys[0].id,
      created_at: "2026-01-01T00:00:00.000Z",
      organization: org,
      name: "build",
      tags: { os: "linux" },
    });
    expect(await listKeys(coder(), org)).toEqual([key]);
    expect((await failure(createKey(coder(), org, { name: "BUILD" }))).kind).toBe("conflict");
    expect((await failure(deleteKey(coder(), org, key.id))).kind).toBe("absent");
    await deleteKey(coder(), org, "BUILD");
    expect(await lookupKey(coder(), secret)).toBeUndefined();
    expect((await lookupKey(coder(), await createKey(coder(), org, { name: "build" }))).id).not.toBe(key.id);
  });

  test.each([
    ["", "Name is required"],
    ["é".repeat(33), "Name must be at most 64 characters"],
    ["PSK", "Name cannot be reserved name 'PSK'"],
  ])("cannot be named %j", async (name, message) => {
    const { coder, org } = world();
    expect(await messageOf(createKey(coder(), org, { name }))).toBe(
      `Coder answered 400 about name: ${message}`,
    );
  });

  test("have reserved rows only in the default organization", async () => {
    const { coder, fake, org } = world();
    const other = fake.person.createOrganization("other").id;
    const listed = async (id) => (await listKeyDaemons(coder(), id)).map(({ key }) => key.name);
    expect([await listed(org), await listed(other)]).toEqual([
      ["built-in", "user-auth", "psk"],
      ["user-auth"],
    ]);
    expect((await failure(deleteKey(coder(), org, "psk"))).detail).toBe("rejected");
    expect((await failure(deleteKey(coder(), other, "psk"))).kind).toBe("absent");
  });

  test("are not looked up by a secret of the wrong length", async () => {
    const { coder, fake } = world();
    expect(await lookupKey(coder(), "short")).toBeUndefined();
    expect(fake.requests).toEqual([]);
  });

  test("need the licence after the token and the organization, except for a lookup", async () => {
    const { coder, fake, org } = world({ licensed: false });
    const { secret } = fake.person.createKey("k");
    for (const call of [listKeys, listKeyDaemons, deleteKey, createKey]) {
      expect((await failure(call(coder(), org, "k"))).kind).toBe("unlicensed");
    }
    expect((await failure(listKeys(coder({ token: "wrong" }), org))).status).toBe(401);
    expect((await failure(listKeys(coder(), "unknown"))).kind).toBe("absent");
    expect((await lookupKey(coder(), secret)).name).toBe("k");
    expect([
      await listJobs(coder(), org, "pending"),
      await listProviders(coder()),
      await listMCPServers(coder(), org),
    ]).toEqual([[], [], []]);
  });

  test("show a daemon until 3 minutes after it was last seen", async () => {
    const { coder, fake, clock, org } = world();
    const key = fake.person.createKey("k");
    const [running, stopped] = ["running", "stopped"].map((name) =>
      fake.person.connectDaemon(key.secret, { name }),
    );
    const beating = fake.person.connectDaemon(key.secret, { name: "beating", manualHeartbeats: true });
    const seen = async () =>
      (await listKeyDaemons(coder(), org)).flatMap(({ daemons }) => daemons.map(({ name }) => name));
    stopped.stop();
    await clock.run(180_000);
    expect(await seen()).toEqual(["running", "stopped", "beating"]);
    beating.heartbeat();
    await clock.run(1);
    expect(await seen()).toEqual([running.name, "beating"]);
    fake.person.deleteKey(key);
    fake.person.createKey("k");
    expect(await seen()).toEqual([]);
    expect(fake.person.connectDaemon(key.secret)).toBeUndefined();
  });
});

test.each([
  // Keys listed, key deleted, jobs listed, proxy created, providers listed, MCP server deleted.
  ["owner", [1, "ok", 0, "ok", 0, "ok"]],
  ["template-admin", [1, "ok", 404, 500, 403, 404]],
  ["organization-admin", [1, "ok", 0, 500, 403, "ok"]],
  ["organization-template-admin", [1, "ok", 0, 500, 403, 404]],
  ["member", [1, 500, 404, 500, 403, 404]],
  ["auditor", [0, 404, 404, 500, 403, 404]],
  ["user-admin", [0, 404, 404, 500, 403, 404]],
  ["outsider", [404, 404, 404, 500, 403, 404]],
])("the role %s gets Coder's answers, and the permission check agrees", async (role, expected) => {
  const { as, fake, org } = world();
  fake.person.createKey("k");
  const server = fake.person.createMCPServer("m");
  const coder = as(role);
  const calls = [
    ["read", "provisioner_daemon", () => listKeys(coder, org)],
    ["delete", "provisioner_daemon", () => deleteKey(coder, org, "k")],
    ["read", "provisioner_jobs", () => listJobs(coder, org, "pending")],
    ["create", "workspace_proxy", () => createProxy(coder, { name: "p" })],
    ["read", "ai_provider", () => listProviders(coder)],
    ["delete", "mcp_server_config", () => deleteMCPServer(coder, org, server.id)],
  ] as const;
  const [answers, allowed] = [[], []];
  for (const [action, resourceType, call] of calls) {
    const result = await attempt<any>(call());
    answers.push(result instanceof CoderError ? result.status : (result?.length ?? "ok"));
    // These two belong to the deployment. Scoped to their organization, its admins are told yes to any type.
    const organizationID = ["workspace_proxy", "ai_provider"].includes(resourceType) ? undefined : org;
    allowed.push((await can(coder, { it: { action, resourceType, organizationID } })).it);
  }
  expect(answers).toEqual(expected);
  expect(allowed).toEqual(
    expected.map((answer, at) => (at === 0 ? answer === 1 : answer === "ok" || answer === 0)),
  );
});

describe("the job queue", () => {
  test("is listed by status, newest first, with Coder's own tags and past the default limit", async () => {
    const { coder, fake, raw, org } = world();
    const jobs = Array.from({ length: 60 }, () => fake.person.queueJob({ tags: { os: "linux" } }));
    fake.person.startJob(jobs[0]);
    fake.person.finishJob(jobs[1]);
    const pending = await listJobs(coder(), org, "pending");
    expect(pending.map(({ id }) => id)).toEqual(
      jobs
        .slice(2)
        .map(({ id }) => id)
        .reverse(),
    );
    expect(pending[0].tags).toEqual({ os: "linux", scope: "organization", owner: "" });
    expect(await listJobs(coder(), org, "running")).toMatchObject([{ id: jobs[0].id }]);
    expect(raw("GET", `/organizations/${org}/provisionerjobs`).json).toHaveLength(50);
  });

  test("filters by contained tags, counts across organizations and refuses unknown parameters", () => {
    const { fake, raw } = world();
    fake.person.queueJob({ organization: fake.person.createOrganization("other").id });
    fake.person.queueJob();
    const { id } = fake.person.queueJob({ tags: { os: "linux", gpu: "yes" } });
    const list = (query) =>
      raw("GET", `/organizations/default/provisionerjobs?${new URLSearchParams(query)}`);
    expect(list({ tags: '{"os":"linux"}' }).json).toMatchObject([{ id, queue_size: 3 }]);
    expect(list({ offset: "1" }).json.message).toBe("Invalid query parameters.");
  });
});
