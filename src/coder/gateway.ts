import { LRUCache } from "lru-cache";
import { Breaker } from "./breaker.ts";
import { Budget, Sequence } from "./budget.ts";
import {
  BudgetedClient,
  type CallEvent,
  type CoderClient,
  type ConnectOptions,
  type Shared,
} from "./client.ts";
import type { Clock } from "./clock.ts";
import { SharedReads } from "./shared-reads.ts";
import type { Target } from "./target.ts";
import type { Transport } from "./transport.ts";
import { type Requester, WorkerShares } from "./worker-shares.ts";

export type { CallEvent, ConnectOptions, Target };

const MAX_BREAKERS = 10_000;

export interface GatewayOptions {
  readonly transport: Transport;
  readonly clock: Clock;
  /** A number from 0 up to 1, for jitter. */
  readonly random: () => number;
  /** The only origins that may be called. Left out, any may be; empty, none. */
  readonly allowedOrigins?: readonly string[];
  readonly onCall?: (event: CallEvent) => void;
}

/** One hook call's share of Coder: see budget.ts for its time limits. */
export interface CoderCall {
  /** Later reads of this call ask Coder again. */
  forgetReads: () => void;
  /** Whether this call has sent a write. */
  hasWritten(): boolean;
  /** By default each read is answered by a request that started after this call began and last wrote. */
  connect(target: Target, options?: ConnectOptions): CoderClient;
}

/** The process's one way to Coder. It holds the read cache and the circuit breakers. */
export class CoderGateway {
  readonly #sequence = new Sequence();
  readonly #shared: Shared;
  readonly #shares: WorkerShares;

  constructor({ transport, clock, random, allowedOrigins, onCall }: GatewayOptions) {
    // Bounded by size rather than by `max`, which would allocate every slot up front.
    const breakers = new LRUCache<string, Breaker>({
      maxSize: MAX_BREAKERS,
      sizeCalculation: () => 1,
      memoMethod: () => new Breaker(clock, random),
    });
    this.#shares = new WorkerShares(clock);
    this.#shared = {
      transport,
      clock,
      onCall,
      reads: new SharedReads(clock, this.#sequence),
      allowedOrigins: allowedOrigins && new Set(allowedOrigins.map((origin) => new URL(origin).origin)),
      breakerFor: (key) => breakers.memo(key),
    };
  }

  /** With a `requester`, the call's first request may throw ShareExhausted. */
  begin({ signal, requester }: { signal?: AbortSignal; requester?: Requester } = {}): CoderCall {
    const worker = requester && this.#shares.worker(requester);
    const budget = new Budget(this.#shared.clock, this.#sequence, signal, worker);
    return {
      forgetReads: () => budget.forgetReads(),
      hasWritten: () => budget.wrote,
      connect: (target, options = {}) => new BudgetedClient(this.#shared, budget, target, options),
    };
  }
}
