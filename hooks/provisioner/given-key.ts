// A pool on a key that it is given. Coder is only asked about that key, and the pods get no value that it refuses.
import { tokenOfPlane } from "../../src/access/binding.ts";
import { mayGoTo } from "../../src/access/operator-token.ts";
import { getOrganization } from "../../src/coder/api.ts";
import type { CoderClient } from "../../src/coder/client.ts";
import { attempt, CoderError } from "../../src/coder/errors.ts";
import { connectWith } from "../../src/controller/connections.ts";
import { isTenant } from "../../src/controller/control-plane-ref.ts";
import type { Input } from "../../src/controller/kind.ts";
import { failureResult } from "../../src/controller/results.ts";
import { ready, reconciling, type Result, stalled } from "../../src/kube/conditions.ts";
import { controllerOf, secretText } from "../../src/kube/objects.ts";
import { findSecret } from "../../src/kube/protocol.ts";
import type { Release } from "../../src/ledger/input.ts";
import { markScope } from "../../src/ledger/record.ts";
import { type ChecksumKeys, checksumOf } from "../../src/workload/checksum.ts";
import { type CleanCopy, cleanCopyOf } from "../../src/workload/clean-copy.ts";
import { envVar, isRolledOut, podAnnotation } from "../../src/workload/deployment.ts";
import type { PodKey } from "../../src/workload/key-pods.ts";
import { type Key, lookupKey } from "./api.ts";
import type { CheckedPool } from "./checks.ts";
import { blankSecret, podsOf, WIRING } from "./children.ts";
import { provisionerKeys } from "./keys.ts";
import type { GivenKey, Spec } from "./schema.ts";
import { parseSpec, secretRefOf, tagsHash } from "./spec.ts";
import { parseStatus } from "./stored-ledger.ts";

const CHECKSUM_KEYS: ChecksumKeys = {
  checksum: WIRING.checksumAnnotation,
  hash: "coder.com/key-hash",
  versions: "coder.com/key-versions",
};

type Given = NonNullable<CheckedPool["given"]>;

export interface GivenKeyState {
  /** What Coder says of the value. */
  result: Result;
  /** Undefined if the pod template is to stay as it is. */
  podKey?: PodKey;
  /** For a value that ends in a newline, if the pods are to have it. */
  copy?: CleanCopy;
  /** The key that the pods are to run on, or else the one that they last ran on. */
  key: GivenKey | undefined;
  /** Every pod has the value, or has been told to stop. */
  isRolledOut: boolean;
}

/** A lookup needs no token, but the token's Secret has the CA and the headers by which this Coder is reached. */
function connectForLookup({ access, context }: Input, { plane, url }: Given): CoderClient {
  const { uid } = plane.metadata;
  const token = tokenOfPlane(access, uid);
  return token?.url === url && mayGoTo(token, url)
    ? connectWith(token, context).coder
    : context.coder.connect({ key: uid, url }, { recent: context.recent });
}

function describeTags(tags: Key["tags"]): string {
  return Object.keys(tags).length > 0 ? `the tags ${JSON.stringify(tags)}` : "no tags";
}

function mismatch({ name }: Key, found: string, field: string): Result {
  return stalled(
    "KeyMismatch",
    `The given key ${JSON.stringify(name)} ${found}, which is not what ${field} says. Give another key, or correct or remove that field.`,
  );
}

/** Throws if Coder fails. Without a token, the key's organization is known by its ID only. */
async function identify(input: Input, checked: CheckedPool, given: Given): Promise<GivenKey | Result> {
  const { spec, operatorToken } = checked;
  const key = await lookupKey(connectForLookup(input, given), given.value);
  if (!key) {
    const { name, key: dataKey } = secretRefOf(input.parent, spec);
    return stalled(
      "KeyRejected",
      `The Coder at ${given.url} has no provisioner key with the value under ${JSON.stringify(dataKey)} in Secret ${name}. ` +
        "Store the 43 characters that `coder provisioner keys create` prints.",
    );
  }
  if (input.stored.records.some(({ id, state }) => id === key.id && state === "retired"))
    return stalled(
      "KeyRejected",
      `The given key ${JSON.stringify(key.name)} is an earlier key of this pool, and is already being revoked. Give another key.`,
    );
  if (spec.tags && tagsHash(spec.tags) !== tagsHash(key.tags))
    return mismatch(key, `has ${describeTags(key.tags)}`, "spec.tags");
  const found = { id: key.id, name: key.name, organizationID: key.organization };
  if (!operatorToken) return found;
  const { coder } = connectWith(operatorToken, input.context);
  const organization = await findOrganization(coder, key.organization);
  if (organization && spec.organizationName) {
    const wanted = await findOrganization(coder, spec.organizationName);
    if (wanted?.id !== organization.id)
      return mismatch(
        key,
        `is in organization ${JSON.stringify(organization.name)}`,
        "spec.organizationName",
      );
  }
  return { ...found, organizationName: organization?.name };
}

/** Undefined if there is none, or none that the token may see. */
async function findOrganization(coder: CoderClient, nameOrID: string) {
  const found = await attempt(getOrganization(coder, nameOrID));
  if (!(found instanceof CoderError)) return found;
  if (found.kind === "absent" || found.kind === "forbidden") return undefined;
  throw found;
}

function podKeyOf(input: Input, spec: Spec, { value, url }: Given): PodKey {
  const secretRef = secretRefOf(input.parent, spec);
  const { podAnnotations, annotations } = checksumOf(
    input,
    [{ kind: "Secret", ...secretRef }],
    podsOf(input).deployment,
    input.context.marks,
    { keys: CHECKSUM_KEYS, values: value },
  );
  return { secretRef, url, checksum: podAnnotations[CHECKSUM_KEYS.checksum] ?? "", given: { annotations } };
}

async function confirmGivenKey(input: Input, checked: CheckedPool, given: Given): Promise<GivenKeyState> {
  const { deployment } = podsOf(input);
  const podKey = podKeyOf(input, checked.spec, given);
  const isInTemplate =
    podAnnotation(deployment, WIRING.checksumAnnotation) === podKey.checksum &&
    envVar(deployment, WIRING.container, WIRING.urlVariable)?.value === given.url;
  const answer = await attempt(identify(input, checked, given));
  const unconfirmed = { key: parseStatus(input.parent).givenKey, isRolledOut: false };
  if (answer instanceof CoderError) {
    const result = failureResult(answer, provisionerKeys.reasons);
    if (isInTemplate || !deployment) return { ...unconfirmed, result, podKey };
    // Pods that work are not given up for a value that may be dead. The change waits, so the pool is not ready.
    return { ...unconfirmed, result: { ...result, unanswered: undefined } };
  }
  if ("state" in answer) return { ...unconfirmed, result: answer };
  return {
    result: ready("KeyAccepted", `Coder has the given key ${JSON.stringify(answer.name)}.`),
    podKey,
    key: answer,
    isRolledOut: isInTemplate && deployment !== undefined && isRolledOut(deployment),
  };
}

export async function resolveGivenKey(
  input: Input,
  checked: CheckedPool,
  given: Given,
): Promise<GivenKeyState> {
  const state = await confirmGivenKey(input, checked, given);
  const { podKey } = state;
  const copy =
    podKey && cleanCopyOf(input, { ...given, secretRef: podKey.secretRef }, "provisioner-key", blankSecret);
  if (!copy) return state;
  if (copy.isStored) return { ...state, copy, podKey: { ...podKey, secretRef: copy.secretRef } };
  const message = `Waiting for Secret ${copy.secretRef.name}, which holds the given key without its newline.`;
  return { key: state.key, isRolledOut: false, copy, result: reconciling("RolloutInProgress", message) };
}

/** What becomes of the keys that the pool made before it was given one. The given key may be one of them. */
export function releaseFor(
  { parent, stored }: Input,
  spec: Spec,
  { key, isRolledOut }: GivenKeyState,
): Release {
  // A tenant's key stays on record for as long as it exists, so that it can be revoked.
  if (isTenant(parent)) return { waits: !isRolledOut || stored.records.some(({ id }) => id === key?.id) };
  return { waits: !isRolledOut, retain: spec.deletionPolicy === "Retain", givenID: key?.id };
}

/** The given key's ID. If Coder has not identified the value yet, its hash still shows whether it is the applied key. */
export function givenKeyID({ parent, related, stored, context }: Input): string | undefined {
  const { spec } = parseSpec(parent);
  const given = spec?.key?.secretRef && secretRefOf(parent, spec);
  const secret = given && findSecret(related, parent, given.name);
  // The pool's own Secret is no copy, and goes with the pool.
  const isCopy = secret && controllerOf(secret)?.uid !== parent.metadata.uid;
  const value = isCopy && secretText(secret, given.key)?.trim();
  const applied = stored.records.find(({ state }) => state === "applied");
  const isOurs = applied && value && context.marks.matches(applied.valueHash, markScope(applied), value);
  return isOurs ? applied.id : parseStatus(parent).givenKey?.id;
}
