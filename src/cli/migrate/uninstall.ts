// The plan that removes our finalizers once the controllers are gone. It sends nothing to Coder.
import { hookName } from "../../controller/hook.ts";
import { readableRecords, type StoredLedger } from "../../controller/stored-ledger.ts";
import { CONTROL_PLANE } from "../../kube/kinds.ts";
import { annotation, controllerOf, isDeleting, type KubeObject, nameOf } from "../../kube/objects.ts";
import { describeRecord, type StoredRecord } from "../../ledger/record.ts";
import { OWNER_UID_MARK } from "../../workload/workspace-access.ts";
import { CHILD_KINDS } from "./children.ts";
import { recordsHeldBy } from "./leftovers.ts";
import {
  DECORATOR_ANNOTATION,
  externalOf,
  finalizerOf,
  type Input,
  inScope,
  joinPlans,
  ofKind,
  parentsIn,
  patchMetadata,
  type Plan,
  remove,
  type Step,
} from "./plan.ts";

function checkControllers(input: Input): string[] {
  const names = input.hooks.map(hookName);
  const running = ofKind(input, "CompositeController", "DecoratorController")
    .filter(({ metadata }) => names.includes(metadata.name))
    .map(({ kind, metadata }) => `${kind.toLowerCase()}/${metadata.name}`);
  return running.length > 0
    ? [`Metacontroller would put the finalizers back. Run: kubectl delete ${running.join(" ")}`]
    : [];
}

function whatStays(input: Input, object: KubeObject): string[] {
  const describe = (kind: string, record: StoredRecord, owner: string) =>
    `Stays in Coder: ${describeRecord(externalOf(input, kind)?.noun ?? "token", record)}, of ${owner}.`;
  const kind = externalOf(input, object.kind);
  const tokens =
    object.kind === CONTROL_PLANE.kind ? (object.status as StoredLedger | undefined)?.records : [];
  const records = kind ? readableRecords(kind, object) : (tokens ?? []);
  return [
    ...records.map((record) => describe(object.kind, record, nameOf(object))),
    ...recordsHeldBy(object).flatMap(({ kind, namespace, name, records }) =>
      records.map((record) => describe(kind, record, `the deleted ${kind} ${namespace}/${name}`)),
    ),
  ];
}

function stripFinalizers(input: Input, object: KubeObject): Step[] {
  const ours = input.hooks.map(finalizerOf);
  const { finalizers = [] } = object.metadata;
  const kept = finalizers.filter((each) => !ours.includes(each));
  return kept.length < finalizers.length
    ? [patchMetadata(object, "remove our finalizer", { finalizers: kept })]
    : [];
}

/** This must land before the parent can go, or the garbage collector would delete the child too. */
function disown(parent: KubeObject, child: KubeObject): Step[] {
  const { ownerReferences = [] } = child.metadata;
  const kept = ownerReferences.filter(({ uid }) => uid !== parent.metadata.uid);
  if (kept.length === ownerReferences.length || isDeleting(child)) return [];
  return [patchMetadata(child, `keep: remove its owner ${parent.metadata.name}`, { ownerReferences: kept })];
}

/** Their Namespace owns them, so nothing else would ever remove them. */
function workspaceRoles(input: Input): KubeObject[] {
  return ofKind(input, "RoleBinding", "Role").filter((role) => {
    const labels = role.metadata.labels ?? {};
    const home = labels["coder.com/control-plane-namespace"] ?? labels["coder.com/provisioner-namespace"];
    const attached = controllerOf(role)?.kind === "Namespace" && annotation(role, DECORATOR_ANNOTATION);
    return attached && labels[OWNER_UID_MARK] && inScope(input, home) && !isDeleting(role);
  });
}

export function planUninstall(input: Input, { keepWorkloads = false }): Plan {
  const parents = parentsIn(input).map(({ object }) => object);
  const children = ofKind(input, ...CHILD_KINDS);
  const release = (parent: KubeObject) => [
    ...(keepWorkloads ? children.flatMap((child) => disown(parent, child)) : []),
    ...stripFinalizers(input, parent),
  ];
  const secrets = ofKind(input, "Secret").filter(({ metadata }) => inScope(input, metadata.namespace));
  const roles = keepWorkloads ? [] : workspaceRoles(input);
  return joinPlans({
    blockers: checkControllers(input),
    notes: parents.flatMap((parent) => whatStays(input, parent)),
    tasks: [
      ...parents.map(release),
      ...secrets.map((secret) => stripFinalizers(input, secret)),
      ...roles.map((role) => [remove(role, "nothing else would remove it")]),
    ],
  });
}
