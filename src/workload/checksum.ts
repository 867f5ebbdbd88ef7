// Coder's programs read their Secrets and ConfigMaps once. A checksum in the pod template restarts them when a value
// changes, and only then. It is a keyed hash, so a reader of the Deployment cannot test guesses at a value.
import { createHash } from "node:crypto";
import { canonicalJSON } from "../kube/canonical.ts";
import { shortHash } from "../kube/names.ts";
import { annotation } from "../kube/objects.ts";
import type { SyncRequest } from "../kube/protocol.ts";
import type { Marks } from "../ledger/marks.ts";
import { type Deployment, podAnnotation } from "./deployment.ts";
import { findSource } from "./environment.ts";
import { type PodInput, readInput } from "./pod-inputs.ts";

/** Where a checksum is kept. */
export interface ChecksumKeys {
  /** On the pod template, where a change restarts the pods. */
  checksum: string;
  /** These two are on the Deployment itself, where they can follow a new mark key without a restart. */
  hash: string;
  versions: string;
}

export const INPUT_KEYS: ChecksumKeys = {
  checksum: "checksum/secrets",
  hash: "coder.com/secrets-hash",
  versions: "coder.com/secrets-versions",
};

export interface Checksum {
  /** For the pod template. */
  podAnnotations: Record<string, string>;
  /** For the Deployment. */
  annotations: Record<string, string>;
}

export const NO_CHECKSUM: Checksum = { podAnnotations: {}, annotations: {} };

export interface ChecksumOptions {
  keys?: ChecksumKeys;
  /** The text to hash, in place of the inputs' stored values. */
  values?: string;
}

const LONG_VALUE = 64 * 1024;

/** Puts a digest in the place of each long value. Joining megabytes of Secrets into one text would copy them several times. */
function abridged(value: unknown): unknown {
  if (typeof value === "string")
    return value.length > LONG_VALUE ? { sha256: createHash("sha256").update(value).digest("hex") } : value;
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, abridged(each)]));
}

export function checksumOf(
  request: SyncRequest,
  inputs: readonly PodInput[],
  deployment: Deployment | undefined,
  marks: Marks,
  { keys = INPUT_KEYS, values }: ChecksumOptions = {},
): Checksum {
  if (inputs.length === 0 && !podAnnotation(deployment, keys.checksum)) return NO_CHECKSUM;
  const { uid } = request.parent.metadata;
  const text = values ?? canonicalJSON(inputs.map((input) => abridged(readInput(request, input) ?? null)));
  const versionOf = ({ kind, name, key }: PodInput) => {
    const metadata = findSource(request, kind, name)?.metadata;
    return [metadata?.uid, metadata?.resourceVersion, key].join();
  };
  const versions = shortHash(inputs.map(versionOf).join());
  const hash = marks.hash(uid, text);
  const current = podAnnotation(deployment, keys.checksum);
  // The objects' versions still show that nothing changed when the key of the earlier hash is gone.
  const unchanged =
    annotation(deployment, keys.versions) === versions ||
    marks.matches(annotation(deployment, keys.hash) ?? current, uid, text);
  return {
    podAnnotations: { [keys.checksum]: current && unchanged ? current : hash },
    annotations: { [keys.hash]: hash, [keys.versions]: versions },
  };
}
