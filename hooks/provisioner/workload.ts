// Every child but the Secrets.
import { planeNamed } from "../../src/access/binding.ts";
import type { Input } from "../../src/controller/kind.ts";
import { findCondition } from "../../src/kube/conditions.ts";
import { SERVICE_ACCOUNTS } from "../../src/kube/kinds.ts";
import type { KubeObject, Manifest } from "../../src/kube/objects.ts";
import { objectsOf, type SyncRequest } from "../../src/kube/protocol.ts";
import { restate } from "../../src/kube/restate.ts";
import { checksumOf } from "../../src/workload/checksum.ts";
import type { Deployment } from "../../src/workload/deployment.ts";
import { isDescribed } from "../../src/workload/image.ts";
import { clearLiteralURL, onlyResized, type PodKey } from "../../src/workload/key-pods.ts";
import { inputsOfSettings } from "../../src/workload/pod-inputs.ts";
import { nextUpdate } from "../../src/workload/staged-update.ts";
import { checkPods, checkPodSecrets } from "./checks.ts";
import { renderPods, renderRights, WIRING } from "./children.ts";
import type { Spec } from "./schema.ts";
import { graceSecondsOf, serviceAccountName } from "./spec.ts";

/** Our ServiceAccounts that the spec no longer makes, for as long as a pod may still run as one. */
function formerAccounts({ parent, children }: SyncRequest, spec: Spec, now: number): KubeObject[] {
  const ready = findCondition(parent, "Ready");
  const rolledOut = ready?.status === "True" && ready.observedGeneration === parent.metadata.generation;
  const oldPodsGone = rolledOut && now - Date.parse(ready.lastTransitionTime) > graceSecondsOf(spec) * 1000;
  return objectsOf(children, SERVICE_ACCOUNTS).filter(({ metadata }) =>
    metadata.name === serviceAccountName(parent, spec) ? spec.serviceAccount?.disableCreate : !oldPodsGone,
  );
}

export interface Pods {
  key: PodKey | undefined;
  replicas: number;
  deployment: Deployment | undefined;
}

/**
 * The pods' settings follow the Coder that their key belongs to, which in mid-move is not the spec's. If that Coder
 * is unknown, or the spec's Secrets may not go there, only their number changes.
 */
export function workloadChildren(request: Input, spec: Spec, pods: Pods): Manifest[] {
  const { parent, children, access } = request;
  const { now, marks, policy } = request.context;
  const { key, replicas, deployment } = pods;
  const named = planeNamed(access, spec.controlPlaneRef.name);
  const url = key && (key.url ?? named?.status?.url);
  const plane = [named, ...access.offered].find(
    (each) => each && each.status?.url === url && isDescribed(each),
  );
  if (!key || !url || !plane || checkPodSecrets(request, spec, url) || checkPods(request, spec)) {
    return onlyResized(children, deployment, replicas);
  }
  const former = formerAccounts(request, spec, now);
  const inputs = checksumOf(request, inputsOfSettings(spec), deployment, marks);
  const wanted = renderPods(parent, spec, { key, plane, replicas, inputs });
  return [
    ...former.map(restate),
    ...renderRights(
      parent,
      spec,
      policy,
      former.map(({ metadata }) => metadata.name),
    ),
    nextUpdate(clearLiteralURL(WIRING, wanted, deployment), deployment),
  ];
}
