// A Coder that already runs: checks the user's token there, and only then hands it to dependents.
import { readCredential } from "../../src/access/credential.ts";
import { TOKEN_KEY } from "../../src/access/operator-token.ts";
import { canonicalURL } from "../../src/access/origins.ts";
import { CoderError } from "../../src/coder/errors.ts";
import type { ExternalResource } from "../../src/controller/external.ts";
import type {
  Checked,
  Input,
  Ownership,
  Reconciler,
  Rendered,
  SyncState,
} from "../../src/controller/kind.ts";
import {
  type Condition,
  condition,
  conditionsFrom,
  ready,
  reconciling,
  type Result,
} from "../../src/kube/conditions.ts";
import { findSecret } from "../../src/kube/protocol.ts";
import { type CABundle, readCABundle } from "./ca-bundle.ts";
import { restateWithConsent } from "./consent.ts";
import { expiryConditions, judgeReach, judgeToken, licenseConditions, licenseFacts } from "./judge.ts";
import { keepOwnerSecret } from "./managed/owner.ts";
import { probe, type Probe, PROBE_EVERY_MS, probedFacts } from "./probe.ts";
import type { External, Status } from "./schema.ts";
import { parseStatus } from "./spec.ts";
import { checkTokenSecretName, nameOfTokenSecret, renderTokenSecret, tokenUse } from "./token-secret.ts";

interface CheckedExternal extends Checked {
  url: string;
  token: string;
  ca: CABundle;
}

/** What status already says stands for as long as the URL does. */
function factsAt(url: string, { parent, context }: Input): Status {
  const stored = parseStatus(parent);
  const before = stored.url === url ? stored : {};
  const { deploymentID, coderVersion, caBundle, operatorAccessReady, tokenExpiresAt, permittedKinds } =
    before;
  return {
    url,
    operatorTokenSecretRef: stored.operatorTokenSecretRef,
    deploymentID,
    coderVersion,
    caBundle,
    operatorAccessReady,
    tokenExpiresAt,
    permittedKinds,
    ...licenseFacts(undefined, before, context.now),
  };
}

function check(input: Input, external: External): CheckedExternal {
  const url = canonicalURL(external.url);
  const source = findSecret(input.related, input.parent, external.tokenSecretRef.name);
  const use = tokenUse("spec.external.tokenSecretRef", external.tokenSecretRef, [url]);
  const credential = readCredential(source, use, input.access.planes);
  const ca = readCABundle(input, external.caBundleRef, "spec.external.caBundleRef");
  const fault = credential.fault ?? checkTokenSecretName(input) ?? ca.fault;
  const accepted = ready("CredentialsAccepted", `The token may be sent to ${url}.`);
  return {
    url,
    token: credential.value ?? "",
    ca,
    fault,
    conditions: [condition("CredentialsReady", fault ?? accepted)],
  };
}

/** `answers` is undefined if a check failed, so that Coder was not asked. */
function render(
  { input, checked }: SyncState<CheckedExternal, Ownership, unknown>,
  answers: Probe | CoderError | undefined,
): Rendered {
  const {
    parent,
    children,
    context: { now },
  } = input;
  const { url, token, ca } = checked;
  const connected = ready("Connected", `Coder answers at ${url}, and accepts the token.`);
  const respond = (
    status: Status,
    conditions: Condition[],
    result?: Result,
    wanted = restateWithConsent(input),
  ): Rendered => ({
    children: wanted,
    status,
    conditions: [...conditions, ...licenseConditions(status)],
    results: [result, connected],
    requeueAfterMs: [PROBE_EVERY_MS],
  });
  const known = factsAt(url, input);
  if (!answers) return respond({ ...known, operatorAccessReady: undefined }, []);
  const reach = judgeReach(url, answers instanceof CoderError ? answers : undefined);
  // An outage says nothing about the token, and dependents see it for themselves.
  if (answers instanceof CoderError) return respond(known, [condition("CoderReachable", reach)], reach);

  const facts = { ...probedFacts(known, answers, now), caBundle: ca.published };
  const accepted = judgeToken(url, answers.permittedKinds);
  const conditions = [
    ...conditionsFrom({ CoderReachable: reach, OperatorAccessReady: accepted }),
    ...(answers.token instanceof CoderError
      ? []
      : expiryConditions(answers.token, now, "Put a new one in its Secret")),
  ];
  if (accepted.state !== "Ready") {
    const refused = ["TokenRefused", "InsufficientRights"].includes(accepted.reason);
    return respond(refused ? { ...facts, operatorAccessReady: undefined } : facts, conditions, accepted);
  }

  const name = nameOfTokenSecret(parent);
  const values = { url, apiURL: url, deploymentID: answers.build.deployment_id, token, caBundle: ca.pem };
  const secret = renderTokenSecret(parent, findSecret(children, parent, name), values);
  const publishing = secret.stringData
    ? reconciling("PublishingToken", `Storing the token in Secret ${name}.`)
    : undefined;
  const status = { ...facts, operatorAccessReady: true, operatorTokenSecretRef: { name, key: TOKEN_KEY } };
  return respond(status, conditions, publishing, [secret, ...keepOwnerSecret(input)]);
}

export function externalReconciler(
  external: External,
  dependents: readonly ExternalResource[],
): Reconciler<CheckedExternal, Ownership, Probe | CoderError | undefined> {
  return {
    check: (input) => check(input, external),
    async converge({ input: { parent, context }, checked: { url, token, ca, fault } }) {
      const trust = ca.pem ? { caBundle: ca.pem } : undefined;
      return fault
        ? undefined
        : probe(context.coder.connect({ key: parent.metadata.uid, url, token, trust }), token, dependents);
    },
    render,
  };
}
