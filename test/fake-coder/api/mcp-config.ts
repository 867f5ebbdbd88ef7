// The fields of an MCP server config, and Coder's rules for them.
import {
  type Body,
  type Context,
  type Fields,
  readBody,
  required,
  type Rule,
  say,
  validate,
} from "./protocol.ts";

const CHOICES: Record<string, string[]> = {
  transport: ["streamable_http", "sse"],
  auth_type: ["none", "oauth2", "api_key", "custom_headers", "user_oidc"],
  availability: ["force_on", "default_on", "default_off"],
};
const REQUIRED = ["display_name", "slug", "url", ...Object.keys(CHOICES)];
const OAUTH_MANUAL = ["oauth2_client_id", "oauth2_auth_url", "oauth2_token_url"];
const OAUTH_SHOWN = [...OAUTH_MANUAL, "oauth2_revocation_url", "oauth2_scopes"];
const FLAGS = ["enabled", "model_intent", "allow_in_plan_mode", "forward_coder_headers"];
const LISTS = ["tool_allow_list", "tool_deny_list"];
const AUTH_FIELDS: Record<string, string[]> = {
  oauth2: [...OAUTH_SHOWN, "oauth2_client_secret"],
  api_key: ["api_key_header", "api_key_value"],
  custom_headers: ["custom_headers"],
};
const TEXT = [...REQUIRED, "description", "icon_url", ...AUTH_FIELDS.oauth2!, ...AUTH_FIELDS.api_key!];

/** Left out of an answer when empty, and always for a plain member. */
export const ADMIN_FIELDS = [...OAUTH_SHOWN, "api_key_header"];
/** Changing one of these throws away every user's OAuth grant. */
export const GRANT_FIELDS = [
  "url",
  "auth_type",
  "oauth2_client_id",
  "oauth2_token_url",
  "oauth2_revocation_url",
];

const each = <T>(names: string[], value: T) => Object.fromEntries(names.map((name) => [name, value]));

const FIELDS: Fields = {
  ...each(TEXT, "string" as const),
  ...each(FLAGS, "boolean" as const),
  ...each(LISTS, "strings" as const),
  custom_headers: "stringMap",
};

export const EMPTY_CONFIG: Body = {
  ...each(TEXT, ""),
  ...each(FLAGS, false),
  ...each(LISTS, []),
  custom_headers: {},
};

/** Validates the fields that were sent, and returns them trimmed. */
export function readConfig(context: Context, creating: boolean): Body {
  const body = readBody(context, FIELDS);
  const { oauth2_client_secret = "", api_key_value = "", custom_headers = {} } = body;
  for (const secret of [
    oauth2_client_secret.trim(),
    api_key_value.trim(),
    ...Object.values(custom_headers),
  ]) {
    context.db.secret(secret);
  }
  const unset = (name: string) => body[name] === undefined || (creating && body[name] === "");
  validate(body, [
    ...(creating ? required(body, ...REQUIRED) : []),
    ...Object.entries(CHOICES).map(([name, known]): Rule => [
      name,
      "oneof",
      unset(name) || known.includes(body[name]),
    ]),
    ...["url", "oauth2_auth_url", "oauth2_token_url"].map((name): Rule => [
      name,
      "url",
      unset(name) || URL.canParse(body[name]),
    ]),
  ]);
  for (const name of TEXT) if (name in body) body[name] = body[name].trim();
  for (const name of LISTS)
    if (name in body) body[name] = body[name].map((tool: string) => tool.trim()).filter(Boolean);
  return body;
}

export function checkRevocationURL({ oauth2_revocation_url: text }: Body): void {
  const url = text ? URL.parse(text) : undefined;
  const loopback = url?.protocol === "http:" && /^(localhost|127\.[\d.]+|\[::1\])$/.test(url.hostname);
  if (text && url?.protocol !== "https:" && !loopback) throw say(400, "Invalid OAuth2 revocation URL.");
}

export function checkAuth(config: Body): void {
  if (config.auth_type === "api_key" && !(config.api_key_header && config.api_key_value)) {
    throw say(400, "API key auth type requires api_key_header and api_key_value.");
  }
  if (config.auth_type === "custom_headers" && Object.keys(config.custom_headers).length === 0) {
    throw say(400, "Custom headers auth type requires at least one custom header.");
  }
  if (
    config.auth_type === "oauth2" &&
    !needsDiscovery(config) &&
    !OAUTH_MANUAL.every((name) => config[name])
  ) {
    throw say(
      400,
      "OAuth2 auth type requires either all of oauth2_client_id, oauth2_auth_url, and oauth2_token_url (manual configuration), or none of them (automatic discovery via RFC 7591).",
    );
  }
}

export const needsDiscovery = (config: Body) =>
  config.auth_type === "oauth2" && !OAUTH_MANUAL.some((name) => config[name]);

export function withoutOtherAuth(config: Body): Body {
  const others = Object.entries(AUTH_FIELDS).flatMap(([type, names]) =>
    type === config.auth_type ? [] : names,
  );
  return { ...config, ...Object.fromEntries(others.map((name) => [name, EMPTY_CONFIG[name]])) };
}
