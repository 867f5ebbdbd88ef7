import { once } from "node:events";
import { createServer } from "node:https";
import { json } from "node:stream/consumers";
import { generate } from "selfsigned";
import { expect, onTestFinished, test, vi } from "vitest";
import { systemClock } from "../../src/coder/clock.ts";
import { httpCaller, MemoryStore, Metacontroller } from "./index.ts";
import { composite, secret, toy, TOY_CRDS } from "./toys.ts";

const SERVICE = "toys.toy-system";

/** Runs the stand-in on the system clock against an HTTPS hook on loopback. */
async function against(handler, { name = SERVICE, timeout = "10s" } = {}) {
  const extensions = [{ name: "subjectAltName", altNames: [{ type: 2, value: name }] }];
  const pem = await generate([{ name: "commonName", value: name }], {
    keySize: 2048,
    algorithm: "sha256",
    extensions,
  });
  const server = createServer({ key: pem.private, cert: pem.cert }, handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  const call = httpCaller({ route: () => `https://127.0.0.1:${server.address().port}` });
  const { webhook } = composite().spec.hooks.sync;
  const secure = {
    ...webhook,
    timeout,
    service: { ...webhook.service, protocol: "https" },
    caBundle: { inline: pem.cert },
  };
  const controllers = [composite([], { hooks: { sync: { version: "v2", webhook: secure } } })];
  const store = new MemoryStore({ clock: systemClock, crds: TOY_CRDS });
  const metacontroller = new Metacontroller({ store, clock: systemClock, call, controllers });
  onTestFinished(async () => {
    metacontroller.stop();
    await call.close();
    server.close().closeAllConnections();
  });
  store.apply(
    secret("hook-token", { metadata: { namespace: "toy-system" }, stringData: { token: "first\n" } }),
  );
  store.apply(toy());
  await metacontroller.start();
  return store;
}

const eventually = (check) => vi.waitFor(check, 20_000);

test("hooks are called over HTTPS with the bearer token, and a 429 is tried again", async () => {
  let calls = 0;
  const store = await against(async (request, response) => {
    const { parent } = await json(request);
    if (calls++ === 0) return response.writeHead(429, { "retry-after": "0" }).end();
    response.end(
      JSON.stringify({
        status: { reason: `${request.url} ${parent.kind} ${request.headers.authorization}` },
      }),
    );
  });
  await eventually(() => expect(store.list("Toy")[0].status.reason).toBe("/sync Toy Bearer first"));
  expect(store.list("Event")).toEqual([]);
});

test("a certificate for another name is refused", async () => {
  const store = await against((_, response) => response.end("{}"), { name: "other.toy-system" });
  await eventually(() => expect(store.list("Event")[0].message).toContain("altnames"));
});

test("a call that times out is hung up on", async () => {
  let closed = false;
  await against((_, response) => response.on("close", () => (closed = true)), { timeout: "300ms" });
  await eventually(() => expect(closed).toBe(true));
});
