// Cleanup goes on deleting what deleted objects left in Coder, and revokes what tenants may no longer have.
// It has three levels, so that what one hook call carries depends on one namespace, or on one object:
//
//   CoderCleanup cluster ─▶ CoderCleanup namespace.<name> ─▶ CoderCleanupTask <namespace>.<UID>
//   sums up namespaces      makes tasks, and sums them up     holds one object's records, and sweeps them
import { namespaceOfCleanup } from "../../src/controller/attachment.ts";
import type { ExternalResource } from "../../src/controller/external.ts";
import { CLEANUP_NAME } from "../../src/controller/handover.ts";
import { type Input, type Kind, pause } from "../../src/controller/kind.ts";
import type { Result } from "../../src/kube/conditions.ts";
import { CLEANUP, CLEANUP_TASK, NAMESPACES } from "../../src/kube/kinds.ts";
import { isDeleting, type KubeObject } from "../../src/kube/objects.ts";
import { invalidSpec } from "../../src/kube/parse.ts";
import { objectsOf } from "../../src/kube/protocol.ts";
import { clusterReconciler, clusterRules } from "./cluster.ts";
import { namespaceReconciler, namespaceRules, unseenTaskWaitMs } from "./namespace.ts";
import { childrenAndStrays, hasReported, isDeletingInForeground } from "./parents.ts";
import { parseSpec, parseStatus, resource } from "./schema.ts";
import { leftoverOf, readTask } from "./task/schema.ts";

export { namespaceLabel, ownerLabel } from "./labels.ts";
export { cleanupTask } from "./task/index.ts";

const isCluster = ({ metadata }: KubeObject) => metadata.name === CLEANUP_NAME;

function checkName(parent: KubeObject): Result | undefined {
  return isCluster(parent) ? undefined : invalidSpec(`metadata.name: must be ${CLEANUP_NAME}`);
}

/** Its deletion waits for every record but those that expire by themselves. A live tenant's task stays without it. */
function hasLastingRecords({ parent }: Input): boolean {
  const { records = 0, expiringRecords = 0, leftovers = [] } = parseStatus(parent);
  return records > expiringRecords || leftovers.some(({ task }) => !task);
}

/** Only a namespace's CoderCleanup is sent the cluster's. */
function hasCluster({ related }: Input): boolean {
  return objectsOf(related, CLEANUP).some((each) => isCluster(each) && !isDeleting(each));
}

/** The next cluster's CoderCleanup could not find a tenant's tasks by itself, if their namespace went before it came. */
function awaitsNextCluster(input: Input): boolean {
  return parseStatus(input.parent).attachments !== undefined && !hasCluster(input);
}

/** Its own status may be older than its tasks'. Once the namespace is gone, nothing else would count their records. */
function awaitsTask(input: Input): boolean {
  if (hasCluster(input) && unseenTaskWaitMs(input) !== undefined) return true;
  return childrenAndStrays(input, CLEANUP_TASK).some(
    (task) => !hasReported(task) || leftoverOf(readTask(task)).records.some(({ expiresAt }) => !expiresAt),
  );
}

function keepsSyncing(input: Input): boolean {
  return (
    hasLastingRecords(input) ||
    awaitsTask(input) ||
    awaitsNextCluster(input) ||
    isDeletingInForeground(input.parent)
  );
}

export function cleanup(externals: readonly ExternalResource[]): Kind {
  return {
    resource,
    children: [CLEANUP, CLEANUP_TASK],
    related: [NAMESPACES, CLEANUP, CLEANUP_TASK, ...externals.map(({ owner }) => owner)],
    watches(parent) {
      const namespace = namespaceOfCleanup(parent);
      return namespace ? namespaceRules(externals, parent, namespace) : clusterRules(parent);
    },
    reconciler({ parent }) {
      const namespace = namespaceOfCleanup(parent);
      if (namespace) return namespaceReconciler(externals, namespace);
      const misnamed = checkName(parent);
      return misnamed ? pause(misnamed) : clusterReconciler;
    },
    idleStatus: ({ parent }) => ({ status: parseStatus(parent) }),
    finalizer: { keepsSyncing },
    preview(parent) {
      const fault = checkName(parent) ?? parseSpec(parent).fault;
      return fault ? { fault } : { children: [] };
    },
  };
}
