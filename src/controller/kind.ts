// What a folder under hooks/ declares. The controller calls it, and never the other way round:
//
//   check ─▶ resolve ─▶ the ledger ─▶ converge ─▶ render
//   pure      reads     plan, write   read, update  pure
import type { Access } from "../access/binding.ts";
import type { Claim } from "../access/tenants.ts";
import type { Condition, Result } from "../kube/conditions.ts";
import type { ResourceType } from "../kube/kinds.ts";
import type { KubeObject, Manifest } from "../kube/objects.ts";
import type { RelatedRule, SyncRequest } from "../kube/protocol.ts";
import type { Progress } from "../ledger/draft.ts";
import type { LedgerInput, Release } from "../ledger/input.ts";
import type { Ledger } from "../ledger/record.ts";
import type { LedgerRecord } from "../ledger/states.ts";
import type { NotAdmitted } from "./admission.ts";
import type { ConnectionFor } from "./connections.ts";
import type { DesiredResource, ExternalResource } from "./external.ts";
import type { CompositeHook, ReconcileContext } from "./hook.ts";

/** One hook call: Metacontroller's request, and what the controller has read from it. */
export interface Input extends SyncRequest {
  context: ReconcileContext;
  /** The control planes that the object can use, and their tokens. */
  access: Access;
  notAdmitted?: NotAdmitted;
  /** The ledger as the request shows it. */
  stored: Ledger;
}

export interface Checked {
  /** The conditions that the checks have settled. */
  conditions?: Condition[];
  /** A check that failed without pausing the object. It keeps the object from being `Ready`. */
  fault?: Result;
  /** The request alone shows a change that is not carried out yet, so a failed read ends `Ready` at once. */
  isBehind?: boolean;
  paused?: undefined;
}

/** Nothing is sent to Coder and every child stays as it is, until the cause is mended. */
export interface Paused {
  paused: Result;
  conditions: Condition[];
}

export function pause(cause: Result, conditions: Condition[] = []): Paused {
  return { paused: cause, conditions };
}

/** What a kind asks of the ledger in one call. */
export interface Ownership extends Pick<LedgerInput, "consumers" | "defers" | "isGone"> {
  /** The Coder and token for each record. Without this, nothing is sent to Coder. */
  connectionFor?: ConnectionFor;
  /** Without this, only earlier records are cleaned up. */
  desired?: DesiredResource;
  release?: Release;
  /** Called when the ledger is done with its connections. */
  close?(): Promise<void>;
}

/** What the ledger has come to. */
export interface Owned<Remote = unknown> extends Progress<Remote> {
  /** The outcome in words. Undefined if nothing was desired, or if the kind itself forbade the create. */
  result: Result | undefined;
}

export interface Rendered {
  children: Manifest[];
  /** Every status field but the conditions and the ledger. */
  status: object;
  conditions?: Condition[];
  /** Everything that `Ready` depends on, most important first. The last is what a ready object reports. */
  results: [...(Result | undefined)[], Result];
  /** The object is synced again after the shortest of these. */
  requeueAfterMs?: (number | undefined)[];
}

export interface SyncState<C, O, Remote> {
  input: Input;
  checked: C;
  ownership: O;
  owned: Owned<Remote>;
}

export interface Reconciler<
  C extends Checked = Checked,
  O extends Ownership = Ownership,
  Seen = unknown,
  Remote = unknown,
> {
  /** Judges the spec and its Secrets, without any I/O. */
  check(input: Input): C | Paused;
  /** Says what the object should own in Coder. It may read from Coder to find out. */
  resolve?(input: Input, checked: C): O | Promise<O>;
  /** Runs after the ledger: updates in place, and reads for the status. */
  converge?(state: SyncState<C, O, Remote>): Promise<Seen>;
  /** Builds the response, without any I/O. */
  render(state: SyncState<C, O, Remote>, seen: Seen): Rendered;
}

/** How a kind's records are ended in one call of the finalizer. */
export interface Finalization extends Ownership {
  /** Whether the record's token is gone or about to go, so that no retry can help. */
  isLeaving?(record: LedgerRecord): boolean;
  /** The resource whose value the spec gives. It stays in Coder even if we made it. */
  givenID?: string;
  /** The children that stay for now. Defaults to all of them. */
  children?: Manifest[];
  /** Status fields that changed while the ledger ran. */
  status?(): object;
}

/** Every part is optional: by default, each record is deleted through the control plane that made it. */
export interface Finalizer {
  /** Why the deletion cannot start yet. */
  waitsFor?(input: Input): Result | undefined;
  /** True while the object is to be synced as if it were not being deleted. */
  keepsSyncing?(input: Input): boolean;
  resolve?(input: Input): Finalization | Promise<Finalization>;
  /** Its pods use its secret value, and keep it if `--cascade=orphan` keeps them. */
  hasPods?: boolean;
  /** A change to the children that must be seen to have landed before the object goes. */
  lastWrite?(input: Input): { children: Manifest[]; result: Result } | undefined;
}

export interface Kind extends Pick<
  CompositeHook,
  "resource" | "preview" | "takeOverNote" | "mayHoldDataInPod"
> {
  children?: ResourceType[];
  /** Every type that `watches` may name. */
  related: ResourceType[];
  /** The other objects that a request is to carry. Metacontroller asks again only when the spec changes. */
  watches(parent: KubeObject): RelatedRule[];
  /** What the kind owns in Coder, if anything. */
  external?: ExternalResource;
  /** What the object asks of a control plane in another namespace. It must also work for a spec that fails its checks. */
  claim?(parent: KubeObject): Claim;
  /** When an admission is withdrawn, the reconciler still runs, and disables the resource. */
  disables?: boolean;
  /** A kind with several modes chooses one for each call. */
  reconciler: Reconciler | ((input: Input) => Reconciler | Paused);
  /** The status while the object is paused or being deleted, when Coder is not asked about it. */
  idleStatus(input: Input, ledger: Ledger): Pick<Rendered, "status" | "conditions">;
  /** The children at those times. Defaults to every child as it is. */
  idleChildren?(input: Input): Manifest[];
  finalizer?: Finalizer;
  /** True if a sync will probably change nothing, so that reads from the replica's cache are worth a try. */
  seemsAtRest?(parent: KubeObject, now: number): boolean;
  /** The part of a status that Coder's answers decide; by default all of it. Cached reads never change that part. */
  remoteStatus?(parent: KubeObject): unknown;
}
