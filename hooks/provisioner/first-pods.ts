// A new pool's Deployment goes out together with its first Secret, since there are no pods to protect yet. Someone else
// may take the Secret's name in that moment, and the pods would then read that Secret's key and URL.
import { podSecretNames } from "../../src/access/pod-credentials.ts";
import type { Input } from "../../src/controller/kind.ts";
import { shortHash } from "../../src/kube/names.ts";
import type { Manifest } from "../../src/kube/objects.ts";
import { findSecret } from "../../src/kube/protocol.ts";
import { restateAll } from "../../src/kube/restate.ts";
import type { Progress } from "../../src/ledger/draft.ts";
import type { LedgerRecord } from "../../src/ledger/states.ts";
import { type KeyPods, type PodKey, resized, wiredSecretRef } from "../../src/workload/key-pods.ts";
import { podsOf } from "./children.ts";
import type { Spec } from "./schema.ts";

export function neverHadKey(records: readonly LedgerRecord[]): boolean {
  const isUnused = ({ id, state, neverApplied }: LedgerRecord) =>
    !id || state === "unpublished" || neverApplied;
  return records.length > 0 && records.every(isUnused);
}

/** Undefined for pods that must wait until the Secret is seen to be ours. */
export function firstKey({ deployment }: KeyPods, spec: Spec, { issued }: Progress): PodKey | undefined {
  // The ledger takes a daemon on a key without a mark for someone else's.
  if (deployment || !issued?.record.markKey) return undefined;
  // Another pool may share a name that the spec chose, and a stranger's Coder must get no credential and no rights.
  if (spec.key?.secretName || podSecretNames(spec).length > 0 || spec.rbac || spec.serviceAccount)
    return undefined;
  const { secretRef, coderURL: url } = issued.record;
  return secretRef && { secretRef: { key: "", ...secretRef }, checksum: shortHash(issued.value), url };
}

/** Every child as it is, but with no pods if the first key's Secret turned out to be someone else's. */
export function idleChildren(input: Input): Manifest[] {
  const { parent, children, related, stored } = input;
  const pods = podsOf(input);
  const name = wiredSecretRef(pods)?.name ?? "";
  const isFirst =
    neverHadKey(stored.records) && stored.records.some(({ secretRef }) => secretRef?.name === name);
  const stops = isFirst && findSecret(related, parent, name) && !pods.secret(name);
  return stops ? resized(children, pods.deployment, 0) : restateAll(children);
}
