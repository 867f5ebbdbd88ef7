// What a kind tells the controller about the resource that it owns in Coder. It only translates calls and answers:
// the ledger decides what may be touched.
import { can, getOrganization, type PermissionCheck } from "../coder/api.ts";
import type { CoderClient } from "../coder/client.ts";
import { attempt, CoderError } from "../coder/errors.ts";
import type { Result } from "../kube/conditions.ts";
import type { ResourceType } from "../kube/kinds.ts";
import type { KubeObject } from "../kube/objects.ts";
import type { Cause, Desired, Observed, ResourceRules } from "../ledger/input.ts";
import type { Ledger } from "../ledger/record.ts";
import type { LedgerRecord } from "../ledger/states.ts";
import type { ResourceRef, Survey, Written } from "../ledger/steps.ts";
import type { Connection } from "./connections.ts";

/** How Coder's authorization check names the resource. */
export interface Permission {
  resourceType: string;
  inOrganization?: boolean;
}

/** The condition reasons and advice that differ by kind. */
export interface Reasons {
  /** The type of the condition that reports on the resource, if there is one. It is also the reason when all is well. */
  condition?: string;
  creating: string;
  nameInUse: string;
  coderFailed: string;
  /** In place of `Deleting`, while the resource is being deleted with its owner. */
  deleting?: string;
  /** What to do about a name that is taken. */
  nameAdvice: string;
  /** The least role that can do this kind's work. */
  role: string;
}

/** Each call rejects with a CoderError when Coder does not answer as hoped. */
export interface ExternalResource<Remote = unknown> extends Omit<ResourceRules, "reissues" | "showsUse"> {
  owner: ResourceType;
  reasons: Reasons;
  /** People's work depends on it. `deletionPolicy` then defaults to `Retain`, and also covers a resource that is replaced. */
  retainsByDefault?: boolean;
  /** Says who may manage it, and so whether a gap in a list proves anything. A kind gives this or `seesAll`. */
  permission?: Permission;
  seesAll?(coder: CoderClient, organization: string | undefined): Promise<boolean>;
  /** Everything of this kind in that organization, or in the deployment. */
  list(coder: CoderClient, organization: string | undefined): Promise<Observed<Remote>[]>;
  /** For a kind that lives in an organization: its ID, and what is in it. */
  survey?(coder: CoderClient, organizationName: string | undefined): Promise<Survey>;
  /** With this, a resource in use that a list leaves out is also read by its ID before it counts as gone. */
  get?(coder: CoderClient, ref: ResourceRef): Promise<Observed<Remote>>;
  delete(coder: CoderClient, ref: ResourceRef & { name: string }): Promise<void>;
  /** For a resource with a secret value, which is kept in a child Secret. */
  secret?: {
    /** The resource that a value belongs to, or undefined if Coder says that none does. */
    identify(coder: CoderClient, value: string): Promise<Observed<Remote> | undefined>;
    /** Issues a new value under the same ID. */
    reissue?(coder: CoderClient, observed: Observed<Remote>): Promise<string>;
    /** Whether Coder shows anything connected with it. */
    inUse?(coder: CoderClient, ref: ResourceRef): Promise<boolean>;
    /** Whether anything that is connected with it is in the middle of a job. True if Coder will not say. */
    isBusy?(coder: CoderClient, ref: ResourceRef): Promise<boolean>;
  };
  /** Throws MalformedRequest for a status that cannot be read. */
  readLedger(object: KubeObject): Ledger;
  /** For a kind that does not keep its records in `status.records`: the status fields that hold them. */
  writeRecords?(records: readonly LedgerRecord[]): object;
  /** Further status fields that a response to a stale request must not overwrite. */
  fencedFields?: readonly string[];
}

export interface DesiredResource extends Desired {
  place: Connection;
  /** Sends one create. */
  create(wanted: { name: string; displayName: string; organizationID: string | undefined }): Promise<Written>;
}

/** Why the ledger must not create the resource now, although the spec asks for it. */
export type CheckCreate = (cause: Cause | "create") => Result | undefined;

export function rulesOf(external: ExternalResource): ResourceRules {
  return {
    ...external,
    reissues: Boolean(external.secret?.reissue),
    showsUse: Boolean(external.secret?.inUse),
  };
}

/** Read without the schema, so that it also holds for a spec that fails it or lacks the CRD's default. */
export function isRetained({ retainsByDefault }: ExternalResource, object: KubeObject): boolean {
  const policy = (object.spec as { deletionPolicy?: string } | undefined)?.deletionPolicy;
  return retainsByDefault ? policy !== "Delete" : policy === "Retain";
}

export const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;

/** Whether the token's roles allow the action, in the organization with that name or ID. */
export async function may(
  coder: CoderClient,
  { resourceType, inOrganization }: Permission,
  action: PermissionCheck["action"],
  organization = "",
): Promise<boolean> {
  const isID = !inOrganization || UUID.test(organization);
  const organizationID = isID ? organization || undefined : (await getOrganization(coder, organization)).id;
  return (await can(coder, { allowed: { action, resourceType, organizationID } })).allowed;
}

/** Coder answers 500 to some writes that the token has no right to, and 404 to reads. So this asks whether that was why. */
export async function explainRefusal<T>(
  call: Promise<T>,
  { permission, noun }: Pick<ExternalResource, "permission" | "noun">,
  coder: CoderClient,
  action: PermissionCheck["action"],
  organization?: string,
): Promise<T> {
  const answer = await attempt(call);
  if (!(answer instanceof CoderError)) return answer;
  const { status } = answer;
  const mayBeRefusal = (action === "read" ? answer.kind === "absent" : status === 500) && permission;
  if (!mayBeRefusal || (await attempt(may(coder, permission, action, organization))) !== false) throw answer;
  const message = `The token may not ${action} ${noun.replace(/xy$/, "xie")}s`;
  throw new CoderError({ kind: "forbidden", detail: "answered", status, message });
}
