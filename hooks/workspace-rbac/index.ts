// Gives pods of one namespace rights in another. The Namespace that opts in owns the Roles and RoleBindings.
import type { DecoratorHook, ReconcileContext } from "../../src/controller/hook.ts";
import { NAMESPACES, ROLE_BINDINGS, ROLES } from "../../src/kube/kinds.ts";
import { isDeleting, type Manifest } from "../../src/kube/objects.ts";
import { type DecoratorRequest, type DecoratorResponse, resyncAfter } from "../../src/kube/protocol.ts";
import { admittedRequests, renderGrant } from "./grants.ts";
import { listsLabel, OWNER_KINDS } from "./labels.ts";

export { workspaceLabels } from "./labels.ts";

/** No event says that someone else's object has given up a name. */
const NAME_TAKEN_RECHECK_MS = 30_000;

function sync(
  { object, attachments, related }: DecoratorRequest,
  { policy }: ReconcileContext,
): DecoratorResponse {
  if (isDeleting(object)) return {};
  const isOurs = ({ kind, apiVersion, metadata }: Manifest) =>
    attachments?.[`${kind}.${apiVersion}`]?.[`${metadata.namespace}/${metadata.name}`] !== undefined;
  // A create that meets someone else's Role counts as a success. Binding that Role would hand out its rules.
  const wanted = admittedRequests(object, related).flatMap((request) => {
    const pair = renderGrant(object.metadata.name, request, policy);
    const role = pair.slice(0, 1);
    return role.every(isOurs) ? pair : role;
  });
  return { attachments: wanted, ...resyncAfter(wanted.every(isOurs) ? undefined : NAME_TAKEN_RECHECK_MS) };
}

// With a selector, only a finalizer could take the Roles from a Namespace that loses its label, and a finalizer
// could leave it stuck. Without one, any other Namespace costs a call that returns nothing when its metadata changes.
export const workspaceRbac: DecoratorHook = {
  type: "decorator",
  name: "coder-workspace-rbac",
  resources: [{ ...NAMESPACES, ignoreStatusChanges: true }],
  attachments: [ROLES, ROLE_BINDINGS],
  related: OWNER_KINDS,
  customize({ metadata }) {
    const labelSelector = { matchExpressions: [{ key: listsLabel(metadata.name), operator: "Exists" }] };
    return OWNER_KINDS.map((type) => ({ ...type, labelSelector }));
  },
  sync,
};
