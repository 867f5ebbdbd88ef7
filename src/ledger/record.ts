// The stored form of the ledger. Every field here opens in every later release.
import { type Static, Type } from "@sinclair/typebox";
import { block, count, flag, list, oneOf, optional, text, textMap } from "../kube/schema.ts";
import type { LedgerRecord } from "./states.ts";

/** How long a write that got no answer may still land: 30 s, and 5 s for replicas whose clocks differ. */
export const SETTLE_MS = 35_000;
/** The longest that one of Metacontroller's caches is taken to lag. */
export const CACHE_LAG_MS = 60_000;

export const SecretRef = block("Where a secret value is kept.", {
  name: text("The Secret's name."),
  key: optional(text("The data key.")),
});
export type SecretRef = Static<typeof SecretRef>;

const PROBLEMS = [
  "ControlPlaneChanged",
  "NoAccess",
  "Unverified",
  "NameInUse",
  "Forbidden",
  "Unlicensed",
  "RateLimited",
  "Rejected",
  "AnswerMismatch",
  "CoderFailed",
] as const;

const Problem = block("Why the record cannot move on.", {
  reason: oneOf([...PROBLEMS], "The cause, in one word."),
  message: text("The cause, for a person."),
  since: optional(text("Since when Coder has not said whether pods still use a replaced resource.")),
});
export type Problem = Static<typeof Problem>;

export const recordFields = {
  state: oneOf(
    ["intended", "abandoned", "unpublished", "applied", "replaced", "retired"],
    "Where the record stands between its create and its delete.",
  ),
  ownerUID: text("The UID of the object that owns it."),
  attempt: count("Its number among that object's creates."),
  markedBy: optional(
    text("The UID that its mark and hash derive from, if it was adopted from another object."),
  ),

  controlPlaneRefName: text("The control plane whose token made it."),
  controlPlaneNamespace: optional(text("That control plane's namespace, if it is not the owner's.")),
  controlPlaneUID: optional(text("That control plane's UID. Only its token is used for the record.")),
  coderURL: text("The URL of the Coder that holds it."),
  deploymentID: optional(text("That Coder's deployment ID.")),
  organizationName: optional(text("The organization, as the spec named it.")),
  organizationID: optional(text("The organization's ID.")),
  name: text("Its name in Coder; without its mark until its ID is known."),
  requestedName: optional(text("The name that the spec gave, if `name` also holds a mark.")),
  id: optional(text("Its ID in Coder. Nothing is changed or deleted without it.")),
  traits: optional(text("What Coder cannot change after the create: a key's tags hash, a provider's type.")),
  tags: optional(textMap("The tags of a tenant's key, by which its admission is judged.")),
  markKey: optional(text("The fingerprint of the mark key, if it is created under a mark.")),
  legacyLabel: optional(text("The display name under which it was being created before a take-over.")),

  secretRef: optional(SecretRef),
  valueHash: optional(text("A keyed hash of the secret value.")),
  rotation: optional(text("A hash of the rotation request that it answers.")),
  graceSeconds: optional(count("The longest grace period of any pod that used it.")),
  signalUnseen: optional(flag("A pod that used it may take jobs for some time after it was told to stop.")),

  intendedAt: optional(text("When its create was decided.")),
  unanswered: optional(text("When a write for it last got no answer.")),
  unconfirmed: optional(flag("Coder has not listed it since its ID was stored.")),
  neverApplied: optional(flag("No pod template ever named it.")),
  holdsName: optional(flag("Its replacement needs its name, so the pods are stopped until it is gone.")),
  retainable: optional(
    flag("It was applied and nothing has taken its place, so `Retain` can still keep it."),
  ),
  foreignID: optional(text("The ID of a resource with its name that someone else is known to have made.")),
  reissue: optional(flag("Its secret value is lost, and Coder is to issue another.")),
  lostAt: optional(text("When the value of a resource that is to be retained was first missed.")),
  abandonedAt: optional(text("When a sync first saw it abandoned.")),
  drainUntil: optional(text("When the last pod that uses it must have stopped.")),
  expiresAt: optional(text("When a resource that could not be deleted has ended by itself, at the latest.")),
  retryAt: optional(text("When a failed cleanup is tried again.")),
  problem: optional(Problem),
};

export const StoredRecord = block("Something that this object may own in Coder.", recordFields);
export type StoredRecord = Static<typeof StoredRecord>;

export const Fence = Type.Object(
  {
    revision: Type.Integer({ minimum: 0, description: "Rises whenever the ledger changes." }),
    digest: optional(text("A digest of the ledger.", { maxLength: 32 })),
  },
  {
    description: "Makes the API server refuse a ledger that was computed from a stale view.",
    default: { revision: 0 },
    "x-kubernetes-validations": [
      {
        rule: "self == oldSelf || self.revision > oldSelf.revision",
        message: "this status was computed from a stale view; the next sync will catch up",
      },
    ],
  },
);
export type Fence = Static<typeof Fence>;

/** The status fields of a ledger, apart from its records. */
export const ledgerFields = {
  fence: optional(Fence),
  attempts: optional(count("The last attempt number. It only rises.")),
  budgetFullAt: optional(text("When the allowance of replacements is whole again.")),
};

export const recordsField = optional(list("What this object may own in Coder.", StoredRecord));

export interface Ledger {
  attempts: number;
  budgetFullAt?: string;
  records: readonly LedgerRecord[];
}

/** Unique across all objects. It is also how a person names a record that has no ID. */
export function recordKey({ ownerUID, attempt }: StoredRecord): string {
  return `${ownerUID}/${attempt}`;
}

/** The UID that the record's mark and hash derive from. */
export function markScope(record: StoredRecord): string {
  return record.markedBy ?? record.ownerUID;
}

export function describePlace(place: Pick<StoredRecord, "coderURL" | "organizationName">): string {
  const organization = place.organizationName
    ? `in organization ${JSON.stringify(place.organizationName)} `
    : "";
  return `${organization}at ${place.coderURL || "its control plane"}`;
}

export function describeRecord(noun: string, record: StoredRecord): string {
  const identity = record.id ? `ID ${record.id}` : `record ${recordKey(record)}`;
  return `${noun} ${JSON.stringify(record.name)} (${identity}) ${describePlace(record)}`;
}

/** How much longer a write that got no answer may land. */
export function unsettledForMs(record: StoredRecord, now: number): number {
  return record.unanswered ? Math.max(0, Date.parse(record.unanswered) + SETTLE_MS - now) : 0;
}

/** No request has shown its resource listed under its ID, so a stale one may still send its create. */
export function isUnconfirmed({ id, unconfirmed }: StoredRecord): boolean {
  return !id || unconfirmed === true;
}

/** A second create of the record's resource may still land, and would succeed once the first resource is gone. */
export function mayBeCreatedAgain(record: StoredRecord, now: number): boolean {
  return record.unconfirmed === true && unsettledForMs(record, now) > 0;
}
