// Which token the pods are to have, and the Secrets that hold the generated ones.
import type { Input } from "../../src/controller/kind.ts";
import { type Manifest, type Secret, secretText } from "../../src/kube/objects.ts";
import type { Progress } from "../../src/ledger/draft.ts";
import { type ChecksumKeys, checksumOf } from "../../src/workload/checksum.ts";
import { cleanCopyOf, withCopy } from "../../src/workload/clean-copy.ts";
import { keySecrets, type PodKey, podKey } from "../../src/workload/key-pods.ts";
import type { CheckedProxy, ProxyTokenSource } from "./checks.ts";
import { PRIMARY_URL_KEY, PROXY } from "./children.ts";
import { givenTokenOf, registrationOf } from "./spec.ts";

type GivenSource = ProxyTokenSource & { type: "given" };

const TOKEN_KEYS: ChecksumKeys = {
  checksum: PROXY.program.checksumAnnotation,
  hash: "coder.com/token-hash",
  versions: "coder.com/token-versions",
};

/** The spec's Secrets were checked for the spec's URL only, so pods get no token that is for another. */
export function isForOtherURL(tokenSecret: Secret | undefined, primaryURL: string | undefined): boolean {
  return secretText(tokenSecret, PRIMARY_URL_KEY) !== primaryURL;
}

export function givenToken(input: Input, { secretRef, token }: GivenSource) {
  const options = { keys: TOKEN_KEYS, values: token };
  const { podAnnotations, annotations } = checksumOf(
    input,
    [{ kind: "Secret", ...secretRef }],
    PROXY.pods(input).deployment,
    input.context.marks,
    options,
  );
  return { secretRef, checksum: podAnnotations[TOKEN_KEYS.checksum] ?? "", given: { annotations } };
}

function copyOf(input: Input, { secretRef, token }: GivenSource, url: string) {
  return cleanCopyOf(input, { secretRef, value: token, url }, "proxy-token", (...named) =>
    PROXY.blankSecret(...named),
  );
}

/** Undefined if the pod template is to stay as it is. */
export function podToken(
  input: Input,
  { source, primaryURL }: CheckedProxy,
  progress: Progress,
): PodKey | undefined {
  if (primaryURL === undefined) return undefined;
  const pods = PROXY.pods(input);
  if (source?.type === "given") {
    const copy = copyOf(input, source, primaryURL);
    if (copy && !copy.isStored) return undefined;
    return { ...givenToken(input, source), url: primaryURL, ...(copy && { secretRef: copy.secretRef }) };
  }
  const key = podKey(pods, progress);
  if (!key || isForOtherURL(pods.secret(key.secretRef.name), primaryURL)) return undefined;
  return { ...key, url: primaryURL };
}

/** The primary URL is written together with a new token, or later for a token that the spec's Coder has just accepted. */
function generatedSecrets(input: Input, { spec, primaryURL }: CheckedProxy, progress: Progress): Manifest[] {
  const pods = PROXY.pods(input);
  const wanted = givenTokenOf(spec) ? "" : registrationOf(input.parent, spec).secretRef.name;
  const isStale = progress.outcome.state === "current" && isForOtherURL(pods.secret(wanted), primaryURL);
  return keySecrets(pods, wanted, (name) => PROXY.blankSecret(input.parent, name), progress).map(
    (manifest) =>
      manifest.metadata.name === wanted && (progress.issued || isStale)
        ? { ...manifest, stringData: { ...(manifest.stringData as object), [PRIMARY_URL_KEY]: primaryURL } }
        : manifest,
  );
}

export function tokenSecrets(input: Input, checked: CheckedProxy, progress: Progress): Manifest[] {
  const { source, primaryURL = "" } = checked;
  const copy = source?.type === "given" ? copyOf(input, source, primaryURL) : undefined;
  return withCopy(generatedSecrets(input, checked, progress), copy);
}
