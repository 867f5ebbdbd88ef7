// The task that says whether an object may import an ID. The object cannot look for itself: Metacontroller asks for
// its related rules only when its spec changes, and an import begins with an annotation.
import type { ExternalResource } from "../../../src/controller/external.ts";
import type { Reconciler } from "../../../src/controller/kind.ts";
import { findCondition, ready } from "../../../src/kube/conditions.ts";
import { CLEANUP_TASK } from "../../../src/kube/kinds.ts";
import type { KubeObject } from "../../../src/kube/objects.ts";
import { type Groups, objectsOf, type RelatedRule } from "../../../src/kube/protocol.ts";
import { idLabel, labelled } from "../labels.ts";
import { isAtWork, type Owner, ownersIn, pendingImport } from "../owners.ts";
import { readTask, type TaskSpec, type TaskStatus } from "./schema.ts";

const nearbyNamespaces = (spec: TaskSpec) => [...new Set([spec.owner.namespace, spec.controlPlaneNamespace])];

export function importRules(spec: TaskSpec, external: ExternalResource, id: string): RelatedRule[] {
  return [
    ...nearbyNamespaces(spec).map((namespace) => ({ ...external.owner, namespace })),
    labelled(external.owner, idLabel(id)),
    labelled(CLEANUP_TASK, idLabel(id)),
  ];
}

const age = ({ metadata }: KubeObject) => `${metadata.creationTimestamp} ${metadata.uid}`;

/** Of two objects that ask at once, the older goes ahead when the younger has been seen to be refused. */
function hasYielded(rival: KubeObject, own: KubeObject): boolean {
  return age(rival) > age(own) && findCondition(rival, "Ready")?.reason === "ImportRefused";
}

function findRefusal(
  spec: TaskSpec,
  external: ExternalResource,
  id: string,
  related: Groups,
): string | undefined {
  const { noun } = external;
  const owners = ownersIn(related, [external]).filter(isAtWork);
  const own = owners.find(({ object }) => object.metadata.uid === spec.owner.uid);
  const others = owners.filter((owner) => owner !== own);
  const named = ({ object: { kind, metadata } }: Owner) =>
    metadata.namespace === spec.owner.namespace
      ? `${kind} ${metadata.name}`
      : "An object in another namespace";

  const holder = others.find(({ records }) => records.some((record) => record.id === id));
  if (holder) return `${named(holder)} already manages that ${noun}`;
  const entry = objectsOf(related, CLEANUP_TASK)
    .map(readTask)
    .filter((task) => task.spec.owner.uid !== spec.owner.uid)
    .flatMap(({ status }) => status.entries ?? [])
    .find(({ phase, record }) => phase !== "Ended" && record.id === id);
  if (entry?.unwantedSince)
    return `CoderCleanup is about to delete that ${noun}. To keep it, forget its record there first`;
  if (entry) return `An object in another namespace already manages that ${noun}`;
  const rival = others.find(
    (other) =>
      pendingImport(other) === id &&
      nearbyNamespaces(spec).includes(other.object.metadata.namespace ?? "") &&
      !(own && hasYielded(other.object, own.object)),
  );
  return rival && `${named(rival)} also asks to import that ${noun}`;
}

export function importReconciler(spec: TaskSpec, external: ExternalResource, id: string): Reconciler {
  return {
    check: () => ({}),
    render({ input }) {
      const refusal = findRefusal(spec, external, id, input.related);
      const status: TaskStatus = { import: { id, refusal } };
      return {
        children: [],
        status,
        results: [ready("ImportChecked", `${refusal ?? "No other object has that ID"}.`)],
      };
    },
  };
}
