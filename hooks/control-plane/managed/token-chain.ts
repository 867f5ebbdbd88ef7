// The tokens that we make: each makes its successor, and the owner's password starts the chain again when it breaks.
import type { Owned } from "../../../src/controller/kind.ts";
import { ready, reconciling, type Result } from "../../../src/kube/conditions.ts";
import { isDeleting, type Manifest } from "../../../src/kube/objects.ts";
import { findSecret } from "../../../src/kube/protocol.ts";
import type { Progress } from "../../../src/ledger/draft.ts";
import type { Consumers } from "../../../src/ledger/input.ts";
import { renderSecret } from "../../../src/ledger/secret.ts";
import { blankTokenSecret, nameOfTokenSecret } from "../token-secret.ts";
import type { AccessPlan } from "./access.ts";
import { connect, type ManagedCoder } from "./endpoint.ts";
import { Session } from "./session.ts";
import { bind, follow, storedTokens, type TokenOrigin, tokenSecrets } from "./token-secrets.ts";
import { desiredToken, testToken } from "./tokens.ts";

export const USABLE = ready("OperatorAccessReady", "Dependents may use the token.");

/** Dependents read the token through caches, so the one before it stays valid for a while. */
const DEPENDENTS: Consumers = {
  graceSeconds: 60,
  stopped: false,
  rolloutUnderWay: false,
  rolledOutTo: () => true,
};

/** A token from that source which Coder accepts. Rejects if Coder cannot say. */
export async function workingToken(managed: ManagedCoder, source: TokenOrigin) {
  for (const value of storedTokens(managed, source)) {
    const details = await testToken(connect(managed), value);
    if (typeof details !== "string") return { value, details };
  }
  return undefined;
}

function renderSecrets({ input, endpoint, deploymentID }: ManagedCoder, progress: Progress): Manifest[] {
  const { parent, children } = input;
  const names = new Set([
    nameOfTokenSecret(parent),
    ...progress.ledger.records.flatMap((each) => each.secretRef?.name ?? []),
  ]);
  return [...names].flatMap((name) => {
    const observed = findSecret(children, parent, name);
    const manifest = renderSecret(blankTokenSecret(parent, name), observed, progress);
    if (!manifest) return [];
    const record = [progress.issued?.record, progress.published?.record].find(
      (each) => each?.secretRef?.name === name,
    );
    if (record) return bind(manifest, observed, endpoint, record.deploymentID ?? deploymentID);
    return observed ? follow(observed, endpoint, { manifest }) : manifest;
  });
}

function renewalResult({ outcome, result }: Owned, session: Session): Result {
  if (outcome.state === "current") return ready("TokenCurrent", "The token is renewed before it expires.");
  const deleting = "The token Secret is being deleted. A new token follows.";
  const fault = outcome.state === "failed" ? session.fault : undefined;
  return fault ?? result ?? reconciling("TokenSecretDeleting", deleting);
}

/** Rejects if Coder cannot say whether the token works. */
export async function planChain(managed: ManagedCoder): Promise<AccessPlan> {
  const { input } = managed;
  const working = await workingToken(managed, "made");
  const session = new Session(managed, working?.value);
  // In a namespace that is being deleted, a new token could not be stored.
  const secret = tokenSecrets(input).find(
    ({ metadata }) => metadata.name === nameOfTokenSecret(input.parent),
  );
  const isDoomed = secret && isDeleting(secret);
  const desired = isDoomed ? undefined : desiredToken(input.parent, session.connection, working?.details);
  return {
    ownership: { ...session.ownership, consumers: DEPENDENTS, desired },
    signIn: () => session.signIn,
    access(owned) {
      const renewal = renewalResult(owned, session);
      const common = {
        secrets: renderSecrets(managed, owned),
        requeueAfterMs: [owned.result?.requeueAfterMs, session.pauseMs],
      };
      const secretName = owned.published?.record.secretRef?.name;
      if (!secretName || !working || owned.published?.value !== working.value)
        return { ...common, result: renewal, current: "none" };
      // A renewal that is under way, or failing, takes nothing from dependents.
      const expiryAdvice = "See the condition TokenRenewed for why it has no successor";
      return {
        ...common,
        result: USABLE,
        current: { token: working.value, secretName, expiryAdvice },
        renewal,
      };
    },
  };
}
