import type { Clock } from "../../src/coder/clock.ts";
import { controllerOf, Groups, keyOf } from "./objects.ts";
import type { KubeObject, Resource, Store, WatchEvent } from "./store.ts";

/** How many milliseconds an event takes to reach its resource's cache. */
export type Lag = (resource: Resource, event: WatchEvent) => number;

/** `after` is undefined once the object is gone. */
export type CacheListener = (before: KubeObject | undefined, after: KubeObject | undefined) => void;

/** Objects with no controller are grouped by namespace; no UID starts with a slash. */
const ownerGroup = (object: KubeObject) => controllerOf(object)?.uid ?? `/${object.metadata.namespace ?? ""}`;

/** One resource as Metacontroller sees it: late, but in order. All controllers share it. */
export class Cache {
  readonly resource: Resource;
  /** Its key in a request's `children` and `related`. */
  readonly groupKey: string;
  readonly objects = new Map<string, KubeObject>();
  readonly byNamespace = new Groups<KubeObject>();
  readonly byOwner = new Groups<KubeObject>();
  readonly listeners = new Set<CacheListener>();
  readonly #clock: Clock;
  readonly #lag: Lag;
  #pending: { at: number; event: WatchEvent }[] = [];
  #listed = false;
  #closed = false;
  #cancel: (() => void) | undefined;
  #stopWatch: (() => void) | undefined;

  constructor(resource: Resource, clock: Clock, lag: Lag) {
    this.resource = resource;
    this.groupKey = `${resource.kind}.${resource.apiVersion}`;
    this.#clock = clock;
    this.#lag = lag;
  }

  async open(store: Store): Promise<this> {
    const watch = await store.watch(this.resource, (event) => this.#receive(event));
    this.#stopWatch = () => watch.stop();
    if (this.#closed) watch.stop();
    for (const object of watch.items) this.#apply({ type: "ADDED", object });
    this.#listed = true;
    this.#deliver();
    return this;
  }

  close(): void {
    this.#closed = true;
    this.#pending = [];
    this.#cancel?.();
    this.#stopWatch?.();
  }

  get behind(): boolean {
    return this.#pending.length > 0;
  }

  orphansIn(namespace: string | undefined): Iterable<[string, KubeObject]> {
    if (namespace) return this.byOwner.get(`/${namespace}`);
    return [...this.objects].filter(([, object]) => !controllerOf(object));
  }

  #receive(event: WatchEvent): void {
    if (this.#closed) return;
    const waiting = this.#pending.push({ at: this.#clock.now() + this.#lag(this.resource, event), event });
    if (waiting === 1 && this.#listed) this.#deliver();
  }

  #deliver(): void {
    while (this.#pending.length > 0) {
      const wait = this.#pending[0]!.at - this.#clock.now();
      if (wait > 0) return void (this.#cancel = this.#clock.after(wait, () => this.#deliver()));
      this.#apply(this.#pending.shift()!.event);
    }
  }

  #apply({ type, object }: WatchEvent): void {
    const { namespace = "", name } = object.metadata;
    const key = keyOf(namespace, name);
    const before = this.objects.get(key);
    const owner = type === "DELETED" ? undefined : ownerGroup(object);
    if (before && ownerGroup(before) !== owner) this.byOwner.delete(ownerGroup(before), key);
    if (owner === undefined) {
      this.objects.delete(key);
      this.byNamespace.delete(namespace, key);
      for (const listener of this.listeners) listener(before ?? object, undefined);
    } else {
      this.objects.set(key, object);
      this.byNamespace.set(namespace, key, object);
      this.byOwner.set(owner, key, object);
      for (const listener of this.listeners) listener(before, object);
    }
  }
}
