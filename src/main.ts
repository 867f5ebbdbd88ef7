// The only place that knows every kind.
import { aiProvider } from "../hooks/ai-provider/index.ts";
import { chatModel } from "../hooks/chat-model/index.ts";
import { cleanup, cleanupTask, namespaceLabel, ownerLabel } from "../hooks/cleanup/index.ts";
import {
  controlPlane,
  httpRoute,
  orphanClaim,
  orphanSecret,
  tokenHold,
} from "../hooks/control-plane/index.ts";
import { gatewayKey } from "../hooks/gateway-key/index.ts";
import { mcpServer } from "../hooks/mcp-server/index.ts";
import { provisioner } from "../hooks/provisioner/index.ts";
import { template } from "../hooks/template/index.ts";
import { workspaceProxy } from "../hooks/workspace-proxy/index.ts";
import { workspaceLabels, workspaceRbac } from "../hooks/workspace-rbac/index.ts";
import { runCli } from "./cli/index.ts";
import { compositeHook } from "./controller/composite.ts";
import type { Hook } from "./controller/hook.ts";
import type { Kind } from "./controller/kind.ts";
import { scrubOrphan } from "./controller/scrub.ts";

/** The kinds that depend on a control plane. A new kind is added here. */
const dependents: Kind[] = [
  provisioner,
  template,
  workspaceProxy,
  aiProvider,
  mcpServer,
  gatewayKey,
  chatModel,
];

export const externals = dependents.flatMap(({ external }) => external ?? []);
const plane = controlPlane(externals);
const owned = [...externals, plane.external];

export const hooks: Hook[] = [
  ...[plane, ...dependents, cleanup(owned), cleanupTask(owned)].map(compositeHook),
  ownerLabel(owned),
  namespaceLabel(owned),
  tokenHold,
  orphanClaim,
  orphanSecret,
  scrubOrphan,
  httpRoute,
  workspaceLabels,
  workspaceRbac,
];

export function main(argv: string[]): Promise<unknown> {
  return runCli(hooks, argv, externals);
}
