// The Go operator's Roles in other namespaces have no owner. Its finalizer removed them; now their Namespace must own them.
import { CONTROL_PLANE } from "../../kube/kinds.ts";
import { annotation, controllerOf, isDeleting, type KubeObject } from "../../kube/objects.ts";
import {
  OWNER_UID_MARK,
  type WorkspaceAccess,
  WORKSPACES_FROM_LABEL,
} from "../../workload/workspace-access.ts";
import {
  DECORATOR_ANNOTATION,
  decoratorFor,
  type Input,
  inScope,
  noteOn,
  ofKind,
  patchMetadata,
  type Plan,
  remove,
} from "./plan.ts";

type ControlPlane = KubeObject & {
  spec?: { rbac?: { workspaceNamespaces?: string[] } };
  status?: { workspaceAccess?: WorkspaceAccess };
};

function takeRole(input: Input, role: KubeObject): Partial<Plan> {
  const { namespace = "", labels = {} } = role.metadata;
  const { "coder.com/control-plane": name, "coder.com/control-plane-namespace": home } = labels;
  if (!name || !home || home === namespace || !inScope(input, home)) return {};
  const plane = ofKind<ControlPlane>(input, CONTROL_PLANE.kind).find(
    ({ metadata }) => metadata.namespace === home && metadata.name === name,
  );
  const { workspaceNamespaces = [] } = plane?.spec?.rbac ?? {};
  if (!plane || isDeleting(plane) || !workspaceNamespaces.includes(namespace))
    return { tasks: [[remove(role, `no control plane ${home}/${name} asks for it`)]] };

  const host = ofKind(input, "Namespace").find(({ metadata }) => metadata.name === namespace);
  if (host?.metadata.labels?.[WORKSPACES_FROM_LABEL] !== home) {
    const command = `kubectl label namespace ${namespace} ${WORKSPACES_FROM_LABEL}=${home}`;
    const advice = `If that namespace's owner agrees, run this, then migrate again: ${command}`;
    return noteOn(plane, `its Roles in ${namespace} stay unmanaged. ${advice}`);
  }
  // The decorator deletes what no status asks for, which would leave builds without their rights for a while.
  if (!plane.status?.workspaceAccess?.namespaces.includes(namespace))
    return noteOn(
      plane,
      `its Roles in ${namespace} are taken over by another run, once coder-sync has synced it.`,
    );
  const { apiVersion, kind } = host;
  const { uid } = host.metadata;
  const owner = { apiVersion, kind, name: namespace, uid, controller: true, blockOwnerDeletion: true };
  const changes = {
    ownerReferences: [...(role.metadata.ownerReferences ?? []), owner],
    annotations: { [DECORATOR_ANNOTATION]: decoratorFor(input.hooks, "namespaces", "roles") },
  };
  return { tasks: [[patchMetadata(role, "hand to its Namespace", changes)]] };
}

export function takeWorkspaceRoles(input: Input): Partial<Plan>[] {
  // A RoleBinding is wanted only once its Role is the Namespace's.
  return [...ofKind(input, "Role"), ...ofKind(input, "RoleBinding")]
    .filter((role) => annotation(role, OWNER_UID_MARK) && !controllerOf(role) && !isDeleting(role))
    .map((role) => takeRole(input, role));
}
