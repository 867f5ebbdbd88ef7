// YAML as kubectl reads it: version 1.1's booleans, octals and merge keys, but neither its dates nor base 60.
import { type Node, Scalar, type ScalarTag, type SchemaOptions, stringify } from "yaml";

function scalar(type: string, test: RegExp, resolve: (text: string) => unknown): ScalarTag {
  return { tag: `tag:yaml.org,2002:${type}`, default: true, test, resolve: (text) => resolve(text) };
}

function number(text: string, prefix = ""): number {
  const size = Number(prefix + text.replaceAll(/^[-+]|_/g, ""));
  return text.startsWith("-") ? -size : size;
}

export class BadMerge extends Error {}

/** Against the standard, and so against the library, kubectl lets `<<` replace the keys written above it. */
const merge: Node["addToJSMap"] = (context, map, value) => {
  for (const source of [(value as Scalar | null)?.toJSON(null, context)].flat().reverse()) {
    if (typeof source !== "object" || source === null || Array.isArray(source)) throw new BadMerge();
    Object.defineProperties(map, Object.getOwnPropertyDescriptors(source));
  }
};

const SCALARS = [
  scalar("null", /^(~|null|Null|NULL|)$/, () => null),
  scalar("bool", /^(y|Y|yes|Yes|YES|on|On|ON|true|True|TRUE)$/, () => true),
  scalar("bool", /^(n|N|no|No|NO|off|Off|OFF|false|False|FALSE)$/, () => false),
  scalar("int", /^[-+]?0_*[0-7][0-7_]*$/, (text) => number(text, "0o")),
  scalar("int", /^[-+]?(0x_*[\da-f][\da-f_]*|0o_*[0-7][0-7_]*|0b_*[01][01_]*|\d[\d_]*)$/i, number),
  scalar("float", /^[-+]?(\.\d[\d_]*|\d[\d_]*(\.[\d_]*)?)(e[-+]?\d+)?$/i, (text) =>
    Number.isFinite(number(text)) ? number(text) : text,
  ),
  scalar("float", /^([-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$/, () => Number.NaN),
];

const MERGE_KEY: ScalarTag = {
  ...scalar("merge", /^<<$/, () => Object.assign(new Scalar(Symbol("<<")), { addToJSMap: merge })),
  default: "key",
};

const BINARY: ScalarTag = {
  tag: "tag:yaml.org,2002:binary",
  resolve: (text) => Buffer.from(text, "base64").toString(),
};

export const KUBECTL_SCHEMA: SchemaOptions = {
  schema: "failsafe",
  customTags: [...SCALARS, MERGE_KEY, BINARY],
};

/** Quotes every string that kubectl would read as something else. */
export function toYAML(value: unknown): string {
  return stringify(value, { compat: [...SCALARS, MERGE_KEY], aliasDuplicateObjects: false, lineWidth: 0 });
}
