import { getEventListeners } from "node:events";
import { describe, expect, test } from "vitest";
import { NeedsFreshRead } from "../../src/coder/errors.ts";
import { failure, messageOf, world } from "./world.ts";

const names = (keys) => keys.map((key) => key.name);

describe("a hook call's budget", () => {
  test("starts no write in its last 3 s, and no read after its end", async () => {
    const { gateway, target, clock, fake, org } = world();
    const call = gateway.begin();
    const coder = call.connect(target);
    await clock.run(5000);
    expect([clock.now() - call.startedAt, call.remainingMs()]).toEqual([5000, 3000]);
    await coder.createKey(org, { name: "in-time" });
    await clock.run(1);
    const tooLate = { detail: "out-of-time", mayHaveLanded: false };
    expect(await failure(coder.createKey(org, { name: "late" }))).toMatchObject(tooLate);
    expect(names(await coder.listKeys(org))).toEqual(["in-time"]);
    await clock.run(2999);
    expect(await failure(coder.buildInfo())).toMatchObject(tooLate);
    expect(fake.requests).toHaveLength(2);
  });

  test.each([
    ["a read", 0, (coder) => coder.buildInfo(), 4000, "timeout", false],
    ["a late read", 6500, (coder) => coder.buildInfo(), 1500, "out-of-time", false],
    ["a write", 0, (coder) => coder.deleteProxy("p"), 4000, "timeout", true],
    ["a late write", 4500, (coder) => coder.deleteProxy("p"), 3500, "timeout", true],
  ])("ends %s that hangs", async (_name, afterMs, act, ms, detail, mayHaveLanded) => {
    const { coder, clock, fake, timed } = world();
    fake.inject({}, { type: "hang" });
    const client = coder();
    await clock.run(afterMs);
    const message = "Coder did not answer in time";
    expect(await timed(act(client))).toMatchObject({ ms, result: { detail, mayHaveLanded, message } });
  });

  test("caps one client's reads with withinMs, without blaming Coder", async () => {
    const { coder, timed, org } = world({ latencyMs: 1000 });
    const hurried = coder({}, { withinMs: 500 });
    expect(await timed(hurried.listKeys(org))).toMatchObject({ ms: 500, result: { detail: "out-of-time" } });
    expect((await timed(hurried.createKey(org, { name: "k" }))).result).toHaveLength(43);
  });

  test("sends nothing once its caller has hung up", async () => {
    const { gateway, target, fake, org } = world();
    const coder = gateway.begin({ signal: AbortSignal.abort() }).connect(target);
    for (const call of [() => coder.listKeys(org), () => coder.deleteKey(org, "k")]) {
      expect(await failure(call())).toMatchObject({ detail: "aborted", mayHaveLanded: false });
    }
    expect(fake.requests).toEqual([]);
  });

  test("leaves no listener on the caller's signal", async () => {
    const { gateway, target, timed, org } = world({ latencyMs: 10 });
    const { signal } = new AbortController();
    const coder = gateway.begin({ signal }).connect(target);
    await timed(Promise.all([coder.listKeys(org), coder.createKey(org, { name: "k" })]));
    expect(getEventListeners(signal, "abort")).toEqual([]);
  });
});

describe("fresh reads", () => {
  test("are remembered within a call until it writes, and never for a later call", async () => {
    const { coder, fake, org } = world();
    const client = coder();
    await client.listKeys(org);
    await client.can({ keys: { action: "read", resourceType: "provisioner_daemon" } });
    fake.person.createKey("theirs");
    expect(await client.listKeys(org)).toEqual([]);
    await client.createKey(org, { name: "ours" });
    expect(names(await client.listKeys(org))).toEqual(["theirs", "ours"]);
    fake.person.createKey("later");
    expect(await coder().listKeys(org)).toHaveLength(3);
  });

  test("do not use one that started while the call's write was under way", async () => {
    const { coder, fake, timed, clock, org } = world();
    fake.inject({ method: "POST" }, { type: "commit-late", ms: 100 });
    const client = coder();
    const write = client.createKey(org, { name: "k" });
    await clock.run(50);
    expect(await client.listKeys(org)).toEqual([]);
    await timed(write);
    expect(names(await client.listKeys(org))).toEqual(["k"]);
  });

  test("wait out an older read, then share one follow-up", async () => {
    const { coder, fake, timed, org } = world();
    fake.inject({}, { type: "slow", ms: 100 });
    const older = coder().listKeys(org);
    fake.person.createKey("k");
    const newer = Array.from({ length: 20 }, () => coder().listKeys(org));
    const { result, ms } = await timed(Promise.all([older, ...newer]));
    expect(result.map(names)).toEqual([[], ...newer.map(() => ["k"])]);
    expect([ms, fake.requests.length]).toEqual([200, 2]);
  });

  test("survive the abort of the call that started them", async () => {
    const { gateway, target, coder, timed, fake, org } = world({ latencyMs: 50 });
    const starter = new AbortController();
    const [first, second] = [gateway.begin(starter).connect(target), coder()];
    const reads = [failure(first.listKeys(org)), second.listKeys(org)];
    starter.abort();
    expect(await reads[0]).toMatchObject({ detail: "aborted" });
    expect((await timed(reads[1])).result).toEqual([]);
    expect(fake.requests).toHaveLength(1);
  });

  test("send no follow-up for a waiter whose time ran out", async () => {
    const { coder, timed, fake, clock, org } = world({ latencyMs: 400 });
    void coder().listKeys(org);
    const waiter = await timed(coder({}, { withinMs: 300 }).listKeys(org));
    expect(waiter).toMatchObject({ ms: 300, result: { detail: "out-of-time" } });
    await clock.run(5000);
    expect(fake.requests).toHaveLength(1);
  });

  test("scrub a shared error of each caller's own secrets", async () => {
    const { coder, fake, org } = world();
    fake.inject({}, { type: "fail", message: "bad alpha" });
    const clients = [coder(), coder({ redact: ["alpha"] })];
    const messages = await Promise.all(clients.map((client) => messageOf(client.listKeys(org))));
    expect(messages).toEqual(["Coder answered 500: bad alpha", "Coder answered 500: bad [REDACTED]"]);
    expect(fake.requests).toHaveLength(1);
  });

  test("pass a transport's bug to the caller, and recover", async () => {
    const { coder, fake, org } = world();
    fake.inject({}, { type: "before", run: () => JSON.parse("{") }, { times: 1 });
    await expect(coder().listKeys(org)).rejects.toThrow(SyntaxError);
    expect(await coder().listKeys(org)).toEqual([]);
  });
});

describe("recent reads", () => {
  const recent = { recent: true };

  test("use an answer for 30 s, or until a fresh read replaces it", async () => {
    const { coder, fake, clock, org } = world();
    await coder().listKeys(org);
    fake.person.createKey("a");
    await clock.run(30_000);
    expect(await coder({}, recent).listKeys(org)).toEqual([]);
    await clock.run(1);
    expect(await coder({}, recent).listKeys(org)).toHaveLength(1);
    fake.person.createKey("b");
    await coder().listKeys(org);
    expect(await coder({}, recent).listKeys(org)).toHaveLength(2);
    expect(fake.requests).toHaveLength(3);
  });

  test("remember errors too", async () => {
    const { coder, fake } = world();
    await failure(coder().organization("late"));
    fake.person.createOrganization("late");
    expect((await failure(coder({}, recent).organization("late"))).kind).toBe("absent");
  });

  test("see their own call's write", async () => {
    const { gateway, target, org } = world();
    const call = gateway.begin();
    await call.connect(target).listKeys(org);
    await call.connect(target).createKey(org, { name: "k" });
    expect(await call.connect(target, recent).listKeys(org)).toHaveLength(1);
  });

  test("allow no write", async () => {
    const { coder, fake, org } = world();
    await expect(coder({}, recent).createKey(org, { name: "k" })).rejects.toThrow(NeedsFreshRead);
    expect(fake.requests).toEqual([]);
  });

  test.each([
    ["control plane", { key: "other" }],
    ["token", { token: "other" }],
    ["URL", { url: "https://coder.test/other" }],
    ["CA", { trust: { caBundle: "other" } }],
    ["server name", { trust: { serverName: "other" } }],
  ])("are not shared with another %s", async (_name, other) => {
    const { coder, fake, org } = world();
    await coder().listKeys(org);
    await Promise.allSettled([coder(other, recent).listKeys(org)]);
    expect(fake.requests).toHaveLength(2);
  });

  test("are not shared between secrets or between permission checks", async () => {
    const { coder, fake, org } = world();
    const client = coder({ token: fake.person.issueToken({ role: "member" }) }, recent);
    for (const key of [fake.person.createKey("a"), fake.person.createKey("b")]) {
      expect((await client.lookupKey(key.secret)).id).toBe(key.id);
    }
    const can = (action) =>
      client.can({ it: { action, resourceType: "provisioner_daemon", organizationID: org } });
    expect([await can("read"), await can("delete")]).toEqual([{ it: true }, { it: false }]);
  });
});

test("each request is reported under its route's template", async () => {
  const events = [];
  const { coder, timed, org } = world({ latencyMs: 5, gateway: { onCall: (event) => events.push(event) } });
  await timed(coder().createKey(org, { name: "k" }));
  await timed(coder().deleteKey(org, "other"));
  await timed(coder().createKey(org, { name: "" }));
  expect(events).toEqual([
    { route: "POST /organizations/{org}/provisionerkeys", outcome: "ok", ms: 10 },
    { route: "DELETE /organizations/{org}/provisionerkeys/{name}", outcome: "absent", ms: 10 },
    { route: "POST /organizations/{org}/provisionerkeys", outcome: "rejected", ms: 10 },
  ]);
});
