// Asks a Coder who it is, and what a token may do there.
import type { CoderClient } from "../../src/coder/client.ts";
import { attempt, CoderError } from "../../src/coder/errors.ts";
import type { BuildInfo, Entitlements, Token } from "../../src/coder/types.ts";
import { AI_PROVIDER, MCP_SERVER, PROVISIONER, WORKSPACE_PROXY } from "../../src/kube/kinds.ts";

const RIGHTS = {
  [PROVISIONER.kind]: { action: "create", resourceType: "provisioner_daemon", anyOrganization: true },
  [WORKSPACE_PROXY.kind]: { action: "create", resourceType: "workspace_proxy" },
  [AI_PROVIDER.kind]: { action: "create", resourceType: "ai_provider" },
  [MCP_SERVER.kind]: { action: "create", resourceType: "mcp_server_config", anyOrganization: true },
} as const;

export interface Probe {
  build: BuildInfo;
  entitlements: Entitlements | CoderError;
  permittedKinds: string[] | CoderError;
  token: Token | CoderError;
}

export async function permittedKinds(coder: CoderClient): Promise<string[]> {
  const allowed = await coder.can(RIGHTS);
  return Object.keys(RIGHTS).filter((kind) => allowed[kind]);
}

/** The token is sent only once the server has answered as a Coder. */
export async function probe(coder: CoderClient, token: string): Promise<Probe | CoderError> {
  const build = await attempt(coder.buildInfo());
  if (build instanceof CoderError) return build;
  if (build.workspace_proxy) {
    return new CoderError({ kind: "unknown", detail: "not-coder", message: "A workspace proxy answered" });
  }
  const [entitlements, kinds, details] = await Promise.all([
    attempt(coder.entitlements()),
    attempt(permittedKinds(coder)),
    // A token begins with its own ID.
    attempt(coder.getToken(token.slice(0, 10))),
  ]);
  return { build, entitlements, permittedKinds: kinds, token: details };
}
