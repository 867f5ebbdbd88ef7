// Whoever first reaches a Coder without users becomes its owner. This keeps track of whether that is still possible.
import { annotation } from "../../../src/kube/objects.ts";
import type { Marks } from "../../../src/ledger/marks.ts";
import { type Deployment, hasOldPods } from "../../../src/workload/deployment.ts";
import type { Status } from "../schema.ts";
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

/** Kubernetes has seen the latest template, and no pod of an earlier one is left. */
export function hasNoOldPods(deployment: Deployment): boolean {
  const { metadata, status } = deployment;
  return (status?.observedGeneration ?? 0) >= (metadata.generation ?? 0) && !hasOldPods(deployment);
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
  if (hasUser && deployment && !isMoving && hasNoOldPods(deployment))
    return { claimed: true, claimedDatabase: database.hash ?? before.claimedDatabase };
  return moved ? { claimed: false } : { claimed: before.claimed, claimedDatabase: before.claimedDatabase };
}

/** While nothing is known, as in a take-over or a restore, what is open stays open and nothing else opens. */
export function mayExpose({ claimed }: Claim, exposedNow: boolean): boolean {
  return claimed ?? exposedNow;
}
