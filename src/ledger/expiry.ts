// Some resources expire by themselves, so the record of one that cannot be deleted need not stay for ever.
import { timestamp } from "../kube/objects.ts";
import type { Draft } from "./draft.ts";
import type { StoredRecord } from "./record.ts";

/** A Coder with throw-away data starts a new database with each pod, and each would leave a record behind. */
const MAX_STRANDED = 8;

export function hasExpired({ expiresAt }: StoredRecord, now: number): boolean {
  return expiresAt !== undefined && Date.parse(expiresAt) <= now;
}

export function dropExpired(draft: Draft): void {
  const { rules, now, isGone } = draft.input;
  for (const record of draft.records) {
    if (isGone?.(record)) draft.log("deleted", record, "no longer valid:");
    if (isGone?.(record) || hasExpired(record, now)) draft.drop(record);
  }
  const { lifetimeMs } = rules;
  if (!lifetimeMs) return;
  const stranded = draft
    .inState("abandoned", "replaced", "retired")
    .filter(({ problem, expiresAt }) => problem && !expiresAt);
  for (const [index, record] of stranded.entries()) {
    const isOld = now - Date.parse(record.intendedAt ?? "") > 2 * lifetimeMs;
    if (!isOld && index >= stranded.length - MAX_STRANDED) continue;
    draft.drop(record);
    draft.log("leftover", record, "left to expire:");
  }
}

/** For an owner that creates nothing more, so that each of its resources ends within one lifetime from now. */
export function setExpiry(draft: Draft): void {
  const { rules, now } = draft.input;
  for (const record of rules.lifetimeMs ? draft.records : [])
    draft.update(record, { expiresAt: record.expiresAt ?? timestamp(now + (rules.lifetimeMs ?? 0)) });
}

export function leaveToExpire(draft: Draft): void {
  setExpiry(draft);
  const stopped = { reason: "NoAccess", message: "Its Coder stopped before it could be revoked" } as const;
  for (const record of draft.records)
    draft.update(record, { problem: record.problem ?? stopped, retryAt: undefined });
}
