import { LRUCache } from "lru-cache";
import { REQUEST_MS, type Sequence } from "./budget.ts";
import type { Clock } from "./clock.ts";
import { ABORTED, OUT_OF_TIME, type Outcome } from "./outcome.ts";

const RECENT_MS = 30_000;
const CACHE_BYTES = 32 * 1024 * 1024;
const ENTRY_BYTES = 512;
/** Coder allows 512 requests a minute on a path. Past a burst, one read's requests are spaced, so more callers share each. */
const SPACING_MS = 200;
const BURST = 8;

export interface Read {
  /** Equal only for reads that must get the same answer. */
  readonly key: string;
  /** The answer must come from a request that started after this point in the sequence. */
  readonly horizon: number;
  readonly signal: AbortSignal | undefined;
  readonly remainingMs: number;
  send(): Promise<Outcome>;
}

interface Waiter {
  readonly read: Read;
  settle(outcome: Outcome | Promise<Outcome>): void;
}

interface Answer {
  readonly order: number;
  readonly askedAt: number;
  /** When the burst is whole again. */
  readonly restedAt: number;
  readonly outcome: Outcome;
}

/** Keeps at most one request in flight for each distinct read, and remembers its answer. */
export class SharedReads {
  readonly #clock: Clock;
  readonly #sequence: Sequence;
  readonly #inFlight = new Map<string, Set<Waiter>>();
  readonly #answers = new LRUCache<string, Answer>({
    maxSize: CACHE_BYTES,
    sizeCalculation: ({ outcome }, key) =>
      ENTRY_BYTES + key.length + (outcome.failure ? (outcome.failure.quote?.length ?? 0) : outcome.bytes),
  });

  constructor(clock: Clock, sequence: Sequence) {
    this.#clock = clock;
    this.#sequence = sequence;
  }

  known(key: string, horizon: number, maxAgeMs = RECENT_MS): Outcome | undefined {
    const answer = this.#answers.get(key);
    const usable = answer && answer.order > horizon && this.#clock.now() - answer.askedAt <= maxAgeMs;
    return usable ? answer.outcome : undefined;
  }

  /** Waits for an answer, but no longer than the caller can. A request outlives callers that give up. */
  ask(read: Read): Promise<Outcome> {
    return new Promise((resolve) => {
      const queue = this.#inFlight.get(read.key);
      const waiters = queue ?? new Set();
      const { signal } = read;
      const abort = () => waiter.settle({ failure: ABORTED });
      // The transport ends each request in time, so a caller with time to spare needs no timer.
      const cancelTimer =
        queue || read.remainingMs < REQUEST_MS + SPACING_MS
          ? this.#clock.after(read.remainingMs, () => waiter.settle({ failure: OUT_OF_TIME }))
          : undefined;
      const waiter: Waiter = {
        read,
        settle(outcome) {
          waiters.delete(waiter);
          cancelTimer?.();
          signal?.removeEventListener("abort", abort);
          resolve(outcome);
        },
      };
      signal?.addEventListener("abort", abort);
      waiters.add(waiter);
      if (!queue) void this.#serve(read.key, waiters);
    });
  }

  /** Bounded, since the clock can be set back. */
  #owedMs(key: string): number {
    const owedMs = (this.#answers.peek(key)?.restedAt ?? 0) - this.#clock.now();
    return Math.min(Math.max(owedMs, 0), BURST * SPACING_MS);
  }

  /** Each round answers those for whom it started late enough. All the others share the next one. */
  async #serve(key: string, waiters: Set<Waiter>): Promise<void> {
    this.#inFlight.set(key, waiters);
    while (waiters.size > 0) {
      const pauseMs = this.#owedMs(key) - (BURST - 1) * SPACING_MS;
      if (pauseMs > 0) await new Promise<void>((resume) => this.#clock.after(pauseMs, resume));
      const [first] = waiters;
      if (!first) break;
      const order = this.#sequence.next();
      const askedAt = this.#clock.now();
      const restedAt = askedAt + this.#owedMs(key) + SPACING_MS;
      const sent = first.read.send();
      const outcome = await sent.catch(() => undefined);
      if (outcome && outcome.failure?.detail !== "failing-fast") {
        this.#answers.set(key, { order, askedAt, restedAt, outcome });
      }
      for (const waiter of waiters) {
        // Without an outcome, `sent` holds a bug, which each caller should see.
        if (order > waiter.read.horizon) waiter.settle(outcome ?? sent);
      }
    }
    this.#inFlight.delete(key);
  }
}
