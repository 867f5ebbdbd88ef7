import type { WorkspaceProxy } from "../../src/coder/types.ts";
import {
  conclude,
  findCondition,
  ready,
  reconciling,
  type Report,
  report,
  type Verdict,
} from "../../src/kube/conditions.ts";
import { anyPodReady, envVar, findDeployment, podStatus } from "../../src/kube/deployment.ts";
import type { KubeObject } from "../../src/kube/objects.ts";
import type { SyncRequest } from "../../src/kube/protocol.ts";
import type { Ledger } from "../../src/ledger/record.ts";
import { storeLedger } from "../../src/owner/owning-kind.ts";
import { WIRING } from "./children.ts";
import type { Status } from "./schema.ts";
import { parseStatus, workloadName } from "./spec.ts";

const UNREGISTERED = reconciling(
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

/** A pod gives Coder its URL when it registers. That shows even while Coder has no verdict on the proxy's health. */
export function healthOf({ path_app_url, status }: WorkspaceProxy): string | undefined {
  return path_app_url === "" ? "unregistered" : status?.status;
}

/** The Go operator's status says that it registered a proxy, and nothing has been recorded since. */
export function awaitsTakeOver({ registered, attempts }: Status): boolean {
  return registered === true && !attempts;
}

export function seemsAtRest(parent: KubeObject): boolean {
  const status = parent.status as Status | undefined;
  return (
    status?.observedGeneration === parent.metadata.generation &&
    findCondition(parent, "ProxyRegistered")?.status === "True"
  );
}

export interface Findings {
  ledger: Ledger;
  verdict: Verdict;
  reports: Report[];
  /** What Coder has just said of the applied proxy. */
  health?: string | undefined;
}

export function statusOf({ parent, children }: SyncRequest, findings: Findings, now: number) {
  const { ledger, reports } = findings;
  const observed = parseStatus(parent);
  const deployment = findDeployment(children, parent, workloadName(parent));
  const wired = envVar(deployment, WIRING.container, WIRING.valueVariable)?.valueFrom?.secretKeyRef;
  const proxyID = ledger.records.find(({ id, state, reissue }) => id && (state === "applied" || reissue))?.id;
  // Coder has no verdict for a while after each of its restarts, and then the last one stands.
  const earlier = proxyID === observed.proxyID ? observed.health : undefined;
  const health = HEALTH.has(findings.health ?? "") ? findings.health : earlier;
  const healthy = HEALTH.get(health ?? "");
  const claimsToRun = findings.verdict.state === "Ready" && deployment?.spec?.replicas !== 0;
  const verdict = claimsToRun && healthy === UNREGISTERED ? UNREGISTERED : findings.verdict;
  const own = [
    report("DeploymentReady", anyPodReady(deployment)),
    ...(healthy ? [report("ProxyHealthy", healthy)] : []),
  ];
  return {
    ...conclude(parent, verdict, [...reports, ...own], now),
    ...podStatus(deployment),
    registered:
      proxyID !== undefined || awaitsTakeOver({ ...observed, attempts: ledger.attempts }) || undefined,
    proxyID,
    health,
    proxyTokenSecretRef: wired?.name ? { name: wired.name, key: wired.key } : observed.proxyTokenSecretRef,
    ...storeLedger(observed, ledger),
  };
}
