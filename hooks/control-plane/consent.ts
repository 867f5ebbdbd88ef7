// A token that was copied from a person's Secret goes only where that Secret still allows.
import { type ControlPlane, controlPlanesIn } from "../../src/access/control-plane.ts";
import { checkConsent, lacksConsent } from "../../src/access/credential.ts";
import { readOperatorToken, WITHDRAWN } from "../../src/access/operator-token.ts";
import { tokenSources } from "../../src/access/secret-uses.ts";
import type { KubeObject, Manifest } from "../../src/kube/objects.ts";
import { allObjects, findSecret, type SyncRequest } from "../../src/kube/protocol.ts";
import { restate, withAnnotations } from "../../src/kube/restate.ts";

/** Read without the schema: consent counts while the spec fails its checks too. */
export function tokenSourceName(parent: KubeObject): string {
  return tokenSources(parent as ControlPlane).find((name) => typeof name === "string") ?? "";
}

/**
 * The children as they are, except that a token whose owner has withdrawn consent may go nowhere. A source that is
 * merely gone withdraws nothing: deleting a namespace removes it first, and the keys must still be revoked.
 */
export function restateWithConsent({ parent, children, related }: SyncRequest): Manifest[] {
  const name = tokenSourceName(parent);
  const source = findSecret(related, parent, name);
  const planes = controlPlanesIn(related, parent.metadata.namespace);
  return allObjects(children).map((child) => {
    const operatorToken = source && readOperatorToken(child);
    const use =
      operatorToken &&
      ({
        field: "tokenSecretRef",
        name,
        destinations: [operatorToken.url, operatorToken.apiURL],
        as: "token",
      } as const);
    const withdrawn = use && lacksConsent(checkConsent(source, use, planes));
    return withdrawn ? withAnnotations(restate(child), WITHDRAWN) : restate(child);
  });
}
