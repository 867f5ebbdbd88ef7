// What status keeps besides the ledger. All of it but the conditions is under the fence.
import { type Static, Type } from "@sinclair/typebox";
import { statusFields } from "../../kube/conditions.ts";
import { block, count, flag, list, optional, text } from "../../kube/schema.ts";
import { ledgerFields, recordFields, recordsField } from "../../ledger/record.ts";

const ValueSource = block("A Secret whose value Coder holds.", {
  name: text("The Secret's name."),
  key: text("The data key."),
  origins: list("Where Coder sends that value.", Type.String()),
});
export type ValueSource = Static<typeof ValueSource>;

const PendingWrite = block("An update that may have been sent, or is about to be.", {
  request: text("A keyed hash of its body."),
  basis: text("A digest of what Coder showed when it was decided. It is sent only while Coder shows that."),
  enabled: optional(flag("What it sets `enabled` to.")),
  keyMask: optional(text("A keyed hash of how Coder would show the credential that it carries.")),
  witnesses: optional(list("The settings by which an enable is seen to have landed.", Type.String())),
  expected: optional(text("A digest of those settings once it has.")),
  settlesAt: optional(text("Set once it will not be sent again: the last moment at which it can land.")),
  problem: recordFields.problem,
});
export type PendingWrite = Static<typeof PendingWrite>;

const LastApplied = block("What Coder is known to hold, by which an admin's acts are told from ours.", {
  id: text("The Coder ID that this describes."),
  generation: count("The generation that has taken account of all that Coder showed before it."),
  enabled: flag("It was enabled, and we have not disabled it since."),
  keyIDs: list("The credentials that Coder showed.", Type.String()),
  keyMask: optional(text("A keyed hash of how Coder showed them.")),
  credential: optional(text("A keyed hash of their values. Absent while those are in doubt.")),
  sources: optional(list("The Secrets that they came from.", ValueSource)),
  updates: optional(list("Updates whose answer has not been recorded.", PendingWrite)),
});
export type LastApplied = Static<typeof LastApplied>;

const Refusal = block("A write that is not repeated as it is.", {
  request: text("A keyed hash of the generation and what was sent."),
  problem: Type.Required(Type.Object({ problem: recordFields.problem })).properties.problem,
  retryAt: optional(text("When it is tried again all the same.")),
});
export type Refusal = Static<typeof Refusal>;

const writeStateFields = {
  appliedGeneration: optional(count("The last generation that Coder held completely.")),
  enabled: optional(flag("What Coder last showed.")),
  held: optional(LastApplied),
  refusal: optional(Refusal),
};
const WriteState = Type.Object(writeStateFields);
export type WriteState = Static<typeof WriteState>;

const fromGo = (what: string) => optional(text(`From the Go operator: ${what}. Read once, then dropped.`));

export const changeTokenFields = {
  secretName: fromGo("the Secret's name"),
  secretKey: fromGo("the data key"),
  secretUID: fromGo("the Secret's UID"),
  secretResourceVersion: fromGo("the Secret's version"),
};
const ChangeToken = Type.Object(changeTokenFields);
export type ChangeToken = Static<typeof ChangeToken>;

/** All that a kind needs which the Go operator never had. */
export const ownStatusFields = {
  ...statusFields,
  ...writeStateFields,
  ...ledgerFields,
  records: recordsField,
};

export const updatableStatusFields = {
  ...ownStatusFields,
  createAttemptTime: fromGo("when it sent a create whose outcome it never learned"),
  createNonce: fromGo("the display name of that create, copied from its cleanup record"),
  deploymentID: fromGo("Coder's deployment ID, copied from its cleanup record"),
};
const UpdatableStatus = Type.Object(updatableStatusFields);
export type UpdatableStatus = Static<typeof UpdatableStatus>;

export const WRITE_STATE_FIELDS = Object.keys(writeStateFields);
