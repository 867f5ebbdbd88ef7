// Reads an observed Deployment.
import type * as apps from "kubernetes-types/apps/v1.js";
import type { Container, EnvVar } from "kubernetes-types/core/v1.js";
import { ready, reconciling, type Result, stalled } from "../kube/conditions.ts";
import { DEPLOYMENTS } from "../kube/kinds.ts";
import { annotation, type KubeObject, type Live, type Manifest } from "../kube/objects.ts";
import { findBeside, type Groups } from "../kube/protocol.ts";

/** On a Deployment: a hash of the pod template as we rendered it. */
export const TEMPLATE_ANNOTATION = "coder.com/template-hash";

export type Deployment = Live<apps.Deployment>;

export function findDeployment(children: Groups, parent: KubeObject, name: string): Deployment | undefined {
  return findBeside(children, DEPLOYMENTS, parent, name);
}

export function podAnnotation(deployment: Deployment | undefined, key: string): string | undefined {
  return deployment?.spec?.template?.metadata?.annotations?.[key];
}

export function findContainer(deployment: Deployment | undefined, name: string): Container | undefined {
  return deployment?.spec?.template?.spec?.containers?.find((each) => each.name === name);
}

export function envVar(
  deployment: Deployment | undefined,
  container: string,
  name: string,
): EnvVar | undefined {
  return findContainer(deployment, container)?.env?.find((each) => each.name === name);
}

/** Pods of an earlier template still run. Kubernetes stops counting a pod once it is told to stop. */
export function hasOldPods({ status }: Deployment): boolean {
  return (status?.replicas ?? 0) > (status?.updatedReplicas ?? 0);
}

/** Every pod that is not stopping is of the Deployment's present template. */
export function hasOnlyNewPods(deployment: Deployment): boolean {
  const isSeen = (deployment.status?.observedGeneration ?? 0) >= (deployment.metadata.generation ?? 0);
  return isSeen && !hasOldPods(deployment);
}

/** Every pod that is wanted is available, and of the current template. */
export function isRolledOut(deployment: Deployment): boolean {
  const { spec, status } = deployment;
  return hasOnlyNewPods(deployment) && (status?.availableReplicas ?? 0) >= (spec?.replicas ?? 1);
}

/** It wants no pods, and every pod that it had has been told to stop. */
export function isScaledToZero(deployment: Deployment | undefined): boolean {
  return deployment?.spec?.replicas === 0 && !deployment.status?.replicas && isRolledOut(deployment);
}

/** The Go operator's `DeploymentReady`: whether any pod is ready. */
export function anyPodReady(deployment: Deployment | undefined): Result {
  return deployment?.status?.readyReplicas
    ? ready("MinimumReplicasReady", "At least one pod is ready.")
    : reconciling("NoReplicasReady", "No pod is ready.");
}

function hasLanded(wanted: Manifest, observed: Deployment): boolean {
  return (
    wanted.metadata.annotations?.[TEMPLATE_ANNOTATION] === annotation(observed, TEMPLATE_ANNOTATION) &&
    (wanted.spec as Deployment["spec"])?.replicas === observed.spec?.replicas
  );
}

/** What keeps the pods from being all there as this response's `children` ask, if anything. */
export function rolloutResult(
  name: string,
  deployment: Deployment | undefined,
  children: readonly Manifest[],
): Result | undefined {
  if (!deployment) {
    const hint =
      "If this lasts, look at this object's events, and for another owner's Deployment of that name.";
    return reconciling("NoReplicasReady", `Waiting for Deployment ${name}. ${hint}`);
  }
  if (children.some((child) => child.kind === "Deployment" && !hasLanded(child, deployment))) {
    const hint = "If this lasts, the API server refuses the change: see this object's events.";
    return reconciling("RolloutInProgress", `Deployment ${name} is being updated. ${hint}`);
  }
  if (isRolledOut(deployment)) return undefined;
  // Such as a priority class that does not exist, a quota, or Pod Security. It names a new pod each time, so it is not quoted.
  const isRefused = deployment.status?.conditions?.some(
    ({ type, status }) => type === "ReplicaFailure" && status === "True",
  );
  const { namespace } = deployment.metadata;
  const look = isRefused
    ? `The API server refuses its pods. Run: kubectl -n ${namespace} get events --field-selector reason=FailedCreate`
    : `Run: kubectl -n ${namespace} describe deployment ${name}`;
  if (deployment.status?.conditions?.some(({ reason }) => reason === "ProgressDeadlineExceeded")) {
    return stalled("RolloutStalled", `The new pods of Deployment ${name} do not become ready. ${look}`);
  }
  return deployment.status?.readyReplicas || deployment.spec?.replicas === 0
    ? reconciling("RolloutInProgress", `Deployment ${name} is rolling out.`)
    : reconciling("NoReplicasReady", `No pod of Deployment ${name} is ready. ${look}`);
}

export function podStatus(deployment: Deployment | undefined): { readyReplicas: number; phase: string } {
  const readyReplicas = deployment?.status?.readyReplicas ?? 0;
  return { readyReplicas, phase: readyReplicas > 0 ? "Ready" : "Pending" };
}
