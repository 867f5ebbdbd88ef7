import type { Clock } from "./clock.ts";
import type { Failure } from "./errors.ts";
import { type Outcome, UNANSWERED } from "./outcome.ts";

const HANG_PAUSE_MS = 10_000;
const SILENT_AFTER_MS = 1000;
const MAX_CALLS_ON_SILENT_TARGET = 3;
const FIRST_BACKOFF_MS = 2000;
const MAX_BACKOFF_MS = 120_000;
const MAX_RETRY_AFTER_MS = 600_000;
/** A rate limit that has not come back for this long after its pause is over. */
const FORGET_BACKOFF_MS = 300_000;

const HANGING: Failure = { ...UNANSWERED.timeout, detail: "failing-fast", mayHaveLanded: false };

/** Stands for one hook call, and so for one of the caller's workers. */
type Caller = object;

interface RateLimit {
  readonly failure: Failure;
  readonly backoffMs: number;
  readonly until: number;
}

/** Decides, for one route of one Coder, when to fail at once rather than ask. */
export class Breaker {
  readonly #clock: Clock;
  readonly #random: () => number;
  readonly #waiting = new Map<Caller, number>();
  #inFlight = 0;
  #lastSender: Caller | undefined;
  #silentSince = 0;
  #hang: { readonly until: number; prober?: Caller } | undefined;
  #limit: RateLimit | undefined;

  constructor(clock: Clock, random: () => number) {
    this.#clock = clock;
    this.#random = random;
  }

  /** Why this caller may not use the target now. It reads as the failure that opened the breaker did. */
  refusal(caller: Caller): Failure | undefined {
    const now = this.#clock.now();
    // After the pause, one request finds out whether the limit is over, and the other callers wait for that.
    const isProbed = this.#inFlight > 0 && this.#lastSender !== caller;
    if (this.#limit && (now < this.#limit.until || isProbed)) {
      const retryAfterMs = Math.max(this.#limit.until - now, 0) || FIRST_BACKOFF_MS;
      return { ...this.#limit.failure, detail: "failing-fast", mayHaveLanded: false, retryAfterMs };
    }
    if (this.#hang && (now < this.#hang.until || (this.#hang.prober ?? caller) !== caller)) return HANGING;
    const silent = this.#inFlight > 0 && now - this.#silentSince > SILENT_AFTER_MS;
    const crowded = this.#waiting.size >= MAX_CALLS_ON_SILENT_TARGET && !this.#waiting.has(caller);
    return silent && crowded ? HANGING : undefined;
  }

  /** Counts the caller as held by this target until `wait` settles. */
  async holding<T>(caller: Caller, wait: Promise<T>): Promise<T> {
    this.#waiting.set(caller, (this.#waiting.get(caller) ?? 0) + 1);
    try {
      return await wait;
    } finally {
      const left = (this.#waiting.get(caller) ?? 1) - 1;
      if (left > 0) this.#waiting.set(caller, left);
      else this.#waiting.delete(caller);
    }
  }

  /** The probe is a whole hook call, or one that reads two things at once could never succeed. */
  sent(caller: Caller): void {
    if (this.#inFlight++ === 0) this.#silentSince = this.#clock.now();
    this.#lastSender = caller;
    if (this.#hang) this.#hang.prober = caller;
  }

  /** Ends every request that was `sent`. A failure is undefined for a success. */
  ended(caller: Caller, failure: Failure | undefined): void {
    this.#inFlight--;
    const probed = this.#hang?.prober === caller ? this.#hang : undefined;
    if (failure?.detail === "timeout") {
      this.#hang = { until: this.#clock.now() + HANG_PAUSE_MS };
    } else if (failure?.detail === "aborted") {
      if (probed) probed.prober = undefined;
    } else {
      this.#silentSince = this.#clock.now();
      if (probed) this.#hang = undefined;
    }
  }

  /** Learns from an HTTP answer, and adds the pause to a 429. */
  paced<T>(outcome: Outcome<T>, retryAfter: string | undefined): Outcome<T> {
    const now = this.#clock.now();
    const { failure } = outcome;
    let limit = this.#limit;
    // An answer that arrives during a pause was asked for before it, and is no news.
    const paused = limit !== undefined && now < limit.until;
    if (failure?.kind !== "rate-limited") {
      if (!paused && !failure?.mayHaveLanded) this.#limit = undefined;
      return outcome;
    }
    if (!limit || !paused) {
      const previousMs = limit && now - limit.until < FORGET_BACKOFF_MS ? limit.backoffMs : 0;
      const backoffMs = Math.min(previousMs * 2 || FIRST_BACKOFF_MS, MAX_BACKOFF_MS);
      limit = {
        failure,
        backoffMs,
        until: now + Math.round(backoffMs * (0.8 + 0.4 * this.#random())),
      };
    }
    this.#limit = { ...limit, until: Math.max(limit.until, now + askedPauseMs(retryAfter, now)) };
    return { failure: { ...failure, retryAfterMs: this.#limit.until - now } };
  }
}

/** Retry-After holds either seconds or a date. */
function askedPauseMs(header: string | undefined, now: number): number {
  if (!header) return 0;
  const ms = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - now;
  return Math.min(ms || 0, MAX_RETRY_AFTER_MS);
}
