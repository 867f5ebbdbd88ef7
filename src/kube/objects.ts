import { type Static, Type } from "@sinclair/typebox";
import type { ResourceType } from "./kinds.ts";
import type * as core from "kubernetes-types/core/v1.js";

const Strings = Type.Record(Type.String(), Type.String());

const OwnerReference = Type.Object({
  apiVersion: Type.String(),
  kind: Type.String(),
  name: Type.String(),
  uid: Type.String(),
  controller: Type.Optional(Type.Boolean()),
});

const Metadata = Type.Object({
  name: Type.String({ minLength: 1 }),
  namespace: Type.Optional(Type.String()),
  uid: Type.String({ minLength: 1 }),
  resourceVersion: Type.Optional(Type.String()),
  generation: Type.Optional(Type.Integer()),
  creationTimestamp: Type.Optional(Type.String()),
  deletionTimestamp: Type.Optional(Type.String()),
  labels: Type.Optional(Strings),
  annotations: Type.Optional(Strings),
  finalizers: Type.Optional(Type.Array(Type.String())),
  ownerReferences: Type.Optional(Type.Array(OwnerReference)),
});

/** An object as the API server holds it. Every other field passes through untouched. */
export const KubeObject = Type.Object({ apiVersion: Type.String(), kind: Type.String(), metadata: Metadata });
export type KubeObject = Static<typeof KubeObject> & { spec?: unknown; status?: unknown };

type Fields<T> = Omit<T, "apiVersion" | "kind" | "metadata">;
/** An object of a known type, as the API server holds it. */
export type Live<T> = KubeObject & Fields<T>;
export type Secret = Live<core.Secret>;
export type ConfigMap = Live<core.ConfigMap>;

/** An object as a hook asks for it. */
export interface Manifest {
  apiVersion: string;
  kind: string;
  metadata: {
    name: string;
    namespace?: string;
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
  };
  [field: string]: unknown;
}

export function manifestOf<T>(
  { apiVersion, kind }: ResourceType<T>,
  metadata: Manifest["metadata"],
  fields: NoInfer<Fields<T>>,
): Manifest {
  return { apiVersion, kind, metadata, ...fields };
}

export function nameOf({ kind, metadata: { namespace, name } }: KubeObject): string {
  return `${kind} ${namespace ? `${namespace}/` : ""}${name}`;
}

export function isDeleting(object: KubeObject): boolean {
  return object.metadata.deletionTimestamp !== undefined;
}

/** Zero for an object that is not being deleted. */
export function deletingForMs(object: KubeObject, now: number): number {
  const since = object.metadata.deletionTimestamp;
  return since === undefined ? 0 : now - Date.parse(since);
}

export function controllerOf(object: KubeObject): Static<typeof OwnerReference> | undefined {
  return object.metadata.ownerReferences?.find((owner) => owner.controller);
}

export function annotation(object: KubeObject | undefined, key: string): string | undefined {
  return object?.metadata.annotations?.[key];
}

export function secretBytes(secret: Secret | undefined, key: string): Buffer | undefined {
  const data = secret?.data ?? {};
  return Object.hasOwn(data, key) ? Buffer.from(data[key] ?? "", "base64") : undefined;
}

/** Undefined for a missing or empty value. */
export function secretText(secret: Secret | undefined, key: string): string | undefined {
  return secretBytes(secret, key)?.toString() || undefined;
}

/** Whole seconds, as Kubernetes writes them. It also lets a repeated call give the very same status. */
export function timestamp(ms: number): string {
  return `${new Date(ms).toISOString().slice(0, 19)}Z`;
}
