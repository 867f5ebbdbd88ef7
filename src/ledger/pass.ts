import type { Secret } from "../kube/objects.ts";
import type { Adapter, LedgerEvent, Route, Users } from "./adapter.ts";
import type { Marks } from "./marks.ts";
import { describeRecord, type Ledger, type LedgerRecord, type Problem, recordKey } from "./record.ts";

/** Everything that one hook call gives the ledger. */
export interface Scene<Client, Remote> {
  ownerUID: string;
  annotations: Record<string, string> | undefined;
  adapter: Adapter<Client, Remote>;
  marks: Marks;
  /** When the call began. */
  now: number;
  clock: { now(): number };
  record(event: LedgerEvent): void;
  /** Makes the next read of Coder a new one, even if this call has made it before. */
  forgetReads(): void;
  /** The one Coder and token that may be used for a record, or why there is none. */
  routeFor(record: LedgerRecord): Route<Client> | Problem;
  /** For kinds with a secret value: the observed child Secret of that name. */
  secret?(name: string): Secret | undefined;
  users?: Users;
  /** For kinds that import: the IDs that CoderCleanup is to delete. */
  leftoverIDs?: readonly (string | undefined)[];
}

/** A secret value that Coder has just issued. It exists only in this call, until the response carries it. */
export interface Issued {
  record: LedgerRecord;
  value: string;
}

/** The ledger on its way from one request to its response. */
export class Pass<Client, Remote> {
  readonly scene: Scene<Client, Remote>;
  /** Where the spec wants its thing, if that has passed its checks. */
  readonly targetURL: string | undefined;
  attempts: number;
  budgetFullAt: string | undefined;
  issued: Issued | undefined;
  recheckMs: number | undefined;
  /** The applied record's value, once the Secret is known to hold it. */
  heldValue: string | undefined;
  readonly #shown: ReadonlyMap<string, LedgerRecord>;
  readonly #records: Map<string, LedgerRecord>;

  constructor(observed: Ledger, scene: Scene<Client, Remote>, targetURL?: string) {
    this.scene = scene;
    this.targetURL = targetURL;
    this.attempts = observed.attempts;
    this.budgetFullAt = observed.budgetFullAt;
    this.#records = new Map(observed.records.map((record) => [recordKey(record), record]));
    this.#shown = new Map(this.#records);
  }

  get records(): LedgerRecord[] {
    return [...this.#records.values()];
  }

  get ledger(): Ledger {
    const records = this.records.sort((a, b) => a.attempt - b.attempt);
    return { attempts: this.attempts, budgetFullAt: this.budgetFullAt, records };
  }

  inState(...states: LedgerRecord["state"][]): LedgerRecord[] {
    return this.records.filter((record) => states.includes(record.state));
  }

  withID(id: string): LedgerRecord | undefined {
    return this.records.find((record) => record.id === id);
  }

  /** The record as the request showed it. Only that has been stored, so only that can justify a write. */
  shown(record: LedgerRecord): LedgerRecord | undefined {
    return this.#shown.get(recordKey(record));
  }

  get shownRecords(): LedgerRecord[] {
    return [...this.#shown.values()];
  }

  add(record: LedgerRecord): LedgerRecord {
    this.#records.set(recordKey(record), record);
    return record;
  }

  /** Applies to the latest form of the record, since two branches of a pass run side by side. */
  update(record: LedgerRecord, change: Partial<LedgerRecord>): LedgerRecord {
    const latest = this.#records.get(recordKey(record));
    return latest ? this.add({ ...latest, ...change }) : record;
  }

  drop(record: LedgerRecord): void {
    this.#records.delete(recordKey(record));
  }

  recheckIn(ms: number): void {
    this.recheckMs = Math.min(this.recheckMs ?? Infinity, ms);
  }

  describe(record: LedgerRecord): string {
    return describeRecord(this.scene.adapter.noun, record);
  }

  tell(type: LedgerEvent["type"], record: LedgerRecord): void {
    this.scene.record({ type, message: `${type} ${this.describe(record)}` });
  }
}

export function isRoute<Client>(route: Route<Client> | Problem): route is Route<Client> {
  return "coder" in route;
}
