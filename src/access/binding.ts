// Decides which operator token may be used for what.
import { findCondition, reconciling, type Result } from "../kube/conditions.ts";
import { SECRETS } from "../kube/kinds.ts";
import { isDeleting } from "../kube/objects.ts";
import { type Groups, objectsOf } from "../kube/protocol.ts";
import type { LedgerRecord } from "../ledger/states.ts";
import { type ControlPlane, controlPlanesIn } from "./control-plane.ts";
import { mayGoTo, type OperatorToken, readOperatorToken } from "./operator-token.ts";
import { entriesFor } from "./tenants.ts";

/** The control planes that one object can use, and their tokens. Nothing else is ever used for it. */
export interface Access {
  /** The control planes of the object's own namespace. Their Secrets may not be handed to anything else. */
  planes: readonly ControlPlane[];
  /** The control planes of the namespace that the object's reference names. Mostly these are `planes`. */
  offered: readonly ControlPlane[];
  /** The tokens of `offered`. */
  tokens: readonly OperatorToken[];
  /** The object's namespace, if `offered` are in another. */
  tenant?: string;
}

export function accessIn(related: Groups, namespace: string | undefined, planeNamespace = namespace): Access {
  const planes = controlPlanesIn(related, namespace);
  // Anyone can write a Secret that claims to be a control plane's, so only those beside it count.
  const tokens = objectsOf(related, SECRETS)
    .filter(({ metadata }) => metadata.namespace === planeNamespace)
    .flatMap((secret) => readOperatorToken(secret) ?? []);
  if (planeNamespace === namespace) return { planes, offered: planes, tokens };
  return {
    planes,
    offered: controlPlanesIn(related, planeNamespace),
    tokens: tokens.map((token) => ({ ...token, controlPlaneNamespace: planeNamespace })),
    tenant: namespace,
  };
}

export function planeNamed({ offered }: Access, name: string): ControlPlane | undefined {
  return offered.find((plane) => plane.metadata.name === name);
}

function planeWithUID({ offered }: Access, uid: string): ControlPlane | undefined {
  return offered.find((plane) => plane.metadata.uid === uid);
}

/** A control plane lends its token to a namespace that it does not name only to clean up what it made for it. */
export function isOpenTo(access: Access, controlPlaneUID: string): boolean {
  const { tenant } = access;
  return tenant === undefined || entriesFor(planeWithUID(access, controlPlaneUID), tenant).length > 0;
}

/** While a control plane renames its token Secret there are two; its status names the current one. */
export function tokenOfPlane(access: Access, uid: string): OperatorToken | undefined {
  const current = planeWithUID(access, uid)?.status?.operatorTokenSecretRef?.name;
  const own = access.tokens.filter((operatorToken) => operatorToken.controlPlaneUID === uid);
  return own.find((operatorToken) => operatorToken.secretName === current) ?? own[0];
}

type FoundToken =
  { operatorToken: OperatorToken; fault?: undefined } | { operatorToken?: undefined; fault: Result };

/** The token for new work at a control plane. With `closing`, one that is being deleted will still do. */
export function tokenForNewWork(access: Access, plane: ControlPlane, { closing = false } = {}): FoundToken {
  const { name, uid } = plane.metadata;
  const wait = (reason: string, why: string) => ({
    fault: reconciling(reason, `Control plane ${name} ${why}`),
  });
  if (!isOpenTo(access, uid)) return wait("OperatorAccessNotReady", "does not admit this namespace.");
  if (!plane.status?.operatorAccessReady) {
    const reason = findCondition(plane, "Ready")?.reason;
    const cause = reason ? ` (${reason})` : "";
    return wait("OperatorAccessNotReady", `has no working token${cause}. See its conditions.`);
  }
  const operatorToken = tokenOfPlane(access, uid);
  const current =
    operatorToken &&
    operatorToken.url === plane.status.url &&
    operatorToken.deploymentID === plane.status.deploymentID;
  if (!current || !mayGoTo(operatorToken, operatorToken.apiURL)) {
    return wait("OperatorTokenSecretUnavailable", "has not yet published its token for this URL.");
  }
  // In a namespace that is being deleted, the Secret can go before its control plane is marked as deleted.
  if (!closing && (operatorToken.deleting || isDeleting(plane))) {
    return wait("OperatorAccessNotReady", "or its token Secret is being deleted.");
  }
  return { operatorToken };
}

type TokenSource = Pick<
  LedgerRecord,
  "controlPlaneRefName" | "controlPlaneNamespace" | "controlPlaneUID" | "coderURL" | "deploymentID"
>;

export type Refusal = { reason: "ControlPlaneChanged" | "NoAccess"; message: string };

/**
 * The token of the very control plane that made a record, if it may still go to the record's Coder.
 * With `lastChance`, it is offered even while that control plane reports no access.
 */
export function tokenForRecord(
  access: Access,
  source: TokenSource,
  lastChance: boolean,
): OperatorToken | Refusal {
  const { controlPlaneRefName: name, coderURL, deploymentID } = source;
  const refuse = (reason: Refusal["reason"], why: string) => ({
    reason,
    message: `Control plane ${name} ${why}`,
  });
  // A record of the Go operator has no UID. It gets a token only in its own namespace, at its control plane's current URL.
  const byName = access.tenant === undefined ? planeNamed(access, name)?.metadata.uid : undefined;
  const uid = source.controlPlaneUID ?? byName ?? "";
  const plane = planeWithUID(access, uid);
  const operatorToken = tokenOfPlane(access, uid);
  if (!operatorToken) {
    if (plane) return refuse("NoAccess", "has no token");
    return refuse("ControlPlaneChanged", planeNamed(access, name) ? "was deleted and made again" : "is gone");
  }
  if (operatorToken.controlPlaneNamespace !== source.controlPlaneNamespace)
    return refuse("ControlPlaneChanged", "did not make it for this namespace");
  if (![operatorToken.url, operatorToken.apiURL, ""].includes(coderURL)) {
    return refuse("ControlPlaneChanged", `now points at ${operatorToken.url}`);
  }
  if ((deploymentID ?? operatorToken.deploymentID) !== operatorToken.deploymentID) {
    const why = `now reaches another Coder database (deployment ID ${operatorToken.deploymentID})`;
    return refuse("ControlPlaneChanged", why);
  }
  const usable =
    mayGoTo(operatorToken, operatorToken.apiURL) && (lastChance || plane?.status?.operatorAccessReady);
  return usable ? operatorToken : refuse("NoAccess", "has no working token");
}

/** A control plane that has access makes a deleted token Secret again. */
export function isLosingToken(access: Access, plane: ControlPlane): boolean {
  const isDeleted = tokenOfPlane(access, plane.metadata.uid)?.deleting === true;
  return isDeleting(plane) || (isDeleted && !plane.status?.operatorAccessReady);
}

/** True if a record's control plane is being deleted, gone or replaced, so waiting for it would not help. */
export function isControlPlaneLeaving(access: Access, source: TokenSource): boolean {
  const plane = planeNamed(access, source.controlPlaneRefName);
  return (
    !plane ||
    (source.controlPlaneUID ?? plane.metadata.uid) !== plane.metadata.uid ||
    isLosingToken(access, plane)
  );
}

/**
 * The record, as if whichever control plane now has that name had made it. One that was deleted and made again has a
 * token that will last, so there is time to drain.
 */
export function atPresentPlane(record: LedgerRecord): LedgerRecord {
  return { ...record, controlPlaneUID: undefined };
}
