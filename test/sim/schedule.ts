// Keys with `rotateAfter` are replaced when they are that old, and no sooner.
import { ROTATE_AFTER_MS } from "./kinds/provisioner.ts";
import { organizationIn, targetOf } from "./planes.ts";
import { describe, isDeleting, live, recordsOf, verdictOf } from "./records.ts";
import { explain } from "./rest.ts";
import { Violation } from "./sim.ts";

/** Replicas' clocks differ, and stored times are cut to seconds. */
const EARLY_MS = 7000;
/** An intent needs two reads of Coder and a status write. */
const LATE_MS = 30_000;

const pools = (sim) => sim.store.list("CoderProvisioner");

export const ON_SCHEDULE = {
  "let a key grow old": [
    50,
    (sim) => {
      if (pools(sim).length === 0) return undefined;
      sim.absenceMs = ROTATE_AFTER_MS - sim.random.pick([0, 3000, 20_000]);
      return `Metacontroller is away for ${sim.absenceMs} ms`;
    },
  ],
};

/** Once all has settled, skips to shortly before one key is due, and watches it being replaced. */
export async function watchRotation(sim) {
  const { clock, metacontroller } = sim;
  await explain(sim);
  // A pool stays Ready when its organization is renamed, but it can get no new key there.
  const canRotate = (each) =>
    each.spec.key.rotateAfter && organizationIn(targetOf(sim, each), each.spec.organizationName);
  const pool = pools(sim).find((each) => verdictOf(each)?.type === "Ready" && canRotate(each));
  if (!pool || pools(sim).some(isDeleting)) return;
  const { attempt, intendedAt } = recordsOf(pool).find(({ state }) => state === "applied");
  const dueAt = Date.parse(intendedAt) + ROTATE_AFTER_MS;
  const hasBegun = () => recordsOf(live(sim, pool)).some((record) => record.attempt > attempt);
  // A replacement for another reason may be waiting for the allowance, or for a name.
  if (dueAt - clock.now() < 60_000 || recordsOf(pool).length > 1 || pool.status.attempts >= 8) return;
  if (sim.breakages.length > 0) return;
  metacontroller.stop();
  await clock.run(dueAt - 40_000 - clock.now());
  await metacontroller.start();
  await clock.runUntil(hasBegun, 40_000 + LATE_MS);
  const offMs = clock.now() - dueAt;
  if (!hasBegun()) throw new Violation("off schedule", `${describe(pool)} keeps a key that is due`);
  if (offMs < -EARLY_MS) throw new Violation("off schedule", `${describe(pool)} rotated ${-offMs} ms early`);
  sim.count("rotated", "on schedule");
}
