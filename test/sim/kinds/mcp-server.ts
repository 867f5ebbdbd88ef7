import { NAMES } from "../people.ts";
import { organizationIn, targetOf } from "../planes.ts";
import { recordsOf } from "../records.ts";
import { configured, secretRefOf, storeCredential } from "./configured.ts";
import { markIn, nameIsTaken } from "./shared.ts";

const shared = configured({
  urlField: "url",
  view: ({ config }) => ({
    url: config.url,
    value: config.api_key_value,
    label: config.display_name,
    enabled: config.enabled,
  }),
  edit: (coder, server, fields) => coder.person.editMCPServer(server, fields),
  clearedKey: { api_key_value: "" },
  keyChanged: "CredentialClearedExternally",
});

const specIn = (organization, slug) => (sim, metadata) => ({
  organization,
  slug,
  displayName: "Server",
  url: storeCredential(sim, metadata),
  auth: { type: "api_key", apiKey: { header: "X-Key", secretRef: secretRefOf(metadata) } },
});

function organizationChanged(sim, object) {
  const named = organizationIn(targetOf(sim, object), object.spec.organization);
  return recordsOf(object).some(({ organizationID }) => organizationID !== named?.id);
}

export const mcpServer = {
  ...shared,
  kind: "CoderMCPServer",
  prefix: "m",

  thing: "mcp-server",
  things: (coder) => coder.mcpServers,
  nameOf: ({ config }) => config.slug,
  organizationOf: (server) => server.organization_id,
  markOf: ({ config }) => markIn(config.display_name),
  fits: (coder, { config, organization_id }, { spec }) =>
    config.slug === spec.slug && organization_id === organizationIn(coder, spec.organization)?.id,

  remove: (coder, server) => coder.person.deleteMCPServer(server),
  imitate: (coder, { config, organization_id }, mark = config.slug) =>
    coder.person.createMCPServer(config.slug, { organization: organization_id, display_name: mark }),
  squat: (coder, { metadata, spec }) =>
    coder.person.createMCPServer(spec.slug, {
      organization: spec.organization,
      display_name: `coder-k8s:${metadata.uid}`,
    }),

  spec: (sim, metadata) => specIn(sim.random.pick(["default", "red"]), sim.random.pick(NAMES))(sim, metadata),
  variants: { mcp: specIn("default", "x") },
  freezes: (reason, sim, object) => shared.freezes(reason, sim, object) || reason.startsWith("Organization"),
  stalls: {
    ...shared.stalls,
    SlugConflict: (sim, object) => nameIsTaken(sim, mcpServer, object),
    OrganizationChanged: organizationChanged,
  },
};
