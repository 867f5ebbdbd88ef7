// The response for a proxy.
import type { Reconciler, Rendered } from "../../src/controller/kind.ts";
import { conditionsFrom, ready, type Result } from "../../src/kube/conditions.ts";
import { isDescribed } from "../../src/workload/image.ts";
import type { WorkspaceProxy } from "./api.ts";
import { check, type CheckedProxy } from "./checks.ts";
import { PROXY } from "./children.ts";
import { type ProxyOwnership, type ProxyState, resolve, updateRegistration } from "./register.ts";
import { givenTokenOf } from "./spec.ts";
import { healthOf, proxyStatus, UNREGISTERED } from "./status.ts";
import { podToken, tokenSecrets } from "./tokens.ts";

/** With reads cached for 30 s, this notices a dead token within a minute. */
const AT_REST_MS = 25_000;

function render({ input, checked, owned }: ProxyState, registration: Result | undefined): Rendered {
  const { spec, plane } = checked;
  const awaitsPlane = PROXY.pods(input).deployment && spec.controlPlaneRef && !(plane && isDescribed(plane));
  const token = awaitsPlane ? undefined : podToken(input, checked, owned);
  const rollout = PROXY.rollOut(input, spec, token, plane);
  const generates = givenTokenOf(spec) === undefined;
  const health = owned.outcome.state === "current" ? healthOf(owned.outcome.observed.remote) : undefined;
  const { status, conditions } = proxyStatus(input, owned.ledger, health);
  const isZero = spec.replicas === 0;
  return {
    children: [...tokenSecrets(input, checked, owned), ...rollout.children],
    status,
    conditions: [...conditionsFrom({ ProxyRegistered: registration }), ...conditions],
    results: [
      registration,
      rollout.result,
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
