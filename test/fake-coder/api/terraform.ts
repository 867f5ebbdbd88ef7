// As much of a provisioner's work as tests need. It shares no code with the product's reading of a source.
import type { FakeFile, FakeTemplateVersion } from "./template-tables.ts";

const BLOCK = 512;

/** Like Coder's provisioner, it needs a folder's entry before the files in it. */
export function unpack(archive: Buffer): FakeFile["files"] {
  const files: FakeFile["files"] = {};
  const folders = new Set([""]);
  for (let at = 0; archive[at];) {
    const field = (from, length) => archive.toString("utf8", at + from, at + from + length).split("\0")[0]!;
    const path = [field(345, 155), field(0, 100)].filter(Boolean).join("/");
    const size = Number.parseInt(field(124, 12), 8);
    if (field(156, 1) === "5") folders.add(path);
    else if (folders.has(path.replace(/[^/]*$/, "")))
      files[path] = archive.subarray(at + BLOCK, at + BLOCK + size);
    at += BLOCK + Math.ceil(size / BLOCK) * BLOCK;
  }
  return files;
}

const rootSources = (files: FakeFile["files"]) =>
  Object.entries(files).flatMap(([path, bytes]) => (/^[^/]+\.tf$/.test(path) ? [[path, String(bytes)]] : []));

/** Coder works a source's tags out before it accepts a version. */
export const hasUnknownTags = (files: FakeFile["files"]) =>
  rootSources(files).some(([, text]) => /coder_workspace_tags.*undeclared\./.test(text!));

/** Knows only blocks without inner braces, whose defaults are JSON on one line. The first given value wins. */
export function variablesOf(files: FakeFile["files"], given): FakeTemplateVersion["variables"] {
  const blocks = rootSources(files).flatMap(([, text]) => [
    ...text!.matchAll(/^variable "(.+?)" \{([^}]*)\}/gm),
  ]);
  return blocks.map(([, name, body]) => {
    const parsed = JSON.parse(/default\s*=(.*)/.exec(body!)?.[1] ?? "null");
    const default_value = typeof parsed === "string" ? parsed : parsed === null ? "" : JSON.stringify(parsed);
    return {
      name: name!,
      value: given.find((each) => each.name === name)?.value ?? default_value,
      default_value,
      required: parsed === null,
      sensitive: /sensitive\s*=\s*true/.test(body!),
    };
  });
}

/** A reference to `undeclared.x` fails the plan. The error and the log quote every value, as Terraform's can. */
export function failureOf(
  files: FakeFile["files"],
  variables: FakeTemplateVersion["variables"],
): FakeTemplateVersion["failure"] {
  const missing = variables.filter(({ required, value }) => required && !value).map(({ name }) => name);
  if (missing.length > 0) {
    const error = `update job: required template variables need values: ${missing.join(", ")}`;
    return { error, error_code: "REQUIRED_TEMPLATE_VARIABLES", log: [] };
  }
  const values = variables.map(({ value }) => value).join(" ");
  for (const [path, text] of rootSources(files)) {
    const line = text!.split("\n").findIndex((each) => each.includes("undeclared.")) + 1;
    if (line === 0) continue;
    return {
      error: `template import provision for start: terraform plan: exit status 1 ${values}`,
      log: ["Error: Reference to undeclared resource", `on ${path} line ${line}:`, values],
    };
  }
  return undefined;
}
