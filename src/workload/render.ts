// Renders the children that kinds with pods share.
import { hash } from "node:crypto";
import type { DeploymentStrategy } from "kubernetes-types/apps/v1.js";
import type { EnvVar } from "kubernetes-types/core/v1.js";
import type { PolicyRule } from "kubernetes-types/rbac/v1.js";
import type { Policy } from "../controller/hook.ts";
import { DEPLOYMENTS, RBAC_GROUP, ROLE_BINDINGS, ROLES, SECRETS, SERVICE_ACCOUNTS } from "../kube/kinds.ts";
import { type KubeObject, type Manifest, manifestOf } from "../kube/objects.ts";
import { TEMPLATE_ANNOTATION } from "./deployment.ts";
import { normalize } from "./normalize.ts";
import type { PodSettings, ServiceAccountSettings } from "./pod-schema.ts";
import { type OurPod, renderPod } from "./render-pod.ts";

export interface ChildIdentity {
  name: string;
  namespace: string | undefined;
  labels: Record<string, string>;
}

export interface Workload extends OurPod {
  replicas: number;
  /** Without it, Kubernetes lets a quarter of the pods be down during a rollout. */
  strategy?: DeploymentStrategy;
}

/** One container of ours with the user's settings added. The identity's labels are the selector. */
export function renderDeployment(
  identity: ChildIdentity,
  workload: Workload,
  settings: PodSettings,
  policy: Policy,
): Manifest {
  const template = renderPod(identity.labels, workload, settings, policy);
  const annotations = { [TEMPLATE_ANNOTATION]: hash("sha256", JSON.stringify(template)).slice(0, 16) };
  const strategy = workload.strategy && { strategy: workload.strategy };
  const spec = {
    replicas: workload.replicas,
    selector: { matchLabels: identity.labels },
    ...strategy,
    template,
  };
  return manifestOf(DEPLOYMENTS, { annotations, ...identity }, { spec });
}

export function renderServiceAccount(
  identity: ChildIdentity,
  settings: ServiceAccountSettings = {},
): Manifest[] {
  if (settings.disableCreate) return [];
  const labels = { ...identity.labels, ...settings.labels };
  const metadata = normalize({ annotations: settings.annotations, ...identity, labels });
  return [manifestOf(SERVICE_ACCOUNTS, metadata, {})];
}

export function renderRole(
  identity: ChildIdentity,
  rules: readonly PolicyRule[],
  accounts: { name: string; namespace: string | undefined }[],
  bindingName = identity.name,
): Manifest[] {
  const roleRef = { apiGroup: RBAC_GROUP, kind: "Role", name: identity.name };
  const subjects = accounts.map((account) => ({ kind: "ServiceAccount", ...account }));
  return [
    manifestOf(ROLES, identity, { rules: rules.map(normalize) }),
    manifestOf(ROLE_BINDINGS, { ...identity, name: bindingName }, { roleRef, subjects }),
  ];
}

export function envFromSecret(name: string, secret: string, key: string): EnvVar {
  return { name, valueFrom: { secretKeyRef: { name: secret, key } } };
}

export function secretManifest(identity: ChildIdentity): Manifest {
  return manifestOf(SECRETS, identity, { type: "Opaque" });
}

export function childIdentity(
  parent: KubeObject,
  name: string,
  labels: Record<string, string>,
): ChildIdentity {
  return { name, namespace: parent.metadata.namespace, labels };
}
