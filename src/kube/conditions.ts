import { type Static, Type } from "@sinclair/typebox";
import { type KubeObject, timestamp } from "./objects.ts";
import { oneOf, optional, text } from "./schema.ts";

const MAX_MESSAGE_LENGTH = 8192;

const Condition = Type.Object({
  type: text("What the condition is about."),
  status: oneOf(["True", "False", "Unknown"], "Whether it holds."),
  reason: text("The cause, in one word."),
  message: optional(text("The cause, and what to do about it.")),
  lastTransitionTime: text("When `status` last changed."),
  observedGeneration: optional(Type.Integer({ description: "The generation that it describes." })),
});
export type Condition = Static<typeof Condition>;

/** The fields that every kind's status has. */
export const statusFields = {
  observedGeneration: optional(
    Type.Integer({ default: -1, description: "The generation that the conditions describe; -1 at first." }),
  ),
  conditions: optional(
    Type.Array(Condition, {
      description: "Exactly one of `Ready`, `Reconciling` and `Stalled` is true. The others give detail.",
      "x-kubernetes-list-type": "map",
      "x-kubernetes-list-map-keys": ["type"],
    }),
  ),
};

export interface Finding {
  reason: string;
  message: string;
}

/** Where an object stands: `Reconciling` passes by itself, `Stalled` needs a person. */
export interface Verdict extends Finding {
  state: "Ready" | "Reconciling" | "Stalled";
}

export const ready = (reason: string, message: string): Verdict => ({ state: "Ready", reason, message });
export const stalled = (reason: string, message: string): Verdict => ({ state: "Stalled", reason, message });
export const reconciling = (reason: string, message: string): Verdict => ({
  state: "Reconciling",
  reason,
  message,
});

export interface Report extends Finding {
  type: string;
  status: Condition["status"];
}

/** A condition of a kind's own that is true when its verdict is `Ready`. */
export function report(type: string, { state, reason, message }: Verdict): Report {
  return { type, status: state === "Ready" ? "True" : "False", reason, message };
}

export function firstUnready(...verdicts: (Verdict | undefined)[]): Verdict | undefined {
  return verdicts.find((verdict) => verdict && verdict.state !== "Ready");
}

function conditionsOf(object: KubeObject): Condition[] {
  return (object.status as { conditions?: Condition[] } | undefined)?.conditions ?? [];
}

export function findCondition(object: KubeObject, type: string): Condition | undefined {
  return conditionsOf(object).find((condition) => condition.type === type);
}

/** The one place that writes conditions. An unchanged one keeps its time, so an object at rest causes no write. */
export function conclude(
  parent: KubeObject,
  verdict: Verdict,
  own: readonly Report[],
  now: number,
): { observedGeneration: number; conditions: Condition[] } {
  const observedGeneration = parent.metadata.generation ?? 0;
  const summary = ["Ready", "Reconciling", "Stalled"].map((type): Report => ({
    type,
    status: type === verdict.state ? "True" : "False",
    reason: verdict.reason,
    message: verdict.message,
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
