/** Reads the manual: its pages, their tables and their code blocks. */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

export const filesIn = (folder, ending) =>
  readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((file) => file.endsWith(ending))
    .map((file) => join(folder, file));

export const read = (file) => readFileSync(file, "utf8");

export const pages = ["README.md", "CHANGELOG.md", ...filesIn("docs", ".md")];

/** A block inside a list item is indented, and so is its closing fence. */
const CODE_BLOCK = /^( *)```(\w*)\n([^]*?)^\1```/gm;

export const withoutCode = (text) => text.replaceAll(CODE_BLOCK, "");

export function codeBlocks(text, language) {
  return [...text.matchAll(CODE_BLOCK)]
    .filter((match) => match[2] === language)
    .map(([, indent, , code]) => code.replaceAll(new RegExp(`^${indent}`, "gm"), ""));
}

/** Each table's header and rows, as lists of cells. */
export function tables(text) {
  const cells = (line) =>
    line
      .split(/(?<!\\)\|/)
      .slice(1, -1)
      .map((cell) => cell.trim());
  return (withoutCode(text).match(/(?:^ *\|.*\n?)+/gm) ?? []).map((table) => {
    const [header, , ...rows] = table.trim().split("\n").map(cells);
    return { header, rows };
  });
}
