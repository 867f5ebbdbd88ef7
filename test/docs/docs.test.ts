import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { hooks } from "../../src/main.ts";
import { referencePage } from "../../src/manifests/reference.ts";
import { pages, read, tables, withoutCode } from "./pages.ts";

const anchorsOf = (file) =>
  (withoutCode(read(file)).match(/^#+ .*/gm) ?? []).map((heading) =>
    heading
      .replace(/^#+ /, "")
      .toLowerCase()
      .replaceAll(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

const linksIn = (text) => [...text.matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)];

test.each(pages)("every link in %s leads somewhere", (page) => {
  const broken = linksIn(withoutCode(read(page))).filter(([, path, anchor]) => {
    const file = path ? join(dirname(page), path) : page;
    return !existsSync(file) || (anchor !== undefined && !anchorsOf(file).includes(anchor));
  });
  expect(broken.map(([link]) => link)).toEqual([]);
});

test("the README's table lists every page", () => {
  const { rows } = tables(read("README.md")).at(-1);
  const listed = linksIn(rows.flat().join(" ")).map(([, path]) => path);
  expect(pages.filter((page) => !listed.includes(page))).toEqual(["README.md"]);
});

test("the reference is what the schemas give (npm run generate)", () => {
  expect(read("docs/reference.md")).toBe(referencePage(hooks));
});
