// Deletion, the same for every kind that owns things in Coder: it never hangs and never forgets.
import { type Access, accessIn, isGoing, planeNamed, targetGrant } from "../access/binding.ts";
import type { CoderClient } from "../coder/client.ts";
import { findCondition, reconciling, type Report, type Verdict } from "../kube/conditions.ts";
import { deletingForMs, type KubeObject, type Manifest } from "../kube/objects.ts";
import {
  findSecret,
  hasOurFinalizer,
  resyncAfter,
  type SyncRequest,
  type SyncResponse,
} from "../kube/protocol.ts";
import { restateAll } from "../kube/restate.ts";
import { windDown } from "../ledger/lifecycle.ts";
import { isRoute, type Scene } from "../ledger/pass.ts";
import type { Ledger, LedgerRecord } from "../ledger/record.ts";
import { retainedRecords } from "../ledger/retain.ts";
import { isForgotten } from "../ledger/settle.ts";
import type { HookContext } from "../service/hook.ts";
import {
  copiesOf,
  DELETE_PENDING,
  deletePending,
  hasNoRoom,
  isHandedOver,
  logRelease,
  owedRecords,
} from "./handover.ts";
import { fateOfChildren, withProbe } from "./orphaning.ts";
import { controlPlaneNameOf, type OwningKind } from "./owning-kind.ts";
import { keptReports, listKept } from "./reports.ts";
import { cleanupRoute, neighbouringGrants, type Router, routerFor, sceneFor } from "./routes.ts";

/** How long an object retries by itself before it leaves its records to CoderCleanup. */
const RETRY_FOR_MS = 2 * 60_000;
/** How long an object whose control plane is going waits for CoderCleanup to copy its records. */
const GIVE_UP_AFTER_MS = 10 * 60_000;
const LOOK_AGAIN_MS = 10_000;
const DRAINING = "Draining";

export interface Ending<Remote> extends Pick<Scene<CoderClient, Remote>, "secret" | "users"> {
  /** The observed children that should stay for now. Defaults to all of them. */
  children?: Manifest[];
  /** For records that no control plane made: their route, and whether it is lost for good. */
  ownRoute?(record: LedgerRecord): { route: ReturnType<Router>; going: boolean } | undefined;
  /** The whole status for this ledger. */
  status(ledger: Ledger, verdict: Verdict, reports: Report[]): object;
}

/** Each draining object looks every 10 s. Without cached reads, a hundred of them use up Coder's rate limit. */
export function isDraining(parent: KubeObject): boolean {
  return findCondition(parent, "Ready")?.reason === DRAINING;
}

function closingRouter(parent: KubeObject, access: Access, context: HookContext): Router {
  const plane = planeNamed(access, controlPlaneNameOf(parent));
  const grant = plane && targetGrant(access, plane, { closing: true }).grant;
  return routerFor(access, context, grant && cleanupRoute(grant, context), { lastChance: true });
}

function mayRelease(
  { parent, related }: SyncRequest,
  records: readonly LedgerRecord[],
  going: boolean,
  now: number,
) {
  const pending = findCondition(parent, DELETE_PENDING);
  if (!pending || records.some((record) => isForgotten(record, parent.metadata.annotations))) return "no";
  if (isHandedOver(related, parent, records)) {
    return going || now - Date.parse(pending.lastTransitionTime) >= RETRY_FOR_MS ? "handed over" : "no";
  }
  // Time alone proves nothing: Metacontroller may have been away, and the copy be moments off.
  return going && hasNoRoom(related) && deletingForMs(parent, now) >= GIVE_UP_AFTER_MS ? "given up" : "no";
}

function describeEnding(
  parent: KubeObject,
  noun: string,
  records: readonly LedgerRecord[],
): [Verdict, Report[]] {
  if (records.some(({ problem }) => problem)) {
    const verdict = reconciling(DELETE_PENDING, listKept(parent, noun, records));
    return [verdict, [deletePending(verdict), ...keptReports(parent, noun, records)]];
  }
  if (records.some(({ state }) => state === "replaced" || state === "applied")) {
    return [reconciling(DRAINING, `The pods keep their ${noun} until they have finished their work.`), []];
  }
  return [reconciling("Deleting", "Making sure that nothing is left in Coder."), []];
}

/** Orphaned children are no longer ours to delete, even if a stale view still shows them as children. */
function orphanedEnding<Remote>({ parent, related }: SyncRequest, ending: Ending<Remote>): Ending<Remote> {
  return {
    ...ending,
    children: undefined,
    secret: (name) => findSecret(related, parent, name),
    // What is not retained is what the pods have left already.
    users: ending.users && { ...ending.users, stopped: true },
  };
}

export async function finalizeOwner<Remote>(
  kind: OwningKind<Remote>,
  request: SyncRequest,
  context: HookContext,
  ending: Ending<Remote>,
): Promise<SyncResponse> {
  const { parent, related } = request;
  const { adapter } = kind;
  // Only what is observed is restated: in a foreground deletion, anything else would come back.
  const unchanged = { status: parent.status ?? {}, children: restateAll(request.children) };
  const released = { ...unchanged, finalized: true };
  if (!hasOurFinalizer(parent, kind.plural)) return released;
  const observed = kind.readLedger(parent);
  if (observed.records.length === 0) {
    // CoderCleanup would sweep a copy that it still has of a record that was forgotten or retained.
    const mustWait = copiesOf(related, parent).length > 0;
    return mustWait ? { ...unchanged, ...resyncAfter(LOOK_AGAIN_MS) } : released;
  }

  const fate = ending.secret ? fateOfChildren(request, context.now) : "deleted";
  if (fate === "unknown")
    return { ...unchanged, children: withProbe(request), ...resyncAfter(LOOK_AGAIN_MS) };
  const podsStay = fate === "orphaned";
  const retain = (parent.spec as { deletionPolicy?: string } | undefined)?.deletionPolicy === "Retain";
  const {
    children = unchanged.children,
    secret,
    users,
  } = podsStay ? orphanedEnding(request, ending) : ending;

  const access = accessIn(related, parent.metadata.namespace);
  const going = (record: LedgerRecord) => ending.ownRoute?.(record)?.going ?? isGoing(access, record);
  const owed = owedRecords(observed.records);
  const release = mayRelease(request, owed, owed.every(going), context.now);
  // The policy can change during a deletion. CoderCleanup's copy must first follow the records that this moves.
  const retained = retainedRecords(observed.records, adapter.reissue !== undefined, { retain, podsStay });
  const followsPolicy = observed.records.every(
    (record) => retained.includes(record) !== owed.includes(record),
  );
  if (release !== "no" && followsPolicy) {
    logRelease(context, adapter.noun, owed, release === "handed over");
    return released;
  }

  const router = closingRouter(parent, access, context);
  const routeFor: Router = (record) => {
    const own = ending.ownRoute?.(record)?.route;
    // Deleting a namespace removes a record's own credential at once, but holds a control plane's token.
    const [grant] = own && !isRoute(own) ? neighbouringGrants(access, record) : [];
    return grant ? cleanupRoute(grant, context) : (own ?? router(record));
  };
  const scene = sceneFor(parent.metadata, context, { adapter, routeFor, secret, users });
  const since = context.now - deletingForMs(parent, context.now);
  const { ledger, recheckMs } = await windDown(observed, scene, {
    retain,
    podsStay,
    since,
    skipsDrain: going,
  });
  const status = ending.status(ledger, ...describeEnding(parent, adapter.noun, ledger.records));
  return { status, children, ...resyncAfter(recheckMs, LOOK_AGAIN_MS) };
}
