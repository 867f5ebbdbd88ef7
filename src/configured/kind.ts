// A kind whose thing in Coder has settings, credentials from users' Secrets and an `enabled` switch.
import type { ControlPlane } from "../access/control-plane.ts";
import type { ValueUse } from "../access/credential.ts";
import type { CoderClient } from "../coder/client.ts";
import type { Verdict } from "../kube/conditions.ts";
import type { KubeObject } from "../kube/objects.ts";
import type { Parsed } from "../kube/parse.ts";
import type { Thing } from "../ledger/adapter.ts";
import type { LedgerRecord } from "../ledger/record.ts";
import type { OwningKind } from "../owner/owning-kind.ts";
import type { Standing, Vocabulary } from "../owner/reports.ts";
import type { ChangeToken, ConfiguredStatus } from "./status-fields.ts";

/** Fields of a request or an answer, under Coder's names. */
export type Fields = Record<string, unknown>;

/** What Coder shows of a thing. */
export interface Shown {
  enabled: boolean;
  updatedAt: string;
  /** In the spelling that a `Wish` uses. */
  settings: Fields;
  /** As much as Coder shows of its credentials. */
  keys: readonly { id: string; masked: string }[];
}

export interface CredentialUse extends ValueUse {
  name: string;
  key: string;
  /** Tells a spec's credentials apart. */
  slot: string;
}

/** By slot. */
export type Values = Readonly<Record<string, string>>;

/** How the list of who may use a thing differs from the spec's. */
export interface Audience {
  narrow?: (() => Promise<void>) | undefined;
  widen?: (() => Promise<void>) | undefined;
  fault?: Verdict | undefined;
}

/** What a spec and its Secrets ask for. */
export interface Wish<Remote> {
  enabled: boolean;
  /** Settings that are left out are left alone. */
  settings: Fields;
  /** How Coder would show the credentials. */
  masks: string[];
  /** The credentials together with the settings that say where they go, so that no update can part the two. */
  credentialFields(remote: Remote): Fields;
  /** Whether an update must carry those although no value changed. */
  needsCredential(remote: Remote, changed: readonly string[]): boolean;
  /** Whether they are put back even while an admin's act stalls the object. */
  isUnsafe?(remote: Remote): boolean;
  audience?(coder: CoderClient, thing: Thing<Remote>): Promise<Audience>;
  /** Something that Coder needs besides, and that its answers do not show. It is added to the Ready message. */
  caveat?: string | undefined;
  /** Creates it disabled. */
  create(coder: CoderClient, label: string, organizationID: string | undefined): Promise<Thing<Remote>>;
}

export type Identity = Pick<LedgerRecord, "name" | "organizationName" | "traits">;

/** What the Go operator's status says in a kind's own fields. */
export interface Inheritance extends Identity {
  id: string | undefined;
  organizationID?: string | undefined;
  keyIDs: string[];
  /** By slot. Undefined if it may have sent other values. */
  tokens: Record<string, ChangeToken> | undefined;
}

export interface Site<Spec> {
  spec: Spec;
  plane: ControlPlane;
  coder: CoderClient;
  /** The organization of the thing that is already recorded in this Coder. */
  pinnedID: string | undefined;
}

export interface Obstacle extends Standing {
  /** The thing must not stay enabled. */
  withdraws?: boolean;
}

export interface StatusReader {
  parseStatus(object: KubeObject): ConfiguredStatus;
  /** Works for a spec that fails its schema. */
  inheritance(object: KubeObject): Inheritance;
}

export interface ConfiguredKind<Spec, Remote> extends OwningKind<Remote>, StatusReader {
  words: Vocabulary & { keyChanged: string; stillLive: string; immutable: string };
  /** Whether a bad Secret is reported before a missing control plane. */
  credentialsFirst: boolean;
  parseSpec(object: KubeObject): Parsed<Spec>;
  identity(object: KubeObject, spec: Spec): Identity;
  /** By the spec's field. */
  urls(spec: Spec): Record<string, string | undefined>;
  uses(spec: Spec): CredentialUse[];
  wish(object: KubeObject, spec: Spec, values: Values): Wish<Remote>;
  /** Whether the control plane lets this object act at all. */
  checkOptIn?(site: Site<Spec>, object: KubeObject): Promise<Obstacle | undefined>;
  /** The ID of the spec's organization. */
  locate?(site: Site<Spec>): Promise<string | Obstacle>;
  /** Starts the reads that the sync will come to, which then share these answers. */
  readAhead?(site: Site<Spec>, record: LedgerRecord): Promise<unknown>[];
  checkNewName?(object: KubeObject, plane: ControlPlane): Verdict | undefined;
  /** The name is one of the settings, so a changed one is put back. */
  renamable?: boolean;
  show(remote: Remote): Shown;
  get(coder: CoderClient, record: LedgerRecord): Promise<Thing<Remote>>;
  update(coder: CoderClient, thing: Thing<Remote>, body: Fields): Promise<Thing<Remote>>;
  /** The kind's own status fields. `remote` is given if Coder has just shown it. */
  ownStatus(object: KubeObject, record: LedgerRecord, remote: Remote | undefined): object;
}
