// Renders the children that kinds with pods share.
import { hash } from "node:crypto";
import { TEMPLATE_ANNOTATION } from "./deployment.ts";
import { normalize } from "./normalize.ts";
import type { KubeObject, Manifest } from "../kube/objects.ts";
import type { EnvVar, PodSettings, ServiceAccountSettings, Volume, VolumeMount } from "./pod-schema.ts";
import type { ResourceType } from "../kube/protocol.ts";
import { uniqueEnv } from "./unique-env.ts";

export const DEPLOYMENTS: ResourceType = { apiVersion: "apps/v1", resource: "deployments" };
export const SERVICE_ACCOUNTS: ResourceType = { apiVersion: "v1", resource: "serviceaccounts" };
const RBAC_GROUP = "rbac.authorization.k8s.io";
export const ROLES: ResourceType = { apiVersion: `${RBAC_GROUP}/v1`, resource: "roles" };
export const ROLE_BINDINGS: ResourceType = { apiVersion: `${RBAC_GROUP}/v1`, resource: "rolebindings" };

// Coder's image runs as 1000:1000.
const RESTRICTED_POD = {
  runAsNonRoot: true,
  runAsUser: 1000,
  runAsGroup: 1000,
  seccompProfile: { type: "RuntimeDefault" },
};
const RESTRICTED_CONTAINER = { allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"] } };

export interface ChildIdentity {
  name: string;
  namespace: string | undefined;
  labels: Record<string, string>;
}

export interface Workload {
  replicas: number;
  /** Stops the old pod before a new one starts. */
  recreate?: boolean;
  /** Our pod annotations, such as checksums that roll the pods. */
  annotations?: Record<string, string>;
  container: {
    name: string;
    image: string;
    args: string[];
    env: EnvVar[];
    volumeMounts?: VolumeMount[];
  } & Record<string, unknown>;
  /** Runs before the container, with its image, resources, security settings and mounts. */
  init?: { name: string; command: string[] } | undefined;
  pod?: {
    volumes?: Volume[];
    securityContext?: object;
    imagePullSecrets?: PodSettings["imagePullSecrets"];
  } & Record<string, unknown>;
}

/** One container of ours with the user's settings added. The identity's labels are the selector. */
export function renderDeployment(
  identity: ChildIdentity,
  workload: Workload,
  settings: PodSettings,
): Manifest {
  const { container, init, pod } = workload;
  const common = {
    image: container.image,
    resources: settings.resources,
    securityContext: { ...RESTRICTED_CONTAINER, ...settings.securityContext },
    volumeMounts: [...(container.volumeMounts ?? []), ...(settings.volumeMounts ?? [])],
  };
  const pullSecrets = [...(pod?.imagePullSecrets ?? []), ...(settings.imagePullSecrets ?? [])];
  const template = normalize({
    metadata: {
      labels: { ...settings.podLabels, ...identity.labels },
      annotations: { ...settings.podAnnotations, ...workload.annotations },
    },
    // On Node 20, a literal that adds fields after a leading spread is many times slower.
    spec: Object.assign({}, pod, {
      securityContext: { ...RESTRICTED_POD, ...pod?.securityContext, ...settings.podSecurityContext },
      imagePullSecrets: [...new Map(pullSecrets.map((secret) => [secret.name, secret])).values()],
      nodeSelector: settings.nodeSelector,
      tolerations: settings.tolerations,
      affinity: settings.affinity,
      topologySpreadConstraints: settings.topologySpreadConstraints,
      volumes: [...(pod?.volumes ?? []), ...(settings.volumes ?? [])],
      initContainers: init && [{ ...init, ...common }],
      containers: [
        Object.assign({}, container, common, {
          args: [...container.args, ...(settings.extraArgs ?? [])],
          env: uniqueEnv([...container.env, ...(settings.extraEnv ?? [])]),
        }),
      ],
    }),
  });
  const annotations = { [TEMPLATE_ANNOTATION]: hash("sha256", JSON.stringify(template)).slice(0, 16) };
  return {
    apiVersion: DEPLOYMENTS.apiVersion,
    kind: "Deployment",
    metadata: { annotations, ...identity },
    spec: {
      replicas: workload.replicas,
      selector: { matchLabels: identity.labels },
      ...(workload.recreate && { strategy: { type: "Recreate" } }),
      template,
    },
  };
}

export function renderServiceAccount(
  identity: ChildIdentity,
  settings: ServiceAccountSettings = {},
): Manifest[] {
  if (settings.disableCreate) return [];
  const labels = { ...identity.labels, ...settings.labels };
  const metadata = normalize({ annotations: settings.annotations, ...identity, labels });
  return [{ apiVersion: "v1", kind: "ServiceAccount", metadata }];
}

export interface PolicyRule {
  apiGroups?: string[];
  resources?: string[];
  verbs: string[];
}

export function renderRole(
  identity: ChildIdentity,
  rules: readonly PolicyRule[],
  accounts: { name: string; namespace: string | undefined }[],
  bindingName = identity.name,
): Manifest[] {
  return [
    { apiVersion: ROLES.apiVersion, kind: "Role", metadata: { ...identity }, rules: rules.map(normalize) },
    {
      apiVersion: ROLE_BINDINGS.apiVersion,
      kind: "RoleBinding",
      metadata: { ...identity, name: bindingName },
      roleRef: { apiGroup: RBAC_GROUP, kind: "Role", name: identity.name },
      subjects: accounts.map((account) => ({ kind: "ServiceAccount", ...account })),
    },
  ];
}

export function envFromSecret(name: string, secret: string, key: string): EnvVar {
  return { name, valueFrom: { secretKeyRef: { name: secret, key } } };
}

export function secretManifest(identity: ChildIdentity): Manifest {
  return { apiVersion: "v1", kind: "Secret", metadata: { ...identity }, type: "Opaque" };
}

export function childIdentity(
  parent: KubeObject,
  name: string,
  labels: Record<string, string>,
): ChildIdentity {
  return { name, namespace: parent.metadata.namespace, labels };
}
