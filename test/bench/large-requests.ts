// `npx tsx test/bench/large-requests.ts`: the peak memory of a replica under requests of about 30 MiB.
import { Pool } from "undici";
import { findCondition } from "../../src/kube/conditions.ts";
import { type Cluster, startCluster } from "../cluster/support/cluster.ts";
import { createLargePools, refusedForRoom, syncErrors } from "../cluster/support/large-objects.ts";
import { WHICH_METACONTROLLER } from "../cluster/support/metacontroller.ts";
import { connect, provisioner } from "../cluster/support/objects.ts";
import { sleep, waitFor } from "../cluster/support/wait.ts";
import { secretValue } from "../stand-in/index.ts";
import { cpuSeconds, peakResidentMB } from "./processes.ts";

const LOAD_MS = 60_000;
const peak = (cluster: Cluster) => `peak ${Math.round((peakResidentMB(cluster) * 1e6) / 2 ** 20)} MiB`;

async function tenAtOnce(cluster: Cluster): Promise<void> {
  const secret = async (name: string, key: string) =>
    secretValue(await cluster.api.get("Secret", cluster.namespace, name), key)!;
  const ca = await secret("coder-sync-tls", "ca.crt");
  const replica = new Pool(`https://127.0.0.1:${cluster.replicas[0]!.port}`, { connect: { ca } });
  const [token] = (await secret("coder-sync", "accepted-tokens")).split("\n");
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  const identity = (name: string) => ({ namespace: "large", name, uid: name });
  const large = {
    apiVersion: "v1",
    kind: "Secret",
    metadata: identity("s"),
    data: { v: "x".repeat(30 * 2 ** 20) },
  };
  const parent = { ...provisioner("large", "p"), metadata: identity("p") };
  const body = Buffer.from(JSON.stringify({ parent, related: { "Secret.v1": { "large/s": large } } }));
  async function send() {
    const answer = await replica.request({
      method: "POST",
      path: "/hooks/coderprovisioners/sync",
      headers,
      body,
    });
    await answer.body.dump();
    return answer.statusCode;
  }
  const statuses = await Promise.all(Array.from({ length: 10 }, send));
  await replica.destroy();
  console.log(`Ten requests at once: ${statuses.toSorted().join(" ")}; ${peak(cluster)}`);
}

async function twentyPools(cluster: Cluster): Promise<void> {
  const coder = await cluster.startCoder();
  await connect(cluster, "large", coder);
  await connect(cluster, "small", coder);
  await createLargePools(cluster, "large", coder, { pools: 20, secrets: 22 });
  const loaded = sleep(LOAD_MS);
  const start = performance.now();
  const pool = await cluster.api.create(provisioner("small", "pool"));
  const isReady = async () =>
    findCondition((await cluster.api.reread(pool)) as any, "Ready")?.status === "True";
  await waitFor("the small pool to be Ready", isReady, { timeoutMs: 240_000, everyMs: 500 });
  console.log(
    `Beside 20 pools with 22 Secrets of 1 MiB, another is Ready in ${Math.round((performance.now() - start) / 1000)} s`,
  );
  await loaded;
  console.log(
    `After a minute or more: ${coder.keys.length} keys, ${await refusedForRoom(cluster)} calls refused; ${peak(cluster)}`,
  );
  console.log("CPU seconds:", cpuSeconds(cluster));
  console.log("Errors:", await syncErrors(cluster, "large"));
}

console.log(WHICH_METACONTROLLER);
const cluster = await startCluster();
try {
  await tenAtOnce(cluster);
  await cluster.serve();
  await twentyPools(cluster);
} finally {
  await cluster.stop();
}
