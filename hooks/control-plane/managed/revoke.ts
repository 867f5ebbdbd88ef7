// Revokes the tokens that we made: when access is disabled, a person's token takes their place, or the control plane
// is deleted or becomes external.
import { buildInfo } from "../../../src/coder/api.ts";
import { attempt, CoderError } from "../../../src/coder/errors.ts";
import type { Checked, Finalization, Input, Ownership, Reconciler } from "../../../src/controller/kind.ts";
import { condition, findCondition, reconciling } from "../../../src/kube/conditions.ts";
import { isDeleting } from "../../../src/kube/objects.ts";
import { restateAll } from "../../../src/kube/restate.ts";
import { isForgotten } from "../../../src/ledger/annotations.ts";
import { problemOf } from "../../../src/ledger/failure.ts";
import type { Problem } from "../../../src/ledger/record.ts";
import type { LedgerRecord } from "../../../src/ledger/states.ts";
import { tokenID } from "../api.ts";
import { parseSpec, statusWithoutAccess } from "../spec.ts";
import { connect, type Endpoint, endpointOf, type ManagedCoder, type ManagedRequest } from "./endpoint.ts";
import { findService } from "./exposure.ts";
import { Session } from "./session.ts";
import { testToken, workingToken } from "./token-chain.ts";
import { publishedToken, storedTokens } from "./token-secrets.ts";
import { trustIn } from "./trust.ts";

const CONDITION = "TokensRevoked";
const GIVE_UP_AFTER_MS = 2 * 60_000;
const LOOK_AGAIN_MS = 5000;

/** Nothing waits for a token of another database, or one that is not proven ours: neither can be revoked from here. */
export function isRevocable(record: LedgerRecord, deploymentID: string | undefined): boolean {
  return record.deploymentID === deploymentID && record.problem?.reason !== "Unverified";
}

/** If the reply is lost when a token revokes itself, we try it. A 401 "signed out" from the same Coder confirms it. */
async function deadTokenIDs(managed: ManagedCoder): Promise<string[]> {
  const values = storedTokens(managed, "made");
  const answers = await Promise.all(values.map((value) => testToken(connect(managed), value)));
  return values.filter((_value, index) => answers[index] === "dead").map(tokenID);
}

/** `fallback` is a person's token, for when none of ours works. Rejects if Coder cannot say whether one does. */
export async function planRevocation(managed: ManagedCoder, fallback?: string) {
  const { input, deploymentID } = managed;
  const { stored, parent } = input;
  if (stored.records.length === 0) return { ownership: {}, signIn: () => undefined, isCurrent: () => false };
  const working = await workingToken(managed, "made");
  const dead = await deadTokenIDs(managed);
  const session = new Session(managed, working?.value ?? fallback);
  const isGone = ({ id = "", ...record }: LedgerRecord) =>
    dead.includes(id) && record.deploymentID === deploymentID;
  // The token in the Secret revokes the others, and then itself.
  const isCurrent = ({ id }: LedgerRecord) => working !== undefined && id === working.details.id;
  const othersRemain = stored.records.some(
    (each) =>
      !isCurrent(each) &&
      !isGone(each) &&
      !isForgotten(each, parent.metadata.annotations) &&
      isRevocable(each, deploymentID),
  );
  // Checking an unverified token again is not worth a sign-in at every sync.
  const needsSignIn = ({ problem }: LedgerRecord) =>
    !working && !fallback && problem?.reason === "Unverified";
  const defers = (record: LedgerRecord) => (othersRemain && isCurrent(record)) || needsSignIn(record);
  const ownership: Ownership = { ...session.ownership, release: { urgent: true }, isGone, defers };
  return { ownership, signIn: () => session.signIn, isCurrent };
}

/** The token Secret says how to reach Coder even when the spec or the CA's ConfigMap no longer does. */
function lastEndpoint(request: ManagedRequest): Endpoint | undefined {
  const operatorToken = publishedToken(request);
  if (operatorToken?.origins.length) return operatorToken;
  const { spec } = parseSpec(request.parent);
  if (!spec) return undefined;
  const trust = trustIn(request, spec, false);
  return trust.fault ? undefined : endpointOf(request, spec, trust);
}

async function revokeAt(input: Input, endpoint: Endpoint): Promise<Finalization> {
  const { deployment_id: deploymentID } = await buildInfo(connect({ input, endpoint }));
  const { ownership, signIn } = await planRevocation({ input, endpoint, deploymentID });
  return {
    ...ownership,
    isLeaving: (record) => !isRevocable(record, deploymentID),
    status: () => ({ signIn: signIn() }),
  };
}

/** Revokes our tokens before Coder's pods go. */
export async function revokeLastTokens(input: Input): Promise<Finalization> {
  // Without our Service, its name could lead to anyone.
  const service = findService(input);
  const endpoint = service && lastEndpoint(input);
  const revocation = endpoint && (await attempt(revokeAt(input, endpoint)));
  if (revocation && !(revocation instanceof CoderError)) return revocation;
  const problem: Problem = revocation
    ? problemOf(revocation)
    : { reason: "NoAccess", message: "Its Coder stopped before it could be revoked" };
  return { connectionFor: () => problem, isLeaving: () => !service || isDeleting(service) };
}

/** A token that we have given up revoking has a time by which it expires. */
export function hasTokensToRevoke({ stored }: Input): boolean {
  return stored.records.some(({ expiresAt }) => !expiresAt);
}

/** For a control plane that has become external. Its children stay until its tokens are revoked or given up on. */
export const releasing: Reconciler<Checked, Finalization> = {
  check: () => ({}),
  async resolve(input) {
    const revocation = await revokeLastTokens(input);
    const since = Date.parse(findCondition(input.parent, CONDITION)?.lastTransitionTime ?? "");
    const isHopeless = input.stored.records.every((record) => revocation.isLeaving?.(record));
    const givesUp = isHopeless || input.context.now - since >= GIVE_UP_AFTER_MS;
    return { ...revocation, release: { urgent: true, givesUp } };
  },
  render({ input, ownership }) {
    const result = reconciling("RevokingToken", "Revoking the operator token, for 2 minutes at most.");
    return {
      children: restateAll(input.children),
      status: { ...statusWithoutAccess(input.parent), ...ownership.status?.() },
      conditions: [condition(CONDITION, result)],
      results: [result],
      requeueAfterMs: [LOOK_AGAIN_MS],
    };
  },
};
