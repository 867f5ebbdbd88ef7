import { afterAll, afterEach, beforeAll, beforeEach, expect } from "vitest";
import { cluster, clusterObstacle, describeUnless, say, useCluster } from "../suite.ts";
import { Kubelet } from "./kubelet.ts";
import { type Machine, startMachine } from "./machine.ts";
import { CODER_BIN, coderObstacle } from "./programs.ts";

/** The running suite's own. Set before its first `beforeAll`, and read through the import's live binding. */
export let machine: Machine;
export let kubelet: Kubelet;

function useMachine(name: string): void {
  beforeAll(async () => {
    say(`${name}: with the real Coder (${CODER_BIN})`);
    machine = await startMachine();
  }, 600_000);
  afterAll(() => machine?.sandbox.close(), 60_000);
}

/** A `describe` that can start the real Coder. Without CODER_BIN it is skipped, also under CI=true. */
export function describeRealCoder(name: string, tests: () => void): void {
  describeUnless(coderObstacle(), name, () => {
    useMachine(name);
    tests();
  });
}

/** The same, with a cluster whose pods are processes of the real Coder. They stop after each test. */
export function describeRealCluster(name: string, tests: () => void): void {
  describeUnless(coderObstacle() ?? clusterObstacle(), name, () => {
    useMachine(name);
    const controllers = ["deployment", "replicaset"];
    useCluster(name, () => ({ controllers, pods: false, env: machine.network.envForNode }));
    beforeAll(async () => {
      kubelet = new Kubelet(machine, cluster.api);
      await kubelet.start();
    });
    beforeEach(({ onTestFailed }) =>
      onTestFailed(() => {
        for (const each of kubelet.containers().slice(-2))
          say(`--- ${each.pod.metadata.name}\n${each.log().slice(-2000)}`);
      }),
    );
    afterEach(async () => {
      await kubelet.stopPods();
      expect(kubelet.errors.splice(0)).toEqual([]);
    }, 120_000);
    tests();
  });
}
