// Metacontroller's hook protocol, version v2.
import { Type } from "@sinclair/typebox";
import type { LabelSelector } from "kubernetes-types/meta/v1.js";
import { type ResourceType, SECRETS } from "./kinds.ts";
import { KubeObject, type Live, type Manifest, type Secret } from "./objects.ts";

const Groups = Type.Record(Type.String(), Type.Union([Type.Record(Type.String(), KubeObject), Type.Null()]));
const OptionalGroups = Type.Optional(Type.Union([Groups, Type.Null()]));
const finalizing = Type.Optional(Type.Boolean());

export const SyncRequest = Type.Object({
  parent: KubeObject,
  children: OptionalGroups,
  related: OptionalGroups,
  finalizing,
});
export const DecoratorRequest = Type.Object({
  object: KubeObject,
  attachments: OptionalGroups,
  related: OptionalGroups,
  finalizing,
});
export const CustomizeRequest = Type.Object({ parent: KubeObject });

/** Objects by `Kind.apiVersion`, then by `namespace/name`. */
export type Groups = Record<string, Record<string, KubeObject> | null> | null | undefined;

export interface SyncRequest {
  parent: KubeObject;
  children?: Groups;
  related?: Groups;
}

export interface DecoratorRequest {
  object: KubeObject;
  attachments?: Groups;
  related?: Groups;
}

export interface SyncResponse {
  status: object;
  children: Manifest[];
  resyncAfterSeconds?: number;
  finalized?: boolean;
}

export interface DecoratorResponse {
  labels?: Record<string, string | null>;
  annotations?: Record<string, string | null>;
  attachments?: Manifest[];
  resyncAfterSeconds?: number;
  finalized?: boolean;
}

/** Selects objects of one type. Without `namespace`, it looks in all of them. */
export interface RelatedRule extends ResourceType {
  namespace?: string;
  names?: string[];
  labelSelector?: LabelSelector;
}

/** A type or a rule, in Metacontroller's spelling. */
export function asResourceRule({ apiVersion, plural, namespace, names, labelSelector }: RelatedRule) {
  return { apiVersion, resource: plural, namespace, names, labelSelector };
}

/** No rule for no names: Metacontroller reads an empty list as every name. */
export function relatedByName(
  type: ResourceType,
  parent: KubeObject,
  names: Iterable<string>,
): RelatedRule[] {
  const distinct = [...new Set(names)].filter(Boolean);
  return distinct.length > 0 ? [{ ...type, namespace: parent.metadata.namespace, names: distinct }] : [];
}

const groupOf = ({ kind, apiVersion }: Omit<ResourceType, "plural">) => `${kind}.${apiVersion}`;

export function objectsOf<T>(groups: Groups, type: ResourceType<T>): Live<T>[] {
  return Object.values(groups?.[groupOf(type)] ?? {}) as Live<T>[];
}

export function allObjects(groups: Groups): KubeObject[] {
  return Object.values(groups ?? {}).flatMap((group) => Object.values(group ?? {}));
}

/** Objects in the form in which a request has them. */
export function asGroups(objects: readonly KubeObject[]): Groups {
  const groups: Record<string, Record<string, KubeObject>> = {};
  for (const object of objects) {
    const { namespace, name } = object.metadata;
    (groups[groupOf(object)] ??= {})[`${namespace}/${name}`] = object;
  }
  return groups;
}

/** The object of that name in the namespace of `neighbour`. */
export function findBeside<T>(groups: Groups, type: ResourceType<T>, neighbour: KubeObject, name: string) {
  return groups?.[groupOf(type)]?.[`${neighbour.metadata.namespace}/${name}`] as Live<T> | undefined;
}

export function findSecret(groups: Groups, neighbour: KubeObject, name: string): Secret | undefined {
  return findBeside(groups, SECRETS, neighbour, name);
}

/** Each CompositeController is named for its parent's plural. */
export function hasOurFinalizer(object: KubeObject, { plural }: ResourceType): boolean {
  return object.metadata.finalizers?.includes(`metacontroller.io/compositecontroller-${plural}`) ?? false;
}

/** The soonest of the delays, as `resyncAfterSeconds`. */
export function resyncAfter(...delaysMs: (number | undefined)[]): { resyncAfterSeconds?: number } {
  const soonest = Math.min(...delaysMs.map((delay) => delay ?? Infinity));
  return soonest === Infinity ? {} : { resyncAfterSeconds: Math.max(1, Math.ceil(soonest / 1000)) };
}
