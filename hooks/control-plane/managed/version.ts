// Which image a managed Coder runs. Coder migrates its database at start, and an older Coder cannot read it afterwards.
import { findCondition, isCurrentlyTrue, reconciling } from "../../../src/kube/conditions.ts";
import { annotation, type KubeObject } from "../../../src/kube/objects.ts";
import type { SyncRequest } from "../../../src/kube/protocol.ts";
import { type Deployment, findContainer, isRolledOut } from "../../../src/workload/deployment.ts";
import {
  DEFAULT_RELEASE,
  newestRelease,
  releaseIn,
  releaseOfStockImage,
  stockImage,
} from "../../../src/workload/release.ts";
import { VERSION_ANNOTATION } from "../outliving.ts";
import type { Spec } from "../schema.ts";
import { parseStatus } from "../spec.ts";
import { CONTAINER } from "./container.ts";
import { findDataClaim } from "./data-claim.ts";

/** The release that every pod runs, if Coder has said so since the spec last changed. */
function confirmedRelease(parent: KubeObject, deployment: Deployment): string | undefined {
  const fresh = isCurrentlyTrue(parent, "CoderReachable");
  // A development build is newer than the release that it was made from.
  const version = parseStatus(parent).coderVersion?.replace(/\+.*/, "");
  return fresh && isRolledOut(deployment) && releaseIn(version) === version ? version : undefined;
}

/** A restart on a tag such as `latest` could upgrade Coder, so a working pod stays until Coder has been asked its version. */
export function checkVersionKnown(parent: KubeObject, spec: Spec, deployment: Deployment | undefined) {
  const running = findContainer(deployment, CONTAINER)?.image;
  if (spec.image || !deployment?.status?.readyReplicas || releaseOfStockImage(running)) return undefined;
  const wasAsked = findCondition(parent, "CoderReachable")?.observedGeneration === parent.metadata.generation;
  return wasAsked && deployment.status.observedGeneration === deployment.metadata.generation
    ? undefined
    : reconciling("RolloutInProgress", "Asking Coder for its version before its pods are replaced.");
}

/** Without `spec.image`, Coder keeps the version that it has. The Deployment, the status and the claim each remember it. */
export function imageOf(request: SyncRequest, spec: Spec, deployment: Deployment | undefined): string {
  const { parent } = request;
  if (spec.image) return spec.image;
  const running = findContainer(deployment, CONTAINER)?.image;
  const pinned = releaseOfStockImage(running);
  if (deployment && running && !pinned) {
    // A tag such as `latest` says nothing about the version, so the image stays until Coder has answered.
    const release = confirmedRelease(parent, deployment);
    return release ? stockImage(release) : running;
  }
  const known = newestRelease(pinned, releaseIn(parseStatus(parent).coderVersion));
  return stockImage(
    known ?? releaseIn(annotation(findDataClaim(request), VERSION_ANNOTATION)) ?? DEFAULT_RELEASE,
  );
}
