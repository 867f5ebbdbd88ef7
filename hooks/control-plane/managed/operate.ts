// The calls to a Coder whose pods are up: before the ledger, its first user and its token; after it, licence and entitlements.
import { TOKEN_KEY } from "../../../src/access/operator-token.ts";
import { buildInfo } from "../../../src/coder/api.ts";
import { attempt, CoderError } from "../../../src/coder/errors.ts";
import type { ExternalResource } from "../../../src/controller/external.ts";
import type { Input, Ownership } from "../../../src/controller/kind.ts";
import { type Condition, firstUnready, type Result } from "../../../src/kube/conditions.ts";
import { getEntitlements, hasFirstUser, tokenID } from "../api.ts";
import { expiryConditions, judgeReach, judgeToken, probe, probedFacts, withEntitlements } from "../probe.ts";
import type { Status } from "../schema.ts";
import { type AccessPlan, fixedAccess, type OperatorAccess, planAccess } from "./access.ts";
import { connect, type ManagedCoder } from "./endpoint.ts";
import { applyLicense } from "./license.ts";
import { ensureFirstUser, type FirstUser } from "./owner.ts";
import type { CheckedPlane, ManagedState } from "./reconciler.ts";
import { workingToken } from "./token-chain.ts";

/** What was found out before the ledger ran. It is empty if Coder was not asked. */
export interface Contact extends Ownership {
  reach?: Result;
  managed?: ManagedCoder;
  version?: string;
  firstUser?: FirstUser;
  plan?: AccessPlan;
}

/** What was found out after it. */
export interface Findings {
  facts: Status;
  access?: OperatorAccess;
  license?: Result;
  conditions?: Condition[];
}

/** Clears these status fields when dependents have no token. */
export const NO_ACCESS: Status = {
  operatorAccessReady: undefined,
  operatorTokenID: undefined,
  tokenExpiresAt: undefined,
  permittedKinds: undefined,
};

/** Our own Service leads straight to Coder, so the usual advice to give another URL would not help. */
const REDIRECT_ADVICE =
  "If it redirects, turn off CODER_REDIRECT_TO_ACCESS_URL, or redirectToAccessURL in its configuration file.";

/** With `accessFault`, no token is used or made. The first user still is made, since that keeps strangers out. */
export async function makeContact(
  input: Input,
  { spec, endpoint, accessFault }: CheckedPlane,
  dependents: readonly ExternalResource[],
): Promise<Contact> {
  const coder = connect({ input, endpoint });
  // The call remembers the second answer for `ensureFirstUser`. Asking both at once leaves time for a sign-in.
  const [build] = await Promise.all([attempt(buildInfo(coder)), attempt(hasFirstUser(coder))]);
  if (build instanceof CoderError) return { reach: judgeReach(endpoint.apiURL, build, REDIRECT_ADVICE) };
  const managed = { input, endpoint, deploymentID: build.deployment_id };
  const disabled = spec.operatorAccess?.disabled === true;
  // The token is tested early, and `planAccess` reuses the answer. That leaves time to sign in to a slow Coder.
  const [firstUser] = await Promise.all([
    ensureFirstUser(managed, !disabled),
    accessFault ?? attempt(workingToken(managed, "made")),
  ]);
  const wantsAccess = !accessFault && (firstUser.exists || disabled);
  // An outage says nothing about the token, so dependents keep the one that they have.
  const planned = wantsAccess ? await attempt(planAccess(managed, spec, dependents)) : undefined;
  const plan =
    planned instanceof CoderError ? fixedAccess({ result: judgeReach(endpoint.apiURL, planned) }) : planned;
  const reach = judgeReach(endpoint.apiURL, undefined);
  return { ...plan?.ownership, reach, managed, version: build.version, firstUser, plan };
}

async function withoutToken(
  managed: ManagedCoder,
  known: Status,
  access?: OperatorAccess,
): Promise<Findings> {
  const entitlements = await attempt(getEntitlements(connect(managed)));
  const facts = withEntitlements(known, entitlements, managed.input.context.now);
  if (access?.current !== "none") return { facts, access };
  const unpublished = access.secrets?.length === 0 && { operatorTokenSecretRef: undefined };
  return { access, facts: { ...facts, ...NO_ACCESS, ...unpublished } };
}

export async function operate(
  { input, checked: { spec, known: before }, ownership: contact, owned }: ManagedState,
  dependents: readonly ExternalResource[],
): Promise<Findings> {
  const { managed, plan, version = "" } = contact;
  if (!managed) return { facts: before };
  const { deploymentID, endpoint } = managed;
  const moved = (before.deploymentID ?? deploymentID) !== deploymentID;
  const known = { ...before, ...(moved && NO_ACCESS), deploymentID, coderVersion: version.slice(0, 128) };
  const access = plan?.access(owned);
  if (typeof access?.current !== "object") return withoutToken(managed, known, access);

  const { token, secretName, expiryAdvice } = access.current;
  const coder = connect(managed, token);
  // The licence goes first, so that the entitlements already show it.
  const licensing = await applyLicense(input, spec, coder);
  const facts: Status = {
    ...known,
    ...licensing?.facts,
    operatorAccessReady: true,
    operatorTokenID: tokenID(token),
    operatorTokenSecretRef: { name: secretName, key: TOKEN_KEY },
  };
  const license = licensing?.result;
  const answers = await probe(coder, token, dependents);
  if (answers instanceof CoderError || answers.build.deployment_id !== deploymentID)
    return { facts, access, license };
  const { now } = input.context;
  const result = firstUnready(access.result, judgeToken(endpoint.apiURL, answers.permittedKinds));
  return {
    facts: probedFacts(facts, answers, now),
    access: { ...access, result: result ?? access.result },
    license,
    conditions: expiryConditions(answers.token, now, expiryAdvice),
  };
}
