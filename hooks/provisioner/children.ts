import type { EnvVar } from "kubernetes-types/core/v1.js";
import type { ChildName } from "../../src/controller/child-names.ts";
import type { Policy } from "../../src/controller/hook.ts";
import { fitName, shortHash } from "../../src/kube/names.ts";
import type { KubeObject, Manifest } from "../../src/kube/objects.ts";
import type { SyncRequest } from "../../src/kube/protocol.ts";
import { type PodContext, renderCoderPods } from "../../src/workload/coder-pods.ts";
import { gitTrustFor } from "../../src/workload/git-trust.ts";
import { trustFor } from "../../src/workload/image.ts";
import { keyEnv, keyPods, type KeyPods, type PodKey, type Wiring } from "../../src/workload/key-pods.ts";
import { mainSettings } from "../../src/workload/pod-template.ts";
import {
  childIdentity,
  renderRole,
  renderServiceAccount,
  secretManifest,
} from "../../src/workload/render.ts";
import { Settings } from "../../src/workload/startup/settings.ts";
import { otherNamespaces, type WorkspaceAccess } from "../../src/workload/workspace-access.ts";
import { rightsNames, roleRules } from "../../src/workload/workspace-rights.ts";
import type { Spec } from "./schema.ts";
import { CONTAINER, graceSecondsOf, labelsOf, serviceAccountName, workloadName } from "./spec.ts";
import { DAEMON_NAME } from "./startup.ts";

export const WIRING: Wiring = {
  container: CONTAINER,
  valueVariable: "CODER_PROVISIONER_DAEMON_KEY",
  urlVariable: "CODER_URL",
  checksumAnnotation: "checksum/provisioner-key",
};

export function podsOf(request: SyncRequest): KeyPods {
  return keyPods(WIRING, request, workloadName(request.parent));
}

export function blankSecret(parent: KubeObject, name: string): Manifest {
  return secretManifest(childIdentity(parent, name, labelsOf(parent)));
}

/** `plane` is that of the Coder that the key belongs to. */
export interface Pool extends Omit<PodContext, "url"> {
  key: PodKey;
  replicas: number;
}

/**
 * A daemon names itself after its pod, but only up to the first dot. With a dot in the pool's name, Coder would count
 * all its daemons as one, so these get a name that ends in the pod's UID.
 */
function daemonNameEnv({ metadata: { name } }: KubeObject): EnvVar[] {
  if (!name.includes(".")) return [];
  const podUID = { fieldRef: { fieldPath: "metadata.uid" } };
  return [
    { name: "PROVISIONER_POD_UID", valueFrom: podUID },
    { name: DAEMON_NAME.env, value: `${name.replaceAll(".", "-").slice(0, 26)}-$(PROVISIONER_POD_UID)` },
  ];
}

export function renderPods(request: SyncRequest, spec: Spec, pool: Pool): Manifest {
  const { parent } = request;
  const { key, plane, replicas } = pool;
  const git = gitTrustFor(trustFor(plane, spec).authorities, new Settings(request, mainSettings(spec)));
  const workload = {
    replicas,
    annotations: { [WIRING.checksumAnnotation]: key.checksum },
    init: git.init,
    container: {
      name: WIRING.container,
      command: ["coder"],
      args: ["provisioner", "start"],
      env: [...keyEnv(WIRING, key), ...daemonNameEnv(parent), ...git.env],
      volumeMounts: git.volumeMounts,
    },
    pod: {
      serviceAccountName: serviceAccountName(parent, spec),
      terminationGracePeriodSeconds: graceSecondsOf(spec),
      volumes: git.volumes,
    },
  };
  const identity = childIdentity(parent, workloadName(parent), labelsOf(parent));
  return renderCoderPods(request, identity, spec, workload, { url: key.url, ...pool });
}

export function rightsOf(parent: KubeObject, spec: Spec): ChildName[] {
  return rightsNames(spec, {
    serviceAccountName: serviceAccountName(parent, spec),
    roleName: workloadName(parent),
  });
}

/** The ServiceAccount, Role and RoleBinding. Pods that still run as `formerAccounts` keep their rights. */
export function renderRights(
  parent: KubeObject,
  spec: Spec,
  policy: Policy,
  formerAccounts: string[] = [],
): Manifest[] {
  const labels = labelsOf(parent);
  const account = { name: serviceAccountName(parent, spec), namespace: parent.metadata.namespace };
  const subjects = [...new Set([account.name, ...formerAccounts])].map((name) => ({
    name,
    namespace: account.namespace,
  }));
  const role = childIdentity(parent, workloadName(parent), labels);
  return [
    ...renderServiceAccount({ labels, ...account }, spec.serviceAccount),
    ...(spec.rbac?.workspacePerms ? renderRole(role, roleRules(spec.rbac, policy), subjects) : []),
  ];
}

export function workspaceAccessOf(
  parent: KubeObject,
  spec: Spec,
  policy: Policy,
): WorkspaceAccess | undefined {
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
    rules: roleRules(spec.rbac, policy),
  };
}
