import { describe, expect, test } from "vitest";
import { planFirstVersion, planVersions } from "../../hooks/template/plan.ts";
import { stalled } from "../../src/kube/conditions.ts";

const NOW = Date.parse("2026-01-01T00:10:00Z");
const input = {
  parent: { kind: "CoderTemplate", metadata: { name: "dev", namespace: "coder" } },
  now: NOW,
  deploymentID: "one",
  organizationID: "org",
  wanted: { name: "new", digest: "source", tags: {} },
  stored: {},
};

const ref = (name) => ({ name, id: `id-of-${name}` });
const version = (name, status, { ageMs = 0, available = 1 } = {}) => ({
  ...ref(name),
  job: { status, created_at: new Date(NOW - ageMs).toISOString() },
  matched_provisioners: { available },
});

/** Each plan's step, reason and wait in seconds, as far as it has them. */
function inWords(plans) {
  const words = ({ step, result }) => [
    step?.type,
    step?.version?.name,
    result?.reason,
    result?.requeueAfterMs && `${result.requeueAfterMs / 1000}s`,
  ];
  return plans.flatMap(words).filter(Boolean).join(" ");
}

describe("before the template exists", () => {
  const plan = (stored, observed, changes = {}) =>
    planFirstVersion({ ...input, stored, ...changes }, observed);
  const upload = { digest: plan({}, {})[0].step.digest, fileID: "file" };
  const rejected = (name) => ({ upload, latestVersion: { name, import: "Rejected", failure: "No" } });
  const explained = { latestVersion: { ...ref("new"), import: "Failed", failure: "It is broken" } };
  const found = (status, options?) => ({ version: version("new", status, options) });

  test.each([
    ["a new source is uploaded", {}, {}, "upload Importing 2s"],
    ["an uploaded source gets a version", { upload }, {}, "createVersion Importing 2s"],
    [
      "an edited source is uploaded again",
      { upload: { ...upload, digest: "old" } },
      {},
      "upload Importing 2s",
    ],
    ["a rejected version is not sent again", rejected("new"), {}, "ImportFailed 120s"],
    ["an earlier rejection holds up nothing", rejected("old"), {}, "createVersion Importing 2s"],
    ["a young import is polled soon", {}, found("running"), "Importing 2s"],
    ["an older one less often", {}, found("running", { ageMs: 40_000 }), "Importing 10s"],
    ["and at least twice a minute", {}, found("running", { ageMs: 500_000 }), "Importing 30s"],
    [
      "a job that no provisioner takes says so",
      {},
      found("pending", { available: 0 }),
      "NoMatchingProvisioner 2s",
    ],
    ["a failure's log is read once", explained, found("failed"), "ImportFailed 120s"],
    ["a good import leads to the create", {}, found("succeeded"), "CreatingTemplate 1s"],
    ["nothing is sent without the licence", {}, { unlicensed: stalled("NotEntitled", "") }, "NotEntitled"],
  ])("%s", (_name, stored, observed, expected) => {
    expect(inWords(plan(stored, observed))).toBe(expected);
  });

  test("another Coder does not have the upload", () => {
    expect(plan({ upload }, {}, { deploymentID: "two" })[0].step.type).toBe("upload");
  });

  test.each([
    ["succeeded", ref("new")],
    ["running", undefined],
    ["failed", undefined],
  ])("an import that is %s makes the desired version %j", (status, expected) => {
    expect(plan({}, found(status))[0].versions.desiredVersion).toEqual(expected);
  });
});

describe("once the template exists", () => {
  const plan = (stored, observed, changes = {}) =>
    planVersions({ ...input, template: { id: "template" }, stored, ...changes }, observed);
  const seen = (active, status?, pin?) => ({
    active: ref(active),
    latest: status && version("new", status),
    pin,
  });
  const noted = (desired, active) => ({ desiredVersion: ref(desired), activeVersion: ref(active) });
  const pin = (name, status?) => ({ name, version: status && version(name, status), isLatest: false });

  test.each([
    ["nothing happens at rest", noted("new", "new"), seen("new", "succeeded"), ""],
    ["an edit is uploaded", noted("old", "old"), seen("old"), "upload Importing 2s"],
    ["a running import is not promoted", noted("old", "old"), seen("old", "running"), "Importing 2s"],
    ["a failed import is explained", noted("old", "old"), seen("old", "failed"), "readLog new"],
    ["so is a cancelled one", noted("old", "old"), seen("old", "canceled"), "readLog new"],
    ["a new choice is stored first", noted("old", "old"), seen("old", "succeeded"), "ActivatingVersion 1s"],
    ["a stored choice is promoted", noted("new", "old"), seen("old", "succeeded"), "promote new"],
    [
      "a person's promotion is noted first",
      noted("new", "new"),
      seen("theirs", "succeeded"),
      "ActivatingVersion 1s",
    ],
    ["and then put back", noted("new", "theirs"), seen("theirs", "succeeded"), "promote new"],
    [
      "a pin rolls back during an import",
      noted("old", "bad"),
      seen("bad", "running", pin("old", "succeeded")),
      "promote old Importing 2s",
    ],
    [
      "a pin on no version stalls",
      noted("new", "new"),
      seen("new", "succeeded", pin("gone")),
      "PinnedVersionUnavailable",
    ],
    [
      "so does a pin on a failed one",
      noted("new", "new"),
      seen("new", "succeeded", pin("bad", "failed")),
      "PinnedVersionUnavailable",
    ],
  ])("%s", (_name, stored, observed, expected) => {
    expect(inWords(plan(stored, observed))).toBe(expected);
  });

  test("a pin rolls back while the source is at fault", () => {
    const observed = seen("bad", undefined, pin("old", "succeeded"));
    expect(inWords(plan(noted("old", "bad"), observed, { wanted: undefined }))).toBe("promote old");
  });

  test("a person's version is named in status", () => {
    const [{ versions }] = plan(noted("new", "new"), seen("theirs", "succeeded"));
    expect(versions.overriddenVersion).toEqual({ ...ref("theirs"), noticedAt: "2026-01-01T00:10:00Z" });
  });
});
