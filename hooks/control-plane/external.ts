// A Coder that already runs: checks the user's token there, and only then hands it to dependents.
import { controlPlanesIn } from "../../src/access/control-plane.ts";
import { readCredential } from "../../src/access/credential.ts";
import { TOKEN_KEY } from "../../src/access/grant.ts";
import { canonicalURL } from "../../src/access/origins.ts";
import { CoderError } from "../../src/coder/errors.ts";
import {
  conclude,
  ready,
  reconciling,
  type Report,
  report,
  type Verdict,
} from "../../src/kube/conditions.ts";
import { timestamp } from "../../src/kube/objects.ts";
import { findSecret, resyncAfter, type SyncRequest, type SyncResponse } from "../../src/kube/protocol.ts";
import { storeLedger } from "../../src/owner/owning-kind.ts";
import { keptReports } from "../../src/owner/reports.ts";
import type { HookContext } from "../../src/service/hook.ts";
import { readCABundle } from "./ca-bundle.ts";
import { restateWithConsent } from "./consent.ts";
import { expiryReports, judgeReach, judgeToken, licenseFacts, licenseReports } from "./judge.ts";
import { keepOwnerSecret } from "./managed/owner.ts";
import { operatorTokens } from "./managed/token-adapter.ts";
import { unrevokedTokens } from "./managed/unrevoked.ts";
import { probe, type Probe } from "./probe.ts";
import type { External, Status } from "./schema.ts";
import { parseStatus } from "./spec.ts";
import { checkTokenSecretName, nameOfTokenSecret, renderTokenSecret, tokenUse } from "./token-secret.ts";

export const PROBE_EVERY_MS = 30_000;

/** What status already says stands for as long as the URL does. */
function knownFacts(observed: Status, url: string, now: number): Status {
  const before = observed.url === url ? observed : {};
  const { deploymentID, coderVersion, caBundle, operatorAccessReady, tokenExpiresAt, permittedKinds } =
    before;
  return {
    url,
    operatorTokenSecretRef: observed.operatorTokenSecretRef,
    deploymentID,
    coderVersion,
    caBundle,
    operatorAccessReady,
    tokenExpiresAt,
    permittedKinds,
    ...licenseFacts(undefined, before, now),
  };
}

export function probedFacts(
  known: Status,
  { build, entitlements, permittedKinds, token }: Probe,
  now: number,
): Status {
  const expiresAt = token instanceof CoderError ? Number.NaN : Date.parse(token.expires_at);
  return {
    ...known,
    ...licenseFacts(entitlements, known, now),
    deploymentID: build.deployment_id,
    coderVersion: build.version.slice(0, 128),
    permittedKinds: permittedKinds instanceof CoderError ? known.permittedKinds : permittedKinds,
    tokenExpiresAt: Number.isNaN(expiresAt) ? known.tokenExpiresAt : timestamp(expiresAt),
  };
}

export async function syncExternal(
  request: SyncRequest,
  external: External,
  context: HookContext,
): Promise<SyncResponse> {
  const { parent, children, related } = request;
  const { now } = context;
  const url = canonicalURL(external.url);
  const observed = parseStatus(parent);
  // From a time when it was managed.
  const tokens = unrevokedTokens(parent, now);
  const known = { ...knownFacts(observed, url, now), ...storeLedger(observed, tokens) };
  const reports: Report[] = keptReports(parent, operatorTokens.adapter.noun, tokens.records);
  const respond = (facts: Status, verdict: Verdict, wanted = restateWithConsent(request)) => ({
    status: { ...facts, ...conclude(parent, verdict, [...reports, ...licenseReports(facts)], now) },
    children: wanted,
    ...resyncAfter(PROBE_EVERY_MS),
  });
  const withoutAccess = (facts: Status) => ({ ...facts, operatorAccessReady: undefined });

  const source = findSecret(related, parent, external.tokenSecretRef.name);
  const credential = readCredential(
    source,
    tokenUse("spec.external.tokenSecretRef", external.tokenSecretRef, [url]),
    controlPlanesIn(related, parent.metadata.namespace),
  );
  const ca = readCABundle(request, external.caBundleRef, "spec.external.caBundleRef");
  const fault = credential.fault ?? checkTokenSecretName(request) ?? ca.fault;
  reports.push(
    report("CredentialsReady", fault ?? ready("CredentialsAccepted", `The token may be sent to ${url}.`)),
  );
  if (fault) return respond(withoutAccess(known), fault);

  const token = credential.value ?? "";
  const trust = ca.pem ? { caBundle: ca.pem } : undefined;
  const answers = await probe(context.coder.connect({ key: parent.metadata.uid, url, token, trust }), token);
  const reach = judgeReach(url, answers instanceof CoderError ? answers : undefined);
  reports.push(report("CoderReachable", reach));
  // An outage says nothing about the token, and dependents see it for themselves.
  if (answers instanceof CoderError) return respond(known, reach);

  const facts = { ...probedFacts(known, answers, now), caBundle: ca.published };
  const accepted = judgeToken(url, answers.permittedKinds);
  reports.push(report("OperatorAccessReady", accepted));
  if (!(answers.token instanceof CoderError))
    reports.push(...expiryReports(answers.token, now, "Put a new one in its Secret"));
  if (accepted.state !== "Ready") {
    const refused = ["TokenRefused", "InsufficientRights"].includes(accepted.reason);
    return respond(refused ? withoutAccess(facts) : facts, accepted);
  }

  const name = nameOfTokenSecret(parent);
  const binding = { url, apiURL: url, deploymentID: answers.build.deployment_id };
  const secret = renderTokenSecret(parent, findSecret(children, parent, name), {
    ...binding,
    token,
    caBundle: ca.pem,
  });
  const publishing = secret.stringData
    ? reconciling("PublishingToken", `Storing the token in Secret ${name}.`)
    : undefined;
  return respond(
    {
      ...facts,
      operatorAccessReady: true,
      operatorTokenSecretRef: { name, key: TOKEN_KEY },
    },
    publishing ?? ready("Connected", `Coder answers at ${url}, and accepts the token.`),
    [secret, ...keepOwnerSecret(request)],
  );
}
