// Which Coder and token each record may be reached with.
import { type Access, isOpenTo, planeNamed, tokenForNewWork, tokenForRecord } from "../access/binding.ts";
import type { ControlPlane } from "../access/control-plane.ts";
import { mayGoTo, type OperatorToken } from "../access/operator-token.ts";
import type { CoderClient } from "../coder/client.ts";
import type { Target } from "../coder/target.ts";
import { reconciling, type Result } from "../kube/conditions.ts";
import { isDeleting } from "../kube/objects.ts";
import type { Place } from "../ledger/input.ts";
import type { Problem } from "../ledger/record.ts";
import { sameDeployment } from "../ledger/replacement.ts";
import type { LedgerRecord } from "../ledger/states.ts";
import { controlPlaneNameOf, findPlane } from "./control-plane-ref.ts";
import type { ReconcileContext } from "./hook.ts";
import type { Input } from "./kind.ts";

export interface Connection extends Place {
  coder: CoderClient;
}

/** The one connection that may be used for a record, or why there is none. */
export type ConnectionFor = (record: LedgerRecord) => Connection | Problem;

/** A managed Coder with TLS still answers on its Service's plain port, which records from before then name. */
function isPlainPortOf(
  { url, controlPlaneName }: OperatorToken,
  recordedURL: string,
  clusterDomain: string,
): boolean {
  const [own, recorded] = [URL.parse(url), URL.parse(recordedURL)];
  if (own?.protocol !== "https:" || recorded?.protocol !== "http:" || recorded.hostname !== own.hostname)
    return false;
  return own.hostname.startsWith(`${controlPlaneName}.`) && own.hostname.endsWith(`.svc.${clusterDomain}`);
}

export function connectWith(
  operatorToken: OperatorToken,
  context: ReconcileContext,
  { recentMs, ...secrecy }: Pick<Target, "redact" | "quotes"> & { recentMs?: number } = {},
): Connection {
  const { controlPlaneUID, controlPlaneName, url, apiURL, deploymentID, token, caBundle, serverName } =
    operatorToken;
  const trust = caBundle || serverName ? { caBundle, serverName } : undefined;
  const target = {
    key: controlPlaneUID,
    url: apiURL,
    token,
    trust,
    headers: operatorToken.headers,
    ...secrecy,
  };
  return {
    coder: context.coder.connect(target, { recent: context.recent, recentMs }),
    controlPlaneRefName: controlPlaneName,
    controlPlaneNamespace: operatorToken.controlPlaneNamespace,
    controlPlaneUID,
    coderURL: url,
    deploymentID,
    alsoServes: (other) =>
      other === apiURL || isPlainPortOf(operatorToken, other, context.policy.clusterDomain),
  };
}

export type PlaneConnection =
  | { plane: ControlPlane; connection: Connection; fault?: undefined }
  | { fault: Result; connection?: undefined };

/** Connects with the token of the control plane that the object names, or says why that cannot be done. */
export function connectToPlane(input: Input, secrecy?: Parameters<typeof connectWith>[2]): PlaneConnection {
  const reason = "ControlPlaneNotReady";
  const { plane, result } = findPlane(input, reason);
  if (!plane) return { fault: result };
  if (isDeleting(plane))
    return { fault: reconciling(reason, `Control plane ${plane.metadata.name} is being deleted.`) };
  const found = tokenForNewWork(input.access, plane);
  if (found.fault) return { fault: { ...found.fault, reason: "OperatorAccessNotReady" } };
  return { plane, connection: connectWith(found.operatorToken, input.context, secrecy) };
}

/** What is being cleaned up may hold values whose Secrets are gone. We could not redact those, so Coder is not quoted. */
export function connectForCleanup(operatorToken: OperatorToken, context: ReconcileContext): Connection {
  return connectWith(operatorToken, context, { quotes: false });
}

/** Anyone can run a server that claims another's deployment ID, so only tokens that the record's owner could use will do. */
export function tokensForDeployment(access: Access, record: LedgerRecord): OperatorToken[] {
  const working = access.offered.flatMap(
    (plane) => tokenForNewWork(access, plane, { closing: true }).operatorToken ?? [],
  );
  // A control plane reports no access once its source Secret is gone, though its copy of the token still works.
  const usable =
    working.length > 0
      ? working
      : access.tokens.filter((each) => mayGoTo(each, each.apiURL) && isOpenTo(access, each.controlPlaneUID));
  return usable.filter(({ deploymentID }) => deploymentID === record.deploymentID);
}

/** Each record's own control plane. If that has changed, `current` will do, provided that it serves the same database. */
export function byControlPlane(
  { access, context }: Input,
  current: Connection | undefined,
  { lastChance = false } = {},
): ConnectionFor {
  return (record) => {
    const found = tokenForRecord(access, record, lastChance);
    if ("token" in found)
      return found.controlPlaneUID === current?.controlPlaneUID ? current : connectForCleanup(found, context);
    return current && found.reason === "ControlPlaneChanged" && sameDeployment(record, current)
      ? current
      : found;
  };
}

/** For an object that is being deleted, whose control plane may be going too. */
export function byClosingControlPlane(input: Input): ConnectionFor {
  const { access, context, parent } = input;
  const plane = planeNamed(access, controlPlaneNameOf(parent));
  const token = plane && tokenForNewWork(access, plane, { closing: true }).operatorToken;
  return byControlPlane(input, token && connectForCleanup(token, context), { lastChance: true });
}
