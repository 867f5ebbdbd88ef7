// Where the pods that run now keep their data, and the restarts that would lose it.
import { type Result, stalled } from "../../../src/kube/conditions.ts";
import { annotation, type KubeObject } from "../../../src/kube/objects.ts";
import type { SyncRequest } from "../../../src/kube/protocol.ts";
import type { Marks } from "../../../src/ledger/marks.ts";
import { type Deployment, findContainer, hasOnlyNewPods } from "../../../src/workload/deployment.ts";
import { parseSpec } from "../spec.ts";
import { CONTAINER } from "./container.ts";
import { DATABASE_ANNOTATION } from "./exposure.ts";
import { DATABASE_VARIABLE } from "./schema.ts";
import { BUILT_IN, type Storage, storageOfPod, wantedStorage } from "./storage.ts";

/**
 * On the Deployment: the types of storage that its pods may have, with that of its template last. The template alone
 * cannot tell, since a rollout may be under way, or a Secret may have changed since the pods started.
 */
const STORAGE_ANNOTATION = "coder.com/storage";

const WAYS_OUT =
  "To keep the data, copy it to a PostgreSQL server and set spec.database. To give it up at each restart, set spec.storage.ephemeral to true.";

export interface RunningStorage {
  /** As in the annotation. Empty if no pod is wanted. */
  types: string[];
  /** Where a pod of the Deployment's template would keep its data if it started now. */
  ifRestarted: Storage | undefined;
}

export function runningStorage(
  request: SyncRequest,
  deployment: Deployment | undefined,
  marks: Marks,
): RunningStorage {
  if (!deployment || deployment.spec?.replicas === 0) return { types: [], ifRestarted: undefined };
  const container = findContainer(deployment, CONTAINER) ?? {};
  const ifRestarted = storageOfPod(request, { container, volumes: deployment.spec?.template?.spec?.volumes });
  const recorded = annotation(deployment, STORAGE_ANNOTATION)?.split(",");
  const isSettled = hasOnlyNewPods(deployment) && deployment.status?.updatedReplicas;
  if (recorded) return { types: isSettled ? recorded.slice(-1) : recorded, ifRestarted };
  // Release 0.1.0 and the Go operator wrote no such annotation. The former left a hash of the database's address.
  const hash = annotation(deployment, DATABASE_ANNOTATION);
  const builtIn = marks.matches(hash, request.parent.metadata.uid, BUILT_IN);
  const type = builtIn && ifRestarted.type !== "volume" ? "pod" : ifRestarted.type;
  return { types: type === "unknown" ? [] : [type], ifRestarted };
}

/** Without `next`, the template stays as it is. */
export function storageAnnotation({ types }: RunningStorage, next?: Storage): Record<string, string> {
  const type = next?.type === "claim" ? "volume" : next?.type;
  const all = type ? [...types.filter((each) => each !== type), type] : types;
  return all.length > 0 ? { [STORAGE_ANNOTATION]: all.join(",") } : {};
}

function startAfresh({ parent: { metadata } }: SyncRequest): string {
  return `start again as the spec says, run: kubectl -n ${metadata.namespace} delete deployment ${metadata.name}`;
}

/** A Coder whose only data is inside its pod loses it at any restart, so we restart it only if its owner says so. */
export function checkDataInPod(
  request: SyncRequest,
  { types, ifRestarted }: RunningStorage,
  wanted: Storage,
): Result | undefined {
  if (!types.includes("pod") || (wanted.type === "pod" && wanted.chosen)) return undefined;
  // Editing the spec to name a server counts as the owner's decision. A change inside a Secret does not.
  const bySecret =
    types.at(-1) === "pod" && ifRestarted?.type === "server" && ifRestarted.address === wanted.address;
  if (wanted.type === "server" && !bySecret) return undefined;
  return stalled(
    "DataOnlyInPod",
    `This Coder's only data is inside its pod, and a restart would erase it, so its pod is left as it is. ${WAYS_OUT} ` +
      `To give it up once and ${startAfresh(request)}`,
  );
}

/** The spec names the same sources as before, but the database's URL has gone from them. */
export function checkDatabaseStays(
  request: SyncRequest,
  { types, ifRestarted }: RunningStorage,
  wanted: Storage,
): Result | undefined {
  const wouldLeave = ifRestarted?.type === "pod" || ifRestarted?.type === "volume";
  if (types.at(-1) !== "server" || !wouldLeave || wanted.type === "server") return undefined;
  return stalled(
    "InputMissing",
    `${DATABASE_VARIABLE} has gone from the Secret or ConfigMap that gave it, so a new pod would start on an empty database. ` +
      `Running pods stay. Put it back. To leave that database and ${startAfresh(request)}`,
  );
}

/** `migrate` reads no Secret's values, so it cannot tell whether `envFrom` names a database. */
export function mayHoldDataInPod(parent: KubeObject): boolean {
  const { spec } = parseSpec(parent);
  if (!spec || spec.external) return false;
  const storage = wantedStorage({ parent }, { ...spec, envFrom: [] });
  return storage.type === "claim" || (storage.type === "pod" && !storage.chosen);
}

/** What `migrate` tells the owner of such a Coder. */
export function takeOverNote(parent: KubeObject): string | undefined {
  const synced = (parent.status as { claimed?: unknown } | undefined)?.claimed !== undefined;
  if (synced || !mayHoldDataInPod(parent)) return undefined;
  const hasEnvFrom = parseSpec(parent).spec?.envFrom?.length;
  const unless = hasEnvFrom ? `unless envFrom sets ${DATABASE_VARIABLE}, ` : "";
  return (
    `${unless}this Coder's only data is inside its pod. coder-sync leaves that pod running and stalls as DataOnlyInPod. ` +
    `It removes any Ingress, route or public Service, since the next pod would have no users. ${WAYS_OUT}`
  );
}
