// Puts a spec and Coder's answer into one form, so that they can be compared.
import { looksPrivate } from "../../src/coder/addresses.ts";
import { CoderError } from "../../src/coder/errors.ts";
import type {
  CredentialUse,
  DesiredSettings,
  ObservedSettings,
  Values,
} from "../../src/controller/update/declaration.ts";
import { accessChanges } from "../../src/controller/update/group-access.ts";
import type { KubeObject } from "../../src/kube/objects.ts";
import type { Observed } from "../../src/ledger/input.ts";
import { createMCPServer, type MCPServer, type MCPServerUpdate, routes } from "./api.ts";
import type { Auth, Spec } from "./schema.ts";

/** For each auth type: the flag by which Coder shows its credential, and the update that clears it. */
const CREDENTIALS = [
  { type: "api_key", flag: "has_api_key", cleared: { api_key_value: "" } },
  { type: "custom_headers", flag: "has_custom_headers", cleared: { custom_headers: {} } },
  { type: "oauth2", flag: "has_oauth2_secret", cleared: { oauth2_client_secret: "" } },
] as const;

/** The settings that say where a credential goes. */
const DESTINATIONS = ["url", "auth_type", "oauth2_auth_url", "oauth2_token_url", "oauth2_revocation_url"];

const asSet = (items: readonly string[]) => [...new Set(items)].filter(Boolean).sort();

export function asObserved(server: MCPServer): Observed<MCPServer> {
  if (server.url === "") {
    const message = "Coder hides the settings of MCP servers from the token";
    throw new CoderError({ kind: "forbidden", detail: "answered", message });
  }
  const { id, slug, organization_id, display_name } = server;
  return { id, name: slug, organizationID: organization_id, displayName: display_name, remote: server };
}

export function observedSettings(server: MCPServer): ObservedSettings {
  const stored = CREDENTIALS.filter(({ type, flag }) => type === server.auth_type && server[flag]);
  return {
    enabled: server.enabled,
    updatedAt: server.updated_at,
    settings: {
      slug: server.slug,
      display_name: server.display_name,
      description: server.description,
      icon_url: server.icon_url,
      url: server.url,
      transport: server.transport,
      availability: server.availability,
      model_intent: server.model_intent,
      allow_in_plan_mode: server.allow_in_plan_mode,
      forward_coder_headers: server.forward_coder_headers,
      tool_allow_list: asSet(server.tool_allow_list),
      tool_deny_list: asSet(server.tool_deny_list),
      auth_type: server.auth_type,
      api_key_header: server.api_key_header ?? "",
      oauth2_client_id: server.oauth2_client_id ?? "",
      oauth2_auth_url: server.oauth2_auth_url ?? "",
      oauth2_token_url: server.oauth2_token_url ?? "",
      oauth2_revocation_url: server.oauth2_revocation_url ?? "",
      oauth2_scopes: asSet(server.oauth2_scopes?.split(" ") ?? []).join(" "),
    },
    keys: stored.map(({ type }) => ({ id: type, masked: type })),
  };
}

function authSettings({ url, auth: { type, apiKey, oauth2 } }: Spec) {
  return {
    url,
    auth_type: type,
    ...(apiKey && { api_key_header: apiKey.header }),
    ...(oauth2 && {
      oauth2_client_id: oauth2.clientID,
      oauth2_auth_url: oauth2.authURL,
      oauth2_token_url: oauth2.tokenURL,
      oauth2_revocation_url: oauth2.revocationURL ?? "",
      oauth2_scopes: asSet(oauth2.scopes ?? []).join(" "),
    }),
  };
}

function secretFields({ apiKey, customHeaders, oauth2 }: Auth, values: Values): MCPServerUpdate {
  if (apiKey) return { api_key_value: values.apiKey };
  if (oauth2) return { oauth2_client_secret: values.oauth2ClientSecret };
  if (!customHeaders) return {};
  const headers = customHeaders.map(({ name }) => [name, values[headerSlot(name)] ?? ""]);
  return { custom_headers: Object.fromEntries(headers) };
}

/** Coder stores such a config without complaint, and then leaves the server out of every chat. */
function privateAddressCaveat({ url, auth: { oauth2 } }: Spec): string | undefined {
  // Only a user's browser goes to `authURL`.
  const called = [url, oauth2?.tokenURL, oauth2?.revocationURL].find((each) => each && looksPrivate(each));
  return (
    called &&
    `${new URL(called).hostname} is a private address: recent releases of Coder connect to it only if their ` +
      "CODER_MCP_ALLOWED_PRIVATE_CIDRS covers it."
  );
}

export function urls({ url, auth: { oauth2 } }: Spec): Record<string, string | undefined> {
  return {
    "spec.url": url,
    "spec.auth.oauth2.authURL": oauth2?.authURL,
    "spec.auth.oauth2.tokenURL": oauth2?.tokenURL,
    "spec.auth.oauth2.revocationURL": oauth2?.revocationURL,
  };
}

const headerSlot = (name: string) => `header:${name}`;

/** The slots are the Go operator's names for these credentials. */
export function uses(spec: Spec): CredentialUse[] {
  const { apiKey, customHeaders = [], oauth2 } = spec.auth;
  const destinations = Object.values(urls(spec)).filter((url) => url !== undefined);
  const use = (slot: string, field: string, { name, key }: { name: string; key: string }): CredentialUse => ({
    slot,
    field: `spec.auth.${field}`,
    name,
    key,
    destinations,
    form: oauth2 ? "text" : "header",
  });
  if (apiKey) return [use("apiKey", "apiKey.secretRef", apiKey.secretRef)];
  if (oauth2) return [use("oauth2ClientSecret", "oauth2.clientSecretRef", oauth2.clientSecretRef)];
  return customHeaders.map(({ name, secretRef }, at) =>
    use(headerSlot(name), `customHeaders[${at}].secretRef`, secretRef),
  );
}

export function desiredSettings(_object: KubeObject, spec: Spec, values: Values): DesiredSettings<MCPServer> {
  const { auth, access } = spec;
  const settings = {
    slug: spec.slug,
    display_name: spec.displayName,
    description: spec.description ?? "",
    icon_url: spec.iconURL ?? "",
    transport: spec.transport ?? "streamable_http",
    availability: spec.availability ?? "default_off",
    model_intent: spec.modelIntent ?? false,
    allow_in_plan_mode: spec.allowInPlanMode ?? false,
    forward_coder_headers: spec.forwardCoderHeaders ?? false,
    ...(spec.toolAllowList && { tool_allow_list: asSet(spec.toolAllowList) }),
    ...(spec.toolDenyList && { tool_deny_list: asSet(spec.toolDenyList) }),
    ...authSettings(spec),
  };
  const secrets = secretFields(auth, values);
  // Credentials that Coder still stores for another auth type.
  const strays = (server: MCPServer) =>
    CREDENTIALS.filter(({ type, flag }) => type !== auth.type && server[flag]);
  return {
    enabled: spec.enabled ?? true,
    settings,
    masks: auth.type === "none" ? [] : [auth.type],
    credentialFields: (server) =>
      Object.assign({ ...authSettings(spec), ...secrets }, ...strays(server).map(({ cleared }) => cleared)),
    needsCredential: (server, changed) =>
      strays(server).length > 0 || changed.some((name) => DESTINATIONS.includes(name)),
    // With this type Coder sends each user's own sign-in token to the server.
    isUnsafe: (server) => server.auth_type === "user_oidc",
    caveat: privateAddressCaveat(spec),
    ...(access && {
      accessChanges: (coder, { remote }) => accessChanges(coder, routes, remote, access.groups ?? []),
    }),
    async create(coder, display_name, organizationID = "") {
      const body = { ...settings, ...secrets, display_name, enabled: false };
      return asObserved(await createMCPServer(coder, organizationID, body));
    },
  };
}
