// The calls to a Coder whose pods are up: before the ledger, its first user and its token; after it, licence and entitlements.
import { TOKEN_KEY } from "../../../src/access/operator-token.ts";
import { buildInfo } from "../../../src/coder/api.ts";
import { attempt, CoderError } from "../../../src/coder/errors.ts";
import type { ExternalResource } from "../../../src/controller/external.ts";
import type { Input, Ownership } from "../../../src/controller/kind.ts";
import { type Condition, firstUnready, type Result } from "../../../src/kube/conditions.ts";
import { getEntitlements, hasFirstUser, tokenID } from "../api.ts";
import { expiryConditions, judgeReach, judgeToken, licenseFacts } from "../judge.ts";
import { probe, probedFacts } from "../probe.ts";
import type { Status } from "../schema.ts";
import { planAccess } from "./access.ts";
import type { AccessPlan, OperatorAccess } from "./access-plan.ts";
import { connect, type ManagedCoder } from "./endpoint.ts";
import { applyLicense } from "./license.ts";
import { ensureFirstUser, type FirstUser } from "./owner.ts";
import type { CheckedPlane, ManagedState } from "./reconciler.ts";
import { NO_ACCESS } from "./status.ts";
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
  // `planAccess` reuses the test of our token. On a slow Coder, a sync that must sign in needs the time that this saves.
  const [firstUser] = await Promise.all([
    ensureFirstUser(managed, !disabled),
    accessFault ?? attempt(workingToken(managed, "made")),
  ]);
  const plan =
    accessFault || !(firstUser.exists || disabled) ? undefined : await planAccess(managed, spec, dependents);
  return {
    ...plan?.ownership,
    reach: judgeReach(endpoint.apiURL, undefined),
    managed,
    version: build.version,
    firstUser,
    plan,
  };
}

async function withoutToken(
  managed: ManagedCoder,
  known: Status,
  access: OperatorAccess | undefined,
): Promise<Findings> {
  const entitlements = await attempt(getEntitlements(connect(managed)));
  const facts = { ...known, ...licenseFacts(entitlements, known, managed.input.context.now) };
  if (access?.current !== "none") return { facts, access };
  return {
    access,
    facts: {
      ...facts,
      ...NO_ACCESS,
      ...(access.secrets?.length === 0 && { operatorTokenSecretRef: undefined }),
    },
  };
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
  return {
    facts: probedFacts(facts, answers, now),
    access: {
      ...access,
      result:
        firstUnready(access.result, judgeToken(endpoint.apiURL, answers.permittedKinds)) ?? access.result,
    },
    license,
    conditions: answers.token instanceof CoderError ? [] : expiryConditions(answers.token, now, expiryAdvice),
  };
}
