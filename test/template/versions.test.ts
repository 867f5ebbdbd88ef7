import { describe, expect, test } from "vitest";
import { Marks } from "../../src/ledger/marks.ts";
import { pushVersion, valuesOf } from "../fake-coder/template-people.ts";
import { credential, plainSecret, provisioner } from "../support/manifests.ts";
import { MINUTE } from "../support/world.ts";
import { BROKEN, configMap, KIND, MAIN, sourceOf, stage, template } from "./support.ts";

const EDITED = `${MAIN}# edited\n`;
const CREATE_VERSION = { method: "POST", path: "/templateversions" };

describe("versions", () => {
  test("a new object ends as a template, and then nothing is written", async () => {
    const s = await stage(template());
    const { id, name } = s.active();
    expect(s.state()).toBe("Ready: Applied");
    expect(s.status()).toMatchObject({
      templateID: s.coder.templates[0].id,
      activeVersion: { id, name },
      latestVersion: { id, name, import: "Succeeded" },
    });
    expect(s.coder.templates).toMatchObject([{ name: "dev", settings: { display_name: "" } }]);
    const { writes, sentWrites } = await s.world.during(() => s.world.run(5 * MINUTE));
    expect([writes, sentWrites, s.coder.templateVersions.length]).toEqual([[], [], 1]);
  });

  test("an edited ConfigMap becomes the active version, and a revert promotes the earlier one", async () => {
    const files = (text) => configMap("files", { data: { "main.tf": text } });
    const s = await stage(files(MAIN), template({ source: { configMaps: [{ name: "files" }] } }));
    const first = s.active();
    await s.world.apply(files(EDITED));
    expect(String(s.active().files["main.tf"])).toBe(EDITED);
    await s.world.apply(files(MAIN));
    expect([s.active(), s.coder.templateVersions.length, s.state()]).toEqual([first, 2, "Ready: Applied"]);
    expect(s.status().overriddenVersion).toBeUndefined();
  });

  test("an import may take twenty minutes, and there is no template until it has succeeded", async () => {
    const s = await stage();
    s.coder.settings.importMs = 20 * MINUTE;
    await s.world.apply(template());
    await s.world.run(19 * MINUTE);
    expect([s.state(), s.status().latestVersion.import, s.coder.templates]).toEqual([
      "Reconciling: Importing",
      "Running",
      [],
    ]);
    await s.world.run(2 * MINUTE);
    expect([s.state(), s.coder.templateVersions.length]).toEqual(["Ready: Applied", 1]);
  });

  test("a broken edit leaves the last good version serving, says where the fault is, and is sent once", async () => {
    const s = await stage(template());
    const good = s.active();
    await s.edit({ source: sourceOf(BROKEN) });
    expect([s.state(), s.active()]).toEqual(["Stalled: ImportFailed", good]);
    expect(s.message()).toContain('failed with "Reference to undeclared resource" in main.tf, line 2.');
    expect(s.message()).toContain(`/api/v2/templateversions/${s.status().latestVersion.id}/logs`);
    expect((await s.world.during(() => s.world.run(10 * MINUTE))).sentWrites).toEqual([]);
  });

  test.each([
    ["fails its import", BROKEN, "Failed"],
    ["Coder refuses", 'data "coder_workspace_tags" "it" { tags = undeclared.x }', "Rejected"],
  ])("a first source that %s makes no template, is sent once, and can be mended", async (_, text, state) => {
    const s = await stage(template({ source: sourceOf(text) }));
    expect([s.state(), s.status().latestVersion.import, s.coder.templates]).toEqual([
      "Stalled: ImportFailed",
      state,
      [],
    ]);
    expect((await s.world.during(() => s.world.run(10 * MINUTE))).sentWrites).toEqual([]);
    await s.edit({ source: sourceOf(MAIN) });
    expect(s.state()).toBe("Ready: Applied");
  });

  test("says which tags no provisioner has, and after Coder gives up imports again when asked", async () => {
    const s = await stage(template({ provisionerTags: { team: "pay" } }));
    expect([s.state(), s.message()]).toEqual([
      "Reconciling: NoMatchingProvisioner",
      expect.stringContaining("tags team=pay."),
    ]);
    await s.world.run(31 * MINUTE);
    expect(s.message()).toContain("No provisioner took it in time");
    await s.world.apply(provisioner("p", { tags: { team: "pay" } }));
    await s.world.patch(KIND, "dev", { metadata: { annotations: { "coder.com/reimport": "1" } } });
    expect([s.state(), s.active().tags.team]).toEqual(["Ready: Applied", "pay"]);
  });

  test("a lost answer to a version's create makes no second version", async () => {
    const s = await stage(template());
    s.coder.inject(CREATE_VERSION, { type: "lose-answer" }, { times: 1 });
    await s.edit({ source: sourceOf(EDITED) });
    await s.notice();
    expect([s.state(), s.coder.templateVersions.length]).toEqual(["Ready: Applied", 2]);
  });

  test("Coder's own word that a version is missing is passed on, and the promotion is tried again", async () => {
    const s = await stage(template());
    const missing = { type: "fail", status: 404, message: "Template version not found." } as const;
    const fault = s.coder.inject({ method: "PATCH", path: "/versions" }, missing);
    await s.edit({ source: sourceOf(EDITED) });
    expect(s.message()).toBe("Coder answered 404: Template version not found.");
    fault.remove();
    await s.notice();
    expect([s.state(), s.active().id]).toEqual(["Ready: Applied", s.status().latestVersion.id]);
  });

  test("thirty templates converge within twelve uploads a minute", async () => {
    const names = Array.from({ length: 30 }, (_, index) => `t${index}`);
    const s = await stage(...names.map((name) => template({ source: sourceOf(`# ${name}`) }, name)));
    await s.world.until(
      () => names.every((name) => s.world.state(KIND, name) === "Ready: Applied"),
      3 * MINUTE,
    );
    const uploads = s.coder.requests.filter(({ path }) => path === "/files");
    expect(uploads.filter(({ status }) => status < 300)).toHaveLength(30);
    expect(uploads.length).toBeLessThan(60);
    expect([s.coder.templates.length, s.coder.templateVersions.length]).toEqual([30, 30]);
  });
});

describe("the active version", () => {
  async function withTwoVersions() {
    const s = await stage(template());
    const first = s.active();
    await s.edit({ source: sourceOf(EDITED) });
    return { ...s, first, second: s.active() };
  }

  test("a pin rolls back and holds while edits are imported, until it is taken out", async () => {
    const s = await withTwoVersions();
    await s.edit({ activeVersion: s.first.name, source: sourceOf("# third") });
    expect([s.state(), s.active(), s.status().latestVersion.import]).toEqual([
      "Ready: Applied",
      s.first,
      "Succeeded",
    ]);
    await s.edit({ activeVersion: "" });
    expect(String(s.active().files["main.tf"])).toBe("# third");
  });

  test.each([
    ["fails its import", sourceOf(BROKEN), "Stalled: ImportFailed"],
    ["is missing", { files: null, configMaps: [{ name: "gone" }] }, "Reconciling: SourceNotFound"],
  ])("a pin rolls back while the source %s", async (_, source, state) => {
    const s = await withTwoVersions();
    await s.edit({ activeVersion: s.first.name, source });
    expect([s.state(), s.active()]).toEqual([state, s.first]);
  });

  test("a pin that names no version changes nothing", async () => {
    const s = await withTwoVersions();
    await s.edit({ activeVersion: "typo", source: sourceOf("# third") });
    expect([s.state(), s.active()]).toEqual(["Stalled: PinnedVersionUnavailable", s.second]);
  });

  test("a person's version is reported, put back and kept, also if they archived ours", async () => {
    const s = await withTwoVersions();
    const theirs = pushVersion(s.coder, s.coder.templates[0], "hotfix");
    s.coder.person.call("POST", `/templateversions/${s.second.id}/archive`);
    await s.notice();
    expect([s.state(), s.active().id, theirs.archived]).toEqual(["Ready: Applied", s.second.id, false]);
    expect(s.world.condition(KIND, "dev", "ChangedInCoder").message).toContain(
      "Version hotfix was made active",
    );

    await s.edit({ activeVersion: "hotfix" });
    expect([s.active(), s.world.condition(KIND, "dev", "ChangedInCoder")]).toEqual([theirs, undefined]);
  });

  test("a person's promotion is put back to the last good version while an edit is broken", async () => {
    const s = await withTwoVersions();
    await s.edit({ source: sourceOf(BROKEN) });
    s.coder.person.call("PATCH", `/templates/${s.coder.templates[0].id}/versions`, { id: s.first.id });
    await s.notice();
    expect([s.active(), s.status().overriddenVersion.name]).toEqual([s.second, s.first.name]);
  });
});

describe("variables", () => {
  const VALUE = "a-value-that-must-stay-secret";
  const SOURCE = `${MAIN}variable "key" {\n type = string\n default = "none"\n sensitive = true\n}\nvariable "zones" { default = ["a"] }\n`;
  const fromSecret = (name) => ({ name, secretKeyRef: { name: "key", key: "value" } });
  const withKey = (text = SOURCE) => template({ source: sourceOf(text), variables: [fromSecret("key")] });
  const wasSent = ({ coder }) => coder.requests.some(({ body }) => body?.includes(VALUE));

  test("dropped ones go back to their defaults, sensitive ones and lists too", async () => {
    const variables = [{ name: "size", value: "big" }, { name: "zones", value: '["b"]' }, fromSecret("key")];
    const s = await stage(
      credential("key", { value: VALUE }),
      template({ source: sourceOf(SOURCE), variables }),
    );
    expect(valuesOf(s.active())).toEqual({ size: "big", zones: '["b"]', key: VALUE });
    const { sentWrites } = await s.world.during(() => s.edit({ variables: null }));
    expect(valuesOf(s.active())).toEqual({ size: "small", zones: '["a"]', key: "none" });
    expect(sentWrites.map(({ path }) => path)).not.toContain("/files");
  });

  test("a list keeps its default when a pin to a version with another value comes with the edit", async () => {
    const variables = [{ name: "zones", value: '["b"]' }];
    const s = await stage(template({ source: sourceOf(SOURCE), variables }));
    const { name } = s.active();
    await s.edit({ variables: null });
    await s.edit({ activeVersion: name, source: sourceOf(`${SOURCE}# edited`) });
    expect([s.active().name, valuesOf(s.coder.templateVersions[2]).zones]).toEqual([name, '["a"]']);
  });

  test("a default that the source changes takes effect", async () => {
    const s = await stage(template({ source: sourceOf(SOURCE) }));
    await s.edit({ source: sourceOf(SOURCE.replace("small", "tiny").replace('"a"', '"c"')) });
    expect(valuesOf(s.active())).toMatchObject({ size: "tiny", zones: '["c"]' });
  });

  test("a Secret's new value makes a version", async () => {
    const s = await stage(credential("key", { value: VALUE }), withKey());
    await s.world.apply(credential("key", { value: "another-value-that-is-secret" }));
    expect(valuesOf(s.active()).key).toBe("another-value-that-is-secret");
  });

  test("a file keeps its final newline, but one line with a newline is taken for a slip", async () => {
    const pem = `-----BEGIN KEY-----\n${VALUE}\n-----END KEY-----\n`;
    const s = await stage(credential("key", { value: pem }), withKey());
    expect(valuesOf(s.active()).key).toBe(pem);
    await s.world.apply(credential("key", { value: `${VALUE}\n` }));
    expect([s.state(), valuesOf(s.active()).key]).toEqual(["Stalled: CredentialMalformed", pem]);
  });

  test.each([
    ["is not opted in", plainSecret("key", { value: VALUE }), withKey(), "CredentialNotOptedIn"],
    [
      "is for another URL",
      credential("key", { value: VALUE }, "https://other.test"),
      withKey(),
      "CredentialDestinationNotAllowed",
    ],
    [
      "is for a variable that is not sensitive",
      credential("key", { value: VALUE }),
      template({ variables: [fromSecret("size")] }),
      "InvalidVariable",
    ],
  ])("a Secret that %s is not sent", async (_, secret, manifest, reason) => {
    const s = await stage(secret, manifest);
    expect([s.state(), wasSent(s), s.status().records]).toEqual([`Stalled: ${reason}`, false, undefined]);
  });

  test("a value stops being sent when an edit takes `sensitive` off its variable", async () => {
    const s = await stage(credential("key", { value: VALUE }), withKey());
    await s.edit({ source: sourceOf(SOURCE.replace("true", "false")) });
    expect([s.state(), s.coder.templateVersions.length]).toEqual(["Stalled: InvalidVariable", 1]);
  });

  test("a value that a failed import or a refusal quotes stays out of status", async () => {
    const s = await stage(credential("key", { value: VALUE }), withKey(`${SOURCE}x = undeclared.x`));
    expect([s.state(), wasSent(s)]).toEqual(["Stalled: ImportFailed", true]);
    expect(JSON.stringify(s.status())).not.toContain(VALUE);
    s.coder.inject(CREATE_VERSION, { type: "fail", status: 400, message: `No ${VALUE}` });
    await s.edit({ source: sourceOf(SOURCE) });
    expect(s.message()).toContain("No [REDACTED]");
  });

  test("a version's name depends on the mark key only if a secret went into it", async () => {
    const s = await stage(credential("key", { value: VALUE }), withKey(), template({}, "plain"));
    const names = () => ["dev", "plain"].map((name) => s.world.get(KIND, name).status.latestVersion.name);
    const [secret, plain] = names();
    s.world.marks = new Marks(["another mark key of at least 32 characters"]);
    await s.notice();
    expect(names()).toEqual([expect.not.stringContaining(secret), plain]);
  });
});
