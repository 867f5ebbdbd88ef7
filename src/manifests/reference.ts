// docs/reference.md, from the same schemas as the CRDs.
import type { TSchema } from "@sinclair/typebox";
import type { Hook, ResourceDefinition } from "../controller/hook.ts";
import { type Setting, SETTINGS } from "../server/settings.ts";
import { resourcesOf } from "./crd.ts";

/** Status lists of records are described once, under CoderCleanup. */
const SHOWN_ONCE = new Set(["conditions", "records", "pendingKeys", "appliedKey", "fence"]);

const row = (...cells: string[]) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;
const table = (headings: string[], rows: string[]) =>
  [row(...headings), row(...headings.map(() => "---")), ...rows].join("\n");

function typeOf(schema: TSchema): string {
  if (schema.anyOf)
    return schema.anyOf
      .map((member: TSchema) => (member.const ? `\`${member.const}\`` : member.type))
      .join(" or ");
  if (schema.type === "array") return `list of ${typeOf(schema.items)}`;
  return schema.patternProperties ? "map" : (schema.type ?? "any");
}

function fieldRows(schema: TSchema, path: string, opens: (name: string) => boolean): string[] {
  if (schema.type === "array") return fieldRows(schema.items, `${path}[]`, opens);
  return Object.entries<TSchema>(schema.properties ?? {}).flatMap(([name, field]) => {
    const fieldPath = path ? `${path}.${name}` : name;
    const required = schema.required?.includes(name) ? "Required. " : "";
    const showsDefault = field.default !== undefined && typeof field.default !== "object";
    const fallback = showsDefault ? ` Default: \`${field.default}\`.` : "";
    const own = row(`\`${fieldPath}\``, typeOf(field), `${required}${field.description ?? ""}${fallback}`);
    return [own, ...(opens(name) ? fieldRows(field, fieldPath, opens) : [])];
  });
}

function section({ kind, description, spec, status, clusterScoped }: ResourceDefinition): string {
  const statusRows = fieldRows(
    status,
    "",
    (name) => !SHOWN_ONCE.has(name) || (name === "records" && clusterScoped === true),
  );
  return [
    `## ${kind}`,
    description,
    table(
      ["Spec field", "Type", "Meaning"],
      fieldRows(spec, "", () => true),
    ),
    table(["Status field", "Type", "Meaning"], statusRows),
  ].join("\n\n");
}

export function referencePage(hooks: readonly Hook[]): string {
  const settings = Object.entries<Setting>(SETTINGS).map(([name, setting]) =>
    row(`\`${name}\``, setting.default ? `\`${setting.default}\`` : "", setting.description),
  );
  return `${[
    "<!-- Written by `npm run generate`. Change its source, not this file. -->",
    "# Reference",
    "Every kind is in `coder.com/v1alpha1`, and `kubectl explain` shows the same text. The fields of a record are listed once, under CoderCleanup.",
    ...resourcesOf(hooks).map(section),
    "## Settings",
    table(["Environment variable", "Default", "Meaning"], settings),
  ].join("\n\n")}\n`;
}
