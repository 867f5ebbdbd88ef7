import { describe, expect, test } from "vitest";
import { createKey, deleteKey, listKeys } from "../../hooks/provisioner/api.ts";
import { listProxies } from "../../hooks/workspace-proxy/api.ts";
import { buildInfo } from "../../src/coder/api.ts";
import { CoderGateway } from "../../src/coder/gateway.ts";
import { tagRequests } from "../fake-coder/index.ts";
import { failure, world } from "./world.ts";

describe("a create under a fault", () => {
  test.each([
    [{ type: "fail" }, "answered", 0],
    [{ type: "fail", afterCommit: true }, "answered", 1],
    [{ type: "rate-limit" }, "answered", 0],
    [{ type: "hang" }, "timeout", 0],
    [{ type: "hang", afterCommit: true }, "timeout", 1],
    [{ type: "slow", ms: 5000 }, "timeout", 1],
    [{ type: "lose-answer" }, "reset", 1],
    [{ type: "reset" }, "reset", 0],
    [{ type: "html" }, "not-coder", 0],
    [{ type: "html", afterCommit: true }, "not-coder", 1],
    [{ type: "foreign-404" }, "not-coder", 0],
    [{ type: "redirect" }, "not-coder", 0],
    [{ type: "rewrite", change: () => ({}) }, "not-coder", 1],
    [{ type: "down" }, "unreachable", 0],
  ])("%j ends as %s with %d keys, and never denies one", async (fault, detail, keys) => {
    const { coder, fake, timed, org } = world({ latencyMs: 10 });
    fake.inject({}, fault as any);
    const { result } = await timed(createKey(coder(), org, { name: "k" }));
    expect([result.detail, fake.keys.length]).toEqual([detail, keys]);
    expect(result.mayHaveLanded || keys === 0).toBe(true);
  });

  test.each([false, true])("can land after its caller gave up (reset: %s)", async (reset) => {
    const { coder, fake, timed, clock, org } = world();
    fake.inject({}, { type: "commit-late", ms: 20_000, reset });
    const { result, ms } = await timed(createKey(coder(), org, { name: "k" }));
    await clock.run(19_999 - ms);
    expect([result.detail, fake.keys.length]).toEqual([reset ? "reset" : "timeout", 0]);
    await clock.run(1);
    expect(fake.keys).toHaveLength(1);
  });
});

test("faults strike by matcher and count, and the chooser gets the rest", async () => {
  const { coder, fake, org } = world();
  const injection = fake.inject({ method: "GET", path: /keys$/ }, { type: "fail" }, { skip: 1, times: 2 });
  fake.chooseFault = ({ path }) => (path === "/buildinfo" ? { type: "html" } : undefined);
  for (let i = 0; i < 4; i++) await Promise.allSettled([listKeys(coder(), org)]);
  await failure(buildInfo(coder()));
  fake.heal();
  await buildInfo(coder());
  expect(fake.requests.map(({ status }) => status)).toEqual([200, 500, 500, 200, 502, 200]);
  expect(injection.hits).toBe(2);
});

test("a list can be filtered", async () => {
  const { coder, fake, org } = world();
  for (const name of ["hidden", "shown"]) fake.person.createKey(name);
  fake.inject({}, { type: "filtered-list", keep: ({ name }) => name === "shown" });
  expect(await listKeys(coder(), org)).toMatchObject([{ name: "shown" }]);
  expect(await listProxies(coder())).toEqual([]);
});

test("the audit shows which caller deleted whose key in a race", async () => {
  const heard = [];
  const { fake, transport, clock, target, org } = world({ onChange: (change) => heard.push(change) });
  const { signal } = new AbortController();
  const tagged = tagRequests(transport, (request) => (request.signal === signal ? "object-a" : undefined));
  const coder = new CoderGateway({ transport: tagged, clock, random: () => 0.5 })
    .begin({ signal })
    .connect(target);
  await createKey(coder, org, { name: "k" });
  const swap = () => (fake.person.deleteKey(fake.keys[0]), fake.person.createKey("k"));
  fake.inject({ method: "DELETE" }, { type: "before", run: swap });
  await deleteKey(coder, org, "k");
  expect(fake.changes).toMatchObject([
    { action: "create", kind: "key", by: "client", token: fake.token, caller: "object-a" },
    { action: "delete", by: "person", thing: { madeBy: "client", caller: "object-a" } },
    { action: "create", by: "person" },
    { action: "delete", by: "client", caller: "object-a", thing: { madeBy: "person" } },
  ]);
  expect(heard).toEqual(fake.changes);
});

test("every secret is known to the fake, and no read gives one or tells who made a thing", () => {
  const { fake, raw } = world();
  const key = fake.person.createKey("k");
  fake.person.connectDaemon(key.secret);
  fake.person.queueJob();
  const proxy = fake.person.createProxy("p");
  fake.person.createProvider("llm", { api_keys: ["provider-api-key"] });
  fake.person.createMCPServer("m", {
    auth_type: "custom_headers",
    custom_headers: { "X-Key": "header-value" },
  });
  const secrets = [fake.token, key.secret, proxy.secret, "provider-api-key", "header-value"];
  expect([...fake.secrets]).toEqual(expect.arrayContaining(secrets));
  const scoped = ["provisionerkeys", "provisionerkeys/daemons", "provisionerjobs", "mcp-servers"];
  const paths = [
    "/workspaceproxies",
    "/ai/providers",
    "/users/me",
    "/users/me/keys/tokens",
    "/organizations",
  ];
  for (const path of [...paths, ...scoped.map((name) => `/organizations/default/${name}`)]) {
    const { status, text } = raw("GET", path);
    expect([status, [...fake.secrets, "madeBy"].filter((secret) => text.includes(secret))]).toEqual([
      200,
      [],
    ]);
  }
});

test("the same seed gives the same IDs and secrets", () => {
  const [first, second] = [world(), world()].map(({ fake }) => fake.person.createKey("k"));
  expect(first).toEqual(second);
});

test("the request log can be switched off, and an unknown origin is unreachable", async () => {
  const { coder, fake } = world({ logRequests: false });
  await buildInfo(coder());
  expect(fake.requests).toEqual([]);
  expect((await failure(buildInfo(coder({ url: "https://other.test" })))).detail).toBe("unreachable");
});
