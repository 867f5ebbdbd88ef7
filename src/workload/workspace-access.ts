// A namespaced object cannot own a Role elsewhere. It lists the rights that it needs in status, and hooks/workspace-rbac grants them.
import { type Static, Type } from "@sinclair/typebox";
import { condition, type Condition, ready, reconciling, type Result, stalled } from "../kube/conditions.ts";
import { NAMESPACES, ROLE_BINDINGS } from "../kube/kinds.ts";
import type { KubeObject } from "../kube/objects.ts";
import type { RelatedRule, SyncRequest } from "../kube/protocol.ts";
import { block, list, optional, text } from "../kube/schema.ts";

/** On a Namespace. Its value is the one namespace whose objects may be given rights there. */
export const WORKSPACES_FROM_LABEL = "coder.com/workspaces-from";

const names = (description: string) => optional(list(description, Type.String()));

export const Rule = block("A rule, as in a Role.", {
  apiGroups: names("The API groups."),
  resources: names("The resources."),
  resourceNames: names("Limits it to objects of these names."),
  verbs: list("The verbs.", Type.String()),
});

export const workspaceNamespaces = list(
  `Further namespaces where workspaces may run. Each must have the label \`${WORKSPACES_FROM_LABEL}: <this namespace>\`.`,
  Type.String({
    maxLength: 63,
    pattern: "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$",
    hint: "must be a namespace's name",
  }),
  { maxItems: 256 },
);

export const WorkspaceAccess = block("The rights that its pods are to have in other namespaces.", {
  namespaces: list("Those namespaces.", Type.String()),
  serviceAccountName: text("The pods' ServiceAccount."),
  roleName: text("The Role's name there."),
  roleBindingName: text("The RoleBinding's name there."),
  rules: list("The Role's rules.", Rule),
});
export type WorkspaceAccess = Static<typeof WorkspaceAccess>;

/** Those of the spec's namespaces that are not the object's own, or undefined if there are none. */
export function otherNamespaces(
  wanted: readonly string[] = [],
  own: string | undefined,
): string[] | undefined {
  const others = [...new Set(wanted)].filter((namespace) => namespace !== own);
  return others.length > 0 ? others : undefined;
}

/** On the Roles and RoleBindings: an annotation, as with the Go operator, and a label that their owner relates to. */
export const OWNER_UID_MARK = "coder.com/workspace-rbac-owner-uid";
export const WORKSPACE_RELATED = [NAMESPACES, ROLE_BINDINGS];

export function workspaceRules(
  { metadata }: KubeObject,
  wanted: readonly string[] | undefined,
): RelatedRule[] {
  const names = otherNamespaces(wanted, metadata.namespace);
  const labelSelector = { matchLabels: { [OWNER_UID_MARK]: metadata.uid } };
  return names
    ? [
        { ...NAMESPACES, names },
        { ...ROLE_BINDINGS, labelSelector },
      ]
    : [];
}

/** Whether hooks/workspace-rbac has granted those rights. A namespace that does not exist reads as one that has not opted in. */
export function workspaceConditions(
  { parent, related }: SyncRequest,
  access: WorkspaceAccess | undefined,
): Condition[] {
  if (!access) return [];
  const own = parent.metadata.namespace;
  const say = (result: Result) => [condition("WorkspaceNamespacesReady", result)];
  const closed = access.namespaces.filter(
    (name) => related?.["Namespace.v1"]?.[name]?.metadata.labels?.[WORKSPACES_FROM_LABEL] !== own,
  );
  if (closed.length > 0) {
    const command = `kubectl label namespace ${closed.join(" ")} ${WORKSPACES_FROM_LABEL}=${own} --overwrite`;
    return say(
      stalled(
        "NamespaceNotOptedIn",
        `Not opted in: ${closed.join(", ")}. If their owners agree, run: ${command}`,
      ),
    );
  }
  const bindings = related?.[`RoleBinding.${ROLE_BINDINGS.apiVersion}`];
  const pending = access.namespaces.filter((name) => !bindings?.[`${name}/${access.roleBindingName}`]);
  if (pending.length === 0)
    return say(ready("RightsGranted", "The pods have their rights in every listed namespace."));
  const hint = `If this lasts, look there for someone else's Role ${access.roleName} or RoleBinding ${access.roleBindingName}.`;
  return say(reconciling("RightsPending", `Waiting for rights in ${pending.join(", ")}. ${hint}`));
}
