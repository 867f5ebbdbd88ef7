// The calls that both Coders get, in order. Each has `client(token)`, and a `state` that earlier calls fill.
import { Type } from "@sinclair/typebox";
import {
  createProvider,
  deleteProvider,
  getProvider,
  listProviders,
  updateProvider,
} from "../../hooks/ai-provider/api.ts";
import {
  addLicense,
  allowsPasswords,
  createFirstUser,
  createToken,
  deleteToken,
  getEntitlements,
  getOwnUser,
  getToken,
  hasFirstUser,
  listLicenses,
  listTokens,
  logIn,
  logOut,
  routes,
} from "../../hooks/control-plane/api.ts";
import {
  createMCPServer,
  deleteMCPServer,
  getMCPServer,
  listMCPServers,
  updateMCPServer,
} from "../../hooks/mcp-server/api.ts";
import { getMCPAccess, listMCPAccessCandidates, updateMCPAccess } from "../mcp-server/access-calls.ts";
import {
  createKey,
  deleteKey,
  listJobs,
  listKeyDaemons,
  listKeys,
  lookupKey,
  routes as keyRoutes,
} from "../../hooks/provisioner/api.ts";
import {
  createProxy,
  deleteProxy,
  getProxy,
  listProxies,
  proxyTokenWorks,
  updateProxy,
} from "../../hooks/workspace-proxy/api.ts";
import { buildInfo, can, getOrganization, Organization } from "../../src/coder/api.ts";
import { answers } from "../../src/coder/operation.ts";
import { OWNER } from "../cluster/support/real/coder.ts";
import { HOUR_MS } from "../fake-coder/settings.ts";
import { chatModelCalls } from "./chat-model-calls.ts";
import { gatewayKeyCalls } from "./gateway-key-calls.ts";
import { templateCalls } from "./template-calls.ts";
import { pick, succeeds, UNKNOWN_ID } from "./values.ts";

const UNKNOWN_TOKEN = "aaaaaaaaaa-bbbbbbbbbbbbbbbbbbbbbb";

export const ROLES = [
  "member",
  "auditor",
  "user-admin",
  "template-admin",
  "organization-template-admin",
  "organization-admin",
];

const idOf = (token: string) => token.split("-")[0];
const login = pick(OWNER, "email", "password");
const newToken = (coder, name, hours) => createToken(coder, { name, lifetimeMs: hours * HOUR_MS });
// The product sends neither of these. They show what the fake lets each role see.
const readToken = (coder, id) => coder.read({ ...routes.getToken, params: [id] });
const listOrganizations = (coder) => coder.read(answers("GET /organizations", 200, Type.Array(Organization)));

const firstUserCalls = {
  "whether passwords are allowed": ({ client }) => allowsPasswords(client()),
  "the build": async ({ client }) => pick(await buildInfo(client()), "workspace_proxy"),
  "the entitlements": async ({ client }) => {
    const { features, has_license } = await getEntitlements(client());
    const gates = pick(features, "external_provisioner_daemons", "workspace_proxy", "multiple_organizations");
    return { has_license, gates };
  },
  "whether there is a first user, before there is": ({ client }) => hasFirstUser(client()),
  ...Object.fromEntries(
    Object.entries({
      "no email address": { email: "admin" },
      "a space in the name": { username: "the admin" },
      "no password": { password: "" },
      "a short password": { password: "aB3$" },
      "the password 'password'": { password: "password" },
      "a password of one repeated letter": { password: "a".repeat(30) },
      "a password of 65 characters": { password: OWNER.password.repeat(3).slice(0, 65) },
    }).map(([fault, fields]) => [
      `a first user with ${fault}`,
      ({ client }) => succeeds(createFirstUser(client(), { ...OWNER, ...fields })),
    ]),
  ),
  "the first user": async ({ client, state }) => {
    const { user_id, organization_id } = await createFirstUser(client(), OWNER);
    Object.assign(state, { ownerID: user_id, org: organization_id });
  },
  "a second first user": ({ client }) =>
    succeeds(createFirstUser(client(), { ...OWNER, username: "second" })),
  "whether there is a first user, once there is": ({ client }) => hasFirstUser(client()),
};

const sessionCalls = {
  "a sign-in with a wrong password": ({ client }) => logIn(client(), { ...login, password: "wrong" }),
  "a sign-in of an unknown user": ({ client }) => logIn(client(), { ...login, email: "nobody@coder.test" }),
  "a sign-in with no email address": ({ client }) => logIn(client(), { ...login, email: "admin" }),
  "a sign-in with no password": ({ client }) => logIn(client(), { ...login, password: "" }),
  "a sign-in with the address in capitals": ({ client }) =>
    succeeds(logIn(client(), { ...login, email: login.email.toUpperCase() })),
  "a sign-in": async ({ client, state }) => void (state.session = await logIn(client(), login)),
  "the session's record": async ({ client, state }) =>
    pick(await getToken(client(), state.session), "login_type", "lifetime_seconds", "token_name"),
  "the tokens of a user who has only sessions": ({ client, state }) => listTokens(client(state.session)),
  "a token": async ({ client, state }) =>
    void (state.owner = await newToken(client(state.session), "first", 168)),
  "a sign-out": ({ client, state }) => logOut(client(state.session)),
  "a session after its sign-out": ({ client, state }) => getOwnUser(client(state.session)),
  "an unknown token": ({ client }) => getOwnUser(client(UNKNOWN_TOKEN)),
  "a malformed token": ({ client }) => getOwnUser(client("not a token")),
  "a token with a wrong secret": ({ client, state }) =>
    getOwnUser(client(`${idOf(state.owner)}-${"b".repeat(22)}`)),
};

const tokenCalls = {
  "the owner": async ({ owner }) => {
    const { username, email, roles } = await getOwnUser(owner);
    return { username, email, roles: roles.map(({ name }) => name) };
  },
  "a token above the cap": ({ owner }) => newToken(owner, "long", 169),
  "a token with a negative lifetime": ({ owner }) => newToken(owner, "negative", -1),
  "a token whose name is in use": ({ owner }) => newToken(owner, "first", 1),
  "a second token": async ({ owner, state }) => void (state.second = await newToken(owner, "second", 24)),
  "a token's record": async ({ owner, state }) =>
    pick(await getToken(owner, state.second), "login_type", "lifetime_seconds", "token_name"),
  "an unknown token's record": ({ owner }) => readToken(owner, idOf(UNKNOWN_TOKEN)),
  "the tokens, by user ID": async ({ owner, state }) =>
    (await listTokens(owner, state.ownerID)).map(({ token_name }) => token_name).sort(),
  "the tokens of an unknown user": ({ owner }) => listTokens(owner, UNKNOWN_ID),
  "deleting a token of an unknown user": ({ owner }) => deleteToken(owner, idOf(UNKNOWN_TOKEN), UNKNOWN_ID),
  "deleting an unknown token": ({ owner }) => deleteToken(owner, idOf(UNKNOWN_TOKEN)),
  "a token that deletes itself": ({ client, state }) =>
    deleteToken(client(state.second), idOf(state.second), state.ownerID),
  "a deleted token": ({ client, state }) => getOwnUser(client(state.second)),
  "a sign-out with a named token": async ({ client, owner }) => {
    const coder = client(await newToken(owner, "signs-out", 1));
    await logOut(coder);
    return getOwnUser(coder);
  },
};

const organizationCalls = {
  "the organizations": async ({ owner }) =>
    (await listOrganizations(owner)).map((each) => pick(each, "name", "display_name", "is_default")),
  ...Object.fromEntries(
    ["default", "coder", "CODER", "unknown", UNKNOWN_ID].map((name) => [
      `the organization ${name}`,
      async ({ owner }) => (await getOrganization(owner, name)).name,
    ]),
  ),
  "an organization by ID": async ({ owner, state }) => (await getOrganization(owner, state.org)).name,
  "the pending jobs": ({ owner, state }) => listJobs(owner, state.org, "pending"),
  "the running jobs": ({ owner, state }) => listJobs(owner, state.org, "running"),
  "the jobs of an unknown status": ({ owner, state }) => listJobs(owner, state.org, "unknown-status"),
  "the jobs of an unknown organization": ({ owner }) => listJobs(owner, UNKNOWN_ID, "pending"),
};

const proxy = { name: "europe", display_name: "Europe", icon: "/icon.png" };

const licensedCalls = {
  "the licences": ({ owner }) => listLicenses(owner),
  "an empty licence": ({ owner }) => addLicense(owner, ""),
  "text that is no licence": ({ owner }) => addLicense(owner, "not a licence"),
  "the keys": ({ owner, state }) => listKeys(owner, state.org),
  "the keys of an unknown organization": ({ owner }) => listKeys(owner, UNKNOWN_ID),
  "the keys, with an unknown token": ({ client, state }) => listKeys(client(UNKNOWN_TOKEN), state.org),
  "the keys' daemons": ({ owner, state }) => listKeyDaemons(owner, state.org),
  "a key": ({ owner, state }) => createKey(owner, state.org, { name: "pool", tags: { zone: "a" } }),
  "deleting a key": ({ owner, state }) => deleteKey(owner, state.org, "pool"),
  "looking up an unknown key": ({ client }) => lookupKey(client(), "k".repeat(43)),
  // `lookupKey` would not send this one.
  "looking up a malformed key": ({ client }) =>
    client().read({
      ...keyRoutes.lookup,
      credential: { header: "Coder-Provisioner-Daemon-Key", secret: "short" },
    }),
  "the proxies": ({ owner }) => listProxies(owner),
  "the proxies, with an unknown token": ({ client }) => listProxies(client(UNKNOWN_TOKEN)),
  "reading a proxy": ({ owner }) => getProxy(owner, "primary"),
  "a proxy": ({ owner }) => createProxy(owner, proxy),
  "updating a proxy": ({ owner }) => updateProxy(owner, UNKNOWN_ID, proxy),
  "a proxy's new token": ({ owner }) => updateProxy(owner, UNKNOWN_ID, { ...proxy, regenerate_token: true }),
  "deleting a proxy": ({ owner }) => deleteProxy(owner, UNKNOWN_ID),
  "testing a proxy's token": ({ client }) => proxyTokenWorks(client(), `${UNKNOWN_ID}:${"p".repeat(64)}`),
};

const provider = {
  type: "openai",
  name: "models",
  base_url: "https://llm.test/v1",
  api_keys: ["placeholder"],
};
const server = {
  slug: "tickets",
  display_name: "Tickets",
  url: "https://mcp.test/mcp",
  transport: "streamable_http",
  auth_type: "none",
  availability: "default_off",
};
const providerID = ({ provider: id = UNKNOWN_ID }) => id;
const serverPath = ({ org, server: id = UNKNOWN_ID }) => [org, id];

export const aiCalls = {
  "a provider": async ({ owner, state }) =>
    void (state.provider = (await createProvider(owner, provider)).id),
  "the providers": async ({ owner }) => (await listProviders(owner)).map(({ name }) => name),
  "reading a provider": async ({ owner }) => (await getProvider(owner, provider.name)).type,
  "updating a provider": async ({ owner, state }) =>
    (await updateProvider(owner, providerID(state), { enabled: false })).enabled,
  "deleting a provider": ({ owner, state }) => deleteProvider(owner, providerID(state)),
  "an MCP server": async ({ owner, state }) =>
    void (state.server = (await createMCPServer(owner, state.org, server)).id),
  "the MCP servers": async ({ owner, state }) =>
    (await listMCPServers(owner, state.org)).map(({ slug }) => slug),
  "reading an MCP server": async ({ owner, state }) => (await getMCPServer(owner, ...serverPath(state))).slug,
  "updating an MCP server": async ({ owner, state }) =>
    (await updateMCPServer(owner, ...serverPath(state), { enabled: false })).enabled,
  "an MCP server's access": ({ owner, state }) => succeeds(getMCPAccess(owner, ...serverPath(state))),
  "who could use an MCP server": ({ owner, state }) =>
    succeeds(listMCPAccessCandidates(owner, ...serverPath(state), "admin")),
  "changing an MCP server's access": ({ owner, state }) =>
    updateMCPAccess(owner, ...serverPath(state), { user_roles: { [state.ownerID]: "read" } }),
  "deleting an MCP server": ({ owner, state }) => deleteMCPServer(owner, ...serverPath(state)),
  ...gatewayKeyCalls,
  ...chatModelCalls,
};

/** Every action on these types: on the site, in the default organization, in another, and in any. */
function permissions(coder, org: string, ...types: string[]) {
  const places = {
    site: {},
    own: { organizationID: org },
    other: { organizationID: UNKNOWN_ID },
    any: { anyOrganization: true },
  };
  const checks = types.flatMap((resourceType) =>
    ["read", "create", "update", "delete"]
      // Coder defines no other action on jobs.
      .filter((action) => resourceType !== "provisioner_jobs" || action === "read")
      .flatMap((action) =>
        Object.entries(places).map(([place, scope]) => [
          `${action} ${resourceType} ${place}`,
          { action, resourceType, ...scope },
        ]),
      ),
  );
  return can(coder, Object.fromEntries(checks));
}

const callsOfEachRole = {
  permissions: (coder, { org }) =>
    permissions(coder, org, "provisioner_daemon", "provisioner_jobs", "workspace_proxy", "license"),
  "permissions for templates": (coder, { org }) => permissions(coder, org, "template"),
  "permissions for AI": (coder, { org }) => permissions(coder, org, "ai_provider", "mcp_server_config"),
  "the organizations": async (coder) => (await listOrganizations(coder)).map(({ name }) => name),
  "the jobs": (coder, { org }) => listJobs(coder, org, "pending"),
  "the keys": (coder, { org }) => listKeys(coder, org),
  "the licences": (coder) => listLicenses(coder),
  "text that is no licence": (coder) => addLicense(coder, "not a licence"),
  "the owner's tokens": async (coder, { ownerID }) => (await listTokens(coder, ownerID)).length,
  "a token for a year": (coder) => succeeds(newToken(coder, "year", 8760)),
  "reading a member's token": (coder, { member }) => succeeds(readToken(coder, idOf(member))),
  "deleting a token of the owner's": async (coder, { ownerID }, owner, role) =>
    deleteToken(coder, idOf(await newToken(owner, `for-${role}`, 1)), ownerID),
};

const roleCalls = Object.fromEntries(
  [...ROLES, "owner"].flatMap((role) =>
    Object.entries<any>(callsOfEachRole).map(([name, call]) => [
      `as ${role}: ${name}`,
      async ({ client, owner, state, createUser }) =>
        call(client((state[role] ??= await createUser(role, state.owner))), state, owner, role),
    ]),
  ),
);

const lastCalls = {
  "a permission without a type": ({ owner }) => can(owner, { label: { action: "read", resourceType: "" } }),
  // Coder's limit is 512 a minute, and a new minute may begin on the way.
  "too many requests": async ({ client }) => {
    for (let sent = 0; sent < 2000; sent++) await hasFirstUser(client());
  },
};

export const callsOnDefaults = {
  ...firstUserCalls,
  ...sessionCalls,
  ...tokenCalls,
  ...organizationCalls,
  ...licensedCalls,
  ...aiCalls,
  ...roleCalls,
  ...templateCalls,
  ...lastCalls,
};

export const callsWithoutPasswords = {
  "whether passwords are allowed": firstUserCalls["whether passwords are allowed"],
  "the first user": firstUserCalls["the first user"],
  "a sign-in": sessionCalls["a sign-in"],
  "a sign-in with a wrong password": sessionCalls["a sign-in with a wrong password"],
};

export const callsUnderATokenCap = {
  "the first user": firstUserCalls["the first user"],
  "a sign-in": sessionCalls["a sign-in"],
  "a token above the cap": ({ client, state }) => newToken(client(state.session), "long", 3),
  "a token at the cap": ({ client, state }) => succeeds(newToken(client(state.session), "short", 2)),
};
