// What holds of every plan, over seeded random ledgers, modes and answers. `runCall` itself checks that each is pure.
import { beforeAll, expect, test } from "vitest";
import { markScope } from "../../src/ledger/record.ts";
import { marks, NOW, OWNER } from "./planner.ts";
import { randomCall } from "./random-calls.ts";
import { FIELDS_OF, STATE_FIELDS } from "./state-fields.ts";

const SEEDS = 5000;
let calls;

beforeAll(() => {
  calls = Array.from({ length: SEEDS }, (_, seed) => {
    try {
      return randomCall(seed);
    } catch (cause) {
      throw new Error(`Seed ${seed} could not be planned`, { cause });
    }
  });
}, 120_000);

/** Judges each case that `casesOf` finds in a call. Too few cases fail too, since they would prove nothing. */
function property(title, casesOf, holds) {
  test(title, () => {
    const cases = calls.flatMap((call) => casesOf(call).map((each) => [each, call]));
    const failingSeeds = cases.filter(([each, call]) => !holds(each, call)).map(([, { seed }]) => seed);
    expect(failingSeeds.slice(0, 5)).toEqual([]);
    expect(cases.length).toBeGreaterThan(15);
  });
}

const writesOf = (type) => (call) => call.writes.filter((write) => write.type === type);
const storedAs = ({ ownerUID, attempt }, { input }) =>
  input.stored.records.find((each) => each.ownerUID === ownerUID && each.attempt === attempt);
const isAdopted = (input) => "coder.com/adopt-records" in input.annotations;

property("no create is sent unless the stored ledger shows its intent", writesOf("create"), (write, call) => {
  const stored = storedAs(write.record, call);
  return (
    stored?.state === "intended" &&
    write.name.startsWith(stored.name) &&
    stored.coderURL === write.place.coderURL
  );
});

property(
  "no call sends two creates",
  writesOf("create"),
  (_write, call) => writesOf("create")(call).length === 1,
);

property(
  "no reissue is sent unless the stored ledger asks it for that ID",
  writesOf("reissue"),
  (write, call) => {
    const stored = storedAs(write.record, call);
    return stored?.reissue === true && stored.id === write.observed.id;
  },
);

property(
  "no delete is sent unless the stored ledger shows that ID as retired",
  writesOf("delete"),
  (write, call) => {
    const stored = storedAs(write.record, call);
    return stored?.state === "retired" && stored.id === write.record.id;
  },
);

property(
  "a delete goes to the stored URL, or to one that has just listed the ID",
  writesOf("delete"),
  ({ record, place }, call) => {
    const listedThere = call.tasks
      .flatMap(({ answers }) => answers.filter((each) => each.place.coderURL === place.coderURL))
      .flatMap(({ type, value }) => (type === "list" ? value : value?.listed) ?? []);
    return (
      storedAs(record, call).coderURL === place.coderURL || listedThere.some(({ id }) => id === record.id)
    );
  },
);

property(
  "nothing is written for another object's record until its adoption is stored",
  (call) => call.writes,
  (write, call) => storedAs(write.record, call)?.ownerUID === OWNER,
);

property(
  "a delete by name goes to the name that this call saw under the ID",
  (call) => (call.input.rules.deletesByName ? writesOf("delete")(call) : []),
  ({ record, name }, { tasks }) =>
    tasks
      .filter(({ task }) => task.record?.attempt === record.attempt)
      .flatMap(({ answers }) => answers.flatMap(({ type, value }) => (type === "list" && value) || []))
      .some((each) => each.id === record.id && each.name === name),
);

/** The record's own Coder, asked with a token that sees everything, left the ID out of a list that was read after that. */
function provesGone(record, answers) {
  const there = answers.filter(({ place }) => place.coderURL === record.coderURL);
  const last = there.findIndex(({ type, again }) => type === "list" && again);
  const said = (type, value) =>
    there.slice(0, last).some((each) => each.type === type && each.value === value);
  const listed = there[last]?.failure?.kind === "absent" ? [] : there[last]?.value;
  return (
    listed?.every(({ id }) => id !== record.id) &&
    said("seesAll", true) &&
    said("deploymentID", record.deploymentID)
  );
}

/** Why an ID may leave the ledger. */
const GROUNDS = {
  deleted: (record, { task }) =>
    task.write?.type === "delete" && task.write.record.id === record.id && !task.answer.failure,
  gone: (record, { answers }) => provesGone(record, answers),
  forgotten: (record, _step, { annotations }) => annotations["coder.com/forget-records"] === record.id,
  retained: (record, { task }, { mode }) =>
    task.type === "start" &&
    record.state !== "retired" &&
    (mode.retain ||
      mode.podsStay ||
      mode.release?.givenID === record.id ||
      (mode.release?.retain && (record.state !== "replaced" || record.retainable))),
  copied: (record, _step, input) =>
    record.ownerUID !== OWNER &&
    !isAdopted(input) &&
    (input.mode.type === "finalize" || input.mode.release?.urgent),
  expired: ({ expiresAt, intendedAt, state }, _step, { rules }) =>
    Date.parse(expiresAt) <= NOW ||
    (["replaced", "retired"].includes(state) && NOW - Date.parse(intendedAt) > 2 * rules.lifetimeMs),
};

const droppedIDs = ({ tasks, input }) =>
  tasks.flatMap((step) =>
    step.before.records
      .filter(({ id }) => id && !step.after.records.some((each) => each.id === id))
      .map((record) => Object.keys(GROUNDS).find((name) => GROUNDS[name](record, step, input))),
  );

property(
  "no ID is dropped without a delete, a complete list, or the say of a person or a policy",
  droppedIDs,
  (ground) => ground !== undefined,
);

test("the random calls drop IDs on every one of those grounds", () => {
  expect(new Set(calls.flatMap(droppedIDs))).toEqual(new Set(Object.keys(GROUNDS)));
});

property(
  "attempts only rise, and a new record takes a number that was never used",
  (call) => call.tasks,
  ({ before, after }) => {
    const numbers = after.records.map(({ attempt }) => attempt);
    const isFit = (number) =>
      number <= after.attempts &&
      (number > before.attempts || before.records.some(({ attempt }) => attempt === number));
    return (
      after.attempts >= before.attempts && numbers.every(isFit) && new Set(numbers).size === numbers.length
    );
  },
);

property(
  "a pause asks Coder nothing",
  (call) => (call.input.mode.type === "pause" ? [call] : []),
  ({ rounds, writes }) => rounds.length + writes.length === 0,
);

property(
  "a deletion creates and reissues nothing",
  (call) => (call.input.mode.type === "finalize" ? [call] : []),
  ({ writes }) => writes.every(({ type }) => type === "delete"),
);

property(
  "each record has only its state's fields, and an ID exactly if its state has one",
  (call) => call.tasks.flatMap(({ after }) => after.records),
  (record) => {
    const allowed = FIELDS_OF[record.state];
    const strays = Object.keys(STATE_FIELDS).filter(
      (field) => record[field] !== undefined && !(field in allowed),
    );
    return strays.length === 0 && "id" in allowed === (record.id !== undefined);
  },
);

property(
  "at most one record is applied, and at most one is intended",
  (call) => call.tasks,
  ({ after }) =>
    ["applied", "intended"].every(
      (state) => after.records.filter((each) => each.state === state).length <= 1,
    ),
);

property(
  "no secret value gets into the ledger, the outcome or the log",
  (call) => (call.published ? [call] : []),
  ({ ledger, outcome, events }) => !JSON.stringify([ledger, outcome, events]).includes("value-"),
);

property(
  "a value counts as published only for the record that has its hash",
  (call) => (call.published ? [call.published] : []),
  ({ record, value }) => marks.matches(record.valueHash, markScope(record), value),
);
