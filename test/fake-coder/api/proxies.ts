import type { Database } from "../database.ts";
import type { FakeProxy } from "../things.ts";
import { type Context, type Fields, gate, internal, isUUID, json, NOT_FOUND, readBody } from "./protocol.ts";
import { required, type Routes, sameName, say, UNAUTHORIZED, validate } from "./protocol.ts";
import { may } from "./roles.ts";

const FIELDS: Fields = {
  id: "string",
  name: "string",
  display_name: "string",
  icon: "string",
  regenerate_token: "boolean",
};

const view = (proxy: FakeProxy) => ({
  id: proxy.id,
  name: proxy.name,
  display_name: proxy.display_name,
  icon_url: proxy.icon_url,
  healthy: proxy.health === "ok",
  path_app_url: proxy.path_app_url,
  wildcard_hostname: proxy.wildcard_hostname,
  derp_enabled: true,
  derp_only: false,
  status: { status: proxy.health, report: { errors: [], warnings: [] }, checked_at: proxy.updated_at },
  created_at: proxy.created_at,
  updated_at: proxy.updated_at,
  deleted: proxy.deleted,
  version: proxy.health === "unregistered" ? "" : "v2.37.2+fake",
});

const live = (db: Database) => db.rows.proxy.filter((proxy) => !proxy.deleted);
const holderOf = (db: Database, name: string) => live(db).find((proxy) => sameName(proxy.name, name));
const newToken = (db: Database, id: string) => db.secret(`${id}:${db.secret(db.letters(64))}`);

/** Here the licence is checked before the token. */
function open(context: Context) {
  gate(context, "workspace_proxy");
  const user = context.user();
  return (action: string) => may(user, action, "workspace_proxy");
}

function proxyOf({ db, params: [wanted = ""] }: Context): FakeProxy {
  if (wanted === "primary" || wanted === db.deploymentID) return db.primaryRegion;
  const { findsDeletedProxies, proxyLookupMindsCase } = db.settings;
  const found = isUUID(wanted)
    ? (findsDeletedProxies ? db.rows.proxy : live(db)).find(({ id }) => id === wanted)
    : holderOf(db, wanted);
  if (!found || (proxyLookupMindsCase && found.id !== wanted && found.name !== wanted)) throw NOT_FOUND;
  return found;
}

export const proxyRoutes: Routes = {
  "GET /workspaceproxies": (context) => {
    open(context);
    return json(200, { regions: [context.db.primaryRegion, ...live(context.db)].map(view) });
  },

  "GET /workspaceproxies/*": (context) => {
    open(context);
    return json(200, view(proxyOf(context)));
  },

  "POST /workspaceproxies": (context) => {
    const { db, actor } = context;
    const can = open(context);
    const body = readBody(context, FIELDS);
    validate(body, required(body, "name"));
    const { name, display_name = "", icon = "" } = body;
    if (sameName(name, "primary")) throw say(400, 'The name "primary" is reserved for the primary region.');
    if (!can("create")) throw UNAUTHORIZED;
    if (holderOf(db, name)) throw say(409, `Workspace proxy with name "${name}" already exists.`);
    const origin = db.stamp(actor);
    const proxy = db.insert(actor, "proxy", {
      ...origin,
      name,
      display_name,
      icon_url: icon,
      path_app_url: "",
      wildcard_hostname: "",
      health: "unregistered",
      updated_at: origin.created_at,
      deleted: false,
      secret: newToken(db, origin.id),
    });
    return json(201, { proxy: view(proxy), proxy_token: proxy.secret });
  },

  "PATCH /workspaceproxies/*": (context) => {
    const { db, actor } = context;
    const can = open(context);
    const proxy = proxyOf(context);
    const body = readBody(context, FIELDS);
    validate(body, required(body, "id", "name", "display_name", "icon"));
    if (!can("update")) throw NOT_FOUND;
    const { name, display_name, icon: icon_url } = body;
    const primary = proxy === db.primaryRegion;
    if (primary && name !== "primary") {
      throw say(
        400,
        "Cannot update name of default primary proxy, did you mean to update the 'display name'?",
      );
    }
    if ((holderOf(db, name) ?? proxy) !== proxy)
      throw internal("duplicate key value violates unique constraint");
    const proxy_token = body.regenerate_token && !primary ? newToken(db, proxy.id) : "";
    db.update(actor, "proxy", proxy, { name, display_name, icon_url, secret: proxy_token || proxy.secret });
    return json(200, { proxy: view(proxy), proxy_token });
  },

  "DELETE /workspaceproxies/*": (context) => {
    const can = open(context);
    const proxy = proxyOf(context);
    if (proxy.name === "primary") throw say(400, "Cannot delete primary proxy");
    if (!can("delete")) throw NOT_FOUND;
    context.db.remove(context.actor, "proxy", proxy);
    return say(200, "Proxy has been deleted!");
  },

  "GET /workspaceproxies/me/crypto-keys": (context) => {
    gate(context, "workspace_proxy");
    const token = context.request.headers["coder-external-proxy-token"];
    if (!token) throw say(401, "Missing required external proxy token");
    const invalid = (detail?: string) => say(401, "Invalid external proxy token", { detail });
    const [id = "", secret = ""] = token.split(":");
    if (!isUUID(id) || secret.length !== 64) throw invalid();
    const proxy = context.db.rows.proxy.find((known) => known.id === id);
    if (!proxy) throw invalid("Proxy not found.");
    if (proxy.deleted) throw invalid("Proxy has been deleted.");
    if (proxy.secret !== token) throw invalid("Invalid proxy token secret.");
    return say(400, "Missing feature query parameter.");
  },
};
