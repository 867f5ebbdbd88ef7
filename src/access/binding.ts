// Which token may be used for what. Every answer here is pure.
import { findCondition, reconciling, type Verdict } from "../kube/conditions.ts";
import { isDeleting, type Secret } from "../kube/objects.ts";
import { type Groups, objectsOf } from "../kube/protocol.ts";
import { type ControlPlane, controlPlanesIn } from "./control-plane.ts";
import { type Grant, mayGoTo, readGrant } from "./grant.ts";

/** The control planes of one namespace and their tokens. Nothing outside it is ever used. */
export interface Access {
  planes: readonly ControlPlane[];
  grants: readonly Grant[];
}

export function accessIn(related: Groups, namespace: string | undefined): Access {
  const secrets = objectsOf<Secret>(related, "Secret.v1").filter(
    ({ metadata }) => metadata.namespace === namespace,
  );
  return {
    planes: controlPlanesIn(related, namespace),
    grants: secrets.flatMap((secret) => readGrant(secret) ?? []),
  };
}

export function planeNamed({ planes }: Access, name: string): ControlPlane | undefined {
  return planes.find((plane) => plane.metadata.name === name);
}

function planeWithUID({ planes }: Access, uid: string): ControlPlane | undefined {
  return planes.find((plane) => plane.metadata.uid === uid);
}

/** While a control plane renames its token Secret there are two; its status names the current one. */
function grantOf(access: Access, uid: string): Grant | undefined {
  const current = planeWithUID(access, uid)?.status?.operatorTokenSecretRef?.name;
  const own = access.grants.filter((grant) => grant.controlPlaneUID === uid);
  return own.find((grant) => grant.secretName === current) ?? own[0];
}

export type TargetGrant = { grant: Grant; fault?: undefined } | { grant?: undefined; fault: Verdict };

/** The token for new work at a control plane. With `closing`, one that is being deleted will still do. */
export function targetGrant(access: Access, plane: ControlPlane, { closing = false } = {}): TargetGrant {
  const { name, uid } = plane.metadata;
  const wait = (reason: string, why: string) => ({
    fault: reconciling(reason, `Control plane ${name} ${why}`),
  });
  if (!plane.status?.operatorAccessReady) {
    const cause = findCondition(plane, "Ready")?.reason;
    return wait(
      "OperatorAccessNotReady",
      `has no working token${cause ? ` (${cause})` : ""}. See its conditions.`,
    );
  }
  const grant = grantOf(access, uid);
  const current = grant && grant.url === plane.status.url && grant.deploymentID === plane.status.deploymentID;
  if (!current || !mayGoTo(grant, grant.apiURL)) {
    return wait("OperatorTokenSecretUnavailable", "has not yet published its token for this URL.");
  }
  // In a namespace that is being deleted, a Secret can vanish before its owner hears of it.
  if (!closing && (grant.deleting || isDeleting(plane))) {
    return wait("OperatorAccessNotReady", "or its token Secret is being deleted.");
  }
  return { grant };
}

/** What a record says of its token source. */
export interface TokenSource {
  controlPlaneRefName: string;
  controlPlaneUID?: string;
  coderURL: string;
  deploymentID?: string;
}

export type Refusal = { reason: "ControlPlaneChanged" | "NoAccess"; message: string };

/**
 * The token of the very control plane that made a record, if it may still go to the record's Coder.
 * With `lastChance`, it is offered even while that control plane reports no access.
 */
export function boundGrant(access: Access, source: TokenSource, lastChance: boolean): Grant | Refusal {
  const { controlPlaneRefName: name, coderURL, deploymentID } = source;
  const refuse = (reason: Refusal["reason"], why: string) => ({
    reason,
    message: `Control plane ${name} ${why}`,
  });
  // A record of the Go operator has no UID. It gets a token only at its control plane's current URL.
  const uid = source.controlPlaneUID ?? planeNamed(access, name)?.metadata.uid ?? "";
  const plane = planeWithUID(access, uid);
  const grant = grantOf(access, uid);
  if (!grant) {
    if (plane) return refuse("NoAccess", "has no token");
    return refuse("ControlPlaneChanged", planeNamed(access, name) ? "was deleted and made again" : "is gone");
  }
  if (![grant.url, grant.apiURL, ""].includes(coderURL)) {
    return refuse("ControlPlaneChanged", `now points at ${grant.url}`);
  }
  if ((deploymentID ?? grant.deploymentID) !== grant.deploymentID) {
    return refuse(
      "ControlPlaneChanged",
      `now reaches another Coder database (deployment ID ${grant.deploymentID})`,
    );
  }
  const usable = mayGoTo(grant, grant.apiURL) && (lastChance || plane?.status?.operatorAccessReady);
  return usable ? grant : refuse("NoAccess", "has no working token");
}

/** A record's control plane is going, gone or another one now, so waiting for it would not help. */
export function isGoing(access: Access, source: TokenSource): boolean {
  const plane = planeNamed(access, source.controlPlaneRefName);
  if (!plane || (source.controlPlaneUID ?? plane.metadata.uid) !== plane.metadata.uid) return true;
  return isDeleting(plane) || grantOf(access, plane.metadata.uid)?.deleting === true;
}
