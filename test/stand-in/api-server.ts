import type { Clock } from "../../src/coder/clock.ts";
import type { Kind } from "./built-in-kinds.ts";
import { Collector, FOREGROUND, ORPHAN } from "./collector.ts";
import { canonical, equal, unlessEmpty } from "./json.ts";
import { hasFinalizer, keyOf, timestamp, withMeta } from "./objects.ts";
import type { Random } from "./random.ts";
import { type DeleteOptions, type KubeObject, type ObjectMeta, StoreError } from "./store.ts";

export interface Table {
  kind: Kind;
  objects: Map<string, KubeObject>;
}

export interface Write {
  verb: "create" | "update" | "status" | "delete";
  /** The object as stored; for `delete`, its last state. Setting `deletionTimestamp` is an `update`. */
  object: KubeObject;
  before: KubeObject | undefined;
}

interface Parts {
  clock: Clock;
  random: Random;
  strict: boolean;
  collectorDelay(object: KubeObject): number;
  tableOf(object: Pick<KubeObject, "apiVersion" | "kind">): Table;
  onCommit(table: Table, write: Write): void;
}

/** Metadata with what only the server sets taken from `system`, and empty collections dropped. */
function metadataOf(given: ObjectMeta, system: Partial<ObjectMeta>): ObjectMeta {
  return {
    annotations: unlessEmpty(given.annotations),
    creationTimestamp: system.creationTimestamp,
    deletionGracePeriodSeconds: system.deletionGracePeriodSeconds,
    deletionTimestamp: system.deletionTimestamp,
    finalizers: unlessEmpty(given.finalizers),
    generation: system.generation,
    labels: unlessEmpty(given.labels),
    name: given.name,
    namespace: system.namespace,
    ownerReferences: unlessEmpty(given.ownerReferences),
    resourceVersion: system.resourceVersion,
    uid: system.uid,
  };
}

function raisesGeneration(kind: Kind, old: KubeObject, next: KubeObject): boolean {
  if (kind.kind === "Deployment" && old.metadata.annotations !== next.metadata.annotations) return true;
  return kind.hasGeneration && !equal({ ...old, metadata: undefined }, { ...next, metadata: undefined });
}

const isHeld = (object: KubeObject) =>
  object.metadata.finalizers?.length || (object.kind === "Namespace" && object.spec?.finalizers);

/** The rules of Kubernetes' create, update and delete, applied at once to tables in memory. */
export class ApiServer {
  readonly collector: Collector;
  readonly #parts: Parts;
  #version = 0;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.collector = new Collector(
      {
        replace: (object) =>
          this.#save(
            parts.tableOf(object),
            "update",
            withMeta(object, metadataOf(object.metadata, object.metadata)),
          ),
        delete: (object, propagation) => this.delete(parts.tableOf(object), object.metadata, { propagation }),
      },
      parts.clock,
      parts.collectorDelay,
    );
  }

  find({ kind, objects }: Table, { namespace, name }: ObjectMeta): KubeObject | undefined {
    return objects.get(kind.namespaced ? keyOf(namespace, name) : name);
  }

  read(table: Table, metadata: ObjectMeta): KubeObject {
    const object = this.find(table, metadata);
    if (!object) throw new StoreError("NotFound", `${table.kind.resource} "${metadata.name}" not found`);
    return object;
  }

  create(table: Table, given: KubeObject): KubeObject {
    const { kind } = table;
    const { clock, random, strict } = this.#parts;
    const namespace = kind.namespaced ? this.#openNamespace(given.metadata.namespace) : undefined;
    if (!given.metadata.name)
      throw new StoreError("Invalid", `${kind.kind} is invalid: metadata.name: Required value`);
    const admitted = kind.admit?.(given, undefined, strict) ?? given;
    if (this.find(table, given.metadata)) {
      throw new StoreError("AlreadyExists", `${kind.resource} "${given.metadata.name}" already exists`);
    }
    const metadata = metadataOf(given.metadata, {
      namespace,
      uid: random.uuid(),
      creationTimestamp: timestamp(clock.now()),
      generation: kind.hasGeneration ? 1 : undefined,
      resourceVersion: `${++this.#version}`,
    });
    const status = kind.hasStatus ? kind.admitStatus?.(undefined, undefined, strict) : admitted.status;
    const spec = kind.kind === "Namespace" ? { finalizers: ["kubernetes"] } : admitted.spec;
    return this.#commit(
      table,
      "create",
      canonical({ ...admitted, metadata, spec, status }, undefined, strict),
    );
  }

  /** Stores an object exactly as another API server held it, UID and status included. */
  load(table: Table, object: KubeObject): void {
    this.#version = Math.max(this.#version, Number(object.metadata.resourceVersion));
    this.#commit(table, "create", canonical(object, undefined, this.#parts.strict));
  }

  update(table: Table, given: KubeObject): KubeObject {
    const { kind } = table;
    const old = this.#current(table, given.metadata);
    if (
      old.metadata.deletionTimestamp &&
      given.metadata.finalizers?.some((name) => !hasFinalizer(old, name))
    ) {
      throw new StoreError("Invalid", "no new finalizers can be added if the object is being deleted");
    }
    const admitted = kind.admit?.(given, old, this.#parts.strict) ?? given;
    const next: KubeObject = { ...admitted, metadata: metadataOf(given.metadata, old.metadata) };
    if (kind.hasStatus) next.status = old.status;
    if (kind.kind === "Namespace") next.spec = old.spec;
    return this.#save(table, "update", next, old);
  }

  updateStatus(table: Table, given: KubeObject): KubeObject {
    const { kind } = table;
    if (!kind.hasStatus) throw new StoreError("NotFound", `${kind.resource} have no status subresource`);
    const old = this.#current(table, given.metadata);
    const status = kind.admitStatus?.(given.status, old.status, this.#parts.strict) ?? given.status;
    return this.#save(table, "status", { ...old, status }, old);
  }

  delete(table: Table, { namespace, name }: ObjectMeta, { uid, propagation }: DeleteOptions = {}): void {
    const old = this.#current(table, { namespace, name, uid });
    const { deletionTimestamp, generation } = old.metadata;
    const finalizers =
      old.metadata.finalizers?.filter((each) => !propagation || (each !== FOREGROUND && each !== ORPHAN)) ??
      [];
    if (propagation === "Foreground") finalizers.push(FOREGROUND);
    if (propagation === "Orphan") finalizers.push(ORPHAN);
    const next = withMeta(old, {
      finalizers: unlessEmpty(finalizers),
      deletionTimestamp: deletionTimestamp ?? timestamp(this.#parts.clock.now()),
      deletionGracePeriodSeconds: 0,
      generation: generation && !deletionTimestamp ? generation + 1 : generation,
    });
    if (old.kind === "Namespace") next.status = { phase: "Terminating" };
    if (isHeld(next)) this.#save(table, "update", next, old);
    else this.#commit(table, "delete", old, old);
  }

  #openNamespace(name = ""): string {
    const namespace = this.read(this.#parts.tableOf({ apiVersion: "v1", kind: "Namespace" }), { name });
    if (!namespace.metadata.deletionTimestamp) return name;
    throw new StoreError(
      "Forbidden",
      `unable to create new content in namespace ${name} because it is being terminated`,
    );
  }

  #current(table: Table, metadata: ObjectMeta): KubeObject {
    const live = this.read(table, metadata);
    const { uid = live.metadata.uid, resourceVersion = live.metadata.resourceVersion } = metadata;
    if (uid === live.metadata.uid && resourceVersion === live.metadata.resourceVersion) return live;
    throw new StoreError(
      "Conflict",
      `${table.kind.resource} "${metadata.name}": the object has been modified`,
    );
  }

  #save(
    table: Table,
    verb: Write["verb"],
    wanted: KubeObject,
    old = this.read(table, wanted.metadata),
  ): KubeObject {
    const { strict } = this.#parts;
    const next: KubeObject = canonical(wanted, old, strict);
    if (next === old) return old;
    const metadata = { ...next.metadata, resourceVersion: `${++this.#version}` };
    if (verb === "update" && raisesGeneration(table.kind, old, next)) metadata.generation! += 1;
    const stored = strict
      ? Object.freeze({ ...next, metadata: Object.freeze(metadata) })
      : { ...next, metadata };
    return this.#commit(table, metadata.deletionTimestamp && !isHeld(stored) ? "delete" : verb, stored, old);
  }

  #commit(table: Table, verb: Write["verb"], object: KubeObject, before?: KubeObject): KubeObject {
    const key = keyOf(object.metadata.namespace, object.metadata.name);
    if (verb === "delete") table.objects.delete(key);
    else table.objects.set(key, object);
    this.collector.observe(before, verb === "delete" ? undefined : object);
    this.#parts.onCommit(table, { verb, object, before });
    return object;
  }
}
