// Metacontroller counts a create that meets an existing object as a success. Without this check, pods would run as
// someone else's ServiceAccount, a RoleBinding would grant someone else's Role, and a Service would lead elsewhere.
import { reconciling, type Result, stalled } from "../kube/conditions.ts";
import type { ResourceType } from "../kube/kinds.ts";
import { selectorText } from "../kube/names.ts";
import { controllerOf, isDeleting, type KubeObject } from "../kube/objects.ts";
import { findBeside, relatedByName, type RelatedRule, type SyncRequest } from "../kube/protocol.ts";

export interface ChildName {
  type: ResourceType;
  name: string;
}

/** Metacontroller shows us another owner's object only if a related rule names it. */
export function childNameRules(parent: KubeObject, children: readonly ChildName[]): RelatedRule[] {
  return children.flatMap(({ type, name }) => relatedByName(type, parent, [name]));
}

/** `holder` is the owner of the existing object, in words. */
export function nameTaken({ type: { kind }, name }: ChildName, holder: string): Result {
  const subject = `${kind} ${name} belongs to ${holder}, and is left alone.`;
  return kind === "ServiceAccount"
    ? stalled(
        "ServiceAccountNotOwned",
        `${subject} Choose another name in spec.serviceAccount.name, or set spec.serviceAccount.disableCreate to share it as it is.`,
      )
    : stalled("ChildNameInUse", `${subject} Give this object another name, or remove that ${kind}.`);
}

function checkChildName(
  { parent, children, related }: SyncRequest,
  child: ChildName,
  labels: Record<string, string>,
): Result | undefined {
  const { type, name } = child;
  const { kind } = type;
  const holder = findBeside(related, type, parent, name);
  if (!holder || findBeside(children, type, parent, name)) return undefined;
  const { namespace, uid } = parent.metadata;
  const owner = controllerOf(holder);
  const labelled = holder.metadata.labels?.["controller-uid"] === uid;
  // The cache of children may lag behind the cache of related objects.
  if (labelled && (!owner || owner.uid === uid)) return undefined;
  const namesake = owner?.kind === parent.kind && owner.name === parent.metadata.name && owner.uid !== uid;
  if (isDeleting(holder) || namesake)
    return reconciling("ChildNameInUse", `Waiting for the earlier ${kind} ${name} to be deleted.`);
  if (owner && owner.uid !== uid) return nameTaken(child, `${owner.kind} ${owner.name}`);
  if (Object.entries(labels).some(([key, value]) => holder.metadata.labels?.[key] !== value))
    return nameTaken(child, "someone else");
  const selected = `${type.plural} -l ${selectorText(labels)}`;
  return stalled(
    "ChildNameInUse",
    `${kind} ${name} is left from the Go operator or from an earlier object of this name. For the Go operator's, run \`coder-sync migrate\`. ` +
      `Otherwise take it over with: kubectl -n ${namespace} label ${selected} controller-uid=${uid} --overwrite`,
  );
}

/** The first of `children` whose name another object has. `labels` are those of all the parent's children. */
export function checkChildNames(
  request: SyncRequest,
  children: readonly ChildName[],
  labels: Record<string, string>,
): Result | undefined {
  return children.map((child) => checkChildName(request, child, labels)).find(Boolean);
}
