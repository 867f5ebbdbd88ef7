// Metacontroller keeps a Namespace's related rules whatever happens to its labels, so they cannot name the namespace
// that it admits. Each owner is labelled with the namespaces that it lists instead, and only those hear of it.
import { Value } from "@sinclair/typebox/value";
import type { DecoratorHook } from "../../src/controller/hook.ts";
import { CONTROL_PLANE, PROVISIONER } from "../../src/kube/kinds.ts";
import type { KubeObject } from "../../src/kube/objects.ts";
import { otherNamespaces, workspaceNamespaces } from "../../src/workload/workspace-access.ts";

const PREFIX = "workspaces.coder.com/";

export const OWNER_KINDS = [
  { ...CONTROL_PLANE, role: "control-plane" },
  { ...PROVISIONER, role: "provisioner" },
];

export const listsLabel = (namespace: string) => PREFIX + namespace;

/** The labels to add, and as null those to remove. A list that cannot be read changes nothing. */
function labelChanges({ metadata, spec }: KubeObject): [string, string | null][] {
  const listed =
    (spec as { rbac?: { workspaceNamespaces?: unknown } } | undefined)?.rbac?.workspaceNamespaces ?? [];
  if (!Value.Check(workspaceNamespaces, listed)) return [];
  const wanted = (otherNamespaces(listed, metadata.namespace) ?? []).map(listsLabel);
  const present = Object.keys(metadata.labels ?? {}).filter((key) => key.startsWith(PREFIX));
  return [
    ...wanted.filter((key) => !present.includes(key)).map((key): [string, string] => [key, "true"]),
    ...present.filter((key) => !wanted.includes(key)).map((key): [string, null] => [key, null]),
  ];
}

export const workspaceLabels: DecoratorHook = {
  type: "decorator",
  name: "coder-workspace-labels",
  resources: OWNER_KINDS.map((type) => ({ ...type, ignoreStatusChanges: true })),
  sync({ object }) {
    const changes = labelChanges(object);
    // Metacontroller drops a label write that meets a conflict, and status changes do not call again.
    return changes.length > 0 ? { labels: Object.fromEntries(changes), resyncAfterSeconds: 1 } : {};
  },
};
