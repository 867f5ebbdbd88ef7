import { describe, expect, test } from "vitest";
import { entriesAdmitting, excessOver } from "../../src/access/tenants.ts";

const entry = { namespaces: ["a"], tags: { team: ["payments"], size: ["big", "small"] } };
const UNTAGGED = "untagged jobs, for which it needs anyTags";

describe("A pool's tags", () => {
  test.for([
    ["one listed tag", { team: "payments" }, undefined],
    ["several listed tags", { team: "payments", size: "big" }, undefined],
    ["an empty value, which Coder leaves out", { team: "payments", other: "" }, undefined],
    [
      "the scope and owner that Coder adds",
      { team: "payments", scope: "organization", owner: "" },
      undefined,
    ],
    ["another value", { team: "search" }, 'the tag "team=search"'],
    ["another case", { team: "Payments" }, 'the tag "team=Payments"'],
    ["a further tag", { team: "payments", env: "prod" }, 'the tag "env=prod"'],
    ["a tag that every object inherits", { team: "payments", constructor: "x" }, 'the tag "constructor=x"'],
    ["the user scope", { team: "payments", scope: "user" }, 'the tag "scope=user"'],
    ["an owner", { team: "payments", owner: "someone" }, 'the tag "owner=someone"'],
    ["none", {}, UNTAGGED],
    ["only empty values", { team: "" }, UNTAGGED],
    ["only the scope", { scope: "organization" }, UNTAGGED],
  ])("are judged as Coder applies them: %s", ([, tags, excess]) => {
    expect(excessOver(entry, { tags })).toBe(excess);
    expect(excessOver({ ...entry, anyTags: true }, { tags })).toBeUndefined();
  });

  test("need more than a listed owner, which Coder overwrites", () => {
    expect(excessOver({ ...entry, tags: { owner: ["x"] } }, { tags: { owner: "x" } })).toBe(UNTAGGED);
  });
});

test.for([
  [undefined, "default", true],
  [undefined, "red", false],
  [["red"], "default", false],
  [["red"], "Red", true],
  [["default"], "Default", false],
  [[], "default", false],
])("Organizations %j admit %s: %s", ([organizations, organizationName, admitted]) => {
  expect(excessOver({ namespaces: ["a"], organizations }, { organizationName }) === undefined).toBe(admitted);
});

test("Two entries are never added together", () => {
  const tenants = [
    { namespaces: ["a"], organizations: ["red"], anyTags: true },
    { namespaces: ["a"], tags: { team: ["a"] } },
    { namespaces: ["b"], anyTags: true },
    { namespaces: ["a"], kinds: ["CoderMCPServer"], anyTags: true },
  ];
  const admitting = (claim) => entriesAdmitting({ spec: { tenants } }, "a", "CoderProvisioner", claim);
  expect(admitting({ organizationName: "default", tags: {} })).toEqual([]);
  expect(admitting({ organizationName: "red", tags: {} })).toEqual([tenants[0]]);
});
