// Revokes our tokens before Coder's pods go: when the control plane is deleted, or becomes external.
import { readOperatorToken } from "../../../src/access/operator-token.ts";
import { buildInfo } from "../../../src/coder/api.ts";
import { attempt, CoderError } from "../../../src/coder/errors.ts";
import type { Checked, Finalization, Input, Reconciler } from "../../../src/controller/kind.ts";
import { condition, findCondition, reconciling } from "../../../src/kube/conditions.ts";
import { isDeleting } from "../../../src/kube/objects.ts";
import type { SyncRequest } from "../../../src/kube/protocol.ts";
import { restateAll } from "../../../src/kube/restate.ts";
import { problemOf } from "../../../src/ledger/failure.ts";
import type { Problem } from "../../../src/ledger/record.ts";
import { parseSpec } from "../spec.ts";
import { connect, type Endpoint, endpointOf } from "./endpoint.ts";
import { findService } from "./exposure.ts";
import { isRevocable, planRevocation } from "./revoke.ts";
import { statusWithoutAccess } from "./status.ts";
import { tokenSecrets } from "./token-secrets.ts";
import { trustIn } from "./trust.ts";

const CONDITION = "TokensRevoked";
const GIVE_UP_AFTER_MS = 2 * 60_000;
const LOOK_AGAIN_MS = 5000;

/** The token Secret says how to reach Coder even when the spec or the CA's ConfigMap no longer does. */
function lastEndpoint(request: SyncRequest): Endpoint | undefined {
  const [operatorToken] = tokenSecrets(request).flatMap((secret) => readOperatorToken(secret) ?? []);
  if (operatorToken?.origins.length) return operatorToken;
  const { spec } = parseSpec(request.parent);
  const trust = spec && trustIn(request, spec, false);
  return spec && trust && !trust.fault ? endpointOf(request.parent, spec, trust) : undefined;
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
    return {
      ...revocation,
      release: { urgent: true, givesUp: isHopeless || input.context.now - since >= GIVE_UP_AFTER_MS },
    };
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
