import { describe, expect, test } from "vitest";
import {
  createProvider,
  deleteProvider,
  getProvider,
  listProviders,
  updateProvider,
} from "../../hooks/ai-provider/api.ts";
import {
  createMCPServer,
  deleteMCPServer,
  getMCPServer,
  listMCPServers,
  updateMCPServer,
} from "../../hooks/mcp-server/api.ts";
import { getMCPAccess, listMCPAccessCandidates, updateMCPAccess } from "../mcp-server/access-calls.ts";
import { addLicense, createFirstUser } from "../../hooks/control-plane/api.ts";
import { lookupKey } from "../../hooks/provisioner/api.ts";
import { proxyTokenWorks } from "../../hooks/workspace-proxy/api.ts";
import { failure, messageOf, world } from "./world.ts";

const OPENAI = { type: "openai", name: "main", base_url: "https://llm.test/v1" };
const BEDROCK = {
  _type: "bedrock",
  _version: 1,
  region: "eu-west-1",
  model: "big",
  small_fast_model: "small",
};
const MCP = {
  slug: "docs",
  display_name: "Docs",
  url: "https://mcp.test/mcp",
  transport: "sse",
  auth_type: "none",
  availability: "default_on",
};
const API_KEY = { auth_type: "api_key", api_key_header: "X-Key", api_key_value: "mcp-api-key" };

describe("AI providers", () => {
  test.each([false, true])(
    "start disabled, named after themselves, with masked keys (newer: %s)",
    async (newer) => {
      const { coder } = world({ settings: { newerFields: newer, noSettingsIsEmptyObject: newer } });
      const api_keys = ["abcd", "abcde", "abcdefghij", "abcdefghijklmnopqrst"];
      const made = await createProvider(coder(), { ...OPENAI, api_keys });
      expect(made).toMatchObject({ enabled: false, display_name: "main", settings: newer ? {} : null });
      expect(made.api_keys.map(({ masked }) => masked)).toEqual(["...", "a...e", "ab...ij", "abcd...qrst"]);
      expect([await getProvider(coder(), "main"), await listProviders(coder())]).toEqual([made, [made]]);
      expect((await failure(createProvider(coder(), OPENAI))).kind).toBe("conflict");
      await deleteProvider(coder(), made.id);
      expect((await failure(deleteProvider(coder(), made.id))).kind).toBe("absent");
    },
  );

  test("take an update's keys as the whole set, or change nothing", async () => {
    const { raw, coder, fake } = world();
    const { id, api_keys } = await createProvider(coder(), { ...OPENAI, api_keys: ["kept", "dropped"] });
    await updateProvider(coder(), id, { api_keys: [{ id: api_keys[0].id }, { api_key: "added" }] });
    await updateProvider(coder(), id, { icon: "/i.png" });
    const refusal = (body) => raw("PATCH", `/ai/providers/${id}`, body).json.message;
    expect(refusal({ enabled: true, api_keys: [{ id: api_keys[1].id }] })).toContain("unknown id");
    expect(refusal({})).toContain("At least one field");
    expect(fake.providers).toMatchObject([
      { enabled: false, api_keys: [{ secret: "kept" }, { secret: "added" }] },
    ]);
  });

  test("report every broken rule together, before permission is checked", () => {
    const { raw, fake } = world();
    const member = { "Coder-Session-Token": fake.person.issueToken({ role: "member" }) };
    const body = {
      type: "copilot",
      name: "Bad",
      base_url: "ftp://llm.test",
      api_keys: ["padded\n"],
      unknown: 1,
    };
    const fields = raw("POST", "/ai/providers", body, member).json.validations.map(({ field }) => field);
    expect(fields).toEqual(["name", "base_url", "api_keys[0]", "api_keys"]);
    expect(raw("POST", "/ai/providers", OPENAI, member).status).toBe(403);
    expect(raw("POST", "/ai/providers", { ...OPENAI, settings: {} }).json.message).toBe(
      "Request body must be valid JSON.",
    );
  });

  test("hide Bedrock's secrets and keep them through an update", async () => {
    const { raw, coder, fake } = world();
    const settings = { ...BEDROCK, role_arn: "arn:aws:iam::123456789012:role/coder" };
    const access = { access_key: "key-id", access_key_secret: "key-secret" };
    const made = await createProvider(coder(), {
      ...OPENAI,
      type: "bedrock",
      settings: { ...settings, ...access },
    });
    expect(made.settings).toEqual({ ...settings, external_id: expect.any(String) });
    await updateProvider(coder(), made.id, { settings: { ...settings, access_key: "" } });
    expect(fake.providers[0].settings).toEqual({
      ...made.settings,
      access_key: "",
      access_key_secret: "key-secret",
    });
    expect(
      raw("PATCH", `/ai/providers/${made.id}`, { api_keys: [{ api_key: "sk-1" }] }).json.message,
    ).toContain("do not accept api_keys");
  });
});

describe("MCP servers", () => {
  test("are trimmed, addressed by ID within their organization, and unique by slug", async () => {
    const { coder, fake, org } = world({ settings: { newerFields: true } });
    const made = await createMCPServer(coder(), org, {
      ...MCP,
      display_name: " Docs ",
      tool_allow_list: [" a ", " "],
    });
    expect(made).toMatchObject({
      display_name: "Docs",
      tool_allow_list: ["a"],
      tool_deny_list: [],
      enabled: false,
    });
    expect(await getMCPServer(coder(), org, made.id)).toEqual(made);
    expect(await failure(getMCPServer(coder(), org, "docs"))).toMatchObject({ kind: "unknown", status: 400 });
    expect(
      (await failure(getMCPServer(coder(), fake.person.createOrganization("other").id, made.id))).kind,
    ).toBe("absent");
    expect((await failure(createMCPServer(coder(), org, MCP))).kind).toBe("conflict");
    await deleteMCPServer(coder(), org, made.id);
    expect(await listMCPServers(coder(), org)).toEqual([]);
  });

  test("lose the old credential with a change of auth type", async () => {
    const { raw, coder, fake, org } = world();
    const { id, has_api_key } = await createMCPServer(coder(), org, { ...MCP, ...API_KEY });
    const changed = await updateMCPServer(coder(), org, id, { auth_type: "custom_headers" });
    expect([has_api_key, changed.has_api_key, changed.api_key_header]).toEqual([true, false, undefined]);
    expect(fake.mcpServers[0].grantResets).toBe(1);
    fake.settings.mcpUpdateChecksAuth = true;
    expect(raw("PATCH", `/organizations/${org}/mcp-servers/${id}`, {}).json.message).toContain(
      "at least one custom header",
    );
  });

  test("discover OAuth2 settings only when given none", async () => {
    const { coder, fake, org } = world();
    const create = (fields) => createMCPServer(coder(), org, { ...MCP, auth_type: "oauth2", ...fields });
    expect(await messageOf(create({ oauth2_client_id: "id" }))).toContain("either all of");
    expect(await create({})).toMatchObject({
      oauth2_token_url: "https://mcp.test/token",
      has_oauth2_secret: true,
    });
    fake.settings.oauthDiscoveryWorks = false;
    expect(await messageOf(create({ slug: "second" }))).toContain("OAuth2 auto-discovery failed.");
  });

  test("are filtered and redacted for a member, and user_oidc needs an owner", async () => {
    const { as, fake, org } = world({ settings: { mcpWritesForbidden: true } });
    const { id } = fake.person.createMCPServer("shown", API_KEY);
    fake.person.createMCPServer("disabled", { enabled: false });
    const seen = await listMCPServers(as("member"), org);
    expect(seen).toMatchObject([{ id, url: "", transport: "" }]);
    expect(seen[0].api_key_header).toBeUndefined();
    expect((await failure(deleteMCPServer(as("member"), org, id))).status).toBe(403);
    expect(
      await messageOf(createMCPServer(as("organization-admin"), org, { ...MCP, auth_type: "user_oidc" })),
    ).toContain("deployment-level");
  });

  test("start shared with Everyone, and take changes to their access list", async () => {
    const { coder, as, fake, org } = world();
    const { id } = fake.person.createMCPServer("docs");
    const team = fake.person.createGroup("a & b");
    const groups = async (access) => (await access).groups.map((group) => [group.name, group.id]);
    expect(await groups(getMCPAccess(coder(), org, id))).toEqual([["Everyone", org]]);
    expect(await groups(listMCPAccessCandidates(coder(), org, id))).toHaveLength(2);
    expect(await groups(listMCPAccessCandidates(coder(), org, id, "& b"))).toEqual([["a & b", team.id]]);
    await updateMCPAccess(coder(), org, id, { group_roles: { [org]: "", [team.id]: "read" } });
    expect(await groups(getMCPAccess(coder(), org, id))).toEqual([["a & b", team.id]]);
    expect(await listMCPServers(as("member"), org)).toEqual([]);
    expect((await failure(updateMCPAccess(coder(), org, id, { user_roles: { [id]: "read" } }))).detail).toBe(
      "rejected",
    );
  });

  test("are not absent on a release without the route", async () => {
    const { coder, org } = world({ settings: { servesMCP: false } });
    expect(await failure(listMCPServers(coder(), org))).toMatchObject({
      kind: "unknown",
      detail: "no-route",
    });
  });
});

test.each([
  ["createProvider", createProvider, [{ ...OPENAI, api_keys: ["s3cret"] }]],
  [
    "createProvider",
    createProvider,
    [{ ...OPENAI, settings: { ...BEDROCK, access_key: "s3cret-a", access_key_secret: "s3cret-b" } }],
  ],
  [
    "createMCPServer",
    createMCPServer,
    ["org", { ...MCP, api_key_value: "s3cret-a", oauth2_client_secret: "s3cret-b" }],
  ],
  ["createFirstUser", createFirstUser, [{ email: "a@b.test", username: "a", password: "s3cret" }]],
  ["addLicense", addLicense, ["s3cret"]],
  ["lookupKey", lookupKey, ["s3cret".padEnd(43, "0")]],
  ["proxyTokenWorks", proxyTokenWorks, ["id:s3cret"]],
])("%s keeps the secrets that it sent out of its error", async (_name, call, parameters) => {
  const { coder, fake } = world();
  fake.inject({}, { type: "echo-secret" });
  expect(await messageOf(call(coder(), ...parameters))).toMatch(
    /^Coder answered 400: Refused( \[REDACTED\])+$/,
  );
});
