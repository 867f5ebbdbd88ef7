// Each of Metacontroller's controllers has a few workers, and a hook call holds one for as long as it waits for Coder.
// So only a few calls at once may wait for slow Coders. The others are answered 429, which frees their workers.
import { LRUCache } from "lru-cache";
import type { Clock } from "./clock.ts";
import { RetryQueue } from "./retry-queue.ts";

/** A Coder is slow while its requests take this long on average. A healthy one that is far away can be. */
const SLOW_MS = 250;
const VERY_SLOW_MS = 750;
/** The weight of the latest request in that average. */
const LATEST_WEIGHT = 0.3;
/** Once a single tenant has made every request for this long, only a very slow Coder is limited. */
const ALONE_AFTER_MS = 300_000;
/** For this long after a tenant has met a slow Coder, any Coder that it has not called yet counts as very slow. */
const SUSPECT_MS = 60_000;

// Both count the calls of one controller on one replica. Two replicas thus leave free 2, and 6, of the recommended 10 workers.
const CALLS_ON_ALL_SLOW_CODERS = 4;
const CALLS_ON_VERY_SLOW_CODER = 2;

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
  #latestTenant: string | undefined;
  #tenantChangedAt = -Infinity;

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
    if (tenant !== (this.#latestTenant ?? tenant)) this.#tenantChangedAt = this.#clock.now();
    this.#latestTenant = tenant;
  }

  #expectedMs({ requester: { tenant }, coder }: Wait): number {
    const isSuspect = this.#clock.now() - (this.#lastSlowAt.get(tenant) ?? -Infinity) < SUSPECT_MS;
    return this.#averageMs.get(`${tenant} ${coder}`) ?? (isSuspect ? VERY_SLOW_MS : 0);
  }

  /** A tenant has one share however many Coders it calls, and a Coder has one however many tenants call it. */
  #refusal(wanted: Wait): ShareExhausted | undefined {
    const expectedMs = this.#expectedMs(wanted);
    const now = this.#clock.now();
    const isAlone = now - this.#tenantChangedAt >= ALONE_AFTER_MS;
    if (expectedMs < (isAlone ? VERY_SLOW_MS : SLOW_MS)) return undefined;
    const { controller, tenant } = wanted.requester;
    const slow = [...this.#waits].filter(
      (wait) => wait.requester.controller === controller && this.#expectedMs(wait) >= SLOW_MS,
    );
    const calls = (waits: Wait[]) => new Set(waits.map(({ requester }) => requester)).size;
    const share = expectedMs < VERY_SLOW_MS ? CALLS_ON_ALL_SLOW_CODERS : CALLS_ON_VERY_SLOW_CODER;
    const isFull =
      calls(slow.filter(({ requester }) => requester.tenant === tenant)) >= share ||
      calls(slow.filter(({ coder }) => coder === wanted.coder)) >= share ||
      calls(slow) >= CALLS_ON_ALL_SLOW_CODERS;
    if (!isFull) return undefined;
    // Calls come back faster than the share can serve them, so that it is seldom idle.
    const spacingMs = Math.min(expectedMs, VERY_SLOW_MS) / (2 * share);
    return new ShareExhausted(this.#retries.memo(`${controller} ${tenant}`).nextTurn(now, spacingMs));
  }
}
