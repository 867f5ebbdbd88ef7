// Where the real Coder may answer differently from the fake, which plays a recent release.
// Both run unlicensed here, so no difference is one of licence.
import { aiCalls } from "./calls.ts";

export interface Difference {
  reason: string;
  /** The calls that it shows in. */
  calls: string[];
  /** Whether this is what an older Coder answers. Any other answer must equal the fake's. */
  isOlder(answer: any): boolean;
}

export const DIFFERENCES_OF_VERSION: Difference[] = [
  {
    reason: "v2.26 has no routes for AI providers, MCP servers, gateway keys and chat models",
    calls: Object.keys(aiCalls),
    isOlder: ({ status, message }) => status === 404 && message === "Route not found.",
  },
  {
    reason: "v2.26 grants nobody a right on AI providers and MCP servers",
    calls: ["auditor", "organization-admin", "owner"].map((role) => `as ${role}: permissions for AI`),
    isOlder: ({ status, result }) => status === 200 && !Object.values(result).includes(true),
  },
];

/** Fields that only a later Coder sends. The rest of these answers is compared as usual. */
export const NEWER_FIELDS = [
  {
    reason: "v2.26 does not list the AI gateway among its features",
    request: "GET /entitlements",
    fields: [".features.aibridge.entitlement: string", ".features.aibridge.enabled: boolean"],
  },
];
