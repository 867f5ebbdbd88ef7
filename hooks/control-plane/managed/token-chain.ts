// The tokens that we make: each makes its successor, and the owner's password starts the chain again when it breaks.
import type { Token } from "../../../src/coder/types.ts";
import { ready, reconciling, type Verdict } from "../../../src/kube/conditions.ts";
import { isDeleting, type KubeObject, type Manifest } from "../../../src/kube/objects.ts";
import { findSecret } from "../../../src/kube/protocol.ts";
import type { Outcome } from "../../../src/ledger/adapter.ts";
import { type Progress, reconcile } from "../../../src/ledger/lifecycle.ts";
import { describeRecord, type Ledger } from "../../../src/ledger/record.ts";
import { renderSecret } from "../../../src/ledger/secret.ts";
import { outcomeStanding, type Standing, type Vocabulary } from "../../../src/owner/reports.ts";
import type { HookContext } from "../../../src/service/hook.ts";
import { blankTokenSecret, nameOfTokenSecret } from "../token-secret.ts";
import type { Visit } from "./endpoint.ts";
import type { SignIn } from "./schema.ts";
import { Session, testToken } from "./session.ts";
import { adapter, DEPENDENTS, goalOf, LIFETIME_MS, readLedger, sceneOf } from "./token-adapter.ts";
import { bind, follow, heldTokens, type Source, tokenSecrets } from "./token-secrets.ts";

/** Without a database of its own, Coder starts a new one with each pod. */
const MAX_STRANDED = 8;

const WORDS: Vocabulary = {
  creating: "CreatingToken",
  nameInUse: "TokenNameInUse",
  coderFailed: "CoderUnavailable",
  nameAdvice: "Delete that token in Coder.",
  role: "owner",
};

export interface Chain {
  ledger: Ledger;
  signIn: SignIn | undefined;
  secrets: Manifest[];
  /** The token that dependents may use, and its Secret. */
  current: { token: string; secretName: string } | undefined;
  verdict: Verdict;
  recheckMs: number | undefined;
}

/** Rejects if Coder cannot say. */
export async function workingToken(visit: Visit, source: Source) {
  for (const value of heldTokens(visit.request, source, visit.deploymentID)) {
    const details = await testToken(visit, value);
    if (typeof details !== "string") return { value, details };
  }
  return undefined;
}

/** Tokens end by themselves, so the record of one that cannot be revoked need not stay for ever. */
export function dropExpired(ledger: Ledger, { now, record }: HookContext): Ledger {
  const stuck = ledger.records.filter(
    ({ state, problem }) => problem && state !== "intended" && state !== "applied",
  );
  const dropped = stuck.filter(
    ({ intendedAt = "" }, index) =>
      index < stuck.length - MAX_STRANDED || now - Date.parse(intendedAt) > 2 * LIFETIME_MS,
  );
  for (const each of dropped)
    record({ type: "leftover", message: `left to expire: ${describeRecord(adapter.noun, each)}` });
  return { ...ledger, records: ledger.records.filter((each) => !dropped.includes(each)) };
}

function renderSecrets({ request, endpoint, deploymentID }: Visit, progress: Progress): Manifest[] {
  const { parent, children } = request;
  const names = new Set([
    nameOfTokenSecret(parent),
    ...progress.records.flatMap((each) => each.secretRef?.name ?? []),
  ]);
  return [...names].flatMap((name) => {
    const observed = findSecret(children, parent, name);
    const manifest = renderSecret(blankTokenSecret(parent, name), observed, progress);
    if (!manifest) return [];
    const source = [progress.issued?.record, progress.held].find((each) => each?.secretRef?.name === name);
    if (source) return bind(manifest, observed, endpoint, source.deploymentID ?? deploymentID);
    return observed ? follow(observed, endpoint, { manifest }) : manifest;
  });
}

function standingOf(parent: KubeObject, outcome: Outcome<Token>): Standing {
  if (outcome.state === "current")
    return { verdict: ready("TokenCurrent", "The token is renewed before it expires.") };
  if (outcome.state !== "idle" && outcome.state !== "forbidden")
    return outcomeStanding(parent, outcome, WORDS);
  return {
    verdict: reconciling("TokenSecretDeleting", "The token Secret is being deleted. A new token follows."),
  };
}

/** Rejects if Coder cannot say whether the token works. */
export async function keepChain(visit: Visit): Promise<Chain> {
  const { request, context } = visit;
  const { parent } = request;
  const working = await workingToken(visit, "made");
  const session = new Session(visit, working?.value);
  // In a namespace that is being deleted, a new token could not be stored.
  const doomed = tokenSecrets(request).some(
    (secret) => isDeleting(secret) && secret.metadata.name === nameOfTokenSecret(parent),
  );
  const progress = await reconcile(
    readLedger(parent),
    { ...sceneOf(session), users: DEPENDENTS },
    doomed ? undefined : goalOf(session, working?.details),
  ).finally(() => session.close());

  const { held, heldValue, outcome } = progress;
  const standing = standingOf(parent, outcome);
  const secretName = held?.secretRef?.name;
  return {
    ledger: dropExpired(progress.ledger, context),
    signIn: session.signIn,
    secrets: renderSecrets(visit, progress),
    current:
      secretName && working && heldValue === working.value ? { token: heldValue, secretName } : undefined,
    verdict: (outcome.state === "failed" && session.obstacle) || standing.verdict,
    recheckMs: Math.min(
      ...[progress.recheckMs, standing.recheckMs, session.pauseMs].map((ms) => ms ?? Infinity),
    ),
  };
}
