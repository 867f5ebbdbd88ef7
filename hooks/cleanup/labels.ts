// Labels let each CoderCleanup relate to the few objects that need it, and to no others.
import type { ExternalResource } from "../../src/controller/external.ts";
import type { DecoratorHook } from "../../src/controller/hook.ts";
import { NAMESPACES, type ResourceType } from "../../src/kube/kinds.ts";
import type { KubeObject } from "../../src/kube/objects.ts";
import { allObjects, type RelatedRule } from "../../src/kube/protocol.ts";
import { needsCleanup, validImportID } from "./owners.ts";

/** On an object that needs cleanup, and on its Namespace. It is never removed. */
const CLEANUP_LABEL = "coder.com/cleanup";

/** On an object that imports this ID, and on a task that has it on record. */
export const idLabel = (id: string) => `id.coder.com/${id}`;

export function labelled(type: ResourceType, key = CLEANUP_LABEL): RelatedRule {
  return { ...type, labelSelector: { matchExpressions: [{ key, operator: "Exists" }] } };
}

export function ownerRules(externals: readonly ExternalResource[], namespace: string): RelatedRule[] {
  return externals.map(({ owner }) => ({ ...labelled(owner), namespace }));
}

function addLabels({ metadata }: KubeObject, keys: string[]) {
  const missing = keys.filter((key) => metadata.labels?.[key] === undefined);
  if (missing.length === 0) return {};
  // Metacontroller drops a label write that meets a conflict, and status changes do not call again.
  return { labels: Object.fromEntries(missing.map((key) => [key, "true"])), resyncAfterSeconds: 2 };
}

export function ownerLabel(externals: readonly ExternalResource[]): DecoratorHook {
  return {
    type: "decorator",
    name: "coder-cleanup-label",
    // Metacontroller still calls for the status changes of an object that is being deleted.
    resources: externals.map(({ owner }) => ({ ...owner, ignoreStatusChanges: true })),
    sync({ object }) {
      const id = validImportID(object);
      return needsCleanup(object) ? addLabels(object, [CLEANUP_LABEL, ...(id ? [idLabel(id)] : [])]) : {};
    },
  };
}

/**
 * Tells the cluster's CoderCleanup which namespaces need one of their own. The Namespace cannot own that itself:
 * without a finalizer, Metacontroller creates nothing for a Namespace that is being deleted.
 */
export function namespaceLabel(externals: readonly ExternalResource[]): DecoratorHook {
  const labelSelector = { matchExpressions: [{ key: CLEANUP_LABEL, operator: "DoesNotExist" }] };
  return {
    type: "decorator",
    name: "coder-cleanup-namespace",
    resources: [{ ...NAMESPACES, labelSelector, ignoreStatusChanges: true }],
    related: externals.map(({ owner }) => owner),
    customize: ({ metadata }) => ownerRules(externals, metadata.name),
    sync: ({ object, related }) =>
      addLabels(object, allObjects(related).some(needsCleanup) ? [CLEANUP_LABEL] : []),
  };
}
