// Labels let each CoderCleanup relate to the few objects that need it, and to no others.
import { isTenant } from "../../src/controller/control-plane-ref.ts";
import { type ExternalResource, UUID } from "../../src/controller/external.ts";
import type { DecoratorHook } from "../../src/controller/hook.ts";
import { readableRecords } from "../../src/controller/stored-ledger.ts";
import { NAMESPACES, type ResourceType } from "../../src/kube/kinds.ts";
import type { KubeObject } from "../../src/kube/objects.ts";
import { allObjects, type RelatedRule } from "../../src/kube/protocol.ts";
import { needsCleanup, validImportID } from "./owners.ts";

/** On an object that needs cleanup, and on its Namespace. It is never removed. */
const CLEANUP_LABEL = "coder.com/cleanup";

/** On an object that imports this ID, and on a task or a tenant that has it on record. */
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

/** An import check is sent no third namespace whole. It finds a tenant's key or proxy by its task, and the rest by these. */
function idsWithoutTask(externals: readonly ExternalResource[], object: KubeObject): string[] {
  const external = externals.find(({ owner }) => owner.kind === object.kind);
  if (!external || external.secret || !isTenant(object)) return [];
  return readableRecords(external, object).flatMap(({ id }) => (id && UUID.test(id) ? [id] : []));
}

export function ownerLabel(externals: readonly ExternalResource[]): DecoratorHook {
  return {
    type: "decorator",
    name: "coder-cleanup-label",
    // A new ID shows only in status. Metacontroller always calls for the status changes of an object that is being deleted.
    resources: externals.map(({ owner, secret }) => ({
      ...owner,
      ignoreStatusChanges: secret !== undefined,
    })),
    sync({ object }) {
      if (!needsCleanup(object)) return {};
      const ids = [validImportID(object) ?? [], idsWithoutTask(externals, object)].flat();
      return addLabels(object, [CLEANUP_LABEL, ...ids.map(idLabel)]);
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
