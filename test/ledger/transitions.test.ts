import { describe, expect, test } from "vitest";
import { recordFields } from "../../src/ledger/record.ts";
import { fromStored, transition, TRANSITIONS } from "../../src/ledger/states.ts";
import { FIELDS_OF, STATE_FIELDS, STATES } from "./state-fields.ts";

const KNOWN = "id valueHash unconfirmed";

/** The state that each transition leads to, and for each state that allows it, the fields of that state that survive. */
const ALLOWED = {
  identify: ["unpublished", { intended: "", abandoned: "" }],
  abandon: ["abandoned", { intended: "" }],
  apply: ["applied", { unpublished: KNOWN }],
  reissue: ["unpublished", { applied: KNOWN }],
  replace: [
    "replaced",
    {
      unpublished: KNOWN,
      applied: `${KNOWN} drainUntil`,
      replaced: `${KNOWN} neverApplied holdsName retainable drainUntil`,
    },
  ],
  retire: ["retired", { unpublished: KNOWN, applied: KNOWN, replaced: `${KNOWN} neverApplied` }],
  retain: [
    "applied",
    { unpublished: KNOWN, applied: `${KNOWN} lostAt drainUntil`, replaced: `${KNOWN} drainUntil` },
  ],
  loseID: ["abandoned", { applied: "", retired: "" }],
};

/** Every stored field that belongs to no state in particular. */
const COMMON = Object.fromEntries(
  Object.keys(recordFields).flatMap((field) => (field in STATE_FIELDS ? [] : [[field, `the ${field}`]])),
);
const fullRecord = (state) => Object.freeze({ ...COMMON, ...FIELDS_OF[state], state });

test("the table here has every transition and every state", () => {
  expect(Object.keys(TRANSITIONS).sort()).toEqual(Object.keys(ALLOWED).sort());
  expect(new Set(Object.values(TRANSITIONS).flatMap(({ from, to }) => [...from, to]))).toEqual(
    new Set(STATES),
  );
});

describe.each(Object.entries(ALLOWED))("%s", (name, [to, survivors]) => {
  test.each(Object.entries(survivors))(`takes a record from %s to ${to}, and keeps [%s]`, (from, fields) => {
    const kept = (fields.match(/\w+/g) ?? []).map((field) => [field, STATE_FIELDS[field]]);
    expect(transition(fullRecord(from), name)).toStrictEqual({
      ...COMMON,
      ...Object.fromEntries(kept),
      state: to,
    });
  });

  test.each(STATES.filter((state) => !(state in survivors)))("is refused from %s", (from) => {
    expect(() => transition(fullRecord(from), name)).toThrow(`A record that is ${from} cannot ${name}`);
  });

  test(`takes from a change only the fields that ${to} has`, () => {
    const [from] = Object.keys(survivors);
    const change = { ...STATE_FIELDS, name: "new", state: from };
    expect(transition(fullRecord(from), name, change)).toStrictEqual({ ...fullRecord(to), name: "new" });
  });
});

test.each(STATES)(
  "a stored record that is %s opens as it is, and without an ID it is only an intent",
  (state) => {
    expect(fromStored(fullRecord(state))).toStrictEqual(fullRecord(state));
    expect(fromStored({ ...COMMON, state }).state).toBe(state === "intended" ? "intended" : "abandoned");
  },
);
