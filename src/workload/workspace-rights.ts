// What templates may do in Kubernetes through the ServiceAccount of a provisioner or of a managed Coder.
import type { Static, TObject } from "@sinclair/typebox";
import type { ChildName } from "../controller/child-names.ts";
import type { Policy } from "../controller/hook.ts";
import { type Condition, type Result, stalled } from "../kube/conditions.ts";
import { ROLE_BINDINGS, ROLES, SERVICE_ACCOUNTS } from "../kube/kinds.ts";
import type { KubeObject } from "../kube/objects.ts";
import { flag, list, optional } from "../kube/schema.ts";
import type { ServiceAccountSettings } from "./pod-schema.ts";
import { Rule, type WorkspaceAccess, workspaceNamespaces } from "./workspace-access.ts";

export const rbacFields = {
  workspacePerms: optional(
    flag(
      "Lets templates run workspaces in this namespace, and so read its Secrets, the operator token among them. " +
        "Defaults to false; `workspaceNamespaces` is the safe way.",
    ),
  ),
  enableDeployments: optional(
    flag("Adds Deployments to the rights over pods and volume claims. Defaults to true."),
  ),
  extraRules: optional(list("Further rules. Refused unless the install allows them.", Rule)),
  workspaceNamespaces: optional(workspaceNamespaces),
};
type RBAC = Static<TObject<typeof rbacFields>>;

const verbs = ["get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"];

export function roleRules(rbac: RBAC | undefined, policy: Policy): WorkspaceAccess["rules"] {
  const { enableDeployments = true, extraRules = [] } = rbac ?? {};
  return [
    { apiGroups: [""], resources: ["pods", "persistentvolumeclaims"], verbs },
    ...(enableDeployments ? [{ apiGroups: ["apps"], resources: ["deployments"], verbs }] : []),
    ...(policy.allowExtraRules ? extraRules : []),
  ];
}

/** The children through which pods get rights. Another owner's object under one of these names would lend them its own. */
export function rightsNames(
  { serviceAccount, rbac }: { serviceAccount?: ServiceAccountSettings; rbac?: RBAC },
  names: { serviceAccountName: string; roleName?: string; roleBindingName?: string },
): ChildName[] {
  const { serviceAccountName, roleName = "", roleBindingName = roleName } = names;
  const role = [
    { type: ROLES, name: roleName },
    { type: ROLE_BINDINGS, name: roleBindingName },
  ];
  return [
    ...(serviceAccount?.disableCreate ? [] : [{ type: SERVICE_ACCOUNTS, name: serviceAccountName }]),
    ...(rbac?.workspacePerms ? role : []),
  ];
}

/** Metacontroller can grant whatever it holds, which is far more than a tenant should have. */
export function checkExtraRules(rbac: RBAC | undefined, policy: Policy): Result | undefined {
  if (!rbac?.extraRules?.length || policy.allowExtraRules) return undefined;
  return stalled(
    "ExtraRulesNotAllowed",
    "This install does not allow spec.rbac.extraRules, so they are left out. " +
      "Remove them and bind a Role of your own, or ask the cluster's admin to set ALLOW_EXTRA_RULES.",
  );
}

/** The owner may not have chosen this: an earlier CRD wrote `workspacePerms: true` into every control plane. */
export function exposureConditions({ metadata }: KubeObject, rbac: RBAC | undefined): Condition[] {
  if (!rbac?.workspacePerms) return [];
  const message =
    `spec.rbac.workspacePerms lets any template start a pod in namespace ${metadata.namespace} and read its Secrets, ` +
    "the operator token among them. Move workspaces to spec.rbac.workspaceNamespaces, and then set it to false.";
  return [{ type: "OperatorTokenExposed", status: "True", reason: "WorkspacePerms", message }];
}
