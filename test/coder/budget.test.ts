import { getEventListeners } from "node:events";
import { describe, expect, test } from "vitest";
import { createKey, deleteKey, listKeys, lookupKey } from "../../hooks/provisioner/api.ts";
import { deleteProxy } from "../../hooks/workspace-proxy/api.ts";
import { buildInfo, can, getOrganization } from "../../src/coder/api.ts";
import { NeedsFreshRead } from "../../src/coder/errors.ts";
import { failure, messageOf, world } from "./world.ts";

const names = (keys) => keys.map((key) => key.name);

describe("a hook call's budget", () => {
  test("starts no write in its last 4 s, and no read after its end", async () => {
    const { gateway, target, clock, fake, org } = world();
    const coder = gateway.begin().connect(target);
    await clock.run(24_000);
    await createKey(coder, org, { name: "in-time" });
    await clock.run(1);
    const tooLate = { detail: "out-of-time", mayHaveLanded: false };
    expect(await failure(createKey(coder, org, { name: "late" }))).toMatchObject(tooLate);
    expect(names(await listKeys(coder, org))).toEqual(["in-time"]);
    await clock.run(3999);
    expect(await failure(buildInfo(coder))).toMatchObject(tooLate);
    expect(fake.requests).toHaveLength(2);
  });

  test.each([
    ["a read", 0, (coder) => buildInfo(coder), 4000, "timeout", false],
    ["a late read", 26_500, (coder) => buildInfo(coder), 1500, "out-of-time", false],
    ["a write", 0, (coder) => deleteProxy(coder, "p"), 4000, "timeout", true],
    ["the last write", 24_000, (coder) => deleteProxy(coder, "p"), 4000, "timeout", true],
  ])("ends %s that hangs", async (_name, afterMs, act, ms, detail, mayHaveLanded) => {
    const { coder, clock, fake, timed } = world();
    fake.inject({}, { type: "hang" });
    const client = coder();
    await clock.run(afterMs);
    const message = "Coder did not answer in time";
    expect(await timed(act(client))).toMatchObject({ ms, result: { detail, mayHaveLanded, message } });
  });

  test("has room for seven requests in a row, each just short of the timeout", async () => {
    const { coder, fake, timed, org } = world();
    fake.inject({}, { type: "slow", ms: 3999 });
    const client = coder();
    for (const name of "abcdefg")
      expect((await timed(createKey(client, org, { name }))).result).toHaveLength(43);
    expect((await timed(createKey(client, org, { name: "h" }))).result.detail).toBe("out-of-time");
  });

  test("sends nothing once its caller has hung up", async () => {
    const { gateway, target, fake, org } = world();
    const coder = gateway.begin({ signal: AbortSignal.abort() }).connect(target);
    for (const call of [() => listKeys(coder, org), () => deleteKey(coder, org, "k")]) {
      expect(await failure(call())).toMatchObject({ detail: "aborted", mayHaveLanded: false });
    }
    expect(fake.requests).toEqual([]);
  });

  test("leaves no listener on the caller's signal", async () => {
    const { gateway, target, timed, org } = world({ latencyMs: 10 });
    const { signal } = new AbortController();
    const coder = gateway.begin({ signal }).connect(target);
    await timed(Promise.all([listKeys(coder, org), createKey(coder, org, { name: "k" })]));
    expect(getEventListeners(signal, "abort")).toEqual([]);
  });
});

describe("fresh reads", () => {
  test("are remembered within a call until it writes, and never for a later call", async () => {
    const { coder, fake, org } = world();
    const client = coder();
    await listKeys(client, org);
    await can(client, { keys: { action: "read", resourceType: "provisioner_daemon" } });
    fake.person.createKey("theirs");
    expect(await listKeys(client, org)).toEqual([]);
    await createKey(client, org, { name: "ours" });
    expect(names(await listKeys(client, org))).toEqual(["theirs", "ours"]);
    fake.person.createKey("later");
    expect(await listKeys(coder(), org)).toHaveLength(3);
  });

  test("do not use one that started while the call's write was under way", async () => {
    const { coder, fake, timed, clock, org } = world();
    fake.inject({ method: "POST" }, { type: "commit-late", ms: 100 });
    const client = coder();
    const write = createKey(client, org, { name: "k" });
    await clock.run(50);
    expect(await listKeys(client, org)).toEqual([]);
    await timed(write);
    expect(names(await listKeys(client, org))).toEqual(["k"]);
  });

  test("neither use an older read nor wait for it, and share one request past a burst of eight", async () => {
    const { coder, fake, timed, org } = world();
    fake.inject({}, { type: "slow", ms: 100 });
    const older = listKeys(coder(), org);
    fake.person.createKey("k");
    const newer = Array.from({ length: 20 }, () => listKeys(coder(), org));
    expect((await timed(newer[0])).ms).toBe(100);
    const { result } = await timed(Promise.all([older, ...newer]));
    expect(result.map(names)).toEqual([[], ...newer.map(() => ["k"])]);
    expect(fake.requests).toHaveLength(9);
  });

  test("survive the abort of the call that started them", async () => {
    const { gateway, target, coder, timed, fake, org } = world({ latencyMs: 50 });
    const starter = new AbortController();
    const [first, second] = [gateway.begin(starter).connect(target), coder()];
    const reads = [failure(listKeys(first, org)), listKeys(second, org)];
    starter.abort();
    expect(await reads[0]).toMatchObject({ detail: "aborted" });
    expect((await timed(reads[1])).result).toEqual([]);
    expect(fake.requests).toHaveLength(1);
  });

  test("go on for other callers when the time of the call that started them runs out", async () => {
    const { coder, timed, fake, clock, org } = world({ latencyMs: 400 });
    const late = coder();
    await clock.run(27_700);
    const other = coder();
    const [first, second] = [listKeys(late, org), listKeys(other, org)];
    expect(await timed(first)).toMatchObject({ ms: 300, result: { detail: "out-of-time" } });
    expect((await timed(second)).result).toEqual([]);
    expect(fake.requests).toHaveLength(1);
  });

  test("scrub a shared error of each caller's own secrets", async () => {
    const { coder, fake, org } = world();
    fake.inject({}, { type: "fail", message: "bad alpha" });
    const clients = [coder(), coder({ redact: ["alpha"] })];
    const messages = await Promise.all(clients.map((client) => messageOf(listKeys(client, org))));
    expect(messages).toEqual(["Coder answered 500: bad alpha", "Coder answered 500: bad [REDACTED]"]);
    expect(fake.requests).toHaveLength(1);
  });

  test("pass a transport's bug to the caller, and recover", async () => {
    const { coder, fake, org } = world();
    fake.inject({}, { type: "before", run: () => JSON.parse("{") }, { times: 1 });
    await expect(listKeys(coder(), org)).rejects.toThrow(SyntaxError);
    expect(await listKeys(coder(), org)).toEqual([]);
  });
});

describe("recent reads", () => {
  const recent = { recent: true };

  test("use an answer for 30 s, or until a fresh read replaces it", async () => {
    const { coder, fake, clock, org } = world();
    await listKeys(coder(), org);
    fake.person.createKey("a");
    await clock.run(30_000);
    expect(await listKeys(coder({}, recent), org)).toEqual([]);
    await clock.run(1);
    expect(await listKeys(coder({}, recent), org)).toHaveLength(1);
    fake.person.createKey("b");
    await listKeys(coder(), org);
    expect(await listKeys(coder({}, recent), org)).toHaveLength(2);
    expect(fake.requests).toHaveLength(3);
  });

  test("remember errors too", async () => {
    const { coder, fake } = world();
    await failure(getOrganization(coder(), "late"));
    fake.person.createOrganization("late");
    expect((await failure(getOrganization(coder({}, recent), "late"))).kind).toBe("absent");
  });

  test("see their own call's write", async () => {
    const { gateway, target, org } = world();
    const call = gateway.begin();
    await listKeys(call.connect(target), org);
    await createKey(call.connect(target), org, { name: "k" });
    expect(await listKeys(call.connect(target, recent), org)).toHaveLength(1);
  });

  test("allow no write", async () => {
    const { coder, fake, org } = world();
    await expect(createKey(coder({}, recent), org, { name: "k" })).rejects.toThrow(NeedsFreshRead);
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
    await listKeys(coder(), org);
    await Promise.allSettled([listKeys(coder(other, recent), org)]);
    expect(fake.requests).toHaveLength(2);
  });

  test("are not shared between secrets or between permission checks", async () => {
    const { coder, fake, org } = world();
    const client = coder({ token: fake.person.issueToken({ role: "member" }) }, recent);
    for (const key of [fake.person.createKey("a"), fake.person.createKey("b")]) {
      expect((await lookupKey(client, key.secret)).id).toBe(key.id);
    }
    const may = (action) =>
      can(client, { it: { action, resourceType: "provisioner_daemon", organizationID: org } });
    expect([await may("read"), await may("delete")]).toEqual([{ it: true }, { it: false }]);
  });
});

test("each request is reported under its route's template", async () => {
  const events = [];
  const { coder, timed, org } = world({ latencyMs: 5, gateway: { onCall: (event) => events.push(event) } });
  await timed(createKey(coder(), org, { name: "k" }));
  await timed(deleteKey(coder(), org, "other"));
  await timed(createKey(coder(), org, { name: "" }));
  expect(events).toEqual([
    { route: "POST /organizations/{org}/provisionerkeys", outcome: "ok", ms: 10 },
    { route: "DELETE /organizations/{org}/provisionerkeys/{name}", outcome: "absent", ms: 10 },
    { route: "POST /organizations/{org}/provisionerkeys", outcome: "rejected", ms: 10 },
  ]);
});
