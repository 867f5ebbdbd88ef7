import type { Clock } from "./clock.ts";
import type { Worker } from "./worker-shares.ts";

/**
 * The time for one hook call. It has room for seven requests in a row that each take the longest that we wait, which
 * is what the longest step needs: a token made with a sign-in and a logout. So a Coder that is slow for good still lets every sync store its step.
 */
export const CALL_MS = 28_000;
export const REQUEST_MS = 4000;

/** Orders calls, writes and reads. Timestamps cannot: many of them share a millisecond. */
export class Sequence {
  #last = 0;

  next(): number {
    return ++this.#last;
  }
}

/** What all the clients of one hook call have in common. */
export class Budget {
  readonly startedAt: number;
  readonly signal: AbortSignal | undefined;
  readonly worker: Worker | undefined;
  wrote = false;
  readonly #clock: Clock;
  readonly #sequence: Sequence;
  readonly #began: number;
  #forgotten = 0;

  constructor(clock: Clock, sequence: Sequence, signal: AbortSignal | undefined, worker?: Worker) {
    this.startedAt = clock.now();
    this.signal = signal;
    this.worker = worker;
    this.#clock = clock;
    this.#sequence = sequence;
    this.#began = sequence.next();
  }

  remainingMs(): number {
    return Math.max(0, this.startedAt + CALL_MS - this.#clock.now());
  }

  forgetReads(): void {
    this.#forgotten = this.#sequence.next();
  }

  /** This call may use only the reads that started after this point in the sequence. */
  horizon(recent: boolean): number {
    return recent ? this.#forgotten : Math.max(this.#began, this.#forgotten);
  }
}
