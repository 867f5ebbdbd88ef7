// The types of object that hooks read and render.
import type * as apps from "kubernetes-types/apps/v1.js";
import type * as core from "kubernetes-types/core/v1.js";
import type { Ingress } from "kubernetes-types/networking/v1.js";
import type { PodDisruptionBudget } from "kubernetes-types/policy/v1.js";
import type { Role, RoleBinding } from "kubernetes-types/rbac/v1.js";

export const API_GROUP = "coder.com";
export const API_VERSION = `${API_GROUP}/v1alpha1`;
export const RBAC_GROUP = "rbac.authorization.k8s.io";

export interface ResourceType<T = unknown> {
  apiVersion: string;
  kind: string;
  plural: string;
  /** Never set. It tells the compiler which fields such an object has. */
  fields?: T;
}

export function resourceType<T>(kind: string, plural: string, apiVersion = API_VERSION): ResourceType<T> {
  return { apiVersion, kind, plural };
}

export const CONTROL_PLANE = resourceType("CoderControlPlane", "codercontrolplanes");
export const PROVISIONER = resourceType("CoderProvisioner", "coderprovisioners");
export const AI_PROVIDER = resourceType("CoderAIProvider", "coderaiproviders");
export const MCP_SERVER = resourceType("CoderMCPServer", "codermcpservers");
export const WORKSPACE_PROXY = resourceType("CoderWorkspaceProxy", "coderworkspaceproxies");
export const GATEWAY_KEY = resourceType("CoderAIGatewayKey", "coderaigatewaykeys");
export const CHAT_MODEL = resourceType("CoderChatModel", "coderchatmodels");
export const CLEANUP = resourceType("CoderCleanup", "codercleanups");
export const CLEANUP_TASK = resourceType("CoderCleanupTask", "codercleanuptasks");

export const SECRETS = resourceType<core.Secret>("Secret", "secrets", "v1");
export const CONFIG_MAPS = resourceType<core.ConfigMap>("ConfigMap", "configmaps", "v1");
export const NAMESPACES = resourceType("Namespace", "namespaces", "v1");
export const SERVICES = resourceType<core.Service>("Service", "services", "v1");
export const SERVICE_ACCOUNTS = resourceType("ServiceAccount", "serviceaccounts", "v1");
export const CLAIMS = resourceType<core.PersistentVolumeClaim>(
  "PersistentVolumeClaim",
  "persistentvolumeclaims",
  "v1",
);
export const DEPLOYMENTS = resourceType<apps.Deployment>("Deployment", "deployments", "apps/v1");
export const INGRESSES = resourceType<Ingress>("Ingress", "ingresses", "networking.k8s.io/v1");
export const DISRUPTION_BUDGETS = resourceType<PodDisruptionBudget>(
  "PodDisruptionBudget",
  "poddisruptionbudgets",
  "policy/v1",
);
export const ROLES = resourceType<Role>("Role", "roles", `${RBAC_GROUP}/v1`);
export const ROLE_BINDINGS = resourceType<RoleBinding>("RoleBinding", "rolebindings", `${RBAC_GROUP}/v1`);
