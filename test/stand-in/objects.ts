import type { KubeObject, ObjectMeta, OwnerReference } from "./store.ts";

export interface LabelSelector {
  matchLabels?: Record<string, string>;
  matchExpressions?: { key: string; operator: string; values?: string[] }[];
}

/** An absent selector matches everything. */
export function selects(selector: LabelSelector | undefined, labels: Record<string, string> | undefined) {
  if (!selector) return true;
  for (const key in selector.matchLabels) if (labels?.[key] !== selector.matchLabels[key]) return false;
  if (!selector.matchExpressions) return true;
  return selector.matchExpressions.every(({ key, operator, values }) => {
    const value = labels?.[key];
    if (operator === "Exists") return value !== undefined;
    if (operator === "DoesNotExist") return value === undefined;
    const listed = value !== undefined && values?.includes(value) === true;
    if (operator === "In") return listed;
    if (operator === "NotIn") return !listed;
    throw new Error(`${operator} is not a label selector operator`);
  });
}

export const keyOf = (namespace: string | undefined, name: string) =>
  namespace ? `${namespace}/${name}` : name;

/** Runs for every child of every sync, and `Object.assign` copies objects of many shapes faster than a spread. */
export function withMeta(object: KubeObject, changes: Partial<ObjectMeta>): KubeObject {
  const copy = Object.assign({}, object);
  copy.metadata = Object.assign({}, object.metadata, changes);
  return copy;
}

export const hasFinalizer = (object: KubeObject, name: string) =>
  object.metadata.finalizers?.includes(name) === true;

export const withFinalizer = (object: KubeObject, name: string) =>
  hasFinalizer(object, name)
    ? object
    : withMeta(object, { finalizers: [...(object.metadata.finalizers ?? []), name] });

export const withoutFinalizer = (object: KubeObject, name: string) =>
  hasFinalizer(object, name)
    ? withMeta(object, { finalizers: object.metadata.finalizers?.filter((other) => other !== name) })
    : object;

export const controllerOf = (object: KubeObject) =>
  object.metadata.ownerReferences?.find((owner) => owner.controller);

export const withoutOwner = (object: KubeObject, uid: string | undefined) =>
  withMeta(object, { ownerReferences: object.metadata.ownerReferences?.filter((ref) => ref.uid !== uid) });

export function withController(object: KubeObject, parent: KubeObject): KubeObject {
  const { apiVersion, kind, metadata } = parent;
  const owner: OwnerReference = {
    apiVersion,
    kind,
    name: metadata.name,
    uid: metadata.uid!,
    controller: true,
    blockOwnerDeletion: true,
  };
  const others = object.metadata.ownerReferences?.filter((ref) => ref.uid !== owner.uid) ?? [];
  return withMeta(object, { ownerReferences: [...others, owner] });
}

export function secretValue(secret: KubeObject | undefined, key: string): string | undefined {
  const encoded = secret?.data?.[key];
  return encoded === undefined ? undefined : Buffer.from(encoded, "base64").toString();
}

/** Kubernetes keeps whole seconds. */
export const timestamp = (ms: number) => `${new Date(ms).toISOString().slice(0, 19)}Z`;

const NOTHING: ReadonlyMap<string, never> = new Map<string, never>();

/** Objects by group, then by key. */
export class Groups<T> {
  readonly #groups = new Map<string, Map<string, T>>();

  get(group: string): ReadonlyMap<string, T> {
    return this.#groups.get(group) ?? NOTHING;
  }

  set(group: string, key: string, value: T): void {
    const members = this.#groups.get(group);
    if (members) members.set(key, value);
    else this.#groups.set(group, new Map<string, T>().set(key, value));
  }

  delete(group: string, key: string): void {
    const members = this.#groups.get(group);
    if (members?.delete(key) && members.size === 0) this.#groups.delete(group);
  }
}
