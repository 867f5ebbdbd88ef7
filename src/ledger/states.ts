// The states of a record, the fields that each state has, and the only ways from one state to another.
//
//   intended ─▶ unpublished ─▶ applied ─▶ replaced ─▶ retired ─▶ (dropped)
//      └─▶ abandoned ─▶ (dropped)
import type { StoredRecord } from "./record.ts";

export type State = StoredRecord["state"];

const IDENTIFIED = ["id", "valueHash", "unconfirmed"] as const;

/** A field that is listed here exists only in the states that list it. Every other field exists in all states. */
const FIELDS = {
  /** We are about to create it, or may have. Its ID is not known. */
  intended: [],
  /** It is no longer wanted, but its create may have landed, or still may. */
  abandoned: ["abandonedAt", "foreignID", "legacyLabel"],
  /** It exists, and no request has shown its secret value in the Secret yet. */
  unpublished: [...IDENTIFIED, "reissue"],
  /** It is the one in use. */
  applied: [...IDENTIFIED, "lostAt", "drainUntil"],
  /** It is no longer wanted, but pods may still use it. */
  replaced: [...IDENTIFIED, "neverApplied", "holdsName", "retainable", "drainUntil"],
  /** Nothing uses it, and it is to be deleted. */
  retired: [...IDENTIFIED, "neverApplied"],
} as const satisfies Record<State, readonly (keyof StoredRecord)[]>;

export const TRANSITIONS = {
  /** Coder has shown us the ID of what we created. */
  identify: { from: ["intended", "abandoned"], to: "unpublished" },
  /** The spec no longer asks for it, or someone else has its name. */
  abandon: { from: ["intended"], to: "abandoned" },
  /** A request shows its ID in status, and its value in the Secret. */
  apply: { from: ["unpublished"], to: "applied" },
  /** Its value is lost, and Coder can issue another under the same ID. */
  reissue: { from: ["applied"], to: "unpublished" },
  /** Another has taken its place, or its owner is being deleted. */
  replace: { from: ["unpublished", "applied", "replaced"], to: "replaced" },
  /** No pod can need it any more. */
  retire: { from: ["unpublished", "applied", "replaced"], to: "retired" },
  /** It will stay in Coder after its owner, who waits for the pods meanwhile. */
  retain: { from: ["unpublished", "applied", "replaced"], to: "applied" },
  /** Its ID is gone from Coder, but a repeat of its create may have made another. */
  loseID: { from: ["applied", "retired"], to: "abandoned" },
} as const satisfies Record<string, { from: readonly State[]; to: State }>;

export type Transition = keyof typeof TRANSITIONS;

type FieldOf<S extends State> = (typeof FIELDS)[S][number];

export type RecordIn<S extends State> = S extends State
  ? Omit<StoredRecord, "state" | FieldOf<State>> & { state: S } & Pick<StoredRecord, FieldOf<S>> & {
        [Other in Exclude<FieldOf<State>, FieldOf<S>>]?: undefined;
      } & ("id" extends FieldOf<S> ? { id: string } : unknown)
  : never;

export type LedgerRecord = RecordIn<State>;
export type Intent = RecordIn<"intended" | "abandoned">;
export type Identified = Exclude<LedgerRecord, Intent>;
export type Before<T extends Transition> = RecordIn<(typeof TRANSITIONS)[T]["from"][number]>;
export type After<T extends Transition> = RecordIn<(typeof TRANSITIONS)[T]["to"]>;
export type Change<R> = Partial<Omit<R, "state">>;

const STATE_FIELDS = new Set<string>(Object.values(FIELDS).flat());

/** The record in its next state, without the fields that this state does not have. */
export function transition<T extends Transition>(
  record: Before<T>,
  name: T,
  change?: Change<After<T>>,
): After<T> {
  const { from, to }: { from: readonly State[]; to: State } = TRANSITIONS[name];
  if (!from.includes(record.state)) throw new Error(`A record that is ${record.state} cannot ${name}`);
  const kept: readonly string[] = FIELDS[to];
  const fields = Object.entries({ ...record, ...change, state: to });
  return Object.fromEntries(
    fields.filter(([key]) => !STATE_FIELDS.has(key) || kept.includes(key)),
  ) as After<T>;
}

/** Nothing may be changed or deleted without an ID, so a stored record that lacks one counts as abandoned. */
export function fromStored(record: StoredRecord): LedgerRecord {
  return (
    record.id || record.state === "intended" ? record : { ...record, state: "abandoned" }
  ) as LedgerRecord;
}
