import { unescape } from "node:querystring";
import type { WireResponse } from "../../../src/coder/transport.ts";
import { chatModelRoutes } from "./chat-models.ts";
import { deploymentRoutes } from "./deployment.ts";
import { gatewayKeyRoutes } from "./gateway-keys.ts";
import { jobRoutes } from "./jobs.ts";
import { keyRoutes } from "./keys.ts";
import { mcpRoutes } from "./mcp-servers.ts";
import { organizationRoutes } from "./organizations.ts";
import { type Context, NO_ROUTE } from "./protocol.ts";
import { providerRoutes } from "./providers.ts";
import { proxyRoutes } from "./proxies.ts";
import { templateVersionRoutes } from "./template-versions.ts";
import { templateRoutes } from "./templates.ts";
import { userRoutes } from "./users.ts";

/** The first match wins, and each "*" is one path segment. */
const ROUTES = [
  deploymentRoutes,
  keyRoutes,
  organizationRoutes,
  jobRoutes,
  proxyRoutes,
  providerRoutes,
  gatewayKeyRoutes,
  chatModelRoutes,
  mcpRoutes,
  templateRoutes,
  templateVersionRoutes,
  userRoutes,
]
  .flatMap((routes) => Object.entries(routes))
  .map(([route, handler]) => ({ pattern: new RegExp(`^${route.replaceAll("*", "([^/]+)")}$`), handler }));

export function dispatch(method: string, path: string, context: Omit<Context, "params">): WireResponse {
  const line = `${method} ${path}`;
  for (const { pattern, handler } of ROUTES) {
    const match = pattern.exec(line);
    if (!match) continue;
    try {
      return handler({ ...context, params: match.slice(1).map((segment) => unescape(segment)) });
    } catch (thrown) {
      // An Error is a bug in the fake, or comes from a test's onChange. Anything else is an answer.
      if (thrown instanceof Error) throw thrown;
      return thrown as WireResponse;
    }
  }
  return NO_ROUTE;
}
