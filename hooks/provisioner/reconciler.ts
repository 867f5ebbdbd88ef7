// What a pool asks of the ledger, and the response that it gives.
import { byControlPlane, connectWith } from "../../src/controller/connections.ts";
import type { Input, Ownership, Reconciler, Rendered, SyncState } from "../../src/controller/kind.ts";
import { conditionsFrom, ready } from "../../src/kube/conditions.ts";
import { withCopy } from "../../src/workload/clean-copy.ts";
import { anyPodReady, rolloutResult } from "../../src/workload/deployment.ts";
import { keySecrets, podConsumers, podKey } from "../../src/workload/key-pods.ts";
import { callsOtherHost } from "../../src/workload/literal-url.ts";
import { workspaceConditions } from "../../src/workload/workspace-access.ts";
import { checkExtraRules, exposureConditions } from "../../src/workload/workspace-rights.ts";
import type { Key } from "./api.ts";
import { check, type CheckedPool } from "./checks.ts";
import { blankSecret, podsOf, workspaceAccessOf } from "./children.ts";
import { hasFixedName, nextFormerDaemons, presentDaemons } from "./daemons.ts";
import { earlierKeyConditions } from "./earlier-keys.ts";
import { firstKey, neverHadKey } from "./first-pods.ts";
import { slowestStop } from "./former-pods.ts";
import { type GivenKeyState, releaseFor, resolveGivenKey } from "./given-key.ts";
import { deferLongerGrace } from "./grace.ts";
import { desiredKey } from "./keys.ts";
import { observePool, type PoolActivity, QUEUE_POLL_MS } from "./observe.ts";
import { isPausedFor, pauseForKeys } from "./pause.ts";
import { graceSecondsOf, secretRefOf, workloadName } from "./spec.ts";
import { awaitsDaemons, daemonResult, poolResults, poolStatus } from "./status.ts";
import { parseStatus } from "./stored-ledger.ts";
import { planeForKey, workloadChildren } from "./workload.ts";

/** With reads cached for 30 s, this notices a dead key within a minute. */
const AT_REST_MS = 25_000;
const CONNECT_POLL_MS = 3000;

interface PoolOwnership extends Ownership {
  given?: GivenKeyState;
}

export type PoolState = SyncState<CheckedPool, PoolOwnership, Key>;

async function resolve(input: Input, checked: CheckedPool): Promise<PoolOwnership> {
  const { spec, operatorToken } = checked;
  const connection = operatorToken && connectWith(operatorToken, input.context);
  const given = checked.given && (await resolveGivenKey(input, checked, checked.given));
  const pods = podsOf(input);
  const stop = slowestStop(pods.deployment, spec);
  return {
    given,
    connectionFor: byControlPlane(input, connection),
    desired: connection && !given ? desiredKey(input.parent, spec, connection) : undefined,
    release: given && releaseFor(input, spec, given),
    consumers: {
      signalIsUnseen: () => stop.preStop,
      shareName: hasFixedName(pods.deployment),
      withheld: ({ coderURL }) => !planeForKey(input, spec, coderURL),
      wouldMisdirect: (secretRef) => callsOtherHost(pods, secretRef, connection?.coderURL),
      pausedFor: (holder) => isPausedFor(pods.deployment, holder),
      ...podConsumers(pods, stop.graceSeconds),
    },
  };
}

function render(state: PoolState, { listed, readFailed, size }: PoolActivity): Rendered {
  const { input, ownership, owned } = state;
  const { spec, operatorToken, findings } = state.checked;
  const { given } = ownership;
  const { parent, context, stored } = input;
  const pods = podsOf(input);
  const { deployment } = pods;
  const before = parseStatus(parent);
  const keyResult = given?.result ?? owned.result;
  const key =
    given?.podKey ?? (neverHadKey(owned.ledger.records) ? firstKey(pods, spec, owned) : podKey(pods, owned));
  const workload = deferLongerGrace(spec, deployment, size.idle, (wanted) =>
    workloadChildren(input, wanted, { key, replicas: size.replicas, deployment }),
  );
  const daemons = listed && presentDaemons(listed, before.formerDaemons, deployment).length;
  // Listing daemons takes a token, and a pool on a given key may do without one.
  const connected = given && !operatorToken ? undefined : daemonResult(deployment, daemons, readFailed);
  const rollout = rolloutResult(workloadName(parent), deployment, workload);
  const daemonFacts = listed &&
    deployment && { listed, deployment, workload, graceSeconds: graceSecondsOf(spec), now: context.now };
  const workspaceAccess = workspaceAccessOf(parent, spec, context.policy);
  const templateHasKey =
    given?.isRolledOut ||
    (owned.published !== undefined && ownership.consumers?.rolledOutTo(owned.published.record) === true);
  // Metacontroller passes every status to the API server and back. The first two last a moment, so they say only what is under way.
  const isBrief = !deployment && owned.outcome.state === "working" && neverHadKey(owned.ledger.records);
  const ownSecret = spec.key?.secretRef ? "" : secretRefOf(parent, spec).name;
  return {
    children: [
      ...withCopy(
        keySecrets(pods, ownSecret, (name) => blankSecret(parent, name), owned),
        given?.copy,
      ),
      ...pauseForKeys(workload, deployment, stored.records, templateHasKey),
    ],
    status: {
      connectedDaemons: daemons,
      autoscaling: size.status,
      ...poolStatus(input, given?.key).status,
      formerDaemons: daemonFacts ? nextFormerDaemons(before, daemonFacts) : before.formerDaemons,
      workspaceAccess,
    },
    conditions: [
      ...(isBrief ? [] : findings),
      ...conditionsFrom({
        ProvisionerKeyReady: keyResult,
        ProvisionerKeySecretReady: owned.published && ready("SecretReady", "The Secret holds the key."),
        DeploymentReady: isBrief ? undefined : anyPodReady(deployment),
        DaemonsConnected: connected,
        Autoscaling: size.result,
      }),
      // A key that this very call has deleted may still be in the list that it read.
      ...earlierKeyConditions(owned.outcome, [...stored.records, ...owned.ledger.records]),
      ...workspaceConditions(input, workspaceAccess),
      ...exposureConditions(parent, spec.rbac),
    ],
    results: [
      checkExtraRules(spec.rbac, context.policy),
      keyResult,
      ...poolResults(size, deployment, { rollout, connected }, context.now),
    ],
    requeueAfterMs: [
      keyResult?.requeueAfterMs ?? AT_REST_MS,
      size.result && QUEUE_POLL_MS,
      connected && awaitsDaemons(parent, context.now, connected) ? CONNECT_POLL_MS : undefined,
    ],
  };
}

export const reconciler: Reconciler<CheckedPool, PoolOwnership, PoolActivity, Key> = {
  check,
  resolve,
  converge: observePool,
  render,
};
