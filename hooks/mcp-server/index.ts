import type { GoStatus } from "../../src/controller/update/declaration.ts";
import { updatableKind } from "../../src/controller/update/kind.ts";
import type { KubeObject } from "../../src/kube/objects.ts";
import { statusParser } from "../../src/kube/parse.ts";
import { deleteMCPServer, getMCPServer, listMCPServers, type MCPServer, updateMCPServer } from "./api.ts";
import { checkOptIn } from "./organization.ts";
import { defaulted, parseSpec, resource, type Spec, Status } from "./schema.ts";
import { asObserved, desiredSettings, observedSettings, urls, uses } from "./settings.ts";

const parseStatus = statusParser(Status);

function goStatus(object: KubeObject): GoStatus {
  const { configID, organizationID, credentials = [] } = parseStatus(object);
  const { slug = "", organization, auth } = defaulted(object).spec as Partial<Spec>;
  return {
    id: configID,
    name: slug,
    organizationName: organization,
    organizationID: organizationID || undefined,
    keyIDs: auth?.type && auth.type !== "none" ? [auth.type] : [],
    tokens: Object.fromEntries(credentials.map((token) => [token.field, token])),
  };
}

export const mcpServer = updatableKind<Spec, MCPServer>({
  resource,
  parseStatus,
  goStatus,
  noun: "MCP server config",
  list: async (coder, organization = "") => (await listMCPServers(coder, organization)).map(asObserved),
  permission: { resourceType: "mcp_server_config", inOrganization: true },
  delete: (coder, { id, organization = "" }) => deleteMCPServer(coder, organization, id),
  reasons: {
    creating: "CreatingConfig",
    nameInUse: "SlugConflict",
    coderFailed: "CoderUnavailable",
    nameAdvice:
      "Delete that config in Coder or change its slug. A new object can instead import it with the annotation coder.com/import-id.",
    role: "organization-admin",
    keyChanged: "CredentialClearedExternally",
    stillLive: "Coder can still send the credentials",
    immutable: "spec.organization and spec.slug",
  },
  renamable: true,
  parseSpec,
  identity: (_object, { slug, organization = "default" }) => ({ name: slug, organizationName: organization }),
  urls,
  uses,
  desiredSettings,
  checkOptIn,
  observedSettings,
  get: async (coder, { id, organization = "" }) => asObserved(await getMCPServer(coder, organization, id)),
  update: async (coder, { id, remote }, body) =>
    asObserved(await updateMCPServer(coder, remote.organization_id, id, body)),
  ownStatus: (_object, { id, organizationID }) => ({ configID: id, organizationID }),
});
