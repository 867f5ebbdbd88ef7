// The pure decisions about replacement.
import { timestamp } from "../kube/objects.ts";
import type { Cause, Goal, Route } from "./adapter.ts";
import { sameName } from "./evidence.ts";
import type { LedgerRecord } from "./record.ts";

type Wish = Omit<Goal<unknown>, "create" | "survey" | "forbids">;

/** A field that a record of the Go operator lacks cannot differ. */
function isElsewhere(record: LedgerRecord, route: Route<unknown>): boolean {
  const samePlane = record.controlPlaneUID
    ? record.controlPlaneUID === route.controlPlaneUID
    : record.controlPlaneRefName === route.controlPlaneRefName;
  return (
    !samePlane ||
    (record.coderURL || route.coderURL) !== route.coderURL ||
    (record.deploymentID ?? route.deploymentID) !== route.deploymentID
  );
}

export function sameDeployment(record: LedgerRecord, route: Route<unknown>): boolean {
  return record.deploymentID !== undefined && record.deploymentID === route.deploymentID;
}

export function sameSecret(record: LedgerRecord, { secretRef }: Wish): boolean {
  return record.secretRef?.name === secretRef?.name && record.secretRef?.key === secretRef?.key;
}

/** How a record differs from what is wanted. `marksNames` says that the kind puts its marks into names. */
export function misfit(record: LedgerRecord, wish: Wish, marksNames: boolean): Cause | undefined {
  const follows = wish.followsDeployment && record.id !== undefined && sameDeployment(record, wish.route);
  if (isElsewhere(record, wish.route) && !follows) return "moved";
  const keepsName = wish.keepsName && record.id !== undefined;
  const fits =
    sameName(record.requestedName ?? record.name, wish.name) &&
    sameName(record.organizationName ?? "", wish.organizationName ?? "") &&
    (record.traits ?? wish.traits) === wish.traits &&
    (!marksNames || keepsName || (record.markKey !== undefined) === wish.marked);
  if (!fits) return "changed";
  return sameSecret(record, wish) ? undefined : "lost";
}

/** Negative or zero once it is due. */
export function rotationDueInMs(applied: LedgerRecord, wish: Wish, now: number): number {
  if (wish.rotation !== undefined && wish.rotation !== applied.rotation) return 0;
  if (wish.rotateAfterMs === undefined || applied.intendedAt === undefined) return Infinity;
  return Date.parse(applied.intendedAt) + wish.rotateAfterMs - now;
}

/** A fight with another writer gets this many replacements at once, and then one per interval. */
export const REPLACEMENT_BURST = 8;
export const REPLACEMENT_INTERVAL_MS = 5 * 60_000;
/** Bounds the status, which must always be writable. */
export const MAX_RECORDS = 32;

export function spendReplacement(
  budgetFullAt: string | undefined,
  now: number,
): { budgetFullAt: string } | { waitMs: number } {
  const owedMs = Math.max(0, (budgetFullAt ? Date.parse(budgetFullAt) : now) - now);
  const waitMs = owedMs - (REPLACEMENT_BURST - 1) * REPLACEMENT_INTERVAL_MS;
  return waitMs > 0 ? { waitMs } : { budgetFullAt: timestamp(now + owedMs + REPLACEMENT_INTERVAL_MS) };
}

/** Two records whose things could not exist side by side. */
export function contendForName(left: LedgerRecord, right: LedgerRecord, marksNames: boolean): boolean {
  const hasHiddenMark = (record: LedgerRecord) =>
    marksNames && record.markKey !== undefined && record.requestedName === undefined;
  return (
    sameName(left.name, right.name) &&
    !hasHiddenMark(left) &&
    !hasHiddenMark(right) &&
    left.organizationID === right.organizationID &&
    left.deploymentID === right.deploymentID
  );
}

/** An unwanted record that must be gone before the intent's create can succeed. */
export function standsInWay(record: LedgerRecord, intent: LedgerRecord, marksNames: boolean): boolean {
  return (
    (record.state === "retired" || (record.state === "replaced" && record.holdsName === true)) &&
    record.coderURL === intent.coderURL &&
    contendForName(record, intent, marksNames)
  );
}

/** The fields of a record that say where it is, and whose token reaches it. */
export function placeOf({ controlPlaneRefName, controlPlaneUID, coderURL, deploymentID }: Route<unknown>) {
  return { controlPlaneRefName, controlPlaneUID, coderURL, deploymentID };
}
