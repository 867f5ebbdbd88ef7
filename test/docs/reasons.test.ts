// The source names reasons in many ways: as arguments, constants, table entries and fields. So every string that is
// shaped like one counts as a reason, unless `not-reasons.ts` says otherwise.
import { expect, test } from "vitest";
import { hooks } from "../../src/main.ts";
import { NOT_REASONS } from "./not-reasons.ts";
import { filesIn, pages, read, tables } from "./pages.ts";

const PAGE = "docs/troubleshooting.md";

/** The commands, the generator, the HTTP server, the schemas and Kubernetes's types have many such strings and no reasons. */
const WITHOUT_REASONS = /^src\/(cli|manifests|server)\/|\b(schema|pod-types|type-rules)\.ts$/;
const files = [...filesIn("src", ".ts"), ...filesIn("hooks", ".ts")];

const found = (pattern, among) =>
  among.flatMap((file) => Array.from(read(file).matchAll(pattern), ([, word]) => word));
const given = found(/\b(?:(?:ready|reconciling|stalled|unanswered)\(|condition:)\s*"([A-Z]\w+)"/g, files);
const shaped = found(
  /(?<!\bkind(?::| [!=]==) )"([A-Z][A-Za-z0-9]*[a-z][A-Za-z0-9]*)"/g,
  files.filter((file) => !WITHOUT_REASONS.test(file)),
);
const words = new Set([...given, ...shaped]);
const kinds = hooks.flatMap(({ resource }) => resource?.kind ?? []);

const quoted = (cell) => Array.from(cell.matchAll(/`([^`]+)`/g), ([, word]) => word);
const isAboutReasons = ({ header }) => header.some((cell) => /^(condition \()?reasons?\b/i.test(cell));
const explained = tables(read(PAGE))
  .filter(isAboutReasons)
  .flatMap(({ rows }) => rows.flatMap(([first]) => quoted(first)));

test(`every reason has a row in ${PAGE}`, () => {
  const known = new Set([...explained, ...kinds, ...NOT_REASONS]);
  const missing = [...words].filter((word) => !known.has(word));
  expect(missing, "give each a row, or list it in test/docs/not-reasons.ts").toEqual([]);
});

test("no reason has two rows", () => {
  expect(explained.filter((reason, index) => explained.indexOf(reason) !== index)).toEqual([]);
});

test("every row is about a reason that the source still has", () => {
  expect(explained).toContain("KeyNameInUse");
  expect(explained.filter((reason) => !words.has(reason))).toEqual([]);
});

test("the words that are not reasons are in the source, and are never given as one", () => {
  const isWrong = (word) => !words.has(word) || given.includes(word) || explained.includes(word);
  expect(NOT_REASONS.filter(isWrong)).toEqual([]);
});

test("no reason is put together from parts, which these checks could not see", () => {
  const built = /\b(?:(?:ready|reconciling|stalled|unanswered)\(|reason:)\s*((?:`|"\w*" \+).*)/g;
  expect(found(built, files)).toEqual([]);
});

test.each(pages.filter((page) => page !== PAGE))("%s has no table of reasons", (page) => {
  const holdsOnlyReasons = (cell) =>
    /^`[^`]+`((, | or | and )`[^`]+`)*$/.test(cell) && quoted(cell).every((word) => explained.includes(word));
  const offending = tables(read(page)).flatMap((table) =>
    isAboutReasons(table) ? table.header.join(" | ") : table.rows.flat().filter(holdsOnlyReasons),
  );
  expect(offending).toEqual([]);
});
