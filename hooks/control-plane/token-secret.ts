// The child Secret from which dependents take the token.
import { type ControlPlane, TOKEN_LABEL, tokenSecretName } from "../../src/access/control-plane.ts";
import type { ValueUse } from "../../src/access/credential.ts";
import { type Binding, bindingAnnotations, CA_KEY, TOKEN_KEY } from "../../src/access/operator-token.ts";
import { checkSecretName } from "../../src/controller/secret-names.ts";
import type { Result } from "../../src/kube/conditions.ts";
import { type KubeObject, type Manifest, type Secret, secretText } from "../../src/kube/objects.ts";
import type { SyncRequest } from "../../src/kube/protocol.ts";
import { withAnnotations } from "../../src/kube/restate.ts";
import { childIdentity, secretManifest } from "../../src/workload/render.ts";
import { labelsOf } from "./spec.ts";

export const CHILD_TYPES = "secret,serviceaccount,role,rolebinding,service,deployment,ingress";

/** The use of a token that a person made. */
export function tokenUse(
  field: string,
  { name, key }: { name: string; key?: string },
  destinations: string[],
): ValueUse {
  return { field, name, key: key || TOKEN_KEY, destinations, as: "token", form: "token" };
}

export function nameOfTokenSecret(parent: KubeObject): string {
  return tokenSecretName(parent as ControlPlane);
}

export function blankTokenSecret(parent: KubeObject, name = nameOfTokenSecret(parent)): Manifest {
  const labels = { ...labelsOf(parent), [TOKEN_LABEL]: "true" };
  return secretManifest(childIdentity(parent, name, labels));
}

export function checkTokenSecretName(request: SyncRequest): Result | undefined {
  return checkSecretName(request, {
    name: nameOfTokenSecret(request.parent),
    field: "spec.operatorAccess.generatedTokenSecretName",
    reason: "TokenSecretNotOwned",
    labels: labelsOf(request.parent),
    childTypes: CHILD_TYPES,
  });
}

/** Token and binding change in one write. Values are sent only while they differ, which keeps them out of annotations. */
export function renderTokenSecret(
  parent: KubeObject,
  observed: Secret | undefined,
  { token, caBundle, ...binding }: Binding & { token: string; caBundle: string | undefined },
): Manifest {
  const manifest = withAnnotations(blankTokenSecret(parent), bindingAnnotations(binding));
  const holds = secretText(observed, TOKEN_KEY) === token && secretText(observed, CA_KEY) === caBundle;
  return holds ? manifest : { ...manifest, stringData: { [TOKEN_KEY]: token, [CA_KEY]: caBundle ?? "" } };
}
