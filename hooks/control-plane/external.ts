// A Coder that already runs: checks the user's token there, and only then hands it to dependents.
import { readCredential } from "../../src/access/credential.ts";
import { TOKEN_KEY } from "../../src/access/operator-token.ts";
import { canonicalURL } from "../../src/access/origins.ts";
import { CoderError } from "../../src/coder/errors.ts";
import type { ExternalResource } from "../../src/controller/external.ts";
import type { Checked, Input, Ownership, Reconciler, Rendered } from "../../src/controller/kind.ts";
import { condition, type Condition, conditionsFrom, ready, type Result } from "../../src/kube/conditions.ts";
import { type KubeObject, secretText } from "../../src/kube/objects.ts";
import { findSecret } from "../../src/kube/protocol.ts";
import { type CABundle, readCABundle } from "./ca-bundle.ts";
import { headerChanges, type Headers, readHeaders } from "./headers.ts";
import { keepOwnerSecret } from "./managed/owner.ts";
import {
  expiryConditions,
  judgeReach,
  judgeToken,
  knownLicense,
  licenseConditions,
  type Probe,
  probe,
  PROBE_EVERY_MS,
  probedFacts,
} from "./probe.ts";
import type { External, Status } from "./schema.ts";
import { parseStatus } from "./spec.ts";
import {
  checkTokenSecretName,
  credentialsCondition,
  nameOfTokenSecret,
  renderTokenSecret,
  restateWithConsent,
  tokenUse,
} from "./token-secret.ts";

const NOT_CODER_ADVICE =
  "Give Coder's own URL, without /api/v2, and one that does not redirect. " +
  "If a sign-in gateway is in front of Coder, give its headers in spec.external.headersSecretRef.";

interface CheckedExternal extends Checked {
  url: string;
  token: string;
  ca: CABundle;
  headers: Headers;
}

/** The stored status fields, less those that were read from a Coder at another URL. */
function factsAt(url: string, parent: KubeObject): Status {
  const stored = parseStatus(parent);
  const before = stored.url === url ? stored : {};
  return {
    url,
    operatorTokenSecretRef: stored.operatorTokenSecretRef,
    deploymentID: before.deploymentID,
    coderVersion: before.coderVersion,
    caBundle: before.caBundle,
    headers: before.headers,
    operatorAccessReady: before.operatorAccessReady,
    tokenExpiresAt: before.tokenExpiresAt,
    permittedKinds: before.permittedKinds,
    ...knownLicense(before),
  };
}

function check(input: Input, external: External): CheckedExternal {
  const url = canonicalURL(external.url);
  const source = findSecret(input.related, input.parent, external.tokenSecretRef.name);
  const use = tokenUse("spec.external.tokenSecretRef", external.tokenSecretRef, [url]);
  const credential = readCredential(source, use, input.access.planes);
  const ca = readCABundle(input, external.caBundleRef, "spec.external.caBundleRef");
  const headers = readHeaders(input, external.headersSecretRef?.name, url);
  const fault = credential.fault ?? headers.fault ?? checkTokenSecretName(input) ?? ca.fault;
  const copy = findSecret(input.children, input.parent, nameOfTokenSecret(input.parent));
  const isBehind =
    secretText(copy, TOKEN_KEY) !== credential.value ||
    Object.keys(headerChanges(copy, url, headers)).length > 0;
  return {
    url,
    token: credential.value ?? "",
    ca,
    headers,
    fault,
    isBehind,
    conditions: [credentialsCondition(url, fault)],
  };
}

/** `answers` is undefined if a check failed, so that Coder was not asked. */
function render(
  input: Input,
  { url, token, ca, headers }: CheckedExternal,
  answers?: Probe | CoderError,
): Rendered {
  const { now } = input.context;
  const connected = ready("Connected", `Coder answers at ${url}, and accepts the token.`);
  const respond = (status: Status, conditions: Condition[], result?: Result): Rendered => ({
    children: restateWithConsent(input),
    status,
    conditions: [...conditions, ...licenseConditions(status)],
    results: [result, connected],
    requeueAfterMs: [PROBE_EVERY_MS],
  });
  const known = factsAt(url, input.parent);
  if (!answers) return respond({ ...known, operatorAccessReady: undefined }, []);
  const reach = judgeReach(url, answers instanceof CoderError ? answers : undefined, NOT_CODER_ADVICE);
  // An outage says nothing about the token, and dependents see it for themselves.
  if (answers instanceof CoderError) return respond(known, [condition("CoderReachable", reach)], reach);

  const facts = { ...probedFacts(known, answers, now), caBundle: ca.published };
  const accepted = judgeToken(url, answers.permittedKinds);
  const conditions = [
    ...conditionsFrom({ CoderReachable: reach, OperatorAccessReady: accepted }),
    ...expiryConditions(answers.token, now, "Put a new one in its Secret"),
  ];
  if (accepted.state !== "Ready") {
    const refused = ["TokenRefused", "InsufficientRights"].includes(accepted.reason);
    return respond(refused ? { ...facts, operatorAccessReady: undefined } : facts, conditions, accepted);
  }

  const values = { url, apiURL: url, deploymentID: answers.build.deployment_id, token, caBundle: ca.pem };
  const { secret, publishing, publishedHeaders } = renderTokenSecret(input, { ...values, headers });
  const operatorTokenSecretRef = { name: secret.metadata.name, key: TOKEN_KEY };
  const status = { ...facts, operatorAccessReady: true, operatorTokenSecretRef, headers: publishedHeaders };
  return { ...respond(status, conditions, publishing), children: [secret, ...keepOwnerSecret(input)] };
}

export function externalReconciler(
  external: External,
  dependents: readonly ExternalResource[],
): Reconciler<CheckedExternal, Ownership, Probe | CoderError | undefined> {
  return {
    check: (input) => check(input, external),
    async converge({ input: { parent, context }, checked: { url, token, ca, headers, fault } }) {
      if (fault) return undefined;
      const trust = ca.pem ? { caBundle: ca.pem } : undefined;
      const target = { key: parent.metadata.uid, url, token, trust, headers: headers.values };
      return probe(context.coder.connect(target), token, dependents);
    },
    render: ({ input, checked }, answers) => render(input, checked, answers),
  };
}
