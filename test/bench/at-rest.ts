// What provisioners cost once their pods run and their daemons are connected.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { Pool } from "undici";
import { findCondition } from "../../src/kube/conditions.ts";
import type { Cluster } from "../cluster/support/cluster.ts";
import { sleep, waitFor } from "../cluster/support/wait.ts";
import { secretValue } from "../stand-in/index.ts";
import { countRoutes } from "./arrival.ts";
import { cpuSeconds, cpuSecondsOf, cpuSince } from "./processes.ts";
import { inParallel, type Stage, type Team } from "./stage.ts";

const REST_MS = 60_000;
const CACHE_MS = 30_000;
/** Counted in calls, so that both servers' code is compiled as far when the timing starts. */
const WARM_UP_CALLS = 8000;
const ROUND_CALLS = 3000;

export async function untilReady({ api }: Cluster, { namespace }: Team): Promise<void> {
  const allReady = async () =>
    (await api.list("CoderProvisioner", namespace)).every(
      (pool: any) => findCondition(pool, "Ready")?.status === "True",
    );
  await waitFor("every provisioner to be Ready", allReady, { timeoutMs: 120_000, everyMs: 1000 });
}

/** Each team's Coder calls, for one replica and 30 s. They include its control plane's own probes. */
export async function callsAtRest({ cluster }: Stage, teams: Team[]) {
  const before = teams.map(({ coder }) => coder.requests.length);
  const [writes, cpu] = [cluster.writes().length, cpuSeconds(cluster)];
  await sleep(REST_MS);
  const per = cluster.replicas.length * (REST_MS / CACHE_MS);
  const requests = teams.map(({ coder }, index) => coder.requests.slice(before[index]));
  return {
    cpuSeconds: cpuSince(cpu, cluster),
    apiWrites: cluster.writes().length - writes,
    teams: requests.map((each) => ({ calls: each.length / per, routes: countRoutes(each, per) })),
  };
}

/** What Metacontroller sends for a provisioner at rest. It is stopped afterwards, to leave the cores free. */
async function recordRequest(stage: Stage, { namespace }: Team): Promise<string> {
  const { api, sandbox, metacontroller } = stage.cluster;
  const file = sandbox.path("request.json");
  await stage.serveBaseline("record", file);
  const pool = { kind: "CoderProvisioner", metadata: { namespace, name: "pool-0" } };
  await api.patch(pool, { metadata: { annotations: { nudged: "once" } } });
  await waitFor("a sync request", () => existsSync(file));
  await metacontroller.kill();
  return readFileSync(file, "utf8");
}

/** Keeps ten calls in flight to one replica over TLS, as Metacontroller's workers do. */
async function replay(cluster: Cluster, body: string, rounds: number) {
  const secret = async (name: string, key: string) =>
    secretValue(await cluster.api.get("Secret", cluster.namespace, name), key)!;
  const { port, pid } = cluster.replicas[0]!;
  const pool = new Pool(`https://127.0.0.1:${port}`, {
    connect: { ca: await secret("coder-sync-tls", "ca.crt") },
  });
  const authorization = `Bearer ${(await secret("coder-sync", "hook-token")).trim()}`;
  const headers = { authorization, "content-type": "application/json" };
  const request = { method: "POST", path: "/hooks/coderprovisioners/sync", headers, body: Buffer.from(body) };
  async function round(calls: number) {
    const [start, cpu] = [performance.now(), cpuSecondsOf(pid!)];
    await inParallel(Array.from({ length: calls }), async () => {
      const response = await pool.request(request);
      await response.body.dump();
      assert.equal(response.statusCode, 200);
    });
    const cpuMicroseconds = ((cpuSecondsOf(pid!) - cpu) * 1e6) / calls;
    return { perSecond: (calls * 1000) / (performance.now() - start), cpuMicroseconds };
  }
  await round(WARM_UP_CALLS);
  const results = [];
  while (results.length < rounds) results.push(await round(ROUND_CALLS));
  const answer = await (await pool.request(request)).body.text();
  await pool.close();
  return { results, answer };
}

export async function syncsAtRest(stage: Stage, team: Team, rounds: number) {
  const { cluster } = stage;
  const request = await recordRequest(stage, team);
  await stage.serveOurs();
  const ours = await replay(cluster, request, rounds);
  assert.deepEqual(JSON.parse(ours.answer).status, JSON.parse(request).parent.status, "it was not at rest");
  await stage.serveBaseline("constant", cluster.sandbox.write("answer.json", ours.answer));
  const baseline = await replay(cluster, request, rounds);
  assert.equal(baseline.answer.length, ours.answer.length);
  return {
    ours: ours.results,
    baseline: baseline.results,
    requestBytes: Buffer.byteLength(request),
    answerBytes: Buffer.byteLength(ours.answer),
  };
}
