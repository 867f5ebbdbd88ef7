// Finds the control plane that an object names.
import { type Access, planeNamed } from "../access/binding.ts";
import { type ControlPlane, controlPlaneRules } from "../access/control-plane.ts";
import { reconciling, type Verdict } from "../kube/conditions.ts";
import { CLEANUP, CONTROL_PLANE, type Kind } from "../kube/kinds.ts";
import { isDeleting, type KubeObject } from "../kube/objects.ts";
import { relatedByName, type RelatedRule, type ResourceType, SECRETS } from "../kube/protocol.ts";
import { block, objectName } from "../kube/schema.ts";
import { CLEANUP_RULE } from "./handover.ts";

/** How long an object waits for its control plane or token before it looks again unasked. */
export const ACCESS_RECHECK_MS = 30_000;

export const controlPlaneRef = block("The control plane whose Coder this is for.", {
  name: objectName("Its name, in this namespace."),
});

export function ownerRelated({ type }: Kind): ResourceType[] {
  return [CONTROL_PLANE.type, SECRETS, CLEANUP.type, type];
}

/**
 * What an owner relates to. It needs CoderCleanup at its end, and all along if its kind can import.
 * It needs itself for `isAheadOfCache`.
 */
export function ownerRules(
  { type }: Kind,
  parent: KubeObject,
  secretNames: Iterable<string>,
  { imports = true } = {},
): RelatedRule[] {
  return [
    ...controlPlaneRules(parent.metadata.namespace),
    ...relatedByName(SECRETS, parent, secretNames),
    ...relatedByName(type, parent, [parent.metadata.name]),
    ...(imports || isDeleting(parent) ? [CLEANUP_RULE] : []),
  ];
}

export type FoundPlane =
  | { plane: ControlPlane; url: string; fault?: undefined }
  | { plane?: undefined; url?: undefined; fault: Verdict };

export function findPlane(access: Access, name: string, reason: string): FoundPlane {
  const plane = planeNamed(access, name);
  if (plane?.status?.url) return { plane, url: plane.status.url };
  const why = plane
    ? `Control plane ${name} has no URL yet. See its conditions.`
    : `There is no control plane ${JSON.stringify(name)} in this namespace. Create it, or correct spec.controlPlaneRef.name.`;
  return { fault: reconciling(reason, why) };
}
