import type { Problem } from "./record.ts";
import type { Answer } from "./steps.ts";

/** How a call to Coder fails. The Coder client's errors have this shape. */
export interface Failure {
  kind: string;
  detail: string;
  message: string;
  mayHaveLanded: boolean;
  retryAfterMs?: number;
}

/** Coder answered, but the answer does not settle the question. */
export class Unproven extends Error implements Failure {
  readonly kind = "unknown";
  readonly detail = "unproven";
  readonly mayHaveLanded: boolean;
  readonly reason: Problem["reason"];

  constructor(reason: Problem["reason"], message: string, { mayHaveLanded = false } = {}) {
    super(message);
    this.reason = reason;
    this.mayHaveLanded = mayHaveLanded;
  }
}

/** Rethrows anything that is a bug rather than a failed call. */
export function asFailure(error: unknown): Failure {
  if (error instanceof Error && "mayHaveLanded" in error) return error as unknown as Failure;
  throw error;
}

const REASONS: Record<string, Problem["reason"]> = {
  forbidden: "Forbidden",
  unlicensed: "Unlicensed",
  "rate-limited": "RateLimited",
};

export function problemOf(failure: Failure): Problem {
  if (failure instanceof Unproven) return { reason: failure.reason, message: failure.message };
  const reason = REASONS[failure.kind] ?? (failure.detail === "rejected" ? "Rejected" : "CoderFailed");
  return { reason, message: failure.message };
}

/** Our own call ran out, and nothing was learned about Coder. */
export function ranOutOfTime(failure: Failure): boolean {
  return !failure.mayHaveLanded && (failure.detail === "out-of-time" || failure.detail === "aborted");
}

/** Turns a failed read into a value. Any other error is still thrown. */
export function tryReading<T>(read: () => T): Answer<T> {
  try {
    return { value: read() };
  } catch (error) {
    return { failure: asFailure(error) };
  }
}
