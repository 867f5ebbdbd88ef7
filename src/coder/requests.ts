// What callers send to Coder, and which parts of it are secret.
import type { MCPServer, ProviderSettings } from "./types.ts";

export interface PermissionCheck {
  readonly action: "create" | "read" | "update" | "delete" | "share";
  readonly resourceType: string;
  /** Coder takes this as given, so a name in its place matches nothing. */
  readonly organizationID?: string;
  readonly anyOrganization?: boolean;
}

export interface Login {
  readonly email: string;
  readonly password: string;
}

export interface NewFirstUser extends Login {
  readonly username: string;
  readonly name?: string;
}

export interface NewProxy {
  readonly name: string;
  readonly display_name?: string;
  readonly icon?: string;
}

/** Coder wants all three fields non-empty in every update. A new token ends the old one at once. */
export interface ProxyUpdate extends Required<NewProxy> {
  readonly regenerate_token?: boolean;
}

interface ProviderFields {
  readonly display_name?: string;
  readonly icon?: string;
  readonly enabled?: boolean;
  readonly base_url?: string;
  readonly settings?: ProviderSettings & {
    readonly access_key?: string;
    readonly access_key_secret?: string;
  };
}

export interface NewProvider extends ProviderFields {
  readonly type: string;
  readonly name: string;
  readonly base_url: string;
  readonly api_keys?: readonly string[];
}

export interface ProviderUpdate extends ProviderFields {
  /** The whole wanted set: an `id` keeps a key, an `api_key` adds one, and the rest are deleted. */
  readonly api_keys?: readonly ({ readonly id: string } | { readonly api_key: string })[];
}

type SetByCoder = "id" | "organization_id" | "created_at" | "updated_at" | `has_${string}`;

export interface MCPServerUpdate extends Partial<Omit<MCPServer, SetByCoder>> {
  readonly oauth2_client_secret?: string;
  readonly api_key_value?: string;
  readonly custom_headers?: Readonly<Record<string, string>>;
}

export type NewMCPServer = MCPServerUpdate &
  Pick<MCPServer, "display_name" | "slug" | "url" | "transport" | "auth_type" | "availability">;

/** Maps IDs to a role. The empty role removes an entry, and entries left out stay as they are. */
export interface MCPAccessUpdate {
  readonly user_roles?: Readonly<Record<string, "read" | "">>;
  readonly group_roles?: Readonly<Record<string, "read" | "">>;
}

export function providerSecrets({ api_keys = [], settings }: NewProvider): string[] {
  return [...api_keys, settings?.access_key ?? "", settings?.access_key_secret ?? ""];
}

export function mcpSecrets(server: MCPServerUpdate): string[] {
  const { oauth2_client_secret = "", api_key_value = "", custom_headers = {} } = server;
  return [oauth2_client_secret, api_key_value, ...Object.values(custom_headers)];
}
