// TypeBox's JSON Schema, restated as the "structural" OpenAPI that a CRD may hold.
import type { TSchema } from "@sinclair/typebox";

export type OpenApiSchema = Record<string, unknown>;

const LIMITS = /^(min|max)(imum|Length|Items|Properties)$/;
const COPIED = [
  "type",
  "description",
  "default",
  "enum",
  "format",
  "pattern",
  "nullable",
  "required",
  "multipleOf",
];

/** The key pattern of `Type.Record(Type.String(), …)`. */
const ANY_KEY = "^(.*)$";

/** Throws on what a CRD cannot say, so that no check is dropped unnoticed. `path` names the field. */
export function structural(schema: TSchema, path: string): OpenApiSchema {
  const parts = Object.entries(schema).map(([keyword, value]): OpenApiSchema => {
    if (COPIED.includes(keyword) || LIMITS.test(keyword) || keyword.startsWith("x-kubernetes-"))
      return { [keyword]: value };
    switch (keyword) {
      case "hint":
        return {};
      case "const":
        return { enum: [value] };
      case "anyOf":
        return union(schema, path);
      case "items":
        return { items: structural(value, `${path}[]`) };
      case "properties":
        return properties(value, path);
      case "patternProperties":
        return record(value, path);
      default:
        throw new Error(`${path}: a CRD cannot hold the keyword "${keyword}"`);
    }
  });
  const result: OpenApiSchema = Object.assign({}, ...parts);
  return result.type || result.anyOf ? result : { ...result, "x-kubernetes-preserve-unknown-fields": true };
}

function properties(fields: Record<string, TSchema>, path: string): OpenApiSchema {
  const entries = Object.entries(fields).map(([name, field]) => [name, structural(field, `${path}.${name}`)]);
  return entries.length > 0 ? { properties: Object.fromEntries(entries) } : {};
}

function record(byPattern: Record<string, TSchema>, path: string): OpenApiSchema {
  const values = byPattern[ANY_KEY];
  if (!values) throw new Error(`${path}: a CRD cannot limit a map's keys by pattern; use a CEL rule`);
  return { additionalProperties: structural(values, `${path}.*`) };
}

function union(schema: TSchema, path: string): OpenApiSchema {
  const members: TSchema[] = schema.anyOf;
  // Left to the hook: a CRD has no type for "any number or text".
  if (schema["x-kubernetes-preserve-unknown-fields"]) return {};
  if (schema["x-kubernetes-int-or-string"]) {
    // The API server takes only these two bare members, so their limits move up beside them.
    const limits = Object.assign({}, ...members.map((member) => structural(member, path)));
    delete limits.type;
    return { ...limits, anyOf: [{ type: "integer" }, { type: "string" }] };
  }
  const type = members[0]?.type;
  if (!members.every((member) => "const" in member && member.type === type))
    throw new Error(`${path}: a CRD can hold a union only of literals of one type, or int-or-string`);
  return { type, enum: members.map((member) => member.const) };
}
