import type { Clock } from "./clock.ts";

export const CALL_MS = 8000;
export const REQUEST_MS = 4000;
export const WRITE_NEEDS_MS = 3000;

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
  readonly #clock: Clock;
  readonly #sequence: Sequence;
  readonly #began: number;
  #wrote = 0;

  constructor(clock: Clock, sequence: Sequence, signal: AbortSignal | undefined) {
    this.startedAt = clock.now();
    this.signal = signal;
    this.#clock = clock;
    this.#sequence = sequence;
    this.#began = sequence.next();
  }

  remainingMs(withinMs = CALL_MS): number {
    return Math.max(0, this.startedAt + Math.min(withinMs, CALL_MS) - this.#clock.now());
  }

  noteWrite(): void {
    this.#wrote = this.#sequence.next();
  }

  /** This call may use only the reads that started after this point in the sequence. */
  horizon(recent: boolean): number {
    return recent ? this.#wrote : Math.max(this.#began, this.#wrote);
  }
}
