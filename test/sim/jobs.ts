import { fork } from "node:child_process";
import { Tally } from "./tally.ts";

/** Most of a run's objects die young, and a nursery of this size still fits the processor's cache. */
const NODE_FLAGS = ["--max-semi-space-size=8", "--min-semi-space-size=8", "--single-threaded-gc"];

export function runTask(worker, task) {
  return new Promise((resolve, reject) => {
    const execArgv = [...NODE_FLAGS, ...(process.env.SIM_NODE_FLAGS?.split(" ") ?? [])];
    const child = fork(worker, { execArgv, serialization: "advanced" });
    let result;
    child.once("message", (message) => (result = message));
    child.once("close", (code) => {
      if (result && !result.refusal) resolve(result);
      else reject(new Error(result?.refusal ?? `A worker ended with code ${code}`));
    });
    child.send(task);
  });
}

/** Splits a task over `jobs` processes. */
export async function runShared(worker, task, jobs) {
  const shares = Array.from({ length: jobs }, (_, share) => runTask(worker, { ...task, share, jobs }));
  return (await Promise.all(shares)).reduce((sum, tally) => sum.merge(tally), new Tally());
}
