// Coder's routes for MCP server configs, and for who may use them.
import { Type } from "@sinclair/typebox";
import type { CoderClient } from "../../src/coder/client.ts";
import { answers, noContent, unquoted } from "../../src/coder/operation.ts";
import { Flag, NonEmpty, OptionalText, Text, type Wire } from "../../src/coder/wire.ts";
import { accessRoutes } from "../../src/controller/update/group-access.ts";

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
  updated_at: Text,
});
export type MCPServer = Wire<typeof MCPServer>;

type SetByCoder = "id" | "organization_id" | "updated_at" | `has_${string}`;

export interface MCPServerUpdate extends Partial<Omit<MCPServer, SetByCoder>> {
  oauth2_client_secret?: string;
  api_key_value?: string;
  custom_headers?: Record<string, string>;
}

const SERVERS = "/organizations/{org}/mcp-servers";

export const routes = {
  list: unquoted(answers(`GET ${SERVERS}`, 200, Type.Array(MCPServer))),
  get: unquoted(answers(`GET ${SERVERS}/{id}`, 200, MCPServer)),
  create: answers(`POST ${SERVERS}`, 201, MCPServer),
  update: unquoted(answers(`PATCH ${SERVERS}/{id}`, 200, MCPServer)),
  delete: unquoted(noContent(`DELETE ${SERVERS}/{id}`)),
  ...accessRoutes(`${SERVERS}/{id}`),
};

/** Coder silently drops the configs that the token may not read. */
export function listMCPServers(coder: CoderClient, organization: string) {
  return coder.read({ ...routes.list, params: [organization] });
}

export function getMCPServer(coder: CoderClient, organization: string, id: string) {
  return coder.read({ ...routes.get, params: [organization, id] });
}

export function createMCPServer(coder: CoderClient, organization: string, body: MCPServerUpdate) {
  const { oauth2_client_secret = "", api_key_value = "", custom_headers = {} } = body;
  const secrets = [oauth2_client_secret, api_key_value, ...Object.values(custom_headers)];
  return coder.write({ ...routes.create, params: [organization], body, secrets });
}

export function updateMCPServer(coder: CoderClient, organization: string, id: string, body: MCPServerUpdate) {
  return coder.write({ ...routes.update, params: [organization, id], body });
}

export function deleteMCPServer(coder: CoderClient, organization: string, id: string) {
  return coder.write({ ...routes.delete, params: [organization, id] });
}
