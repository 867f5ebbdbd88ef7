// A child process that does one share of the runs, and sends back its tally.
import { coverage, runSeed } from "./run.ts";
import { replayPlan, sweep, UsageError } from "./sweep.ts";
import { Tally } from "./tally.ts";

const TASKS = {
  async seeds({ from, seeds, share, jobs, untilFailure, focus }) {
    const tally = new Tally();
    for (const key of coverage()) tally.counts.set(key, 0);
    for (let seed = from + share; seed < from + seeds; seed += jobs) {
      tally.add(seed, await runSeed(seed, { focus }));
      if (untilFailure && tally.failures.length > 0) break;
    }
    return tally;
  },
  async each({ runs }) {
    const tally = new Tally();
    for (const { seed, focus } of runs) tally.add(seed, await runSeed(seed, { focus }));
    return tally;
  },
  sweep,
  async replay({ id, verbose, focus }) {
    const options = { trace: [], verbose };
    const tally = new Tally();
    tally.add(
      id,
      await (typeof id === "number" ? runSeed(id, { ...options, focus }) : replayPlan(id, options)),
    );
    return { ...tally, trace: options.trace };
  },
};

process.once("disconnect", () => process.exit());
process.once("message", async ({ task, ...options }) => {
  const before = process.cpuUsage();
  const result = await TASKS[task](options).catch((error) => {
    if (error instanceof UsageError) return { refusal: error.message };
    throw error;
  });
  const { user, system } = process.cpuUsage(before);
  process.send({ ...result, cpuMs: (user + system) / 1000 }, () => process.disconnect());
});
