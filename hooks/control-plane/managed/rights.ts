// The ServiceAccount of Coder's pods, and what its built-in provisioners may do with it.
import { shortHash } from "../../../src/kube/names.ts";
import type { KubeObject, Manifest } from "../../../src/kube/objects.ts";
import { findBeside, type SyncRequest } from "../../../src/kube/protocol.ts";
import { restate, withAnnotations } from "../../../src/kube/restate.ts";
import { childIdentity, renderRole, renderServiceAccount } from "../../../src/kube/workload.ts";
import {
  otherNamespaces,
  OWNER_UID_MARK,
  type WorkspaceAccess,
} from "../../../src/owner/workspace-access.ts";
import type { Policy } from "../../../src/service/hook.ts";
import type { Spec } from "../schema.ts";
import { labelsOf } from "../spec.ts";

const verbs = ["get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"];

export function serviceAccountName(parent: KubeObject, spec: Spec): string {
  return spec.serviceAccount?.name || parent.metadata.name;
}

function grantOf(parent: KubeObject, spec: Spec, policy: Policy): Omit<WorkspaceAccess, "namespaces"> {
  const { namespace, name } = parent.metadata;
  const { enableDeployments = true, extraRules = [] } = spec.rbac ?? {};
  const account = serviceAccountName(parent, spec);
  const named = (ending: string) => {
    const suffix = `-${shortHash(`${namespace}\0${name}`)}${ending}`;
    return account.slice(0, 253 - suffix.length).replace(/[-.]+$/, "") + suffix;
  };
  return {
    serviceAccountName: account,
    roleName: named("-workspace-perms"),
    roleBindingName: named(""),
    rules: [
      { apiGroups: [""], resources: ["pods", "persistentvolumeclaims"], verbs },
      ...(enableDeployments ? [{ apiGroups: ["apps"], resources: ["deployments"], verbs }] : []),
      ...(policy.allowExtraRules ? extraRules : []),
    ],
  };
}

export function workspaceAccessOf(
  parent: KubeObject,
  spec: Spec,
  policy: Policy,
): WorkspaceAccess | undefined {
  const namespaces = otherNamespaces(spec.rbac?.workspaceNamespaces, parent.metadata.namespace);
  if (!namespaces || spec.rbac?.workspacePerms === false) return undefined;
  return { namespaces, ...grantOf(parent, spec, policy) };
}

function renderWorkspaceRole(parent: KubeObject, spec: Spec, policy: Policy): Manifest[] {
  if (spec.rbac?.workspacePerms === false) return [];
  const { namespace = "", name, uid } = parent.metadata;
  const grant = grantOf(parent, spec, policy);
  const labels = {
    ...labelsOf(parent),
    "coder.com/control-plane": name,
    "coder.com/control-plane-namespace": namespace,
  };
  const account = { name: grant.serviceAccountName, namespace };
  return renderRole(
    childIdentity(parent, grant.roleName, labels),
    grant.rules,
    [account],
    grant.roleBindingName,
  ).map((manifest) => withAnnotations(manifest, { [OWNER_UID_MARK]: uid }));
}

export function renderRights({ parent, children }: SyncRequest, spec: Spec, policy: Policy): Manifest[] {
  const name = serviceAccountName(parent, spec);
  // Turning `disableCreate` on must not take away the account that the pods run as.
  const earlier =
    spec.serviceAccount?.disableCreate && findBeside(children, "ServiceAccount.v1", parent, name);
  return [
    ...(earlier ? [restate(earlier)] : []),
    ...renderServiceAccount(childIdentity(parent, name, labelsOf(parent)), spec.serviceAccount),
    ...renderWorkspaceRole(parent, spec, policy),
  ];
}
