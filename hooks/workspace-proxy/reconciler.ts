// The response for a proxy.
import type { Reconciler, Rendered } from "../../src/controller/kind.ts";
import { conditionsFrom, ready, type Result } from "../../src/kube/conditions.ts";
import type { Manifest } from "../../src/kube/objects.ts";
import { accountsStillInUse } from "../../src/workload/accounts-in-use.ts";
import { checksumOf } from "../../src/workload/checksum.ts";
import { rolloutResult } from "../../src/workload/deployment.ts";
import { isDescribed } from "../../src/workload/image.ts";
import { clearLiteralURL, onlyResized } from "../../src/workload/key-pods.ts";
import { nextUpdate } from "../../src/workload/staged-update.ts";
import type { WorkspaceProxy } from "./api.ts";
import { check, type CheckedProxy } from "./checks.ts";
import { podInputs, podsOf, renderProxy, WIRING } from "./children.ts";
import { type ProxyOwnership, type ProxyState, resolve, updateRegistration } from "./register.ts";
import { givenTokenOf, workloadName } from "./spec.ts";
import { healthOf, proxyStatus, UNREGISTERED } from "./status.ts";
import { podToken, tokenSecrets } from "./tokens.ts";

/** With reads cached for 30 s, this notices a dead token within a minute. */
const AT_REST_MS = 25_000;

function workloadChildren({ input, checked, owned }: ProxyState): Manifest[] {
  const { spec, plane } = checked;
  const { deployment } = podsOf(input);
  const token = podToken(input, checked, owned);
  const awaitsPlane = deployment && spec.controlPlaneRef && !(plane && isDescribed(plane));
  if (!token || awaitsPlane) return onlyResized(input.children, deployment, spec.replicas ?? 1);
  const { marks, policy } = input.context;
  const inputs = checksumOf(input, podInputs(spec), deployment, marks);
  const [pods, ...others] = renderProxy(input, spec, token, { plane, policy, inputs });
  return [
    nextUpdate(token.generated ? clearLiteralURL(WIRING, pods, deployment) : pods, deployment),
    ...others,
    ...accountsStillInUse(input, deployment, others),
  ];
}

function render(state: ProxyState, registration: Result | undefined): Rendered {
  const { input, owned } = state;
  const { spec } = state.checked;
  const { parent } = input;
  const workload = workloadChildren(state);
  const generates = givenTokenOf(spec) === undefined;
  const health = owned.outcome.state === "current" ? healthOf(owned.outcome.observed.remote) : undefined;
  const { status, conditions } = proxyStatus(input, owned.ledger, health);
  const isZero = spec.replicas === 0;
  return {
    children: [...tokenSecrets(input, state.checked, owned), ...workload],
    status,
    conditions: [...conditionsFrom({ ProxyRegistered: registration }), ...conditions],
    results: [
      registration,
      rolloutResult(workloadName(parent), podsOf(input).deployment, workload),
      !isZero && status.health === "unregistered" ? UNREGISTERED : undefined,
      isZero ? ready("ScaledToZero", "No pod is wanted.") : ready("Running", "The proxy's pods are ready."),
    ],
    requeueAfterMs: [registration?.requeueAfterMs ?? (generates ? AT_REST_MS : undefined)],
  };
}

export const reconciler: Reconciler<CheckedProxy, ProxyOwnership, Result | undefined, WorkspaceProxy> = {
  check,
  resolve,
  converge: updateRegistration,
  render,
};
