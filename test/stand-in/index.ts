/**
 * Kubernetes and Metacontroller in one process, on simulated time.
 *
 *   const clock = new SimClock();
 *   const store = new MemoryStore({ clock, crds, strict: true });
 *   const pods = new Pods({ store, clock, started: (pod) => connect(pod.env) });
 *   const metacontroller = new Metacontroller({ store, clock, controllers, call });
 *   store.apply(hookTokenSecret);
 *   await metacontroller.start();
 *   store.apply(manifest);
 *   await clock.run(60_000);
 *
 * Objects are shared, so never change one in place. For a real API server, give Metacontroller another
 * `Store`, the system clock and `httpCaller()`. Of a CRD's CEL rules, only the fence is evaluated.
 */
export type { Write } from "./api-server.ts";
export { HTTP_ROUTE } from "./built-in-kinds.ts";
export type { Lag } from "./cache.ts";
export { SchemaViolation } from "./custom-kinds.ts";
export { httpCaller } from "./http-caller.ts";
export { type Interceptor, MemoryStore, type MemoryStoreOptions } from "./memory-store.ts";
export { LAST_APPLIED, lastApplied } from "./merge.ts";
export { isController, Metacontroller } from "./metacontroller.ts";
export { secretValue } from "./objects.ts";
export { type Pod, Pods, type PodsOptions } from "./pods.ts";
export type { Faults, MetacontrollerOptions, PlannedWrite } from "./process.ts";
export { Random } from "./random.ts";
export { SimClock } from "./sim-clock.ts";
export * from "./store.ts";
export type { HookAnswer, HookCall, HookCaller, HookExchange } from "./webhook.ts";
