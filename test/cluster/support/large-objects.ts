// Pools whose hook requests are large, because they mount large Secrets.
import type { Cluster, RunningCoder } from "./cluster.ts";
import { credential, provisioner } from "./objects.ts";
import { metric } from "./replicas.ts";

const LARGEST_VALUE = "x".repeat(1024 * 1024);

/** Creates `pools` pools that each mount the same `secrets` Secrets of 1 MiB. */
export async function createLargePools(
  { api }: Cluster,
  namespace: string,
  coder: RunningCoder,
  { pools, secrets },
) {
  const names = Array.from({ length: secrets }, (_, index) => `large-${index}`);
  for (const name of names)
    await api.create(credential(namespace, name, { value: LARGEST_VALUE }, coder.url));
  const volumes = names.map((name) => ({ name, secret: { secretName: name } }));
  return Promise.all(
    Array.from({ length: pools }, (_, index) =>
      api.create(provisioner(namespace, `large-${index}`, { volumes })),
    ),
  );
}

export async function refusedForRoom({ replicas }: Cluster): Promise<number> {
  const counts = await Promise.all(
    replicas.map((replica) => metric(replica, "coder_sync_rejected_requests_total", { code: "429" })),
  );
  return counts.reduce((sum, count) => sum + count, 0);
}

/** What Metacontroller has complained of in that namespace, apart from the fence doing its work. */
export async function syncErrors({ api }: Cluster, namespace: string): Promise<string[]> {
  const events: any[] = await api.list("Event", namespace);
  return events
    .filter(({ reason }) => reason === "SyncError")
    .map(({ message }) => message)
    .filter((message) => !message.includes("computed from a stale view"));
}
