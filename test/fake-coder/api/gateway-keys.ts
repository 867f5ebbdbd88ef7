import type { Thing } from "../things.ts";
import {
  type Context,
  FORBIDDEN,
  gate,
  isUUID,
  json,
  NO_CONTENT,
  NOT_FOUND,
  readBody,
  type Routes,
  say,
} from "./protocol.ts";
import { may } from "./roles.ts";

export interface FakeGatewayKey extends Thing {
  name: string;
  secret: string;
  last_heartbeat_at?: string;
}

function open(context: Context, action: string): FakeGatewayKey[] {
  const user = context.user();
  gate(context, "aibridge");
  if (!may(user, action, "ai_gateway_key")) throw FORBIDDEN;
  return context.db.rows["gateway-key"];
}

function view({ id, name, secret, created_at, last_heartbeat_at }: FakeGatewayKey) {
  return { id, name, key_prefix: secret.slice(0, 11), created_at, last_heartbeat_at };
}

export const gatewayKeyRoutes: Routes = {
  "GET /ai-gateway/keys": (context) => json(200, open(context, "read").map(view)),

  "POST /ai-gateway/keys": (context) => {
    const { db, actor } = context;
    const keys = open(context, "create");
    const { name = "" } = readBody(context, { name: "string" });
    if (name.length > 64 || !/^[a-z0-9]+(-[a-z0-9]+)*$/.test(name)) throw say(400, "Invalid key name.");
    if (keys.some((key) => key.name === name)) throw say(400, "Key name must be unique.");
    const key = db.insert(actor, "gateway-key", {
      ...db.stamp(actor),
      name,
      secret: db.secret(db.letters(43)),
    });
    return json(201, { ...view(key), key: key.secret });
  },

  "DELETE /ai-gateway/keys/*": (context) => {
    const keys = open(context, "delete");
    const [wanted = ""] = context.params;
    if (!isUUID(wanted)) throw say(400, "Invalid key ID.");
    const key = keys.find(({ id }) => id === wanted);
    if (!key) throw NOT_FOUND;
    context.db.remove(context.actor, "gateway-key", key);
    return NO_CONTENT;
  },
};
