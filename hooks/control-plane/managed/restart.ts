// Coder reads its Secrets once. A checksum in the pod template restarts it when their values change, and only then.
import { canonicalJSON } from "../../../src/kube/canonical.ts";
import { type Deployment, podAnnotation } from "../../../src/kube/deployment.ts";
import { shortHash } from "../../../src/kube/names.ts";
import { annotation } from "../../../src/kube/objects.ts";
import { findSecret, type SyncRequest } from "../../../src/kube/protocol.ts";
import type { Marks } from "../../../src/ledger/marks.ts";
import type { Spec } from "../schema.ts";
import { tlsSecrets } from "./endpoint.ts";
import { checkDatabase } from "./environment.ts";

export const CHECKSUM_ANNOTATION = "checksum/secrets";
// These two are on the Deployment itself, where they can change without a restart.
const HASH_ANNOTATION = "coder.com/secrets-hash";
const VERSIONS_ANNOTATION = "coder.com/secrets-versions";

/** Without `key`, the whole Secret is read. */
type Input = { name?: string; key?: string; optional?: boolean };

export function secretInputs(spec: Spec): Input[] {
  return [
    spec.database?.connectionSecretRef ?? [],
    ...tlsSecrets(spec).flatMap((name) => ["tls.crt", "tls.key"].map((key) => ({ name, key }))),
    ...(spec.certs?.secrets ?? []),
    ...(spec.extraEnv ?? []).map(({ valueFrom }) => valueFrom?.secretKeyRef ?? []),
    ...(spec.envFrom ?? []).map(({ secretRef }) => secretRef ?? []),
  ].flat();
}

export interface Restart {
  checksum: string;
  annotations: Record<string, string>;
}

function observedRestart(deployment: Deployment | undefined): Restart | undefined {
  const checksum = podAnnotation(deployment, CHECKSUM_ANNOTATION);
  const kept = [HASH_ANNOTATION, VERSIONS_ANNOTATION].map((key) => [key, annotation(deployment, key) ?? ""]);
  return checksum ? { checksum, annotations: Object.fromEntries(kept) } : undefined;
}

export function restartFor(
  request: SyncRequest,
  spec: Spec,
  deployment: Deployment | undefined,
  marks: Marks,
): Restart {
  const { parent, related } = request;
  const inputs = secretInputs(spec).map(({ name = "", key, optional }) => {
    const secret = findSecret(related, parent, name);
    const value = key === undefined ? secret && (secret.data ?? {}) : secret?.data?.[key];
    const version = [secret?.metadata.uid, secret?.metadata.resourceVersion, key].join();
    return { value: value ?? null, version, missing: value === undefined && !optional };
  });
  const before = observedRestart(deployment);
  // Pods that work are not traded for pods that cannot start.
  const broken = inputs.some(({ missing }) => missing) || checkDatabase(request, spec)?.state === "Stalled";
  if (before && broken) return before;

  const { uid } = parent.metadata;
  const values = canonicalJSON(inputs.map(({ value }) => value));
  const versions = shortHash(inputs.map(({ version }) => version).join());
  const hash = marks.hash(uid, values);
  // The versions still tell when the key of the earlier hash is gone.
  const unchanged =
    before?.annotations[VERSIONS_ANNOTATION] === versions ||
    marks.matches(before?.annotations[HASH_ANNOTATION], uid, values);
  return {
    checksum: before && unchanged ? before.checksum : hash,
    annotations: { [HASH_ANNOTATION]: hash, [VERSIONS_ANNOTATION]: versions },
  };
}
