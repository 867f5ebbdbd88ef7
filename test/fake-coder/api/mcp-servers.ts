import type { Database } from "../database.ts";
import type { FakeMCPServer, FakeUser } from "../things.ts";
import { accessListRoutes } from "./access-lists.ts";
import * as rules from "./mcp-config.ts";
import { organizationOf } from "./organizations.ts";
import {
  type Body,
  type Context,
  FORBIDDEN,
  isUUID,
  json,
  NO_CONTENT,
  NO_ROUTE,
  NOT_FOUND,
} from "./protocol.ts";
import { type Routes, say } from "./protocol.ts";
import { may } from "./roles.ts";

const BASE = "/organizations/*/mcp-servers";

const can = (user: FakeUser, action: string, organizationID: string) =>
  may(user, action, "mcp_server_config", organizationID);

function view(db: Database, server: FakeMCPServer, user: FakeUser) {
  const { id, organization_id, created_at, updated_at } = server;
  const { oauth2_client_secret, api_key_value, custom_headers, ...shown } = server.config;
  const admin = can(user, "read", organization_id);
  for (const name of rules.ADMIN_FIELDS) if (!admin || shown[name] === "") delete shown[name];
  return {
    ...shown,
    ...(admin ? {} : { url: "", transport: "" }),
    id,
    organization_id,
    created_at,
    updated_at,
    has_oauth2_secret: oauth2_client_secret !== "",
    has_api_key: api_key_value !== "",
    has_custom_headers: Object.keys(custom_headers).length > 0,
    auth_connected: shown.auth_type !== "oauth2",
    has_signing_secret: db.settings.newerFields ? false : undefined,
  };
}

function open(context: Context) {
  const { db } = context;
  if (!db.settings.servesMCP) throw NO_ROUTE;
  const { id } = organizationOf(context);
  const user = context.user();
  const all = db.rows["mcp-server"].filter((server) => server.organization_id === id);
  const shared = ({ config, userIDs, groupIDs }: FakeMCPServer) =>
    config.enabled && (userIDs.has(user.id) || (groupIDs.has(id) && id in user.memberships));
  return { organizationID: id, user, visible: can(user, "read", id) ? all : all.filter(shared) };
}

function serverOf(
  context: Context,
  action?: string,
  refusal = context.db.settings.mcpWritesForbidden ? FORBIDDEN : NOT_FOUND,
) {
  const { organizationID, user, visible } = open(context);
  const wanted = context.params[1] ?? "";
  if (!isUUID(wanted)) throw say(400, `Invalid UUID "${wanted}".`);
  const server = visible.find(({ id }) => id === wanted);
  if (!server) throw NOT_FOUND;
  if (action && !can(user, action, organizationID)) throw refusal;
  return { server, user, siblings: visible.filter((other) => other !== server) };
}

function checkOIDC(user: FakeUser, ...configs: Body[]): void {
  if (configs.some(({ auth_type }) => auth_type === "user_oidc") && !user.siteRoles.includes("owner")) {
    throw say(403, "Managing user_oidc MCP server configs requires deployment-level permissions.");
  }
}

/** Stands in for Coder's call to the MCP server. */
function discover(db: Database, url: string): Body {
  if (!db.settings.oauthDiscoveryWorks)
    throw say(400, "OAuth2 auto-discovery failed. Provide the OAuth2 fields manually.");
  const { origin } = new URL(url);
  return {
    oauth2_client_id: db.uuid(),
    oauth2_client_secret: db.secret(db.letters(32)),
    oauth2_auth_url: `${origin}/authorize`,
    oauth2_token_url: `${origin}/token`,
  };
}

export const mcpRoutes: Routes = {
  [`GET ${BASE}`]: (context) => {
    const { user, visible } = open(context);
    return json(
      200,
      visible.map((server) => view(context.db, server, user)),
    );
  },

  [`GET ${BASE}/*`]: (context) => {
    const { server, user } = serverOf(context);
    return json(200, view(context.db, server, user));
  },

  [`POST ${BASE}`]: (context) => {
    const { db, actor } = context;
    const { organizationID, user, visible } = open(context);
    if (!can(user, "create", organizationID)) throw FORBIDDEN;
    const config = { ...rules.EMPTY_CONFIG, ...rules.readConfig(context, true) };
    checkOIDC(user, config);
    rules.checkRevocationURL(config);
    rules.checkAuth(config);
    if (visible.some((other) => other.config.slug === config.slug))
      throw say(409, "MCP server config already exists.");
    const server = db.insert(actor, "mcp-server", {
      ...db.stamp(actor),
      organization_id: organizationID,
      config: rules.needsDiscovery(config) ? { ...config, ...discover(db, config.url) } : config,
      userIDs: new Set(),
      groupIDs: new Set([organizationID]),
      grantResets: 0,
      updated_at: db.timestamp(),
    });
    return json(201, view(db, server, user));
  },

  [`PATCH ${BASE}/*`]: (context) => {
    const { db, actor } = context;
    const { server, user, siblings } = serverOf(context, "update");
    const sent = rules.readConfig(context, false);
    rules.checkRevocationURL(sent);
    checkOIDC(user, sent, server.config);
    const merged = { ...server.config, ...sent };
    const config = merged.auth_type === server.config.auth_type ? merged : rules.withoutOtherAuth(merged);
    if (db.settings.mcpUpdateChecksAuth) rules.checkAuth(config);
    if (siblings.some((other) => other.config.slug === config.slug))
      throw say(409, "MCP server config slug already exists.");
    const resets = rules.GRANT_FIELDS.some((name) => config[name] !== server.config[name]);
    db.update(actor, "mcp-server", server, { config, grantResets: server.grantResets + Number(resets) });
    return json(200, view(db, server, user));
  },

  [`DELETE ${BASE}/*`]: (context) => {
    context.db.remove(context.actor, "mcp-server", serverOf(context, "delete").server);
    return NO_CONTENT;
  },

  ...accessListRoutes(
    BASE,
    "mcp-server",
    "MCP server config",
    (context, route) => serverOf(context, "share", route === "acl" ? FORBIDDEN : NOT_FOUND).server,
  ),
};
