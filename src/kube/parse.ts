// The hooks check what they are sent, so they are right without admission.
import type { Static, TSchema } from "@sinclair/typebox";
import { TypeCompiler } from "@sinclair/typebox/compiler";
import { type ValueError, ValueErrorType } from "@sinclair/typebox/errors";
import { type Result, stalled } from "./conditions.ts";
import type { KubeObject } from "./objects.ts";

/** The request cannot be acted on. It is answered 400, and Metacontroller writes nothing. */
export class MalformedRequest extends Error {}

const MAX_FAULTS = 5;

/** The API server drops a field that is null, as YAML's `tags:` with nothing after it is. */
function withoutNulls(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutNulls);
  if (typeof value !== "object" || value === null) return value;
  const present = Object.entries(value).filter(([, field]) => field !== null);
  return Object.fromEntries(present.map(([key, field]) => [key, withoutNulls(field)]));
}

/** Never the value: it may be a secret that was typed in the wrong place. */
function complaint({ type, schema, message }: ValueError): string {
  if (type === ValueErrorType.ObjectRequiredProperty) return "is required";
  if (schema.hint && (type === ValueErrorType.StringPattern || type === ValueErrorType.Union))
    return String(schema.hint);
  const choices = (schema.anyOf as TSchema[] | undefined)?.map((choice) => choice.const ?? choice.type);
  return choices ? `must be one of ${choices.join(", ")}` : message.replace("Expected", "expected");
}

export function fieldPath(root: string, pointer: string): string {
  return (
    root +
    pointer
      .replaceAll(/\/(\d+)(?=\/|$)/g, "[$1]")
      .replaceAll("/", ".")
      .replaceAll("~1", "/")
  );
}

function parser<T extends TSchema>(schema: T, root: string) {
  const compiled = TypeCompiler.Compile(schema);
  return (given: unknown): { value: Static<T> } | { faults: string } => {
    if (compiled.Check(given)) return { value: given };
    const value = withoutNulls(given ?? {});
    if (compiled.Check(value)) return { value };
    const faults = new Map<string, string>();
    for (const error of compiled.Errors(value)) {
      if (!faults.has(error.path))
        faults.set(error.path, `${fieldPath(root, error.path)}: ${complaint(error)}`);
      if (faults.size === MAX_FAULTS) break;
    }
    return { faults: [...faults.values()].join("; ") };
  };
}

export function invalidSpec(faults: string): Result {
  return stalled("InvalidSpec", `${faults}. Correct the spec.`);
}

export type Parsed<T> = { spec: T; fault?: undefined } | { spec?: undefined; fault: Result };

/** A bad spec is a condition. `check` adds the rules that a schema cannot state, as `field: complaint`. */
export function specParser<T extends TSchema>(
  schema: T,
  check?: (spec: Static<T>, object: KubeObject) => string | undefined,
): (object: KubeObject) => Parsed<Static<T>> {
  const parse = parser(schema, "spec");
  return (object) => {
    const parsed = parse(object.spec);
    if ("faults" in parsed) return { fault: invalidSpec(parsed.faults) };
    const faults = check?.(parsed.value, object);
    return faults ? { fault: invalidSpec(faults) } : { spec: parsed.value };
  };
}

/** A status that cannot be read must not be overwritten, since it may hold records. */
export function statusParser<T extends TSchema>(schema: T): (object: KubeObject) => Static<T> {
  const parse = parser(schema, "status");
  return (object) => {
    const parsed = parse(object.status);
    if ("faults" in parsed)
      throw new MalformedRequest(`${object.kind} ${object.metadata.name}: ${parsed.faults}`);
    return parsed.value;
  };
}
