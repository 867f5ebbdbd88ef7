import type { Clock } from "../../src/coder/clock.ts";
import { ApiServer, type Table, type Write } from "./api-server.ts";
import { BUILT_IN_KINDS, HTTP_ROUTE, type Kind } from "./built-in-kinds.ts";
import { customKind } from "./custom-kinds.ts";
import { canonical, type Fields, mergePatch } from "./json.ts";
import { threeWayMerge } from "./merge.ts";
import { Random } from "./random.ts";
import { failRun } from "./sim-clock.ts";
import {
  type DeleteOptions,
  type KubeObject,
  type Propagation,
  type Resource,
  type Store,
  StoreError,
  type Watch,
  type WatchEvent,
} from "./store.ts";

export interface MemoryStoreOptions {
  clock: Clock;
  /** Gives UIDs, and the order in which garbage goes. */
  random?: Random;
  crds?: readonly KubeObject[];
  httpRoutes?: boolean;
  /** Freezes stored objects, and throws SchemaViolation for a status that its CRD would prune or refuse. */
  strict?: boolean;
  /** How long the garbage collector and the namespace controller take for an object. By default 1 to 50 ms. */
  collectorDelay?: (object: KubeObject) => number;
}

/** Says what becomes of a write through the Store interface: refused with an error, lost silently, or made. */
export type Interceptor = (verb: Write["verb"], object: KubeObject) => Error | "lose" | undefined | void;

const EVENT_TYPES = { create: "ADDED", update: "MODIFIED", status: "MODIFIED", delete: "DELETED" } as const;

/** Kubernetes in memory. Tests use the synchronous methods, which name a kind and are never intercepted. */
export class MemoryStore implements Store {
  /** Every write that changed something, oldest first. */
  readonly writes: Write[] = [];
  /** Write requests through the Store interface, whether or not they changed anything. */
  requests = 0;
  intercept: Interceptor | undefined;
  /** Each table is here under its kind and under its plural. */
  readonly #tables = new Map<string, Table>();
  readonly #watchers = new Map<Table, Set<(event: WatchEvent) => void>>();
  readonly #listeners = new Set<(write: Write) => void>();
  readonly #applied = new Map<string, KubeObject>();
  readonly #server: ApiServer;
  readonly #clock: Clock;

  constructor({
    clock,
    random = new Random(1),
    crds = [],
    httpRoutes,
    strict = false,
    collectorDelay,
  }: MemoryStoreOptions) {
    this.#clock = clock;
    this.#server = new ApiServer({
      clock,
      random,
      strict,
      collectorDelay: collectorDelay ?? (() => random.int(1, 50)),
      tableOf: ({ kind }) => this.#table(kind),
      onCommit: (table, write) => this.#announce(table, write),
    });
    for (const kind of BUILT_IN_KINDS) this.install(kind);
    for (const crd of crds) this.install(customKind(crd));
    if (httpRoutes) this.install(HTTP_ROUTE);
  }

  install(kind: Kind): void {
    const table = this.#tables.get(kind.kind) ?? { kind, objects: new Map() };
    table.kind = kind;
    this.#tables.set(kind.kind, table).set(kind.resource, table);
  }

  /** What a listener throws fails the clock's run, not the write. */
  onWrite(listener: (write: Write) => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  /** Makes a foreground deletion of this object wait for dependents that are not stored. */
  holdForeground(uid: string, held: boolean): void {
    this.#server.collector.hold(uid, held);
  }

  /** Like `kubectl apply`, but it makes a missing namespace too. A CRD is installed, not stored. */
  apply(manifest: KubeObject): KubeObject {
    if (manifest.kind === "CustomResourceDefinition") {
      this.install(customKind(manifest));
      return manifest;
    }
    const table = this.#table(manifest.kind);
    const namespace = table.kind.namespaced ? (manifest.metadata.namespace ?? "default") : undefined;
    if (namespace && !this.get("Namespace", undefined, namespace)) {
      this.apply({ apiVersion: "v1", kind: "Namespace", metadata: { name: namespace } });
    }
    const wanted = canonical({ ...manifest, metadata: { ...manifest.metadata, namespace } });
    const live = this.#server.find(table, wanted.metadata);
    const stored = live
      ? this.#server.update(
          table,
          threeWayMerge(
            live,
            this.#applied.get(live.metadata.uid!),
            wanted,
            manifest.kind.startsWith("Coder"),
          ),
        )
      : this.#server.create(table, wanted);
    this.#applied.set(stored.metadata.uid!, wanted);
    return stored;
  }

  /** For objects that an earlier release stored. Nothing checks or defaults them. */
  load(object: KubeObject): void {
    this.#server.load(this.#table(object.kind), object);
  }

  get(kind: string, namespace: string | undefined, name: string): KubeObject | undefined {
    return this.#server.find(this.#table(kind), { namespace, name });
  }

  list(kind: string, namespace?: string): KubeObject[] {
    const all = [...this.#table(kind).objects.values()];
    return namespace ? all.filter((object) => object.metadata.namespace === namespace) : all;
  }

  /** A JSON merge patch. Its `status`, if any, goes to the status subresource. */
  patch(kind: string, namespace: string | undefined, name: string, patch: Fields): KubeObject {
    const table = this.#table(kind);
    const patched = mergePatch(this.#server.read(table, { namespace, name }), patch);
    const updated = this.#server.update(table, patched);
    return patch.status !== undefined && table.kind.hasStatus
      ? this.setStatus(updated, patched.status)
      : updated;
  }

  setStatus(object: KubeObject, status: Fields | undefined): KubeObject {
    return this.#server.updateStatus(this.#table(object.kind), { ...object, status });
  }

  /** Says whether there was such an object. */
  delete(
    kind: string,
    namespace: string | undefined,
    name: string,
    propagation: Propagation = "Background",
  ): boolean {
    const object = this.get(kind, namespace, name);
    if (object) this.#server.delete(this.#table(kind), object.metadata, { propagation });
    return object !== undefined;
  }

  async discover(apiVersion: string, resourceOrKind: string): Promise<Resource | undefined> {
    const kind = this.#tables.get(resourceOrKind)?.kind;
    return kind?.apiVersion === apiVersion ? kind : undefined;
  }

  async watch({ kind }: Resource, onEvent: (event: WatchEvent) => void): Promise<Watch> {
    const table = this.#table(kind);
    const watchers = this.#watchers.get(table) ?? new Set();
    this.#watchers.set(table, watchers.add(onEvent));
    return { items: this.list(kind), stop: () => void watchers.delete(onEvent) };
  }

  async read({ kind }: Resource, namespace: string | undefined, name: string): Promise<KubeObject> {
    return this.#server.read(this.#table(kind), { namespace, name });
  }

  async create({ kind }: Resource, object: KubeObject): Promise<KubeObject> {
    return this.#loses("create", object) ? object : this.#server.create(this.#table(kind), object);
  }

  async update({ kind }: Resource, object: KubeObject): Promise<KubeObject> {
    return this.#loses("update", object) ? object : this.#server.update(this.#table(kind), object);
  }

  async updateStatus({ kind }: Resource, object: KubeObject): Promise<KubeObject> {
    return this.#loses("status", object) ? object : this.#server.updateStatus(this.#table(kind), object);
  }

  async remove(
    { kind }: Resource,
    namespace: string | undefined,
    name: string,
    options?: DeleteOptions,
  ): Promise<void> {
    const table = this.#table(kind);
    const object = this.#server.read(table, { namespace, name });
    if (!this.#loses("delete", object)) this.#server.delete(table, object.metadata, options);
  }

  #loses(verb: Write["verb"], object: KubeObject): boolean {
    this.requests++;
    const verdict = this.intercept?.(verb, object);
    if (verdict instanceof Error) throw verdict;
    return verdict === "lose";
  }

  #table(kind: string): Table {
    const table = this.#tables.get(kind);
    if (!table) throw new StoreError("NotFound", `the server has no kind ${kind}`);
    return table;
  }

  #announce(table: Table, write: Write): void {
    this.writes.push(write);
    const event = { type: EVENT_TYPES[write.verb], object: write.object };
    try {
      for (const watcher of this.#watchers.get(table) ?? []) watcher(event);
      for (const listener of this.#listeners) listener(write);
    } catch (error) {
      failRun(this.#clock, error);
    }
  }
}
