// CoderCleanupTask: what cleanup does for one object.
import type { ExternalResource } from "../../../src/controller/external.ts";
import { type Kind, pause } from "../../../src/controller/kind.ts";
import { CLEANUP, CLEANUP_TASK, CONTROL_PLANE, SECRETS } from "../../../src/kube/kinds.ts";
import type { KubeObject } from "../../../src/kube/objects.ts";
import { invalidSpec } from "../../../src/kube/parse.ts";
import { importReconciler, importRules } from "./import.ts";
import { recordRules, recordsReconciler } from "./records.ts";
import { parseStatus, readTask, resource } from "./schema.ts";

export function cleanupTask(externals: readonly ExternalResource[]): Kind {
  const read = (parent: KubeObject) => {
    const task = readTask(parent);
    const external = externals.find(({ owner }) => owner.kind === task.spec.owner.kind);
    return { task, external, importID: task.spec.importID };
  };
  return {
    resource,
    related: [CONTROL_PLANE, SECRETS, CLEANUP, CLEANUP_TASK, ...externals.map(({ owner }) => owner)],
    watches(parent) {
      const { task, external, importID } = read(parent);
      if (!external) return [];
      return importID ? importRules(task.spec, external, importID) : recordRules(task, external);
    },
    reconciler({ parent }) {
      const { task, external, importID } = read(parent);
      if (!external) return pause(invalidSpec("spec.owner.kind: must be a kind that this release knows"));
      return importID ? importReconciler(task.spec, external, importID) : recordsReconciler(task, external);
    },
    idleStatus: ({ parent }) => ({ status: parseStatus(parent) }),
    finalizer: { keepsSyncing: ({ parent }) => parseStatus(parent).entries !== undefined },
  };
}
