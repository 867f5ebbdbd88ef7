// The plan that lets go of everything once the controllers are gone. It sends nothing to Coder.
import { CONTROL_PLANE } from "../../kube/kinds.ts";
import { annotation, controllerOf, isDeleting, type KubeObject } from "../../kube/objects.ts";
import { describeRecord } from "../../ledger/record.ts";
import { readableRecords, type StoredLedger } from "../../owner/owning-kind.ts";
import { OWNER_UID_MARK } from "../../owner/workspace-access.ts";
import { hookName } from "../../service/hook.ts";
import { CHILD_KINDS } from "./children.ts";
import { leftoversOf } from "./leftovers.ts";
import { DECORATOR_ANNOTATION, finalizerOf } from "./metacontroller.ts";
import {
  inScope,
  joinPlans,
  nameOf,
  ofKind,
  parentsIn,
  patchMetadata,
  type Plan,
  remove,
  type Scene,
  type Step,
} from "./plan.ts";

function checkControllers(scene: Scene): string[] {
  const names = scene.hooks.map(hookName);
  const running = ofKind(scene, "CompositeController", "DecoratorController")
    .filter(({ metadata }) => names.includes(metadata.name))
    .map(({ kind, metadata }) => `${kind.toLowerCase()}/${metadata.name}`);
  return running.length > 0
    ? [`Metacontroller would put the finalizers back. Run: kubectl delete ${running.join(" ")}`]
    : [];
}

function whatStays(scene: Scene, object: KubeObject): string[] {
  const kindNamed = (name: string) => scene.kinds.find(({ kind }) => kind === name);
  const kind = kindNamed(object.kind);
  const tokens =
    object.kind === CONTROL_PLANE.kind ? (object.status as StoredLedger | undefined)?.records : [];
  const records = kind ? readableRecords(kind, object) : (tokens ?? []);
  return [
    ...records.map(
      (record) => `${describeRecord(kind?.adapter.noun ?? "token", record)}, of ${nameOf(object)}`,
    ),
    ...leftoversOf(object).flatMap(({ kind, namespace, name, records }) =>
      records.map(
        (record) =>
          `${describeRecord(kindNamed(kind)?.adapter.noun ?? "token", record)}, of the deleted ${kind} ${namespace}/${name}`,
      ),
    ),
  ].map((line) => `Stays in Coder: ${line}.`);
}

function stripFinalizers(scene: Scene, object: KubeObject): Step[] {
  const ours = scene.hooks.map(finalizerOf);
  const { finalizers = [] } = object.metadata;
  const kept = finalizers.filter((each) => !ours.includes(each));
  return kept.length < finalizers.length
    ? [patchMetadata(object, "remove our finalizer", { finalizers: kept })]
    : [];
}

/** Before its parent can go, or the garbage collector would take the child along. */
function disown(parent: KubeObject, child: KubeObject): Step[] {
  const { ownerReferences = [] } = child.metadata;
  const kept = ownerReferences.filter(({ uid }) => uid !== parent.metadata.uid);
  if (kept.length === ownerReferences.length || isDeleting(child)) return [];
  return [patchMetadata(child, `keep: remove its owner ${parent.metadata.name}`, { ownerReferences: kept })];
}

/** Their Namespace owns them, so nothing else would ever remove them. */
function workspaceRoles(scene: Scene): KubeObject[] {
  return ofKind(scene, "RoleBinding", "Role").filter((role) => {
    const labels = role.metadata.labels ?? {};
    const home = labels["coder.com/control-plane-namespace"] ?? labels["coder.com/provisioner-namespace"];
    const attached = controllerOf(role)?.kind === "Namespace" && annotation(role, DECORATOR_ANNOTATION);
    return attached && labels[OWNER_UID_MARK] && inScope(scene, home) && !isDeleting(role);
  });
}

export function planUninstall(scene: Scene, { keepWorkloads = false }): Plan {
  const parents = parentsIn(scene).map(({ object }) => object);
  const children = ofKind(scene, ...CHILD_KINDS);
  const release = (parent: KubeObject) => [
    ...(keepWorkloads ? children.flatMap((child) => disown(parent, child)) : []),
    ...stripFinalizers(scene, parent),
  ];
  const secrets = ofKind(scene, "Secret").filter(({ metadata }) => inScope(scene, metadata.namespace));
  return joinPlans({
    blockers: checkControllers(scene),
    notes: parents.flatMap((parent) => whatStays(scene, parent)),
    tasks: [
      ...parents.map(release),
      ...secrets.map((secret) => stripFinalizers(scene, secret)),
      ...(keepWorkloads
        ? []
        : workspaceRoles(scene).map((role) => [remove(role, "nothing else would remove it")])),
    ],
  });
}
