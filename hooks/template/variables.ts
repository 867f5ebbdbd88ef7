// Matches the spec's variables with those that the source declares.
import { canonicalJSON } from "../../src/kube/canonical.ts";
import { type Result, stalled } from "../../src/kube/conditions.ts";
import { hasBareValue, HCLError, literalOf, split, type Token, tokenize } from "./hcl.ts";
import type { Spec } from "./schema.ts";
import { type Files, invalidSource, isRootModule } from "./source.ts";

/** The attributes of a `variable` block. One that Terraform must compute is there, and undefined. */
type Declaration = [name: string, attributes: Record<string, unknown>];

interface Module {
  variables: Map<string, { file: string; attributes: Declaration[1] }>;
  /**
   * If Coder's parser finds any fault, Coder tries the parser of Terraform 0.11, which ignores `sensitive`. That one
   * reads all JSON, and any other file until it meets newer syntax.
   */
  hasNewSyntax: boolean;
}

export interface VariableValue {
  name: string;
  value: string;
}

export interface Default extends VariableValue {
  /** It is a list, map or object, written as JSON. */
  isCollection: boolean;
}

function declarationsInHCL(tokens: Token[]): Declaration[] {
  return split(tokens).flatMap(([keyword, label, body]): Declaration[] => {
    if (keyword?.text !== "variable" || !label || body?.type !== "group") return [];
    const attributes = split(body.tokens).filter(([, mark]) => mark?.text === "=");
    return [
      [
        label.text,
        Object.fromEntries(attributes.map(([name, , ...value]) => [name?.text, literalOf(value)])),
      ],
    ];
  });
}

/** In Terraform's JSON, an array may stand at each level for several blocks. */
function declarationsInJSON(parsed: unknown): Declaration[] {
  const each = (value: unknown) =>
    [value ?? []].flat().map((block) => Object(block) as Record<string, unknown>);
  return each(parsed)
    .flatMap(({ variable }) => each(variable))
    .flatMap((byName) => Object.entries(byName))
    .flatMap(([name, blocks]) => each(blocks).map((block): Declaration => [name, block]));
}

const countVariableKeys = (json: string) => json.match(/"variable"\s*:/g)?.length ?? 0;

function readFile(
  path: string,
  bytes: Buffer,
): { declarations: Declaration[]; hasNewSyntax: boolean } | Result {
  const text = new TextDecoder().decode(bytes);
  const file = JSON.stringify(path);
  if (text.includes("\0")) return invalidSource(`${file} is not UTF-8 text. Save it as UTF-8.`);
  try {
    if (path.endsWith(".tf")) {
      const tokens = tokenize(text);
      return { declarations: declarationsInHCL(tokens), hasNewSyntax: hasBareValue(tokens) };
    }
    const parsed: unknown = JSON.parse(text);
    // Coder reads every repeat of a key, and JSON.parse keeps only the last.
    if (countVariableKeys(text) > countVariableKeys(canonicalJSON(parsed)))
      return invalidSource(`${file} repeats the key "variable". Put all its variables under one.`);
    return { declarations: declarationsInJSON(parsed), hasNewSyntax: false };
  } catch (error) {
    if (error instanceof SyntaxError) return invalidSource(`${file} is not valid JSON. Correct the file.`);
    if (error instanceof RangeError) return invalidSource(`${file} nests too deeply. Correct the file.`);
    if (!(error instanceof HCLError)) throw error;
    const line = text.slice(0, error.offset).split("\n").length;
    return invalidSource(`${file}, line ${line}: ${error.message}. Correct the file.`);
  }
}

/** Coder reads override files last, and lets a later declaration replace the whole of an earlier one. */
function readModule(files: Files): Module | Result {
  const isOverride = (path: string) => Number(/(^|_)override\.tf(\.json)?$/.test(path));
  const topFiles = [...files].filter(([path]) => isRootModule(path));
  const module: Module = { variables: new Map(), hasNewSyntax: false };
  for (const [path, bytes] of topFiles.sort(([left], [right]) => isOverride(left) - isOverride(right))) {
    const found = readFile(path, bytes);
    if ("state" in found) return found;
    module.hasNewSyntax ||= found.hasNewSyntax;
    for (const [name, attributes] of found.declarations)
      module.variables.set(name, { file: JSON.stringify(path), attributes });
  }
  return module;
}

const invalid = (name: string, flaw: string) =>
  stalled("InvalidVariable", `Variable ${JSON.stringify(name)} ${flaw}.`);

/** The defaults of the variables that the spec leaves out, spelled as Coder spells them, or why the two do not fit. */
export function defaultsFor(given: NonNullable<Spec["variables"]>, files: Files): Default[] | Result {
  const module = readModule(files);
  if ("state" in module) return module;
  const { variables, hasNewSyntax } = module;
  for (const { name, secretKeyRef } of given) {
    const declared = variables.get(name);
    if (!declared)
      return invalid(name, "is not declared in the source. Declare it, or take it out of spec.variables");
    variables.delete(name);
    if (!secretKeyRef) continue;
    const { file, attributes } = declared;
    const risk = "show its Secret's value to everyone who may read the template";
    if (attributes.sensitive !== true && attributes.sensitive !== "true")
      return invalid(
        name,
        `is not declared sensitive in ${file}, so Coder would ${risk}. Add \`sensitive = true\` there`,
      );
    if (!hasNewSyntax) {
      const flaw = `is in a source that Coder may read as Terraform 0.11. It would then ${risk}`;
      return invalid(name, `${flaw}. Declare it in a .tf file, with \`type = string\``);
    }
  }
  const defaults: Default[] = [];
  for (const [name, { file, attributes }] of variables) {
    const value = attributes.default;
    if (!Object.hasOwn(attributes, "default"))
      return invalid(name, `has no default in ${file}. Give its value in spec.variables`);
    if (value === undefined)
      return invalid(
        name,
        "has a default that must be computed. Write the result out, or give it in spec.variables",
      );
    const text = typeof value === "string" ? value : value === null ? "" : canonicalJSON(value);
    defaults.push({ name, value: text, isCollection: typeof value === "object" && value !== null });
  }
  return defaults;
}
