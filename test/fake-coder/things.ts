// What the fake stores: Coder's fields in snake_case, and what only the fake knows in camelCase.
import type { FakeChatModel } from "./api/chat-models.ts";
import type { FakeGatewayKey } from "./api/gateway-keys.ts";
import type { FakeFile, FakeTemplate, FakeTemplateVersion } from "./api/template-tables.ts";

export interface Actor {
  /** "client" is anything that came through the API; "person" is a test's helper. */
  readonly by: "client" | "person";
  readonly token?: string;
  /** The tag of the request, which means nothing to the fake. */
  readonly caller?: unknown;
}

export interface Thing {
  readonly id: string;
  readonly created_at: string;
  readonly madeBy: Actor["by"];
  readonly caller?: unknown;
}

export type Tags = Record<string, string>;
export type Feature =
  | "external_provisioner_daemons"
  | "aibridge"
  | "workspace_proxy"
  | "multiple_organizations"
  | "template_rbac"
  | "advanced_template_scheduling"
  | "access_control";
export type SiteRole = "owner" | "template-admin" | "auditor" | "user-admin";
export type OrganizationRole = "organization-admin" | "organization-template-admin" | "member";

export interface FakeOrganization extends Thing {
  name: string;
  display_name: string;
  is_default: boolean;
  deleted: boolean;
}

export interface FakeUser extends Thing {
  username: string;
  email: string;
  password?: string;
  siteRoles: SiteRole[];
  /** By organization ID. */
  memberships: Record<string, OrganizationRole>;
  suspended?: boolean;
}

export interface FakeToken extends Thing {
  name: string;
  secret: string;
  user: FakeUser;
  login_type: "token" | "password";
  lifetimeMs: number;
  expiresAt: number;
}

export interface FakeLicense extends Thing {
  serial: number;
  claims: { jti: string; features: Partial<Record<Feature, number>> };
}

export interface FakeGroup extends Thing {
  name: string;
  organization_id: string;
}

export interface FakeKey extends Thing {
  name: string;
  organization: string;
  tags: Tags;
  secret: string;
}

export interface FakeDaemon extends Thing {
  name: string;
  key: FakeKey;
  /** Undefined while it sends its own heartbeats. */
  lastSeenAt?: number;
  heartbeat(): void;
  stop(): void;
}

export interface FakeJob extends Thing {
  organization_id: string;
  status: "pending" | "running" | "succeeded" | "canceling" | "canceled" | "failed";
  tags: Tags;
  started_at?: string;
  completed_at?: string;
  worker_id?: string;
}

export interface FakeProxy extends Thing {
  name: string;
  display_name: string;
  icon_url: string;
  path_app_url: string;
  wildcard_hostname: string;
  health: "ok" | "unreachable" | "unhealthy" | "unregistered";
  updated_at: string;
  deleted: boolean;
  /** The whole token, "<id>:<secret>". */
  secret: string;
}

export interface FakeProvider extends Thing {
  type: string;
  name: string;
  display_name: string;
  icon: string;
  enabled: boolean;
  base_url: string;
  api_keys: { id: string; created_at: string; secret: string }[];
  /** With the write-only access keys. */
  settings: Record<string, string | number> | null;
  updated_at: string;
}

export interface FakeMCPServer extends Thing {
  organization_id: string;
  /** Every field of a create request, the secret ones too. */
  config: Record<string, any>;
  userIDs: Set<string>;
  groupIDs: Set<string>;
  /** How often an update has thrown away the users' OAuth grants. */
  grantResets: number;
  updated_at: string;
}

export interface Things {
  organization: FakeOrganization;
  user: FakeUser;
  token: FakeToken;
  license: FakeLicense;
  group: FakeGroup;
  key: FakeKey;
  proxy: FakeProxy;
  provider: FakeProvider;
  "gateway-key": FakeGatewayKey;
  "chat-model": FakeChatModel;
  "mcp-server": FakeMCPServer;
  file: FakeFile;
  template: FakeTemplate;
  "template-version": FakeTemplateVersion;
}

/** One write that took effect. `thing` is the stored object, so later changes show in it. */
export type Change = {
  [Kind in keyof Things]: Actor & {
    readonly at: number;
    readonly action: "create" | "update" | "delete";
    readonly kind: Kind;
    readonly id: string;
    readonly thing: Things[Kind];
  };
}[keyof Things];
