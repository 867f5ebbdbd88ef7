// One module for each kind that owns things in Coder. `provisioner.ts` says what the fields mean.
import { aiProvider } from "./ai-provider.ts";
import { chatModel } from "./chat-model.ts";
import { gatewayKey } from "./gateway-key.ts";
import { mcpServer } from "./mcp-server.ts";
import { provisioner } from "./provisioner.ts";
import { template } from "./template.ts";
import { workspaceProxy } from "./workspace-proxy.ts";

export const KINDS = [provisioner, workspaceProxy, aiProvider, mcpServer, gatewayKey, chatModel, template];
