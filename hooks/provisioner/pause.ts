// Stops a pool's pods while a key is replaced under its own name. A stopping daemon finishes its build and takes no other.
import { annotation, type Manifest } from "../../src/kube/objects.ts";
import { withAnnotations, withReplicas } from "../../src/kube/restate.ts";
import type { LedgerRecord } from "../../src/ledger/states.ts";
import { type Deployment, isScaledToZero } from "../../src/workload/deployment.ts";

/** Lists the IDs of the keys. Without it, a stale view of an earlier scale to zero would pass for this one. */
const STOPPED_FOR_ANNOTATION = "coder.com/stopped-for-keys";

/** Whether every pod has been told to stop for the sake of this record's key. */
export function isPausedFor(deployment: Deployment | undefined, { id = "" }: LedgerRecord): boolean {
  const named = annotation(deployment, STOPPED_FOR_ANNOTATION)?.split(",").includes(id);
  return named === true && isScaledToZero(deployment);
}

function resumed(deployment: Manifest): Manifest {
  const { [STOPPED_FOR_ANNOTATION]: stoppedFor, ...annotations } = deployment.metadata.annotations ?? {};
  return stoppedFor ? { ...deployment, metadata: { ...deployment.metadata, annotations } } : deployment;
}

/**
 * The children, with the Deployment at zero from when a stored record asks for that until its template names a key
 * that works. Pods that started any earlier would only be turned away.
 */
export function pauseForKeys(
  children: Manifest[],
  observed: Deployment | undefined,
  stored: readonly LedgerRecord[],
  templateHasKey: boolean,
): Manifest[] {
  const draining = stored.filter(({ state, holdsName }) => state === "replaced" && holdsName);
  const earlier = templateHasKey ? undefined : annotation(observed, STOPPED_FOR_ANNOTATION);
  const stoppedFor = draining.map(({ id }) => id).join(",") || earlier;
  return children.map((child) => {
    if (child.kind !== "Deployment") return child;
    if (!stoppedFor) return resumed(child);
    return withAnnotations(withReplicas(child, 0), { [STOPPED_FOR_ANNOTATION]: stoppedFor });
  });
}
