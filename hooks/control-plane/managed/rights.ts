// The ServiceAccount of Coder's pods, and what its built-in provisioners may do with it.
import { checkChildNames, type ChildName } from "../../../src/controller/child-names.ts";
import type { Policy } from "../../../src/controller/hook.ts";
import { SERVICE_ACCOUNTS } from "../../../src/kube/kinds.ts";
import { shortHash } from "../../../src/kube/names.ts";
import type { KubeObject, Manifest } from "../../../src/kube/objects.ts";
import { objectsOf, type SyncRequest } from "../../../src/kube/protocol.ts";
import { restate, restateAll, withAnnotations } from "../../../src/kube/restate.ts";
import { childIdentity, renderRole, renderServiceAccount } from "../../../src/workload/render.ts";
import {
  otherNamespaces,
  OWNER_UID_MARK,
  type WorkspaceAccess,
} from "../../../src/workload/workspace-access.ts";
import { rightsNames, roleRules } from "../../../src/workload/workspace-rights.ts";
import type { Spec } from "../schema.ts";
import { identityOf, labelsOf } from "../spec.ts";

export function serviceAccountName(parent: KubeObject, spec: Spec): string {
  return spec.serviceAccount?.name || parent.metadata.name;
}

function accessNames(parent: KubeObject, spec: Spec): Omit<WorkspaceAccess, "namespaces" | "rules"> {
  const { namespace, name } = parent.metadata;
  const account = serviceAccountName(parent, spec);
  const named = (ending: string) => {
    const suffix = `-${shortHash(`${namespace}\0${name}`)}${ending}`;
    return account.slice(0, 253 - suffix.length).replace(/[-.]+$/, "") + suffix;
  };
  return { serviceAccountName: account, roleName: named("-workspace-perms"), roleBindingName: named("") };
}

export function rightsOf(parent: KubeObject, spec: Spec): ChildName[] {
  return rightsNames(spec, accessNames(parent, spec));
}

export function workspaceAccessOf(parent: KubeObject, spec: Spec, policy: Policy) {
  const namespaces = otherNamespaces(spec.rbac?.workspaceNamespaces, parent.metadata.namespace);
  return namespaces && { namespaces, ...accessNames(parent, spec), rules: roleRules(spec.rbac, policy) };
}

function renderWorkspaceRole(parent: KubeObject, spec: Spec, policy: Policy): Manifest[] {
  if (!spec.rbac?.workspacePerms) return [];
  const { namespace = "", name, uid } = parent.metadata;
  const names = accessNames(parent, spec);
  const labels = {
    ...labelsOf(parent),
    "coder.com/control-plane": name,
    "coder.com/control-plane-namespace": namespace,
  };
  const account = { name: names.serviceAccountName, namespace };
  const identity = childIdentity(parent, names.roleName, labels);
  const manifests = renderRole(identity, roleRules(spec.rbac, policy), [account], names.roleBindingName);
  return manifests.map((manifest) => withAnnotations(manifest, { [OWNER_UID_MARK]: uid }));
}

/** With `podsPaused`, the pods stay on an earlier template, and so keep the account that it names. */
export function renderRights(
  request: SyncRequest,
  spec: Spec,
  policy: Policy,
  podsPaused = false,
): Manifest[] {
  const { parent, children } = request;
  const name = serviceAccountName(parent, spec);
  // Turning `disableCreate` on must not take away the account that the pods run as.
  const earlier = objectsOf(children, SERVICE_ACCOUNTS).filter(({ metadata }) =>
    metadata.name === name ? spec.serviceAccount?.disableCreate : podsPaused,
  );
  // A binding of someone else's account or Role would lend rights, so none is made or changed.
  const role = checkChildNames(request, rightsOf(parent, spec), labelsOf(parent))
    ? restateAll(children).filter(({ kind }) => kind === "Role" || kind === "RoleBinding")
    : renderWorkspaceRole(parent, spec, policy);
  return [
    ...earlier.map(restate),
    ...renderServiceAccount(identityOf(parent, name), spec.serviceAccount),
    ...role,
  ];
}
