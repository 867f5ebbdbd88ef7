// The Service and the Ingress. Whoever first reaches a Coder without users becomes its owner, so nothing leads to it
// from outside until it has one.
import { checkChildNames } from "../../../src/controller/child-names.ts";
import { ready, reconciling, type Result, stalled } from "../../../src/kube/conditions.ts";
import { INGRESSES, SERVICES } from "../../../src/kube/kinds.ts";
import { annotation, type Manifest } from "../../../src/kube/objects.ts";
import { findBeside, type SyncRequest } from "../../../src/kube/protocol.ts";
import type { Marks } from "../../../src/ledger/marks.ts";
import { type Deployment, hasOnlyNewPods } from "../../../src/workload/deployment.ts";
import { ingressNames, renderIngress } from "../../../src/workload/ingress.ts";
import { internalOnly, renderService } from "../../../src/workload/service.ts";
import { httpPort, servicePorts } from "../../../src/workload/tls.ts";
import type { Spec, Status } from "../schema.ts";
import { identityOf, labelsOf } from "../spec.ts";
import { HTTP_LISTENER } from "./container.ts";
import { BUILT_IN } from "./storage.ts";

/** On the Deployment: a keyed hash of the address of the database that its template leads to. */
export const DATABASE_ANNOTATION = "coder.com/database-hash";

export type Claim = Pick<Status, "claimed" | "claimedDatabase">;

/** The database that the spec asks for. */
export interface Database {
  hash: string | undefined;
  /** Each new pod starts without users. */
  ephemeral: boolean;
  /** False if the two cannot be compared. */
  differsFrom(hash: string | undefined): boolean;
}

export function databaseAt(address: string | undefined, marks: Marks, uid: string): Database {
  return {
    ephemeral: address === BUILT_IN,
    hash: address && marks.hash(uid, address),
    differsFrom: (hash) =>
      Boolean(address && hash && marks.knowsKeyOf(hash) && !marks.matches(hash, uid, address)),
  };
}

/** `hasUser` is undefined if Coder did not say. Another database may be empty, so it counts as unclaimed until seen. */
export function nextClaim(
  before: Claim,
  hasUser: boolean | undefined,
  database: Database,
  deployment: Deployment | undefined,
): Claim {
  if (hasUser === false || database.ephemeral) return { claimed: false };
  const moved = database.differsFrom(before.claimedDatabase);
  // During a move, the answer may have come from a pod on the earlier database.
  const isMoving = database.differsFrom(annotation(deployment, DATABASE_ANNOTATION));
  if (hasUser && deployment && !isMoving && hasOnlyNewPods(deployment))
    return { claimed: true, claimedDatabase: database.hash ?? before.claimedDatabase };
  return moved ? { claimed: false } : { claimed: before.claimed, claimedDatabase: before.claimedDatabase };
}

/** While nothing is known, as in a take-over or a restore, what is open stays open and nothing else opens. */
export function mayExpose({ claimed }: Claim, exposedNow: boolean): boolean {
  return claimed ?? exposedNow;
}

export function findService({ parent, children }: SyncRequest) {
  return findBeside(children, SERVICES, parent, parent.metadata.name);
}

function hasIngress({ parent, children }: SyncRequest): boolean {
  return findBeside(children, INGRESSES, parent, parent.metadata.name) !== undefined;
}

function isPublic(service: { type?: string } | undefined): boolean {
  return (service?.type ?? "ClusterIP") !== "ClusterIP";
}

export function renderExposure(request: SyncRequest, spec: Spec, claim: Claim): Manifest[] {
  const identity = identityOf(request.parent);
  const open = mayExpose(claim, isPublic(findService(request)?.spec));
  const ingress = mayExpose(claim, hasIngress(request)) ? spec.expose?.ingress : undefined;
  return [
    renderService(
      identity,
      open ? spec.service : internalOnly(spec.service),
      servicePorts(spec, HTTP_LISTENER),
    ),
    ...renderIngress(identity, ingress, httpPort(spec)),
  ];
}

/** Undefined if the spec asks for no way in. */
export function exposureResult(
  request: SyncRequest,
  spec: Spec,
  { claimed }: Claim,
  database: Database,
): Result | undefined {
  const { ingress, gateway } = spec.expose ?? {};
  if (!ingress && !gateway && !isPublic(spec.service)) return undefined;
  if (database.ephemeral)
    return stalled(
      "DatabaseNotPersistent",
      "Coder is not exposed: its next pod may start without users, and a stranger could become its owner. " +
        "Set spec.database, or keep the data on a PersistentVolumeClaim.",
    );
  const taken = checkChildNames(
    request,
    ingressNames(request.parent.metadata.name, ingress),
    labelsOf(request.parent),
  );
  if (taken) return taken;
  if (!claimed) {
    const message = "Nothing new leads to Coder until all its pods are on a database that has a user.";
    return reconciling("WaitingForFirstUser", message);
  }
  if (ingress && !hasIngress(request)) {
    const hint = "If this lasts, look at this object's events.";
    return reconciling("WaitingForIngress", `Waiting for Ingress ${request.parent.metadata.name}. ${hint}`);
  }
  return ready("FirstUserExists", "Coder has a user, so it may be reached from outside.");
}
