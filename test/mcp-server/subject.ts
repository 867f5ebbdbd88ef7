import { ADMINS, keyRef, ORIGIN } from "../ai-provider/common/stage.ts";
import { coderObject } from "../support/manifests.ts";

const aimedAt = (url, secretRef) => ({
  url,
  auth: { type: "api_key", apiKey: { header: "X-Key", secretRef } },
});
const withKey = (api_key_value) => ({ auth_type: "api_key", api_key_header: "X-Key", api_key_value });
const PLACE = { controlPlaneRef: { name: "main" }, organization: "default", slug: "it" };

export const subject = {
  kind: "CoderMCPServer",
  plural: "codermcpservers",
  path: "/mcp-servers",
  idField: "configID",
  conflict: "SlugConflict",
  keyChanged: "CredentialClearedExternally",
  aimedAt,
  manifest: (spec = {}, metadata = {}) =>
    coderObject(
      "CoderMCPServer",
      "it",
      { ...PLACE, displayName: "It", ...aimedAt(ORIGIN, keyRef), ...spec },
      metadata,
    ),
  things: (coder) => coder.mcpServers,
  view: ({ config }) => ({ ...config, label: config.display_name, value: config.api_key_value }),
  edit: (coder, server, fields) => coder.person.editMCPServer(server, fields),
  makeByHand: (coder, fields = {}, slug = "it") =>
    coder.person.createMCPServer(slug, { ...withKey(ADMINS), ...fields }),
  deleteByHand: (coder, server) => coder.person.deleteMCPServer(server),
  tampering: () => ({ api_key_value: "" }),
  asApplied: (value) => ({ display_name: "It", url: ORIGIN, ...withKey(value) }),
  goStatus: ({ id, organization_id }, token) => ({
    configID: id,
    organizationID: organization_id,
    appliedGeneration: 1,
    enabled: true,
    credentials: [{ field: "apiKey", ...token }],
  }),
};
