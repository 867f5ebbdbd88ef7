// Which token dependents get: a person's, the one that the Go operator left, or one that we make.
import { controlPlanesIn } from "../../../src/access/control-plane.ts";
import { checkConsent, lacksConsent, readCredential } from "../../../src/access/credential.ts";
import { attempt } from "../../../src/coder/errors.ts";
import type { ExternalResource } from "../../../src/controller/external.ts";
import type { Owned, Ownership } from "../../../src/controller/kind.ts";
import { condition, ready, reconciling, type Result, stalled } from "../../../src/kube/conditions.ts";
import type { Manifest } from "../../../src/kube/objects.ts";
import { findSecret, type SyncRequest } from "../../../src/kube/protocol.ts";
import { withAnnotations } from "../../../src/kube/restate.ts";
import { judgeToken, permittedKinds } from "../probe.ts";
import type { Spec } from "../schema.ts";
import { checkTokenSecretName, credentialsCondition, renderTokenSecret, tokenUse } from "../token-secret.ts";
import { connect, type Endpoint, type ManagedCoder } from "./endpoint.ts";
import { isRevocable, planRevocation } from "./revoke.ts";
import type { SignIn } from "./schema.ts";
import { planChain, USABLE, workingToken } from "./token-chain.ts";
import { follow, INHERITED, inheritedElsewhere, tokenSecrets } from "./token-secrets.ts";

export interface OperatorAccess {
  result: Result;
  /** The token that dependents get. `none` takes access away, and without this it stays as it is. */
  current?: { token: string; secretName: string; expiryAdvice: string } | "none";
  /** Without this, the token Secrets stay as they are. */
  secrets?: Manifest[];
  /** The state of the renewal of a token that we made. */
  renewal?: Result;
  requeueAfterMs?: (number | undefined)[];
}

/** What the ledger is to do about the tokens that we make, and what access follows from that. */
export interface AccessPlan {
  ownership?: Ownership;
  /** The status field, once the ledger has run. Without this, it stays as it is. */
  signIn?(): SignIn | undefined;
  access(owned: Owned): OperatorAccess;
}

export const fixedAccess = (access: OperatorAccess): AccessPlan => ({ access: () => access });

function suppliedToken({ parent, related }: SyncRequest, spec: Spec, { url, apiURL }: Endpoint) {
  const ref = spec.operatorAccess?.tokenSecretRef;
  if (!ref) return undefined;
  const use = tokenUse("spec.operatorAccess.tokenSecretRef", ref, [url, apiURL]);
  const source = findSecret(related, parent, ref.name);
  const planes = controlPlanesIn(related, parent.metadata.namespace);
  const withdrawn = lacksConsent(checkConsent(source, use, planes));
  return { ...readCredential(source, use, planes), withdrawn };
}

/** The token Secrets, when nothing new is known of their tokens. */
export function restateTokenSecrets(request: SyncRequest, spec: Spec, endpoint: Endpoint): Manifest[] {
  const copyAllowed = suppliedToken(request, spec, endpoint)?.withdrawn === false;
  return tokenSecrets(request).map((secret) => follow(secret, endpoint, { copyAllowed }));
}

/** The checks that need no call to Coder. */
export function checkAccess(request: SyncRequest, spec: Spec, endpoint: Endpoint) {
  if (spec.operatorAccess?.disabled) return { conditions: [] };
  const taken = checkTokenSecretName(request);
  const supplied = suppliedToken(request, spec, endpoint);
  const owned = ready("TokenSecretOwned", "No one else has the token Secret's name.");
  const conditions = [condition("OperatorTokenSecretOwned", taken ?? owned)];
  if (supplied) conditions.push(credentialsCondition(endpoint.url, supplied.fault));
  return { conditions, fault: taken ?? supplied?.fault };
}

/** An earlier Secret stays until the new one is seen to hold the token: it may be the only copy. */
function publish(managed: ManagedCoder, token: string, advice: string, annotations = {}): OperatorAccess {
  const { input, endpoint, deploymentID } = managed;
  const { secret, publishing } = renderTokenSecret(input, { ...endpoint, deploymentID, token });
  const secretName = secret.metadata.name;
  const earlier = publishing
    ? tokenSecrets(input).filter(({ metadata }) => metadata.name !== secretName)
    : [];
  return {
    result: publishing ?? USABLE,
    current: { token, secretName, expiryAdvice: advice },
    secrets: [withAnnotations(secret, annotations), ...earlier.map((each) => follow(each, endpoint))],
  };
}

async function useSupplied(
  managed: ManagedCoder,
  token: string,
  dependents: readonly ExternalResource[],
): Promise<AccessPlan> {
  const kinds = await attempt(permittedKinds(connect(managed, token), dependents));
  const result = judgeToken(managed.endpoint.apiURL, kinds);
  if (result.state !== "Ready")
    return fixedAccess({ result, current: result.state === "Stalled" ? "none" : undefined });
  const revocation = await planRevocation(managed, token);
  return {
    ...revocation,
    // The Secret keeps our token until that has revoked the others and itself.
    access: ({ ledger }) =>
      ledger.records.some(revocation.isCurrent)
        ? { result: reconciling("RevokingToken", "Revoking the token that was made here.") }
        : publish(managed, token, "Put a new one in its Secret"),
  };
}

async function disableAccess(managed: ManagedCoder): Promise<AccessPlan> {
  const revoking = reconciling("RevokingToken", "Revoking the operator token.");
  const disabled = ready("OperatorAccessDisabled", "spec.operatorAccess.disabled is set.");
  return {
    ...(await planRevocation(managed)),
    access: ({ ledger }) =>
      ledger.records.some((each) => isRevocable(each, managed.deploymentID))
        ? { result: revoking, current: "none" }
        : { result: disabled, current: "none", secrets: [] },
  };
}

/** A new token of ours would overwrite the only copy of the Go operator's, which we could not make again. */
function spareInherited(managed: ManagedCoder): OperatorAccess | undefined {
  const secret = inheritedElsewhere(managed);
  if (!secret) return undefined;
  const { namespace, name } = secret.metadata;
  const message =
    `Secret ${name} holds the Go operator's token for another database, and is kept. Point Coder back at that database. ` +
    `To stay on this one and give that token up, set spec.operatorAccess.tokenSecretRef, or run: kubectl -n ${namespace} delete secret ${name}`;
  return { result: stalled("TokenForOtherDatabase", message), current: "none" };
}

/** For a Coder that has users, once `checkAccess` has passed. Rejects if Coder cannot say whether a token works. */
export async function planAccess(
  managed: ManagedCoder,
  spec: Spec,
  dependents: readonly ExternalResource[],
): Promise<AccessPlan> {
  if (spec.operatorAccess?.disabled) return disableAccess(managed);
  const supplied = suppliedToken(managed.input, spec, managed.endpoint)?.value;
  if (supplied) return useSupplied(managed, supplied, dependents);
  const inherited = await workingToken(managed, "inherited");
  const advice =
    "The Go operator made it, so it is not renewed. Name a new one in spec.operatorAccess.tokenSecretRef";
  const access = inherited ? publish(managed, inherited.value, advice, INHERITED) : spareInherited(managed);
  return access ? fixedAccess(access) : planChain(managed);
}
