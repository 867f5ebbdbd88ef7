// Which token the pods are to have, and the Secrets that hold the generated ones.
import { type Deployment, podAnnotation } from "../../src/kube/deployment.ts";
import { type KubeObject, type Manifest, type Secret, secretText } from "../../src/kube/objects.ts";
import type { Outcome } from "../../src/ledger/adapter.ts";
import type { Progress } from "../../src/ledger/lifecycle.ts";
import type { Marks } from "../../src/ledger/marks.ts";
import { keySecrets, podKey } from "../../src/owner/key-pods.ts";
import type { Checks } from "./checks.ts";
import { blankSecret, type PodToken, PRIMARY_URL_KEY, WIRING } from "./children.ts";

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
  { parent, deployment, secret }: Seen,
  { source, primaryURL }: Checks,
  progress: Progress,
  marks: Marks,
): PodToken | undefined {
  if (primaryURL === undefined) return undefined;
  if (source?.type === "given") {
    // A hash under an earlier mark key still stands, so a new mark key restarts nothing.
    const { uid } = parent.metadata;
    const current = podAnnotation(deployment, WIRING.checksumAnnotation) ?? "";
    const checksum = marks.matches(current, uid, source.token) ? current : marks.hash(uid, source.token);
    return { secretRef: source.secretRef, checksum, primaryURL, generated: false };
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
