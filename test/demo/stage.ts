// The real service over HTTP on loopback, with the stand-in as its cluster and a fake behind every Coder URL.
import { randomBytes } from "node:crypto";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { systemClock as clock } from "../../src/coder/clock.ts";
import { hooks } from "../../src/main.ts";
import { startServer } from "../../src/server/server.ts";
import { FakeCoder, fakeTransport } from "../fake-coder/index.ts";
import { httpCaller, MemoryStore, Metacontroller, Pods } from "../stand-in/index.ts";
import { cleanup } from "../support/manifests.ts";
import { CONTROLLERS, CRDS, HOOK_TOKEN } from "../support/world.ts";

async function startService(coders) {
  const folder = mkdtempSync(join(tmpdir(), "coder-sync-demo-"));
  const env = {
    PORT: "0",
    LOG_LEVEL: "error",
    HOOK_TOKEN_FILE: join(folder, "token"),
    MARK_KEY_FILE: join(folder, "mark-key"),
  };
  writeFileSync(env.HOOK_TOKEN_FILE, HOOK_TOKEN.stringData.token);
  writeFileSync(env.MARK_KEY_FILE, randomBytes(32).toString("hex"));
  const { url, close } = await startServer({
    hooks,
    env,
    transport: fakeTransport(coders, clock, { latencyMs: 20 }),
  });
  return { url, close: () => close().then(() => rmSync(folder, { recursive: true })) };
}

function playPods(store, coders) {
  const daemons = new Map();
  return new Pods({
    store,
    clock,
    startDelay: () => 50,
    // Pods stop before Coder is first asked about them. Otherwise that answer would be cached for 30 s.
    controllerDelay: () => 0,
    started(pod) {
      const { CODER_URL: url, CODER_PROVISIONER_DAEMON_KEY: key } = pod.env;
      if (key) daemons.set(pod, coders.get(new URL(url).origin)?.person.connectDaemon(key));
      return !key || Boolean(daemons.get(pod));
    },
    // Coder shows a stopped daemon for 3 more minutes. This one is forgotten at once, to spare the wait.
    stopped: (pod) => Object.assign(daemons.get(pod) ?? {}, { lastSeenAt: 0 }),
  });
}

export async function openStage() {
  const coders = new Map();
  const service = await startService(coders);
  const store = new MemoryStore({ clock, crds: CRDS, httpRoutes: true });
  const call = httpCaller({ route: () => service.url });
  const metacontroller = new Metacontroller({ store, clock, call, controllers: CONTROLLERS });
  playPods(store, coders);
  store.apply(HOOK_TOKEN);
  store.apply(cleanup);
  await metacontroller.start();
  return {
    store,
    coders,
    serviceURL: service.url,
    coderAt(url, options = {}) {
      const { origin, pathname } = new URL(url);
      const pathPrefix = pathname.replace(/\/+$/, "");
      if (!coders.has(origin))
        coders.set(
          origin,
          new FakeCoder({ clock, random: Math.random, pathPrefix, settings: { importMs: 0 }, ...options }),
        );
      return coders.get(origin);
    },
    /** False if it did not come true in time. */
    async until(condition, withinMs = 60_000) {
      const deadline = Date.now() + withinMs;
      while (!condition() && Date.now() < deadline) await sleep(20);
      return Boolean(condition());
    },
    async close() {
      metacontroller.stop();
      await call.close();
      await service.close();
    },
  };
}
