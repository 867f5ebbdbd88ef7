// Checks a part of a pod against Kubernetes' own types. The CRDs pass these parts on unchecked, since the types would
// make each of them many times larger, and the API server would silently drop a misspelt field from the Deployment.
import { KUBERNETES_VERSION, POD_TYPES } from "./pod-types.ts";
import { type Fields, isQuantity, TYPE_RULES } from "./type-rules.ts";

const SCALARS: Record<string, [isValid: (value: unknown) => boolean, expected: string]> = {
  string: [(value) => typeof value === "string", "text; put it in quotes"],
  boolean: [(value) => typeof value === "boolean", "true or false, without quotes"],
  int32: [(value) => value === (Number(value) | 0), "a whole number, without quotes"],
  int64: [Number.isSafeInteger, "a whole number, without quotes"],
  IntOrString: [(value) => typeof value === "string" || Number.isInteger(value), "a number or a name"],
  Quantity: [isQuantity, "a quantity such as 500m or 1Gi"],
};

/** Metacontroller merges a list by the first of these that every item has, so it would lose one of two equal items. */
export const MERGE_KEYS = ["containerPort", "mountPath", "name", "ip", "path"];

export function isObject(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** A missing, doubled or swapped letter, or another case, leaves nearly the same letters. */
function likelyMeant(name: string, known: readonly string[]): string | undefined {
  const letters = (text: string) => [...text.slice(0, 80).toLowerCase()].sort().join("");
  const isWithin = (short: string, long: string) =>
    [...long].some((_, index) => long.slice(0, index) + long.slice(index + 1) === short);
  const typed = letters(name);
  return (
    known.find((field) => letters(field) === typed) ??
    known.find((field) => isWithin(typed, letters(field)) || isWithin(letters(field), typed))
  );
}

function* listFaults(itemType: string, value: unknown, path: string): Generator<string> {
  if (!Array.isArray(value)) return yield `${path}: must be a list`;
  for (const [index, item] of value.entries()) yield* typeFaults(itemType, item, `${path}[${index}]`);
  // `uniqueEnv` and the renderer settle repeats in these two.
  if (itemType === "EnvVar" || itemType === "LocalObjectReference") return;
  const key = MERGE_KEYS.find((each) => value.every((item) => isObject(item) && item[each]));
  const seen = new Set<unknown>();
  const repeat = key ? value.findIndex((item) => seen.size === seen.add(item[key]).size) : -1;
  if (repeat >= 0) yield `${path}[${repeat}].${key}: is used twice in this list`;
}

function* fieldFaults(type: string, value: Fields, path: string): Generator<string> {
  const fields = POD_TYPES[type] ?? {};
  for (const [name, field] of Object.entries(value)) {
    const declared = [name, `${name}!`].find((each) => Object.hasOwn(fields, each) && !name.endsWith("!"));
    if (declared) {
      if (field !== null && field !== "") yield* typeFaults(fields[declared] ?? "", field, `${path}.${name}`);
      continue;
    }
    const known = Object.keys(fields).map((each) => each.replace("!", ""));
    const meant = likelyMeant(name, known);
    const hint = meant ? `; did you mean ${meant}?` : ` in Kubernetes ${KUBERNETES_VERSION}`;
    yield `${path}.${name.slice(0, 80)}: unknown field${hint}`;
  }
  for (const declared in fields) {
    const name = declared.slice(0, -1);
    // A header or a sysctl may have an empty value, and a template that is laid over ours needs no containers.
    if (declared.endsWith("!") && name !== "value" && name !== "containers" && (value[name] ?? "") === "")
      yield `${path}.${name}: is required`;
  }
}

/** Each as `field: complaint`, and never with the value, which may be a secret. A null field counts as not set. */
export function* typeFaults(type: string, value: unknown, path: string): Generator<string> {
  if (type.endsWith("[]")) return yield* listFaults(type.slice(0, -2), value, path);
  if (type.startsWith("=")) {
    const choices = type.slice(1).split("|");
    if (!choices.includes(value as string))
      yield `${path}: must be one of ${choices.filter(Boolean).join(", ")}`;
    return;
  }
  const scalar = SCALARS[type];
  if (scalar) return scalar[0](value) ? undefined : yield `${path}: must be ${scalar[1]}`;
  if (!isObject(value)) return yield `${path}: must be an object`;
  if (type.endsWith("{}")) {
    for (const [key, entry] of Object.entries(value))
      if (entry !== null) yield* typeFaults(type.slice(0, -2), entry, `${path}.${key.slice(0, 320)}`);
    return;
  }
  let isWellTyped = true;
  for (const fault of fieldFaults(type, value, path)) {
    isWellTyped = false;
    yield fault;
  }
  const broken = isWellTyped ? TYPE_RULES[type]?.map((rule) => rule(value)).find(Boolean) : undefined;
  if (broken) yield path + broken;
}
