// What a kind tells the ledger. An adapter translates; it never decides what may be touched.
import type { LedgerRecord, Problem } from "./record.ts";

/** Something as Coder lists it. */
export interface Thing<Remote = unknown> {
  id: string;
  name: string;
  organizationID?: string;
  /** Its display name, which carries the mark where the name cannot. */
  label?: string;
  /** See the record's field. */
  traits?: string;
  remote: Remote;
}

/** A Coder that may be called, and the control plane whose token that uses. */
export interface Route<Client> {
  coder: Client;
  controlPlaneRefName: string;
  controlPlaneUID: string | undefined;
  coderURL: string;
  deploymentID: string | undefined;
  /** Whether another URL than `coderURL` is known to be this very server. */
  alsoServes?: (url: string) => boolean;
  /** Asks Coder itself. */
  liveDeploymentID: () => Promise<string>;
}

/** Each call rejects with a `Failure` when Coder does not answer as hoped. */
export interface Adapter<Client, Remote = unknown> {
  noun: string;
  /** Everything of this kind in that organization, or in the deployment. */
  list(coder: Client, organizationID: string | undefined): Promise<Thing<Remote>[]>;
  /** Whether the token sees all of that list. Without it, a missing entry proves nothing. */
  seesAll(coder: Client, organizationID: string | undefined): Promise<boolean>;
  remove(
    coder: Client,
    thing: { id: string; name: string; organizationID: string | undefined },
  ): Promise<void>;
  /** Coder deletes it by name, so the ledger looks the ID up first. */
  deletesByName?: boolean;
  /** Puts a mark into the name. Without this, the mark is the display name. */
  markName?(name: string, mark: string): string;
  /** For kinds with a secret value: the thing that it belongs to, or undefined if Coder says that none does. */
  identify?(coder: Client, value: string): Promise<Thing<Remote> | undefined>;
  /** Issues a new value for the same ID. Without this, a thing whose value is lost is replaced. */
  reissue?(coder: Client, thing: Thing<Remote>): Promise<string>;
  /** Whether Coder shows anything connected with it. */
  inUse?(coder: Client, record: LedgerRecord): Promise<boolean>;
  /** Whether anything that is connected with it is in the middle of a job. True if Coder will not say. */
  isBusy?(coder: Client, record: LedgerRecord): Promise<boolean>;
}

/** Why a create is called for. */
export type Cause = "first" | "gone" | "lost" | "moved" | "changed" | "rotation";

/** What the spec asks for, at a target that has passed its checks. */
export interface Goal<Client, Remote = unknown> {
  route: Route<Client>;
  name: string;
  organizationName?: string;
  traits?: string;
  marked: boolean;
  /** A thing that exists is not replaced only to gain or lose the mark in its name. */
  keepsName?: boolean;
  secretRef?: LedgerRecord["secretRef"];
  /** The applied thing is to outlive its owner. */
  retains?: boolean;
  /** A hash of the current rotation request. */
  rotation?: string;
  rotateAfterMs?: number;
  /** The same Coder under another control plane or URL keeps the thing, rather than replacing it. */
  followsDeployment?: boolean;
  /** The Go operator kept no ID. What the live value in its Secret belongs to is recorded as ours. */
  inheritsSecret?: boolean;
  /** Records the thing with exactly this ID instead of creating one. */
  importID?: string;
  /** Resolves `organizationName`, and lists what is there. */
  survey?(): Promise<{ organizationID: string; things: Thing<Remote>[] }>;
  /** Asked before an intent is written, and with `create` before each create. True holds it back. */
  forbids?(cause: Cause | "create"): boolean;
  /** Sends one create. `label` is the display name that carries the mark. */
  create(wanted: {
    name: string;
    label: string;
    organizationID: string | undefined;
  }): Promise<{ thing?: Thing<Remote>; value?: string }>;
}

/** The pods that use a secret value. */
export interface Users {
  /** Every pod has moved on to the record with this attempt number, or is stopping. */
  rolledOutTo(applied: LedgerRecord): boolean;
  rolloutUnderWay: boolean;
  /** The pods will not be given this record's value under the present spec. */
  withheld?(applied: LedgerRecord): boolean;
  /** Every pod has been told to stop, so that the thing can give up its name. */
  pausedFor?(holder: LedgerRecord): boolean;
  /** No pod is wanted any more, and all have been told to stop. */
  stopped: boolean;
  graceSeconds: number;
}

/** Where the work at the target stands. */
export type Outcome<Remote = unknown> =
  /** The request showed this ID and Coder has just listed it, so it may be updated. `listed` is that whole list. */
  | { state: "current"; record: LedgerRecord; thing: Thing<Remote>; listed: Thing<Remote>[] }
  | { state: "working"; step: "creating" | "publishing" | "rollout" | "builds"; message: string }
  | { state: "failed"; problem: Problem; retryAfterMs?: number }
  | { state: "forbidden"; cause: Cause | "create" }
  | { state: "throttled"; message: string }
  | { state: "no-organization"; message: string }
  | { state: "import-refused"; message: string }
  /** Status or the Secret belongs to the object with this UID, until a person says otherwise. */
  | { state: "not-adopted"; ownerUID: string }
  /** There was no goal. */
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

/** The request is probably out of order with our other answers, so nothing is done about it. */
export class StaleView extends Error {}
