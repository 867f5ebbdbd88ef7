// The Job that runs `coder-sync setup`, and its rights. It is the only pod of an install with Kubernetes credentials.
import type { PolicyRule } from "kubernetes-types/rbac/v1.js";
import { CLEANUP_NAME } from "../controller/handover.ts";
import { type Hook, hookName } from "../controller/hook.ts";
import {
  API_VERSION,
  CLEANUP,
  DEPLOYMENTS,
  RBAC_GROUP,
  resourceType,
  type ResourceType,
} from "../kube/kinds.ts";
import type { Manifest } from "../kube/objects.ts";
import { CONTROLLER_TYPES } from "./controllers.ts";
import { NEVER_PRUNE } from "./crd.ts";
import { containerBase, envList, podBase } from "./service.ts";
import type { Values } from "./templating.ts";
import { NAME } from "./values.ts";

export const SETUP_NAME = `${NAME}-setup`;
export const CLUSTER_ROLES = resourceType("ClusterRole", "clusterroles", `${RBAC_GROUP}/v1`);
/** Not the service's label, so that neither its Service nor its disruption budget selects the Job's pod. */
const LABELS = { "app.kubernetes.io/name": SETUP_NAME };

export const cleanupSingleton: Manifest = {
  apiVersion: API_VERSION,
  kind: CLEANUP.kind,
  metadata: {
    name: CLEANUP_NAME,
    // It used to be among the manifests, so a GitOps tool may still count it as its own.
    annotations: { ...NEVER_PRUNE, "argocd.argoproj.io/compare-options": "IgnoreExtraneous" },
  },
};

function named({ apiVersion, plural }: ResourceType, resourceNames: string[], verbs: string[]): PolicyRule {
  return { apiGroups: apiVersion.split("/").slice(0, 1), resources: [plural], resourceNames, verbs };
}

function clusterRules(hooks: readonly Hook[]): PolicyRule[] {
  const controllers = Object.entries(CONTROLLER_TYPES).map(([hookType, type]) => {
    const names = hooks.filter((hook) => hook.type === hookType).map(hookName);
    return named(type, names, ["get", "create", "update", "patch", "delete"]);
  });
  return [
    ...controllers,
    named(CLEANUP, [CLEANUP_NAME], ["create", "patch"]),
    named(CLUSTER_ROLES, [SETUP_NAME], ["get"]),
  ];
}

function namespaceRules(values: Values): unknown[] {
  const createSecrets = { apiGroups: [""], resources: ["secrets"], verbs: ["create"] };
  return [named(DEPLOYMENTS, [NAME], ["get"]), ...values.ifSet("setup.createSecrets", createSecrets)];
}

function grant(values: Values, kind: "Role" | "ClusterRole", rules: unknown[]): Manifest[] {
  const { namespace } = values;
  const apiVersion = `${RBAC_GROUP}/v1`;
  const metadata = { name: SETUP_NAME, ...(kind === "Role" && { namespace }), labels: LABELS };
  const roleRef = { apiGroup: RBAC_GROUP, kind, name: SETUP_NAME };
  const subjects = [{ kind: "ServiceAccount", name: SETUP_NAME, namespace }];
  return [
    { apiVersion, kind, metadata, rules },
    { apiVersion, kind: `${kind}Binding`, metadata, roleRef, subjects },
  ];
}

function job(values: Values): Manifest {
  const container = {
    name: "setup",
    ...containerBase(values),
    args: ["setup"],
    env: envList({
      SECRET_NAME: values.text("secretName"),
      TLS_SECRET_NAME: values.text("tls.secretName"),
      CREATE_SECRETS: values.asEnv("setup.createSecrets"),
      CERT_MANAGER: values.asEnv("tls.certManager"),
      DISCOVERY_SECONDS: values.asEnv("metacontroller.discoverySeconds"),
    }),
  };
  const pod = {
    serviceAccountName: SETUP_NAME,
    restartPolicy: "OnFailure",
    ...podBase(values),
    // Rules that keep the service's pods apart could leave no node for this one.
    affinity: { nodeAffinity: values.data("affinity.nodeAffinity") },
    containers: [container],
  };
  const labels = { ...LABELS, ...values.entries("commonLabels") };
  return {
    apiVersion: "batch/v1",
    kind: "Job",
    // A Job cannot be changed, so each tool must be made to replace it. Helm gets a new name at each revision, Argo CD
    // and Flux have these annotations, and for kubectl the finished Job deletes itself.
    metadata: {
      name: SETUP_NAME + values.revisionSuffix,
      namespace: values.namespace,
      labels: LABELS,
      annotations: {
        "argocd.argoproj.io/hook": "Sync",
        "argocd.argoproj.io/hook-delete-policy": "BeforeHookCreation",
        "kustomize.toolkit.fluxcd.io/force": "enabled",
        // A HelmRelease that corrects drift would otherwise bring the finished Job back at every interval.
        "helm.toolkit.fluxcd.io/driftDetection": "disabled",
      },
    },
    spec: {
      ttlSecondsAfterFinished: 60,
      template: { metadata: { labels, annotations: values.data("setup.podAnnotations") }, spec: pod },
    },
  };
}

export function setupObjects(hooks: readonly Hook[], values: Values): Manifest[] {
  const metadata = { name: SETUP_NAME, namespace: values.namespace, labels: LABELS };
  return [
    { apiVersion: "v1", kind: "ServiceAccount", metadata },
    ...grant(values, "Role", namespaceRules(values)),
    ...grant(values, "ClusterRole", clusterRules(hooks)),
    job(values),
  ];
}
