// What the cluster's CoderCleanup and a namespace's have in common: each is the parent of many, and sums them up.
import { NAMESPACE_LABEL } from "../../src/controller/handover.ts";
import type { Input } from "../../src/controller/kind.ts";
import type { ResourceType } from "../../src/kube/kinds.ts";
import { isDeleting, type KubeObject } from "../../src/kube/objects.ts";
import { allObjects, objectsOf, type RelatedRule } from "../../src/kube/protocol.ts";

const PAUSE_PER_OBJECT_MS = 10;
const OBJECTS_WITHOUT_PAUSE = 20;
const MAX_PAUSE_MS = 10_000;

/**
 * Every change to one of these objects makes Metacontroller send them all again, but changes that come during a call
 * share the next one. So a large call is answered late, or the cost of a mass deletion would grow with its square.
 */
export async function gatherChanges({ children, related, context }: Input): Promise<void> {
  const size = allObjects(children).length + allObjects(related).length;
  const pauseMs = Math.min((size - OBJECTS_WITHOUT_PAUSE) * PAUSE_PER_OBJECT_MS, MAX_PAUSE_MS);
  if (pauseMs > 0) await new Promise<void>((resume) => context.clock.after(pauseMs, resume));
}

/** Children of an earlier parent of this name stay while they hold records, and must still be counted. */
export function straysRule(type: ResourceType, parent: KubeObject, namespace?: string): RelatedRule {
  const matchExpressions = [
    {
      key: NAMESPACE_LABEL,
      ...(namespace ? { operator: "In", values: [namespace] } : { operator: "Exists" }),
    },
    { key: "controller-uid", operator: "NotIn", values: [parent.metadata.uid] },
  ];
  return { ...type, labelSelector: { matchExpressions } };
}

export function childrenAndStrays({ children, related }: Input, type: ResourceType): KubeObject[] {
  return [...objectsOf(children, type), ...objectsOf(related, type)].sort((a, b) =>
    a.metadata.name.localeCompare(b.metadata.name),
  );
}

/** Whether its hook has answered for its present spec. */
export function hasReported({ metadata, status }: KubeObject): boolean {
  return (status as { observedGeneration?: number } | undefined)?.observedGeneration === metadata.generation;
}

/** Metacontroller makes no child meanwhile, and a live tenant's task can make that last for ever. */
export function isDeletingInForeground(parent: KubeObject): boolean {
  return isDeleting(parent) && (parent.metadata.finalizers ?? []).includes("foregroundDeletion");
}
