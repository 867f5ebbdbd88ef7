// One object of each kind that calls Coder, all named `it`, for tests of what must hold in every kind.
import { keySecret, OPT_IN } from "../ai-provider/common/stage.ts";
import { subject as provider } from "../ai-provider/subject.ts";
import { subject as server } from "../mcp-server/subject.ts";
import { coderObject, credential, provisioner } from "../support/manifests.ts";
import { World } from "../support/world.ts";
import { template } from "../template/support.ts";
import { BY_BOOTSTRAP, BY_PLANE } from "../workspace-proxy/support.ts";

const proxy = (spec) => coderObject("CoderWorkspaceProxy", "it", spec);

/** A name for the test's title, the manifest, and a part of the path of each of the kind's own routes. */
export const EVERY_KIND = [
  ["a pool", provisioner("it"), "/provisionerkeys"],
  ["a proxy", proxy(BY_PLANE), "/workspaceproxies"],
  ["a bootstrap proxy", proxy(BY_BOOTSTRAP), "/workspaceproxies"],
  ["a template", template({ deletionPolicy: "Delete" }, "it"), "/templates"],
  ["an AI provider", provider.manifest(), "/ai/providers"],
  ["an MCP server", server.manifest(), "/mcp-servers"],
];

export async function worldForEveryKind() {
  const world = await World.withControlPlane({ spec: OPT_IN });
  await world.apply(keySecret(), credential("admin", { token: world.coder.token }));
  return world;
}

export const madeIn = (coder) => [
  ...coder.keys,
  ...coder.proxies,
  ...coder.providers,
  ...coder.mcpServers,
  ...coder.templates,
];
