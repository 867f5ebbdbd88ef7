import type { Breaker } from "./breaker.ts";
import { type Budget, REQUEST_MS } from "./budget.ts";
import type { Clock } from "./clock.ts";
import { CoderError, type Failure, NeedsFreshRead } from "./errors.ts";
import { credentialOf, type Operation, pathOf } from "./operation.ts";
import { ABORTED, judge, OUT_OF_TIME, type Outcome, UNANSWERED } from "./outcome.ts";
import type { SharedReads } from "./shared-reads.ts";
import { apiRoot, identityOf, type Target } from "./target.ts";
import { type Transport, TransportError, type WireRequest } from "./transport.ts";

export interface ConnectOptions {
  /** Lets reads come from a cache up to 30 s old. Every write then throws NeedsFreshRead. */
  readonly recent?: boolean;
  /** Shortens those 30 s. */
  readonly recentMs?: number;
}

/** One request that was really sent. Both labels come from small fixed sets. */
export interface CallEvent {
  readonly route: string;
  /** "ok", an error's kind, or its detail when the kind is "unknown". */
  readonly outcome: string;
  readonly ms: number;
}

/** What outlives a hook call. */
export interface Shared {
  readonly transport: Transport;
  readonly clock: Clock;
  readonly reads: SharedReads;
  readonly allowedOrigins: ReadonlySet<string> | undefined;
  readonly onCall: ((event: CallEvent) => void) | undefined;
  breakerFor(key: string): Breaker;
}

interface Prepared<T> {
  readonly operation: Operation<T>;
  readonly request: WireRequest;
  readonly secret: string | undefined;
  readonly root: string;
  readonly breaker: Breaker;
}

/** Sends operations to one Coder. Each rejects with a CoderError. Get one from `CoderCall.connect`. */
export interface CoderClient {
  read<T>(operation: Operation<T>): Promise<T>;
  write<T>(operation: Operation<T>): Promise<T>;
  /** The same client, with none of Coder's text in its errors. */
  withoutQuotes(): CoderClient;
}

/** The client of one hook call, which stays within that call's time. */
export class BudgetedClient implements CoderClient {
  readonly #shared: Shared;
  readonly #budget: Budget;
  readonly #target: Target;
  readonly #options: ConnectOptions;
  readonly #root: string | Failure;
  readonly #identity: string;

  constructor(shared: Shared, budget: Budget, target: Target, options: ConnectOptions) {
    this.#shared = shared;
    this.#budget = budget;
    this.#target = target;
    this.#options = options;
    this.#root = apiRoot(target.url, shared.allowedOrigins);
    this.#identity = identityOf(target);
  }

  async read<T>(operation: Operation<T>): Promise<T> {
    const budget = this.#budget;
    const { reads } = this.#shared;
    const call = this.#prepare(operation);
    const key = `${this.#identity}\n${call.request.url}\n${call.secret ?? ""}\n${call.request.body ?? ""}`;
    const horizon = budget.horizon(this.#options.recent ?? false);
    let outcome = reads.known(key, horizon, this.#options.recentMs);
    if (!outcome) {
      const remainingMs = budget.remainingMs();
      this.#admit(call, remainingMs > 0);
      const read = { key, horizon, remainingMs, signal: budget.signal, send: () => this.#send(call) };
      outcome = await this.#waitFor(call, reads.ask(read));
    }
    if (outcome.failure) throw this.#error(ofRead(outcome.failure));
    // The key names the route, and a route has one shape.
    return outcome.value as T;
  }

  async write<T>(operation: Operation<T>): Promise<T> {
    if (this.#options.recent) throw new NeedsFreshRead();
    const budget = this.#budget;
    const call = this.#prepare(operation);
    // A write that we stop waiting for may still land, so none is sent without the full time for its answer.
    this.#admit(call, budget.remainingMs() >= REQUEST_MS);
    const request = { ...call.request, signal: budget.signal };
    budget.wrote = true;
    budget.forgetReads();
    const outcome = await this.#waitFor(call, this.#send({ ...call, request }));
    // A read that started while the write was under way may have missed it.
    budget.forgetReads();
    if (outcome.failure) throw this.#error(outcome.failure);
    return outcome.value;
  }

  withoutQuotes(): CoderClient {
    return new BudgetedClient(this.#shared, this.#budget, { ...this.#target, quotes: false }, this.#options);
  }

  #prepare<T>(operation: Operation<T>): Prepared<T> {
    if (typeof this.#root !== "string") throw this.#error(this.#root);
    const credential = credentialOf(operation, this.#target.token);
    const body = operation.body === undefined ? undefined : JSON.stringify(operation.body);
    const headers: Record<string, string> = { ...this.#target.headers, Accept: "application/json" };
    if (credential) headers[credential.header] = credential.secret;
    if (body) headers["Content-Type"] = "application/json";
    if (operation.upload) headers["Content-Type"] = operation.upload.contentType;
    const method = operation.route.slice(0, operation.route.indexOf(" "));
    const url = this.#root + pathOf(operation);
    // With a list of origins, `apiRoot` has refused every URL that is not on it.
    const allowsAnyAddress = this.#shared.allowedOrigins !== undefined;
    return {
      operation,
      request: {
        url,
        method,
        headers,
        body,
        bytes: operation.upload?.bytes,
        timeoutMs: REQUEST_MS,
        trust: this.#target.trust,
        allowsAnyAddress,
      },
      secret: credential?.secret,
      root: this.#root,
      // Each route has its own unless it names another, so one that hangs or is rate-limited does not fail the rest.
      breaker: this.#shared.breakerFor(
        `${this.#root} ${this.#target.key} ${operation.failsWith ?? operation.route}`,
      ),
    };
  }

  #admit({ breaker, root }: Prepared<unknown>, hasTime: boolean): void {
    if (this.#budget.signal?.aborted) throw this.#error(ABORTED);
    const refusal = hasTime ? breaker.refusal(this.#budget) : OUT_OF_TIME;
    if (refusal) throw this.#error(refusal);
    this.#budget.worker?.admit(root);
  }

  #waitFor<T>({ breaker, root }: Prepared<unknown>, answer: Promise<T>): Promise<T> {
    return breaker.holding(this.#budget, this.#budget.worker?.holding(root, answer) ?? answer);
  }

  async #send<T>({ operation, request, secret, root, breaker }: Prepared<T>): Promise<Outcome<T>> {
    const { transport, clock, onCall } = this.#shared;
    // The breaker can open while a read waits its turn.
    const refusal = breaker.refusal(this.#budget);
    if (refusal) return { failure: refusal };

    const startedAt = clock.now();
    // Stands if a bug throws: that says nothing about the target.
    let outcome: Outcome<T> = { failure: ABORTED };
    breaker.sent(this.#budget);
    try {
      const response = await transport(request);
      const secrets = [secret ?? "", ...(operation.secrets ?? []), ...this.#secrets()];
      outcome = breaker.paced(judge(operation, response, secrets), response.retryAfter);
    } catch (error) {
      if (!(error instanceof TransportError)) throw error;
      outcome = { failure: UNANSWERED[error.failure] };
    } finally {
      breaker.ended(this.#budget, outcome.failure);
    }
    const ms = clock.now() - startedAt;
    this.#budget.worker?.measured(root, ms);
    onCall?.({ route: operation.route, outcome: labelOf(outcome), ms });
    return outcome;
  }

  /** Scrubs again, since a shared failure was scrubbed only of its sender's secrets. */
  #error(failure: Failure): CoderError {
    return new CoderError(
      this.#target.quotes === false ? { ...failure, quote: undefined } : failure,
      this.#secrets(),
    );
  }

  #secrets(): string[] {
    const { token = "", headers = {}, redact = [] } = this.#target;
    return [token, ...Object.values(headers), ...redact];
  }
}

function labelOf({ failure }: Outcome): string {
  if (!failure) return "ok";
  return failure.kind === "unknown" ? failure.detail : failure.kind;
}

/** A read changes nothing, and carries nothing of a spec that Coder could reject for good. */
function ofRead(failure: Failure): Failure {
  const detail = failure.detail === "rejected" && failure.status ? "answered" : failure.detail;
  return { ...failure, detail, mayHaveLanded: false };
}
