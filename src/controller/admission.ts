// Whether an object may use a control plane in another namespace, and what it is shown of that control plane.
import { type Access, accessIn, planeNamed } from "../access/binding.ts";
import type { ControlPlane } from "../access/control-plane.ts";
import {
  admitsKind,
  type Claim,
  entriesAdmitting,
  entriesFor,
  excessOver,
  hasWithdrawn,
} from "../access/tenants.ts";
import { type Result, stalled } from "../kube/conditions.ts";
import type { KubeObject } from "../kube/objects.ts";
import type { SyncRequest } from "../kube/protocol.ts";
import type { Ledger } from "../ledger/record.ts";
import { controlPlaneNameOf, controlPlaneNamespaceOf } from "./control-plane-ref.ts";
import type { Kind } from "./kind.ts";
import { tenantTrust } from "./tenant-ca.ts";

/** The control plane does not admit what the spec asks for. */
export interface NotAdmitted {
  result: Result;
  /** It no longer admits what the object already has in Coder, either. */
  isWithdrawn: boolean;
}

function refuse(parent: KubeObject, plane: ControlPlane | undefined, claim: Claim): Result {
  const { namespace = "" } = parent.metadata;
  const named = `Control plane ${controlPlaneNamespaceOf(parent)}/${controlPlaneNameOf(parent)}`;
  const ask = "ask its owner to change its spec.tenants.";
  const entries = entriesFor(plane, namespace).filter((entry) => admitsKind(entry, parent.kind));
  const excess = [...new Set(entries.flatMap((entry) => excessOver(entry, claim) ?? []))].join(", or ");
  // A namespace that no entry names must not learn whether the control plane exists.
  const message =
    entries.length === 0
      ? `${named} does not exist, or admits no ${parent.kind} from namespace ${namespace}. Correct spec.controlPlaneRef, or ${ask}`
      : (claim.unfit ?? `${named} does not admit this namespace to ${excess}. Correct the spec, or ${ask}`);
  return stalled("NotAdmitted", message);
}

function isWithdrawn(parent: KubeObject, access: Access, { records }: Ledger): boolean {
  const live = records.find(({ state }) => state === "applied");
  return (live ? [live] : records).some((record) => {
    const plane = planeNamed(access, record.controlPlaneRefName);
    return hasWithdrawn(plane, parent.metadata.namespace ?? "", parent.kind, record);
  });
}

/** A tenant inherits nothing that names an object in the control plane's namespace, and imports only if its entry says so. */
function asSeenBy(request: SyncRequest, access: Access, plane: ControlPlane, claim: Claim): ControlPlane {
  const { parent } = request;
  const entries = entriesAdmitting(plane, parent.metadata.namespace ?? "", parent.kind, claim);
  const allowImports = entries.some((entry) => entry.allowImports);
  return {
    ...plane,
    spec: { ...plane.spec, imagePullSecrets: undefined, allowImports },
    status: { ...plane.status, headers: undefined, ...tenantTrust(request, access, plane) },
  };
}

export function admit(
  kind: Kind,
  request: SyncRequest,
  stored: Ledger,
): { access: Access; notAdmitted?: NotAdmitted } {
  const { parent, related } = request;
  const whole = accessIn(related, parent.metadata.namespace, controlPlaneNamespaceOf(parent));
  if (whole.tenant === undefined) return { access: whole };
  const claim = kind.claim?.(parent) ?? {
    unfit: `A ${parent.kind} cannot use another namespace's control plane.`,
  };
  const access = { ...whole, offered: whole.offered.map((plane) => asSeenBy(request, whole, plane, claim)) };
  const plane = planeNamed(access, controlPlaneNameOf(parent));
  if (!claim.unfit && entriesAdmitting(plane, whole.tenant, parent.kind, claim).length > 0) return { access };
  const result = refuse(parent, plane, claim);
  return { access, notAdmitted: { result, isWithdrawn: isWithdrawn(parent, access, stored) } };
}
