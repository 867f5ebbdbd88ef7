import type { ControlPlane } from "../../src/access/control-plane.ts";
import { fitName, shortHash } from "../../src/kube/names.ts";
import type { KubeObject, Manifest } from "../../src/kube/objects.ts";
import {
  childIdentity,
  type PolicyRule,
  renderDeployment,
  renderRole,
  renderServiceAccount,
  secretManifest,
} from "../../src/kube/workload.ts";
import { imageFor, trustFor } from "../../src/owner/image.ts";
import { keyEnv, type PodKey, type Wiring } from "../../src/owner/key-pods.ts";
import { otherNamespaces, type WorkspaceAccess } from "../../src/owner/workspace-access.ts";
import type { Spec } from "./schema.ts";
import { graceSecondsOf, labelsOf, serviceAccountName, workloadName } from "./spec.ts";

export const WIRING: Wiring = {
  container: "provisioner",
  valueVariable: "CODER_PROVISIONER_DAEMON_KEY",
  urlVariable: "CODER_URL",
  checksumAnnotation: "checksum/provisioner-key",
};

const WORKSPACE_RULES: PolicyRule[] = [
  {
    apiGroups: [""],
    resources: ["pods", "persistentvolumeclaims"],
    verbs: ["get", "list", "watch", "create", "update", "patch", "delete"],
  },
];

export function blankSecret(parent: KubeObject, name: string): Manifest {
  return secretManifest(childIdentity(parent, name, labelsOf(parent)));
}

export interface Pool {
  key: PodKey;
  /** The control plane of the Coder that the key belongs to. */
  plane: ControlPlane | undefined;
  replicas: number;
}

export function renderPods(parent: KubeObject, spec: Spec, { key, plane, replicas }: Pool): Manifest {
  const { annotations, volumes, volumeMounts } = trustFor(plane);
  const workload = {
    replicas,
    annotations: { ...annotations, [WIRING.checksumAnnotation]: key.checksum },
    container: {
      name: WIRING.container,
      image: spec.image || imageFor(plane),
      command: ["coder"],
      args: ["provisioner", "start"],
      env: keyEnv(WIRING, key),
      volumeMounts,
    },
    pod: {
      serviceAccountName: serviceAccountName(parent, spec),
      terminationGracePeriodSeconds: graceSecondsOf(spec),
      volumes,
    },
  };
  return renderDeployment(childIdentity(parent, workloadName(parent), labelsOf(parent)), workload, spec);
}

/** The ServiceAccount, Role and RoleBinding. Pods that still run as `formerAccounts` keep their rights. */
export function renderRights(parent: KubeObject, spec: Spec, formerAccounts: string[] = []): Manifest[] {
  const labels = labelsOf(parent);
  const account = { name: serviceAccountName(parent, spec), namespace: parent.metadata.namespace };
  const subjects = [...new Set([account.name, ...formerAccounts])].map((name) => ({
    name,
    namespace: account.namespace,
  }));
  const role = childIdentity(parent, workloadName(parent), labels);
  return [
    ...renderServiceAccount({ labels, ...account }, spec.serviceAccount),
    ...(spec.rbac?.workspacePerms === false ? [] : renderRole(role, WORKSPACE_RULES, subjects)),
  ];
}

/** Unlike the Role in its own namespace, these do not depend on `workspacePerms`: running workspaces elsewhere is the safer way. */
export function workspaceAccessOf(parent: KubeObject, spec: Spec): WorkspaceAccess | undefined {
  const { namespace, name } = parent.metadata;
  const namespaces = otherNamespaces(spec.rbac?.workspaceNamespaces, namespace);
  if (!namespaces) return undefined;
  const roleName = fitName(name, {
    prefix: "provisioner-",
    suffix: `-${shortHash(`${namespace}\0${name}`)}`,
    limit: 253,
  });
  return {
    namespaces,
    serviceAccountName: serviceAccountName(parent, spec),
    roleName,
    roleBindingName: roleName,
    rules: WORKSPACE_RULES,
  };
}
