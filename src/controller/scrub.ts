// Metacontroller copies a Secret's new values into its last-applied annotation, and the next sync takes them out again.
// A Secret that is orphaned in between gets no next sync, so a label lets a decorator find it and do that.
import { SECRETS } from "../kube/kinds.ts";
import { controllerOf, type Manifest } from "../kube/objects.ts";
import { AWAITS_SCRUB_LABEL, LAST_APPLIED } from "../kube/restate.ts";
import type { DecoratorHook } from "./hook.ts";

export function withScrubLabel(child: Manifest): Manifest {
  if (child.stringData === undefined) return child;
  const labels = { ...child.metadata.labels, [AWAITS_SCRUB_LABEL]: "true" };
  return { ...child, metadata: { ...child.metadata, labels } };
}

// It must never have a customize hook: Metacontroller would send that every Secret in the cluster.
export const scrubOrphan: DecoratorHook = {
  type: "decorator",
  name: "coder-scrub-orphan",
  resources: [{ ...SECRETS, labelSelector: { matchLabels: { [AWAITS_SCRUB_LABEL]: "true" } } }],
  sync: ({ object }) =>
    controllerOf(object)
      ? {}
      : { labels: { [AWAITS_SCRUB_LABEL]: null }, annotations: { [LAST_APPLIED]: null } },
};
