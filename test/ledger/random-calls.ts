// Random hook calls. Coder's answers need not agree with each other, since the planner must be safe whatever they say.
import { Random } from "../stand-in/random.ts";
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
  PROVIDER,
  PROXY,
  record,
  runCall,
  secondsAgo,
  secretHolding,
} from "./planner.ts";
import { FIELDS_OF, STATES } from "./state-fields.ts";

const PLACES = [
  { ...PLACE, coderURL: "https://copy.test" },
  { ...PLACE, controlPlaneUID: "other", deploymentID: "other" },
];
const IDS = ["id-1", "id-2", "id-3", "id-4", "theirs"];
const secretRef = { name: "secret", key: "key" };

export function randomCall(seed) {
  const random = new Random(seed);
  const chance = (odds) => random.next() < odds;
  const oneOf = (...options) => options[Math.floor(random.next() * options.length)];
  const sometimes = (odds, fields) => Object.fromEntries(Object.entries(fields).filter(() => chance(odds)));
  const someTime = () => secondsAgo(oneOf(-60, 1, 20, 40, 600));
  const somePlace = () => (chance(0.85) ? PLACE : oneOf(...PLACES));
  const someName = () => (chance(0.85) ? "it" : "other");

  const rules = oneOf(KEY, PROXY, PROVIDER, { noun: "token", markName: KEY.markName, lifetimeMs: 250_000 });
  const hasSecret = rules !== PROVIDER;
  const marked = rules !== KEY || chance(0.5);

  function someRecord(state, attempt) {
    const { id, valueHash, reissue, ...others } = FIELDS_OF[state];
    return record(state, {
      attempt,
      ...somePlace(),
      name: someName(),
      intendedAt: someTime(),
      ...(marked && { markKey: marks.fingerprint }),
      ...(hasSecret && { secretRef }),
      ...(id && { id: `id-${attempt}` }),
      ...(valueHash && hasSecret && { valueHash: marks.hash(OWNER, `value-${attempt}`) }),
      ...(reissue && rules.reissues && chance(0.7) && { reissue, valueHash: undefined }),
      ...sometimes(0.3, others),
      ...(state === "abandoned" && sometimes(0.5, { abandonedAt: someTime() })),
      ...sometimes(0.15, {
        unanswered: someTime(),
        retryAt: someTime(),
        problem: { reason: "CoderFailed", message: "" },
      }),
      ...sometimes(0.03, { ownerUID: "original", expiresAt: someTime(), markKey: "unknown" }),
    });
  }

  // No ledger has two records that are applied, or two that are intended.
  const states = [1, 2, 3].filter(() => chance(0.55)).map(() => oneOf(...STATES, "intended", "unpublished"));
  const records = states
    .filter((state, index) => !["applied", "intended"].includes(state) || states.indexOf(state) === index)
    .map((state, index) => someRecord(state, index + 1));

  const desired = {
    place: somePlace(),
    name: someName(),
    marked,
    ...(hasSecret ? { secretRef } : sometimes(0.2, { importID: oneOf(...IDS) })),
    ...sometimes(0.1, { followsDeployment: true, retains: true, rotation: "now", immutableFields: "b" }),
  };
  const release = sometimes(0.3, {
    waits: true,
    urgent: true,
    givesUp: true,
    retain: true,
    givenID: "id-1",
  });
  const finalize = {
    type: "finalize",
    since: NOW,
    ...sometimes(0.2, { retain: true, podsStay: true, skipsDrain: () => true }),
  };
  const mode = chance(0.6)
    ? { type: "sync", desired }
    : oneOf({ type: "pause" }, { type: "sync" }, { type: "sync", release }, finalize, finalize);

  const holder = oneOf(...records);
  const secret = holder && chance(0.6) ? secretHolding(`value-${holder.attempt}`, holder) : undefined;
  const [rolledOut, paused] = [chance(0.6), chance(0.5)];
  const consumers = {
    rolledOutTo: () => rolledOut,
    pausedFor: () => paused,
    rolloutUnderWay: chance(0.3),
    stopped: chance(0.3),
    graceSeconds: oneOf(0, 60),
  };
  const reachable = chance(0.9) ? somePlace() : { reason: "NoAccess", message: "" };
  const input = inputOf({
    records,
    rules,
    mode,
    placeFor: () => reachable,
    annotations: sometimes(0.1, {
      "coder.com/forget-records": oneOf(...IDS),
      "coder.com/adopt-records": "original",
    }),
    ...(hasSecret && { secret: () => secret, consumers }),
  });

  function someResource(id = oneOf(...IDS)) {
    const mark = markOf(oneOf(1, 2, 3));
    const marking = rules.markName ? { name: `it-${mark}` } : { displayName: `coder-k8s:${mark}` };
    return observed(id, { name: someName(), ...sometimes(0.5, marking) });
  }
  const fullness = oneOf(0, 0.3, 0.9);
  const someList = () => IDS.filter(() => chance(fullness)).map((id) => someResource(id));
  const answers = {
    list: someList,
    survey: () => ({ organizationID: "org", listed: someList() }),
    seesAll: () => chance(0.8),
    deploymentID: ({ place }) => (chance(0.9) ? place.deploymentID : "moved"),
    identify: () => (chance(0.5) ? someResource() : undefined),
    inUse: () => chance(0.5),
    isBusy: () => chance(0.5),
    create: ({ name, displayName }) => ({
      observed: observed("new", { name, displayName }),
      ...(hasSecret && { value: "new" }),
    }),
    reissue: () => ({ value: "new" }),
    delete: () => ({}),
  };
  const someFailure = () =>
    oneOf(noAnswer(), failure(oneOf("absent", "conflict", "forbidden", "rate-limited")));
  return {
    seed,
    input,
    ...runCall(input, (question) => (chance(0.15) ? someFailure() : answers[question.type](question))),
  };
}
