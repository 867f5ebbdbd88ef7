// Decides what Coder's Deployment should be. Running pods are never replaced by pods that could not start.
import { checkChildNames, type ChildName } from "../../../src/controller/child-names.ts";
import { firstUnready, type Result, stalled } from "../../../src/kube/conditions.ts";
import { DEPLOYMENTS, SERVICES } from "../../../src/kube/kinds.ts";
import { annotation, type KubeObject, type Manifest } from "../../../src/kube/objects.ts";
import { restate, withAnnotations, withReplicas } from "../../../src/kube/restate.ts";
import type { Marks } from "../../../src/ledger/marks.ts";
import { checksumOf } from "../../../src/workload/checksum.ts";
import { type Deployment, findDeployment, rolloutResult } from "../../../src/workload/deployment.ts";
import { checkInputs } from "../../../src/workload/pod-inputs.ts";
import { nextUpdate } from "../../../src/workload/staged-update.ts";
import { ownCertificates } from "../../../src/workload/tls.ts";
import type { Spec } from "../schema.ts";
import { labelsOf } from "../spec.ts";
import { podInputs } from "./container.ts";
import { checkDataClaim, dataClaimChildren, findDataClaim } from "./data-claim.ts";
import { renderPods } from "./deployment.ts";
import type { ManagedRequest } from "./endpoint.ts";
import { type Database, DATABASE_ANNOTATION, databaseAt } from "./exposure.ts";
import { rightsOf } from "./rights.ts";
import {
  checkDatabaseStays,
  checkDataInPod,
  runningStorage,
  type RunningStorage,
  storageAnnotation,
} from "./running-storage.ts";
import { checkServerStartup } from "./startup.ts";
import { BUILT_IN, checkDatabase, isOnVolume, type Storage, wantedStorage } from "./storage.ts";
import { checkVersionKnown } from "./version.ts";

export interface PodPlan {
  /** The Deployment and the claim. */
  children: Manifest[];
  /** The database that the pods have, or are about to get. */
  database: Database;
  storage: Storage;
  deployment?: Deployment;
  /** True while the pod template is left as it is. */
  paused: boolean;
  /** What a person must put right. */
  fault?: Result;
  /** Undefined once the pods are as the spec says. */
  rollout?: Result;
}

export function workloadNames(parent: KubeObject, spec: Spec): ChildName[] {
  const { name } = parent.metadata;
  return [{ type: DEPLOYMENTS, name }, { type: SERVICES, name }, ...rightsOf(parent, spec)];
}

export function checkScratchVolume(storage: Storage): Result | undefined {
  if (storage.type !== "pod" || storage.chosen) return undefined;
  return stalled(
    "DatabaseNotPersistent",
    `The volume at ${storage.mountPath} goes with its pod, and would hold Coder's only data. ` +
      "Remove that mount, set spec.database, or set spec.storage.ephemeral to true.",
  );
}

export function checkReplicas({ replicas = 1 }: Spec, storage: Storage): Result | undefined {
  if (replicas <= 1 || !isOnVolume(storage)) return undefined;
  const advice = "Set spec.replicas to 1, or set spec.database.";
  return stalled("OnePodOnly", `Only one pod can use the built-in database. ${advice}`);
}

/** Why a new pod on this spec could not start, or must not. */
function checkTemplate(request: ManagedRequest, spec: Spec, storage: Storage): Result | undefined {
  return firstUnready(
    checkDatabase(request, spec),
    checkInputs(request, podInputs(spec)),
    ownCertificates(request, spec).fault,
    checkServerStartup(request, spec),
    checkScratchVolume(storage),
    checkChildNames(request, workloadNames(request.parent, spec), labelsOf(request.parent)),
  );
}

function keepTemplate(
  spec: Spec,
  deployment: Deployment,
  running: RunningStorage,
  dataInPod: boolean,
): Manifest {
  const { types } = running;
  const kept = withAnnotations(restate(deployment), storageAnnotation(running));
  // The owner has taken back a move to another database, so its rollout must not replace the pod with the data.
  if (dataInPod && types.length > 1) return { ...kept, spec: { ...(kept.spec as object), paused: true } };
  // Another pod would have another database, and stopping one would erase its data.
  if (types.includes("pod")) return kept;
  const { replicas = 1 } = spec;
  const onlyOnServer = types.includes("server") && types.length === 1;
  return withReplicas(kept, onlyOnServer ? replicas : Math.min(replicas, 1));
}

export function planPods(request: ManagedRequest, spec: Spec, marks: Marks): PodPlan {
  const { parent, children } = request;
  const { name, uid } = parent.metadata;
  const deployment = findDeployment(children, parent, name);
  const storage = wantedStorage(request, spec);
  const running = runningStorage(request, deployment, marks);
  const dataInPod = checkDataInPod(request, running, storage);
  const templateFault =
    dataInPod ?? checkTemplate(request, spec, storage) ?? checkDatabaseStays(request, running, storage);
  const needsClaim = storage.type === "claim" && !templateFault;
  const claim = dataClaimChildren(request, spec, needsClaim);
  const blocker =
    templateFault ??
    (needsClaim ? checkDataClaim(request) : undefined) ??
    checkVersionKnown(parent, spec, deployment);
  // A claim that was deleted and made again is another database, with no users.
  const address =
    storage.type === "claim" ? `claim ${findDataClaim(request)?.metadata.uid}` : storage.address;
  const database = databaseAt(dataInPod ? BUILT_IN : address, marks, uid);
  if (blocker) {
    const kept = deployment ? [keepTemplate(spec, deployment, running, dataInPod !== undefined)] : [];
    const fault = blocker.state === "Stalled" ? blocker : undefined;
    return {
      children: [...claim, ...kept],
      database,
      storage,
      deployment,
      paused: true,
      fault,
      rollout: blocker,
    };
  }

  const { podAnnotations, annotations } = checksumOf(request, podInputs(spec), deployment, marks);
  const databaseHash = database.hash ?? annotation(deployment, DATABASE_ANNOTATION);
  // Two PostgreSQL servers on one data directory would corrupt it, and Kubernetes scales an old template's pods too.
  const onePod = running.types.includes("volume") || isOnVolume(storage);
  const pods = renderPods(request, spec, {
    deployment,
    storage,
    onePod,
    annotations: podAnnotations,
  });
  const wanted = withAnnotations(pods, {
    ...annotations,
    ...storageAnnotation(running, storage),
    ...(databaseHash && { [DATABASE_ANNOTATION]: databaseHash }),
  });
  return {
    children: [...claim, nextUpdate(wanted, deployment)],
    database,
    storage,
    deployment,
    paused: false,
    fault: checkReplicas(spec, storage),
    rollout: rolloutResult(name, deployment, [wanted]),
  };
}
