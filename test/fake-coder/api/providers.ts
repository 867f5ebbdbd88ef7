import type { Database } from "../database.ts";
import type { FakeProvider } from "../things.ts";
import {
  BAD_JSON,
  type Body,
  type Context,
  type Fields,
  FORBIDDEN,
  isUUID,
  json,
  NO_CONTENT,
} from "./protocol.ts";
import { NOT_FOUND, readBody, type Routes, say, typedFields } from "./protocol.ts";
import {
  checkCreate,
  checkUpdate,
  isProviderName,
  NAME_PATTERN,
  takesBedrockSettings,
} from "./provider-rules.ts";
import { may } from "./roles.ts";

const FIELDS: Fields = {
  display_name: "string",
  icon: "string",
  enabled: "boolean",
  base_url: "string",
  settings: "object",
};
const BEDROCK_TEXT = ["_type", "region", "model", "small_fast_model", "protocol", "role_arn", "external_id"];
const BEDROCK_SECRETS = ["access_key", "access_key_secret"];
const BEDROCK_FIELDS: Fields = {
  _version: "integer",
  ...Object.fromEntries([...BEDROCK_TEXT, ...BEDROCK_SECRETS].map((name) => [name, "string" as const])),
};
const BEDROCK_KEYS = say(
  400,
  "Bedrock providers do not accept api_keys; configure access credentials via settings.",
);

function mask(secret: string): string {
  const shown = secret.length >= 20 ? 4 : secret.length >= 10 ? 2 : secret.length >= 5 ? 1 : 0;
  return `${secret.slice(0, shown)}...${secret.slice(secret.length - shown)}`;
}

function view(db: Database, provider: FakeProvider) {
  const { madeBy: _madeBy, caller: _caller, settings, ...fields } = provider;
  const shown = Object.entries(settings ?? {}).filter(
    ([name, value]) => value && !BEDROCK_SECRETS.includes(name),
  );
  return {
    ...fields,
    display_name: provider.display_name || provider.name,
    api_keys: provider.api_keys.map(({ id, created_at, secret }) => ({
      id,
      masked: mask(secret),
      created_at,
    })),
    settings: settings || db.settings.noSettingsIsEmptyObject ? Object.fromEntries(shown) : null,
    status: db.settings.newerFields ? { warnings: [] } : undefined,
  };
}

function read(context: Context, fields: Fields): Body {
  const { db } = context;
  context.user();
  const body = readBody(context, { ...FIELDS, ...fields });
  if (fields.api_keys === "objects" && body.api_keys) {
    body.api_keys = body.api_keys.map((entry: Body) =>
      typedFields(entry, { id: "string", api_key: "string" }),
    );
  }
  for (const key of body.api_keys ?? []) db.secret(typeof key === "string" ? key : (key.api_key ?? ""));
  if (!body.settings) return body;
  if (db.settings.noSettingsIsEmptyObject && Object.keys(body.settings).length === 0)
    return { ...body, settings: null };
  const settings = typedFields(body.settings, BEDROCK_FIELDS);
  for (const name of BEDROCK_SECRETS) db.secret(settings[name] ?? "");
  if (settings._type !== "bedrock" || settings._version !== 1) throw BAD_JSON;
  return { ...body, settings };
}

function allow({ user }: Context, action: string): void {
  if (!may(user(), action, "ai_provider")) throw FORBIDDEN;
}

function providerOf(context: Context, action: string): FakeProvider {
  const [wanted = ""] = context.params;
  context.user();
  if (!isUUID(wanted) && !isProviderName(wanted)) {
    throw say(400, `Invalid provider id or name: must be a UUID or match ${NAME_PATTERN}.`);
  }
  allow(context, action);
  const found = context.db.rows.provider.find(({ id, name }) => (isUUID(wanted) ? id : name) === wanted);
  if (!found) throw NOT_FOUND;
  return found;
}

/** New settings replace the stored ones, except for what a client cannot know. */
function mergeSettings(db: Database, sent: Body, stored: Body | null): Body {
  const external_id = stored?.external_id || (sent.role_arn ? db.letters(26) : "");
  return {
    access_key: stored?.access_key,
    access_key_secret: stored?.access_key_secret,
    ...sent,
    external_id,
  };
}

const newKey = (db: Database, secret: string) => ({ id: db.uuid(), created_at: db.timestamp(), secret });

function checkAgainstStored(body: Body, provider: FakeProvider): void {
  const sendsKeys = body.api_keys?.length > 0;
  if (body.settings?.external_id && body.settings.external_id !== provider.settings?.external_id) {
    throw say(400, "The Bedrock external ID is server-generated and cannot be changed.");
  }
  if (body.settings && !takesBedrockSettings(provider.type)) {
    throw say(400, "Bedrock settings are only valid for type=anthropic or type=bedrock.");
  }
  if (sendsKeys && (body.settings ?? provider.settings)) throw BEDROCK_KEYS;
  if (sendsKeys && provider.type === "copilot") {
    throw say(
      400,
      "Copilot providers do not accept api_keys; they authenticate via request-time GitHub OAuth tokens.",
    );
  }
  if (
    body.api_keys?.some(({ id }: Body) => id !== undefined && !provider.api_keys.some((key) => key.id === id))
  ) {
    throw say(400, "api_keys references an unknown id for this provider");
  }
}

export const providerRoutes: Routes = {
  "GET /ai/providers": (context) => {
    allow(context, "read");
    const byName = context.db.rows.provider.toSorted((a, b) => (a.name < b.name ? -1 : 1));
    return json(
      200,
      byName.map((provider) => view(context.db, provider)),
    );
  },

  "GET /ai/providers/*": (context) => json(200, view(context.db, providerOf(context, "read"))),

  "POST /ai/providers": (context) => {
    const { db, actor } = context;
    const body = read(context, { type: "string", name: "string", api_keys: "strings" });
    checkCreate(body, db.settings);
    const {
      type,
      name,
      base_url,
      display_name = "",
      icon = "",
      enabled = false,
      api_keys = [],
      settings,
    } = body;
    if (settings && api_keys.length > 0) throw BEDROCK_KEYS;
    allow(context, "create");
    if (db.rows.provider.some((known) => known.name === name))
      throw say(409, `AI provider "${name}" already exists.`);
    const provider = db.insert(actor, "provider", {
      ...db.stamp(actor),
      type,
      name,
      base_url,
      display_name,
      icon,
      enabled,
      api_keys: api_keys.map((secret: string) => newKey(db, secret)),
      settings: settings ? mergeSettings(db, settings, null) : null,
      updated_at: db.timestamp(),
    });
    return json(201, view(db, provider));
  },

  "PATCH /ai/providers/*": (context) => {
    const { db, actor } = context;
    const body = read(context, { api_keys: "objects" });
    checkUpdate(body, db.settings);
    const provider = providerOf(context, "update");
    checkAgainstStored(body, provider);
    if (body.settings) body.settings = mergeSettings(db, body.settings, provider.settings);
    if (body.api_keys) {
      body.api_keys = body.api_keys.map(
        ({ id, api_key }: Body) => provider.api_keys.find((key) => key.id === id) ?? newKey(db, api_key),
      );
    }
    return json(200, view(db, db.update(actor, "provider", provider, body)));
  },

  "DELETE /ai/providers/*": (context) => {
    context.db.remove(context.actor, "provider", providerOf(context, "delete"));
    return NO_CONTENT;
  },
};
