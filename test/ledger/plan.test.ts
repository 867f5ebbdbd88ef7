// One hook call in each row: the stored ledger and Coder's answers go in; records, reads and writes come out.
import { describe, expect, test } from "vitest";
import { plan } from "../../src/ledger/plan.ts";
import {
  failure,
  inputOf,
  KEY,
  markOf,
  marks,
  noAnswer,
  NOW,
  observed,
  OWNER,
  PLACE,
  PROXY,
  record,
  runCall,
  secondsAgo,
  secretHolding,
} from "./planner.ts";

const sync = (desired = {}) => ({
  type: "sync",
  desired: { place: PLACE, name: "it", marked: true, ...desired },
});
const finalize = (options = {}) => ({ type: "finalize", since: NOW, ...options });
const CLEAN_UP = { type: "sync" };

const MARKED = { markKey: marks.fingerprint };
const LABEL = `coder-k8s:${markOf(1)}`;
const ours = observed("ours", { displayName: LABEL });
const theirs = observed("theirs", { displayName: "Theirs" });
const intent = record("intended", MARKED);
const applied = record("applied", MARKED);
const retired = record("retired", MARKED);
const TIMED_OUT = { reason: "CoderFailed", message: "unknown" };

const secretRef = { name: "secret", key: "key" };
const withValue = (value) => ({ secretRef, valueHash: marks.hash(OWNER, value) });
/** A key with exactly the spec's name, whose value is kept in a Secret. */
const exactKey = (secret?) => ({
  rules: KEY,
  mode: sync({ marked: false, secretRef }),
  secret: () => secret,
});
const keyIntent = record("intended", { secretRef });
const appliedKey = record("applied", withValue("value"));

const pods = (fields = {}) => ({
  rolledOutTo: () => true,
  rolloutUnderWay: false,
  stopped: false,
  graceSeconds: 60,
  ...fields,
});
const successor = record("applied", { attempt: 2, id: "next", ...withValue("next") });
const draining = (fields = {}) => ({
  ...exactKey(secretHolding("next", successor)),
  mode: CLEAN_UP,
  records: [record("replaced", fields), successor],
  consumers: pods(),
});

const PROOF = "list, deploymentID again+seesAll, list again";

/** Reads that go out together are joined by a plus sign. */
function summarize({ ledger, rounds, writes, outcome, events }) {
  const nameOf = ({ type, again }) => (again ? `${type} again` : type);
  return {
    records: ledger.records.map(({ state, id }) => (id ? `${state} ${id}` : state)).join(", "),
    reads: rounds.map((reads) => reads.map(nameOf).sort().join("+")).join(", "),
    writes: writes.map(({ type, name, record: { id } }) => `${type} ${name ?? id}`).join(", "),
    outcome: outcome.problem?.reason ?? outcome.step ?? outcome.state,
    events: events.map(({ type }) => type).join(", "),
  };
}

/** Each row: a title, the input, Coder's answers by the type of question, the summary, and further facts. */
function table(title, rows) {
  describe(title, () => {
    test.each(rows.map(([name, ...rest]) => [name, rest]))(
      "%s",
      (_name, [input, given, expected, facts = {}]) => {
        const { list = [] } = given;
        const healthy = { list, survey: { organizationID: "org", listed: list }, seesAll: true, delete: {} };
        const answers = { ...healthy, deploymentID: PLACE.deploymentID, ...given };
        const call = runCall(inputOf({ mode: sync(), ...input }), ({ type, again }) => {
          if (type === "list" && again && "again" in answers) return answers.again;
          expect(answers).toHaveProperty(type);
          return typeof answers[type] === "function" ? answers[type]() : answers[type];
        });
        expect(summarize(call)).toEqual({
          records: "",
          reads: "",
          writes: "",
          outcome: "idle",
          events: "",
          ...expected,
        });
        expect({ ...call, first: call.ledger.records[0] }).toMatchObject(facts);
      },
    );
  });
}

const inTurn =
  (...answers) =>
  () =>
    answers.shift();

table("a create", [
  [
    "is first written down, and not sent",
    {},
    {},
    { records: "intended", reads: "survey", outcome: "creating" },
    { first: { attempt: 1, ...PLACE, organizationID: "org", ...MARKED }, ledger: { attempts: 1 } },
  ],
  [
    "is sent under its mark once the intent is stored",
    { records: [intent] },
    { create: { observed: ours } },
    {
      records: "unpublished ours",
      reads: "deploymentID+list",
      writes: "create it",
      outcome: "publishing",
      events: "created",
    },
    { writes: [{ displayName: LABEL }], first: { unconfirmed: true } },
  ],
  [
    "of a key with a marked name needs no look first, and learns its ID from its value",
    { ...exactKey(), mode: sync({ secretRef }), records: [{ ...keyIntent, ...MARKED }] },
    { create: { value: "value" }, identify: observed("ours", { name: `it-${markOf(1)}` }) },
    {
      records: "unpublished ours",
      reads: "deploymentID, identify",
      writes: `create it-${markOf(1)}`,
      outcome: "publishing",
      events: "created",
    },
    { issued: { value: "value" }, first: { requestedName: "it", ...withValue("value") } },
  ],
  [
    "is not sent to another database",
    { records: [intent] },
    { deploymentID: "other" },
    { records: "intended", reads: "deploymentID+list", outcome: "ControlPlaneChanged" },
  ],
  [
    "is not written down while the list fails",
    {},
    { survey: failure("forbidden") },
    { reads: "survey", outcome: "Forbidden" },
  ],
  [
    "is given up, and another written down, when the spec changes",
    { records: [intent], mode: sync({ name: "other" }) },
    {},
    { records: "abandoned, intended", reads: "survey", outcome: "creating" },
    { ledger: { attempts: 2 } },
  ],
  [
    "is applied once the request shows its value in the Secret",
    { ...exactKey(secretHolding("value", appliedKey)), records: [{ ...appliedKey, state: "unpublished" }] },
    { list: [ours] },
    { records: "applied ours", reads: "list", outcome: "current" },
    { published: { value: "value" } },
  ],
  [
    "is not followed by another while its value may still reach the Secret",
    { ...exactKey(), records: [{ ...appliedKey, state: "unpublished" }] },
    {},
    { records: "unpublished ours", outcome: "publishing" },
  ],
]);

const unanswered = (seconds) => ({ unanswered: secondsAgo(seconds), problem: TIMED_OUT });

table("a lost answer", [
  [
    "is noted in the intent",
    { records: [intent] },
    { create: noAnswer() },
    { records: "intended", reads: "deploymentID+list", writes: "create it", outcome: "CoderFailed" },
    { first: unanswered(0) },
  ],
  [
    "holds the next create back while it may still land",
    { records: [{ ...intent, ...unanswered(34) }] },
    {},
    { records: "intended", reads: "deploymentID+list", outcome: "CoderFailed" },
  ],
  [
    "is followed by the same create after 35 s",
    { records: [{ ...intent, ...unanswered(35) }] },
    { create: { observed: ours } },
    {
      records: "unpublished ours",
      reads: "deploymentID+list",
      writes: "create it",
      outcome: "publishing",
      events: "created",
    },
    { ledger: { attempts: 1 } },
  ],
  [
    "is made good by the mark",
    { records: [{ ...intent, ...unanswered(5) }] },
    { list: [ours] },
    { records: "unpublished ours", reads: "deploymentID+list", outcome: "publishing", events: "created" },
  ],
  [
    "is made good by the Secret that holds the value",
    { ...exactKey(secretHolding("value", keyIntent)), records: [keyIntent] },
    { identify: ours },
    { records: "unpublished ours", reads: "identify", outcome: "publishing" },
  ],
  [
    "is not made good by the name alone",
    { ...exactKey(), records: [{ ...keyIntent, ...unanswered(40) }] },
    { list: [ours], inUse: false },
    { records: "intended", reads: "deploymentID+list, inUse, survey", outcome: "NameInUse" },
    { outcome: { problem: { message: expect.stringContaining("It may be ours") } } },
  ],
  [
    "of an abandoned intent is claimed by its mark",
    { mode: CLEAN_UP, records: [record("abandoned", MARKED)] },
    { list: [ours] },
    { records: "unpublished ours", reads: "list", events: "created" },
  ],
  [
    "of an abandoned intent is waited for",
    { mode: CLEAN_UP, records: [record("abandoned", { abandonedAt: secondsAgo(34) })] },
    {},
    { records: "abandoned", reads: "list" },
    { requeueAfterMs: 1000 },
  ],
  [
    "of an abandoned intent is ruled out by a complete list",
    { mode: CLEAN_UP, records: [record("abandoned", { abandonedAt: secondsAgo(35) })] },
    {},
    { reads: PROOF },
  ],
]);

table("a name in use", [
  [
    "gets no intent",
    {},
    { list: [theirs] },
    { reads: "survey", outcome: "NameInUse" },
    { ledger: { attempts: 0 } },
  ],
  [
    "is in use in any case of letters",
    {},
    { list: [{ ...theirs, name: "IT" }] },
    { reads: "survey", outcome: "NameInUse" },
  ],
  [
    "under another object's mark ends the intent",
    { records: [intent] },
    { list: [{ ...theirs, displayName: "coder-k8s:other" }] },
    { records: "abandoned", reads: "deploymentID+list", outcome: "NameInUse" },
    { first: { foreignID: "theirs" } },
  ],
  [
    "that is taken between the look and the create keeps an intent that has no mark",
    { ...exactKey(), records: [keyIntent] },
    { list: inTurn([], [theirs]), create: failure("conflict"), inUse: false },
    {
      records: "intended",
      reads: "deploymentID+list, list, inUse, survey",
      writes: "create it",
      outcome: "NameInUse",
    },
  ],
  [
    "just after the intent means that the request is stale",
    { records: [{ ...intent, intendedAt: secondsAgo(1) }] },
    { list: [ours] },
    { records: "intended", reads: "deploymentID+list", outcome: "stale-view" },
  ],
  [
    "by our own earlier resource retires that one first",
    { records: [{ ...applied, traits: "a" }], mode: sync({ immutableFields: "b" }) },
    { list: [ours] },
    { records: "retired ours, intended", reads: "survey", outcome: "creating" },
  ],
  [
    "keeps an abandoned intent for a person to judge",
    { mode: CLEAN_UP, records: [record("abandoned")] },
    { list: [theirs] },
    { records: "abandoned", reads: "list, deploymentID" },
    { first: { problem: { reason: "Unverified" } } },
  ],
  [
    "is not put before a person if it is in another database",
    { mode: CLEAN_UP, records: [record("abandoned")] },
    { list: [theirs], deploymentID: "other" },
    { records: "abandoned", reads: "list, deploymentID" },
    { first: { problem: { reason: "ControlPlaneChanged" } } },
  ],
]);

const KEPT = "applied ours";

table("a resource that the list leaves out", [
  [
    "is gone once a complete list does so too",
    { records: [applied] },
    {},
    { records: "intended", reads: `${PROOF}, survey`, outcome: "creating" },
    { first: { attempt: 2 } },
  ],
  [
    "is current if the second list has it",
    { records: [applied] },
    { again: [ours] },
    { records: KEPT, reads: PROOF, outcome: "current" },
  ],
  [
    "is kept if the second list fails",
    { records: [applied] },
    { again: failure("unknown") },
    { records: KEPT, reads: PROOF, outcome: "CoderFailed" },
  ],
  [
    "is kept if the token may not see everything",
    { records: [applied] },
    { seesAll: false },
    { records: KEPT, reads: "list, deploymentID again+seesAll", outcome: "Forbidden" },
  ],
  [
    "is kept if another database answers",
    { records: [applied] },
    { deploymentID: "other" },
    { records: KEPT, reads: "list, deploymentID again+seesAll", outcome: "ControlPlaneChanged" },
  ],
  [
    "is kept if the list comes from another URL",
    {
      records: [applied],
      mode: sync({ place: { ...PLACE, coderURL: "https://copy.test" }, followsDeployment: true }),
    },
    {},
    { records: KEPT, reads: "list", outcome: "ControlPlaneChanged" },
  ],
  [
    "is kept if its value still works",
    { ...exactKey(secretHolding("value", appliedKey)), records: [appliedKey] },
    { identify: ours },
    { records: KEPT, reads: "list, deploymentID again+identify+seesAll, list again", outcome: "CoderFailed" },
  ],
  [
    "is kept by a kind that will not create it again",
    { records: [applied], mode: sync({ forbids: (cause) => cause === "gone" }) },
    {},
    { records: KEPT, reads: PROOF, outcome: "forbidden" },
  ],
  [
    "stays on record without its ID while a repeat of its create may land",
    { records: [{ ...applied, unconfirmed: true, unanswered: secondsAgo(5) }] },
    {},
    { records: "abandoned, intended", reads: `${PROOF}, survey`, outcome: "creating" },
  ],
]);

const lostProxy = { rules: PROXY, mode: sync({ secretRef }), secret: () => undefined };

table("a lost value that Coder can issue again", [
  [
    "is first written down under a new attempt",
    { ...lostProxy, records: [{ ...applied, ...withValue("value") }] },
    { list: [ours] },
    { records: "unpublished ours", reads: "list", outcome: "publishing" },
    { first: { attempt: 2, reissue: true } },
  ],
  [
    "is issued once that is stored",
    { ...lostProxy, records: [record("unpublished", { ...MARKED, secretRef, reissue: true })] },
    { list: [ours], reissue: { value: "new" } },
    {
      records: "unpublished ours",
      reads: "list",
      writes: "reissue ours",
      outcome: "publishing",
      events: "reissued",
    },
    { issued: { value: "new" }, first: withValue("new") },
  ],
]);

const DRAINING = "replaced ours, applied next";
const DRAINED = "retired ours, applied next";

table("a replaced resource", [
  [
    "stays until the rollout is done",
    { ...draining(), consumers: pods({ rolledOutTo: () => false }) },
    {},
    { records: DRAINING },
  ],
  [
    "stays while its successor's value is not in the Secret",
    { ...draining(), secret: () => undefined },
    {},
    { records: DRAINING },
  ],
  [
    "loses an earlier countdown while a live owner has no successor for it",
    { ...draining(), records: [record("replaced", { drainUntil: secondsAgo(5) })] },
    {},
    { records: "replaced ours" },
    { first: { drainUntil: undefined } },
  ],
  [
    "gets the grace period while it is in use",
    draining(),
    { inUse: true },
    { records: DRAINING, reads: "inUse" },
    { first: { drainUntil: secondsAgo(-66) } },
  ],
  [
    "gets the longest grace period that its pods had",
    draining({ graceSeconds: 600 }),
    { inUse: true },
    { records: DRAINING, reads: "inUse" },
    { first: { drainUntil: secondsAgo(-606) } },
  ],
  [
    "stays if Coder cannot say whether it is in use",
    draining(),
    { inUse: failure("unknown") },
    { records: DRAINING, reads: "inUse" },
  ],
  [
    "is retired, but not yet deleted, once nothing uses it",
    draining(),
    { inUse: false },
    { records: DRAINED, reads: "inUse" },
  ],
  [
    "is retired when the grace period is over",
    draining({ drainUntil: secondsAgo(0) }),
    {},
    { records: DRAINED },
  ],
]);

const cleanUp = (each = retired, rest = {}) => ({ mode: CLEAN_UP, records: [each], ...rest });
const DELETED = { writes: "delete it", events: "deleted" };

table("a delete", [
  ["is sent for a stored retirement", cleanUp(), {}, DELETED],
  [
    "by name uses the name that Coder lists for the ID",
    cleanUp(retired, { rules: KEY }),
    { list: [theirs, { ...ours, name: "renamed" }] },
    { ...DELETED, reads: "list", writes: "delete renamed" },
  ],
  [
    "by name is not sent if the name has another ID now",
    cleanUp(retired, { rules: KEY }),
    { list: [theirs] },
    { reads: PROOF },
  ],
  [
    "that fails is tried again in 2 minutes",
    cleanUp(),
    { delete: noAnswer() },
    { records: "retired ours", writes: "delete it" },
    { first: { retryAt: secondsAgo(-120), ...unanswered(0) } },
  ],
  [
    "is not tried before that",
    cleanUp({ ...retired, retryAt: secondsAgo(-1) }),
    {},
    { records: "retired ours" },
    { requeueAfterMs: 1000 },
  ],
  [
    "that finds nothing needs a complete list",
    cleanUp(),
    { delete: failure("absent") },
    { writes: "delete it", reads: PROOF },
  ],
  [
    "that finds nothing, of a listed resource, was forbidden",
    cleanUp(),
    { delete: failure("absent"), list: [ours] },
    { records: "retired ours", writes: "delete it", reads: "list" },
    { first: { problem: { reason: "Forbidden" } } },
  ],
  [
    "is not sent without the record's own control plane",
    cleanUp(retired, { placeFor: () => ({ reason: "NoAccess", message: "gone" }) }),
    {},
    { records: "retired ours" },
    { first: { problem: { reason: "NoAccess" } } },
  ],
  [
    "is first written down when the owner is deleted",
    { mode: finalize(), records: [applied] },
    {},
    { records: "retired ours" },
  ],
  ["follows in the owner's next call", { mode: finalize(), records: [retired] }, {}, DELETED],
  [
    "of the owner waits for its pods",
    { rules: KEY, mode: finalize(), records: [applied], consumers: pods() },
    {},
    { records: "replaced ours" },
  ],
  [
    "waits for the next call when a live owner releases it",
    { mode: { type: "sync", release: {} }, records: [applied] },
    {},
    { records: "retired ours" },
  ],
  [
    "is never sent for a copied status",
    { mode: finalize(), records: [{ ...applied, ownerUID: "original" }] },
    {},
    {},
  ],
  [
    "is never sent for a forgotten record",
    cleanUp(retired, { annotations: { "coder.com/forget-records": "ours" } }),
    {},
    { events: "forgotten" },
  ],
]);

const retaining = (consumers) => ({
  rules: KEY,
  mode: finalize({ retain: true }),
  records: [applied],
  consumers,
});

table("retaining", [
  [
    "drops the record and sends nothing",
    { mode: finalize({ retain: true }), records: [applied] },
    {},
    { events: "retained" },
  ],
  [
    "still deletes earlier resources",
    { mode: finalize({ retain: true }), records: [retired, successor] },
    {},
    { writes: "delete it", events: "retained, deleted" },
    { writes: [{ record: { id: "ours" } }] },
  ],
  [
    "waits for builds",
    retaining(pods({ stopped: true })),
    { inUse: true },
    { records: KEPT, reads: "inUse" },
  ],
  [
    "ends once the builds have",
    retaining(pods({ stopped: true })),
    { inUse: false },
    { reads: "inUse", events: "retained" },
  ],
  [
    "that is chosen late takes back a deletion under way",
    { ...retaining(pods()), records: [record("replaced", { retainable: true })] },
    {},
    { records: KEPT },
  ],
  [
    "covers all that orphaned pods may use",
    { mode: finalize({ podsStay: true }), records: [record("replaced", withValue("value")), successor] },
    {},
    { events: "retained, retained" },
  ],
]);

test("Retain keeps the applied proxy, and not a successor whose token was lost", () => {
  const lost = record("unpublished", { attempt: 2, id: "next", secretRef });
  const secret = secretHolding("value", appliedKey);
  secret.metadata.annotations["coder.com/awaited-attempt"] = `${OWNER}/2`;
  const records = [appliedKey, lost];
  const input = inputOf({ rules: PROXY, mode: finalize({ retain: true }), records, secret: () => secret });
  const { progress } = plan(
    input,
    { ledger: input.stored, outcome: { state: "idle" } },
    { type: "start" },
    new Map(),
    NOW,
  );
  expect(progress.ledger.records.map(({ id, state }) => [id, state])).toEqual([["next", "replaced"]]);
});

const importing = (rest = {}, desired = {}) => ({ mode: sync({ importID: "theirs", ...desired }), ...rest });
const REFUSED = { reads: "survey", outcome: "import-refused" };

table("an import", [
  [
    "records the ID and sends nothing",
    importing(),
    { list: [theirs] },
    {
      records: "unpublished theirs",
      reads: "survey, deploymentID again, list again",
      outcome: "publishing",
      events: "imported",
    },
  ],
  [
    "ends an intent",
    importing({ records: [intent] }),
    { list: [theirs] },
    {
      records: "abandoned, unpublished theirs",
      reads: "survey, deploymentID again, list again",
      outcome: "publishing",
      events: "imported",
    },
  ],
  [
    "is ignored once a resource is applied",
    importing({ records: [applied] }),
    { list: [ours, theirs] },
    { records: KEPT, reads: "list", outcome: "current" },
  ],
  ["is refused for an ID that is not listed", importing(), { list: [ours] }, REFUSED],
  ["is refused for another name", importing(), { list: [{ ...theirs, name: "other" }] }, REFUSED],
  [
    "is refused for another type",
    importing({}, { immutableFields: "a" }),
    { list: [{ ...theirs, immutableFields: "b" }] },
    REFUSED,
  ],
  [
    "is refused for what CoderCleanup is to delete",
    importing({ importHeldUp: { state: "import-refused", message: "CoderCleanup is about to delete it" } }),
    { list: [theirs] },
    REFUSED,
  ],
]);
