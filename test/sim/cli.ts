// npm run sim, sim:sweep and sim:mutants. docs/simulation.md describes them.
import { Command, InvalidArgumentError, Option } from "commander";
import { withBundle } from "./bundle.ts";
import { overusedExcuses } from "./ceilings.ts";
import { runShared, runTask } from "./jobs.ts";
import { MUTANTS } from "./mutants.ts";
import { THEMES } from "./themes.ts";

const MAX_LISTED = 30;

const atLeast = (least) => (text) => {
  if (!/^\d{1,9}$/.test(text) || Number(text) < least)
    throw new InvalidArgumentError(`Give a whole number from ${least} up.`);
  return Number(text);
};

function conclude({ runs, failures }) {
  console.log(`${runs} runs, ${failures.length} violations`);
  process.exitCode = failures.length > 0 ? 1 : 0;
}

async function replay(worker, id, verbose, focus) {
  const result = await runTask(worker, { task: "replay", id, verbose, focus });
  console.log(result.trace.join("\n"));
  return result;
}

async function report(worker, tally, replayCommand, focus, overused = []) {
  const { counts, failures, runs, cpuMs } = tally;
  for (const key of [...counts.keys()].sort()) console.log(`${String(counts.get(key)).padStart(9)}  ${key}`);
  console.log(`${(cpuMs / runs).toFixed(1)} ms of CPU a run`);
  failures.sort((a, b) => String(a.id).localeCompare(String(b.id), "en", { numeric: true }));
  if (failures.length > 0) {
    console.log(`\n${replayCommand} ${failures[0].id}`);
    await replay(worker, failures[0].id, false, focus);
    console.log();
  }
  for (const { id, violation } of failures.slice(0, MAX_LISTED))
    console.log(`${id}: ${violation.split("\n")[0].slice(0, 200)}`);
  const excuses = overused.map((violation) => ({ violation }));
  for (const line of overused) console.log(`ceiling: ${line}`);
  conclude({ runs, failures: [...failures, ...excuses] });
}

const runSeeds = ({ seed, verbose, seeds, from, jobs, theme, actions }) =>
  withBundle([], async (worker) => {
    const focus = (theme || actions) && { theme, length: actions };
    if (seed !== undefined) return conclude(await replay(worker, seed, verbose, focus));
    const tally = await runShared(worker, { task: "seeds", from, seeds, focus }, jobs);
    // The ceilings hold for the usual mix of themes and lengths.
    const overused = focus ? [] : overusedExcuses(tally);
    const flags = [theme && `--theme ${theme}`, actions && `--actions ${actions}`, "--seed"].filter(Boolean);
    return report(worker, tally, `npm run sim -- ${flags.join(" ")}`, focus, overused);
  });

const runSweep = ({ plan, verbose, depth, only, jobs }) =>
  withBundle([], async (worker) => {
    if (plan !== undefined) return conclude(await replay(worker, plan, verbose));
    return report(
      worker,
      await runShared(worker, { task: "sweep", depth, only }, jobs),
      "npm run sim:sweep -- --plan",
    );
  });

async function runMutants({ seeds, only, seed, verbose }) {
  const chosen = MUTANTS.filter(({ name }) => new RegExp(only).test(name));
  const catches = [];
  for (const { name, patches, focus } of chosen) {
    const task = {
      task: "seeds",
      from: focus?.from ?? 1,
      seeds,
      share: 0,
      jobs: 1,
      untilFailure: true,
      focus,
    };
    const { failures } = await withBundle(patches, (worker) =>
      seed ? replay(worker, seed, verbose, focus) : runTask(worker, task),
    );
    const [first] = failures;
    if (first) catches.push({ seed: first.id, focus });
    console.log(
      `${name}\n    ${first ? `seed ${first.id}: ${first.violation.slice(0, 150)}` : "NOT CAUGHT"}`,
    );
  }
  const { failures } = await withBundle([], (worker) => runTask(worker, { task: "each", runs: catches }));
  if (failures.length > 0)
    throw new Error(`Seed ${failures[0].id} fails without any patch, so it says nothing about a mutant`);
  const missed = chosen.length - catches.length;
  console.log(`${chosen.length} mutants, ${missed} not caught`);
  process.exitCode = missed > 0 || chosen.length === 0 ? 1 : 0;
}

const program = new Command("sim");
const command = (name, action) =>
  program.command(name).option("--verbose", "trace every hook call, request and write too").action(action);
const JOBS = ["--jobs <count>", "processes to use", atLeast(1), 1];

command("seeds", runSeeds)
  .option("--seeds <count>", "how many seeds to run", atLeast(1), 1000)
  .option("--from <seed>", "the first of them", atLeast(0), 1)
  .addOption(new Option("--theme <theme>", "give every seed this theme").choices(Object.keys(THEMES)))
  .option("--actions <count>", "give every seed this many actions, in place of two to seven", atLeast(1))
  .option("--seed <seed>", "replay one seed, and print its trace", atLeast(0))
  .option(...JOBS);
command("sweep", runSweep)
  .option("--depth <count>", "faults in a run", atLeast(0), 2)
  .option("--only <text>", "only the stories whose name has this text", "")
  .option("--plan <plan>", "replay one run, and print its trace")
  .option(...JOBS);
command("mutants", runMutants)
  .option("--seeds <count>", "give up on a mutant after this many seeds", atLeast(1), 20_000)
  .option("--only <pattern>", "only the mutants whose name matches", "")
  .option("--seed <seed>", "replay one seed on each, and print its trace", atLeast(1));
await program.parseAsync().catch(({ message }) => program.error(`error: ${message}`));
