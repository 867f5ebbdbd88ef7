// Many new provisioners at once, until each has its key, Secret and Deployment.
import assert from "node:assert/strict";
import type { Cluster } from "../cluster/support/cluster.ts";
import { sleep } from "../cluster/support/wait.ts";
import type { LoggedRequest } from "../fake-coder/index.ts";
import { type KubeObject, secretValue } from "../stand-in/index.ts";
import { type CpuSeconds, cpuSeconds, cpuSince, peakResidentMB } from "./processes.ts";
import { inParallel, pools, type Stage, type Team } from "./stage.ts";

export interface Arrival {
  seconds: number;
  /** Fewer than were made, if time ran out. */
  arrived: number;
  cpuSeconds: CpuSeconds;
}

export interface Cost {
  residentMB: number;
  /** These are for each provisioner, and counted until the syncs have ended. */
  coderCalls: number;
  syncs: number;
  apiWrites: number;
  routes: Record<string, number>;
}

const ownerOf = ({ metadata }: KubeObject) => metadata.ownerReferences?.[0]?.name ?? "";

/** Times `objects` from the first create until those in `namespace` are complete, or until `stopAt`. */
async function time(
  stage: Stage,
  objects: KubeObject[],
  namespace: string,
  stopAt = performance.now() + 120_000,
) {
  const { cluster } = stage;
  const count = objects.filter(({ metadata }) => metadata.namespace === namespace).length;
  const seen = { Secret: new Set<string>(), Deployment: new Set<string>() };
  const arrived = () => Math.min(seen.Secret.size, seen.Deployment.size);
  const watches = await Promise.all(
    Object.entries(seen).map(async ([kind, owners]) =>
      cluster.api.store.watch(await cluster.api.resource(kind), ({ object }) => {
        const counts = object.metadata.namespace === namespace && ownerOf(object).startsWith("pool-");
        if (counts && (kind === "Deployment" || secretValue(object, "key"))) owners.add(ownerOf(object));
      }),
    ),
  );
  const hasTime = () => performance.now() < stopAt;
  return stage.profiled(`${namespace}-${objects.length}`, async () => {
    const before = cpuSeconds(cluster);
    const start = performance.now();
    await inParallel(objects, async (object) => hasTime() && cluster.api.create(object));
    while (arrived() < count && hasTime()) await sleep(10);
    const seconds = (performance.now() - start) / 1000;
    for (const watch of watches) watch.stop();
    return { seconds, arrived: arrived(), cpuSeconds: cpuSince(before, cluster) };
  });
}

/** A quick run counts only if it is also right. */
async function checkKeys({ api }: Cluster, { namespace, coder }: Team): Promise<void> {
  const held = (await api.list("Secret", namespace)).flatMap((secret) => secretValue(secret, "key") ?? []);
  assert.deepEqual(held.sort(), coder.keys.map(({ secret }) => secret).sort(), "the Secrets hold other keys");
}

export function countRoutes(requests: LoggedRequest[], per: number): Record<string, number> {
  const counts: Record<string, number> = {};
  for (const { method, path, status } of requests) {
    const route = `${method} ${path.replaceAll(/[\da-f-]{36}/g, "ID")} ${status}`;
    counts[route] = (counts[route] ?? 0) + 1 / per;
  }
  return counts;
}

export async function baselineArrival(stage: Stage, count: number, stopAt?: number): Promise<Arrival> {
  await stage.begin("baseline");
  const { namespace } = await stage.team("baseline");
  return time(stage, pools(namespace, count), namespace, stopAt);
}

/** `settled` waits for whatever else belongs to the provisioners' cost. */
export async function costOfArrival(
  stage: Stage,
  team: Team,
  count: number,
  settled = async () => {},
): Promise<Arrival & Cost> {
  const { cluster } = stage;
  const { namespace, coder } = team;
  const syncs = () => cluster.hookCalls({ kind: "CoderProvisioner", action: "sync" });
  await stage.untilIdle();
  const before = { calls: coder.requests.length, syncs: await syncs(), writes: cluster.writes().length };
  const arrival = await time(stage, pools(namespace, count), namespace);
  assert.equal(arrival.arrived, count, "some provisioners never came up");
  await settled();
  await stage.untilIdle();
  const requests = coder.requests.slice(before.calls);
  await checkKeys(cluster, team);
  return {
    ...arrival,
    residentMB: peakResidentMB(cluster),
    coderCalls: requests.length / count,
    syncs: ((await syncs()) - before.syncs) / count,
    apiWrites: (cluster.writes().length - before.writes) / count,
    routes: countRoutes(requests, count),
  };
}

export async function ourArrival(stage: Stage, count: number): Promise<Arrival & Cost> {
  await stage.begin("ours");
  return costOfArrival(stage, await stage.team("ours"), count);
}

/** Coder's own 512 requests a minute would decide this run, so the fake's limit is lifted. */
export async function largeArrival(stage: Stage, count: number, stopAt: number) {
  await stage.begin("ours");
  const team = await stage.team("ours", { rateLimit: Infinity });
  team.coder.logRequests = false;
  const arrival = await time(stage, pools(team.namespace, count), team.namespace, stopAt);
  if (arrival.arrived === count) await checkKeys(stage.cluster, team);
  return { ...arrival, residentMB: peakResidentMB(stage.cluster) };
}

/** Both teams' provisioners are made in turn, so that they share Metacontroller's workers throughout. */
export async function arrivalBesideHang(stage: Stage, count: number): Promise<Arrival> {
  await stage.begin("ours");
  const [healthy, hung] = await Promise.all([stage.team("ours"), stage.team("ours")]);
  await stage.untilIdle();
  const hang = hung.coder.inject({}, { type: "hang" });
  const stuck = pools(hung.namespace, count);
  const objects = pools(healthy.namespace, count).flatMap((pool, index) => [stuck[index]!, pool]);
  const arrival = await time(stage, objects, healthy.namespace);
  assert.equal(arrival.arrived, count, "some provisioners never came up");
  assert.ok(hang.hits > 0, "nothing called the Coder that hangs");
  await checkKeys(stage.cluster, healthy);
  hang.remove();
  return arrival;
}
