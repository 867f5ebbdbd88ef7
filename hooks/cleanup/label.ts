// Lets CoderCleanup relate to the few objects that are being deleted, rather than to all of them.
import { isDeleting } from "../../src/kube/objects.ts";
import { CLEANUP_LABEL } from "../../src/owner/handover.ts";
import type { OwningKind } from "../../src/owner/owning-kind.ts";
import type { DecoratorHook } from "../../src/service/hook.ts";

export function cleanupLabel(kinds: readonly OwningKind[]): DecoratorHook {
  const labelSelector = { matchExpressions: [{ key: CLEANUP_LABEL, operator: "DoesNotExist" }] };
  return {
    type: "decorator",
    name: "coder-cleanup-label",
    resources: kinds.map(({ type }) => ({ ...type, labelSelector, ignoreStatusChanges: true })),
    // Metacontroller drops a label write that meets a conflict, and status changes do not call again.
    sync: ({ object }) =>
      isDeleting(object) ? { labels: { [CLEANUP_LABEL]: "true" }, resyncAfterSeconds: 2 } : {},
  };
}
