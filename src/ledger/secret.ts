// The Secret that holds a value is the ledger's second witness. This reads and writes its testimony.
import { annotation, type Manifest, type Secret, secretText } from "../kube/objects.ts";
import { restate, withAnnotations } from "../kube/restate.ts";
import type { Issued } from "./pass.ts";
import { type LedgerRecord, markScope, recordKey, type SecretRef } from "./record.ts";

export const OWNER_ANNOTATION = "coder.com/owner-uid";
const ATTEMPT_ANNOTATION = "coder.com/attempt";
const AWAITED_ANNOTATION = "coder.com/awaited-attempt";

/** Each value has its own URL beside it, so a pod that restarts in mid-move reads a pair that belongs together. */
export function urlKey(valueKey: string): string {
  return `${valueKey.slice(0, 249)}-url`;
}

export interface Testimony {
  value: string | undefined;
  url: string | undefined;
  /** Whose value the Secret says it holds. The Go operator's Secrets do not say. */
  stamp: "this" | "other" | "none";
  /** A write that awaits the record's value has landed, which it can only if the value's own write did not. */
  awaited: boolean;
}

export function readValue(
  secret: Secret | undefined,
  ref: SecretRef | undefined,
): Pick<Testimony, "value" | "url"> {
  const key = ref?.key ?? "";
  return { value: secretText(secret, key), url: secretText(secret, urlKey(key)) };
}

export function testimony(secret: Secret | undefined, record: LedgerRecord): Testimony {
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

export interface Publication {
  records: readonly LedgerRecord[];
  issued: Issued | undefined;
  /** The applied record, if the Secret holds its value. */
  held: LedgerRecord | undefined;
}

/**
 * The Secret named by `blank`, or undefined if it should not exist yet. A value is sent once; every later response
 * says the Secret again without it, and changes as little as it can, since any write could make a value's write conflict.
 */
export function renderSecret(
  blank: Manifest,
  observed: Secret | undefined,
  { records, issued, held }: Publication,
): Manifest | undefined {
  const isHere = (record: LedgerRecord) => record.secretRef?.name === blank.metadata.name;
  if (issued && isHere(issued.record)) {
    const key = issued.record.secretRef?.key ?? "";
    const stringData = { [key]: issued.value, [urlKey(key)]: issued.record.coderURL };
    return { ...stamped(blank, issued.record), stringData };
  }

  let secret = observed && restate(observed);
  // Under another data key, a newer value can stand beside the held one. Its stamp may be all that proves it ours.
  const vouchesForIntent = records.some(
    (record) => record.state === "intended" && testimony(observed, record).stamp === "this",
  );
  if (secret && held && isHere(held) && !vouchesForIntent) {
    secret = stamped(withAnnotations(blank, secret.metadata.annotations ?? {}), held);
    // A Secret that was taken over gains its URL this way, with no rotation.
    if (testimony(observed, held).url !== held.coderURL) {
      secret.stringData = { [urlKey(held.secretRef?.key ?? "")]: held.coderURL };
    }
  }
  const awaited = records.findLast(
    (record) => record.state === "unpublished" && !record.reissue && isHere(record),
  );
  return awaited ? withAnnotations(secret ?? blank, { [AWAITED_ANNOTATION]: recordKey(awaited) }) : secret;
}
