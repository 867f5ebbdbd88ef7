import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { toYAML } from "../../src/cli/kubectl-yaml.ts";
import { MAX_FILE_BYTES, parseManifests, readManifests } from "../../src/cli/manifest-files.ts";
import { scratch } from "../server/support.ts";

const HEAD = "apiVersion: v1\nkind: Thing\n";
const thing = (name) => ({ apiVersion: "v1", kind: "Thing", metadata: { name } });
const parse = (text) => parseManifests(text, "f.yaml");
const valueOf = (yaml) => parse(`${HEAD}${yaml}`).documents[0].manifest.v;

// The right-hand sides are what kubectl 1.34 gives.
test.each([
  ["[yes, No, y, off, yEs, ~]", [true, false, true, false, "yEs", null]],
  ["[0755, 0o17, 089, 0X1f, 0b11, -0x10, 1_000]", [493, 15, 89, 31, 3, -16, 1000]],
  ["[1e3, 1.10, .5, 12e123, 12e345, 1.2.3]", [1000, 1.1, 0.5, 1.2e124, "12e345", "1.2.3"]],
  ["[1:30, 2024-01-02, !!str 1, !!binary aGk=]", ["1:30", "2024-01-02", "1", "hi"]],
  ["{on: 1, 010: 2}", { true: 1, 8: 2 }],
  ["[&b {a: 1, b: 1}, {<<: *b, a: 2}, {a: 2, <<: *b}]", [1, 2, 1].map((a) => ({ a, b: 1 }))],
  ["{<<: [{a: 1}, {a: 2, c: 2}]}", { a: 1, c: 2 }],
])("%s is read as kubectl reads it", (yaml, value) => {
  expect(valueOf(`v: ${yaml}`)).toEqual(value);
});

test("strings that look like something else are printed so that they read back as strings", () => {
  const v = {
    on: ["y", "no", "0755", "0o17", "0X1f", "1e3", "1_0", "", "~", "<<", "a: b", "two\nlines"],
    "<<": "",
  };
  expect(valueOf(toYAML({ v }))).toEqual(v);
});

test.each([
  ["documents, some empty", `---\n# none\n---\n${toYAML(thing("a"))}---\n${toYAML(thing("b"))}...\n`],
  ["a List", toYAML({ apiVersion: "v1", kind: "List", items: [thing("a"), thing("b")] })],
  [
    "JSON",
    JSON.stringify({ apiVersion: "v1", kind: "ThingList", items: [thing("a"), thing("b")] }, null, "\t"),
  ],
  [
    "a byte order mark and CRLF",
    `\uFEFF${toYAML(thing("a"))}---\n${toYAML(thing("b"))}`.replaceAll("\n", "\r\n"),
  ],
  ["lone CRs", `# note\n${toYAML(thing("a"))}---\n${toYAML(thing("b"))}`.replaceAll("\n", "\r")],
])("a file with %s gives its objects", async (_, text) => {
  const { documents, faults } = await readManifests([scratch()("f", text)]);
  expect([documents.map(({ manifest }) => manifest), faults]).toEqual([[thing("a"), thing("b")], []]);
});

test("hundreds of objects may share an anchor, and each gets its own copy", () => {
  const v = valueOf(`v: [&a {b: {c: 1}}${", {<<: *a}".repeat(500)}]`);
  expect(v[500]).toEqual({ b: { c: 1 } });
  expect(v[500].b).not.toBe(v[499].b);
});

describe("a fault", () => {
  const bomb = (use) =>
    Array.from(
      { length: 30 },
      (_, n) => `a${n}: &a${n} ${n ? use(`*a${n - 1}, `.repeat(9)) : "{x: 1}"}`,
    ).join("\n");

  test.each([
    ["v: *hunter2", "f.yaml:1: document 1: an alias has no anchor"],
    ["v: @hunter2", "f.yaml:3: document 1: is not valid YAML or JSON: a value that begins"],
    ['v: "hunter2\\q"', "f.yaml:3: document 1: is not valid YAML or JSON: a backslash"],
    ["v: 1\nv: hunter2", "f.yaml:4: document 1: is not valid YAML or JSON: this key appears twice"],
    ["v:\n\ta: hunter2", "f.yaml:4: document 1: is not valid YAML or JSON: it is indented with a tab"],
    ["v: {<<: hunter2}", "`<<` takes a mapping"],
    ["v: .inf", "holds .inf or .nan"],
    ["v: &self [*self]", "nested more than 100 levels"],
    [`v: ${"[".repeat(20_000)}${"]".repeat(20_000)}`, "nested"],
    [bomb((aliases) => `[${aliases}]`), "aliases expand"],
    [bomb((aliases) => `{<<: [${aliases}]}`), "aliases expand"],
    [`v: [&a ${"x".repeat(10_000)}${", *a".repeat(1000)}]`, "aliases expand the file past"],
    ["metadata: hunter2", "f.yaml:3: document 1: metadata: expected object"],
    ["---\nhunter2", "f.yaml:4: document 2: is not an object"],
    [
      "---\napiVersion: v1\nkind: List\nitems:\n- apiVersion: v1",
      "f.yaml:7: document 2: items[0].kind: is required",
    ],
  ])("names its place and cause, and no value (%#)", (yaml, fault) => {
    const { faults } = parse(HEAD + yaml);
    expect(faults).toEqual([expect.stringContaining(fault)]);
    expect(faults[0]).not.toContain("hunter2");
  });

  test("in one file does not hide those in the next", async () => {
    const write = scratch();
    const paths = [
      join(write.folder, "absent"),
      write.folder,
      write("large", " ".repeat(MAX_FILE_BYTES + 1)),
      write("wide", Buffer.from(`\uFEFF${HEAD}`, "utf16le")),
    ];
    const causes = ["there is no such file", "is a folder", "is larger than 4194304 bytes", "is not UTF-8"];
    expect((await readManifests(paths)).faults).toEqual(
      paths.map((path, index) => expect.stringContaining(`${path}: ${causes[index]}`)),
    );
  });
});
