/**
 * The production hooks, two replicas of them, between the Metacontroller stand-in and fake Coders, on simulated time.
 *
 *   const world = await World.withControlPlane();
 *   await world.apply(provisioner("p"));        // applies, then lets 10 s pass
 *   expect(world.coder.keys).toHaveLength(1);
 *
 * Every answer is judged, and scanned for the secrets that the fakes know. A finding fails the `run` under way.
 */
import assert from "node:assert/strict";
import { CoderGateway } from "../../src/coder/gateway.ts";
import { Marks } from "../../src/ledger/marks.ts";
import { hooks } from "../../src/main.ts";
import { controllerFor } from "../../src/manifests/controllers.ts";
import { crdFor } from "../../src/manifests/crd.ts";
import { DEFAULT_POLICY } from "../../src/controller/hook.ts";
import { createRoutes } from "../../src/controller/routes.ts";
import { FakeCoder, fakeTransport } from "../fake-coder/index.ts";
import { MemoryStore, Metacontroller, Pods, Random, secretValue, SimClock } from "../stand-in/index.ts";
import { runDaemon } from "./daemon.ts";
import { findLeak, judgeStatus, publicText } from "./judge.ts";
import { cleanup, CODER_URL, externalPlane, NAMESPACE, plainSecret } from "./manifests.ts";

export const HOOK_TOKEN = plainSecret(
  "hook",
  { token: "a-hook-token-of-at-least-32-characters" },
  "coder-sync-system",
);
const ENDPOINT = {
  url: "http://hooks.test",
  token: { namespace: "coder-sync-system", name: "hook", key: "token" },
};
export const CRDS = hooks.flatMap((hook) => (hook.type === "composite" ? [crdFor(hook.resource)] : []));
export const CONTROLLERS = hooks.map((hook) => controllerFor(hook, ENDPOINT));

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;

export class World {
  clock = new SimClock();
  /** By origin. One fake may stand at several. */
  coders = new Map();
  marks = new Marks(["a mark key of at least 32 characters"]);
  policy = { ...DEFAULT_POLICY };
  /** What the service logged, each hook call, and each event that Metacontroller raised. */
  events = [];
  exchanges = [];
  syncErrors = [];
  /** How long a pod stays busy after SIGTERM. Coder shows a running job on its daemon for that long. */
  busyMs = 0;
  /** False leaves pods running without ever reaching Coder. */
  daemonsConnect = true;
  /** How long a watch event takes to reach Metacontroller's cache. */
  lag = (_event) => 0;
  #daemons = new Map();
  #calls = 0;

  constructor({ seed = 1, httpRoutes = false, strict = true } = {}) {
    const { clock } = this;
    this.random = new Random(seed);
    this.store = new MemoryStore({ clock, random: this.random.fork(), crds: CRDS, strict, httpRoutes });
    this.coder = this.addCoder(CODER_URL);
    this.restartReplicas();
    this.pods = new Pods({
      store: this.store,
      clock,
      started: (pod) => this.#startPod(pod),
      terminating: (pod) => this.#keepBusy(pod),
      stopped: (pod) => this.#daemons.get(pod)?.stop(),
    });
    this.metacontroller = new Metacontroller({
      store: this.store,
      clock,
      controllers: CONTROLLERS,
      call: ({ path, body }) => this.call(path, body),
      lag: (_resource, event) => this.lag(event),
      onHook: (exchange) => this.#judge(exchange),
      onSyncError: (_parent, message) => this.syncErrors.push(message),
    });
    this.store.apply(HOOK_TOKEN);
  }

  static async start(options = {}) {
    const world = new World(options);
    await world.metacontroller.start();
    if (options.cleanup !== false) world.store.apply(cleanup);
    return world;
  }

  /** With control plane `main`, Ready, at `world.coder`. */
  static async withControlPlane({ spec, ...options } = {}) {
    const world = await World.start(options);
    await world.apply(...externalPlane({ token: world.coder.token, spec }));
    return world;
  }

  addCoder(origin, options = {}) {
    const random = this.random.fork();
    const coder = new FakeCoder({ clock: this.clock, random: () => random.next(), ...options });
    this.coders.set(origin, coder);
    return coder;
  }

  /** They lose their caches and breakers, which is all that they have. */
  restartReplicas() {
    const { clock, random } = this;
    const transport = fakeTransport(this.coders, clock, { latencyMs: 5 });
    this.replicas = [0, 1].map(() =>
      createRoutes({
        hooks,
        gateway: new CoderGateway({ transport, clock, random: () => random.next() }),
        clock,
        marks: () => this.marks,
        policy: this.policy,
        randomBytes: (length) => Buffer.from(random.hex(length * 2), "hex"),
        onEvent: (event) => this.events.push(event),
      }),
    );
  }

  /** The replicas take turns. */
  call(path, body) {
    return this.replicas[this.#calls++ % 2].find((route) => route.path === path).answer(body);
  }

  run(ms = 10 * SECOND) {
    return this.clock.run(ms);
  }

  /** Fails unless the condition comes true in time. */
  async until(condition, withinMs) {
    assert.ok(await this.clock.runUntil(condition, withinMs), `not within ${withinMs} ms: ${condition}`);
  }

  async apply(...manifests) {
    for (const manifest of manifests) this.store.apply(manifest);
    await this.run();
  }

  async patch(kind, name, patch, namespace = NAMESPACE) {
    this.store.patch(kind, namespace, name, patch);
    await this.run();
  }

  async delete(kind, name, { namespace = NAMESPACE, propagation = "Background" } = {}) {
    assert.ok(this.store.delete(kind, kind === "Namespace" ? undefined : namespace, name, propagation));
    await this.run();
  }

  get(kind, name, namespace = NAMESPACE) {
    return this.store.get(
      kind,
      ["CoderCleanup", "CoderCleanupTask", "Namespace"].includes(kind) ? undefined : namespace,
      name,
    );
  }

  condition(kind, name, type = "Ready", namespace = NAMESPACE) {
    return this.get(kind, name, namespace)?.status?.conditions?.find((each) => each.type === type);
  }

  /** Such as "Stalled: KeyNameInUse". */
  state(kind, name, namespace = NAMESPACE) {
    const { type, reason } = this.get(kind, name, namespace).status.conditions.find(
      (each) => each.status === "True",
    );
    return `${type}: ${reason}`;
  }

  secretValue(name, key, namespace = NAMESPACE) {
    const secret = this.get("Secret", name, namespace);
    return secret && secretValue(secret, key);
  }

  /** What is written to the cluster, and sent to any Coder, while `act` runs. `sentWrites` leaves out Coder's reads. */
  async during(act) {
    const coders = [...new Set(this.coders.values())];
    const before = {
      writes: this.store.writes.length,
      requests: coders.map((coder) => coder.requests.length),
    };
    await act();
    const sent = coders.flatMap((coder, index) => coder.requests.slice(before.requests[index]));
    const sentWrites = sent.filter(({ method, path }) => method !== "GET" && path !== "/authcheck");
    return { writes: this.store.writes.slice(before.writes), sent, sentWrites };
  }

  /** Starts a new job, or the waiting one, on a provisioner's pod. It runs until a test ends it, or the pod is killed. */
  build(pod, waiting) {
    return this.#daemons.get(pod).build(waiting);
  }

  #startPod(pod) {
    const { CODER_PRIMARY_ACCESS_URL: primary, CODER_PROXY_SESSION_TOKEN: token } = pod.env;
    if (token !== undefined && this.daemonsConnect) {
      return this.coders.get(URL.parse(primary)?.origin)?.person.registerProxy(token) ?? false;
    }
    const { CODER_URL: url, CODER_PROVISIONER_DAEMON_KEY: key } = pod.env;
    if (key === undefined || !this.daemonsConnect) return true;
    const coder = this.coders.get(URL.parse(url)?.origin);
    const daemon = coder && runDaemon(coder, key, pod.name);
    this.#daemons.set(pod, daemon);
    return Boolean(daemon);
  }

  #keepBusy(pod) {
    if (this.#daemons.get(pod)?.isBuilding()) return Infinity;
    if (this.busyMs > 0) this.#daemons.get(pod)?.build();
    return this.busyMs;
  }

  #judge(exchange) {
    if (exchange.outcome === "failed") throw exchange.error;
    this.exchanges.push(exchange);
    const body = exchange.answer?.body;
    judgeStatus(body?.status);
    const text = publicText(body) + JSON.stringify(this.events.slice(-10));
    for (const coder of this.coders.values())
      assert.equal(findLeak(text, coder.secrets), undefined, `leaked: ${text}`);
  }
}
