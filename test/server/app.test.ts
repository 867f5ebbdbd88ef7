import { once } from "node:events";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { describe, expect, test, vi } from "vitest";
import { buildInfo } from "../../src/coder/api.ts";
import { StaleView } from "../../src/controller/response.ts";
import { MAX_NESTING, parseBody } from "../../src/server/request-check.ts";
import { parent, post, running, SYNC, TOKEN } from "./support.ts";

const SECRET = "s3cr3t-value";
const echo = (sent) => ({ status: {}, children: [sent.parent] });
const nested = (levels) => "[".repeat(levels) + "]".repeat(levels);
const withSpec = (json) => JSON.stringify({ parent: { ...parent, spec: "@" } }).replace('"@"', json);

describe("the bearer token", () => {
  test.each([undefined, "Bearer", "Bearer wrong", `Bearer ${TOKEN}x`, `Basic ${TOKEN}`, TOKEN])(
    "%s is refused before a hook runs",
    async (authorization) => {
      const sync = vi.fn();
      const server = await running({ sync });
      const response = await server.sync(
        { parent },
        { token: "", headers: authorization && { authorization } },
      );
      expect([response.status, response.headers.get("www-authenticate")]).toEqual([401, "Bearer"]);
      expect(sync).not.toHaveBeenCalled();
      expect(JSON.stringify(server.logs)).not.toContain(TOKEN);
    },
  );

  test.each([
    [SYNC, 401],
    ["/elsewhere", 404],
  ])("without it, %s answers %i before the body has arrived", async (path, status) => {
    const { url } = await running();
    const headers = { "content-type": "application/json", "content-length": 1000 };
    const call = request(url + path, { method: "POST", headers });
    call.flushHeaders();
    const [response] = await once(call, "response");
    call.destroy();
    expect(response.statusCode).toBe(status);
  });

  test.each(["/healthz", "/readyz", "/metrics"])("%s needs none", async (path) => {
    expect((await fetch((await running()).url + path)).status).toBe(200);
  });
});

describe("a request", () => {
  test("reaches the hook and comes back with nothing coerced, added or dropped", async () => {
    const spec =
      '{"n":1,"s":"1","no":null,"empty":{},"é":"😀","__proto__":{"a":1},"constructor":{"prototype":1}}';
    const response = await (await running({ sync: echo })).sync(withSpec(spec));
    expect(await response.text()).toContain(`"spec":${spec}`);
  });

  const secret = { ...parent, metadata: { ...parent.metadata, labels: { app: [SECRET] } } };
  test.each([
    [{}, "parent: is required"],
    [[SECRET], "body: expected object"],
    ["null", "body: expected object"],
    [{ parent: { ...parent, metadata: { name: 7, uid: "u" } } }, "parent.metadata.name: expected string"],
    [{ parent, finalizing: SECRET }, "finalizing: expected boolean"],
    [
      { parent, related: { "Secret.v1": { "team/s": secret } } },
      "related.Secret.v1.team/s.metadata.labels.app: expected string",
    ],
    [`{"token": ${SECRET}}`, "body: is not valid JSON"],
    ["", "body: is not valid JSON"],
  ])("%j is answered 400 with the field and no value", async (body, message) => {
    const server = await running();
    const response = await server.sync(body);
    expect([response.status, await response.json()]).toEqual([400, { message }]);
    expect(server.logs.at(-1)).toMatchObject({ level: "warn", route: SYNC, status: 400, fault: message });
    expect(JSON.stringify(server.logs)).not.toContain(SECRET);
  });

  test("that is not JSON is answered 415", async () => {
    const response = await (await running()).sync("a=b", { headers: { "content-type": "text/plain" } });
    expect(response.status).toBe(415);
  });

  test("may fill the size limit, and is answered 413 one byte past it", async () => {
    const server = await running({ env: { BODY_LIMIT_BYTES: "2048" } });
    expect((await server.sync(withSpec("1").padEnd(2048))).status).toBe(200);
    const response = await server.sync(withSpec("1").padEnd(2049));
    expect([response.status, await response.text()]).toEqual([413, expect.stringContaining("2048 bytes")]);
  });

  test("of several megabytes is within the default limit", async () => {
    expect((await (await running()).sync(withSpec("1").padEnd(5_000_000))).status).toBe(200);
  });

  test.each([
    [MAX_NESTING - 1, 200],
    [MAX_NESTING, 400],
    [200_000, 400],
  ])("whose spec nests %i deep is answered %i", async (levels, status) => {
    const server = await running({ sync: echo });
    expect((await server.sync(withSpec(nested(levels)))).status).toBe(status);
  });

  test("loses its objects' managedFields, and no text that only looks like them", async () => {
    const managedFields = [{ apiVersion: "v1", fieldsV1: { "f:spec": {} }, time: "2026-01-01T00:00:00Z" }];
    const withFields = (fields) => ({ uid: "u", managedFields: fields, name: "pool" });
    const spec = {
      text: JSON.stringify(withFields(managedFields)),
      bracket: withFields([{ apiVersion: 'Z"}],"name":"', time: "Z" }]),
    };
    const sent = { ...parent, metadata: withFields(managedFields), spec };
    expect(await parseBody(undefined, JSON.stringify(sent))).toEqual({
      ...sent,
      metadata: { uid: "u", name: "pool" },
    });
  });

  test("is not held up by a deeply nested related object", async () => {
    const related = { "Thing.v1": { "team/deep": { ...parent, spec: "@" } } };
    const body = JSON.stringify({ parent, related }).replace('"@"', nested(10_000));
    expect((await (await running()).sync(body)).status).toBe(200);
  });
});

describe("an answer", () => {
  test("to a stale view is 429 with Retry-After", async () => {
    const response = await (await running({ sync: () => Promise.reject(new StaleView("stale")) })).sync();
    expect([response.status, response.headers.get("retry-after")]).toEqual([429, "1"]);
  });

  test.each([
    ["throws", () => Promise.reject(new TypeError(`bad\n    at ${SECRET}`))],
    ["throws with a status", () => Promise.reject(Object.assign(new Error(SECRET), { statusCode: 400 }))],
    ["returns what is not JSON", () => ({ status: {}, children: [1n] })],
  ])("from a hook that %s is a fixed 500, logged without the error's text", async (_, sync) => {
    const server = await running({ sync });
    const response = await server.sync();
    expect(response.status).toBe(500);
    expect(await response.json()).toEqual({ message: "Internal error. The coder-sync log has the details." });
    expect(server.logs.at(-1)).toMatchObject({
      level: "error",
      object: "team/pool",
      reason: "InternalError",
    });
    expect(server.logs.at(-1).error.frames.length).toBeGreaterThan(0);
    expect(JSON.stringify(server.logs)).not.toContain(SECRET);
  });
});

describe("the log", () => {
  test("has a change at info, a quiet call at debug and a leftover at warn, and no body", async () => {
    const status = { conditions: [{ reason: "Fine" }] };
    const sync = ({ parent: { spec } }, { record }) => {
      if (spec) for (const type of ["created", "leftover"]) record({ type, message: `100%s ${type}` });
      return { status, children: [{ stringData: { key: SECRET } }] };
    };
    const server = await running({ sync });
    await server.sync({ parent: { ...parent, spec: { note: SECRET } } });
    await server.sync({ parent: { ...parent, status } });
    const about = { hook: "coderprovisioners", object: "team/pool" };
    expect(server.logs.slice(1)).toMatchObject([
      { ...about, level: "info", event: "created", msg: "100%s created" },
      { ...about, level: "warn", event: "leftover" },
      { ...about, level: "info", action: "sync", reason: "Fine", durationMs: expect.any(Number) },
      { ...about, level: "debug", reason: "Fine" },
    ]);
    expect(JSON.stringify(server.logs)).not.toContain(SECRET);
  });
});

describe("a call under way", () => {
  test("stops waiting for Coder when its caller hangs up", async () => {
    const caller = new AbortController();
    const transport = () => new Promise(() => caller.abort());
    let failure;
    const sync = async (_, { coder }) => {
      failure = await buildInfo(coder.connect({ url: "http://coder.invalid", key: "k" })).catch(
        (error) => error,
      );
      return { status: {}, children: [] };
    };
    const server = await running({ sync, transport });
    await expect(server.sync({ parent }, { signal: caller.signal })).rejects.toThrow("aborted");
    await vi.waitFor(() => expect(failure?.detail).toBe("aborted"), 3000);
  });

  test("is answered during a shutdown, which closes its connection and turns readiness off", async () => {
    let finish;
    const sync = () => new Promise((resolve) => (finish = resolve));
    const server = await running({ sync, env: { METRICS_PORT: "0" } });
    const headers = { "content-type": "application/json", authorization: `Bearer ${TOKEN}` };
    const call = request(server.url + SYNC, { method: "POST", headers }).end(JSON.stringify({ parent }));
    await vi.waitFor(() => expect(finish).toBeDefined(), 5000);

    const closed = server.close();
    expect((await fetch(`${server.metricsURL}/readyz`)).status).toBe(503);
    finish({ status: { done: true }, children: [] });
    const [response] = await once(call, "response");
    expect([response.headers.connection, await text(response)]).toEqual([
      "close",
      expect.stringContaining("done"),
    ]);
    await closed;
    await expect(server.sync()).rejects.toThrow("fetch failed");
  });
});

test("the metrics port serves no hooks", async () => {
  const server = await running({ env: { METRICS_PORT: "0" } });
  expect((await post(server.metricsURL + SYNC)).status).toBe(404);
  expect((await server.sync()).status).toBe(200);
});
