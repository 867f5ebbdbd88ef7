// Tells whether an object is being deleted with `--cascade=orphan`, which keeps its pods.
import { SECRETS } from "../kube/kinds.ts";
import { annotation, controllerOf, deletingForMs, type Manifest } from "../kube/objects.ts";
import { objectsOf, type SyncRequest } from "../kube/protocol.ts";
import { restateAll, withAnnotations } from "../kube/restate.ts";
import { CACHE_LAG_MS } from "../ledger/record.ts";

const PROBE_ANNOTATION = "coder.com/owner-deleted";

/**
 * Kubernetes takes the owner reference off each child and then removes the `orphan` finalizer, often before we are
 * called. Our ownerless Secret is then the sign. A Secret that still shows its owner may only be a stale copy, so
 * the answer is "unknown" until it also shows the probe: that write fails once the Secret has been orphaned.
 */
export function fateOfChildren(
  { parent, related }: SyncRequest,
  now: number,
): "orphaned" | "deleted" | "unknown" {
  const { uid, finalizers = [] } = parent.metadata;
  if (finalizers.includes("orphan")) return "orphaned";
  if (finalizers.includes("foregroundDeletion")) return "deleted";
  const secrets = objectsOf(related, SECRETS).filter(
    ({ metadata }) => metadata.labels?.["controller-uid"] === uid,
  );
  if (secrets.some((secret) => !controllerOf(secret))) return "orphaned";
  const isProbed = secrets.some((secret) => annotation(secret, PROBE_ANNOTATION) === uid);
  // A Secret that cannot be written must not hold the deletion for ever.
  return secrets.length === 0 || isProbed || deletingForMs(parent, now) >= CACHE_LAG_MS
    ? "deleted"
    : "unknown";
}

/** Every child as it is, with the probe on each Secret. */
export function withProbe({ parent, children }: SyncRequest): Manifest[] {
  return restateAll(children).map((child) =>
    child.kind === "Secret" ? withAnnotations(child, { [PROBE_ANNOTATION]: parent.metadata.uid }) : child,
  );
}
