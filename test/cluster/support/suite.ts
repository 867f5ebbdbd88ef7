import { afterAll, beforeAll, beforeEach, describe } from "vitest";
import { type Cluster, type ClusterOptions, startCluster } from "./cluster.ts";
import { WHICH_METACONTROLLER } from "./metacontroller.ts";
import { whyNoCluster } from "./programs.ts";

export type { Cluster };

/** The running suite's cluster. Set before its first `beforeAll`, and read through the import's live binding. */
export let cluster: Cluster;

/** Writes straight to the terminal, since a reporter may hide what a test logs. */
export const say = (line: string) => void process.stderr.write(`\n${line}\n`);

/** A `describe` that says so on the terminal when an obstacle makes it skip. */
export function describeUnless(obstacle: string | undefined, name: string, tests: () => void): void {
  if (obstacle) say(`!!! SKIPPED, so NOT TESTED: ${name}. ${obstacle}.`);
  describe.skipIf(obstacle)(name, tests);
}

/** Under CI=true there is none, so that a missing program fails the run. */
export function clusterObstacle(): string | undefined {
  const reason = process.env.CI === "true" ? undefined : whyNoCluster();
  return reason && `No cluster can start: ${reason}`;
}

/** Gives the enclosing `describe` a cluster of its own. */
export function useCluster(name: string, options: () => ClusterOptions): void {
  beforeAll(async () => {
    say(`${name}: on a real API server, with ${WHICH_METACONTROLLER}`);
    cluster = await startCluster(options());
  });
  beforeEach(({ onTestFailed }) => onTestFailed(() => say(cluster.recentLogs())));
  afterAll(() => cluster?.stop());
}

/** A `describe` with a cluster of its own. Where none can start it is skipped, or fails under CI=true. */
export function describeCluster(name: string, options: ClusterOptions, tests: () => void): void {
  describeUnless(clusterObstacle(), name, () => {
    useCluster(name, () => options);
    tests();
  });
}
