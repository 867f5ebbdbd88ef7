// Drives the pure planner through one hook call, with Coder's answers given as a function. No Coder, cluster or clock.
import assert from "node:assert/strict";
import { CoderError } from "../../src/coder/errors.ts";
import { Marks } from "../../src/ledger/marks.ts";
import { plan } from "../../src/ledger/plan.ts";
import { readKey } from "../../src/ledger/steps.ts";

export const NOW = Date.parse("2026-01-01T12:00:00Z");
export const OWNER = "owner";
export const marks = new Marks(["a mark key"]);
export const secondsAgo = (seconds) => new Date(NOW - seconds * 1000).toISOString().replace(".000", "");

export const PLACE = {
  controlPlaneRefName: "main",
  controlPlaneUID: "plane",
  coderURL: "https://coder.test",
  deploymentID: "deployment",
};

/** The three ways in which Coder treats a resource. */
export const KEY = {
  noun: "key",
  deletesByName: true,
  showsUse: true,
  markName: (name, mark) => `${name}-${mark}`,
};
export const PROXY = { noun: "proxy", reissues: true };
export const PROVIDER = { noun: "provider" };

export const markOf = (attempt) => marks.mark(marks.fingerprint, OWNER, attempt);

export function record(state, fields = {}) {
  const identity = ["intended", "abandoned"].includes(state) ? {} : { id: "ours" };
  const where = { ...PLACE, organizationID: "org", name: "it" };
  return {
    state,
    ownerUID: OWNER,
    attempt: 1,
    ...where,
    intendedAt: secondsAgo(600),
    ...identity,
    ...fields,
  };
}

export const observed = (id, fields = {}) => ({
  id,
  name: "it",
  organizationID: "org",
  remote: {},
  ...fields,
});

export function secretHolding(value, { ownerUID, attempt, coderURL }) {
  const annotations = { "coder.com/owner-uid": ownerUID, "coder.com/attempt": String(attempt) };
  return { metadata: { name: "secret", annotations }, data: { key: btoa(value), "key-url": btoa(coderURL) } };
}

export const failure = (kind, fields = {}) =>
  new CoderError({ kind, detail: "answered", message: kind, ...fields });
export const noAnswer = () => failure("unknown", { detail: "timeout", mayHaveLanded: true });

export function inputOf({ records = [], attempts = records.at(-1)?.attempt ?? 0, ...rest }) {
  const stored = { attempts, records };
  return { stored, rules: PROVIDER, ownerUID: OWNER, marks, now: NOW, placeFor: () => PLACE, ...rest };
}

function deepFreeze(value) {
  if (typeof value !== "object" || value === null || Object.isFrozen(value)) return value;
  Object.freeze(value);
  for (const inner of Object.values(value)) deepFreeze(inner);
  return value;
}

/** Plans twice from frozen arguments, so that every test also shows the planner to be pure. */
function planPurely(input, progress, task, observations) {
  const copy = new Map(observations);
  deepFreeze([input, progress, task, ...observations.values()]);
  const first = plan(input, progress, task, copy, NOW);
  assert.deepEqual(plan(input, progress, task, copy, NOW), first, "the same arguments give the same plan");
  assert.deepEqual(copy, observations, "the answers are unchanged");
  return first;
}

/**
 * `ask` answers a read or a write, with a value or an Error. `rounds` holds the reads that went out together, and
 * `tasks` each finished plan with the ledger before and after it, and the answers that it had.
 */
export function runCall(input, ask) {
  let progress = { ledger: input.stored, outcome: { state: "idle" } };
  const call = { rounds: [], writes: [], events: [], tasks: [] };
  function answerTo(question) {
    const answer = ask(question);
    return answer instanceof Error ? { failure: answer } : { value: answer };
  }

  function runTask(task) {
    const observations = new Map();
    const answers = [];
    let planned;
    while ((planned = planPurely(input, progress, task, observations)).reads) {
      assert.ok(planned.reads.length > 0, "a plan that is not done asks something");
      call.rounds.push(planned.reads);
      for (const read of planned.reads) {
        assert.ok(!observations.has(readKey(read)), "no task asks the same twice");
        const answer = answerTo(read);
        observations.set(readKey(read), answer);
        answers.push({ ...read, ...answer });
      }
    }
    call.tasks.push({ task, answers, before: progress.ledger, after: planned.progress.ledger });
    call.events.push(...planned.events);
    progress = planned.progress;
    for (const step of planned.next.flat()) {
      const isWrite = ["create", "reissue", "delete"].includes(step.type);
      if (isWrite) call.writes.push(step);
      runTask(isWrite ? { type: "recordWrite", write: step, answer: answerTo(step) } : step);
    }
  }

  runTask({ type: "start" });
  return { ...call, ...progress };
}
