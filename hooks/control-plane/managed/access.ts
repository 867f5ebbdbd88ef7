// Which token dependents get: a person's, the one that the Go operator left, or one that we make.
import { controlPlanesIn } from "../../../src/access/control-plane.ts";
import { checkConsent, lacksConsent, readCredential } from "../../../src/access/credential.ts";
import { attempt, CoderError } from "../../../src/coder/errors.ts";
import {
  ready,
  reconciling,
  type Report,
  report,
  stalled,
  type Verdict,
} from "../../../src/kube/conditions.ts";
import type { Manifest } from "../../../src/kube/objects.ts";
import { findSecret, type SyncRequest } from "../../../src/kube/protocol.ts";
import { withAnnotations } from "../../../src/kube/restate.ts";
import type { Ledger } from "../../../src/ledger/record.ts";
import { judgeReach, judgeToken } from "../judge.ts";
import { permittedKinds } from "../probe.ts";
import type { Spec } from "../schema.ts";
import { checkTokenSecretName, nameOfTokenSecret, renderTokenSecret, tokenUse } from "../token-secret.ts";
import { connect, type Endpoint, type Visit } from "./endpoint.ts";
import { isRevocable, revokeTokens } from "./revoke.ts";
import type { SignIn } from "./schema.ts";
import { keepChain, workingToken } from "./token-chain.ts";
import { follow, INHERITED, inheritedElsewhere, tokenSecrets } from "./token-secrets.ts";

/** What is left out stays as it is. */
export interface OperatorAccess {
  verdict: Verdict;
  /** `none` takes access away. */
  current?: { token: string; secretName: string; expiryAdvice: string } | "none";
  secrets?: Manifest[];
  tokens?: { ledger: Ledger; signIn?: SignIn | undefined; recheckMs?: number | undefined };
  reports?: Report[];
}

const USABLE = ready("OperatorAccessReady", "Dependents may use the token.");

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
  if (spec.operatorAccess?.disabled) return { reports: [] };
  const taken = checkTokenSecretName(request);
  const supplied = suppliedToken(request, spec, endpoint);
  const accepted = ready("CredentialsAccepted", `The token may be sent to ${endpoint.url}.`);
  const reports = [
    report(
      "OperatorTokenSecretOwned",
      taken ?? ready("TokenSecretOwned", "No one else has the token Secret's name."),
    ),
    ...(supplied ? [report("CredentialsReady", supplied.fault ?? accepted)] : []),
  ];
  return { reports, fault: taken ?? supplied?.fault };
}

/** An earlier Secret stays until the new one is seen to hold the token: it may be the only copy. */
function publish(visit: Visit, token: string, expiryAdvice: string, annotations = {}): OperatorAccess {
  const { request, endpoint, deploymentID } = visit;
  const secretName = nameOfTokenSecret(request.parent);
  const observed = findSecret(request.children, request.parent, secretName);
  const values = { ...endpoint, caBundle: endpoint.caBundle, deploymentID, token };
  const secret = withAnnotations(renderTokenSecret(request.parent, observed, values), annotations);
  const earlier = secret.stringData ? tokenSecrets(request).filter((each) => each !== observed) : [];
  return {
    verdict: secret.stringData
      ? reconciling("PublishingToken", `Storing the token in Secret ${secretName}.`)
      : USABLE,
    current: { token, secretName, expiryAdvice },
    secrets: [secret, ...earlier.map((each) => follow(each, endpoint))],
  };
}

async function useSupplied(visit: Visit, token: string): Promise<OperatorAccess> {
  const verdict = judgeToken(visit.endpoint.apiURL, await attempt(permittedKinds(connect(visit, token))));
  if (verdict.state !== "Ready")
    return { verdict, current: verdict.state === "Stalled" ? "none" : undefined };
  const tokens = await revokeTokens(visit, token);
  if (tokens.holdsToken)
    return { verdict: reconciling("RevokingToken", "Revoking the token that was made here."), tokens };
  return { ...publish(visit, token, "Put a new one in its Secret"), tokens };
}

async function useChain(visit: Visit): Promise<OperatorAccess> {
  const { current, verdict, secrets, ...tokens } = await keepChain(visit);
  if (!current) return { verdict, current: "none", secrets, tokens };
  // A renewal that is under way, or failing, takes nothing from dependents.
  const expiryAdvice = "See the condition TokenRenewed for why it has no successor";
  return {
    verdict: USABLE,
    current: { ...current, expiryAdvice },
    secrets,
    tokens,
    reports: [report("TokenRenewed", verdict)],
  };
}

async function disable(visit: Visit): Promise<OperatorAccess> {
  const tokens = await revokeTokens(visit);
  return tokens.ledger.records.some((each) => isRevocable(each, visit.deploymentID))
    ? { verdict: reconciling("RevokingToken", "Revoking the operator token."), current: "none", tokens }
    : {
        verdict: ready("OperatorAccessDisabled", "spec.operatorAccess.disabled is set."),
        current: "none",
        secrets: [],
        tokens,
      };
}

/** For while no pod runs that could revoke them. */
export function pendingRevocation(
  spec: Spec,
  { records }: Ledger,
  deploymentID: string | undefined,
): Verdict | undefined {
  return spec.operatorAccess?.disabled && records.some((each) => isRevocable(each, deploymentID))
    ? reconciling("RevokingToken", "The operator token is not revoked until Coder runs. Raise spec.replicas.")
    : undefined;
}

/** A chain would overwrite the only copy of a token that nothing here could make again. */
function spareInherited({ request, deploymentID }: Visit): OperatorAccess | undefined {
  const secret = inheritedElsewhere(request, deploymentID);
  if (!secret) return undefined;
  const { namespace, name } = secret.metadata;
  const message =
    `Secret ${name} holds the Go operator's token for another database, and is kept. Point Coder back at that database. ` +
    `To stay on this one and give that token up, set spec.operatorAccess.tokenSecretRef, or run: kubectl -n ${namespace} delete secret ${name}`;
  return { verdict: stalled("TokenForOtherDatabase", message), current: "none" };
}

async function choose(visit: Visit, spec: Spec): Promise<OperatorAccess> {
  if (spec.operatorAccess?.disabled) return disable(visit);
  const supplied = suppliedToken(visit.request, spec, visit.endpoint)?.value;
  if (supplied) return useSupplied(visit, supplied);
  const inherited = await workingToken(visit, "inherited");
  if (!inherited) return spareInherited(visit) ?? useChain(visit);
  const advice =
    "The Go operator made it, so it is not renewed. Name a new one in spec.operatorAccess.tokenSecretRef";
  return publish(visit, inherited.value, advice, INHERITED);
}

/** For a Coder that has users, once `checkAccess` has passed. An outage says nothing about the token. */
export async function provideAccess(visit: Visit, spec: Spec): Promise<OperatorAccess> {
  const access = await attempt(choose(visit, spec));
  return access instanceof CoderError ? { verdict: judgeReach(visit.endpoint.apiURL, access) } : access;
}
