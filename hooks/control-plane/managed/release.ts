// Revokes our tokens before Coder's pods go: when the control plane is deleted, or becomes external.
import { readGrant } from "../../../src/access/grant.ts";
import { attempt, CoderError } from "../../../src/coder/errors.ts";
import { conclude, findCondition, reconciling, report } from "../../../src/kube/conditions.ts";
import { isDeleting } from "../../../src/kube/objects.ts";
import { resyncAfter, type SyncRequest, type SyncResponse } from "../../../src/kube/protocol.ts";
import { restateAll } from "../../../src/kube/restate.ts";
import type { HookContext } from "../../../src/service/hook.ts";
import { parseSpec, parseStatus } from "../spec.ts";
import { connect, type Endpoint, endpointOf } from "./endpoint.ts";
import { findService } from "./exposure.ts";
import { isRevocable, revokeTokens } from "./revoke.ts";
import { fenced } from "./status.ts";
import { readLedger } from "./token-adapter.ts";
import { tokenSecrets } from "./token-secrets.ts";
import { trustIn } from "./trust.ts";
import { giveUpRevoking } from "./unrevoked.ts";

const CONDITION = "TokensRevoked";
const GIVE_UP_AFTER_MS = 2 * 60_000;
const LOOK_AGAIN_MS = 5000;

/** The token Secret says how to reach Coder even when the spec or the CA's ConfigMap no longer does. */
function lastEndpoint(request: SyncRequest): Endpoint | undefined {
  const grant = tokenSecrets(request).flatMap((secret) => readGrant(secret) ?? [])[0];
  if (grant?.origins.length) return grant;
  const { spec } = parseSpec(request.parent);
  const trust = spec && trustIn(request, spec, false);
  return spec && trust && !trust.fault ? endpointOf(request.parent, spec, trust) : undefined;
}

async function revokeAt(request: SyncRequest, context: HookContext, endpoint: Endpoint) {
  const place = { request, context, endpoint };
  const { deployment_id: deploymentID } = await connect(place).buildInfo();
  return { deploymentID, ...(await revokeTokens({ ...place, deploymentID })) };
}

/** Undefined once each token is revoked or given up on. */
export async function releaseTokens(
  request: SyncRequest,
  context: HookContext,
): Promise<SyncResponse | undefined> {
  const { parent } = request;
  const { now } = context;
  const observed = readLedger(parent);
  if (observed.records.every(({ expiresAt }) => expiresAt)) return undefined;

  // Without our Service, that name could lead to anyone.
  const service = findService(request);
  const endpoint = service && lastEndpoint(request);
  const answer = endpoint && (await attempt(revokeAt(request, context, endpoint)));
  const result = answer instanceof CoderError ? undefined : answer;
  let ledger = result?.ledger ?? observed;

  const since = findCondition(parent, CONDITION)?.lastTransitionTime ?? "";
  const hopeless = result
    ? !ledger.records.some((record) => isRevocable(record, result.deploymentID))
    : !service || isDeleting(service);
  if (hopeless || now - Date.parse(since) >= GIVE_UP_AFTER_MS) ledger = giveUpRevoking(ledger, now);
  const verdict = reconciling("RevokingToken", "Revoking the operator token, for 2 minutes at most.");
  const before = parseStatus(parent);
  const status = {
    ...before,
    operatorAccessReady: undefined,
    signIn: result ? result.signIn : before.signIn,
  };
  return {
    status: { ...fenced(status, ledger), ...conclude(parent, verdict, [report(CONDITION, verdict)], now) },
    children: restateAll(request.children),
    ...resyncAfter(LOOK_AGAIN_MS),
  };
}
