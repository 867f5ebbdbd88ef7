// Turns a body into a hook request, or says which field is wrong. No message here holds a value.
import type { TSchema } from "@sinclair/typebox";
import { TypeCompiler } from "@sinclair/typebox/compiler";
import { type ValueError, ValueErrorType } from "@sinclair/typebox/errors";
import { fieldPath, MalformedRequest } from "../kube/parse.ts";

export const MAX_NESTING = 128;
const MAX_PATH_LENGTH = 1024;
/** A larger body is parsed as it is, since a second copy of it would take too much memory. */
const MAX_TRIMMED_LENGTH = 1024 * 1024;
/**
 * An object's `managedFields`, which no hook reads, and which take half of the time to parse a request. Both ends of
 * a match have a quote without a backslash, so neither is inside a string. A list of any other form is left in place.
 */
const MANAGED_FIELDS = /,"managedFields":\[\{"apiVersion":[^[\]]*Z"\}\](?=,"name":")/g;

export async function parseBody(_request: unknown, body: string): Promise<unknown> {
  try {
    return JSON.parse(body.length > MAX_TRIMMED_LENGTH ? body : body.replace(MANAGED_FIELDS, ""));
  } catch {
    // The parser's own message quotes the body.
    throw new MalformedRequest("body: is not valid JSON");
  }
}

function nestsDeeper(value: unknown, levels: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  if (levels === 0) return true;
  for (const item of Object.values(value)) if (nestsDeeper(item, levels - 1)) return true;
  return false;
}

/** "Expected union value" names the outer field; the first choice's error names the one that is wrong. */
function innermost(error: ValueError): ValueError {
  const inner = error.errors[0]?.First();
  return inner ? innermost(inner) : error;
}

function describe(error: ValueError): string {
  const { path, type, message } = innermost(error);
  const field = fieldPath("", path.slice(0, MAX_PATH_LENGTH)).replace(/^\./, "") || "body";
  return `${field}: ${type === ValueErrorType.ObjectRequiredProperty ? "is required" : message.toLowerCase()}`;
}

/** It only checks: nothing is coerced, defaulted or stripped, since a hook restates what it is sent. */
export function requestChecker(schema: TSchema): (body: unknown) => true | { error: Error } {
  const compiled = TypeCompiler.Compile(schema);
  const refuse = (message: string) => ({ error: new MalformedRequest(message) });
  return (body) => {
    if (!compiled.Check(body)) return refuse(describe(compiled.Errors(body).First() as ValueError));
    // Related objects are never restated, and one deep object must not stop all those that relate to it.
    for (const [field, value] of Object.entries(body as object))
      if (field !== "related" && nestsDeeper(value, MAX_NESTING))
        return refuse(`${field.slice(0, MAX_PATH_LENGTH)}: is nested more than ${MAX_NESTING} levels deep`);
    return true;
  };
}
