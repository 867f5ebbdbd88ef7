/** What the Metacontroller stand-in needs from Kubernetes, be it in memory or a real API server. */

export interface OwnerReference {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
  controller?: boolean;
  blockOwnerDeletion?: boolean;
}

export interface ObjectMeta {
  name: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  generation?: number;
  creationTimestamp?: string;
  deletionTimestamp?: string;
  deletionGracePeriodSeconds?: number;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  finalizers?: string[];
  ownerReferences?: OwnerReference[];
}

/** Objects are shared between the store, caches and hooks, so nobody may change one in place. */
export interface KubeObject {
  apiVersion: string;
  kind: string;
  metadata: ObjectMeta;
  [field: string]: any;
}

export interface Resource {
  apiVersion: string;
  kind: string;
  /** The plural in the URL, such as `secrets`. */
  resource: string;
  namespaced: boolean;
  /** Whether it has the status subresource. */
  hasStatus: boolean;
}

export type WatchEvent = { type: "ADDED" | "MODIFIED" | "DELETED"; object: KubeObject };

export interface Watch {
  /** Every object in every namespace, as of just before the first event. */
  items: KubeObject[];
  stop(): void;
}

export type Propagation = "Background" | "Foreground" | "Orphan";

export interface DeleteOptions {
  /** Conflict if the live object has another UID. */
  uid?: string;
  propagation?: Propagation;
}

export type StoreErrorReason = "NotFound" | "AlreadyExists" | "Conflict" | "Invalid" | "Forbidden";

/** A refusal by the API server. Any other failure is a plain Error. */
export class StoreError extends Error {
  readonly reason: StoreErrorReason;

  constructor(reason: StoreErrorReason, message: string) {
    super(message);
    this.reason = reason;
  }
}

export function hasReason(error: unknown, ...reasons: StoreErrorReason[]): boolean {
  return error instanceof StoreError && reasons.includes(error.reason);
}

/** Every object that a store returns has `apiVersion` and `kind`, list items too. */
export interface Store {
  /** Finds a served resource by its plural or its kind; undefined if there is none (yet). */
  discover(apiVersion: string, resourceOrKind: string): Promise<Resource | undefined>;
  /** Lists, then reports each later change in order until stopped, reconnecting as needed. */
  watch(resource: Resource, onEvent: (event: WatchEvent) => void): Promise<Watch>;
  /** Reads the live object, or rejects with NotFound. */
  read(resource: Resource, namespace: string | undefined, name: string): Promise<KubeObject>;
  /** The stand-in also creates `v1` Events through this, each with a name of its own. */
  create(resource: Resource, object: KubeObject): Promise<KubeObject>;
  /** Replaces the object; Conflict if its `resourceVersion` is stale. */
  update(resource: Resource, object: KubeObject): Promise<KubeObject>;
  updateStatus(resource: Resource, object: KubeObject): Promise<KubeObject>;
  remove(
    resource: Resource,
    namespace: string | undefined,
    name: string,
    options?: DeleteOptions,
  ): Promise<void>;
}
