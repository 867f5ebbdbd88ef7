import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { hooks } from "../../src/main.ts";
import { referencePage } from "../../src/manifests/reference.ts";

const filesIn = (folder, ending) =>
  readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((file) => file.endsWith(ending))
    .map((file) => join(folder, file));
const read = (file) => readFileSync(file, "utf8");
const pages = ["README.md", "CHANGELOG.md", ...filesIn("docs", ".md")];

test("every reason that an object can wait or stall for has an entry", () => {
  const source = [...filesIn("src", ".ts"), ...filesIn("hooks", ".ts")].map(read).join("\n");
  const found = source.matchAll(
    /\b(?:stalled|stall|reconciling|wait)\(\s*"([A-Z]\w+)"|\b(?:creating|nameInUse|coderFailed): "([A-Z]\w+)"/g,
  );
  const reasons = new Set([...found].map((match) => match[1] ?? match[2]));
  const entries = pages.flatMap((page) => read(page).match(/^\|.*/gm) ?? []).join("\n");
  expect(reasons).toContain("KeyNameInUse");
  expect([...reasons].filter((reason) => !entries.includes(`\`${reason}\``))).toEqual([]);
});

test.each(pages)("every link in %s leads somewhere", (page) => {
  const anchorsOf = (file) =>
    (read(file).match(/^#+ .*/gm) ?? []).map((heading) =>
      heading
        .replace(/^#+ /, "")
        .toLowerCase()
        .replaceAll(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const broken = [...read(page).matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)].filter(
    ([, path, anchor]) => {
      const file = path ? join(dirname(page), path) : page;
      return !existsSync(file) || (anchor !== undefined && !anchorsOf(file).includes(anchor));
    },
  );
  expect(broken.map(([link]) => link)).toEqual([]);
});

test("the reference is what the schemas give (npm run generate)", () => {
  expect(read("docs/reference.md")).toBe(referencePage(hooks));
});
