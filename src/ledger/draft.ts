// The working copy that one call of `plan` edits. Nothing outside that call ever sees it.
import type { LedgerEvent, LedgerInput, Observed, Outcome } from "./input.ts";
import { describeRecord, type Ledger, recordKey } from "./record.ts";
import {
  type After,
  type Before,
  type Change,
  type LedgerRecord,
  type RecordIn,
  type State,
  type Transition,
  transition,
} from "./states.ts";
import { type AnswerTo, type Issued, type Observations, type Read, readKey, type Step } from "./steps.ts";

/** What a hook call has come to so far. */
export interface Progress<Remote = unknown> {
  ledger: Ledger;
  outcome: Outcome<Remote>;
  /** The applied record and its value, once the Secret is known to hold that value. */
  published?: { record: RecordIn<"applied">; value: string } | undefined;
  issued?: Issued;
  /** Coder's answer to this call's create. */
  created?: Observed<Remote>;
  /** When the ledger has something to do that no event will announce. */
  requeueAfterMs?: number;
}

/** Thrown to end a plan at the first decision that needs an answer which Coder has not given yet. */
export const UNREAD = Symbol("unread");

export class Draft {
  readonly input: LedgerInput;
  /** Later than `input.now` by the time that Coder has taken in this call. */
  readonly time: number;
  readonly reads = new Map<string, Read>();
  readonly events: LedgerEvent[] = [];
  readonly next: Step[][] = [];
  attempts: number;
  budgetFullAt: string | undefined;
  outcome: Outcome;
  issued: Issued | undefined;
  created: Observed | undefined;
  #published: Progress["published"];
  #requeueAfterMs: number | undefined;
  readonly #records: Map<string, LedgerRecord>;
  readonly #observations: Observations;

  constructor(input: LedgerInput, progress: Progress, observations: Observations, time: number) {
    this.input = input;
    this.time = time;
    this.attempts = progress.ledger.attempts;
    this.budgetFullAt = progress.ledger.budgetFullAt;
    this.outcome = progress.outcome;
    this.#published = progress.published;
    this.issued = progress.issued;
    this.created = progress.created;
    this.#requeueAfterMs = progress.requeueAfterMs;
    this.#records = new Map(progress.ledger.records.map((record) => [recordKey(record), record]));
    this.#observations = observations;
  }

  get progress(): Progress {
    const { attempts, budgetFullAt, outcome, issued, created, applied: record, publishedValue: value } = this;
    return {
      ledger: { attempts, budgetFullAt, records: this.records.sort((a, b) => a.attempt - b.attempt) },
      outcome,
      published: record && value !== undefined ? { record, value } : undefined,
      issued,
      created,
      requeueAfterMs: this.#requeueAfterMs,
    };
  }

  /** Coder's answer. Throws its `Failure` if the read failed, and `UNREAD` if it is still to be made. */
  read<R extends Read>(read: R): AnswerTo<R> {
    const answer = this.#observations.get(readKey(read));
    if (answer?.failure) throw answer.failure;
    if (answer) return answer.value as AnswerTo<R>;
    this.willRead(read);
    throw UNREAD;
  }

  /** Has a read sent together with the next one that is still to be made. */
  willRead(read: Read): void {
    const key = readKey(read);
    if (!this.#observations.has(key)) this.reads.set(key, read);
  }

  get records(): LedgerRecord[] {
    return [...this.#records.values()];
  }

  get applied(): RecordIn<"applied"> | undefined {
    return this.inState("applied")[0];
  }

  /** The applied record's value, once the Secret is known to hold it. A record that takes its place does not inherit it. */
  get publishedValue(): string | undefined {
    const { applied } = this;
    const published = this.#published;
    return applied && published && recordKey(applied) === recordKey(published.record)
      ? published.value
      : undefined;
  }

  /** Notes what the Secret holds for the applied record. */
  publish(record: RecordIn<"applied">, value: string | undefined): void {
    this.#published = value === undefined ? undefined : { record, value };
  }

  inState<S extends State>(...states: S[]): RecordIn<S>[] {
    return this.records.filter((record): record is RecordIn<S> => states.includes(record.state as S));
  }

  withID(id: string): LedgerRecord | undefined {
    return this.records.find((record) => record.id === id);
  }

  /** The present form of a record, unless it has been dropped. */
  latest(record: LedgerRecord): LedgerRecord | undefined {
    return this.#records.get(recordKey(record));
  }

  /** The record as the request showed it. */
  stored(record: LedgerRecord): LedgerRecord | undefined {
    return this.input.stored.records.find((each) => recordKey(each) === recordKey(record));
  }

  add<R extends LedgerRecord>(record: R): R {
    this.#records.set(recordKey(record), record);
    return record;
  }

  /** Changes fields, and never the state. */
  update<R extends LedgerRecord>(record: R, change: Change<R>): R {
    const latest = this.latest(record);
    return latest ? this.add({ ...(latest as R), ...change }) : record;
  }

  transition<T extends Transition>(record: Before<T>, name: T, change?: Change<After<T>>): After<T> {
    return this.add(transition((this.latest(record) ?? record) as Before<T>, name, change));
  }

  /** With `event`, the log says what became of the record. */
  drop(record: LedgerRecord, event?: LedgerEvent["type"]): void {
    this.#records.delete(recordKey(record));
    if (event) this.log(event, record);
  }

  requeueIn(ms: number): void {
    this.#requeueAfterMs = Math.min(this.#requeueAfterMs ?? Infinity, ms);
  }

  describe(record: LedgerRecord): string {
    return describeRecord(this.input.rules.noun, record);
  }

  log(type: LedgerEvent["type"], record: LedgerRecord, words: string = type): void {
    this.events.push({ type, message: `${words} ${this.describe(record)}` });
  }
}
