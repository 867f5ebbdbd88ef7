import type { CoderClient } from "../../src/coder/client.ts";
import type { MCPServer } from "../../src/coder/types.ts";
import { configuredHook } from "../../src/configured/hook.ts";
import type { ConfiguredKind, Site, StatusReader } from "../../src/configured/kind.ts";
import { readLedgerBy, UUID } from "../../src/configured/stored.ts";
import { MCP_SERVER } from "../../src/kube/kinds.ts";
import { statusParser } from "../../src/kube/parse.ts";
import { organizationOf } from "../../src/ledger/evidence.ts";
import type { LedgerRecord } from "../../src/ledger/record.ts";
import { checkOptIn, locate } from "./organization.ts";
import { resource, type Spec, Status } from "./schema.ts";
import { parseSpec, urls, uses } from "./spec.ts";
import { asThing, show, wish } from "./wish.ts";

const parseStatus = statusParser(Status);

const reader: StatusReader = {
  parseStatus,
  inheritance(object) {
    const { configID, organizationID, credentials = [] } = parseStatus(object);
    const { slug = "", organization, auth } = (object.spec ?? {}) as Partial<Spec>;
    return {
      id: configID,
      name: slug,
      organizationName: organization,
      organizationID: organizationID || undefined,
      keyIDs: auth?.type && auth.type !== "none" ? [auth.type] : [],
      tokens: Object.fromEntries(credentials.map((token) => [token.field, token])),
    };
  },
};

async function seesAll(coder: CoderClient, organization = ""): Promise<boolean> {
  const organizationID = UUID.test(organization) ? organization : (await coder.organization(organization)).id;
  return (await coder.can({ read: { action: "read", resourceType: "mcp_server_config", organizationID } }))
    .read;
}

function readAhead({ spec, coder }: Site<Spec>, { id, organizationID }: LedgerRecord): Promise<unknown>[] {
  if (!organizationID) return [];
  const list = coder.listMCPServers(organizationID);
  return id && spec.access ? [list, coder.getMCPAccess(organizationID, id)] : [list];
}

export const mcpServers: ConfiguredKind<Spec, MCPServer> = {
  ...MCP_SERVER,
  ...reader,
  readLedger: (object) => readLedgerBy(reader, object),
  adapter: {
    noun: "MCP server config",
    list: async (coder, organization = "") => (await coder.listMCPServers(organization)).map(asThing),
    seesAll,
    remove: (coder, { id, organizationID = "" }) => coder.deleteMCPServer(organizationID, id),
  },
  words: {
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
  credentialsFirst: false,
  renamable: true,
  parseSpec,
  identity: (_object, { slug, organization }) => ({ name: slug, organizationName: organization }),
  urls,
  uses,
  wish,
  checkOptIn,
  locate,
  readAhead,
  show,
  get: async (coder, record) =>
    asThing(await coder.getMCPServer(organizationOf(record) ?? "", record.id ?? "")),
  update: async (coder, { id, remote }, body) =>
    asThing(await coder.updateMCPServer(remote.organization_id, id, body)),
  ownStatus: (_object, { id, organizationID }) => ({ configID: id, organizationID }),
};

export const mcpServer = configuredHook(mcpServers, resource);
