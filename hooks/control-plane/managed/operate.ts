// The dealings with a Coder whose pods are up: first user, token, licence, entitlements.
import { TOKEN_KEY } from "../../../src/access/grant.ts";
import { attempt, CoderError } from "../../../src/coder/errors.ts";
import { firstUnready, type Report, report, type Verdict } from "../../../src/kube/conditions.ts";
import { probedFacts } from "../external.ts";
import { expiryReports, judgeReach, judgeToken, licenseFacts } from "../judge.ts";
import { probe } from "../probe.ts";
import type { Spec, Status } from "../schema.ts";
import { type OperatorAccess, provideAccess } from "./access.ts";
import { connect, type Visit } from "./endpoint.ts";
import { applyLicense, type Licensing } from "./license.ts";
import { ensureFirstUser, type FirstUser } from "./owner.ts";
import { tokenID } from "./session.ts";
import { NO_ACCESS } from "./status.ts";

export interface Operation {
  facts: Status;
  /** Undefined if Coder was not asked. */
  reach?: Verdict;
  firstUser?: FirstUser;
  access?: OperatorAccess;
  licensing?: Licensing | undefined;
  reports?: Report[];
}

async function withoutToken(
  visit: Visit,
  known: Status,
  access: OperatorAccess | undefined,
): Promise<Status> {
  const entitlements = await attempt(connect(visit).entitlements());
  const facts = { ...known, ...licenseFacts(entitlements, known, visit.context.now) };
  if (access?.current !== "none") return facts;
  return {
    ...facts,
    ...NO_ACCESS,
    ...(access.secrets?.length === 0 && { operatorTokenSecretRef: undefined }),
  };
}

async function withToken(
  visit: Visit,
  spec: Spec,
  known: Status,
  access: OperatorAccess,
): Promise<Operation> {
  const { request, context, endpoint } = visit;
  if (typeof access.current !== "object") return { facts: await withoutToken(visit, known, access), access };
  const { token, secretName, expiryAdvice } = access.current;
  const coder = connect(visit, token);
  // First, so that the entitlements already show it.
  const licensing = await applyLicense(request, spec, coder, context);
  const facts: Status = {
    ...known,
    ...licensing?.facts,
    operatorAccessReady: true,
    operatorTokenID: tokenID(token),
    operatorTokenSecretRef: { name: secretName, key: TOKEN_KEY },
  };
  const answers = await probe(coder, token);
  if (answers instanceof CoderError || answers.build.deployment_id !== visit.deploymentID)
    return { facts, access, licensing };
  const verdict = firstUnready(access.verdict, judgeToken(endpoint.apiURL, answers.permittedKinds));
  return {
    facts: probedFacts(facts, answers, context.now),
    access: { ...access, verdict: verdict ?? access.verdict },
    licensing,
    reports:
      answers.token instanceof CoderError ? [] : expiryReports(answers.token, context.now, expiryAdvice),
  };
}

/** With `accessFault`, no token is used or made. The first user still is, since that keeps strangers out. */
export async function operate(
  place: Omit<Visit, "deploymentID">,
  spec: Spec,
  known: Status,
  accessFault: Verdict | undefined,
): Promise<Operation> {
  const build = await attempt(connect(place).buildInfo());
  const reach = judgeReach(place.endpoint.apiURL, build instanceof CoderError ? build : undefined);
  if (build instanceof CoderError) return { facts: known, reach };

  const deploymentID = build.deployment_id;
  const visit = { ...place, deploymentID };
  const moved = (known.deploymentID ?? deploymentID) !== deploymentID;
  const facts = {
    ...known,
    ...(moved && NO_ACCESS),
    deploymentID,
    coderVersion: build.version.slice(0, 128),
  };
  const disabled = spec.operatorAccess?.disabled === true;
  const firstUser = await ensureFirstUser(visit, !disabled);
  if (accessFault || !(firstUser.exists || disabled))
    return { facts: await withoutToken(visit, facts, undefined), reach, firstUser };
  return { ...(await withToken(visit, spec, facts, await provideAccess(visit, spec))), reach, firstUser };
}

export function operationReports({ reach, firstUser, access, reports = [] }: Operation): Report[] {
  return [
    ...(reach ? [report("CoderReachable", reach)] : []),
    ...(firstUser ? [report("FirstUserReady", firstUser.verdict)] : []),
    ...(access ? [accessReport(access.verdict), ...(access.reports ?? [])] : []),
    ...reports,
  ];
}

function accessReport(verdict: Verdict): Report {
  const said = report("OperatorAccessReady", verdict);
  return verdict.reason === "OperatorAccessDisabled" ? { ...said, status: "False" } : said;
}
