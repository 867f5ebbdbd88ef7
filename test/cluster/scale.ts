// `npm run test:scale [COUNT]`: many provisioners come up, rest and go, on a real API server.
import assert from "node:assert/strict";
import { secretValue } from "../stand-in/index.ts";
import { type Cluster, type RunningCoder, startCluster } from "./support/cluster.ts";
import { WHICH_METACONTROLLER } from "./support/metacontroller.ts";
import { connect, provisioner } from "./support/objects.ts";
import { sleep, waitFor } from "./support/wait.ts";

const COUNT = Number(process.argv[2] ?? 200);
assert.ok(Number.isInteger(COUNT) && COUNT > 0, "COUNT must be a whole number above 0");
const NAMESPACE = "scale";
const REST_MS = 60_000;
const PATIENTLY = { timeoutMs: 600_000, everyMs: 1000 };

const pools = (cluster: Cluster) => cluster.api.list("CoderProvisioner", NAMESPACE);
const keyChanges = (coder: RunningCoder, action: string) =>
  coder.changes.filter((change) => change.kind === "key" && change.action === action).length;

/** Runs one step, prints what it cost, and resolves to its writes. */
async function measure(name: string, cluster: Cluster, coder: RunningCoder, step: () => Promise<unknown>) {
  const count = async () => [cluster.writes().length, await cluster.hookCalls(), coder.requests.length];
  const before = await count();
  const start = performance.now();
  await step();
  const seconds = ((performance.now() - start) / 1000).toFixed(1);
  const [writes, calls, requests] = (await count()).map((now, at) => now - before[at]!);
  console.log(`${name}: ${seconds} s, ${writes} API writes, ${calls} hook calls, ${requests} Coder calls`);
  const route = ({ method, path, status }) =>
    `${method} ${path.replaceAll(/pool-\d+|[\da-f-]{36}/g, "*")} ${status}`;
  const routes = coder.requests.slice(before[2]).map(route);
  for (const each of new Set(routes))
    console.log(`  ${routes.filter((other) => other === each).length} × ${each}`);
  return cluster.writes().slice(before[0]);
}

async function comeUp(cluster: Cluster): Promise<void> {
  const names = Array.from({ length: COUNT }, (_, index) => `pool-${index}`);
  for (const name of names) await cluster.api.create(provisioner(NAMESPACE, name));
  const isReady = ({ type, status }) => type === "Ready" && status === "True";
  const allReady = async () => (await pools(cluster)).every(({ status }) => status.conditions?.some(isReady));
  await waitFor("every provisioner to be Ready", allReady, PATIENTLY);
}

async function checkRecords(cluster: Cluster, coder: RunningCoder): Promise<void> {
  const secrets = new Map(
    (await cluster.api.list("Secret", NAMESPACE)).map((each) => [each.metadata.name, each]),
  );
  const recorded = (await pools(cluster)).map(
    ({ status: { provisionerKeyID, secretRef, pendingKeys = [] } }) => {
      assert.deepEqual(pendingKeys, []);
      return `${provisionerKeyID} ${secretValue(secrets.get(secretRef.name), secretRef.key)}`;
    },
  );
  assert.deepEqual(recorded.sort(), coder.keys.map(({ id, secret }) => `${id} ${secret}`).sort());
  assert.equal(coder.keys.length, COUNT);
  assert.equal(keyChanges(coder, "create"), COUNT, "a key was made twice");
  console.log(`${coder.keys.length} keys made, each recorded in its status and held by its Secret`);
}

async function goAway(cluster: Cluster): Promise<void> {
  for (const pool of await pools(cluster)) await cluster.api.delete(pool);
  await waitFor("every provisioner to go", async () => (await pools(cluster)).length === 0, PATIENTLY);
}

console.log(`${COUNT} provisioners, with ${WHICH_METACONTROLLER} and a fake Coder at 20 ms a call`);
const cluster = await startCluster();
try {
  const coder = await cluster.startCoder({ latencyMs: 20 });
  await connect(cluster, NAMESPACE, coder);

  await measure("Until all are Ready", cluster, coder, () => comeUp(cluster));
  await cluster.untilQuiet(3000);
  await checkRecords(cluster, coder);

  assert.deepEqual(await measure("At rest", cluster, coder, () => sleep(REST_MS)), []);

  await measure("Until all are gone", cluster, coder, () => goAway(cluster));
  assert.deepEqual(coder.keys, []);
  console.log(`${keyChanges(coder, "delete")} keys deleted, ${coder.keys.length} left`);
} catch (error) {
  console.error(cluster.recentLogs());
  throw error;
} finally {
  await cluster.stop();
}
