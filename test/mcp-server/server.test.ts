import { describe, expect, it } from "vitest";
import { manifestsIn } from "../ai-provider/common/samples.ts";
import {
  appliedStage,
  bodies,
  emptyStage,
  FIRST,
  keyRef,
  keySecret,
  NOTICE_MS,
  ORIGIN,
  OTHER_ORIGIN,
  PATCH,
  SECOND_VALUE,
} from "../ai-provider/common/stage.ts";
import { credential, externalPlane } from "../support/manifests.ts";
import { subject } from "./subject.ts";

const headers = (...names) => ({
  type: "custom_headers",
  customHeaders: names.map((name) => ({ name, secretRef: keyRef })),
});
const oauth = (fields = {}) => ({
  type: "oauth2",
  oauth2: {
    clientID: "client",
    clientSecretRef: keyRef,
    authURL: `${ORIGIN}/auth`,
    tokenURL: `${ORIGIN}/token`,
    ...fields,
  },
});
const optIn = (s, mcpServers) => s.world.patch("CoderControlPlane", "main", { spec: { mcpServers } });

describe("a server's auth", () => {
  it("moves through all four types, and keeps no earlier credential", async () => {
    const s = await appliedStage(subject);
    const empty = { api_key_value: "", oauth2_client_secret: "", custom_headers: {} };
    for (const [auth, held] of [
      [headers("X-A"), { custom_headers: { "X-A": FIRST } }],
      [oauth({ scopes: ["b", "a"] }), { oauth2_client_secret: FIRST }],
      [{ type: "none" }, {}],
    ]) {
      await s.world.apply(subject.manifest({ auth }));
      const { api_key_value, oauth2_client_secret, custom_headers } = s.seen();
      expect({ api_key_value, oauth2_client_secret, custom_headers }).toEqual({ ...empty, ...held });
      expect([s.state(), s.seen().auth_type, await s.stirring()]).toEqual(["Ready: Applied", auth.type, []]);
    }
  });

  it("drops one custom header, although the answer is lost", async () => {
    const s = await appliedStage(subject, { auth: headers("X-A", "X-B") });
    s.coder.inject(PATCH, { type: "lose-answer" }, { times: 1 });
    await s.edit({ auth: headers("X-A") });
    await s.world.run(NOTICE_MS);
    expect([s.seen().custom_headers, s.state(), await s.stirring()]).toEqual([
      { "X-A": FIRST },
      "Ready: Applied",
      [],
    ]);
  });

  it("needs consent for every OAuth2 URL, and a new secret costs users no grant", async () => {
    const s = await appliedStage(subject, { auth: oauth({ revocationURL: OTHER_ORIGIN }) });
    expect([s.state(), s.things()]).toEqual(["Stalled: CredentialDestinationNotAllowed", []]);
    await s.world.apply(keySecret(FIRST, `${ORIGIN},${OTHER_ORIGIN}`));
    await s.world.apply(keySecret("another-client-secret", `${ORIGIN},${OTHER_ORIGIN}`));
    expect([s.seen().oauth2_client_secret, s.things()[0].grantResets]).toEqual(["another-client-secret", 0]);
  });

  it("is set back from user_oidc even while an admin's disable stands", async () => {
    const s = await appliedStage(subject);
    s.admin({ auth_type: "user_oidc", enabled: false });
    await s.world.run(NOTICE_MS);
    expect(s.seen()).toMatchObject({ auth_type: "api_key", enabled: false });
    expect(s.state()).toBe("Stalled: DisabledExternally");
  });

  it.each([
    [{ auth: { type: "api_key" } }, "spec.auth.apiKey"],
    [{ auth: { ...headers("X-A"), type: "none" } }, "spec.auth.customHeaders"],
    [{ auth: headers("X-A", "x-a") }, "spec.auth.customHeaders"],
    [{ auth: headers("X-Coder-Owner") }, "spec.auth.customHeaders[0].name"],
    [{ auth: oauth({ revocationURL: "http://service.test" }) }, "spec.auth.oauth2.revocationURL"],
    [{ organization: "new" }, "spec.organization"],
  ])("is refused without admission for %j", async (spec, field) => {
    const s = await appliedStage(subject, spec);
    expect([s.state(), s.message().split(":")[0], s.things()]).toEqual(["Stalled: InvalidSpec", field, []]);
  });
});

describe("a server at a private address", () => {
  const NEEDS = "CODER_MCP_ALLOWED_PRIVATE_CIDRS";

  it.each([
    ["http://10.43.0.200:8000/mcp", true],
    ["http://[fd00::1]/mcp", true],
    ["http://localhost:8811", true],
    ["http://tickets/mcp", true],
    ["http://tickets.tools.svc:8080/mcp", true],
    ["http://tickets.tools.svc.cluster.local./mcp", true],
    ["https://tickets.example.com/mcp", false],
    ["https://svc.example.com/mcp.local", false],
    ["https://172.32.0.1/mcp", false],
    ["https://[2001:db8::1]/mcp", false],
  ])("such as %s says what Coder needs: %s", async (url, says) => {
    const s = await appliedStage(subject, { url, auth: { type: "none" } });
    expect([s.state(), s.message().includes(NEEDS)]).toEqual(["Ready: Applied", says]);
  });

  it.each([
    ["tokenURL", true],
    ["authURL", false],
  ])("says so for an OAuth2 %s there: %s", async (field, says) => {
    const s = await emptyStage(subject);
    const auth = oauth({ [field]: "http://sso/oauth" });
    await s.world.apply(keySecret(FIRST, `${ORIGIN},http://sso`), subject.manifest({ auth }));
    expect([s.state(), s.message().includes(NEEDS)]).toEqual(["Ready: Applied", says]);
  });
});

describe("a server's organization", () => {
  it("reports its control plane, then the opt-in, then its Secret", async () => {
    const s = await emptyStage(subject);
    await s.world.apply(subject.manifest({ controlPlaneRef: { name: "later" } }));
    expect(s.state()).toBe("Reconciling: ControlPlaneNotReady");
    await s.world.apply(...externalPlane({ name: "later", token: s.coder.token }));
    expect(s.state()).toBe("Stalled: MCPServersNotAllowed");
    await s.world.patch("CoderControlPlane", "later", {
      spec: { mcpServers: { organizations: ["default"] } },
    });
    expect(s.state()).toBe("Stalled: CredentialSecretNotFound");
  });

  it.each([
    ["MCPServersNotAllowed", null],
    ["MCPServersNotAllowed", { organizations: ["unknown"] }],
    ["ForceOnNotAllowed", { allowForceOn: false }],
  ])("disables it as %s for the opt-in %j, and enables it again", async (reason, withdrawn) => {
    const mcpServers = { organizations: ["default"], allowForceOn: true };
    const s = await appliedStage(subject, { availability: "force_on" }, { mcpServers });
    const { sentWrites } = await s.world.during(() => optIn(s, withdrawn));
    expect([s.state(), bodies(sentWrites)]).toEqual([`Stalled: ${reason}`, [{ enabled: false }]]);
    await optIn(s, mcpServers);
    expect([s.state(), s.seen().enabled]).toEqual(["Ready: Applied", true]);
  });

  it("is allowed under another name for the same organization", async () => {
    const s = await emptyStage(subject);
    await s.create({ organization: s.coder.organization.name });
    expect(s.state()).toBe("Ready: Applied");
  });

  it("stays pinned when its name passes to another", async () => {
    const s = await appliedStage(
      subject,
      { organization: "team" },
      { mcpServers: { organizations: ["team"] } },
    );
    expect(s.state()).toBe("Reconciling: OrganizationNotFound");
    const { id } = s.coder.person.createOrganization("team");
    await s.world.run(NOTICE_MS);
    s.coder.person.renameOrganization("team", "former");
    s.coder.person.createOrganization("team");
    const { sentWrites } = await s.world.during(() => s.world.run(NOTICE_MS));
    expect([s.state(), s.object().status.organizationID, sentWrites]).toEqual([
      "Stalled: OrganizationChanged",
      id,
      [],
    ]);
    await s.remove();
    expect(s.things()).toEqual([]);
  });

  it("gets its slug back, but never from a stranger", async () => {
    const s = await appliedStage(subject);
    s.admin({ slug: "renamed" });
    const theirs = subject.makeByHand(s.coder);
    await s.world.run(NOTICE_MS);
    expect(s.state()).toBe("Stalled: SlugConflict");
    expect(s.coder.changes.filter(({ id, by }) => id === theirs.id && by === "client")).toEqual([]);
    subject.deleteByHand(s.coder, theirs);
    await s.world.run(NOTICE_MS);
    expect([s.state(), s.seen().slug]).toEqual(["Ready: Applied", "it"]);
  });
});

describe("a server's lists", () => {
  it("is never enabled for more than the spec's groups, and removes other grants", async () => {
    const s = await emptyStage(subject);
    const group = s.coder.person.createGroup("devs");
    const enabledFor = new Set();
    s.coder.onChange = ({ thing }) =>
      thing.config?.enabled && thing.groupIDs.forEach((id) => enabledFor.add(id));
    await s.create({ access: { groups: ["devs"] } });
    expect([...enabledFor]).toEqual([group.id]);
    s.coder.person.editMCPAccess(s.things()[0], { user_roles: { [s.coder.person.createUser().id]: "read" } });
    await s.world.run(NOTICE_MS);
    expect([s.things()[0].userIDs.size, s.state(), await s.stirring()]).toEqual([0, "Ready: Applied", []]);
  });

  it("stays disabled and closed until a missing group exists", async () => {
    const s = await appliedStage(subject, { access: { groups: ["devs"] } });
    expect([s.state(), s.seen().enabled, s.things()[0].groupIDs.size]).toEqual([
      "Stalled: GroupNotFound",
      false,
      0,
    ]);
    s.coder.person.createGroup("devs");
    await s.world.run(NOTICE_MS);
    expect([s.state(), s.seen().enabled, s.things()[0].groupIDs.size]).toEqual(["Ready: Applied", true, 1]);
  });

  it("manages only the lists that the spec gives", async () => {
    const s = await appliedStage(subject, { toolDenyList: ["rm", "drop"] });
    s.admin({ tool_allow_list: ["theirs"], tool_deny_list: [] });
    await s.world.run(NOTICE_MS);
    expect(s.seen()).toMatchObject({ tool_allow_list: ["theirs"], tool_deny_list: ["drop", "rm"] });
    await s.edit({ toolAllowList: [] });
    expect(s.seen().tool_allow_list).toEqual([]);
    expect(s.coder.requests.filter(({ path }) => path.includes("/acl"))).toEqual([]);
  });
});

describe("a server whose update is held up", () => {
  const access = { groups: ["Everyone"] };

  it("is disabled when its old Secret withdraws while the organization is missing", async () => {
    const s = await appliedStage(
      subject,
      { organization: "coder" },
      { mcpServers: { organizations: ["coder"] } },
    );
    s.coder.person.renameOrganization("coder", "renamed");
    await s.world.apply(credential("next", { value: SECOND_VALUE }, ORIGIN));
    await s.edit(subject.aimedAt(ORIGIN, { ...keyRef, name: "next" }));
    expect([s.state(), s.seen().enabled]).toEqual(["Reconciling: OrganizationNotFound", true]);
    await s.consent(false);
    expect(s.seen()).toMatchObject({ enabled: false, value: FIRST });
    s.coder.person.renameOrganization("renamed", "coder");
    await s.world.run(2 * NOTICE_MS);
    expect(s.seen()).toMatchObject({ enabled: true, value: SECOND_VALUE });
  });

  it.each(["fail", "hang"])("is disabled by its spec although reads of the access list %s", async (type) => {
    const s = await appliedStage(subject, { access });
    s.coder.inject({ path: "/acl" }, { type });
    await s.edit({ enabled: false });
    await s.world.run(NOTICE_MS);
    expect(s.seen().enabled).toBe(false);
  });

  it.each(["platform_team", "create", "CN=Data Science,OU=Groups", 'org:"team"', "a\\b", "équipe", "/a/b"])(
    "is given to a group named %s",
    async (name) => {
      const s = await emptyStage(subject);
      const group = s.coder.person.createGroup(name);
      // Coder parses the search as a filter of users, in which these characters are syntax.
      const isMisread = ({ query }) => /[ :"\\]/.test(new URLSearchParams(query).get("q") ?? "");
      s.coder.inject(isMisread, { type: "fail", status: 400, message: "Invalid user search query." });
      await s.create({ access: { groups: [name] } });
      expect([s.state(), [...s.things()[0].groupIDs]]).toEqual(["Ready: Applied", [group.id]]);
    },
  );

  it("is set back from user_oidc while a group is missing", async () => {
    const s = await appliedStage(subject, { auth: { type: "none" }, access });
    await s.edit({ access: { groups: ["Everyone", "gone"] } });
    s.admin({ auth_type: "user_oidc" });
    await s.world.run(NOTICE_MS);
    expect([s.state(), s.seen().auth_type]).toEqual(["Stalled: GroupNotFound", "none"]);
  });

  it("is created and gets a new value when each request takes three seconds", async () => {
    const s = await emptyStage(subject);
    s.coder.inject({}, { type: "slow", ms: 3000 });
    await s.create({ access });
    await s.world.run(NOTICE_MS);
    await s.world.apply(keySecret(SECOND_VALUE));
    await s.world.run(NOTICE_MS);
    expect([s.state(), s.seen().enabled, s.seen().value]).toEqual(["Ready: Applied", true, SECOND_VALUE]);
  });

  it("sends a new value although each read takes nearly as long as we wait", async () => {
    const organization = "coder";
    const s = await appliedStage(subject, { organization, access });
    s.coder.inject({ method: "GET" }, { type: "slow", ms: 3900 });
    await s.world.apply(keySecret(SECOND_VALUE));
    await s.world.run(NOTICE_MS);
    expect([s.state(), s.seen().value]).toEqual(["Ready: Applied", SECOND_VALUE]);
  });
});

describe("a server's manifests", () => {
  it("applies from the Go operator's sample", async ({ skip }) => {
    const sample = manifestsIn("../shared/samples/coder_v1alpha1_codermcpserver.yaml");
    skip(!sample, "../shared/samples is absent");
    const s = await emptyStage(subject);
    const spec = { mcpServers: { organizations: ["coder"] } };
    await s.world.apply(
      ...externalPlane({ name: "codercontrolplane-sample", token: s.coder.token, spec }),
      ...sample,
    );
    expect(s.world.state(subject.kind, "example")).toBe("Ready: Applied");
    expect(s.seen()).toMatchObject({ slug: "example", enabled: true, api_key_header: "X-Api-Key" });
  });

  it.each(["mcp-server", "mcp-server-oauth2"])("applies from the example %s", async (name) => {
    const s = await emptyStage(subject);
    await s.world.apply(...manifestsIn(`manifests/examples/${name}.yaml`));
    expect(s.seen().enabled).toBe(true);
  });
});
