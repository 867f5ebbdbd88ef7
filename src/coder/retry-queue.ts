/**
 * Says when a refused hook call is to come back. Each gets a turn of its own, since calls that came back together would
 * be refused again, and a long backlog would keep Metacontroller busy with nothing but repeats.
 */
export class RetryQueue {
  readonly #longestWaitMs: number;
  #lastTurnAt = -Infinity;

  constructor(longestWaitMs: number) {
    this.#longestWaitMs = longestWaitMs;
  }

  /** The seconds for `Retry-After`. The turn comes `spacingMs` after the last one that was given out. */
  nextTurn(now: number, spacingMs: number): number {
    const waitMs = Math.min(Math.max(this.#lastTurnAt - now, 0) + spacingMs, this.#longestWaitMs);
    this.#lastTurnAt = now + waitMs;
    return Math.ceil(waitMs / 1000);
  }
}
