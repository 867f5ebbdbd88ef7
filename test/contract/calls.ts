// The calls that both Coders get, in order. Each has `client(token)`, and a `state` that earlier calls fill.
import { OWNER } from "../cluster/support/real/coder.ts";
import { HOUR_MS } from "../fake-coder/settings.ts";

const UNKNOWN_ID = "11111111-2222-4333-a444-555555555555";
const UNKNOWN_TOKEN = "aaaaaaaaaa-bbbbbbbbbbbbbbbbbbbbbb";

export const ROLES = [
  "member",
  "auditor",
  "user-admin",
  "template-admin",
  "organization-template-admin",
  "organization-admin",
];

const pick = (object, ...names) => Object.fromEntries(names.map((name) => [name, object[name]]));
const idOf = (token: string) => token.split("-")[0];
const login = pick(OWNER, "email", "password");
const newToken = (coder, name, hours) => coder.createToken({ name, lifetimeMs: hours * HOUR_MS });
/** For a result that holds only IDs and secrets. */
const succeeds = (call) => call.then(() => "succeeded");

const firstUserCalls = {
  "whether passwords are allowed": ({ client }) => client().allowsPasswords(),
  "the build": async ({ client }) => pick(await client().buildInfo(), "workspace_proxy"),
  "the entitlements": async ({ client }) => {
    const { features, has_license } = await client().entitlements();
    const gates = pick(features, "external_provisioner_daemons", "workspace_proxy", "multiple_organizations");
    return { has_license, gates };
  },
  "whether there is a first user, before there is": ({ client }) => client().hasFirstUser(),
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
      ({ client }) => succeeds(client().createFirstUser({ ...OWNER, ...fields })),
    ]),
  ),
  "the first user": async ({ client, state }) => {
    const { user_id, organization_id } = await client().createFirstUser(OWNER);
    Object.assign(state, { ownerID: user_id, org: organization_id });
  },
  "a second first user": ({ client }) => succeeds(client().createFirstUser({ ...OWNER, username: "second" })),
  "whether there is a first user, once there is": ({ client }) => client().hasFirstUser(),
};

const sessionCalls = {
  "a sign-in with a wrong password": ({ client }) => client().login({ ...login, password: "wrong" }),
  "a sign-in of an unknown user": ({ client }) => client().login({ ...login, email: "nobody@coder.test" }),
  "a sign-in with no email address": ({ client }) => client().login({ ...login, email: "admin" }),
  "a sign-in with no password": ({ client }) => client().login({ ...login, password: "" }),
  "a sign-in with the address in capitals": ({ client }) =>
    succeeds(client().login({ ...login, email: login.email.toUpperCase() })),
  "a sign-in": async ({ client, state }) => void (state.session = await client().login(login)),
  "the session's record": async ({ client, state }) =>
    pick(
      await client(state.session).getToken(idOf(state.session)),
      "login_type",
      "lifetime_seconds",
      "token_name",
    ),
  "the tokens of a user who has only sessions": ({ client, state }) => client(state.session).listTokens(),
  "a token": async ({ client, state }) =>
    void (state.owner = await newToken(client(state.session), "first", 168)),
  "a sign-out": ({ client, state }) => client(state.session).logout(),
  "a session after its sign-out": ({ client, state }) => client(state.session).me(),
  "an unknown token": ({ client }) => client(UNKNOWN_TOKEN).me(),
  "a malformed token": ({ client }) => client("not a token").me(),
  "a token with a wrong secret": ({ client, state }) => client(`${idOf(state.owner)}-${"b".repeat(22)}`).me(),
};

const tokenCalls = {
  "the owner": async ({ owner }) => {
    const { username, email, roles } = await owner.me();
    return { username, email, roles: roles.map(({ name }) => name) };
  },
  "a token above the cap": ({ owner }) => newToken(owner, "long", 169),
  "a token with a negative lifetime": ({ owner }) => newToken(owner, "negative", -1),
  "a token whose name is in use": ({ owner }) => newToken(owner, "first", 1),
  "a second token": async ({ owner, state }) => void (state.second = await newToken(owner, "second", 24)),
  "a token's record": async ({ owner, state }) =>
    pick(await owner.getToken(idOf(state.second)), "login_type", "lifetime_seconds", "token_name"),
  "an unknown token's record": ({ owner }) => owner.getToken(idOf(UNKNOWN_TOKEN)),
  "the tokens, by user ID": async ({ owner, state }) =>
    (await owner.listTokens(state.ownerID)).map(({ token_name }) => token_name).sort(),
  "the tokens of an unknown user": ({ owner }) => owner.listTokens(UNKNOWN_ID),
  "deleting a token of an unknown user": ({ owner }) => owner.deleteToken(idOf(UNKNOWN_TOKEN), UNKNOWN_ID),
  "deleting an unknown token": ({ owner }) => owner.deleteToken(idOf(UNKNOWN_TOKEN)),
  "a token that deletes itself": ({ client, state }) =>
    client(state.second).deleteToken(idOf(state.second), state.ownerID),
  "a deleted token": ({ client, state }) => client(state.second).me(),
  "a sign-out with a named token": async ({ client, owner }) => {
    const coder = client(await newToken(owner, "signs-out", 1));
    await coder.logout();
    return coder.me();
  },
};

const organizationCalls = {
  "the organizations": async ({ owner }) =>
    (await owner.organizations()).map((each) => pick(each, "name", "display_name", "is_default")),
  ...Object.fromEntries(
    ["default", "coder", "CODER", "unknown", UNKNOWN_ID].map((name) => [
      `the organization ${name}`,
      async ({ owner }) => (await owner.organization(name)).name,
    ]),
  ),
  "an organization by ID": async ({ owner, state }) => (await owner.organization(state.org)).name,
  "the pending jobs": ({ owner, state }) => owner.listJobs(state.org, "pending"),
  "the running jobs": ({ owner, state }) => owner.listJobs(state.org, "running"),
  "the jobs of an unknown status": ({ owner, state }) => owner.listJobs(state.org, "unknown-status"),
  "the jobs of an unknown organization": ({ owner }) => owner.listJobs(UNKNOWN_ID, "pending"),
};

const proxy = { name: "europe", display_name: "Europe", icon: "/icon.png" };

const licensedCalls = {
  "the licences": ({ owner }) => owner.listLicenses(),
  "an empty licence": ({ owner }) => owner.addLicense(""),
  "text that is no licence": ({ owner }) => owner.addLicense("not a licence"),
  "the keys": ({ owner, state }) => owner.listKeys(state.org),
  "the keys of an unknown organization": ({ owner }) => owner.listKeys(UNKNOWN_ID),
  "the keys, with an unknown token": ({ client, state }) => client(UNKNOWN_TOKEN).listKeys(state.org),
  "the keys' daemons": ({ owner, state }) => owner.listKeyDaemons(state.org),
  "a key": ({ owner, state }) => owner.createKey(state.org, { name: "pool", tags: { zone: "a" } }),
  "deleting a key": ({ owner, state }) => owner.deleteKey(state.org, "pool"),
  "looking up an unknown key": ({ client }) => client().lookupKey("k".repeat(43)),
  "looking up a malformed key": ({ client }) => client().lookupKey("short"),
  "the proxies": ({ owner }) => owner.listProxies(),
  "the proxies, with an unknown token": ({ client }) => client(UNKNOWN_TOKEN).listProxies(),
  "reading a proxy": ({ owner }) => owner.getProxy("primary"),
  "a proxy": ({ owner }) => owner.createProxy(proxy),
  "updating a proxy": ({ owner }) => owner.updateProxy(UNKNOWN_ID, proxy),
  "a proxy's new token": ({ owner }) => owner.updateProxy(UNKNOWN_ID, { ...proxy, regenerate_token: true }),
  "deleting a proxy": ({ owner }) => owner.deleteProxy(UNKNOWN_ID),
  "testing a proxy's token": ({ client }) => client().proxyTokenWorks(`${UNKNOWN_ID}:${"p".repeat(64)}`),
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
  "a provider": async ({ owner, state }) => void (state.provider = (await owner.createProvider(provider)).id),
  "the providers": async ({ owner }) => (await owner.listProviders()).map(({ name }) => name),
  "reading a provider": async ({ owner }) => (await owner.getProvider(provider.name)).type,
  "updating a provider": async ({ owner, state }) =>
    (await owner.updateProvider(providerID(state), { enabled: false })).enabled,
  "deleting a provider": ({ owner, state }) => owner.deleteProvider(providerID(state)),
  "an MCP server": async ({ owner, state }) =>
    void (state.server = (await owner.createMCPServer(state.org, server)).id),
  "the MCP servers": async ({ owner, state }) =>
    (await owner.listMCPServers(state.org)).map(({ slug }) => slug),
  "reading an MCP server": async ({ owner, state }) => (await owner.getMCPServer(...serverPath(state))).slug,
  "updating an MCP server": async ({ owner, state }) =>
    (await owner.updateMCPServer(...serverPath(state), { enabled: false })).enabled,
  "an MCP server's access": ({ owner, state }) => succeeds(owner.getMCPAccess(...serverPath(state))),
  "who could use an MCP server": ({ owner, state }) =>
    succeeds(owner.listMCPAccessCandidates(...serverPath(state), "admin")),
  "changing an MCP server's access": ({ owner, state }) =>
    owner.updateMCPAccess(...serverPath(state), { user_roles: { [state.ownerID]: "read" } }),
  "deleting an MCP server": ({ owner, state }) => owner.deleteMCPServer(...serverPath(state)),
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
  return coder.can(Object.fromEntries(checks));
}

const callsOfEachRole = {
  permissions: (coder, { org }) =>
    permissions(coder, org, "provisioner_daemon", "provisioner_jobs", "workspace_proxy", "license"),
  "permissions for AI": (coder, { org }) => permissions(coder, org, "ai_provider", "mcp_server_config"),
  "the organizations": async (coder) => (await coder.organizations()).map(({ name }) => name),
  "the jobs": (coder, { org }) => coder.listJobs(org, "pending"),
  "the keys": (coder, { org }) => coder.listKeys(org),
  "the licences": (coder) => coder.listLicenses(),
  "text that is no licence": (coder) => coder.addLicense("not a licence"),
  "the owner's tokens": async (coder, { ownerID }) => (await coder.listTokens(ownerID)).length,
  "a token for a year": (coder) => succeeds(newToken(coder, "year", 8760)),
  "reading a member's token": (coder, { member }) => succeeds(coder.getToken(idOf(member))),
  "deleting a token of the owner's": async (coder, { ownerID }, owner, role) =>
    coder.deleteToken(idOf(await newToken(owner, `for-${role}`, 1)), ownerID),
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
  "a permission without a type": ({ owner }) => owner.can({ label: { action: "read", resourceType: "" } }),
  // Coder's limit is 512 a minute, and a new minute may begin on the way.
  "too many requests": async ({ client }) => {
    for (let sent = 0; sent < 2000; sent++) await client().hasFirstUser();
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
