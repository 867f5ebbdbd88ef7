import {
  conclude,
  findCondition,
  firstUnready,
  ready,
  reconciling,
  type Report,
  type Verdict,
} from "../../src/kube/conditions.ts";
import { type Deployment, findDeployment, podStatus } from "../../src/kube/deployment.ts";
import { selectorText } from "../../src/kube/names.ts";
import type { KubeObject } from "../../src/kube/objects.ts";
import type { SyncRequest } from "../../src/kube/protocol.ts";
import type { Outcome } from "../../src/ledger/adapter.ts";
import type { Ledger } from "../../src/ledger/record.ts";
import { outcomeStanding, type Standing, type Vocabulary } from "../../src/owner/reports.ts";
import { isWakingOrDozing, type Size } from "./autoscale.ts";
import { EARLIER_KEYS } from "./earlier-keys.ts";
import type { Status } from "./schema.ts";
import { labelsOf, workloadName } from "./spec.ts";
import { parseStatus, writeLedger } from "./stored-ledger.ts";

const WORDS: Vocabulary = {
  creating: "CreatingKey",
  nameInUse: "KeyNameInUse",
  coderFailed: "ProvisionerKeyFailed",
  nameAdvice: "Choose another spec.key.name, or set spec.key.naming: Unique.",
  role: "organization-template-admin or above",
};

const CODER_CONDITIONS = [
  "ProvisionerKeyReady",
  "ProvisionerKeySecretReady",
  "DaemonsConnected",
  "Autoscaling",
  EARLIER_KEYS,
];
const NOT_CONNECTED = "DaemonsNotConnected";
/** Daemons mostly connect within seconds, so only for this long are they worth fresh reads. */
const CONNECT_MS = 60_000;

export function keyStanding(parent: KubeObject, outcome: Outcome): Standing | undefined {
  if (outcome.state === "idle" || outcome.state === "forbidden") return undefined;
  if (outcome.state !== "current") return outcomeStanding(parent, outcome, WORDS);
  return { verdict: ready("ProvisionerKeyReady", `Coder has key ${outcome.record.name}.`) };
}

/** Undefined while no pod is ready, since nothing could have connected. */
export function daemonVerdict(
  deployment: Deployment | undefined,
  daemons: number | undefined,
): Verdict | undefined {
  if (!deployment?.status?.readyReplicas) return undefined;
  if (daemons === undefined)
    return reconciling("DaemonsUnknown", "Coder could not be asked for the key's daemons.");
  if (daemons > 0) return ready("DaemonsConnected", "Coder has seen daemons on the key.");
  const { namespace, name } = deployment.metadata;
  return reconciling(
    NOT_CONNECTED,
    "Pods are running, but Coder has seen no daemon of theirs on the key. If this lasts, check that they can reach and trust " +
      `Coder's URL: kubectl -n ${namespace} logs deployment/${name}. Pods that started without a licence need a restart.`,
  );
}

/** The verdict of a pool whose key and checks are in order. `pods` is what keeps its pods from being ready, if anything. */
export function poolVerdict(
  size: Size & { verdict?: Verdict },
  deployment: Deployment | undefined,
  pods: Verdict | undefined,
  now: number,
): Verdict {
  const isRoutine =
    pods?.state === "Reconciling" &&
    size.verdict?.state === "Ready" &&
    isWakingOrDozing(size, deployment, now);
  if (isRoutine && size.replicas > 0)
    return ready("Waking", "A daemon is starting, so that Coder can run its scheduled builds.");
  return (
    firstUnready(isRoutine ? undefined : pods, size.verdict) ??
    (size.replicas === 0
      ? ready("ScaledToZero", "The key is ready, and no daemon is wanted.")
      : ready("Running", "The daemons are connected."))
  );
}

export function awaitsDaemons(parent: KubeObject, now: number): boolean {
  const connected = findCondition(parent, "DaemonsConnected");
  return connected?.reason === NOT_CONNECTED && now - Date.parse(connected.lastTransitionTime) < CONNECT_MS;
}

/** While a key is on its way or contested, cached reads would only delay it. */
export function seemsAtRest(parent: KubeObject, now: number): boolean {
  const status = parent.status as Status | undefined;
  return (
    status?.observedGeneration === parent.metadata.generation &&
    status?.provisionerKeyID !== undefined &&
    !status.pendingKeys?.some(({ unpublished }) => unpublished) &&
    findCondition(parent, "Stalled")?.status !== "True" &&
    !awaitsDaemons(parent, now)
  );
}

/** The rest of the status follows from these and the request, so a change in pod counts needs no fresh read. */
export function saysOfCoder(parent: KubeObject): unknown {
  const { fence, connectedDaemons, formerDaemons, autoscaling } = (parent.status ?? {}) as Status;
  const conditions = CODER_CONDITIONS.map((type) => findCondition(parent, type));
  return { fence, connectedDaemons, formerDaemons, autoscaling, conditions };
}

export interface Findings extends Pick<
  Status,
  "connectedDaemons" | "formerDaemons" | "autoscaling" | "workspaceAccess"
> {
  ledger: Ledger;
  verdict: Verdict;
  reports: Report[];
}

export function statusOf({ parent, children }: SyncRequest, findings: Findings, now: number): Status {
  const { ledger, verdict, reports, ...seen } = findings;
  const deployment = findDeployment(children, parent, workloadName(parent));
  const observed = parseStatus(parent);
  return {
    workspaceAccess: observed.workspaceAccess,
    formerDaemons: observed.formerDaemons,
    ...conclude(parent, verdict, reports, now),
    ...podStatus(deployment),
    replicas: deployment?.status?.replicas ?? 0,
    selector: selectorText(labelsOf(parent)),
    ...seen,
    ...writeLedger(observed, ledger),
  };
}
