// What the planner asks the executor to do.
import type { Failure } from "./failure.ts";
import type { Observed, Place } from "./input.ts";
import type { Identified, LedgerRecord, RecordIn } from "./states.ts";

/**
 * For each kind of read: what it needs besides a place, and what it gives. With `again`, the request must start after
 * every read that has been answered so far.
 */
interface Reads {
  list: [{ organization: string | undefined; again?: true }, Observed[]];
  /** Looks an organization up, and lists what is in it. */
  survey: [{ organizationName: string | undefined; organizationID: string | undefined }, Survey];
  /** Whether the token may see all of that list. If it may not, a missing entry proves nothing. */
  seesAll: [{ organization: string | undefined }, boolean];
  deploymentID: [{ again?: true }, string];
  /** The resource that a secret value belongs to, or undefined if Coder says that none does. */
  identify: [{ value: string; again?: true }, Observed | undefined];
  /** Whether anything is connected with the resource. */
  inUse: [ResourceRef, boolean];
  /** Whether anything that is connected with it is in the middle of a job. */
  isBusy: [ResourceRef, boolean];
}

export interface ResourceRef {
  id: string;
  /** Its ID, or in a record from before a take-over its name. */
  organization: string | undefined;
}

export interface Survey {
  organizationID?: string;
  listed: Observed[];
}

export type Read = { [T in keyof Reads]: { type: T; place: Place } & Reads[T][0] }[keyof Reads];
export type AnswerTo<R extends Read> = Reads[R["type"]][1];
export type Answer<T = unknown> = { value: T; failure?: undefined } | { value?: undefined; failure: Failure };

/** Coder's answers so far, by `readKey`. */
export type Observations = ReadonlyMap<string, Answer>;

export function readKey({ place, ...question }: Read): string {
  return JSON.stringify([place.controlPlaneUID, place.controlPlaneRefName, place.coderURL, question]);
}

/** `name` and `displayName` hold the mark. */
export interface Create {
  type: "create";
  place: Place;
  record: RecordIn<"intended">;
  name: string;
  displayName: string;
  /** The name was seen to be free in this very call. */
  wasFree: boolean;
}

export interface Reissue {
  type: "reissue";
  place: Place;
  record: RecordIn<"unpublished">;
  observed: Observed;
}

export interface Delete {
  type: "delete";
  place: Place;
  record: RecordIn<"retired">;
  /** As Coder has it now. */
  name: string;
  retryMs: number;
}

export type Write = Create | Reissue | Delete;

/** What Coder gave back for a write: the resource, its secret value, both or neither. */
export interface Written {
  observed?: Observed;
  value?: string;
}

export type Task =
  | { type: "start" }
  /** Takes one step towards the desired resource. */
  | { type: "ensure" }
  /** Takes one unwanted record a step towards its end. With `place`, that Coder is used in place of its own. */
  | { type: "cleanUp"; record: LedgerRecord; retryMs: number; place?: Place }
  | { type: "recordWrite"; write: Write; answer: Answer<Written> };

export type Step = Task | Write;

/** A secret value that Coder has just issued. It exists only in this call, until the response carries it. */
export interface Issued {
  record: RecordIn<"intended"> | Identified;
  value: string;
}
