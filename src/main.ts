// The only place that knows every kind.
import { aiProvider, aiProviders } from "../hooks/ai-provider/index.ts";
import { cleanup, cleanupLabel } from "../hooks/cleanup/index.ts";
import {
  controlPlane,
  httpRoute,
  operatorTokens,
  orphanClaim,
  orphanSecret,
  tokenHold,
} from "../hooks/control-plane/index.ts";
import { mcpServer, mcpServers } from "../hooks/mcp-server/index.ts";
import { provisioner, provisionerKeys } from "../hooks/provisioner/index.ts";
import { workspaceProxies, workspaceProxy } from "../hooks/workspace-proxy/index.ts";
import { workspaceLabels, workspaceRbac } from "../hooks/workspace-rbac/index.ts";
import { runCli } from "./cli/index.ts";
import type { OwningKind } from "./owner/owning-kind.ts";
import type { Hook } from "./service/hook.ts";

export const owningKinds: readonly OwningKind[] = [
  provisionerKeys,
  workspaceProxies,
  aiProviders,
  mcpServers,
];

export const hooks: Hook[] = [
  controlPlane(owningKinds),
  provisioner,
  workspaceProxy,
  aiProvider,
  mcpServer,
  cleanup([...owningKinds, operatorTokens]),
  cleanupLabel(owningKinds),
  tokenHold,
  orphanClaim,
  orphanSecret,
  httpRoute,
  workspaceLabels,
  workspaceRbac,
];

export function main(argv: string[]): Promise<unknown> {
  return runCli(hooks, argv, owningKinds);
}
