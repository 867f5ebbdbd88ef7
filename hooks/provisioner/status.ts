import type { Input, Rendered } from "../../src/controller/kind.ts";
import {
  condition,
  type Condition,
  findCondition,
  firstUnready,
  ready,
  reconciling,
  type Result,
  unanswered,
} from "../../src/kube/conditions.ts";
import { selectorText } from "../../src/kube/names.ts";
import type { KubeObject } from "../../src/kube/objects.ts";
import { anyPodReady, type Deployment, podStatus } from "../../src/workload/deployment.ts";
import { isWakingOrDozing } from "./autoscale.ts";
import { podsOf } from "./children.ts";
import { EARLIER_KEYS } from "./earlier-keys.ts";
import type { PoolSize } from "./observe.ts";
import type { GivenKey, Spec, Status } from "./schema.ts";
import { labelsOf, organizationOf } from "./spec.ts";
import { parseStatus } from "./stored-ledger.ts";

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

/** Undefined while no pod is ready, since nothing could have connected. */
export function daemonResult(
  deployment: Deployment | undefined,
  daemons: number | undefined,
  readFailed: boolean,
): Result | undefined {
  if (!deployment?.status?.readyReplicas) return undefined;
  if (daemons === undefined)
    return (readFailed ? unanswered : reconciling)(
      "DaemonsUnknown",
      "Coder could not be asked for the key's daemons.",
    );
  if (daemons > 0) return ready("DaemonsConnected", "Coder has seen daemons on the key.");
  const { namespace, name } = deployment.metadata;
  return reconciling(
    NOT_CONNECTED,
    "Pods are running, but Coder has seen no daemon of theirs on the key. If this lasts, check that they can reach and trust " +
      `Coder's URL: kubectl -n ${namespace} logs deployment/${name}. Pods that started without a licence need a restart.`,
  );
}

/** A pool at zero wakes a daemon now and then, and stays ready while that daemon starts and stops. */
export function poolResults(
  size: PoolSize,
  deployment: Deployment | undefined,
  { rollout, connected }: { rollout: Result | undefined; connected: Result | undefined },
  now: number,
): Rendered["results"] {
  const pods = [rollout, connected];
  const running = connected ? "The daemons are connected." : "The pods run on a key that Coder accepts.";
  const isRoutine =
    firstUnready(...pods)?.state === "Reconciling" &&
    size.result?.state === "Ready" &&
    isWakingOrDozing(size, deployment, now);
  if (size.replicas === 0)
    return [
      ...(isRoutine ? [] : pods),
      size.result,
      ready("ScaledToZero", "The key is ready, and no daemon is wanted."),
    ];
  return isRoutine
    ? [ready("Waking", "A daemon is starting, so that Coder can run its scheduled builds.")]
    : [...pods, size.result, ready("Running", running)];
}

/** `connected` is this sync's result, if that is newer than the status. */
export function awaitsDaemons(parent: KubeObject, now: number, connected?: Result): boolean {
  const before = findCondition(parent, "DaemonsConnected");
  const since = before?.status === "False" ? Date.parse(before.lastTransitionTime) : now;
  return (connected ?? before)?.reason === NOT_CONNECTED && now - since < CONNECT_MS;
}

/** While a key is on its way or contested, cached reads would only delay it. */
export function seemsAtRest(parent: KubeObject, now: number): boolean {
  const status = parent.status as Status | undefined;
  return (
    status?.observedGeneration === parent.metadata.generation &&
    (status?.provisionerKeyID ?? status?.givenKey) !== undefined &&
    !status?.pendingKeys?.some(({ unpublished }) => unpublished) &&
    findCondition(parent, "Stalled")?.status !== "True" &&
    !awaitsDaemons(parent, now)
  );
}

/** The rest of the status follows from these and the request, so a change in pod counts needs no fresh read. */
export function remoteStatus(parent: KubeObject): unknown {
  const { fence, connectedDaemons, formerDaemons, autoscaling, givenKey } = (parent.status ?? {}) as Status;
  const conditions = CODER_CONDITIONS.map((type) => findCondition(parent, type));
  return { fence, connectedDaemons, formerDaemons, autoscaling, givenKey, conditions };
}

/** The key and organization that `kubectl get` shows. The applied key's record, if there is one, is laid over these. */
function keyStatus(parent: KubeObject, found: GivenKey | undefined): Status {
  const spec = parent.spec as Spec | undefined;
  if (!spec?.key?.secretRef) return { organizationName: organizationOf(spec) };
  const givenKey = found ?? parseStatus(parent).givenKey;
  const organizationName = givenKey?.organizationName ?? givenKey?.organizationID;
  return { givenKey, provisionerKeyName: givenKey?.name, organizationName };
}

/** What can be said of a pool without asking Coder, apart from a given key that has just been identified. */
export function poolStatus(input: Input, givenKey?: GivenKey): { status: Status; conditions: Condition[] } {
  const { deployment } = podsOf(input);
  const { workspaceAccess, formerDaemons } = parseStatus(input.parent);
  return {
    status: {
      workspaceAccess,
      formerDaemons,
      selector: selectorText(labelsOf(input.parent)),
      ...podStatus(deployment),
      replicas: deployment && (deployment.status?.replicas ?? 0),
      ...keyStatus(input.parent, givenKey),
    },
    conditions: [condition("DeploymentReady", anyPodReady(deployment))],
  };
}
