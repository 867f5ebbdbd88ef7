import { type Static, Type } from "@sinclair/typebox";
import { type KubeObject, timestamp } from "./objects.ts";
import { oneOf, optional, text } from "./schema.ts";

const MAX_MESSAGE_LENGTH = 8192;

const StoredCondition = Type.Object({
  type: text("What the condition is about."),
  status: oneOf(["True", "False", "Unknown"], "Whether it holds."),
  reason: text("The cause, in one word."),
  message: optional(text("The cause, and what to do about it.")),
  lastTransitionTime: text("When `status` last changed."),
  observedGeneration: optional(Type.Integer({ description: "The generation that it describes." })),
});
export type StoredCondition = Static<typeof StoredCondition>;

/** The fields that every kind's status has. */
export const statusFields = {
  observedGeneration: optional(
    Type.Integer({ default: -1, description: "The generation that the conditions describe; -1 at first." }),
  ),
  // Metacontroller writes the whole list, so it is not keyed by type. The API server would then track who wrote each
  // field of each condition, which makes every object larger and every status write slower.
  conditions: optional(
    Type.Array(StoredCondition, {
      description: "Exactly one of `Ready`, `Reconciling` and `Stalled` is true. The others give detail.",
    }),
  ),
};

/** Where an object, or one part of it, stands: `Reconciling` passes by itself, and `Stalled` needs a person. */
export interface Result {
  state: "Ready" | "Reconciling" | "Stalled";
  reason: string;
  message: string;
  /** When to sync again if no event comes first. */
  requeueAfterMs?: number;
  /** All that is wrong is that a call to Coder failed. */
  unanswered?: boolean;
}

export const ready = (reason: string, message: string): Result => ({ state: "Ready", reason, message });
export const stalled = (reason: string, message: string): Result => ({ state: "Stalled", reason, message });
export const reconciling = (reason: string, message: string): Result => ({
  state: "Reconciling",
  reason,
  message,
});

export const unanswered = (reason: string, message: string): Result => ({
  ...reconciling(reason, message),
  unanswered: true,
});

export type Condition = Pick<StoredCondition, "type" | "status" | "reason"> & { message: string };

/** A condition of a kind's own that is true when its result is `Ready`. */
export function condition(type: string, { state, reason, message }: Result): Condition {
  return { type, status: state === "Ready" ? "True" : "False", reason, message };
}

export function firstUnready(...results: (Result | undefined)[]): Result | undefined {
  return results.find((result) => result && result.state !== "Ready");
}

/** One condition for each result that is there, by its type. */
export function conditionsFrom(results: Record<string, Result | undefined>): Condition[] {
  return Object.entries(results).flatMap(([type, result]) => (result ? condition(type, result) : []));
}

export function findCondition(object: KubeObject, type: string): StoredCondition | undefined {
  return (object.status as { conditions?: StoredCondition[] } | undefined)?.conditions?.find(
    (stored) => stored.type === type,
  );
}

/** Whether the condition is true, and was found so for the present spec. */
export function isCurrentlyTrue(object: KubeObject, type: string): boolean {
  const { status, observedGeneration } = findCondition(object, type) ?? {};
  return status === "True" && observedGeneration === object.metadata.generation;
}

/** The one place that writes conditions. An unchanged one keeps its time, so an object at rest causes no write. */
export function conclude(
  parent: KubeObject,
  result: Result,
  own: readonly Condition[],
  now: number,
): { observedGeneration: number; conditions: StoredCondition[] } {
  const observedGeneration = parent.metadata.generation ?? 0;
  const summary = ["Ready", "Reconciling", "Stalled"].map((type): Condition => ({
    type,
    status: type === result.state ? "True" : "False",
    reason: result.reason,
    message: result.message,
  }));
  const conditions = [...summary, ...own].map(({ type, status, reason, message }) => {
    const before = findCondition(parent, type);
    return {
      type,
      status,
      reason,
      message: message.length > MAX_MESSAGE_LENGTH ? `${message.slice(0, MAX_MESSAGE_LENGTH)}…` : message,
      lastTransitionTime: before?.status === status ? before.lastTransitionTime : timestamp(now),
      observedGeneration,
    };
  });
  return { observedGeneration, conditions };
}

/** For a message: the first names, and how many more there are. */
export function nameSome(names: readonly string[], limit = 10): string {
  const more = names.length > limit ? ` and ${names.length - limit} more` : "";
  return names.slice(0, limit).join(", ") + more;
}
