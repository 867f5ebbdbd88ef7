// `npm run test:chaos`: the three promises on real Metacontroller, while processes die and Coder drops answers.
import { randomInt } from "node:crypto";
import { Command, InvalidArgumentError } from "commander";
import { Random } from "../stand-in/random.ts";
import { actOnce, faultChooser, killOnce, make, NAMESPACES, ORGANIZATIONS, SLOTS } from "./chaos-actions.ts";
import { Judge } from "./chaos-judge.ts";
import { startCluster } from "./support/cluster.ts";
import { IS_REAL } from "./support/metacontroller.ts";
import { connect } from "./support/objects.ts";
import { sleep } from "./support/wait.ts";

function aboveZero(text: string): number {
  if (!(Number(text) > 0 && Number.isFinite(Number(text))))
    throw new InvalidArgumentError("It must be above 0.");
  return Number(text);
}

const command = new Command("npm run test:chaos --")
  .option("--minutes <length>", "how long the faults go on", aboveZero, 10)
  .option("--settle-minutes <limit>", "how long everything may take to settle afterwards", aboveZero, 5)
  .option("--seed <number>", "fixes the choices, but not the timing", aboveZero, randomInt(1, 2 ** 30))
  .parse();
const { minutes, settleMinutes, seed } = command.opts();
if (!IS_REAL) command.error("This run needs real Metacontroller. Set METACONTROLLER_BIN to its binary.");

const counts = new Map<string, number>();
const count = (what: string) => void counts.set(what, (counts.get(what) ?? 0) + 1);

async function repeat(forMinutes: number, step: () => Promise<unknown>, isDone = async () => false) {
  const end = Date.now() + forMinutes * 60_000;
  while (Date.now() < end && !(await isDone())) await step();
}

console.log(`Seed ${seed}: ${minutes} minutes of faults, on up to ${SLOTS.length} provisioners`);
const cluster = await startCluster();
try {
  // A stream for each source of choices, so that timing cannot deal one's numbers to another.
  const streams = new Random(seed);
  const stream = () => new Random(streams.int(0, 2 ** 30));
  const coder = await cluster.startCoder({ latencyMs: 20, logRequests: false });
  const [people, killer] = [stream(), stream()].map((random) => ({ cluster, coder, random, count }));
  const judge = new Judge(cluster, coder, count);
  const checkAndPause = () => judge.check().then(() => sleep(500));
  coder.person.createOrganization(ORGANIZATIONS[1]!);
  await judge.start();
  await Promise.all(NAMESPACES.map((namespace) => connect(cluster, namespace, coder)));

  coder.chooseFault = faultChooser(stream(), count);
  for (const slot of SLOTS) await make(people!, slot);
  await Promise.all([
    repeat(minutes, () => actOnce(people!)),
    repeat(minutes, () => killOnce(killer!)),
    repeat(minutes, checkAndPause),
  ]);

  coder.heal();
  console.log("The faults have stopped");
  const healedAt = Date.now();
  await repeat(settleMinutes, checkAndPause, async () => (await judge.ends()).restless.length === 0);
  console.log(`Waited ${Math.round((Date.now() - healedAt) / 1000)} s for everything to settle`);
  await judge.finish();

  for (const what of [...counts.keys()].sort()) console.log(`${`${counts.get(what)}`.padStart(8)}  ${what}`);
  console.log(`Seed ${seed}, ${minutes} minutes, ${judge.violations.size} violations`);
  if (judge.violations.size > 0) process.exitCode = 1;
} catch (error) {
  console.error(cluster.recentLogs());
  throw error;
} finally {
  await cluster.stop();
}
