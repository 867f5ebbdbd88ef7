import type { Clock } from "../../src/coder/clock.ts";
import { Cache, type Lag } from "./cache.ts";
import { timestamp } from "./objects.ts";
import { hasReason, type KubeObject, type Resource, type Store, StoreError } from "./store.ts";
import type { HookCaller, HookExchange } from "./webhook.ts";

export interface PlannedWrite {
  /** `parent` is a change to its finalizers, labels or annotations. */
  part: "child" | "status" | "parent";
  verb: "create" | "update" | "delete";
  object: KubeObject;
}

export interface Faults {
  /** The hook has answered, but the connection breaks. */
  loseResponse?(exchange: HookExchange): boolean;
  /** The write never reaches the API server. The rest of the sync goes on, and it is retried with backoff. */
  loseWrite?(write: PlannedWrite): boolean;
  /** Milliseconds before the write is sent, as under the client's rate limit. */
  delayWrite?(write: PlannedWrite): number;
}

/** `lag`, `faults`, `call` and the observers are read at each use, so a test can swap them in mid-run. */
export interface MetacontrollerOptions {
  store: Store;
  clock: Clock;
  call: HookCaller;
  controllers?: readonly KubeObject[];
  /** Per controller; 5 by default. */
  workers?: number;
  lag?: Lag;
  faults?: Faults;
  /** Sees every hook call when it ends. What it throws fails the clock's run. */
  onHook?(exchange: HookExchange): void;
  onSyncError?(parent: KubeObject, message: string): void;
}

const CONFLICT_TRIES = 4;

/** What one Metacontroller process holds between its start and its death. */
export class Process {
  readonly options: MetacontrollerOptions;
  readonly store: Store;
  readonly clock: Clock;
  readonly caches: Cache[] = [];
  /** One for each hook call under way. */
  readonly hangUps = new Set<() => void>();
  alive = true;
  readonly #opening = new Map<string, Promise<Cache>>();
  readonly #reported = new Set<string>();

  constructor(options: MetacontrollerOptions) {
    this.options = options;
    this.store = options.store;
    this.clock = options.clock;
  }

  kill(): void {
    this.alive = false;
    for (const cache of this.caches) cache.close();
    for (const hangUp of this.hangUps) hangUp();
  }

  checkAlive(): void {
    if (!this.alive) throw new Error("Metacontroller has stopped");
  }

  async resource(apiVersion: string, resourceOrKind: string): Promise<Resource> {
    const resource = await this.store.discover(apiVersion, resourceOrKind);
    if (!resource) throw new Error(`discovery: can't find ${resourceOrKind} in apiVersion ${apiVersion}`);
    return resource;
  }

  cache(apiVersion: string, plural: string): Promise<Cache> {
    const key = `${plural}.${apiVersion}`;
    let opening = this.#opening.get(key);
    if (!opening) {
      this.#opening.set(key, (opening = this.#open(apiVersion, plural)));
      opening.catch(() => this.#opening.delete(key));
    }
    return opening;
  }

  async #open(apiVersion: string, plural: string): Promise<Cache> {
    const resource = await this.resource(apiVersion, plural);
    this.checkAlive();
    const cache = new Cache(resource, this.clock, (of, event) => this.options.lag?.(of, event) ?? 0);
    this.caches.push(cache);
    return cache.open(this.store);
  }

  /** Every write of a sync passes here, where faults and a death can stop it. */
  async write(resource: Resource, write: PlannedWrite): Promise<KubeObject> {
    const { part, verb, object } = write;
    const delay = this.options.faults?.delayWrite?.(write) ?? 0;
    if (delay > 0) await new Promise<void>((resolve) => this.clock.after(delay, resolve));
    this.checkAlive();
    if (this.options.faults?.loseWrite?.(write)) throw new Error(`can't ${verb} ${part}: connection reset`);
    if (verb === "create") return await this.store.create(resource, object);
    if (part === "status" && resource.hasStatus) return await this.store.updateStatus(resource, object);
    if (verb === "update") return await this.store.update(resource, object);
    const { namespace, name, uid } = object.metadata;
    await this.store.remove(resource, namespace, name, { uid, propagation: "Background" });
    return object;
  }

  /** Changes the live object, however old `seen` is. `change` returns its argument to write nothing. */
  async changeLive(
    resource: Resource,
    seen: KubeObject,
    part: PlannedWrite["part"],
    change: (live: KubeObject) => KubeObject,
  ): Promise<KubeObject> {
    const { namespace, name, uid } = seen.metadata;
    for (let tries = 1; ; tries++) {
      const live = await this.store.read(resource, namespace, name);
      if (live.metadata.uid !== uid)
        throw new StoreError("NotFound", `${resource.resource} "${name}" not found`);
      const object = change(live);
      if (object === live) return live;
      try {
        return await this.write(resource, { part, verb: "update", object });
      } catch (error) {
        if (tries === CONFLICT_TRIES || !hasReason(error, "Conflict")) throw error;
      }
    }
  }

  /** Raises a SyncError event, once for each object and message. */
  async reportSyncError(parent: KubeObject, message: string): Promise<void> {
    const { namespace, name, uid } = parent.metadata;
    if (this.#reported.has(uid + message)) return;
    const serial = this.#reported.add(uid + message).size;
    const now = this.clock.now();
    const event = {
      apiVersion: "v1",
      kind: "Event",
      metadata: {
        name: `${name}.${Math.floor(now).toString(16)}${serial}`,
        namespace: namespace ?? "default",
      },
      involvedObject: { apiVersion: parent.apiVersion, kind: parent.kind, namespace, name, uid },
      type: "Warning",
      reason: "SyncError",
      message,
      source: { component: "metacontroller" },
      lastTimestamp: timestamp(now),
    };
    // Events are best effort: a namespace that is being deleted refuses them.
    await this.resource("v1", "events")
      .then((events) => this.store.create(events, event))
      .catch(() => {});
  }
}
