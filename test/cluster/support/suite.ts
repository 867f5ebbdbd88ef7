import { afterAll, beforeAll, beforeEach, describe } from "vitest";
import { type Cluster, type ClusterOptions, startCluster } from "./cluster.ts";
import { WHICH_METACONTROLLER } from "./metacontroller.ts";
import { whyNoCluster } from "./programs.ts";

export type { Cluster };

/** The running suite's cluster. Set before its first `beforeAll`, and read through the import's live binding. */
export let cluster: Cluster;

/** A `describe` with a cluster of its own. Where none can start it is skipped, or fails under CI=true. */
export function describeCluster(name: string, options: ClusterOptions, tests: () => void): void {
  const obstacle = process.env.CI === "true" ? undefined : whyNoCluster();
  // Straight to the terminal, since a reporter may hide what a test logs.
  const say = (line: string) => process.stderr.write(`\n${line}\n`);
  if (obstacle) say(`!!! SKIPPED, so NOT TESTED: ${name}. No cluster can start: ${obstacle}.`);

  describe.skipIf(obstacle)(name, () => {
    beforeAll(async () => {
      say(`${name}: on a real API server, with ${WHICH_METACONTROLLER}`);
      cluster = await startCluster(options);
    });
    beforeEach(({ onTestFailed }) => onTestFailed(() => void say(cluster.recentLogs())));
    afterAll(() => cluster?.stop());
    tests();
  });
}
