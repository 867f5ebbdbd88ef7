// Which token the pods are to have, and the Secrets that hold the generated ones.
import type { Deployment } from "../../src/kube/deployment.ts";
import { type KubeObject, type Manifest, type Secret, secretText } from "../../src/kube/objects.ts";
import type { SyncRequest } from "../../src/kube/protocol.ts";
import type { Outcome } from "../../src/ledger/adapter.ts";
import type { Progress } from "../../src/ledger/lifecycle.ts";
import type { Marks } from "../../src/ledger/marks.ts";
import { type ChecksumKeys, checksumOf } from "../../src/owner/checksum.ts";
import { keySecrets, podKey } from "../../src/owner/key-pods.ts";
import type { Checks } from "./checks.ts";
import { blankSecret, type PodToken, PRIMARY_URL_KEY, WIRING } from "./children.ts";

const TOKEN_KEYS: ChecksumKeys = {
  checksum: WIRING.checksumAnnotation,
  hash: "coder.com/token-hash",
  versions: "coder.com/token-versions",
};

/** The object and the children that it is seen to have. */
export interface Seen {
  parent: KubeObject;
  deployment: Deployment | undefined;
  secret: (name: string) => Secret | undefined;
}

/** The spec's Secrets were checked for the spec's URL only, so pods get no token that is for another. */
export function isForOtherURL(tokenSecret: Secret | undefined, primaryURL: string | undefined): boolean {
  return secretText(tokenSecret, PRIMARY_URL_KEY) !== primaryURL;
}

/** Undefined means: leave the pod template alone. */
export function podToken(
  request: SyncRequest,
  { deployment, secret }: Seen,
  { source, primaryURL }: Checks,
  progress: Progress,
  marks: Marks,
): PodToken | undefined {
  if (primaryURL === undefined) return undefined;
  if (source?.type === "given") {
    const { secretRef, token: values } = source;
    const inputs = [{ kind: "Secret", ...secretRef }] as const;
    const { podAnnotations, annotations } = checksumOf(request, inputs, deployment, marks, {
      keys: TOKEN_KEYS,
      values,
    });
    const checksum = podAnnotations[TOKEN_KEYS.checksum] ?? "";
    return { secretRef, checksum, annotations, primaryURL, generated: false };
  }
  const key = podKey(WIRING, progress, deployment, secret);
  if (!key || isForOtherURL(secret(key.secretRef.name), primaryURL)) return undefined;
  return { secretRef: key.secretRef, checksum: key.checksum, primaryURL, generated: true };
}

/** The primary URL is written together with a new token, or later for a token that the spec's Coder has just accepted. */
export function tokenSecrets(
  { parent, deployment, secret }: Seen,
  wanted: string,
  primaryURL: string | undefined,
  progress: Progress & { outcome: Outcome },
): Manifest[] {
  const blank = (name: string) => blankSecret(parent, name);
  const isStale = progress.outcome.state === "current" && isForOtherURL(secret(wanted), primaryURL);
  return keySecrets(WIRING, wanted, blank, progress, deployment, secret).map((manifest) =>
    manifest.metadata.name === wanted && (progress.issued || isStale)
      ? { ...manifest, stringData: { ...(manifest.stringData as object), [PRIMARY_URL_KEY]: primaryURL } }
      : manifest,
  );
}
