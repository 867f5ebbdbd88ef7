// A namespaced object cannot own a Role elsewhere. It states its wish in status, and hooks/workspace-rbac grants it.
import { type Static, Type } from "@sinclair/typebox";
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
