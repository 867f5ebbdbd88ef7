// Each of Metacontroller's controllers has a few workers, and a hook call holds one for as long as it waits for Coder.
// So only a few calls at once may wait for slow Coders. The others are answered 429, which frees their workers.
import { LRUCache } from "lru-cache";
import type { Clock } from "./clock.ts";
import { RetryQueue } from "./retry-queue.ts";

/** A Coder is slow while its requests take this long on average. */
const SLOW_MS = 250;
/** The weight of the latest request in that average. */
const LATEST_WEIGHT = 0.3;
/** For this long after a tenant has met a slow Coder, any Coder that it has not called yet counts as slow too. */
const SUSPECT_MS = 60_000;

// Both count the calls of one controller on one replica. Two replicas thus leave free 6, and 2, of the recommended 10 workers.
const CALLS_PER_SHARE = 2;
const CALLS_ON_ALL_SLOW_CODERS = 4;

const RETRY_SPACING_MS = 250;
const LONGEST_RETRY_MS = 30_000;

/** Whose hook call this is. */
export interface Requester {
  readonly controller: string;
  /** The object's namespace, or the name of an object that has none. */
  readonly tenant: string;
}

/** The hook call has sent nothing to Coder, and is to be repeated later. */
export class ShareExhausted extends Error {
  readonly retryAfterSeconds: number;

  constructor(retryAfterSeconds: number) {
    super("Coder is slow, and other calls are already waiting for it");
    this.retryAfterSeconds = retryAfterSeconds;
  }
}

/** One hook call, which holds one worker. `coder` is the URL of a Coder's API. */
export interface Worker {
  /** Throws ShareExhausted. The first answer stands for the whole hook call, so none is refused after it has written. */
  admit(coder: string): void;
  /** Counts this worker as held by that Coder until `wait` settles. */
  holding<T>(coder: string, wait: Promise<T>): Promise<T>;
  measured(coder: string, requestMs: number): void;
}

interface Wait {
  readonly requester: Requester;
  readonly coder: string;
}

const BOUNDED = { maxSize: 10_000, sizeCalculation: () => 1 };

export class WorkerShares {
  readonly #clock: Clock;
  readonly #waits = new Set<Wait>();
  /** Each tenant measures for itself, so that none can make a Coder look slow to the others. */
  readonly #averageMs = new LRUCache<string, number>(BOUNDED);
  readonly #lastSlowAt = new LRUCache<string, number>(BOUNDED);
  readonly #retries = new LRUCache<string, RetryQueue>({
    ...BOUNDED,
    memoMethod: () => new RetryQueue(LONGEST_RETRY_MS),
  });

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Each hook call needs a `requester` object of its own. */
  worker(requester: Requester): Worker {
    let verdict: { refusal?: ShareExhausted } | undefined;
    return {
      admit: (coder) => {
        verdict ??= { refusal: this.#refusal({ requester, coder }) };
        if (verdict.refusal) throw verdict.refusal;
      },
      holding: (coder, settled) => {
        const wait = { requester, coder };
        this.#waits.add(wait);
        return settled.finally(() => this.#waits.delete(wait));
      },
      measured: (coder, requestMs) => this.#measure(requester.tenant, coder, requestMs),
    };
  }

  #measure(tenant: string, coder: string, requestMs: number): void {
    const earlierMs = this.#averageMs.get(`${tenant} ${coder}`) ?? requestMs;
    const averageMs = earlierMs + (requestMs - earlierMs) * LATEST_WEIGHT;
    this.#averageMs.set(`${tenant} ${coder}`, averageMs);
    if (averageMs >= SLOW_MS) this.#lastSlowAt.set(tenant, this.#clock.now());
  }

  #isSlow({ requester: { tenant }, coder }: Wait): boolean {
    const averageMs = this.#averageMs.get(`${tenant} ${coder}`);
    if (averageMs !== undefined) return averageMs >= SLOW_MS;
    return this.#clock.now() - (this.#lastSlowAt.get(tenant) ?? -Infinity) < SUSPECT_MS;
  }

  /** A tenant has one share however many Coders it calls, and a Coder has one however many tenants call it. */
  #refusal(wanted: Wait): ShareExhausted | undefined {
    if (!this.#isSlow(wanted)) return undefined;
    const { controller, tenant } = wanted.requester;
    const slow = [...this.#waits].filter(
      (wait) => wait.requester.controller === controller && this.#isSlow(wait),
    );
    const calls = (waits: Wait[]) => new Set(waits.map(({ requester }) => requester)).size;
    const isFull =
      calls(slow.filter(({ requester }) => requester.tenant === tenant)) >= CALLS_PER_SHARE ||
      calls(slow.filter(({ coder }) => coder === wanted.coder)) >= CALLS_PER_SHARE ||
      calls(slow) >= CALLS_ON_ALL_SLOW_CODERS;
    if (!isFull) return undefined;
    const retries = this.#retries.memo(`${controller} ${tenant}`);
    return new ShareExhausted(retries.nextTurn(this.#clock.now(), RETRY_SPACING_MS));
  }
}
