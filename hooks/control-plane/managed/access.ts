// Which token dependents get: a person's, the one that the Go operator left, or one that we make.
import { controlPlanesIn } from "../../../src/access/control-plane.ts";
import { checkConsent, lacksConsent, readCredential } from "../../../src/access/credential.ts";
import { attempt, CoderError } from "../../../src/coder/errors.ts";
import type { ExternalResource } from "../../../src/controller/external.ts";
import { condition, ready, reconciling, type Result, stalled } from "../../../src/kube/conditions.ts";
import type { Manifest } from "../../../src/kube/objects.ts";
import { findSecret, type SyncRequest } from "../../../src/kube/protocol.ts";
import { withAnnotations } from "../../../src/kube/restate.ts";
import type { Ledger } from "../../../src/ledger/record.ts";
import { judgeReach, judgeToken } from "../judge.ts";
import { permittedKinds } from "../probe.ts";
import type { Spec } from "../schema.ts";
import { checkTokenSecretName, nameOfTokenSecret, renderTokenSecret, tokenUse } from "../token-secret.ts";
import { type AccessPlan, type OperatorAccess, USABLE } from "./access-plan.ts";
import { connect, type Endpoint, type ManagedCoder } from "./endpoint.ts";
import { isRevocable, planRevocation } from "./revoke.ts";
import { planChain, workingToken } from "./token-chain.ts";
import { follow, INHERITED, inheritedElsewhere, tokenSecrets } from "./token-secrets.ts";

const settled = (access: OperatorAccess): AccessPlan => ({ access: () => access });

function suppliedToken({ parent, related }: SyncRequest, spec: Spec, { url, apiURL }: Endpoint) {
  const ref = spec.operatorAccess?.tokenSecretRef;
  if (!ref) return undefined;
  const use = tokenUse("spec.operatorAccess.tokenSecretRef", ref, [url, apiURL]);
  const source = findSecret(related, parent, ref.name);
  const planes = controlPlanesIn(related, parent.metadata.namespace);
  return {
    ...readCredential(source, use, planes),
    withdrawn: lacksConsent(checkConsent(source, use, planes)),
  };
}

/** The token Secrets, when nothing new is known of their tokens. */
export function standingSecrets(request: SyncRequest, spec: Spec, endpoint: Endpoint): Manifest[] {
  const copyAllowed = suppliedToken(request, spec, endpoint)?.withdrawn === false;
  return tokenSecrets(request).map((secret) => follow(secret, endpoint, { copyAllowed }));
}

/** What can be told without Coder. */
export function checkAccess(request: SyncRequest, spec: Spec, endpoint: Endpoint) {
  if (spec.operatorAccess?.disabled) return { conditions: [] };
  const taken = checkTokenSecretName(request);
  const supplied = suppliedToken(request, spec, endpoint);
  const accepted = ready("CredentialsAccepted", `The token may be sent to ${endpoint.url}.`);
  const conditions = [
    condition(
      "OperatorTokenSecretOwned",
      taken ?? ready("TokenSecretOwned", "No one else has the token Secret's name."),
    ),
    ...(supplied ? [condition("CredentialsReady", supplied.fault ?? accepted)] : []),
  ];
  return { conditions, fault: taken ?? supplied?.fault };
}

/** An earlier Secret stays until the new one is seen to hold the token: it may be the only copy. */
function publish(
  managed: ManagedCoder,
  token: string,
  expiryAdvice: string,
  annotations = {},
): OperatorAccess {
  const { input: request, endpoint, deploymentID } = managed;
  const secretName = nameOfTokenSecret(request.parent);
  const observed = findSecret(request.children, request.parent, secretName);
  const values = { ...endpoint, caBundle: endpoint.caBundle, deploymentID, token };
  const secret = withAnnotations(renderTokenSecret(request.parent, observed, values), annotations);
  const earlier = secret.stringData ? tokenSecrets(request).filter((each) => each !== observed) : [];
  return {
    result: secret.stringData
      ? reconciling("PublishingToken", `Storing the token in Secret ${secretName}.`)
      : USABLE,
    current: { token, secretName, expiryAdvice },
    secrets: [secret, ...earlier.map((each) => follow(each, endpoint))],
  };
}

async function useSupplied(
  managed: ManagedCoder,
  token: string,
  dependents: readonly ExternalResource[],
): Promise<AccessPlan> {
  const result = judgeToken(
    managed.endpoint.apiURL,
    await attempt(permittedKinds(connect(managed, token), dependents)),
  );
  if (result.state !== "Ready")
    return settled({ result, current: result.state === "Stalled" ? "none" : undefined });
  const revocation = await planRevocation(managed, token);
  return {
    ...revocation,
    // The Secret keeps our token until that has revoked the others and itself.
    access: ({ ledger }) =>
      ledger.records.some(revocation.isInHand)
        ? { result: reconciling("RevokingToken", "Revoking the token that was made here.") }
        : publish(managed, token, "Put a new one in its Secret"),
  };
}

async function disableAccess(managed: ManagedCoder): Promise<AccessPlan> {
  return {
    ...(await planRevocation(managed)),
    access: ({ ledger }) =>
      ledger.records.some((each) => isRevocable(each, managed.deploymentID))
        ? { result: reconciling("RevokingToken", "Revoking the operator token."), current: "none" }
        : {
            result: ready("OperatorAccessDisabled", "spec.operatorAccess.disabled is set."),
            current: "none",
            secrets: [],
          },
  };
}

/** For while no pod runs that could revoke them. */
export function pendingRevocation(
  spec: Spec,
  { records }: Ledger,
  deploymentID: string | undefined,
): Result | undefined {
  return spec.operatorAccess?.disabled && records.some((each) => isRevocable(each, deploymentID))
    ? reconciling("RevokingToken", "The operator token is not revoked until Coder runs. Raise spec.replicas.")
    : undefined;
}

/** A chain would overwrite the only copy of a token that nothing here could make again. */
function spareInherited({ input: request, deploymentID }: ManagedCoder): OperatorAccess | undefined {
  const secret = inheritedElsewhere(request, deploymentID);
  if (!secret) return undefined;
  const { namespace, name } = secret.metadata;
  const message =
    `Secret ${name} holds the Go operator's token for another database, and is kept. Point Coder back at that database. ` +
    `To stay on this one and give that token up, set spec.operatorAccess.tokenSecretRef, or run: kubectl -n ${namespace} delete secret ${name}`;
  return { result: stalled("TokenForOtherDatabase", message), current: "none" };
}

async function choose(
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
  return access ? settled(access) : planChain(managed);
}

/** For a Coder that has users, once `checkAccess` has passed. An outage says nothing about the token. */
export async function planAccess(
  managed: ManagedCoder,
  spec: Spec,
  dependents: readonly ExternalResource[],
): Promise<AccessPlan> {
  const plan = await attempt(choose(managed, spec, dependents));
  return plan instanceof CoderError ? settled({ result: judgeReach(managed.endpoint.apiURL, plan) }) : plan;
}
