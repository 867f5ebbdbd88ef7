import { describe, expect, test } from "vitest";
import { createTemplate } from "../fake-coder/template-people.ts";
import { externalPlane } from "../support/manifests.ts";
import { MINUTE } from "../support/world.ts";
import { BROKEN, KIND, sourceOf, stage, template } from "./support.ts";

const DELETE = { deletionPolicy: "Delete" };
const CREATE = { method: "POST", path: /\/templates$/ };
const deletes = ({ coder }) => coder.requests.filter(({ method }) => method === "DELETE");

describe("ownership", () => {
  test("someone else's template of that name is left alone, until it is imported by its ID", async () => {
    const s = await stage();
    const theirs = createTemplate(s.coder, "dev", { display_name: "Theirs" });
    const { sentWrites } = await s.world.during(() => s.world.apply(template()));
    expect([s.state(), sentWrites]).toEqual(["Stalled: NameConflict", []]);
    await s.world.patch(KIND, "dev", { metadata: { annotations: { "coder.com/import-id": theirs.id } } });
    expect([s.state(), s.coder.templates, theirs.settings.display_name]).toEqual([
      "Ready: Applied",
      [theirs],
      "Theirs",
    ]);
    expect([s.active().madeBy, s.status().overriddenVersion]).toEqual(["client", undefined]);
  });

  test("a create whose answer is lost leaves one template", async () => {
    const s = await stage();
    s.coder.inject(CREATE, { type: "lose-answer" }, { times: 1 });
    await s.world.apply(template());
    await s.notice();
    expect([s.state(), s.coder.templates.length, s.coder.templateVersions.length]).toEqual([
      "Ready: Applied",
      1,
      1,
    ]);
  });

  test("a copy that is taken for ours is not given the first version of the original", async () => {
    const s = await stage();
    s.world.store.intercept = (verb, { kind }) => {
      const [original] = s.coder.templates;
      if (verb !== "status" || kind !== KIND || !original) return undefined;
      s.world.store.intercept = undefined;
      s.coder.person.call("DELETE", `/templates/${original.id}`);
      createTemplate(s.coder, "dev", { display_name: original.settings.display_name });
      // So the copy gets no version of its own, which would be desired instead.
      s.coder.inject({ method: "POST", path: /\/templateversions$/ }, { type: "hang" });
      return "lose";
    };
    await s.world.apply(template());
    await s.notice();
    const promotions = s.coder.requests.filter(
      ({ method, path }) => method === "PATCH" && path.endsWith("/versions"),
    );
    expect([s.status().templateID, s.status().desiredVersion, promotions]).toEqual([
      s.coder.templates[0].id,
      undefined,
      [],
    ]);
  });

  test("one that is deleted in Coder is made again", async () => {
    const s = await stage(template());
    const [{ id }] = s.coder.templates;
    s.coder.person.call("DELETE", `/templates/${id}`);
    await s.notice();
    expect([s.state(), s.status().templateID]).toEqual(["Ready: Applied", s.coder.templates[0].id]);
  });

  test("a deprecated one, which Coder's list hides, is still ours", async () => {
    const s = await stage(template({ deprecationMessage: "Use another." }));
    await s.notice();
    expect([s.state(), s.status().attempts]).toEqual(["Ready: Applied", 1]);
    expect(s.coder.templates[0].settings.deprecation_message).toBe("Use another.");
  });

  test("a first import follows its organization's name when that organization is made anew", async () => {
    const s = await stage();
    s.coder.person.createOrganization("red");
    await s.world.apply(template({ organizationName: "red", source: sourceOf(BROKEN) }));
    s.coder.person.deleteOrganization("red");
    const { id } = s.coder.person.createOrganization("red");
    await s.edit({ source: sourceOf("# good") });
    await s.notice();
    expect([s.state(), s.status().organizationID]).toEqual(["Ready: Applied", id]);
  });
});

test("an import needs the control plane's consent", async () => {
  const s = await stage();
  await s.world.patch("CoderControlPlane", "main", { spec: { allowImports: false } });
  const annotations = { "coder.com/import-id": createTemplate(s.coder, "dev").id };
  const { sentWrites } = await s.world.during(() => s.world.apply(template({}, "dev", { annotations })));
  expect([s.state(), sentWrites]).toEqual(["Stalled: ImportNotAllowed", []]);
});

test("a tenant's template needs anyTags, and stays in Coder when the admission is withdrawn", async () => {
  const s = await stage();
  const admit = (entry) =>
    s.world.patch("CoderControlPlane", "main", {
      spec: { tenants: [{ namespaces: ["pay"], kinds: [KIND], ...entry }] },
    });
  const state = () => s.world.state(KIND, "dev", "pay");
  await admit({ tags: { team: ["pay"] } });
  const spec = { ...DELETE, controlPlaneRef: { name: "main", namespace: "coder" } };
  await s.world.apply(template(spec, "dev", { namespace: "pay" }));
  expect([state(), s.coder.templateVersions]).toEqual(["Stalled: NotAdmitted", []]);
  await admit({ anyTags: true });
  expect(state()).toBe("Ready: Applied");
  await admit({});
  await s.notice();
  expect([state(), s.coder.templates.length]).toEqual(["Stalled: NotAdmitted", 1]);
});

describe("changes of the spec", () => {
  test("a new name renames the template, also under Delete", async () => {
    const s = await stage(template(DELETE));
    const [{ id }] = s.coder.templates;
    await s.edit({ name: "other" });
    expect([s.state(), deletes(s)]).toEqual(["Ready: Applied", []]);
    expect([s.coder.templates, s.status().records]).toMatchObject([
      [{ id, name: "other" }],
      [{ id, name: "other" }],
    ]);
  });

  test("a new name that is taken changes neither template", async () => {
    const s = await stage(template(DELETE));
    createTemplate(s.coder, "other");
    await s.edit({ name: "other" });
    expect([s.state(), s.coder.templates.map(({ name }) => name)]).toEqual([
      "Stalled: NameConflict",
      ["dev", "other"],
    ]);
  });

  test.each([
    [{}, 2],
    [DELETE, 1],
  ])("a move to another organization under %j leaves %d templates", async (policy, left) => {
    const s = await stage(template(policy));
    const { id } = s.coder.person.createOrganization("red");
    await s.edit({ organizationName: "red" });
    await s.notice();
    expect([s.state(), s.status().organizationID, s.status().records.length]).toEqual([
      "Ready: Applied",
      id,
      1,
    ]);
    expect(s.coder.templates).toHaveLength(left);
  });

  test("a move to another Coder keeps the earlier template by default", async () => {
    const s = await stage(template());
    const other = s.world.addCoder("https://other.test");
    await s.world.apply(...externalPlane({ name: "other", url: "https://other.test", token: other.token }));
    await s.edit({ controlPlaneRef: { name: "other" } });
    await s.notice();
    expect([s.state(), s.coder.templates.length, other.templates.length]).toEqual(["Ready: Applied", 1, 1]);
  });

  test("another name for the same organization keeps the template", async () => {
    const s = await stage(template(DELETE));
    await s.edit({ organizationName: "coder" });
    expect([s.state(), s.status().attempts, s.coder.templateVersions.length]).toEqual([
      "Ready: Applied",
      1,
      1,
    ]);
  });
});

describe("deletion", () => {
  test.each([
    [{}, 1],
    [DELETE, 0],
  ])("under %j leaves %d templates", async (policy, left) => {
    const s = await stage(template(policy));
    await s.world.delete(KIND, "dev");
    expect([s.world.get(KIND, "dev"), s.coder.templates.length]).toEqual([undefined, left]);
  });

  test("retains the template when the CRD's default has not been applied", async () => {
    const s = await stage(template());
    const call = s.world.call.bind(s.world);
    s.world.call = (path, body) => {
      if (body.parent?.kind !== KIND) return call(path, body);
      return call(path, {
        ...body,
        parent: { ...body.parent, spec: { ...body.parent.spec, deletionPolicy: undefined } },
      });
    };
    await s.world.delete(KIND, "dev");
    expect([s.world.get(KIND, "dev"), s.coder.templates.length]).toEqual([undefined, 1]);
  });

  // After three minutes, the first call to see the policy is also free to leave the record to CoderCleanup.
  test.each([0, 3])("that waits for workspaces is called off by Retain after %d minutes", async (minutes) => {
    const s = await stage(template(DELETE));
    const [ours] = s.coder.templates;
    ours.workspaces = 1;
    await s.world.delete(KIND, "dev");
    s.world.metacontroller.stop();
    await s.world.run(minutes * MINUTE);
    s.world.store.patch(KIND, "coder", "dev", { spec: { deletionPolicy: "Retain" } });
    ours.workspaces = 0;
    await s.world.metacontroller.start();
    await s.world.run(10 * MINUTE);
    expect([s.world.get(KIND, "dev"), s.coder.templates]).toEqual([undefined, [ours]]);
  });

  test("of the template that a move left is called off by Retain, and a new object can import it", async () => {
    const s = await stage(template(DELETE));
    const [ours] = s.coder.templates;
    ours.workspaces = 1;
    s.coder.person.createOrganization("red");
    await s.edit({ organizationName: "red" });
    await s.notice();
    await s.edit({ deletionPolicy: "Retain" });
    ours.workspaces = 0;
    await s.world.run(5 * MINUTE);
    expect([s.state(), s.coder.templates.length, s.status().records.length]).toEqual([
      "Ready: Applied",
      2,
      1,
    ]);
    await s.world.delete(KIND, "dev");
    await s.world.apply(template({}, "dev", { annotations: { "coder.com/import-id": ours.id } }));
    expect([s.state(), s.status().templateID]).toEqual(["Ready: Applied", ours.id]);
  });

  test("waits in CoderCleanup for people to delete their workspaces", async () => {
    const s = await stage(template(DELETE));
    const [ours] = s.coder.templates;
    ours.workspaces = 1;
    await s.world.delete(KIND, "dev");
    expect(s.message()).toContain("It still has workspaces");
    await s.world.until(() => !s.world.get(KIND, "dev"), 4 * MINUTE);
    expect(s.coder.templates).toEqual([ours]);
    ours.workspaces = 0;
    await s.world.until(() => ours.deleted, 10 * MINUTE);
    expect(new Set(deletes(s).map(({ path }) => path))).toEqual(new Set([`/templates/${ours.id}`]));
  });
});
