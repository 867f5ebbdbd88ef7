import type { Static } from "@sinclair/typebox";
import type { ResourceDefinition } from "../../src/controller/hook.ts";
import {
  fixedControlPlaneRef,
  groupAccess,
  httpURL,
  immutable,
  LOWER_NAME,
  LOWER_NAME_HINT,
  secretRef,
  trimmed,
  unspaced,
  withRules,
} from "../../src/controller/update/spec-fields.ts";
import { changeTokenFields, updatableStatusFields } from "../../src/controller/update/status-fields.ts";
import { fixedField, mayOmit, withDefaults } from "../../src/kube/defaults.ts";
import { MCP_SERVER } from "../../src/kube/kinds.ts";
import type { KubeObject } from "../../src/kube/objects.ts";
import { specParser } from "../../src/kube/parse.ts";
import { block, deletionPolicy, flag, list, oneOf, optional, text } from "../../src/kube/schema.ts";

const RESERVED_NAMES = ["new", "create"];
/** Coder sets these itself, or HTTP does. Matched in lower case. */
const RESERVED_HEADERS =
  "^(x-coder-.*|host|content-(length|type|encoding)|transfer-encoding|connection|keep-alive|upgrade|te|trailer|" +
  "accept|accept-encoding|proxy-(authorization|connection)|mcp-(session-id|protocol-version)|last-event-id)$";
const AUTH_BLOCKS = { apiKey: "api_key", customHeaders: "custom_headers", oauth2: "oauth2" } as const;

const COMPLAINTS = {
  name: `must not be ${RESERVED_NAMES.join(" or ")}, which Coder reserves`,
  header: "is a header that Coder or HTTP itself sets",
  duplicate: "must not name a header twice, in any letter case",
  https: "must be an https URL",
  block: (type: string) => `is required for auth type ${type}, and allowed for no other`,
};

const SET = { "x-kubernetes-list-type": "set" };

const coderName = (description: string, maxLength: number) =>
  withRules(
    text(description, {
      maxLength,
      pattern: "^[a-zA-Z0-9]+(-[a-zA-Z0-9]+)*$",
      hint: "must be letters and digits, with single hyphens between them",
    }),
    { rule: `!(self in ${JSON.stringify(RESERVED_NAMES)})`, message: COMPLAINTS.name },
  );

const headerName = withRules(
  text("The header's name.", {
    maxLength: 128,
    pattern: "^[-!#$%&'*+.^_`|~0-9A-Za-z]+$",
    hint: "must be an HTTP header name",
  }),
  { rule: `!self.lowerAscii().matches('${RESERVED_HEADERS}')`, message: COMPLAINTS.header },
);

const headerValue = secretRef("The header's whole value. The Secret must allow the origin of `url`.");

const OAuth2 = block("For type `oauth2`: a client that is already registered.", {
  clientID: unspaced("The client's ID.", 256),
  clientSecretRef: secretRef(
    "The client's secret. The Secret must allow the origins of `url` and of these URLs.",
  ),
  authURL: httpURL("The authorization endpoint."),
  tokenURL: httpURL("The token endpoint."),
  revocationURL: optional(
    withRules(httpURL("The revocation endpoint."), {
      rule: "self.startsWith('https://')",
      message: COMPLAINTS.https,
    }),
  ),
  scopes: optional(
    list(
      "The scopes to ask for.",
      text("A scope.", {
        maxLength: 256,
        pattern: String.raw`^[!#-\[\]-~]+$`,
        hint: "must be ASCII without spaces, double quotes or backslashes",
      }),
      { maxItems: 32, ...SET },
    ),
  ),
});

const Auth = withRules(
  block("How Coder authenticates to the server. Defaults to type `none`.", {
    type: oneOf(["none", "api_key", "custom_headers", "oauth2"], "Says which of the other fields is given."),
    apiKey: optional(block("For type `api_key`.", { header: headerName, secretRef: headerValue })),
    customHeaders: optional(
      withRules(
        list("For type `custom_headers`.", block("A header.", { name: headerName, secretRef: headerValue }), {
          minItems: 1,
          maxItems: 16,
          "x-kubernetes-list-type": "map",
          "x-kubernetes-list-map-keys": ["name"],
        }),
        {
          rule: "self.all(a, self.exists_one(b, a.name.lowerAscii() == b.name.lowerAscii()))",
          message: COMPLAINTS.duplicate,
        },
      ),
    ),
    oauth2: optional(OAuth2),
  }),
  ...Object.entries(AUTH_BLOCKS).map(([field, type]) => ({
    rule: `has(self.${field}) == (self.type == '${type}')`,
    message: `${field} ${COMPLAINTS.block(type)}`,
  })),
);
export type Auth = Static<typeof Auth>;

const tools = (description: string) =>
  optional(
    list(`${description} Without this field, Coder's list is left alone.`, trimmed("A tool's name.", 128), {
      maxItems: 256,
      ...SET,
    }),
  );

export const Spec = block("An MCP server that Coder's agents may use.", {
  controlPlaneRef: fixedControlPlaneRef,
  organization: immutable({
    ...coderName("The Coder organization. It cannot change.", 32),
    default: "default",
  }),
  slug: text(
    "Its name in that organization; the model sees `<slug>__<tool>`. Defaults to this object's name. It cannot change.",
    {
      maxLength: 32,
      pattern: LOWER_NAME,
      hint: LOWER_NAME_HINT,
    },
  ),
  displayName: trimmed("The name that Coder shows. Defaults to this object's name.", 128),
  description: optional(trimmed("What Coder says about it.", 512)),
  iconURL: optional(unspaced("The URL or path of an icon, or an emoji.", 2048)),
  url: httpURL("The server's endpoint."),
  transport: optional(
    oneOf(["streamable_http", "sse"], "How Coder talks to it.", { default: "streamable_http" }),
  ),
  availability: optional(
    oneOf(
      ["force_on", "default_on", "default_off"],
      "Whether chats use it. `force_on` needs the control plane's `mcpServers.allowForceOn`.",
      { default: "default_off" },
    ),
  ),
  enabled: optional(flag("Whether Coder offers it.", { default: true })),
  allowInPlanMode: optional(flag("Offers its tools in plan mode too.")),
  modelIntent: optional(flag("Has the model state its intent with each tool call.")),
  forwardCoderHeaders: optional(flag("Sends Coder's identity headers to the server.")),
  auth: { ...Auth, default: { type: "none" } },
  toolAllowList: tools("The only tools that are offered; an empty list sets no limit."),
  toolDenyList: tools("Tools that are never offered."),
  access: optional(groupAccess),
  deletionPolicy: optional(deletionPolicy),
});
export type Spec = Static<typeof Spec>;

function checkAuth(auth: Auth): string | undefined {
  for (const [field, type] of Object.entries(AUTH_BLOCKS)) {
    if (field in auth !== (auth.type === type)) return `spec.auth.${field}: ${COMPLAINTS.block(type)}`;
  }
  if (auth.apiKey?.header.toLowerCase().match(RESERVED_HEADERS))
    return `spec.auth.apiKey.header: ${COMPLAINTS.header}`;
  const headers = (auth.customHeaders ?? []).map(({ name }) => name.toLowerCase());
  const reserved = headers.findIndex((name) => name.match(RESERVED_HEADERS));
  if (reserved >= 0) return `spec.auth.customHeaders[${reserved}].name: ${COMPLAINTS.header}`;
  if (new Set(headers).size < headers.length) return `spec.auth.customHeaders: ${COMPLAINTS.duplicate}`;
  const plain = auth.oauth2?.revocationURL?.startsWith("https://") === false;
  return plain ? `spec.auth.oauth2.revocationURL: ${COMPLAINTS.https}` : undefined;
}

/** Repeats the CEL rules, in case the API server did not apply them. */
const parse = specParser(Spec, ({ organization, auth }) =>
  RESERVED_NAMES.includes(organization) ? `spec.organization: ${COMPLAINTS.name}` : checkAuth(auth),
);

export function defaulted(object: KubeObject): KubeObject {
  const { name } = object.metadata;
  const { organization, auth } = Spec.properties;
  return withDefaults(object, {
    organization: organization.default,
    slug: name,
    displayName: name,
    auth: auth.default,
  });
}

export const parseSpec = (object: KubeObject) => parse(defaulted(object));

export const Status = block("What Coder holds for this server.", {
  configID: optional(text("The config's ID in Coder.")),
  organizationID: optional(text("The ID of the organization that holds it.")),
  ...updatableStatusFields,
  credentials: optional(
    list(
      "From the Go operator: the credentials that it had sent. Read once, then dropped.",
      block("One credential.", { field: text("Which one."), ...changeTokenFields }),
    ),
  ),
});

export const resource: ResourceDefinition = {
  ...MCP_SERVER,
  shortName: "cmcp",
  description: "Manages an MCP server config in a Coder organization, with its credentials from Secrets.",
  spec: mayOmit(Spec, "organization", "slug", "displayName", "auth"),
  status: Status,
  rules: [
    fixedField("slug"),
    {
      rule: `has(self.spec.slug) || (size(self.metadata.name) <= 32 && self.metadata.name.matches('${LOWER_NAME}'))`,
      message: `give spec.slug, because a slug ${LOWER_NAME_HINT}, and at most 32 long`,
    },
  ],
  columns: [
    { name: "Organization", type: "string", jsonPath: ".spec.organization" },
    { name: "Slug", type: "string", jsonPath: ".spec.slug" },
    { name: "Auth", type: "string", jsonPath: ".spec.auth.type" },
    { name: "Enabled", type: "boolean", jsonPath: ".status.enabled" },
  ],
};
