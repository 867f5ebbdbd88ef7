// What every kind that depends on a control plane has in common: the reference, and the objects that it must see.
import { planeNamed } from "../access/binding.ts";
import { type ControlPlane, controlPlaneRules } from "../access/control-plane.ts";
import { ready, reconciling, type Result, stalled } from "../kube/conditions.ts";
import { CLEANUP_TASK, CONTROL_PLANE, type ResourceType, SECRETS } from "../kube/kinds.ts";
import { annotation, isDeleting, type KubeObject } from "../kube/objects.ts";
import { relatedByName, type RelatedRule } from "../kube/protocol.ts";
import { block, namespaceName, objectName, optional } from "../kube/schema.ts";
import { IMPORT_ANNOTATION } from "../ledger/annotations.ts";
import type { ExternalResource } from "./external.ts";
import { taskRule } from "./handover.ts";
import type { CelRule } from "./hook.ts";
import type { Input } from "./kind.ts";
import { readableRecords } from "./stored-ledger.ts";

/** How long an object waits for its control plane or token before it looks again unasked. */
export const ACCESS_RECHECK_MS = 30_000;

/** For the schema that holds the reference at `path`. CEL reserves the word "namespace", hence the underscores. */
export function sameNamespaceRule(path = ""): CelRule {
  const of = (self: string) =>
    `(${path && `has(${self}${path}) && `}has(${self}${path}.__namespace__) ? ${self}${path}.__namespace__ : '')`;
  return {
    rule: `${of("self")} == ${of("oldSelf")}`,
    message: "the control plane's namespace cannot be set, changed or removed later; create another object",
  };
}

export const controlPlaneRef = block(
  "The control plane whose Coder this is for.",
  {
    name: objectName("Its name."),
    namespace: optional(
      namespaceName(
        "Its namespace, if that is another, and its `spec.tenants` admits this one. It cannot change.",
      ),
    ),
  },
  { "x-kubernetes-validations": [sameNamespaceRule()] },
);

/** Read without the schema, so that deletion works for a spec that fails it. */
function refOf(object: KubeObject): { name?: string; namespace?: string } {
  return (object.spec as { controlPlaneRef?: object } | undefined)?.controlPlaneRef ?? {};
}

export function controlPlaneNameOf(object: KubeObject): string {
  return refOf(object).name ?? "";
}

export function controlPlaneNamespaceOf(object: KubeObject): string | undefined {
  return refOf(object).namespace || object.metadata.namespace;
}

/** A tenant is an object whose control plane is in another namespace. */
export function isTenant(object: KubeObject): boolean {
  return controlPlaneNamespaceOf(object) !== object.metadata.namespace;
}

export function refersTo(object: KubeObject, { metadata }: KubeObject): boolean {
  return (
    controlPlaneNameOf(object) === metadata.name && controlPlaneNamespaceOf(object) === metadata.namespace
  );
}

export function dependentRelated(type: ResourceType): ResourceType[] {
  return [CONTROL_PLANE, SECRETS, CLEANUP_TASK, type];
}

/** `secretNames` are the Secrets that the spec names. A kind that `imports` must always see its CoderCleanupTask. */
export function dependentRules(
  external: ExternalResource,
  parent: KubeObject,
  secretNames: string[],
  { imports = true } = {},
): RelatedRule[] {
  // The Secrets on record show whether an object was deleted with `--cascade=orphan`.
  const recorded = isDeleting(parent)
    ? readableRecords(external, parent).map(({ secretRef }) => secretRef?.name ?? "")
    : [];
  return [
    ...controlPlaneRules(controlPlaneNamespaceOf(parent)),
    // The credential contract keeps the Secrets of a tenant's own control planes from being handed on.
    ...(isTenant(parent) ? [{ ...CONTROL_PLANE, namespace: parent.metadata.namespace }] : []),
    ...relatedByName(SECRETS, parent, [...secretNames, ...recorded]),
    // See `isAheadOfCache` for why an object relates to itself.
    ...relatedByName(external.owner, parent, [parent.metadata.name]),
    ...(imports || isDeleting(parent) || isTenant(parent) ? [taskRule(parent)] : []),
  ];
}

/** The control plane that the object names, if it has a URL. `result` says which, under `reason` if there is none. */
export function findPlane({ access, parent, notAdmitted }: Input, reason = "ControlPlaneUnavailable") {
  if (notAdmitted) return { result: notAdmitted.result };
  const name = controlPlaneNameOf(parent);
  const plane = planeNamed(access, name);
  const url = plane?.status?.url;
  if (plane && url) return { plane, url, result: ready("ControlPlaneAvailable", `Coder is at ${url}.`) };
  const why = plane
    ? `Control plane ${name} has no URL yet. See its conditions.`
    : `There is no control plane ${JSON.stringify(name)} in this namespace. Create it, or correct spec.controlPlaneRef.name.`;
  return { result: reconciling(reason, why) };
}

export const HAS_TOKEN = ready("OperatorAccessReady", "The control plane has a token.");
export const CREDENTIALS_ACCEPTED = ready(
  "CredentialsAccepted",
  "Every Secret that the spec names may be used.",
);

/** For `render`: the control plane that the object names, among the other manifests of its namespace. */
export function planeAmong(neighbours: KubeObject[], parent: KubeObject): ControlPlane | undefined {
  const isIt = (each: KubeObject) => each.kind === CONTROL_PLANE.kind && refersTo(parent, each);
  return neighbours.find(isIt) as ControlPlane | undefined;
}

export function importIDOf(parent: KubeObject): string | undefined {
  return annotation(parent, IMPORT_ANNOTATION)?.trim().toLowerCase() || undefined;
}

/** Undefined if the object imports nothing, or may. `plane` is as the object's `Access` shows it. */
export function checkImport(parent: KubeObject, plane: ControlPlane | undefined): Result | undefined {
  if (importIDOf(parent) === undefined || plane?.spec?.allowImports) return undefined;
  const field = isTenant(parent)
    ? "allowImports in this namespace's entry of its spec.tenants"
    : "its spec.allowImports";
  const advice = `Set ${field} to true, or remove the annotation ${IMPORT_ANNOTATION}.`;
  return stalled(
    "ImportNotAllowed",
    `Control plane ${controlPlaneNameOf(parent)} allows no imports. ${advice}`,
  );
}
