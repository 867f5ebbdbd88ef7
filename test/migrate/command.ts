// Runs the built command against a test cluster.
import type { Cluster } from "../cluster/support/cluster.ts";

/** Lets the replicas reach a fake Coder by a managed control plane's in-cluster URL. */
export const IN_CLUSTER_NAMES = {
  NODE_OPTIONS: `--import=${new URL("../cluster/support/cluster-dns.mjs", import.meta.url)}`,
};

/** Resolves to what it printed, or rejects with that. It finds the cluster only by its flag. */
export function migrate({ sandbox }: Cluster, ...args: string[]): Promise<string> {
  const command = [process.execPath, sandbox.path("dist/src/bin.js"), "migrate"];
  const kubeconfig = `--kubeconfig=${sandbox.path("admin.kubeconfig")}`;
  return sandbox.run([...command, kubeconfig, ...args], { env: { KUBECONFIG: sandbox.path("absent") } });
}

/** A fake Coder that stands where the pods of the control plane `coder` would, given this Service port. */
export async function managedCoder(cluster: Cluster, namespace: string, options = {}) {
  const coder = await cluster.startCoder(options);
  const port = Number(new URL(coder.url).port);
  coder.url = `http://coder.${namespace}.svc.cluster.local:${port}`;
  return { coder, port };
}

export const thingsIn = (coder) => [...coder.keys, ...coder.proxies, ...coder.providers, ...coder.mcpServers];
