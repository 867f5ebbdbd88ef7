// One seed: a small cluster, a burst of actions under faults, and then rest.
import { Random } from "../stand-in/index.ts";
import { cleanup } from "../support/manifests.ts";
import { addOwner, IN_CLUSTER, mend } from "./actions.ts";
import { ON_BOOTSTRAP } from "./bootstrap.ts";
import { randomFaults, SITES } from "./faults.ts";
import { KINDS } from "./kinds/index.ts";
import { MANAGED_URL, ON_MANAGED_PLANE } from "./kinds/operator-token.ts";
import { provisioner } from "./kinds/provisioner.ts";
import { workspaceProxy } from "./kinds/workspace-proxy.ts";
import { LIMITS } from "./limits.ts";
import { IN_CODER, unlessRefused } from "./people.ts";
import { applyPlane, URLS } from "./planes.ts";
import { ON_QUEUE } from "./queue.ts";
import { recordsOf, verdictOf } from "./records.ts";
import { comeToRest, explain } from "./rest.ts";
import { ON_SCHEDULE, watchRotation } from "./schedule.ts";
import { Sim, Violation } from "./sim.ts";
import { TENANTS } from "./tenancy.ts";
import { ON_TENANTS } from "./tenants.ts";
import { THEMES } from "./themes.ts";

const COMMON_ACTIONS = { ...IN_CLUSTER, ...IN_CODER, ...ON_MANAGED_PLANE };
const THEME_ACTIONS = {
  bootstrap: ON_BOOTSTRAP,
  autoscaling: ON_QUEUE,
  schedule: ON_SCHEDULE,
  tenants: ON_TENANTS,
};
export const ACTIONS = Object.assign({}, COMMON_ACTIONS, ...Object.values(THEME_ACTIONS));
const THEME_KINDS = {
  keys: [provisioner],
  autoscaling: [provisioner],
  schedule: [provisioner],
  bootstrap: [workspaceProxy],
};
/** Just under the 4 s that the service waits for an answer. */
const SLOWEST_REQUEST_MS = 3500;
const MAX_SKEW_MS = 5000;

/** The counters that are printed even at zero, so that a dead branch of the generator shows. */
export function coverage() {
  return [
    ...Object.keys(ACTIONS).map((name) => `action: ${name}`),
    ...Object.values(SITES).flatMap((names) => names.map((name) => `fault: ${name}`)),
    ...Object.values(LIMITS).map((name) => `limit: ${name}`),
    ...KINDS.flatMap(({ kind, stalls }) => Object.keys(stalls).map((reason) => `at rest: ${kind} ${reason}`)),
  ];
}

function act(sim, name, action) {
  const line = sim.trace?.length;
  const done = unlessRefused(() => action(sim));
  if (done === undefined) return false;
  sim.count("action", name);
  sim.note(`> ${name}: ${done}`);
  // The action's own effects are already in the trace, and belong after it.
  sim.trace?.splice(line, 0, sim.trace.pop());
  return true;
}

/** Mostly a few hook calls, so that the next action meets work under way. */
async function pause(sim) {
  const { random, clock, replicas, metacontroller } = sim;
  if (sim.absenceMs > 0) {
    sim.faults.struck++;
    metacontroller.stop();
    await clock.run(sim.absenceMs);
    sim.absenceMs = 0;
    await metacontroller.start();
  }
  if (random.chance(0.4)) return clock.run(random.pick([300, 2500, 2500, 7000, 15_000, 40_000]));
  const until = replicas.calls + random.int(0, 7);
  return clock.runUntil(() => replicas.calls >= until, sim.theme === "slow" ? 30_000 : 3000);
}

async function populate(sim, focus) {
  const { random, store } = sim;
  sim.crowded = sim.theme === "keys";
  sim.kinds = THEME_KINDS[sim.theme] ?? random.shuffled(KINDS).slice(0, random.pick([1, 1, 2]));
  if (sim.theme === "tenants" && random.chance(0.5)) sim.kinds = [provisioner];
  sim.variant = focus?.variant;
  if (sim.variant) sim.kinds = KINDS.filter(({ variants }) => sim.variant in variants);
  sim.namespaces = random.chance(sim.crowded ? 0.7 : 0.25) ? ["one", "two"] : ["one"];
  sim.busyMs = random.pick([0, 4000, Infinity, Infinity]);
  const room = random.weighted([
    [96, {}],
    [2, { spec: { maxRecordsPerNamespace: 0 } }],
    [2, undefined],
  ]);
  if (room) store.apply({ ...cleanup, ...room });
  sim.managed = sim.theme === "managed" || (sim.theme === "slow" && random.chance(0.2));
  if (sim.managed || sim.theme === "tenants") sim.namespaces = ["one"];
  for (const namespace of sim.namespaces)
    applyPlane(sim, namespace, "main", sim.managed ? MANAGED_URL : URLS[random.chance(0.8) ? 0 : 1]);
  if (sim.theme === "tenants") sim.namespaces = [...sim.namespaces, ...TENANTS, ...TENANTS];
  await sim.metacontroller.start();
  // A slow managed Coder needs about two minutes for its first token.
  const slowStartMs = sim.managed ? 120_000 : 20_000;
  await sim.clock.run(sim.theme === "slow" ? slowStartMs : 200);
}

async function disturb(sim, focus) {
  const { random } = sim;
  const faults = randomFaults(random.fork(), focus?.faults);
  const calm = random.chance(0.4);
  if (!calm) sim.faults.choose = faults;
  const sizes = sim.managed
    ? [0, 0, 1]
    : sim.crowded || sim.theme === "tenants"
      ? [2, 2, 3]
      : sim.theme === "mixed"
        ? [1, 1, 1, 1, 2, 2, 3]
        : [1, 1, 2];
  for (let left = random.pick(sizes); left > 0; left--) act(sim, "add an object", addOwner);
  await (calm ? sim.clock.run(sim.theme === "slow" ? 45_000 : 1500) : pause(sim));
  sim.faults.choose = faults;
  // Each run leaves out some actions, so that the others meet more often.
  const own = THEME_ACTIONS[sim.theme] ?? {};
  const choices = Object.entries({ ...COMMON_ACTIONS, ...own }).flatMap(([name, [weight]]) =>
    (focus?.actions?.includes(name) ?? (name in own || random.chance(0.6))) ? [[weight, name]] : [],
  );
  for (
    let left = focus?.length ?? random.int(2, 7), tries = Math.max(30, 4 * left);
    left > 0 && tries > 0;
    tries--
  ) {
    const name = random.weighted(choices);
    if (!act(sim, name, ACTIONS[name][1])) continue;
    left--;
    await pause(sim);
  }
  await sim.clock.run(focus?.lingerMs ?? random.pick([100, 3000, 12_000]));
}

/** Some breakages are mended at once, some when all has stalled on them, and some never. */
async function recover(sim) {
  const { random } = sim;
  sim.note("> the faults stop");
  sim.faults.choose = undefined;
  sim.pods.stall(false);
  // Deleted objects wait for as long as CoderCleanup is missing or full.
  sim.store.apply({ ...cleanup, spec: { maxRecordsPerNamespace: 2000 } });
  const mendSome = (chance) => {
    for (const breakage of sim.breakages.filter(() => random.chance(chance)))
      act(sim, "mend", () => (mend(sim, breakage) ? breakage.what : undefined));
  };
  mendSome(0.6);
  if (sim.breakages.length === 0) return;
  await explain(sim);
  mendSome(0.6);
}

/** Plays `story`, lets the world come to rest, and says how it went. */
export async function judge(sim, story) {
  try {
    await story(sim);
    for (const object of await comeToRest(sim)) {
      sim.count("at rest", `${object.kind} ${verdictOf(object)?.reason}`);
      for (const { problem } of recordsOf(object)) if (problem) sim.count("record kept", problem.reason);
    }
    sim.secrecy.checkAtRest();
    sim.ownership.checkRecorded({ atRest: true });
    sim.check();
    return { counts: sim.counts };
  } catch (error) {
    const violation =
      error instanceof Violation ? `${error.kind}: ${error.message}` : `crash: ${error.stack}`;
    sim.note(`VIOLATION ${violation}`);
    return { counts: sim.counts, violation };
  } finally {
    sim.counts.set(`hook calls: ${sim.theme ?? "sweep"}`, sim.replicas.calls);
    sim.metacontroller.stop();
  }
}

/** The time of each way to Coder. A slow Coder takes the same time for every request, or any time up to the longest. */
function latencyOf(random, theme) {
  if (theme !== "slow") return random.pick([0, 0, 0, 3]);
  const longest = SLOWEST_REQUEST_MS / 2;
  return random.pick([750, longest, longest, () => random.int(1, longest)]);
}

/** A `focus` keeps the run to a theme, one of the sweep's specs, some faults and actions, or a number of actions. */
export function runSeed(seed, { focus, ...options } = {}) {
  const random = new Random(~seed);
  const drawn = random.weighted(Object.entries(THEMES).map(([name, share]) => [share, name]));
  const theme = focus?.theme ?? drawn;
  const sim = new Sim({
    seed,
    theme,
    // Freezing every object and checking each status against its CRD is slow, so only some runs do.
    strict: random.chance(0.1),
    latencyMs: latencyOf(random, theme),
    skewMs: random.pick([0, MAX_SKEW_MS]),
    ...options,
  });
  sim.count("theme", theme);
  return judge(sim, async () => {
    await populate(sim, focus);
    await disturb(sim, focus);
    await recover(sim);
    if (theme === "schedule") await watchRotation(sim);
    if (theme === "autoscaling") await explain(sim).then(() => sim.queue.watchWake());
  });
}
