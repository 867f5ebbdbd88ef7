// Reads and writes the Secret that holds a value. Its annotations say which record the value belongs to, so the
// record can be completed from the Secret when a write to status is lost.
import { annotation, type Manifest, type Secret, secretText } from "../kube/objects.ts";
import { restate, withAnnotations } from "../kube/restate.ts";
import type { Progress } from "./draft.ts";
import { markScope, recordKey, type SecretRef } from "./record.ts";
import type { LedgerRecord } from "./states.ts";

export const OWNER_ANNOTATION = "coder.com/owner-uid";
const ATTEMPT_ANNOTATION = "coder.com/attempt";
const AWAITED_ANNOTATION = "coder.com/awaited-attempt";

/** Each value has its Coder's URL beside it, so a pod that restarts during a move reads a pair that belongs together. */
export function urlKey(valueKey: string): string {
  return `${valueKey.slice(0, 249)}-url`;
}

export interface SecretState {
  value: string | undefined;
  url: string | undefined;
  /** Whose value the Secret says it holds. A Secret from before a take-over does not say. */
  stamp: "this" | "other" | "none";
  /** A write that we sent after the value's has landed. If the value is not there by now, it never will be. */
  awaited: boolean;
}

export function readValue(
  secret: Secret | undefined,
  ref: SecretRef | undefined,
): Pick<SecretState, "value" | "url"> {
  const key = ref?.key ?? "";
  return { value: secretText(secret, key), url: secretText(secret, urlKey(key)) };
}

/** Zero if the Secret does not say. */
export function stampedAttempt(secret: Secret | undefined): number {
  return Number(annotation(secret, ATTEMPT_ANNOTATION)) || 0;
}

export function secretState(secret: Secret | undefined, record: LedgerRecord): SecretState {
  const owner = annotation(secret, OWNER_ANNOTATION);
  const isThis =
    (owner === record.ownerUID || owner === markScope(record)) &&
    annotation(secret, ATTEMPT_ANNOTATION) === String(record.attempt);
  return {
    stamp: isThis ? "this" : owner === undefined ? "none" : "other",
    awaited: annotation(secret, AWAITED_ANNOTATION) === recordKey(record),
    ...readValue(secret, record.secretRef),
  };
}

function stamped(manifest: Manifest, record: LedgerRecord): Manifest {
  const stamp = { [OWNER_ANNOTATION]: record.ownerUID, [ATTEMPT_ANNOTATION]: String(record.attempt) };
  return withAnnotations(manifest, stamp);
}

/**
 * The Secret named by `blank`, or undefined if it should not exist yet. A value is sent once. Every later response
 * leaves it out and changes as little as it can, because any other write could make the value's write conflict.
 */
export function renderSecret(
  blank: Manifest,
  observed: Secret | undefined,
  { ledger: { records }, issued, published }: Progress,
): Manifest | undefined {
  const isHere = (record: LedgerRecord) => record.secretRef?.name === blank.metadata.name;
  if (issued && isHere(issued.record)) {
    const key = issued.record.secretRef?.key ?? "";
    const stringData = { [key]: issued.value, [urlKey(key)]: issued.record.coderURL };
    return { ...stamped(blank, issued.record), stringData };
  }

  let secret = observed && restate(observed);
  const applied = published?.record;
  // A newer value can stand under another data key. Its stamp may be all that proves it ours, so that stamp stays.
  // That holds even once its ID is known, since the fence may yet refuse that ID.
  const provesIntent = records.some(
    (record) =>
      ["intended", "abandoned", "unpublished"].includes(record.state) &&
      secretState(observed, record).stamp === "this",
  );
  if (secret && applied && isHere(applied) && !provesIntent) {
    secret = stamped(withAnnotations(blank, secret.metadata.annotations ?? {}), applied);
    // A Secret that was taken over gains its URL this way, with no rotation.
    if (secretState(observed, applied).url !== applied.coderURL)
      secret.stringData = { [urlKey(applied.secretRef?.key ?? "")]: applied.coderURL };
  }
  const awaited = records.findLast(
    (record) => record.state === "unpublished" && !record.reissue && isHere(record),
  );
  return awaited ? withAnnotations(secret ?? blank, { [AWAITED_ANNOTATION]: recordKey(awaited) }) : secret;
}
