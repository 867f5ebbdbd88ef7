// CoderCleanup: takes over the records of deleted objects, and goes on deleting what they name.
import { controlPlaneRules } from "../../src/access/control-plane.ts";
import type { ExternalResource } from "../../src/controller/external.ts";
import { CLEANUP_LABEL, CLEANUP_NAME } from "../../src/controller/handover.ts";
import type { DecoratorHook } from "../../src/controller/hook.ts";
import {
  type Checked,
  type Kind,
  type Ownership,
  pause,
  type Reconciler,
} from "../../src/controller/kind.ts";
import type { Result } from "../../src/kube/conditions.ts";
import { CONTROL_PLANE, SECRETS } from "../../src/kube/kinds.ts";
import { isDeleting, type KubeObject } from "../../src/kube/objects.ts";
import { invalidSpec } from "../../src/kube/parse.ts";
import { type Copies, copyRecords, ownersAtWork } from "./copy.ts";
import { DEFAULT_QUOTA, parseSpec, parseStatus, resource } from "./schema.ts";
import { describeLeftovers } from "./status.ts";
import { sweep, type Swept } from "./sweep.ts";

function checkName({ metadata }: KubeObject): Result | undefined {
  return metadata.name === CLEANUP_NAME ? undefined : invalidSpec(`metadata.name: must be ${CLEANUP_NAME}`);
}

function reconciler(
  externals: readonly ExternalResource[],
): Reconciler<Checked & Copies, Ownership, Swept[]> {
  return {
    check({ parent, related }) {
      const misnamed = checkName(parent);
      if (misnamed) return pause(misnamed);
      const maximum = parseSpec(parent).spec?.maxRecordsPerNamespace ?? DEFAULT_QUOTA;
      const quota = isDeleting(parent) ? 0 : maximum;
      return copyRecords(parseStatus(parent).leftovers ?? [], ownersAtWork(externals, related), quota);
    },
    converge: ({ input, checked }) => sweep(externals, checked.orphaned, input),
    render: ({ input: { parent }, checked: { mirrored, refused } }, swept) => ({
      children: [],
      ...describeLeftovers(parent, [...mirrored, ...swept.map(({ leftover }) => leftover)], refused),
      requeueAfterMs: swept.map(({ requeueAfterMs }) => requeueAfterMs),
    }),
  };
}

export function cleanup(externals: readonly ExternalResource[]): Kind {
  const labelSelector = { matchExpressions: [{ key: CLEANUP_LABEL, operator: "Exists" }] };
  // Control planes need no label, since every one of them is related for its token.
  const labelled = externals.map(({ owner }) => owner).filter(({ kind }) => kind !== CONTROL_PLANE.kind);
  return {
    resource,
    related: [CONTROL_PLANE, SECRETS, ...labelled],
    watches: () => [...controlPlaneRules(undefined), ...labelled.map((type) => ({ ...type, labelSelector }))],
    reconciler: reconciler(externals),
    idleStatus: ({ parent }) => ({ status: parseStatus(parent) }),
    finalizer: { keepsSyncing: ({ parent }) => Boolean(parseStatus(parent).leftovers?.length) },
    preview(parent) {
      const fault = checkName(parent) ?? parseSpec(parent).fault;
      return fault ? { fault } : { children: [] };
    },
  };
}

/** Lets CoderCleanup relate to the few objects that are being deleted, rather than to all of them. */
export function cleanupLabel(externals: readonly ExternalResource[]): DecoratorHook {
  const labelSelector = { matchExpressions: [{ key: CLEANUP_LABEL, operator: "DoesNotExist" }] };
  return {
    type: "decorator",
    name: "coder-cleanup-label",
    resources: externals.map(({ owner }) => ({ ...owner, labelSelector, ignoreStatusChanges: true })),
    // Metacontroller drops a label write that meets a conflict, and status changes do not call again.
    sync: ({ object }) =>
      isDeleting(object) ? { labels: { [CLEANUP_LABEL]: "true" }, resyncAfterSeconds: 2 } : {},
  };
}
