// Sends updates the way the ledger sends creates. An update is first written to status as a pending write. It is sent
// only when a request shows that, and Coder still shows what it was based on. So a stale request sends nothing over
// a newer write, and whatever may have been sent is on record when we judge what Coder shows.
import type { CoderClient } from "../../coder/client.ts";
import { sameJSON } from "../../kube/canonical.ts";
import { reconciling, type Result } from "../../kube/conditions.ts";
import { timestamp } from "../../kube/objects.ts";
import { asFailure, type Failure, problemOf, ranOutOfTime, Unproven } from "../../ledger/failure.ts";
import type { Observed } from "../../ledger/input.ts";
import { type Problem, SETTLE_MS } from "../../ledger/record.ts";
import type { ReconcileContext } from "../hook.ts";
import type { Input } from "../kind.ts";
import { problemResult } from "../results.ts";
import type { Fields, ObservedSettings, Updatable, Values } from "./declaration.ts";
import {
  basisOf,
  digest,
  firstSight,
  keyedHashes,
  type KeyedHashes,
  keysOf,
  observe,
  pick,
  withPendingWrites,
} from "./last-applied.ts";
import type { LastApplied, PendingWrite, Refusal, ValueSource, WriteState } from "./status-fields.ts";

const MISMATCH_RETRY_MS = 10 * 60_000;

export interface Update {
  /** The settings that change. */
  settings?: Fields;
  enabled?: boolean;
  credential?: { fields: Fields; values: Values; masks: string[]; sources: ValueSource[] } | undefined;
}

export const DISABLE: Update = { enabled: false };

export const UPDATING: Result = {
  ...reconciling("Updating", "Bringing Coder in line with the spec."),
  requeueAfterMs: 1000,
};

const CONFIRMING = reconciling(
  "ConfirmingUpdate",
  "An earlier update may still land, so the next one waits for it.",
);

const TOO_SLOW = "Coder is too slow: its answers leave no time to send the update.";

function bodyOf({ settings, enabled, credential }: Update): Fields {
  return { ...settings, ...credential?.fields, enabled };
}

/** Coder says "not found" of what the token may not change, and "conflict" of a name that is taken. */
export function problemOfWrite(failure: Failure): Problem {
  if (failure.kind === "conflict") return { reason: "NameInUse", message: failure.message };
  if (failure.kind !== "absent") return problemOf(failure);
  return {
    reason: "Forbidden",
    message: `Coder lists it, but does not let the token at it. ${failure.message}`,
  };
}

export class Updater<Spec, Remote> {
  readonly kind: Updatable<Spec, Remote>;
  readonly coder: CoderClient;
  /** As Coder has just shown it, under an ID that the request shows. */
  readonly observed: Observed<Remote>;
  readonly current: ObservedSettings;
  readonly hashes: KeyedHashes;
  lastApplied: LastApplied;
  #enabled: boolean;
  #refusal: Refusal | undefined;
  readonly #appliedGeneration: number | undefined;
  readonly #generation: number;
  readonly #context: ReconcileContext;

  constructor(
    kind: Updatable<Spec, Remote>,
    { parent, context }: Input,
    coder: CoderClient,
    observed: Observed<Remote>,
    writes: WriteState,
  ) {
    this.kind = kind;
    this.coder = coder;
    this.observed = observed;
    this.#context = context;
    this.#generation = parent.metadata.generation ?? 0;
    this.#refusal = writes.refusal;
    this.#appliedGeneration = writes.appliedGeneration;
    this.hashes = keyedHashes(context.marks, parent.metadata.uid);
    this.current = kind.observedSettings(observed.remote);
    this.#enabled = this.current.enabled;
    this.lastApplied =
      writes.held?.id === observed.id
        ? observe(writes.held, this.current, this.#generation, this.hashes)
        : firstSight(observed.id, this.current, this.#generation, this.hashes);
    // This read began after they settled, so it has shown all that they did.
    this.#keep(
      this.#pendingWrites.filter(({ settlesAt }) => !settlesAt || Date.parse(settlesAt) > context.now),
    );
  }

  get writes(): WriteState {
    return {
      appliedGeneration: this.#appliedGeneration,
      enabled: this.#enabled,
      held: this.lastApplied,
      refusal: this.#refusal,
    };
  }

  /** When the first of the pending writes can be dropped. */
  get settlesInMs(): number | undefined {
    const times = this.#pendingWrites.flatMap(({ settlesAt }) => (settlesAt ? Date.parse(settlesAt) : []));
    return times.length > 0 ? Math.min(...times) - this.#context.now : undefined;
  }

  /** While this holds, any other write of ours would look like that enable followed by an admin's disable. */
  get enableInDoubt(): boolean {
    return this.#pendingWrites.some(({ enabled }) => enabled);
  }

  get isDisabling(): boolean {
    return this.#pendingWrites.some(({ enabled }) => enabled === false);
  }

  /** Takes one step towards the update. Without one, it only gives up what was pending, and returns nothing. */
  async pursue(update: Update | undefined): Promise<Result | undefined> {
    const body = update && bodyOf(update);
    const open = this.#pendingWrites.find(({ settlesAt }) => !settlesAt);
    if (open && update && open.basis === basisOf(this.current) && this.hashes.matches(open.request, body)) {
      return this.#send(open, update);
    }
    // Another call may have sent it, and had its response lost.
    if (open) this.#close(open, SETTLE_MS);
    if (!this.#isRefused(body)) this.#refusal = undefined;
    if (!update) return undefined;
    if (this.#refusal) return this.#resultOf(this.#refusal.problem);

    // A disable waits only for another disable: if it is overtaken, it is simply sent again.
    const earlier = this.#pendingWrites.find(({ enabled }) => update !== DISABLE || enabled === false);
    if (earlier) return earlier.problem ? this.#resultOf(earlier.problem) : CONFIRMING;
    this.#writeAhead(update);
    return UPDATING;
  }

  get #pendingWrites(): PendingWrite[] {
    return this.lastApplied.updates ?? [];
  }

  #keep(pendingWrites: PendingWrite[]): void {
    this.lastApplied = withPendingWrites(this.lastApplied, pendingWrites);
  }

  #inMs(ms: number): string {
    return timestamp(this.#context.clock.now() + ms);
  }

  #close(pending: PendingWrite, inMs: number, problem?: Problem): void {
    const closed = { ...pending, settlesAt: this.#inMs(inMs), problem };
    this.#keep(this.#pendingWrites.map((each) => (each === pending ? closed : each)));
  }

  #resultOf(problem: Problem, retryAfterMs?: number): Result {
    return problemResult(problem, this.kind.reasons, retryAfterMs);
  }

  #isRefused(body: Fields | undefined): boolean {
    const { request, retryAt } = this.#refusal ?? {};
    const due = retryAt !== undefined && Date.parse(retryAt) <= this.#context.now;
    return !due && this.hashes.matches(request, [this.#generation, body]);
  }

  #writeAhead(update: Update): void {
    const { settings = {}, enabled, credential } = update;
    const { enableWitness } = this.kind;
    const changed = enableWitness ? pick(settings, [enableWitness]) : settings;
    const evidence = Object.keys(changed).length > 0 ? changed : this.current.settings;
    const pending: PendingWrite = {
      request: this.hashes.of(bodyOf(update)),
      basis: basisOf(this.current),
      enabled,
      keyMask: credential && this.hashes.of(credential.masks),
      ...(enabled && { witnesses: Object.keys(evidence), expected: digest(evidence) }),
    };
    this.#keep([...this.#pendingWrites, pending]);
    if (!credential) return;
    // Until the answer is recorded, Coder may hold either the old values or the new.
    const earlier = this.lastApplied.sources ?? [];
    const added = credential.sources.filter((source) => !earlier.some((each) => sameJSON(each, source)));
    const sources = [...earlier, ...added];
    this.lastApplied = { ...this.lastApplied, credential: undefined, sources };
  }

  async #send(pending: PendingWrite, update: Update): Promise<Result> {
    const { kind, coder, observed } = this;
    try {
      this.#accept(pending, update, await kind.update(coder, observed, bodyOf(update)));
      return UPDATING;
    } catch (error) {
      return this.#fail(pending, update, asFailure(error));
    }
  }

  #accept(
    pending: PendingWrite,
    { settings = {}, enabled, credential }: Update,
    answer: Observed<Remote>,
  ): void {
    const { kind, observed } = this;
    const after = kind.observedSettings(answer.remote);
    const asAsked =
      answer.id === observed.id &&
      sameJSON(pick(after.settings, Object.keys(settings)), settings) &&
      after.enabled === (enabled ?? after.enabled) &&
      after.keys.length === (credential?.masks ?? after.keys).length;
    if (!asAsked) {
      const message = `Coder's answer does not show the update of the ${kind.noun} that was asked for`;
      throw new Unproven("AnswerMismatch", message, { mayHaveLanded: true });
    }
    this.#keep(this.#pendingWrites.filter((each) => each !== pending));
    this.#enabled = after.enabled;
    this.lastApplied = { ...this.lastApplied, enabled: enabled ?? this.lastApplied.enabled };
    if (!credential) return;
    const { values, sources } = credential;
    this.lastApplied = {
      ...this.lastApplied,
      ...keysOf(after, this.hashes),
      credential: this.hashes.of(values),
      sources,
    };
  }

  /** A pending write stays open if nothing happened and a repeat may work, so that the repeat writes no status. */
  #fail(pending: PendingWrite, update: Update, failure: Failure): Result {
    if (ranOutOfTime(failure)) return this.#resultOf({ reason: "CoderFailed", message: TOO_SLOW });
    const problem = problemOfWrite(failure);
    const mismatch = problem.reason === "AnswerMismatch";
    const final = update !== DISABLE && (mismatch || problem.reason === "Rejected");
    if (final) {
      const request = this.hashes.of([this.#generation, bodyOf(update)]);
      this.#refusal = { request, problem, retryAt: mismatch ? this.#inMs(MISMATCH_RETRY_MS) : undefined };
    }
    if (final || failure.mayHaveLanded) this.#close(pending, failure.mayHaveLanded ? SETTLE_MS : 0, problem);
    return this.#resultOf(problem, failure.retryAfterMs);
  }
}
