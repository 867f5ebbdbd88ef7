// The Go operator gives templates rights in their own namespace by default, and we do not. Workspaces may be running
// there, so a take-over writes the old default into the spec.
import type { KubeObject } from "../../kube/objects.ts";
import { belongsTo, takeChildren, wantedChildren } from "./children.ts";
import { CHILD_LABEL, type Input, noteOn, ofKind, type Parent, type Plan, type Step } from "./plan.ts";

type Spec = { rbac?: { workspacePerms?: boolean } | null };

const KEEP = { rbac: { workspacePerms: true } };

/** The plan for an object's children, which first sets `workspacePerms` if the Go operator's Role is among them. */
export function takeChildrenAndRights(input: Input, given: Parent): Partial<Plan> {
  const { object } = given;
  const spec = (object.spec ?? {}) as Spec;
  const stated = spec.rbac?.workspacePerms;
  const parent = { ...given, object: { ...object, spec: { ...spec, rbac: { ...spec.rbac, ...KEEP.rbac } } } };
  const wanted = stated === false ? undefined : wantedChildren(parent).find(({ kind }) => kind === "Role");
  const isTheirs = (role: KubeObject) =>
    role.metadata.namespace === object.metadata.namespace &&
    role.metadata.name === wanted?.metadata.name &&
    !role.metadata.labels?.[CHILD_LABEL] &&
    belongsTo(object, role, wanted);
  if (!ofKind(input, "Role").some(isTheirs)) return { tasks: [takeChildren(input, given)] };

  const summary = "set spec.rbac.workspacePerms to true, to keep the Go operator's rights";
  const note =
    "it keeps the Go operator's rights in its own namespace, with which any template can read the operator token. " +
    "Put spec.rbac.workspacePerms: true in its manifest, or move workspaces to spec.rbac.workspaceNamespaces and set it to false.";
  const steps: Step[] = stated ? [] : [{ verb: "patch", object, summary, patch: { spec: KEEP } }];
  return { tasks: [[...steps, ...takeChildren(input, parent)]], ...noteOn(object, note) };
}
