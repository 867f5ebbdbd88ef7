// Sends updates the way the ledger sends creates. An update is noted in status first, and sent only when a request
// shows that note and Coder still shows what the note was based on. So a stale view sends nothing over a newer
// write, and whatever may have been sent is on record when Coder's state is judged.
import type { CoderClient } from "../coder/client.ts";
import { sameJSON } from "../kube/canonical.ts";
import { reconciling } from "../kube/conditions.ts";
import { type KubeObject, timestamp } from "../kube/objects.ts";
import type { Thing } from "../ledger/adapter.ts";
import { asFailure, type Failure, problemOf, ranOutOfTime, Unproven } from "../ledger/failure.ts";
import { type Problem, SETTLE_MS } from "../ledger/record.ts";
import { problemStanding, type Standing } from "../owner/reports.ts";
import type { HookContext } from "../service/hook.ts";
import { basisOf, digest, firstSight, keysOf, observe, pick, type Seal, sealFor, withNotes } from "./held.ts";
import type { ConfiguredKind, Fields, Shown, Values } from "./kind.ts";
import type { Held, Memory, Note, Refusal, Source } from "./status-fields.ts";

const MISMATCH_RETRY_MS = 10 * 60_000;

export interface Update {
  /** The settings that change. */
  settings?: Fields;
  enabled?: boolean | undefined;
  credential?: { fields: Fields; values: Values; masks: string[]; sources: Source[] } | undefined;
}

export const DISABLE: Update = { enabled: false };

export const UPDATING: Standing = {
  verdict: reconciling("Updating", "Bringing Coder in line with the spec."),
  recheckMs: 1000,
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

export interface Sighting<Spec, Remote> {
  kind: ConfiguredKind<Spec, Remote>;
  parent: KubeObject;
  context: HookContext;
  coder: CoderClient;
  /** As Coder has just shown it, under an ID that the request shows. */
  thing: Thing<Remote>;
}

export class Updater<Spec, Remote> {
  readonly shown: Shown;
  readonly seal: Seal;
  held: Held;
  #enabled: boolean;
  #refusal: Refusal | undefined;
  readonly #appliedGeneration: number | undefined;
  readonly #generation: number;
  readonly #at: Sighting<Spec, Remote>;

  constructor(at: Sighting<Spec, Remote>, memory: Memory) {
    const { kind, parent, context, thing } = at;
    this.#at = at;
    this.#generation = parent.metadata.generation ?? 0;
    this.#refusal = memory.refusal;
    this.#appliedGeneration = memory.appliedGeneration;
    this.seal = sealFor(context.marks, parent.metadata.uid);
    this.shown = kind.show(thing.remote);
    this.#enabled = this.shown.enabled;
    this.held =
      memory.held?.id === thing.id
        ? observe(memory.held, this.shown, this.#generation, this.seal)
        : firstSight(thing.id, this.shown, this.#generation, this.seal);
    // This read began after they settled, so it has shown all that they did.
    this.#keep(this.#notes.filter(({ settlesAt }) => !settlesAt || Date.parse(settlesAt) > context.now));
  }

  get memory(): Memory {
    const { held } = this;
    return {
      appliedGeneration: this.#appliedGeneration,
      enabled: this.#enabled,
      held,
      refusal: this.#refusal,
    };
  }

  /** When the first of the notes can be dropped. */
  get settlesInMs(): number | undefined {
    const times = this.#notes.flatMap(({ settlesAt }) => (settlesAt ? Date.parse(settlesAt) : []));
    return times.length > 0 ? Math.min(...times) - this.#at.context.now : undefined;
  }

  /** While this holds, any other write of ours would look like that enable followed by an admin's disable. */
  get enableInDoubt(): boolean {
    return this.#notes.some(({ enabled }) => enabled);
  }

  get isDisabling(): boolean {
    return this.#notes.some(({ enabled }) => enabled === false);
  }

  /** Takes one step towards the update. Without one, it only gives up what was noted, and returns nothing. */
  async pursue(update: Update | undefined): Promise<Standing | undefined> {
    const body = update && bodyOf(update);
    const open = this.#notes.find(({ settlesAt }) => !settlesAt);
    if (open && update && open.basis === basisOf(this.shown) && this.seal.matches(open.request, body)) {
      return this.#send(open, update);
    }
    // Another call may have sent it, and had its response lost.
    if (open) this.#close(open, SETTLE_MS);
    if (!this.#isRefused(body)) this.#refusal = undefined;
    if (!update) return undefined;
    if (this.#refusal) return this.#standing(this.#refusal.problem);

    // A disable waits only for another disable: if it is overtaken, it is simply sent again.
    const earlier = this.#notes.find(({ enabled }) => update !== DISABLE || enabled === false);
    if (earlier) return earlier.problem ? this.#standing(earlier.problem) : { verdict: CONFIRMING };
    this.#note(update);
    return UPDATING;
  }

  get #notes(): Note[] {
    return this.held.updates ?? [];
  }

  #keep(notes: Note[]): void {
    this.held = withNotes(this.held, notes);
  }

  #inMs(ms: number): string {
    return timestamp(this.#at.context.clock.now() + ms);
  }

  #close(note: Note, inMs: number, problem?: Problem): void {
    const closed = { ...note, settlesAt: this.#inMs(inMs), problem };
    this.#keep(this.#notes.map((each) => (each === note ? closed : each)));
  }

  #standing(problem: Problem, retryAfterMs?: number): Standing {
    return problemStanding(problem, this.#at.kind.words, retryAfterMs);
  }

  #isRefused(body: Fields | undefined): boolean {
    const { request, retryAt } = this.#refusal ?? {};
    const due = retryAt !== undefined && Date.parse(retryAt) <= this.#at.context.now;
    return !due && this.seal.matches(request, [this.#generation, body]);
  }

  #note(update: Update): void {
    const { settings = {}, enabled, credential } = update;
    const witnessed = Object.keys(settings).length > 0 ? settings : this.shown.settings;
    const note: Note = {
      request: this.seal.of(bodyOf(update)),
      basis: basisOf(this.shown),
      enabled,
      keyMask: credential && this.seal.of(credential.masks),
      ...(enabled && { witnesses: Object.keys(witnessed), expected: digest(witnessed) }),
    };
    this.#keep([...this.#notes, note]);
    if (!credential) return;
    // Until the answer is recorded, Coder may hold either the old values or the new.
    const earlier = this.held.sources ?? [];
    const added = credential.sources.filter((source) => !earlier.some((each) => sameJSON(each, source)));
    const sources = [...earlier, ...added];
    this.held = { ...this.held, credential: undefined, sources };
  }

  async #send(note: Note, update: Update): Promise<Standing> {
    const { kind, coder, thing } = this.#at;
    try {
      this.#accept(note, update, await kind.update(coder, thing, bodyOf(update)));
      return UPDATING;
    } catch (error) {
      return this.#fail(note, update, asFailure(error));
    }
  }

  #accept(note: Note, { settings = {}, enabled, credential }: Update, answer: Thing<Remote>): void {
    const { kind, thing } = this.#at;
    const after = kind.show(answer.remote);
    const asAsked =
      answer.id === thing.id &&
      sameJSON(pick(after.settings, Object.keys(settings)), settings) &&
      after.enabled === (enabled ?? after.enabled) &&
      after.keys.length === (credential?.masks ?? after.keys).length;
    if (!asAsked) {
      const message = `Coder's answer does not show the update of the ${kind.adapter.noun} that was asked for`;
      throw new Unproven("AnswerMismatch", message, { mayHaveLanded: true });
    }
    this.#keep(this.#notes.filter((each) => each !== note));
    this.#enabled = after.enabled;
    this.held = { ...this.held, enabled: enabled ?? this.held.enabled };
    if (!credential) return;
    const { values, sources } = credential;
    this.held = { ...this.held, ...keysOf(after, this.seal), credential: this.seal.of(values), sources };
  }

  /** A note stays open if nothing happened and a repeat may work, so that the repeat writes no status. */
  #fail(note: Note, update: Update, failure: Failure): Standing {
    if (ranOutOfTime(failure)) return this.#standing({ reason: "CoderFailed", message: TOO_SLOW });
    const problem = problemOfWrite(failure);
    const mismatch = problem.reason === "AnswerMismatch";
    const final = update !== DISABLE && (mismatch || problem.reason === "Rejected");
    if (final) {
      const request = this.seal.of([this.#generation, bodyOf(update)]);
      this.#refusal = { request, problem, retryAt: mismatch ? this.#inMs(MISMATCH_RETRY_MS) : undefined };
    }
    if (final || failure.mayHaveLanded) this.#close(note, failure.mayHaveLanded ? SETTLE_MS : 0, problem);
    return this.#standing(problem, failure.retryAfterMs);
  }
}
