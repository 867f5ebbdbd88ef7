// Which rights a namespace gives, and to whom.
import { Value } from "@sinclair/typebox/value";
import type { Policy } from "../../src/controller/hook.ts";
import { fitName, standardLabels } from "../../src/kube/names.ts";
import { isDeleting, type KubeObject, type Manifest } from "../../src/kube/objects.ts";
import { type Groups, hasOurFinalizer, objectsOf } from "../../src/kube/protocol.ts";
import { renderRole } from "../../src/workload/render.ts";
import {
  OWNER_UID_MARK,
  WorkspaceAccess,
  WORKSPACES_FROM_LABEL,
} from "../../src/workload/workspace-access.ts";
import { OWNER_KINDS } from "./labels.ts";

const WORKSPACE_RESOURCES = ["/pods", "/persistentvolumeclaims", "apps/deployments"];
const WORKSPACE_VERBS = ["get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"];

export interface AccessRequest {
  owner: KubeObject;
  /** The owner's kind, as labels spell it. */
  role: string;
  access: WorkspaceAccess;
}

/** A Role is made with Metacontroller's rights, so a status must not be able to ask for just any rule. */
function isWorkspaceRule({
  apiGroups = [],
  resources = [],
  verbs,
}: WorkspaceAccess["rules"][number]): boolean {
  const reached = apiGroups.flatMap((group) => resources.map((resource) => `${group}/${resource}`));
  return (
    reached.length > 0 &&
    reached.every((resource) => WORKSPACE_RESOURCES.includes(resource)) &&
    verbs.every((verb) => WORKSPACE_VERBS.includes(verb))
  );
}

function seniority({ owner: { metadata } }: AccessRequest): string {
  return `${metadata.creationTimestamp} ${metadata.uid}`;
}

/** Two owners can arrive at one name. The older keeps it, lest the newer one's pods be given its Role. */
function withoutRivals(requests: AccessRequest[]): AccessRequest[] {
  const rivals = ({ access: a }: AccessRequest, { access: b }: AccessRequest) =>
    a.roleName === b.roleName || a.roleBindingName === b.roleBindingName;
  return requests.filter(
    (request) => !requests.some((other) => rivals(request, other) && seniority(other) < seniority(request)),
  );
}

/** The wishes for this Namespace that come from the one namespace which its label admits. */
export function admittedRequests({ metadata }: KubeObject, related: Groups): AccessRequest[] {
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
export function renderGrant(
  namespace: string,
  { owner, role, access }: AccessRequest,
  policy: Policy,
): Manifest[] {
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
