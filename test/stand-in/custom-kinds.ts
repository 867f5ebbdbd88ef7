import type { Kind } from "./built-in-kinds.ts";
import { equal, type Fields, isFields } from "./json.ts";
import { type KubeObject, StoreError } from "./store.ts";

/** A strict store met a status that does not fit its schema. It fails the run: no retry would help. */
export class SchemaViolation extends Error {}

interface Findings {
  pruned: string[];
  problems: string[];
}

/** Prunes, defaults and checks a value. One that is its stored counterpart has passed before. */
type Admit = (value: any, old: any, findings: Findings) => any;

const HAS_TYPE: Record<string, (value: unknown) => boolean> = {
  object: isFields,
  array: Array.isArray,
  string: (value) => typeof value === "string",
  integer: Number.isInteger,
  number: Number.isFinite,
  boolean: (value) => typeof value === "boolean",
};

/** The only CEL rule that is evaluated. */
const FENCE_RULE = /^\s*self == oldSelf \|\|\s+self\.revision > oldSelf\.revision\s*$/;

function limitsOf(schema: Fields): [holds: (value: any, old: any) => boolean, problem: string][] {
  const limits: ReturnType<typeof limitsOf> = [];
  const add = (keyword: string, holds: (value: any, limit: any) => boolean) => {
    const limit = schema[keyword];
    if (limit !== undefined) limits.push([(value) => holds(value, limit), `breaks ${keyword} ${limit}`]);
  };
  const pattern = schema.pattern && new RegExp(schema.pattern);
  add("enum", (value, allowed) => allowed.includes(value));
  add("pattern", (value) => typeof value !== "string" || pattern.test(value));
  add("minimum", (value, least) => typeof value !== "number" || value >= least);
  add("maximum", (value, most) => value <= most);
  for (const least of ["minLength", "minItems"]) add(least, (value, limit) => value.length >= limit);
  for (const most of ["maxLength", "maxItems"]) add(most, (value, limit) => value.length <= limit);
  for (const { rule, message } of schema["x-kubernetes-validations"] ?? []) {
    if (!FENCE_RULE.test(rule)) continue;
    limits.push([
      (value, old) => !old || equal(value, old) || value.revision > old.revision,
      message ?? rule,
    ]);
  }
  return limits;
}

function compileFields(schema: Fields, path: string): Admit {
  const properties = Object.entries<Fields>(schema.properties ?? {});
  const known = new Map(properties.map(([key, field]) => [key, compile(field, `${path}.${key}`)]));
  const defaults = properties.filter(([, field]) => field.default !== undefined);
  const keepsUnknown = schema["x-kubernetes-preserve-unknown-fields"] || schema.additionalProperties === true;
  const other: Admit | undefined = isFields(schema.additionalProperties)
    ? compile(schema.additionalProperties, `${path}.*`)
    : keepsUnknown && ((value: unknown) => value);
  const required: string[] = schema.required ?? [];
  return (value, old, findings) => {
    const result: Fields = {};
    for (const key in value) {
      const field = value[key];
      if (field === undefined || (field === null && !schema.properties?.[key]?.nullable)) continue;
      const admit = known.get(key) ?? other;
      if (admit) result[key] = field === null ? null : admit(field, old?.[key], findings);
      else findings.pruned.push(`${path}.${key}`);
    }
    for (const [key, field] of defaults) {
      if (result[key] === undefined) result[key] = known.get(key)!(field.default, old?.[key], findings);
    }
    for (const key of required)
      if (result[key] === undefined) findings.problems.push(`${path}.${key}: Required value`);
    return result;
  };
}

function compileItems(schema: Fields, path: string): Admit {
  const admit = compile(schema.items ?? {}, `${path}[]`);
  return (items, old, findings) => items.map((item: unknown, i: number) => admit(item, old?.[i], findings));
}

function compile(schema: Fields, path: string): Admit {
  const { type } = schema;
  const hasType = HAS_TYPE[type];
  const limits = limitsOf(schema);
  const inner =
    type === "object" ? compileFields(schema, path) : type === "array" && compileItems(schema, path);
  return (value, old, findings) => {
    if (value === old && value !== undefined) return value;
    if (hasType && !hasType(value)) {
      findings.problems.push(`${path}: must be of type ${type}`);
      return value;
    }
    const result = inner ? inner(value, old, findings) : value;
    for (const [holds, problem] of limits)
      if (!holds(result, old)) findings.problems.push(`${path}: ${problem}`);
    return result;
  };
}

function fenceMessages(schema: Fields | undefined): string[] {
  const rules: Fields[] = schema?.properties?.fence?.["x-kubernetes-validations"] ?? [];
  return rules.map(({ message, rule }) => `.status.fence: ${message ?? rule}`);
}

function compileKind({ spec }: KubeObject): Kind {
  const version = spec.versions.find((each: Fields) => each.storage) ?? spec.versions[0];
  const root = version.schema.openAPIV3Schema;
  const hasStatus = version.subresources?.status !== undefined;
  const status = root.properties?.status;
  const properties = {
    ...root.properties,
    apiVersion: {},
    kind: {},
    metadata: {},
    ...(hasStatus && { status: {} }),
  };
  const admitObject = compile({ ...root, properties }, "");
  const admitStatus = compile(status ?? { type: "object" }, ".status");
  const staleFence = fenceMessages(status);
  const refuse = ({ problems }: Findings) => {
    if (problems.length > 0)
      throw new StoreError("Invalid", `${spec.names.kind} is invalid: ${problems.join(", ")}`);
  };
  return {
    apiVersion: `${spec.group}/${version.name}`,
    kind: spec.names.kind,
    resource: spec.names.plural,
    namespaced: spec.scope === "Namespaced",
    hasStatus,
    hasGeneration: true,
    admit(object, old) {
      const findings: Findings = { pruned: [], problems: [] };
      const result = admitObject(object, old, findings);
      refuse(findings);
      return result;
    },
    admitStatus(given = status?.default, old, strict) {
      if (given === undefined) return undefined;
      const findings: Findings = { pruned: [], problems: [] };
      const result = admitStatus(given, old, findings);
      // A stale fence is the rule at work, not a mistake in the status.
      const mistakes = findings.problems.filter((problem) => !staleFence.includes(problem));
      if (strict && mistakes.length + findings.pruned.length > 0) {
        const all = [...mistakes, ...findings.pruned.map((path) => `${path}: not in the schema`)];
        throw new SchemaViolation(
          `The status of a ${spec.names.kind} does not fit its CRD: ${all.join(", ")}`,
        );
      }
      refuse(findings);
      return result;
    },
  };
}

const compiled = new WeakMap<KubeObject, Kind>();

/** Compiles once per CRD object, however many stores use it. */
export function customKind(crd: KubeObject): Kind {
  if (!compiled.has(crd)) compiled.set(crd, compileKind(crd));
  return compiled.get(crd)!;
}
