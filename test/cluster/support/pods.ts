// Lets the simulator's Deployment controller and kubelet play the pods of a real cluster.
import { isDeepStrictEqual } from "node:util";
import { type Clock, systemClock } from "../../../src/coder/clock.ts";
import { type KubeObject, type MemoryStore, Pods, type PodsOptions } from "../../stand-in/index.ts";
import type { Client } from "./client.ts";
import type { Sandbox } from "./sandbox.ts";

const keyOf = (kind: string, namespace: string | undefined, name: string) => `${kind}/${namespace}/${name}`;

/** The part of a MemoryStore that `Pods` uses, fed by watches. */
class Mirror {
  readonly #api: Client;
  readonly #objects = new Map<string, KubeObject>();
  readonly #statuses = new Map<unknown, { status: object; sent: Promise<unknown> }>();
  #listener: ((write: { verb: string; object: KubeObject }) => void) | undefined;

  constructor(api: Client) {
    this.#api = api;
  }

  async follow(kind: string): Promise<void> {
    const resource = await this.#api.resource(kind);
    const { items } = await this.#api.store.watch(resource, ({ type, object }) => this.#see(object, type));
    for (const object of items) this.#see(object, "ADDED");
  }

  #see(object: KubeObject, type: string): void {
    const { namespace, name, generation } = object.metadata;
    // The service's own pods are real processes, which replicas.ts runs.
    if (object.kind === "Deployment" && name === "coder-sync") return;
    const key = keyOf(object.kind, namespace, name);
    const sameSpec = type === "MODIFIED" && generation === this.#objects.get(key)?.metadata.generation;
    if (type === "DELETED") this.#objects.delete(key);
    else this.#objects.set(key, object);
    this.#listener?.({ verb: type === "DELETED" ? "delete" : sameSpec ? "status" : "update", object });
  }

  get(kind: string, namespace: string | undefined, name: string): KubeObject | undefined {
    return this.#objects.get(keyOf(kind, namespace, name));
  }

  list(kind: string): KubeObject[] {
    return [...this.#objects.values()].filter((object) => object.kind === kind);
  }

  onWrite(listener: (write: { verb: string; object: KubeObject }) => void): void {
    this.#listener = listener;
  }

  /** Each Deployment's statuses are sent in order. */
  setStatus(deployment: KubeObject, status: object): void {
    const { uid } = deployment.metadata;
    const last = this.#statuses.get(uid);
    if (isDeepStrictEqual(last?.status, status)) return;
    const patch = [
      { op: "test", path: "/metadata/uid", value: uid },
      { op: "add", path: "/status", value: status },
    ];
    // It fails if the Deployment has gone or the cluster is stopping, and then nobody waits for it.
    const send = () => this.#api.patch(deployment, patch, "status").catch(() => {});
    this.#statuses.set(uid, { status, sent: Promise.resolve(last?.sent).then(send) });
  }

  /** No Pod objects exist here, so none can hold up a foreground deletion. */
  holdForeground(): void {}
}

export type PodBehaviour = Omit<PodsOptions, "store" | "clock">;

export async function playPods(sandbox: Sandbox, api: Client, behaviour: PodBehaviour): Promise<Pods> {
  let stopped = false;
  sandbox.onClose(() => (stopped = true));
  const clock: Clock = {
    now: systemClock.now,
    after(ms, run) {
      const timer = setTimeout(() => stopped || run(), ms).unref();
      return () => clearTimeout(timer);
    },
  };
  const mirror = new Mirror(api);
  await Promise.all(["Secret", "ConfigMap", "Deployment"].map((kind) => mirror.follow(kind)));
  return new Pods({ startDelay: () => 50, ...behaviour, store: mirror as unknown as MemoryStore, clock });
}
