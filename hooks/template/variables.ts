// Matches the spec's variables with those that the source declares.
import { canonicalJSON } from "../../src/kube/canonical.ts";
import { type Result, stalled } from "../../src/kube/conditions.ts";
import { HCLError, literalOf, split, tokenize } from "./hcl.ts";
import type { Spec } from "./schema.ts";
import { type Files, invalidSource, isRootModule } from "./source.ts";

/** The attributes of a `variable` block. One that Terraform must compute is there, and undefined. */
type Declaration = [name: string, attributes: Record<string, unknown>];

export interface VariableValue {
  name: string;
  value: string;
}

export interface Default extends VariableValue {
  /** It is a list, map or object, written as JSON. */
  isCollection: boolean;
}

function declarationsInHCL(text: string): Declaration[] {
  return split(tokenize(text)).flatMap(([keyword, label, body]): Declaration[] => {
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
function declarationsInJSON(text: string): Declaration[] {
  const each = (value: unknown) =>
    [value ?? []].flat().map((block) => Object(block) as Record<string, unknown>);
  return each(JSON.parse(text))
    .flatMap(({ variable }) => each(variable))
    .flatMap((byName) => Object.entries(byName))
    .flatMap(([name, blocks]) => each(blocks).map((block): Declaration => [name, block]));
}

function declarationsIn(path: string, bytes: Buffer): Declaration[] | Result {
  const text = new TextDecoder().decode(bytes);
  const file = JSON.stringify(path);
  if (text.includes("\0")) return invalidSource(`${file} is not UTF-8 text. Save it as UTF-8.`);
  try {
    return path.endsWith(".json") ? declarationsInJSON(text) : declarationsInHCL(text);
  } catch (error) {
    if (error instanceof SyntaxError) return invalidSource(`${file} is not valid JSON. Correct the file.`);
    if (!(error instanceof HCLError)) throw error;
    const line = text.slice(0, error.offset).split("\n").length;
    return invalidSource(`${file}, line ${line}: ${error.message}. Correct the file.`);
  }
}

/** Coder reads override files last, and lets a later declaration replace the whole of an earlier one. */
function declaredIn(files: Files): Map<string, Declaration[1]> | Result {
  const isOverride = (path: string) => Number(/(^|_)override\.tf(\.json)?$/.test(path));
  const modules = [...files].filter(([path]) => isRootModule(path));
  const declared = new Map<string, Declaration[1]>();
  for (const [path, bytes] of modules.sort(([left], [right]) => isOverride(left) - isOverride(right))) {
    const found = declarationsIn(path, bytes);
    if (!Array.isArray(found)) return found;
    for (const [name, attributes] of found) declared.set(name, attributes);
  }
  return declared;
}

const invalid = (name: string, flaw: string) =>
  stalled("InvalidVariable", `Variable ${JSON.stringify(name)} ${flaw}.`);

/** The defaults of the variables that the spec leaves out, spelled as Coder spells them, or why the two do not fit. */
export function defaultsFor(given: NonNullable<Spec["variables"]>, files: Files): Default[] | Result {
  const declared = declaredIn(files);
  if (!(declared instanceof Map)) return declared;
  for (const { name, secretKeyRef } of given) {
    const attributes = declared.get(name);
    if (!attributes)
      return invalid(name, "is not declared in the source. Declare it, or take it out of spec.variables");
    if (secretKeyRef && attributes.sensitive !== true && attributes.sensitive !== "true") {
      const risk = "so Coder would show its Secret's value to everyone who may read the template";
      return invalid(name, `is not declared sensitive, ${risk}. Add \`sensitive = true\` to its block`);
    }
    declared.delete(name);
  }
  const defaults: Default[] = [];
  for (const [name, attributes] of declared) {
    const value = attributes.default;
    if (!Object.hasOwn(attributes, "default"))
      return invalid(name, "has no default. Give its value in spec.variables");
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
