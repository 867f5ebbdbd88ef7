// Tokens that could not be revoked before their Coder stopped. Its database may live on, so they stay on record.
import { conclude, findCondition, reconciling } from "../../../src/kube/conditions.ts";
import { type KubeObject, timestamp } from "../../../src/kube/objects.ts";
import { resyncAfter, type SyncRequest, type SyncResponse } from "../../../src/kube/protocol.ts";
import { restateAll } from "../../../src/kube/restate.ts";
import { hasExpired, type Ledger, type Problem } from "../../../src/ledger/record.ts";
import { isForgotten } from "../../../src/ledger/settle.ts";
import {
  copiesOf,
  DELETE_PENDING,
  deletePending,
  hasNoRoom,
  isHandedOver,
  logRelease,
} from "../../../src/owner/handover.ts";
import { listKept } from "../../../src/owner/reports.ts";
import type { HookContext } from "../../../src/service/hook.ts";
import { parseStatus } from "../spec.ts";
import { fenced } from "./status.ts";
import { adapter, LIFETIME_MS, readLedger } from "./token-adapter.ts";

/** Time for a CoderCleanup that is full of other namespaces' records to copy these. */
const COPY_WITHIN_MS = 30_000;
const LOOK_AGAIN_MS = 5000;

const STOPPED: Problem = { reason: "NoAccess", message: "Its Coder stopped before it could be revoked" };

/** Nothing is created after this, so each token ends within one lifetime. */
export function giveUpRevoking(ledger: Ledger, now: number): Ledger {
  const records = ledger.records.map((record) => ({
    ...record,
    state: record.id ? ("retired" as const) : ("abandoned" as const),
    problem: record.problem ?? STOPPED,
    retryAt: undefined,
    expiresAt: record.expiresAt ?? timestamp(now + LIFETIME_MS),
  }));
  return { ...ledger, records };
}

/** Records that came with a copied status are the original's to keep. */
export function unrevokedTokens(parent: KubeObject, now: number): Ledger {
  const { uid, annotations } = parent.metadata;
  const ledger = readLedger(parent);
  const records = ledger.records.filter(
    (record) => record.ownerUID === uid && !isForgotten(record, annotations) && !hasExpired(record, now),
  );
  return { ...ledger, records };
}

/** For a control plane that is being deleted. Undefined once it may go. */
export function handOverTokens(request: SyncRequest, context: HookContext): SyncResponse | undefined {
  const { parent, related } = request;
  const { now } = context;
  const ledger = unrevokedTokens(parent, now);
  const { records } = ledger;
  if (records.length === 0 && copiesOf(related, parent).length === 0) return undefined;

  const pendingSince = Date.parse(findCondition(parent, DELETE_PENDING)?.lastTransitionTime ?? "");
  const handedOver = isHandedOver(related, parent, records);
  if (handedOver || (hasNoRoom(related) && now - pendingSince >= COPY_WITHIN_MS)) {
    logRelease(context, adapter.noun, records, handedOver);
    return undefined;
  }
  const waiting = records.length > 0 ? listKept(parent, adapter.noun, records) : "Telling CoderCleanup.";
  const verdict = reconciling(DELETE_PENDING, waiting);
  return {
    status: {
      ...fenced(parseStatus(parent), ledger),
      ...conclude(parent, verdict, [deletePending(verdict)], now),
    },
    children: restateAll(request.children),
    ...resyncAfter(LOOK_AGAIN_MS),
  };
}
