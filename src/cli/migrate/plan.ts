// What a plan is made of. Planning is pure: it sees a snapshot of the cluster and nothing else.
import type { ExternalResource } from "../../controller/external.ts";
import { type CompositeHook, type Hook, hookName } from "../../controller/hook.ts";
import { type KubeObject, nameOf } from "../../kube/objects.ts";

export interface Input {
  objects: readonly KubeObject[];
  hooks: readonly Hook[];
  externals: readonly ExternalResource[];
  /** Limits the plan to the objects of one namespace. */
  namespace?: string;
  operatorNamespace: string;
  clusterDomain: string;
  now: number;
}

/** One write. It lands only on the very version of the object that it was planned from. */
export type Step = { object: KubeObject; summary: string } & (
  | { verb: "patch" | "patch-status"; patch: { metadata?: object; spec?: object; status?: object } }
  | { verb: "delete"; propagation: "Background" | "Orphan" }
);

export interface Plan {
  /** In a task, each step is safe only after those before it. Tasks do not depend on each other. */
  tasks: Step[][];
  /** What a person should know or do. */
  notes: string[];
  /** Why nothing may be written yet. */
  blockers: string[];
}

export function joinPlans(...plans: Partial<Plan>[]): Plan {
  return {
    tasks: plans.flatMap(({ tasks = [] }) => tasks).filter((task) => task.length > 0),
    notes: [...new Set(plans.flatMap(({ notes = [] }) => notes))],
    blockers: plans.flatMap(({ blockers = [] }) => blockers),
  };
}

export function noteOn(object: KubeObject, text: string | false | undefined): Partial<Plan> {
  return text ? { notes: [`${nameOf(object)}: ${text}`] } : {};
}

export function ofKind<T extends KubeObject>({ objects }: Input, ...kinds: string[]): T[] {
  return objects.filter(({ kind }) => kinds.includes(kind)) as T[];
}

export function inScope({ namespace }: Input, candidate: string | undefined): boolean {
  return namespace === undefined || namespace === candidate;
}

export interface Parent {
  object: KubeObject;
  hook: CompositeHook;
}

export const composites = (hooks: readonly Hook[]) => hooks.filter((hook) => hook.type === "composite");

export function externalOf({ externals }: Input, kind: string | undefined): ExternalResource | undefined {
  return externals.find(({ owner }) => owner.kind === kind);
}

/** The objects of our kinds that the plan is about. */
export function parentsIn(input: Input): Parent[] {
  return composites(input.hooks).flatMap((hook) =>
    ofKind(input, hook.resource.kind)
      .filter(({ metadata }) => inScope(input, metadata.namespace))
      .map((object) => ({ object, hook })),
  );
}

export function patchMetadata(object: KubeObject, summary: string, metadata: object): Step {
  return { verb: "patch", object, summary, patch: { metadata } };
}

export function remove(object: KubeObject, why: string, { orphan = false } = {}): Step {
  return { verb: "delete", object, summary: `delete: ${why}`, propagation: orphan ? "Orphan" : "Background" };
}

// How Metacontroller marks the objects that it manages.
export const CHILD_LABEL = "controller-uid";
export const DECORATOR_ANNOTATION = "metacontroller.k8s.io/decorator-controller";

export function finalizerOf(hook: Hook): string {
  return `metacontroller.io/${hook.type}controller-${hookName(hook)}`;
}

/** The name of the decorator that gives objects of one resource attachments of another. */
export function decoratorFor(hooks: readonly Hook[], owner: string, attachment: string): string | undefined {
  const hook = hooks.find(
    (each) =>
      each.type === "decorator" &&
      each.resources.some(({ plural }) => plural === owner) &&
      each.attachments?.some(({ plural }) => plural === attachment),
  );
  return hook && hookName(hook);
}
