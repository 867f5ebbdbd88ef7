import type { Input } from "../../src/controller/kind.ts";
import { type Condition, conditionsFrom, ready, reconciling } from "../../src/kube/conditions.ts";
import type { Ledger } from "../../src/ledger/record.ts";
import { anyPodReady, podStatus } from "../../src/workload/deployment.ts";
import { wiredSecretRef } from "../../src/workload/key-pods.ts";
import type { WorkspaceProxy } from "./api.ts";
import { PROXY } from "./children.ts";
import type { Status } from "./schema.ts";
import { parseStatus } from "./spec.ts";

export const UNREGISTERED = reconciling(
  "Unregistered",
  "No pod has reached Coder yet. If this lasts, see the pods' log.",
);

const HEALTH = new Map([
  ["ok", ready("Healthy", "Coder finds the proxy healthy.")],
  ["unregistered", UNREGISTERED],
  [
    "unreachable",
    reconciling(
      "Unreachable",
      "Coder cannot reach the proxy. Check that spec.accessURL leads to its Service.",
    ),
  ],
  ["unhealthy", reconciling("Unhealthy", "The proxy reports errors. See them with: coder wsproxy ls")],
]);

/** A pod gives Coder its URL when it registers. That shows even while Coder has not judged the proxy's health. */
export function healthOf({ path_app_url, status }: WorkspaceProxy): string | undefined {
  return path_app_url === "" ? "unregistered" : status?.status;
}

/** The Go operator's status says that it registered a proxy, and nothing has been recorded since. */
export function awaitsTakeOver({ registered, attempts }: Status): boolean {
  return registered === true && !attempts;
}

/** `reported` is what Coder has just said of the applied proxy's health. */
export function proxyStatus(
  input: Input,
  ledger: Ledger,
  reported?: string,
): { status: Status; conditions: Condition[] } {
  const before = parseStatus(input.parent);
  const pods = PROXY.pods(input);
  const wired = wiredSecretRef(pods);
  const proxyID = ledger.records.find(({ state, reissue }) => state === "applied" || reissue)?.id;
  // Coder has no opinion for a while after each of its restarts, and then its last one stands.
  const earlier = proxyID === before.proxyID ? before.health : undefined;
  const health = HEALTH.has(reported ?? "") ? reported : earlier;
  return {
    status: {
      ...podStatus(pods.deployment),
      registered:
        proxyID !== undefined || awaitsTakeOver({ ...before, attempts: ledger.attempts }) || undefined,
      proxyID,
      health,
      proxyTokenSecretRef: wired?.name ? { name: wired.name, key: wired.key } : before.proxyTokenSecretRef,
    },
    conditions: conditionsFrom({
      DeploymentReady: anyPodReady(pods.deployment),
      ProxyHealthy: HEALTH.get(health ?? ""),
    }),
  };
}
