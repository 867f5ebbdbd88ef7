// What a plan is made of. Planning is pure: it sees a snapshot of the cluster and nothing else.
import type { ExternalResource } from "../../controller/external.ts";
import type { CompositeHook, Hook } from "../../controller/hook.ts";
import type { KubeObject } from "../../kube/objects.ts";

export interface Input {
  objects: readonly KubeObject[];
  hooks: readonly Hook[];
  externals: readonly ExternalResource[];
  /** Limits the plan to the objects of one namespace. */
  namespace?: string;
  operatorNamespace: string;
  now: number;
}

/** One write. It lands only on the very version of the object that it was planned from. */
export type Step = { object: KubeObject; summary: string } & (
  | { verb: "patch" | "patch-status"; patch: { metadata?: object; spec?: object; status?: object } }
  | { verb: "delete"; propagation: "Background" | "Orphan" }
);

/** Each step is safe only after those before it. Tasks do not depend on each other. */
export type Task = Step[];

export interface Plan {
  tasks: Task[];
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

export function nameOf({ kind, metadata: { namespace, name } }: KubeObject): string {
  return `${kind} ${namespace ? `${namespace}/` : ""}${name}`;
}

export function noteOn(object: KubeObject, text: string): Partial<Plan> {
  return { notes: [`${nameOf(object)}: ${text}`] };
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

export function composites(hooks: readonly Hook[]): CompositeHook[] {
  return hooks.filter((hook) => hook.type === "composite");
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

export function remove(
  object: KubeObject,
  why: string,
  propagation: "Background" | "Orphan" = "Background",
): Step {
  return { verb: "delete", object, summary: `delete: ${why}`, propagation };
}
