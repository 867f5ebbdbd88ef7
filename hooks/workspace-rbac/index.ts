// Gives pods of one namespace rights in another. The Namespace that opts in owns the Roles and RoleBindings.
import { Value } from "@sinclair/typebox/value";
import type { PolicyRule } from "kubernetes-types/rbac/v1.js";
import type { DecoratorHook, Policy, ReconcileContext } from "../../src/controller/hook.ts";
import { NAMESPACES, ROLE_BINDINGS, ROLES } from "../../src/kube/kinds.ts";
import { fitName, standardLabels } from "../../src/kube/names.ts";
import { isDeleting, type KubeObject, type Manifest } from "../../src/kube/objects.ts";
import {
  type DecoratorRequest,
  type Groups,
  hasOurFinalizer,
  objectsOf,
  resyncAfter,
} from "../../src/kube/protocol.ts";
import { renderRole } from "../../src/workload/render.ts";
import {
  OWNER_UID_MARK,
  WorkspaceAccess,
  WORKSPACES_FROM_LABEL,
} from "../../src/workload/workspace-access.ts";
import { listsLabel, OWNER_KINDS } from "./labels.ts";

export { workspaceLabels } from "./labels.ts";

/** No event says that someone else's object has given up a name. */
const NAME_TAKEN_RECHECK_MS = 30_000;
const WORKSPACE_RESOURCES = ["/pods", "/persistentvolumeclaims", "apps/deployments"];
const WORKSPACE_VERBS = ["get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"];

interface AccessRequest {
  owner: KubeObject;
  /** The owner's kind, as labels spell it. */
  role: string;
  access: WorkspaceAccess;
}

/** A Role is made with Metacontroller's rights, so a status must not be able to ask for just any rule. */
function isWorkspaceRule({ apiGroups = [], resources = [], verbs }: PolicyRule): boolean {
  const reached = apiGroups.flatMap((group) => resources.map((resource) => `${group}/${resource}`));
  return (
    reached.length > 0 &&
    reached.every((resource) => WORKSPACE_RESOURCES.includes(resource)) &&
    verbs.every((verb) => WORKSPACE_VERBS.includes(verb))
  );
}

/** Two owners can arrive at one name. The older keeps it, so that the newer one's pods do not get its Role. */
function withoutRivals(requests: AccessRequest[]): AccessRequest[] {
  const seniority = ({ owner: { metadata } }: AccessRequest) =>
    `${metadata.creationTimestamp} ${metadata.uid}`;
  const rivals = ({ access: a }: AccessRequest, { access: b }: AccessRequest) =>
    a.roleName === b.roleName || a.roleBindingName === b.roleBindingName;
  return requests.filter(
    (request) => !requests.some((other) => rivals(request, other) && seniority(other) < seniority(request)),
  );
}

/** The requests for rights in this Namespace that come from the one namespace which its label admits. */
function admittedRequests({ metadata }: KubeObject, related: Groups): AccessRequest[] {
  const admitted = metadata.labels?.[WORKSPACES_FROM_LABEL];
  const requests = OWNER_KINDS.flatMap(({ role, ...type }) =>
    objectsOf(related, type).flatMap((owner) => {
      const access = (owner.status as { workspaceAccess?: unknown } | undefined)?.workspaceAccess;
      // While our finalizer is there, its pods may still be finishing their builds.
      const ended = isDeleting(owner) && !hasOurFinalizer(owner, type);
      if (owner.metadata.namespace !== admitted || ended || !Value.Check(WorkspaceAccess, access)) return [];
      return access.namespaces.includes(metadata.name) ? [{ owner, role, access }] : [];
    }),
  );
  return withoutRivals(requests);
}

/** The Role and the RoleBinding, in that order, with the Go operator's labels and annotation. */
function renderRights(namespace: string, { owner, role, access }: AccessRequest, policy: Policy): Manifest[] {
  const { name, namespace: home = "", uid } = owner.metadata;
  const labels = {
    ...standardLabels(`coder-${role}`, name),
    [`coder.com/${role}`]: fitName(name),
    [`coder.com/${role}-namespace`]: home,
    [OWNER_UID_MARK]: uid,
  };
  const identity = { name: access.roleName, namespace, labels, annotations: { [OWNER_UID_MARK]: uid } };
  const rules = access.rules.filter((rule) => policy.allowExtraRules || isWorkspaceRule(rule));
  const account = { name: access.serviceAccountName, namespace: home };
  return renderRole(identity, rules, [account], access.roleBindingName);
}

function sync({ object, attachments, related }: DecoratorRequest, { policy }: ReconcileContext) {
  if (isDeleting(object)) return {};
  const isOurs = ({ kind, apiVersion, metadata }: Manifest) =>
    attachments?.[`${kind}.${apiVersion}`]?.[`${metadata.namespace}/${metadata.name}`] !== undefined;
  // A create that meets someone else's Role counts as a success. Binding that Role would hand out its rules.
  const wanted = admittedRequests(object, related).flatMap((request) => {
    const pair = renderRights(object.metadata.name, request, policy);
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
