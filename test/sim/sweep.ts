// Every single fault, and every pair, over a create, a rotation and a delete.
// A plan such as `key-Exact-rotate/12.0/31.2` names a story, then each fault: the place's number, and which of its faults.
import { cleanup, coderObject } from "../support/manifests.ts";
import { patch, remove } from "./actions.ts";
import { SITES } from "./faults.ts";
import { KINDS } from "./kinds/index.ts";
import { applyPlane, URLS } from "./planes.ts";
import { explain } from "./rest.ts";
import { judge } from "./run.ts";
import { Sim } from "./sim.ts";
import { Tally } from "./tally.ts";

const NAMESPACE = "one";

const STEPS = {
  create: undefined,
  rotate: (sim, kind, object) => patch(sim, object, kind.edits[0](sim, object)),
  delete: (sim, _kind, object) => remove(sim, object),
};

const STORIES = new Map(
  KINDS.flatMap((kind) =>
    Object.entries(kind.variants).flatMap(([variant, spec]) =>
      Object.entries(STEPS).map(([name, step]) => [`${variant}-${name}`, { kind, spec, step }]),
    ),
  ),
);

const CHOOSE = `Choose from: ${[...STORIES.keys()].join(", ")}`;

export class UsageError extends Error {}

/** The control plane's own probes are left to the random runs. */
function concernsOwner({ kind, path, metadata }) {
  if (path) return !/^\/(entitlements|users\/me\/keys)/.test(path);
  return kind !== "CoderControlPlane" && !metadata.labels?.["coder.com/operator-token"];
}

/** Also returns the site of each place that the run passed before it settled. */
async function runPlan(name, faults, options) {
  const { kind, spec, step } = STORIES.get(name);
  const sim = new Sim({ seed: 1, skewMs: 5000, ...options });
  Object.assign(sim, { kinds: [kind], busyMs: Infinity });
  const places = [];
  const choose = (site, subject) => {
    if (!concernsOwner(subject)) return undefined;
    const place = places.push(site) - 1;
    return SITES[site][faults.find(([at]) => at === place)?.[1]];
  };
  const result = await judge(sim, async () => {
    sim.store.apply(cleanup);
    applyPlane(sim, NAMESPACE, "main", URLS[0]);
    await sim.metacontroller.start();
    await sim.clock.run(100);
    if (!step) sim.faults.choose = choose;
    const metadata = { namespace: NAMESPACE, name: `${kind.prefix}1` };
    const whole = { controlPlaneRef: { name: "main" }, ...spec(sim, metadata) };
    const object = sim.store.apply(coderObject(kind.kind, metadata.name, whole, metadata));
    await sim.clock.run(1500);
    sim.faults.choose = choose;
    step?.(sim, kind, object);
    await sim.clock.run(100);
    await explain(sim);
    sim.faults.choose = undefined;
  });
  return { ...result, places };
}

export async function replayPlan(plan, options) {
  const [name, ...parts] = plan.split("/");
  if (!STORIES.has(name)) throw new UsageError(`There is no story ${name}. ${CHOOSE}`);
  const faults = parts.map((fault) => fault.split(".").map(Number));
  const result = await runPlan(name, faults, options);
  const missed = faults.findIndex(([at, which]) => !SITES[result.places[at]]?.[which]);
  if (missed >= 0 && !result.violation) throw new UsageError(`That run has no fault ${parts[missed]}.`);
  return result;
}

/** Every plan that has one more fault, later than the last. */
function* extensions(faults, places) {
  for (let at = (faults.at(-1)?.[0] ?? -1) + 1; at < places.length; at++) {
    for (const which of SITES[places[at]].keys()) yield [...faults, [at, which]];
  }
}

export async function sweep({ depth, only = "", share = 0, jobs = 1 }) {
  const tally = new Tally();
  let turn = 0;
  const explore = async (name, faults) => {
    const result = await runPlan(name, faults);
    if (faults.length > 0 || share === 0) {
      tally.add([name, ...faults.map((fault) => fault.join("."))].join("/"), result);
      tally.counts.set(`story: ${name}`, (tally.counts.get(`story: ${name}`) ?? 0) + 1);
    }
    if (faults.length === depth || result.violation) return;
    for (const next of extensions(faults, result.places)) {
      if (faults.length > 0 || turn++ % jobs === share) await explore(name, next);
    }
  };
  const chosen = [...STORIES.keys()].filter((name) => name.includes(only));
  if (chosen.length === 0) throw new UsageError(`No story's name has "${only}". ${CHOOSE}`);
  for (const name of chosen) await explore(name, []);
  return tally;
}
