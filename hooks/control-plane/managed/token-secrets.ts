// The child Secrets that hold an operator token, and where each token came from.
import {
  bindingAnnotations,
  type OperatorToken,
  readOperatorToken,
  TOKEN_KEY,
  WITHDRAWN,
} from "../../../src/access/operator-token.ts";
import { caData, storedCA } from "../../../src/access/stored-ca.ts";
import { SECRETS } from "../../../src/kube/kinds.ts";
import { annotation, type Manifest, type Secret, secretText } from "../../../src/kube/objects.ts";
import { objectsOf, type SyncRequest } from "../../../src/kube/protocol.ts";
import { restate, withAnnotations } from "../../../src/kube/restate.ts";
import { OWNER_ANNOTATION } from "../../../src/ledger/secret.ts";
import type { Endpoint, ManagedCoder } from "./endpoint.ts";
import { findOwnerSecret } from "./owner.ts";

export const INHERITED = { "coder.com/token-source": "coder-k8s" };

/** `made` here, `inherited` from the Go operator, or `copied` from a Secret that the spec names. */
export type TokenOrigin = "made" | "inherited" | "copied";

export function tokenSecrets(request: SyncRequest): Secret[] {
  return objectsOf(request.children, SECRETS).filter((secret) => secret !== findOwnerSecret(request));
}

export function publishedToken(request: SyncRequest): OperatorToken | undefined {
  return tokenSecrets(request).map(readOperatorToken).find(Boolean);
}

function sourceOf(secret: Secret): TokenOrigin {
  if (annotation(secret, OWNER_ANNOTATION)) return "made";
  const bound = annotation(secret, "coder.com/url") !== undefined;
  return bound && !annotation(secret, "coder.com/token-source") ? "copied" : "inherited";
}

/** The Go operator's Secret does not name its database, so its token may go to any. */
function isForDatabase(secret: Secret, deploymentID: string): boolean {
  return (readOperatorToken(secret)?.deploymentID ?? deploymentID) === deploymentID;
}

export function storedTokens({ input, deploymentID }: ManagedCoder, source: TokenOrigin): string[] {
  return tokenSecrets(input)
    .filter((secret) => sourceOf(secret) === source && isForDatabase(secret, deploymentID))
    .flatMap((secret) => secretText(secret, TOKEN_KEY) ?? []);
}

export function inheritedElsewhere({ input, deploymentID }: ManagedCoder): Secret | undefined {
  return tokenSecrets(input).find(
    (each) => sourceOf(each) === "inherited" && !isForDatabase(each, deploymentID),
  );
}

/** Adds where the token may go, in the same write as any new value. */
export function bind(
  manifest: Manifest,
  observed: Secret | undefined,
  { caBundle, ...endpoint }: Endpoint,
  deploymentID: string,
): Manifest {
  const { "coder.com/tls-server-name": _earlier, ...annotations } = manifest.metadata.annotations ?? {};
  const bound = withAnnotations(
    { ...manifest, metadata: { ...manifest.metadata, annotations } },
    bindingAnnotations({ ...endpoint, deploymentID }),
  );
  if (storedCA(observed) === caBundle) return bound;
  return {
    ...bound,
    stringData: { ...(bound.stringData as object | undefined), ...caData(caBundle, observed) },
  };
}

/**
 * Keeps a Secret's token, but moves it to the Service's new URL at once, so that no dependent goes on over plain HTTP
 * while TLS is coming up. A copy of a person's token is withdrawn instead, until it has been checked at the new URL.
 */
export function follow(
  secret: Secret,
  endpoint: Endpoint,
  { copyAllowed = false, manifest = restate(secret) } = {},
): Manifest {
  const operatorToken = readOperatorToken(secret);
  if (!operatorToken) return manifest;
  if (sourceOf(secret) !== "copied") return bind(manifest, secret, endpoint, operatorToken.deploymentID);
  return copyAllowed && operatorToken.apiURL === endpoint.apiURL
    ? manifest
    : withAnnotations(manifest, WITHDRAWN);
}
