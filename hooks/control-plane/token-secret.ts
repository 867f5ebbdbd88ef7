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
  CA_KEY,
  readOperatorToken,
  TOKEN_KEY,
  WITHDRAWN,
} from "../../src/access/operator-token.ts";
import { tokenSources } from "../../src/access/secret-uses.ts";
import { checkSecretName } from "../../src/controller/secret-names.ts";
import { condition, type Condition, ready, reconciling, type Result } from "../../src/kube/conditions.ts";
import { type KubeObject, type Manifest, secretText } from "../../src/kube/objects.ts";
import { allObjects, findSecret, type SyncRequest } from "../../src/kube/protocol.ts";
import { restate, withAnnotations } from "../../src/kube/restate.ts";
import { childIdentity, secretManifest } from "../../src/workload/render.ts";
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
  { token, caBundle, ...binding }: Binding & { token: string; caBundle?: string },
): { secret: Manifest; publishing?: Result } {
  const secret = withAnnotations(blankTokenSecret(parent), bindingAnnotations(binding));
  const { name } = secret.metadata;
  const observed = findSecret(children, parent, name);
  if (secretText(observed, TOKEN_KEY) === token && secretText(observed, CA_KEY) === caBundle)
    return { secret };
  return {
    secret: { ...secret, stringData: { [TOKEN_KEY]: token, [CA_KEY]: caBundle ?? "" } },
    publishing: reconciling("PublishingToken", `Storing the token in Secret ${name}.`),
  };
}

/** The person's Secret with the token. It is read without the schema, since consent applies to an invalid spec too. */
export function tokenSourceName(parent: KubeObject): string {
  return tokenSources(parent as ControlPlane).find((name) => typeof name === "string") ?? "";
}

/**
 * Restates the children, but marks a copied token as unusable if its source Secret no longer allows its URLs.
 * A missing source withdraws nothing: deleting a namespace removes it first, and the keys must still be revoked.
 */
export function restateWithConsent({ parent, children, related }: SyncRequest): Manifest[] {
  const name = tokenSourceName(parent);
  const source = findSecret(related, parent, name);
  const planes = controlPlanesIn(related, parent.metadata.namespace);
  return allObjects(children).map((child) => {
    const operatorToken = source && readOperatorToken(child);
    if (!operatorToken) return restate(child);
    const destinations = [operatorToken.url, operatorToken.apiURL];
    const consent = checkConsent(
      source,
      { field: "tokenSecretRef", name, destinations, as: "token" },
      planes,
    );
    return lacksConsent(consent) ? withAnnotations(restate(child), WITHDRAWN) : restate(child);
  });
}
