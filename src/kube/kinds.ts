import type { ResourceType } from "./protocol.ts";

export const API_GROUP = "coder.com";
export const API_VERSION = `${API_GROUP}/v1alpha1`;

export interface KindInfo {
  kind: string;
  plural: string;
  type: ResourceType;
  /** Its key in a request's `related`. */
  group: string;
}

export function kindInfo(kind: string, plural: string): KindInfo {
  return {
    kind,
    plural,
    type: { apiVersion: API_VERSION, resource: plural },
    group: `${kind}.${API_VERSION}`,
  };
}

export const CONTROL_PLANE = kindInfo("CoderControlPlane", "codercontrolplanes");
export const PROVISIONER = kindInfo("CoderProvisioner", "coderprovisioners");
export const AI_PROVIDER = kindInfo("CoderAIProvider", "coderaiproviders");
export const MCP_SERVER = kindInfo("CoderMCPServer", "codermcpservers");
export const WORKSPACE_PROXY = kindInfo("CoderWorkspaceProxy", "coderworkspaceproxies");
export const CLEANUP = kindInfo("CoderCleanup", "codercleanups");
