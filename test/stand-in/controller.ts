import type { Cache, CacheListener } from "./cache.ts";
import { type ChildKind, type ChildWrite, planChildren } from "./children.ts";
import { FOREGROUND, ORPHAN } from "./collector.ts";
import { SchemaViolation } from "./custom-kinds.ts";
import { equal, type Fields } from "./json.ts";
import { controllerOf, hasFinalizer, keyOf, selects, withFinalizer, withoutFinalizer } from "./objects.ts";
import type { Process } from "./process.ts";
import { type ObjectGroups, Related } from "./related.ts";
import { failRun } from "./sim-clock.ts";
import type { KubeObject } from "./store.ts";
import { connect, TooManyRequests, type Webhook } from "./webhook.ts";
import { backoffMs, WorkQueue } from "./work-queue.ts";

/** A parent's place in the queue. It outlives the object, as a queue key does. */
export interface Slot {
  cache: Cache;
  key: string;
  failures: number;
}

interface ParentKind {
  rule: Fields;
  slots: Map<string, Slot>;
}

function onlyStatusChanged({ metadata: old }: KubeObject, { metadata: now }: KubeObject): boolean {
  if (now.deletionTimestamp || old.generation !== now.generation) return false;
  return equal(old.labels, now.labels) && equal(old.annotations, now.annotations);
}

/** What composite and decorator controllers share: when to sync, the finalizer, hook calls and retries. */
export abstract class Controller {
  protected readonly process: Process;
  protected readonly definition: KubeObject;
  protected readonly finalizer: string;
  protected readonly childKinds: ChildKind[] = [];
  protected readonly parentKinds = new Map<Cache, ParentKind>();
  readonly #queue: WorkQueue<Slot>;
  readonly #cleanups: (() => void)[] = [];
  #syncHook: Webhook | undefined;
  #finalizeHook: Webhook | undefined;
  #related: Related | undefined;
  #cancelResync: (() => void) | undefined;

  constructor(process: Process, definition: KubeObject) {
    this.process = process;
    this.definition = definition;
    this.finalizer = `metacontroller.io/${definition.kind.toLowerCase()}-${definition.metadata.name}`;
    this.#queue = new WorkQueue(process.clock, process.options.workers ?? 5, (slot) => this.#work(slot));
  }

  /** Finds its resources and credentials; rejects if one is missing. */
  abstract prepare(): Promise<void>;
  protected abstract sync(slot: Slot, parent: KubeObject): Promise<void>;
  protected onOrphan(_child: KubeObject): void {}

  get idle(): boolean {
    return this.#queue.idle;
  }

  protected async prepareFor(parents: Fields[], children: Fields[] | undefined, responseFields: string[]) {
    const { process, definition } = this;
    for (const rule of parents) {
      this.parentKinds.set(await process.cache(rule.apiVersion, rule.resource), { rule, slots: new Map() });
    }
    for (const { apiVersion, resource, updateStrategy } of children ?? []) {
      const method = updateStrategy?.method ?? "OnDelete";
      if (method !== "InPlace" && method !== "OnDelete")
        throw new Error(`The stand-in has no update method ${method}`);
      this.childKinds.push({
        cache: await process.cache(apiVersion, resource),
        inPlace: method === "InPlace",
      });
    }
    this.#syncHook = await connect(process, definition, "sync", responseFields);
    this.#finalizeHook = await connect(process, definition, "finalize", responseFields);
    const customize = await connect(process, definition, "customize", ["relatedResources"]);
    this.#related =
      customize &&
      new Related(process, (parent) => customize({ controller: definition, parent }), {
        parents: [...this.parentKinds.keys()],
        listen: (cache, listener) => this.#listen(cache, listener),
        enqueue: (cache, parent) => this.enqueue(cache, parent),
      });
  }

  start(): void {
    for (const [cache, { rule }] of this.parentKinds) {
      this.#listen(cache, (before, after) => {
        if (!after) this.#related?.forget(before!);
        else if (!(rule.ignoreStatusChanges && before && onlyStatusChanged(before, after)))
          this.enqueue(cache, after);
      });
    }
    for (const { cache } of this.childKinds)
      this.#listen(cache, (before, after) => this.#onChild(before, after));
    this.#resync();
  }

  stop(): void {
    this.#queue.stop();
    this.#cancelResync?.();
    for (const cleanup of this.#cleanups) cleanup();
  }

  #listen(cache: Cache, listener: CacheListener): void {
    cache.listeners.add(listener);
    this.#cleanups.push(() => cache.listeners.delete(listener));
  }

  #resync(): void {
    for (const cache of this.parentKinds.keys())
      for (const parent of cache.objects.values()) this.enqueue(cache, parent);
    const period = this.definition.spec.resyncPeriodSeconds;
    if (period !== undefined)
      this.#cancelResync = this.process.clock.after(Math.max(period, 1) * 1000, () => this.#resync());
  }

  #onChild(before: KubeObject | undefined, after: KubeObject | undefined): void {
    const child = (after ?? before)!;
    const owner = controllerOf(child);
    if (!owner) return after && !after.metadata.deletionTimestamp ? this.onOrphan(after) : undefined;
    for (const cache of this.parentKinds.keys()) {
      if (cache.resource.kind !== owner.kind) continue;
      const parent = cache.objects.get(
        cache.resource.namespaced ? keyOf(child.metadata.namespace, owner.name) : owner.name,
      );
      if (parent?.metadata.uid === owner.uid) this.enqueue(cache, parent);
    }
  }

  #selected(cache: Cache, { metadata }: KubeObject): boolean {
    const { labelSelector, annotationSelector } = this.parentKinds.get(cache)!.rule;
    if (!selects(labelSelector, metadata.labels)) return false;
    if (!annotationSelector) return true;
    const { matchAnnotations: matchLabels, matchExpressions } = annotationSelector;
    return selects({ matchLabels, matchExpressions }, metadata.annotations);
  }

  #concerns(cache: Cache, parent: KubeObject): boolean {
    return hasFinalizer(parent, this.finalizer) || this.#selected(cache, parent);
  }

  protected enqueue(cache: Cache, parent: KubeObject): void {
    if (!this.#concerns(cache, parent)) return;
    const { slots } = this.parentKinds.get(cache)!;
    const key = keyOf(parent.metadata.namespace, parent.metadata.name);
    let slot = slots.get(key);
    if (!slot) slots.set(key, (slot = { cache, key, failures: 0 }));
    this.#queue.add(slot);
  }

  async #work(slot: Slot): Promise<void> {
    const { cache } = slot;
    const cached = cache.objects.get(slot.key);
    try {
      if (cached && this.#concerns(cache, cached)) {
        const change = this.#finalizerChange(cached);
        const parent = change
          ? await this.process.changeLive(cache.resource, cached, "parent", change)
          : cached;
        if (parent === cached || this.#concerns(cache, parent)) await this.sync(slot, parent);
      }
      slot.failures = 0;
    } catch (error) {
      if (this.process.alive) this.#retry(slot, cached!, error as Error);
    }
  }

  #finalizerChange(parent: KubeObject): ((live: KubeObject) => KubeObject) | undefined {
    const wanted = this.#finalizeHook !== undefined;
    if (hasFinalizer(parent, this.finalizer) === wanted) return undefined;
    if (!wanted) return (live) => withoutFinalizer(live, this.finalizer);
    return parent.metadata.deletionTimestamp ? undefined : (live) => withFinalizer(live, this.finalizer);
  }

  #retry(slot: Slot, parent: KubeObject, error: Error): void {
    if (error instanceof TooManyRequests) return this.#queue.addAfter(slot, error.afterMs);
    if (error instanceof SchemaViolation) return failRun(this.process.clock, error);
    this.#queue.addAfter(slot, backoffMs(slot.failures++));
    const message = `Sync error: ${error.message}`;
    void this.process.reportSyncError(parent, message);
    try {
      this.process.options.onSyncError?.(parent, message);
    } catch (thrown) {
      failRun(this.process.clock, thrown);
    }
  }

  /** Completes the request and calls sync or finalize; undefined if the controller has neither for it. */
  protected async callHook(slot: Slot, parent: KubeObject, request: Fields): Promise<Fields | undefined> {
    const related = this.#related;
    request.related = related ? related.objects(related.known(parent) ?? (await related.ask(parent))) : {};
    const leaving = parent.metadata.deletionTimestamp !== undefined || !this.#selected(slot.cache, parent);
    request.finalizing = leaving && this.#finalizeHook !== undefined;
    const response = await (request.finalizing ? this.#finalizeHook : this.#syncHook)?.(request);
    if (response?.resyncAfterSeconds > 0) this.#queue.addAfter(slot, response!.resyncAfterSeconds * 1000);
    return response;
  }

  /** Children are left alone once our finalizer is gone, and while the garbage collector is at work. */
  protected childWrites(parent: KubeObject, observed: ObjectGroups, desired: KubeObject[]): ChildWrite[] {
    if (parent.metadata.deletionTimestamp) {
      const collecting = hasFinalizer(parent, FOREGROUND) || hasFinalizer(parent, ORPHAN);
      if (collecting || !hasFinalizer(parent, this.finalizer)) return [];
    }
    return planChildren(this.childKinds, parent, observed, desired);
  }
}
