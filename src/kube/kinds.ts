import type { ResourceType } from "./protocol.ts";

export const API_GROUP = "coder.com";
export const API_VERSION = `${API_GROUP}/v1alpha1`;

export interface Kind {
  kind: string;
  plural: string;
  type: ResourceType;
  /** Its key in a request's `related`. */
  group: string;
}

function define(kind: string, plural: string): Kind {
  return {
    kind,
    plural,
    type: { apiVersion: API_VERSION, resource: plural },
    group: `${kind}.${API_VERSION}`,
  };
}

export const CONTROL_PLANE = define("CoderControlPlane", "codercontrolplanes");
export const PROVISIONER = define("CoderProvisioner", "coderprovisioners");
export const AI_PROVIDER = define("CoderAIProvider", "coderaiproviders");
export const MCP_SERVER = define("CoderMCPServer", "codermcpservers");
export const WORKSPACE_PROXY = define("CoderWorkspaceProxy", "coderworkspaceproxies");
export const CLEANUP = define("CoderCleanup", "codercleanups");
