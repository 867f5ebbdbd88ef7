// What a kind declares if its resource in Coder has settings, credentials from users' Secrets and an `enabled` switch.
import type { ControlPlane } from "../../access/control-plane.ts";
import type { ValueUse } from "../../access/credential.ts";
import type { CoderClient } from "../../coder/client.ts";
import type { Result } from "../../kube/conditions.ts";
import type { KubeObject } from "../../kube/objects.ts";
import type { Parsed } from "../../kube/parse.ts";
import type { Desired, Observed } from "../../ledger/input.ts";
import type { LedgerRecord } from "../../ledger/states.ts";
import type { ResourceRef } from "../../ledger/steps.ts";
import type { Connection } from "../connections.ts";
import type { ExternalResource, Permission, Reasons } from "../external.ts";
import type { ResourceDefinition } from "../hook.ts";
import type { Input } from "../kind.ts";
import type { ChangeToken, UpdatableStatus } from "./status-fields.ts";

/** Fields of a request or an answer, under Coder's names. */
export type Fields = Record<string, unknown>;

/** What Coder shows of a resource. */
export interface ObservedSettings {
  enabled: boolean;
  updatedAt: string;
  /** Spelled as in `DesiredSettings`, so that the two can be compared. */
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

/** The values of a spec's credentials, by slot. */
export type Values = Readonly<Record<string, string>>;

/** The writes that bring the list of who may use a resource in line with the spec. */
export interface AccessChanges {
  narrow?: () => Promise<void>;
  widen?: () => Promise<void>;
  fault?: Result;
}

/** What a spec and its Secrets ask for. */
export interface DesiredSettings<Remote> {
  enabled: boolean;
  /** Settings that are left out are left alone. */
  settings: Fields;
  /** How Coder would show the credentials. */
  masks: string[];
  /** The credentials together with the settings that say where they go, so that no update can separate the two. */
  credentialFields(remote: Remote): Fields;
  /** Whether an update must carry those fields although no value has changed. */
  needsCredential(remote: Remote, changed: readonly string[]): boolean;
  /** Whether those fields are put back even while an admin's change stalls the object. */
  isUnsafe?(remote: Remote): boolean;
  accessChanges?(coder: CoderClient, observed: Observed<Remote>): Promise<AccessChanges>;
  /** Something else that Coder needs, and that its answers do not show. It is added to the Ready message. */
  caveat?: string;
  /** A part of the spec that cannot be carried out now. The rest is, and this is then reported in place of `Ready`. */
  unmet?: Result;
  /** Why the resource cannot be created yet. */
  blocksCreate?: Result;
  /** Creates the resource, disabled. */
  create(
    coder: CoderClient,
    displayName: string,
    organizationID: string | undefined,
  ): Promise<Observed<Remote>>;
}

export type Identity = Pick<Desired, "name" | "organizationName" | "immutableFields">;

/** What the Go operator's status says, in a kind's own fields. */
export interface GoStatus extends Identity {
  id: string | undefined;
  organizationID?: string;
  keyIDs: string[];
  /** By slot. Undefined if it may have sent other values. */
  tokens: Record<string, ChangeToken> | undefined;
}

/** What a check that asks Coder is given. */
export interface CoderCheck<Spec> {
  parent: KubeObject;
  spec: Spec;
  plane: ControlPlane;
  coder: CoderClient;
  /** The organization of the resource that is already on record in this Coder. */
  recordedOrganizationID: string | undefined;
}

/** For settings that also depend on other objects, or on what else Coder holds. */
export interface Surroundings {
  input: Input;
  connection: Connection;
  organizationID: string | undefined;
}

/** Why the resource cannot be brought in line with the spec now. */
export interface NotReady extends Result {
  /** The resource must be disabled in Coder until this is mended. */
  disables?: boolean;
}

export interface StatusReader {
  parseStatus(object: KubeObject): UpdatableStatus;
  /** It must also work for a spec that fails its schema. */
  goStatus?(object: KubeObject): GoStatus;
}

export interface Updatable<Spec, Remote>
  extends StatusReader, Omit<ExternalResource<Remote>, "owner" | "readLedger" | "reasons"> {
  resource: ResourceDefinition;
  permission: Permission;
  reasons: Reasons & {
    /** The reason for when someone has changed the credential in Coder, if the resource has one. */
    keyChanged?: string;
    /** The start of a message about a resource that could not be disabled. */
    stillLive: string;
    /** The fields of the spec that cannot change. */
    immutable: string;
  };
  /** Whether a bad Secret is reported before a missing control plane. */
  credentialsFirst?: boolean;
  parseSpec(object: KubeObject): Parsed<Spec>;
  identity(object: KubeObject, spec: Spec): Identity;
  /** The URLs that credentials go to, by the spec's field. */
  urls(spec: Spec): Record<string, string | undefined>;
  uses(spec: Spec): CredentialUse[];
  desiredSettings(
    object: KubeObject,
    spec: Spec,
    values: Values,
    surroundings: Surroundings,
  ): DesiredSettings<Remote> | Promise<DesiredSettings<Remote>>;
  observedSettings(remote: Remote): ObservedSettings;
  /** Whether the control plane lets this object act at all. */
  checkOptIn?(check: CoderCheck<Spec>): Promise<NotReady | undefined>;
  checkNewName?(object: KubeObject, plane: ControlPlane): Result | undefined;
  /** The name is one of the settings, so a changed one is put back. */
  renamable?: boolean;
  /**
   * For a resource whose `updatedAt` Coder also moves by itself: a text setting that every enable changes. It shows
   * whether an enable that got no answer has landed, and so whether an admin has disabled the resource since.
   */
  enableWitness?: string;
  get(coder: CoderClient, ref: ResourceRef): Promise<Observed<Remote>>;
  update(coder: CoderClient, observed: Observed<Remote>, body: Fields): Promise<Observed<Remote>>;
  /** The kind's own status fields. `remote` is given if Coder has just shown it, and `result` after a sync. */
  ownStatus(
    object: KubeObject,
    record: LedgerRecord,
    remote: Remote | undefined,
    result: Result | undefined,
  ): object;
}
