// Lets CoderCleanup relate to the few objects that are being deleted, rather than to all of them.
import type { ExternalResource } from "../../src/controller/external.ts";
import { CLEANUP_LABEL } from "../../src/controller/handover.ts";
import type { DecoratorHook } from "../../src/controller/hook.ts";
import { isDeleting } from "../../src/kube/objects.ts";

export function cleanupLabel(externals: readonly ExternalResource[]): DecoratorHook {
  const labelSelector = { matchExpressions: [{ key: CLEANUP_LABEL, operator: "DoesNotExist" }] };
  return {
    type: "decorator",
    name: "coder-cleanup-label",
    resources: externals.map(({ owner }) => ({ ...owner, labelSelector, ignoreStatusChanges: true })),
    // Metacontroller drops a label write that meets a conflict, and status changes do not call again.
    sync: ({ object }) =>
      isDeleting(object) ? { labels: { [CLEANUP_LABEL]: "true" }, resyncAfterSeconds: 2 } : {},
  };
}
