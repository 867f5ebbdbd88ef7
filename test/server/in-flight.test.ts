import { once } from "node:events";
import { request } from "node:http";
import { expect, onTestFinished, test, vi } from "vitest";
import { BytesInFlight } from "../../src/server/in-flight.ts";
import { parent, running, SYNC, TOKEN } from "./support.ts";

const MIB = 1024 * 1024;
const ofSize = (bytes) => ({ parent: { ...parent, spec: { padding: "x".repeat(bytes) } } });

/** A server with room for one request of 5 MiB. Its hook keeps every padded request waiting until `finish`. */
async function holdingServer() {
  let finish;
  const finished = new Promise((resolve) => (finish = resolve));
  const sync = vi.fn(async (sent) => {
    if (sent.parent.spec) await finished;
    return { status: {}, children: [] };
  });
  const server = await running({ sync, env: { BODY_LIMIT_BYTES: `${8 * MIB}` } });
  const untilHeld = (count) => vi.waitFor(() => expect(sync).toHaveBeenCalledTimes(count), 10_000);
  return { server, finish, untilHeld };
}

test("a large request past the bound is answered 429, and gets in once there is room", async () => {
  const { server, finish, untilHeld } = await holdingServer();
  const first = server.sync(ofSize(5 * MIB));
  await untilHeld(1);
  const refused = await server.sync(ofSize(5 * MIB));
  expect(refused.status).toBe(429);
  expect(refused.headers.get("retry-after")).toBe("1");
  expect(await server.metrics()).toContain('coder_sync_rejected_requests_total{code="429"} 1');
  finish();
  expect([(await first).status, (await server.sync(ofSize(5 * MIB))).status]).toEqual([200, 200]);
});

test("small requests are answered while larger ones have taken all their room", async () => {
  const { server, finish, untilHeld } = await holdingServer();
  const held = [8, 4, 4, 4, 4].map((size) => server.sync(ofSize(size * MIB - 1000)));
  await untilHeld(5);
  expect([(await server.sync(ofSize(MIB))).status, (await server.sync()).status]).toEqual([429, 200]);
  finish();
  expect((await Promise.all(held)).map(({ status }) => status)).toEqual([200, 200, 200, 200, 200]);
});

test("a request over the body limit is answered 413, never 429", async () => {
  const server = await running({ env: { BODY_LIMIT_BYTES: "1024" } });
  const headers = { authorization: `Bearer ${TOKEN}`, "content-type": "application/json" };
  const sending = request(server.url + SYNC, {
    method: "POST",
    headers: { ...headers, "content-length": 99 * MIB },
  });
  sending.flushHeaders();
  expect((await once(sending, "response"))[0].statusCode).toBe(413);
  sending.destroy();
});

test("room comes back from a request that is malformed, and from one whose caller hangs up", async () => {
  const { server, finish, untilHeld } = await holdingServer();
  expect((await server.sync("x".repeat(5 * MIB))).status).toBe(400);
  const caller = new AbortController();
  const abandoned = server.sync(ofSize(5 * MIB), { signal: caller.signal });
  await untilHeld(1);
  caller.abort();
  await expect(abandoned).rejects.toThrow("aborted");
  finish();
  await vi.waitFor(async () => expect((await server.sync(ofSize(5 * MIB))).status).toBe(200), 10_000);
});

test("refused requests are asked back one after another, at 8 MiB a second, and within a minute", () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const inFlight = new BytesInFlight(32 * MIB);
  const waits = Array.from({ length: 20 }, () => inFlight.reserve(32 * MIB).retryAfterSeconds);
  expect([...waits.slice(0, 4), waits.at(-1)]).toEqual([undefined, 4, 8, 12, 60]);
});
