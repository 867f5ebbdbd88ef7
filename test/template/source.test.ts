import { execFileSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { causeOf } from "../../hooks/template/import-failure.ts";
import { template as kind } from "../../hooks/template/index.ts";
import { archiveOf, gatherSource, MAX_ARCHIVE_BYTES } from "../../hooks/template/source.ts";
import { defaultsFor } from "../../hooks/template/variables.ts";
import { configMap, MAIN, stage, template } from "./support.ts";

/** What `render` would say. */
const faultOf = (spec, name = "dev", ...neighbours) =>
  kind.preview(template(spec, name), neighbours).fault?.message;
const withFiles = (files) => ({ source: { files: { "main.tf": MAIN, ...files } } });
const gathered = (files) => gatherSource({ files }, () => undefined).files;

describe("a source", () => {
  test("reaches Coder with its folders and binary files", async () => {
    const bytes = Buffer.from([0, 255, 128, 10]);
    const modules = configMap("modules", {
      data: { "net.tf": "# é" },
      binaryData: { "logo.png": bytes.toString("base64") },
    });
    const source = { files: { "./main.tf": MAIN }, configMaps: [{ name: "modules", path: "modules/net/" }] };
    const s = await stage(modules, template({ source }));
    expect(s.active().files).toEqual({
      "main.tf": Buffer.from(MAIN),
      "modules/net/logo.png": bytes,
      "modules/net/net.tf": Buffer.from("# é"),
    });
  });

  test("gives the same archive in any order, with folders first and scripts executable", async () => {
    const files = { "main.tf": MAIN, "bin/run": "#!/bin/sh\n" };
    const archive = await archiveOf(gathered(files));
    expect(await archiveOf(gathered(Object.fromEntries(Object.entries(files).reverse())))).toEqual(archive);
    const listed = execFileSync("tar", ["-tvf", "-"], { input: archive, encoding: "utf8" });
    expect(listed).toMatch(/^drwxr-xr-x .* bin\/\n-rwxr-xr-x .* bin\/run\n-rw-r--r-- .* main.tf\n$/);
  });

  test("may fill Coder's limit, and one byte more is refused by name", async () => {
    const room = MAX_ARCHIVE_BYTES - 5 * 512;
    expect(await archiveOf(gathered({ "main.tf": MAIN, big: "x".repeat(room) }))).toHaveLength(
      MAX_ARCHIVE_BYTES,
    );
    expect(faultOf(withFiles({ big: "x".repeat(room + 1) }))).toContain('Its largest file is "big"');
  });

  test.each([
    [{ "../x.tf": "" }, '"../x.tf" in spec.source.files leaves the archive'],
    [{ "a/../../x": "" }, "leaves the archive"],
    [{ "/etc/x": "" }, "leaves the archive"],
    [{ "a\\b.tf": "" }, "has a backslash"],
    [{ "a/": "" }, "names no file"],
    [{ "./main.tf": "" }, '"main.tf" comes from both'],
    [{ a: "", "a/b": "" }, '"a" is both a file and a folder'],
    [{ "prod.auto.tfvars": "" }, "Move its values to spec.variables"],
    [{ "terraform.tfstate": "" }, "is Terraform's state"],
    [{ "x.tf": "\nlocals {\n" }, '"x.tf", line 2: this { is never closed'],
    [{ "x.tf": 'a = "b\n"' }, "line 1: this string does not end"],
    [{ "x.tf": "a = <<EOT\nb\n" }, "heredoc is never closed"],
    [{ "x.tf": "/* ".repeat(1000) }, "comment is never closed"],
    [{ "x.tf": "[".repeat(100_000) }, "nest more than 100 deep"],
    [{ "x.tf": "#\0 \0" }, "is not UTF-8"],
    [{ "x.tf.json": "{" }, "is not valid JSON"],
    [{ "x.tf.json": '{"variable": {"a": {}}, "variable" : {}}' }, 'repeats the key "variable"'],
    [
      { "x.tf.json": `{"variable":{"a":{"default":${"[".repeat(1e5)}${"]".repeat(1e5)}}}}` },
      "nests too deeply",
    ],
  ])("is refused by name (%#)", (files, words) => expect(faultOf(withFiles(files))).toContain(words));

  test("is refused if a ConfigMap's folder leaves the archive, or it repeats a path", () => {
    const map = configMap("more", { data: { "main.tf": "" } });
    const from = (path) =>
      faultOf({ source: { files: { "main.tf": MAIN }, configMaps: [{ name: "more", path }] } }, "dev", map);
    expect(from("..")).toContain('"../main.tf" in ConfigMap more leaves');
    expect(from(".")).toContain("both spec.source.files and ConfigMap more");
  });

  test("needs Terraform in its top folder, but `render` need not be given its ConfigMaps", () => {
    expect(faultOf({ source: { files: { "dev/main.tf": MAIN } } })).toContain(
      "no .tf file in its top folder",
    );
    expect(faultOf({ source: { configMaps: [{ name: "elsewhere" }] } })).toBeUndefined();
  });
});

test.each([
  [{}, "my.template", "spec.name: is required"],
  [{}, "new", "spec.name: cannot be new"],
  [{ variables: [{ name: "size" }] }, "dev", "exactly one of value and secretKeyRef"],
  [
    { variables: ["a", "b"].map((value) => ({ name: "size", value })) },
    "dev",
    "spec.variables[1].name: is given twice",
  ],
  [{ variables: [{ name: "sise", value: "" }] }, "dev", '"sise" is not declared'],
  [withFiles({ "x.tf": 'variable "x" {}' }), "dev", '"x" has no default'],
  [
    withFiles({ "x.tf": 'variable "x" { default = 3 * 0.1 }' }),
    "dev",
    '"x" has a default that must be computed',
  ],
  [{ description: "x".repeat(128) }, "dev", "spec.description"],
  [{ displayName: "é".repeat(33) }, "dev", "spec.displayName"],
  [{ scheduling: { failureTTL: "30s" } }, "dev", "at least 1m"],
])("a spec that Coder would refuse or misread is refused first (%#)", (spec, name, words) =>
  expect(faultOf(spec, name)).toContain(words),
);

test.each([
  [
    "run parse: parse error: load module:  ERROR: Invalid expression (main.tf:4)\n> Expected the start",
    [],
    'Coder could not parse the source with "Invalid expression" in main.tf, line 4',
  ],
  [
    "template import provision for start: initialize terraform: exit status 1",
    ["Initializing modules...", "Error: Unreadable module directory"],
    '`terraform init` failed with "Unreadable module directory"',
  ],
  ["hunter2", ["Error: hunter2", "on hunter2 line 1"], "The provisioner reported an error"],
])("a failed import is told in known phrases only (%#)", (error, log, cause) =>
  expect(causeOf({ status: "failed", error }, log, gathered({ "main.tf": MAIN }))).toBe(cause),
);

describe("the variables that a source declares", () => {
  const defaultsIn = (files) => defaultsFor([], gathered(files)).map(({ name, value }) => [name, value]);

  test.each([
    ['"a\\"\\n\\u00e9 $${x} # }"', 'a"\né ${x} # }'],
    ['""', ""],
    ["-1.50", "-1.5"],
    ["(true)", "true"],
    ["8 * 60 * 60", "28800"],
    ["{ memory = 4 * 1024 }", '{"memory":4096}'],
    ["null", ""],
    ['[\n "a", # one\n 2,\n]', '["a",2]'],
    ['{\n e = 1\n "b c" : { d = null }, a = [1]\n}', '{"a":[1],"b c":{"d":null},"e":1}'],
    ['<<EOT\n a "\\ }\nEOT', ' a "\\ }\n'],
    ["<<-EOT\n    a\n\n      b\n  EOT", "a\n\n  b\n"],
  ])("have the default %j", (text, value) =>
    expect(defaultsIn({ "main.tf": `variable "x" {\n default = ${text}\n}\n` })).toEqual([["x", value]]),
  );

  test("are not those in comments, strings, heredocs, inner blocks or modules", () => {
    const text = [
      '\uFEFF# variable "a" {}',
      '/* variable "b" {}\n*/',
      'locals {\n s = "${join("}", ["\\""])}"\n h = <<-EOT\nvariable "c" {\n %{if true}${f({ a = "}" })}%{endif} $${\n EOT\n variable "d" {}\n}',
      'variable x {\n validation {\n default = 1\n }\n default = "y" // z\n}',
    ].join("\n");
    expect(
      defaultsIn({ "main.tf": text.replaceAll("\n", "\r\n"), "module/main.tf": 'variable "e" {}' }),
    ).toEqual([["x", "y"]]);
  });

  test("come from JSON too, and an override file has the last word", () => {
    const json = JSON.stringify({ variable: { x: { default: 1 }, y: [{ default: ["z"] }] } });
    const files = { "a_override.tf": 'variable "x" { default = 2 }', "main.tf.json": json };
    expect(defaultsIn(files)).toEqual([
      ["x", "2"],
      ["y", '["z"]'],
    ]);
  });

  const KEY = 'variable "x" { sensitive = true }\n';
  const COMPUTED_TEXT = 'output "o" {\n value = true\n description = "${var.x}"\n}\n';
  const KEY_IN_JSON = JSON.stringify({ variable: { x: { type: "string", sensitive: true } } });
  const refusalOfSecret = (files) => defaultsFor([{ name: "x", secretKeyRef: {} }], gathered(files)).message;

  test.each([
    { "main.tf": KEY + COMPUTED_TEXT },
    { "main.tf": `${KEY}# type = string`, "module/main.tf": "locals { a = var.b }" },
    { "main.tf.json": KEY_IN_JSON },
  ])("take no secret if Coder could fall back to a parser that ignores `sensitive` (%#)", (files) =>
    expect(refusalOfSecret(files)).toContain("Declare it in a .tf file, with `type = string`"),
  );

  test.each([
    { "main.tf": 'variable "x" {\n type = string\n sensitive = true\n}' },
    { "main.tf": `${KEY}resource "a" "b" { input = var.x }` },
    { "main.tf.json": KEY_IN_JSON, "other.tf": "locals { a = var.x }" },
  ])("take a secret if that parser cannot read one of the files (%#)", (files) =>
    expect(refusalOfSecret(files)).toBeUndefined(),
  );

  test("take no secret if an override file declares them again without `sensitive`, as Coder then shows them", () => {
    const files = gathered({
      "main.tf": 'variable "x" { sensitive = true }',
      "override.tf": 'variable "x" {}',
    });
    expect(defaultsFor([{ name: "x", secretKeyRef: {} }], files).message).toContain(
      'is not declared sensitive in "override.tf"',
    );
  });
});
