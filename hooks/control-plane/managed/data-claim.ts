// The PersistentVolumeClaim for the built-in database. Like a StatefulSet's, it is made once and then has no owner.
import { reconciling, type Result, stalled } from "../../../src/kube/conditions.ts";
import { CLAIMS } from "../../../src/kube/kinds.ts";
import {
  controllerOf,
  isDeleting,
  type KubeObject,
  type Manifest,
  manifestOf,
} from "../../../src/kube/objects.ts";
import { findBeside, objectsOf, type SyncRequest } from "../../../src/kube/protocol.ts";
import { restate } from "../../../src/kube/restate.ts";
import { normalize } from "../../../src/workload/normalize.ts";
import { childIdentity } from "../../../src/workload/render.ts";
import { outlives, outlivingLabels } from "../outliving.ts";
import type { Spec } from "../schema.ts";
import { DEFAULT_STORAGE_SIZE } from "./schema.ts";

export function dataClaimName({ metadata }: KubeObject): string {
  return `${metadata.name}-data`;
}

export function findDataClaim({ parent, related }: SyncRequest): KubeObject | undefined {
  return findBeside(related, CLAIMS, parent, dataClaimName(parent));
}

export function renderDataClaim(parent: KubeObject, { storage }: Spec): Manifest {
  const resources = { requests: { storage: String(storage?.size ?? DEFAULT_STORAGE_SIZE) } };
  const spec = { accessModes: ["ReadWriteOnce"], storageClassName: storage?.storageClassName, resources };
  const identity = childIdentity(parent, dataClaimName(parent), outlivingLabels(parent));
  return normalize(manifestOf(CLAIMS, identity, { spec }));
}

/** A claim that is still our child is always restated: leaving it out would delete it. */
export function dataClaimChildren(request: SyncRequest, spec: Spec, wanted: boolean): Manifest[] {
  const children = objectsOf(request.children, CLAIMS).map(restate);
  const absent = children.length === 0 && !findDataClaim(request);
  return wanted && absent ? [renderDataClaim(request.parent, spec)] : children;
}

/** Why no pod may use the claim yet. It gets no data while it still has an owner. */
export function checkDataClaim(request: SyncRequest): Result | undefined {
  const { parent } = request;
  const claim = findDataClaim(request);
  const subject = `${CLAIMS.kind} ${dataClaimName(parent)}`;
  if (claim && !outlives(claim, parent)) {
    const advice =
      "To use it, mount it with spec.volumes and spec.volumeMounts. Otherwise give this object another name.";
    return stalled("ChildNameInUse", `${subject} belongs to someone else, and is left alone. ${advice}`);
  }
  if (claim && isDeleting(claim)) {
    const outcome =
      "It goes when Coder's pod stops, and Coder then starts empty. Copy the data now if you need it.";
    return stalled("ClaimDeleted", `${subject} is being deleted. ${outcome}`);
  }
  if (claim && !controllerOf(claim) && !claim.metadata.labels?.["controller-uid"]) return undefined;
  const hint =
    "If this lasts, look at this object's events, and at the DecoratorController coder-orphan-claim.";
  return reconciling("WaitingForClaim", `Waiting for ${subject}. ${hint}`);
}
