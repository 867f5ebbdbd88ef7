import type { EnvVar } from "kubernetes-types/core/v1.js";
import type { ControlPlane } from "../../src/access/control-plane.ts";
import { inheritedHeaders } from "../../src/access/gateway-headers.ts";
import type { ChildName } from "../../src/controller/child-names.ts";
import type { Policy } from "../../src/controller/hook.ts";
import { fitName, shortHash } from "../../src/kube/names.ts";
import type { KubeObject, Manifest } from "../../src/kube/objects.ts";
import type { SyncRequest } from "../../src/kube/protocol.ts";
import { withAnnotations } from "../../src/kube/restate.ts";
import { type Checksum, NO_CHECKSUM } from "../../src/workload/checksum.ts";
import { gitTrustFor } from "../../src/workload/git-trust.ts";
import { imageFor, trustFor } from "../../src/workload/image.ts";
import { keyEnv, keyPods, type KeyPods, type PodKey, type Wiring } from "../../src/workload/key-pods.ts";
import { metricsFor } from "../../src/workload/metrics.ts";
import { mainSettings } from "../../src/workload/pod-template.ts";
import {
  childIdentity,
  renderDeployment,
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

export interface Pool {
  key: PodKey;
  /** The control plane of the Coder that the key belongs to. */
  plane: ControlPlane | undefined;
  replicas: number;
  policy: Policy;
  /** Of the Secrets and ConfigMaps that the spec gives the pods. */
  inputs?: Checksum;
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
  const { key, plane, replicas, policy, inputs = NO_CHECKSUM } = pool;
  const { image, imagePullSecrets } = imageFor(spec.image, plane);
  const { annotations, volumes, volumeMounts, authorities } = trustFor(plane);
  const settings = new Settings(request, mainSettings(spec));
  const git = gitTrustFor(authorities, settings);
  const metrics = metricsFor(settings);
  const headers = inheritedHeaders(parent, plane, key.url ?? plane?.status?.url);
  const workload = {
    replicas,
    annotations: {
      ...annotations,
      ...headers.annotations,
      ...inputs.podAnnotations,
      [WIRING.checksumAnnotation]: key.checksum,
    },
    init: git.init,
    container: {
      name: WIRING.container,
      image,
      command: ["coder"],
      args: ["provisioner", "start"],
      env: [...keyEnv(WIRING, key), ...headers.env, ...daemonNameEnv(parent), ...git.env, ...metrics.env],
      ports: metrics.ports,
      volumeMounts: [...volumeMounts, ...git.volumeMounts],
    },
    pod: {
      serviceAccountName: serviceAccountName(parent, spec),
      terminationGracePeriodSeconds: graceSecondsOf(spec),
      imagePullSecrets,
      volumes: [...volumes, ...git.volumes],
    },
  };
  const identity = childIdentity(parent, workloadName(parent), labelsOf(parent));
  return withAnnotations(renderDeployment(identity, workload, spec, policy), inputs.annotations);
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
