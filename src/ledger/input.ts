// What the planner is told, and what it answers. All of it is data or pure functions.
import type { Secret } from "../kube/objects.ts";
import type { Marks } from "./marks.ts";
import type { Ledger, Problem, SecretRef } from "./record.ts";
import type { LedgerRecord, RecordIn } from "./states.ts";

/** A resource as Coder lists it. */
export interface Observed<Remote = unknown> {
  id: string;
  name: string;
  organizationID?: string;
  /** It carries the mark in kinds whose name cannot. */
  displayName?: string;
  /** What Coder cannot change after the create, as one text: a key's tags, a provider's type. */
  immutableFields?: string;
  /** For kinds whose names repeat: whether it is switched on. */
  enabled?: boolean;
  /** Coder's whole answer. */
  remote: Remote;
}

/** A Coder that may be called, and the control plane whose token is used there. */
export interface Place {
  controlPlaneRefName: string;
  /** Set if the owner is a tenant: an object in another namespace than its control plane. */
  controlPlaneNamespace?: string;
  controlPlaneUID: string | undefined;
  coderURL: string;
  deploymentID: string | undefined;
  /** Whether another URL than `coderURL` is known to lead to this very server. */
  alsoServes?: (url: string) => boolean;
}

export function isPlace<P extends Place>(found: P | Problem): found is P {
  return "coderURL" in found;
}

/** The fields of a record that say where it is, and whose token reaches it. */
export function fieldsOfPlace(place: Place | LedgerRecord) {
  const { controlPlaneRefName, controlPlaneNamespace, controlPlaneUID, coderURL, deploymentID } = place;
  return { controlPlaneRefName, controlPlaneNamespace, controlPlaneUID, coderURL, deploymentID };
}

/** How Coder treats one kind of resource. */
export interface ResourceRules {
  noun: string;
  /** Coder deletes it by name, so its ID must be looked up just before. */
  deletesByName?: boolean;
  /** Puts a mark into the name. Without this, the mark is the display name. */
  markName?: (name: string, mark: string) => string;
  /** Coder lets many have one name, so only the mark finds what a create made, and a repeated create makes a twin. */
  namesRepeat?: boolean;
  /** Coder traces a secret value by its first characters alone, which says nothing of the rest. */
  identifiesByPrefix?: boolean;
  /** The ID that a secret value claims to belong to, if values name one. */
  idIn?: (value: string) => string | undefined;
  /** It expires by itself after this long, so the record of one that cannot be deleted need not stay for ever. */
  lifetimeMs?: number;
  /** Coder can issue a new secret value under the same ID. Without this, a resource whose value is lost is replaced. */
  reissues?: boolean;
  /** Coder can tell whether anything is connected with it. */
  showsUse?: boolean;
}

/** Why a create is needed. */
export type Cause = "first" | "gone" | "lost" | "moved" | "changed" | "rotation";

/** The resource that the spec asks for. */
export interface Desired {
  place: Place;
  name: string;
  organizationName?: string;
  /** Given if the kind has looked the organization up itself. */
  organizationID?: string;
  immutableFields?: string;
  /** A key's tags. A tenant's record keeps them, so that its admission can be judged without its spec. */
  tags?: Record<string, string>;
  /** It is created under a mark, which proves it ours if Coder's answer is lost. */
  marked: boolean;
  /** One that exists is not replaced only to gain or lose the mark in its name. */
  keepsName?: boolean;
  /** The kind renames one that exists, so a new name does not replace it. */
  renames?: boolean;
  secretRef?: SecretRef;
  /** It is to stay in Coder when its owner is deleted. */
  retains?: boolean;
  /** A hash of the current rotation request. */
  rotation?: string;
  rotateAfterMs?: number;
  /** It is kept when the same Coder is reached through another control plane or URL. */
  followsDeployment?: boolean;
  /** The Secret has no owner's stamp, and the resource that its value belongs to is to be recorded as ours. */
  adoptsUnstampedSecret?: boolean;
  /** Records the resource with exactly this ID instead of creating one. */
  importID?: string;
  /** Asked before an intent is written, and with `create` before each create. True holds it back. */
  forbids?(cause: Cause | "create"): boolean;
}

/** The pods that use a resource's secret value. */
export interface Consumers {
  /** Every pod has this record's value, or has been told to stop. */
  rolledOutTo(applied: LedgerRecord): boolean;
  rolloutUnderWay: boolean;
  anyReady?: boolean;
  /** Some pod would send a new value in this Secret to another Coder. */
  wouldMisdirect?(secretRef: SecretRef): boolean;
  /** The present spec will not give the pods this record's value. */
  withheld?(applied: LedgerRecord): boolean;
  /** Every pod has been told to stop, so that this record's resource can give up its name. */
  pausedFor?(holder: LedgerRecord): boolean;
  /** There is no Deployment, or it is being deleted. */
  stopped: boolean;
  /** The last sync saw no Deployment either, so one that was made a moment ago may yet come into view. */
  mayBeUnseen?: boolean;
  /** They are being stopped, and one that Coder does not list yet may connect before its signal. */
  mayBeStarting?: boolean;
  /** Old and new pods have one name in Coder, which lists it only under the resource that connected last. */
  shareName?: boolean;
  /** Nobody can tell when this record's pods get their signal, and until then they take work. The record remembers it. */
  signalIsUnseen?(record: LedgerRecord): boolean;
  /** They are not ours to control, and may start on a value that has been retired. */
  mayReturn?: boolean;
  graceSeconds: number;
}

/** For a live owner whose spec no longer asks for anything in Coder. */
export interface Release {
  /** Pods may still use what it owns, so nothing is retired yet. */
  waits?: boolean;
  /** The applied resource stays in Coder. */
  retain?: boolean;
  /** The resource whose value the spec gives. It stays in Coder even if we made it. */
  givenID?: string;
  /** As in a deletion, deletes are retried soon, and records that came with a copied status are dropped. */
  urgent?: boolean;
  /** What has not been deleted by now is left to expire. */
  givesUp?: boolean;
}

export interface FinalizeOptions {
  /** The applied resource stays in Coder. */
  retain?: boolean;
  /** The resource whose value the spec gives. It stays in Coder even if we made it. */
  givenID?: string;
  /** The pods outlive their owner, so whatever they may use stays in Coder. */
  podsStay?: boolean;
  /** When the deletion began. */
  since?: number;
  /** The record's token is about to go, so its delete cannot wait for pods. */
  skipsDrain?(record: LedgerRecord): boolean;
  retryMs?: number;
}

export type Mode =
  /** Without `desired`, the spec's Coder cannot be used now, and only earlier records are cleaned up. */
  | { type: "sync"; desired?: Desired; release?: Release }
  /** Nothing is sent to Coder. */
  | { type: "pause" }
  | ({ type: "finalize" } & FinalizeOptions);

export interface LedgerInput {
  /** The ledger as the request shows it. Only that is known to be stored, so only that can justify a write. */
  stored: Ledger;
  mode: Mode;
  rules: ResourceRules;
  ownerUID: string;
  annotations: Record<string, string> | undefined;
  marks: Marks;
  /** When the hook call began. Every answer of Coder's is newer. */
  now: number;
  /** The one Coder and token that may be used for a record, or why there is none. */
  placeFor(record: LedgerRecord): Place | Problem;
  /** For kinds with a secret value: the owner's Secret of that name. */
  secret?: (name: string) => Secret | undefined;
  consumers?: Consumers;
  /** Whatever would be replaced or retired stays in Coder instead, and only its record goes. */
  retainsAll?: boolean;
  /** Why the desired ID cannot be imported now: CoderCleanup has not answered, or another object has it. */
  importHeldUp?: Outcome;
  /** The record is a tenant's, and is not yet seen on record outside the tenant's namespace. */
  awaitsCopy?: (record: LedgerRecord) => boolean;
  /** This record's resource is still needed to delete the others, so it is left alone for now. */
  defers?: (record: LedgerRecord) => boolean;
  /** Coder has said in another way than by its list that this record's resource is gone. */
  isGone?: (record: LedgerRecord) => boolean;
}

/** Where the desired resource stands. */
export type Outcome<Remote = unknown> =
  /** The request showed this ID and Coder has just listed it, so it may be updated. `listed` is that whole list. */
  | { state: "current"; record: RecordIn<"applied">; observed: Observed<Remote>; listed: Observed<Remote>[] }
  | { state: "working"; step: "creating" | "publishing" | "rollout" | "builds" | "cleanup"; message: string }
  /** `wrote` is true if it was a write that failed. */
  | { state: "failed"; problem: Problem; retryAfterMs?: number; wrote?: boolean }
  | { state: "forbidden"; cause: Cause | "create" }
  | { state: "throttled" | "no-organization" | "import-refused"; message: string }
  /** Status or the Secret belongs to the object with this UID, until a person says otherwise. */
  | { state: "not-adopted"; ownerUID: string }
  /** The request is probably older than one that we have already answered. */
  | { state: "stale-view" }
  /** Nothing was desired. */
  | { state: "idle" };

export interface LedgerEvent {
  type:
    | "created"
    | "deleted"
    | "reissued"
    | "imported"
    | "adopted"
    | "forgotten"
    | "retained"
    | "refused"
    | "leftover";
  message: string;
}
