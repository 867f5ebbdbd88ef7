import { LRUCache } from "lru-cache";
import type { Sequence } from "./budget.ts";
import type { Clock } from "./clock.ts";
import { ABORTED, OUT_OF_TIME, type Outcome } from "./outcome.ts";

const RECENT_MS = 30_000;
const CACHE_BYTES = 32 * 1024 * 1024;
const ENTRY_BYTES = 512;
/**
 * Past a burst, one read's requests are spaced, so that more callers share each. The first limit costs a rush of syncs
 * little time. The second keeps a long rush under the 512 requests a minute that Coder allows on a path.
 */
const RATE_LIMITS = [
  { burst: 8, spacingMs: 100 },
  { burst: 64, spacingMs: 200 },
];

export interface Read {
  /** Equal only for reads that must get the same answer. */
  readonly key: string;
  /** The answer must come from a request that started after this point in the sequence. */
  readonly horizon: number;
  readonly signal: AbortSignal | undefined;
  readonly remainingMs: number;
  send(): Promise<Outcome>;
}

interface Answer {
  /** When its request started, as a place in the sequence and as a time. */
  readonly order: number;
  readonly askedAt: number;
  readonly outcome: Outcome;
}

interface Entry {
  answer?: Answer;
  /** The latest request. Until it has started, it has no `order`, and will do for every caller. */
  pending?: { order?: number; outcome: Promise<Outcome> } | undefined;
  /** For each rate limit, when its burst is whole again. */
  restedAt: number[];
}

/** Counts one more request against each rate limit, and says how long that request must wait. */
function reserve(restedAt: readonly number[], now: number): { pauseMs: number; restedAt: number[] } {
  const turns = RATE_LIMITS.map(({ burst, spacingMs }, index) => {
    // Bounded, since the clock can be set back.
    const owedMs = Math.min(Math.max((restedAt[index] ?? 0) - now, 0), burst * spacingMs);
    return { pauseMs: owedMs - (burst - 1) * spacingMs, restedAt: now + owedMs + spacingMs };
  });
  return {
    pauseMs: Math.max(...turns.map((turn) => turn.pauseMs)),
    restedAt: turns.map((turn) => turn.restedAt),
  };
}

/** Lets callers share one request for the same read, and remembers its answer. */
export class SharedReads {
  readonly #clock: Clock;
  readonly #sequence: Sequence;
  readonly #entries = new LRUCache<string, Entry>({ maxSize: CACHE_BYTES });

  constructor(clock: Clock, sequence: Sequence) {
    this.#clock = clock;
    this.#sequence = sequence;
  }

  known(key: string, horizon: number, maxAgeMs = RECENT_MS): Outcome | undefined {
    const answer = this.#entries.get(key)?.answer;
    const usable = answer && answer.order > horizon && this.#clock.now() - answer.askedAt <= maxAgeMs;
    return usable ? answer.outcome : undefined;
  }

  /** Waits for an answer, but no longer than the caller can. A request outlives callers that give up. */
  ask({ key, horizon, signal, remainingMs, send }: Read): Promise<Outcome> {
    const { pending } = this.#entries.get(key) ?? {};
    const shared =
      pending && (pending.order ?? Infinity) > horizon ? pending.outcome : this.#start(key, send);
    return new Promise((resolve, reject) => {
      const abort = () => resolve({ failure: ABORTED });
      const cancelTimer = this.#clock.after(remainingMs, () => resolve({ failure: OUT_OF_TIME }));
      signal?.addEventListener("abort", abort);
      shared.then(resolve, reject).finally(() => {
        cancelTimer();
        signal?.removeEventListener("abort", abort);
      });
    });
  }

  /** A request never waits for an earlier one to end, since on a slow Coder that would double the time of each read. */
  #start(key: string, send: Read["send"]): Promise<Outcome> {
    const entry: Entry = this.#entries.get(key) ?? { restedAt: [] };
    const { pauseMs, restedAt } = reserve(entry.restedAt, this.#clock.now());
    entry.restedAt = restedAt;
    const pending: Partial<NonNullable<Entry["pending"]>> = {};
    const request = async () => {
      if (pauseMs > 0) await new Promise<void>((resume) => this.#clock.after(pauseMs, resume));
      const order = (pending.order = this.#sequence.next());
      const askedAt = this.#clock.now();
      const outcome = await send().finally(() => {
        if (entry.pending === pending) entry.pending = undefined;
      });
      // A breaker's refusal is no answer of Coder's.
      if (outcome.failure?.detail !== "failing-fast" && order > (entry.answer?.order ?? 0)) {
        entry.answer = { order, askedAt, outcome };
        this.#store(key, entry);
      }
      return outcome;
    };
    entry.pending = Object.assign(pending, { outcome: request() });
    this.#store(key, entry);
    return entry.pending.outcome;
  }

  #store(key: string, entry: Entry): void {
    const outcome = entry.answer?.outcome;
    const bytes = (outcome?.failure ? outcome.failure.quote?.length : outcome?.bytes) ?? 0;
    // The cache keeps the earlier size of a value that it already holds.
    this.#entries.delete(key);
    this.#entries.set(key, entry, { size: ENTRY_BYTES + key.length + bytes });
  }
}
