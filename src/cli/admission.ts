// What the API server would refuse before any hook saw the object.
import { type TSchema, Type } from "@sinclair/typebox";
import { ValueErrorType } from "@sinclair/typebox/errors";
import { Value } from "@sinclair/typebox/value";
import type { ResourceDefinition } from "../controller/hook.ts";
import type { Manifest } from "../kube/objects.ts";
import { fieldPath } from "../kube/parse.ts";
import { objectName } from "../kube/schema.ts";
import { isObject } from "./manifest-files.ts";

export const Namespace = Type.String({
  pattern: "^([a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)?$",
  hint: "must be at most 63 lower-case letters, digits and hyphens",
});

const LabelValue = Type.String({
  pattern: "^([A-Za-z0-9]([-\\w.]{0,61}[A-Za-z0-9])?)?$",
  hint: "must be at most 63 letters, digits, hyphens, underscores and dots",
});

const Unchecked = Type.Optional(Type.Unknown());

const Metadata = Type.Object({
  name: { ...objectName(""), minLength: 1 },
  namespace: Type.Optional(Namespace),
  generateName: Type.Optional(Type.String()),
  labels: Type.Optional(Type.Record(Type.String(), LabelValue)),
  annotations: Type.Optional(Type.Record(Type.String(), Type.String())),
  finalizers: Type.Optional(Type.Array(Type.String())),
  ownerReferences: Type.Optional(Type.Array(Type.Unknown())),
  uid: Unchecked,
  resourceVersion: Unchecked,
  generation: Unchecked,
  selfLink: Unchecked,
  creationTimestamp: Unchecked,
  deletionTimestamp: Unchecked,
  deletionGracePeriodSeconds: Unchecked,
  managedFields: Unchecked,
});

function metadataFaults({ metadata }: Manifest): string[] {
  if (metadata.name === undefined) return ["metadata.name: is required"];
  return Array.from(Value.Errors(Metadata, metadata), ({ path, type, schema, message }) => {
    const complaint = type === ValueErrorType.StringPattern ? schema.hint : message.toLowerCase();
    return `${fieldPath("metadata", path)}: ${complaint}`;
  });
}

function unknownField(path: string, name: string, known: string[]): string {
  const plain = (text: string) => text.toLowerCase().replaceAll(/[^a-z0-9]|s$/g, "");
  const meant = known.find((field) => plain(field) === plain(name));
  return `${path}: unknown field${meant ? `; did you mean ${meant}?` : ""}`;
}

/** What the hooks ignore and kubectl's strict validation refuses. */
function strictFaults(schema: TSchema, value: unknown, path: string): string[] {
  if (schema["x-kubernetes-int-or-string"] && typeof value === "number" && !Number.isInteger(value))
    return [`${path}: a fraction needs quotes`];
  if (Array.isArray(value) && schema.items)
    return value.flatMap((item, index) => strictFaults(schema.items, item, `${path}[${index}]`));
  if (!isObject(value) || schema.type !== "object") return [];
  const known: Record<string, TSchema> = schema.properties ?? {};
  const [anyKey] = Object.values<TSchema>(schema.patternProperties ?? {});
  return Object.entries(value).flatMap(([name, field]) => {
    const at = path ? `${path}.${name}` : name;
    const inner = Object.hasOwn(known, name) ? known[name] : anyKey;
    if (inner) return strictFaults(inner, field, at);
    return schema["x-kubernetes-preserve-unknown-fields"] ? [] : [unknownField(at, name, Object.keys(known))];
  });
}

/** Each as `field: complaint`. */
export function admissionFaults({ spec }: ResourceDefinition, manifest: Manifest): string[] {
  const any = Type.Unknown();
  const whole = Type.Object({ apiVersion: any, kind: any, metadata: Metadata, spec, status: any });
  return [...metadataFaults(manifest), ...strictFaults(whole, manifest, "")];
}
