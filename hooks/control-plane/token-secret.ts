// The child Secret from which dependents take the token, and which says where the token may go.
import {
  type ControlPlane,
  controlPlanesIn,
  TOKEN_LABEL,
  tokenSecretName,
} from "../../src/access/control-plane.ts";
import { checkConsent, lacksConsent, type ValueUse } from "../../src/access/credential.ts";
import {
  type Binding,
  bindingAnnotations,
  readOperatorToken,
  TOKEN_KEY,
  WITHDRAWN,
} from "../../src/access/operator-token.ts";
import { tokenSources } from "../../src/access/secret-uses.ts";
import { caData, storedCA } from "../../src/access/stored-ca.ts";
import { checkSecretName } from "../../src/controller/secret-names.ts";
import { condition, type Condition, ready, reconciling, type Result } from "../../src/kube/conditions.ts";
import { type KubeObject, type Manifest, secretText } from "../../src/kube/objects.ts";
import { allObjects, findSecret, type SyncRequest } from "../../src/kube/protocol.ts";
import { restate, withAnnotations } from "../../src/kube/restate.ts";
import { childIdentity, secretManifest } from "../../src/workload/render.ts";
import { headerChanges, type Headers, HEADERS_FIELD, versionHeaders } from "./headers.ts";
import type { Status } from "./schema.ts";
import { labelsOf } from "./spec.ts";

const CHILD_TYPES = "secret,serviceaccount,role,rolebinding,service,deployment,ingress";

/** The use of a token that a person made. */
export function tokenUse(
  field: string,
  ref: { name: string; key?: string },
  destinations: string[],
): ValueUse {
  return { field, name: ref.name, key: ref.key || TOKEN_KEY, destinations, as: "token", form: "token" };
}

export function credentialsCondition(url: string, fault: Result | undefined): Condition {
  return condition(
    "CredentialsReady",
    fault ?? ready("CredentialsAccepted", `The token may be sent to ${url}.`),
  );
}

export function nameOfTokenSecret(parent: KubeObject): string {
  return tokenSecretName(parent as ControlPlane);
}

export function blankTokenSecret(parent: KubeObject, name = nameOfTokenSecret(parent)): Manifest {
  const labels = { ...labelsOf(parent), [TOKEN_LABEL]: "true" };
  return secretManifest(childIdentity(parent, name, labels));
}

export function checkOwnSecretName(request: SyncRequest, name: string, field: string, reason: string) {
  const labels = labelsOf(request.parent);
  return checkSecretName(request, { name, field, reason, labels, childTypes: CHILD_TYPES });
}

export function checkTokenSecretName(request: SyncRequest): Result | undefined {
  const field = "spec.operatorAccess.generatedTokenSecretName";
  return checkOwnSecretName(request, nameOfTokenSecret(request.parent), field, "TokenSecretNotOwned");
}

/** Token and binding change in one write. Values are sent only while they differ, which keeps them out of annotations. */
export function renderTokenSecret(
  { parent, children }: SyncRequest,
  {
    token,
    caBundle,
    headers = {},
    ...binding
  }: Binding & { token: string; caBundle?: string; headers?: Headers },
): { secret: Manifest; publishing?: Result; publishedHeaders: Status["headers"] } {
  const bound = withAnnotations(blankTokenSecret(parent), bindingAnnotations(binding));
  const { name } = bound.metadata;
  const observed = findSecret(children, parent, name);
  const { secret, published: publishedHeaders } = versionHeaders(bound, observed, binding.url, headers);
  const headerData = headerChanges(observed, binding.url, headers);
  const isStored = secretText(observed, TOKEN_KEY) === token && storedCA(observed) === caBundle;
  if (isStored && Object.keys(headerData).length === 0) return { secret, publishedHeaders };
  return {
    secret: { ...secret, stringData: { [TOKEN_KEY]: token, ...caData(caBundle, observed), ...headerData } },
    publishing: reconciling("PublishingToken", `Storing the token in Secret ${name}.`),
    publishedHeaders,
  };
}

/** The person's Secret with the token. It is read without the schema, since consent applies to an invalid spec too. */
export function tokenSourceName(parent: KubeObject): string {
  return tokenSources(parent as ControlPlane).find((name) => typeof name === "string") ?? "";
}

/** The person's Secret with the headers for a gateway, read in the same way. */
export function headersSourceName(parent: KubeObject): string {
  const name = (parent as ControlPlane).spec?.external?.headersSecretRef?.name;
  return typeof name === "string" ? name : "";
}

/**
 * Restates the children, but marks a copied token as unusable if its source Secret, or that of its headers, no longer
 * allows its URLs. A missing source withdraws nothing: deleting a namespace removes it first, and the keys must still be revoked.
 */
export function restateWithConsent({ parent, children, related }: SyncRequest): Manifest[] {
  const planes = controlPlanesIn(related, parent.metadata.namespace);
  const tokenSource = { field: "tokenSecretRef", name: tokenSourceName(parent), as: "token" as const };
  const headersSource = { field: HEADERS_FIELD, name: headersSourceName(parent) };
  const isWithdrawn = (use: typeof headersSource, { url, apiURL }: Binding) => {
    const source = findSecret(related, parent, use.name);
    return source && lacksConsent(checkConsent(source, { ...use, destinations: [url, apiURL] }, planes));
  };
  return allObjects(children).map((child) => {
    const operatorToken = readOperatorToken(child);
    if (!operatorToken) return restate(child);
    const withdrawn = withAnnotations(restate(child), WITHDRAWN);
    if (!isWithdrawn(headersSource, operatorToken))
      return isWithdrawn(tokenSource, operatorToken) ? withdrawn : restate(child);
    // Pods read the copy of the headers whatever the annotation says, so it is emptied.
    const stringData = headerChanges(child, operatorToken.url, {});
    return Object.keys(stringData).length > 0 ? { ...withdrawn, stringData } : withdrawn;
  });
}
