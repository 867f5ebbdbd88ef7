import { LRUCache } from "lru-cache";
import { Breaker } from "./breaker.ts";
import { Budget, Sequence } from "./budget.ts";
import { CoderClient } from "./client.ts";
import type { Clock } from "./clock.ts";
import { BudgetedConnection, type CallEvent, type ConnectOptions, type Shared } from "./connection.ts";
import { SharedReads } from "./shared-reads.ts";
import type { Target } from "./target.ts";
import type { Transport } from "./transport.ts";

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

/** One hook call's share of Coder: 8 s in all, with no write started in the last 3 s. */
export interface CoderCall {
  readonly startedAt: number;
  remainingMs(): number;
  /** Later reads of this call ask Coder again. */
  forgetReads: () => void;
  /** By default each read is answered by a request that started after this call began and last wrote. */
  connect(target: Target, options?: ConnectOptions): CoderClient;
}

/** The process's one way to Coder. It holds the read cache and the circuit breakers. */
export class CoderGateway {
  readonly #sequence = new Sequence();
  readonly #shared: Shared;

  constructor({ transport, clock, random, allowedOrigins, onCall }: GatewayOptions) {
    // Bounded by size rather than by `max`, which would allocate every slot up front.
    const breakers = new LRUCache<string, Breaker>({
      maxSize: MAX_BREAKERS,
      sizeCalculation: () => 1,
      memoMethod: () => new Breaker(clock, random),
    });
    this.#shared = {
      transport,
      clock,
      onCall,
      reads: new SharedReads(clock, this.#sequence),
      allowedOrigins: allowedOrigins && new Set(allowedOrigins.map((origin) => new URL(origin).origin)),
      breakerFor: (key) => breakers.memo(key),
    };
  }

  begin({ signal }: { signal?: AbortSignal } = {}): CoderCall {
    const budget = new Budget(this.#shared.clock, this.#sequence, signal);
    return {
      startedAt: budget.startedAt,
      remainingMs: () => budget.remainingMs(),
      forgetReads: () => budget.noteWrite(),
      connect: (target, options = {}) =>
        new CoderClient(new BudgetedConnection(this.#shared, budget, target, options)),
    };
  }
}
