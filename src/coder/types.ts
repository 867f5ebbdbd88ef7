// Coder's answers, under Coder's own names. Each lists the fields that we rely on and lets others through.
import { type Static, type TSchema, Type } from "@sinclair/typebox";
import type { Frozen } from "./operation.ts";

type Wire<S extends TSchema> = Frozen<Static<S>>;

const Text = Type.String();
const Flag = Type.Boolean();
const OptionalText = Type.Optional(Text);
const Tags = Type.Record(Text, Text);
export const NonEmpty = Type.String({ minLength: 1 });

/** Go writes an empty slice or map as null when it was never allocated. */
export const Nullable = <S extends TSchema>(schema: S) => Type.Union([schema, Type.Null()]);

export const BuildInfo = Type.Object({
  version: Text,
  deployment_id: NonEmpty,
  dashboard_url: OptionalText,
  workspace_proxy: Type.Optional(Flag),
});
export type BuildInfo = Wire<typeof BuildInfo>;

export const Entitlements = Type.Object({
  /** Coder's gates test `enabled`, not `entitlement`. */
  features: Type.Record(Text, Type.Object({ entitlement: Text, enabled: Flag })),
  has_license: Flag,
  trial: Type.Optional(Flag),
  warnings: Type.Optional(Nullable(Type.Array(Text))),
  errors: Type.Optional(Nullable(Type.Array(Text))),
});
export type Entitlements = Wire<typeof Entitlements>;

export const License = Type.Object({
  id: Type.Integer(),
  uuid: Text,
  uploaded_at: Text,
  claims: Type.Record(Text, Type.Unknown()),
});
export type License = Wire<typeof License>;

export const Organization = Type.Object({
  id: NonEmpty,
  name: Text,
  display_name: OptionalText,
  is_default: Flag,
});
export type Organization = Wire<typeof Organization>;

export const Key = Type.Object({
  id: NonEmpty,
  created_at: Text,
  organization: Text,
  name: Text,
  tags: Tags,
});
export type Key = Wire<typeof Key>;

export const Daemon = Type.Object({
  id: NonEmpty,
  name: Text,
  key_id: Text,
  created_at: Text,
  last_seen_at: Type.Optional(Nullable(Text)),
  version: OptionalText,
});
export type Daemon = Wire<typeof Daemon>;

export interface KeyDaemons {
  readonly key: Key;
  readonly daemons: readonly Daemon[];
}

export const Job = Type.Object({
  id: NonEmpty,
  organization_id: Text,
  status: Text,
  tags: Tags,
  created_at: Text,
  worker_id: OptionalText,
});
export type Job = Wire<typeof Job>;
export type JobStatus = "pending" | "running" | "succeeded" | "canceling" | "canceled" | "failed";

export const FirstUser = Type.Object({ user_id: NonEmpty, organization_id: Text });
export type FirstUser = Wire<typeof FirstUser>;

export const User = Type.Object({
  id: NonEmpty,
  username: Text,
  email: OptionalText,
  roles: Type.Optional(Nullable(Type.Array(Type.Object({ name: Text })))),
});
export type User = Wire<typeof User>;

/** A token's record. Its `id` is the part of the token before the hyphen. */
export const Token = Type.Object({
  id: NonEmpty,
  user_id: Text,
  token_name: Text,
  created_at: Text,
  expires_at: Text,
  lifetime_seconds: Type.Number(),
  login_type: Text,
});
export type Token = Wire<typeof Token>;

export const WorkspaceProxy = Type.Object({
  id: NonEmpty,
  name: Text,
  display_name: Text,
  icon_url: Text,
  healthy: Flag,
  /** A deleted proxy can still be read by its ID. */
  deleted: Flag,
  path_app_url: Text,
  wildcard_hostname: Text,
  status: Type.Optional(Type.Object({ status: Text })),
  created_at: Text,
  version: OptionalText,
});
export type WorkspaceProxy = Wire<typeof WorkspaceProxy>;

/** After an update, `proxy_token` is empty unless a new one was asked for. */
export const ProxyWithToken = Type.Object({ proxy: WorkspaceProxy, proxy_token: Text });
export type ProxyWithToken = Wire<typeof ProxyWithToken>;

/** Bedrock's are the only settings so far. Both null and {} mean that there are none. */
const ProviderSettings = Type.Partial(
  Type.Object({
    _type: Text,
    _version: Type.Number(),
    region: Text,
    model: Text,
    small_fast_model: Text,
    protocol: Text,
    role_arn: Text,
    external_id: Text,
  }),
);
export type ProviderSettings = Wire<typeof ProviderSettings>;

export const Provider = Type.Object({
  id: NonEmpty,
  type: Text,
  name: Text,
  display_name: Text,
  icon: OptionalText,
  enabled: Flag,
  base_url: Text,
  api_keys: Type.Array(Type.Object({ id: NonEmpty, masked: Text, created_at: Text })),
  settings: Type.Optional(Nullable(ProviderSettings)),
  created_at: Text,
  updated_at: Text,
});
export type Provider = Wire<typeof Provider>;

export const MCPServer = Type.Object({
  id: NonEmpty,
  organization_id: Text,
  slug: Text,
  display_name: Text,
  description: Text,
  icon_url: Text,
  /** Empty when the token may not see the whole config. */
  url: Text,
  transport: Text,
  auth_type: Text,
  availability: Text,
  enabled: Flag,
  model_intent: Flag,
  allow_in_plan_mode: Flag,
  forward_coder_headers: Flag,
  tool_allow_list: Type.Array(Text),
  tool_deny_list: Type.Array(Text),
  oauth2_client_id: OptionalText,
  oauth2_auth_url: OptionalText,
  oauth2_token_url: OptionalText,
  oauth2_revocation_url: OptionalText,
  oauth2_scopes: OptionalText,
  api_key_header: OptionalText,
  has_oauth2_secret: Flag,
  has_api_key: Flag,
  has_custom_headers: Flag,
  created_at: Text,
  updated_at: Text,
});
export type MCPServer = Wire<typeof MCPServer>;

/** Who may use an MCP server, or who could be allowed to. The group "Everyone" has its organization's ID. */
export const MCPAccess = Type.Object({
  users: Type.Array(Type.Object({ id: NonEmpty, username: Text, role: OptionalText })),
  groups: Type.Array(Type.Object({ id: NonEmpty, name: Text, role: OptionalText })),
});
export type MCPAccess = Wire<typeof MCPAccess>;
