import { createServer } from "node:net";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { createKey, lookupKey } from "../../hooks/provisioner/api.ts";
import { buildInfo } from "../../src/coder/api.ts";
import { systemClock } from "../../src/coder/clock.ts";
import { systemNetwork } from "../../src/coder/dialler.ts";
import { CoderGateway } from "../../src/coder/gateway.ts";
import { httpTransport } from "../../src/coder/http-transport.ts";
import { FakeCoder, testCertificate } from "../fake-coder/index.ts";
import { listening } from "../networking/support.ts";
import { failure } from "./world.ts";

async function served(options = {}) {
  const fake = new FakeCoder({ clock: systemClock, random: Math.random });
  const listener = await fake.listen(options);
  onTestFinished(listener.close);
  const transport = httpTransport();
  const gateway = new CoderGateway({ transport, clock: systemClock, random: () => 0.5 });
  const coder = (target = {}, signal?) =>
    gateway.begin({ signal }).connect({ key: "plane", url: listener.url, token: fake.token, ...target });
  const create = (target?, signal?) => createKey(coder(target, signal), "default", { name: "k" });
  return { fake, listener, transport, coder, create };
}

describe("a Coder with a private CA", () => {
  const refused = { detail: "certificate", mayHaveLanded: false };

  test("is reached with its CA, and gets no token without it, even afterwards", async () => {
    const tls = await testCertificate();
    const { fake, create } = await served({ tls });
    expect(await create({ trust: { caBundle: tls.ca } })).toBe(fake.keys[0].secret);
    for (const caBundle of [undefined, (await testCertificate()).ca, "not a certificate"]) {
      expect(await failure(create({ trust: { caBundle } }))).toMatchObject(refused);
    }
    expect(fake.requests).toHaveLength(1);
  });

  test("is verified under the given server name", async () => {
    const tls = await testCertificate(["coder.internal"]);
    const { create } = await served({ tls });
    expect(await failure(create({ trust: { caBundle: tls.ca } }))).toMatchObject(refused);
    expect(
      await failure(create({ trust: { caBundle: tls.ca, serverName: "other.internal" } })),
    ).toMatchObject(refused);
    expect(await create({ trust: { caBundle: tls.ca, serverName: "coder.internal" } })).toHaveLength(43);
  });
});

test("a refused connection proves that nothing landed, and names no port", async () => {
  const { listener, create } = await served();
  await listener.close();
  expect(await failure(create())).toMatchObject({
    detail: "unreachable",
    mayHaveLanded: false,
    message: "Cannot connect to Coder",
  });
});

test("a connection that breaks after the commit may have landed, and is not retried", async () => {
  const { fake, create } = await served();
  fake.inject({}, { type: "lose-answer" });
  expect(await failure(create())).toMatchObject({ detail: "reset", mayHaveLanded: true });
  expect([fake.keys.length, fake.requests.length]).toEqual([1, 1]);
});

test("a server that hangs is given up on", async () => {
  const { fake, listener, transport } = await served();
  fake.inject({}, { type: "hang" });
  const request = { url: `${listener.url}/api/v2/buildinfo`, method: "GET", headers: {}, timeoutMs: 50 };
  await expect(transport(request)).rejects.toMatchObject({ failure: "timeout" });
});

test("a write ends when its caller hangs up", async () => {
  const { fake, create } = await served();
  fake.inject({}, { type: "hang", afterCommit: true });
  const caller = new AbortController();
  const ended = failure(create({}, caller.signal));
  await vi.waitFor(() => expect(fake.keys).toHaveLength(1), 3000);
  caller.abort();
  expect(await ended).toMatchObject({ detail: "aborted", mayHaveLanded: true });
});

test("Retry-After and Location cross real HTTP", async () => {
  const { fake, coder, create } = await served({ latencyMs: 1 });
  fake.inject({}, { type: "redirect", location: "/api/v2/buildinfo" }, { times: 1 });
  fake.inject({}, { type: "rate-limit", retryAfter: "30" });
  expect((await failure(buildInfo(coder()))).status).toBe(307);
  expect((await failure(create())).retryAfterMs).toBe(30_000);
});

test("one backend serves several URLs", async () => {
  const { fake, coder, create } = await served();
  const second = await fake.listen();
  onTestFinished(second.close);
  const secret = await create();
  expect(await lookupKey(coder({ url: second.url }), secret)).toMatchObject({ name: "k" });
});

describe("a connection that is still being opened", () => {
  const request = (url, more) => ({ url: `${url}/api/v2/buildinfo`, method: "GET", headers: {}, ...more });

  test("is given up on in time, and carries no request once it opens", async () => {
    const { fake, listener } = await served();
    const network = systemNetwork();
    let open;
    const opened = new Promise((resolve) => (open = resolve));
    const transport = httpTransport({ ...network, dial: (...to) => opened.then(() => network.dial(...to)) });
    await expect(transport(request(listener.url, { timeoutMs: 50 }))).rejects.toThrow("timeout");

    open();
    await transport(request(listener.url, { timeoutMs: 20_000 }));
    expect(fake.requests).toHaveLength(1);
  });

  test("is given up on when the caller hangs up, though a proxy never answers", async () => {
    const caller = new AbortController();
    const port = await listening(createServer(() => caller.abort()));
    const transport = httpTransport(undefined, () => `http://127.0.0.1:${port}`);
    const tunnelled = request("https://coder.test", { timeoutMs: 600_000, signal: caller.signal });
    await expect(transport(tunnelled)).rejects.toThrow("aborted");
  });
});
