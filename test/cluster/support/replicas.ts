// Plays the kubelet and the Service for the installed Deployment: real processes, with its settings and Secrets.
import { once } from "node:events";
import { renameSync } from "node:fs";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";
import { pipeline } from "node:stream";
import type { KubeObject } from "../../stand-in/store.ts";
import type { Client } from "./client.ts";
import { answers } from "./kubernetes.ts";
import { Daemon, type Env, freePort, type Sandbox } from "./sandbox.ts";

export type Replica = Daemon & { port: number; metricsUrl: string };

/** Compiles the service, so that replicas run what the image runs. Resolves to their command. */
export async function buildService(sandbox: Sandbox): Promise<string[]> {
  await sandbox.run(["node_modules/.bin/tsc", "--noCheck", "--outDir", sandbox.path("dist")]);
  return [process.execPath, sandbox.path("dist/src/bin.js"), "serve"];
}

/** Writes the pod's Secret volumes under the sandbox, each file in one step. */
export async function mountSecrets(sandbox: Sandbox, api: Client, deployment: KubeObject): Promise<void> {
  const { containers, volumes } = deployment.spec.template.spec;
  for (const { name, mountPath } of containers[0].volumeMounts) {
    const { secretName } = volumes.find((volume) => volume.name === name).secret;
    const secret = await api.get("Secret", deployment.metadata.namespace, secretName);
    if (!secret) throw new Error(`The service's pods need Secret ${secretName}, which does not exist`);
    for (const [key, value] of Object.entries<string>(secret.data)) {
      const next = sandbox.write(`pod${mountPath}/.next`, Buffer.from(value, "base64"));
      renameSync(next, sandbox.path("pod", mountPath, key));
    }
  }
}

function podEnv(sandbox: Sandbox, deployment: KubeObject): Env {
  const { env, volumeMounts } = deployment.spec.template.spec.containers[0];
  const isMounted = (value: string) =>
    volumeMounts.some(({ mountPath }) => value.startsWith(`${mountPath}/`));
  return Object.fromEntries(
    env.map(({ name, value = "" }) => [name, isMounted(value) ? sandbox.path("pod", value) : value]),
  );
}

export function defineReplicas(
  sandbox: Sandbox,
  deployment: KubeObject,
  command: string[],
  extraEnv: Env = {},
): Promise<Replica[]> {
  const define = async (_: unknown, index: number) => {
    const [port, metricsPort] = [await freePort(), await freePort()];
    const listening = { HOST: "127.0.0.1", PORT: `${port}`, METRICS_PORT: `${metricsPort}` };
    const env = { ...podEnv(sandbox, deployment), ...extraEnv, ...listening };
    const side = `http://127.0.0.1:${metricsPort}`;
    const daemon = new Daemon(sandbox, `replica-${index}`, command, () => answers(`${side}/readyz`), env);
    return Object.assign(daemon, { port, metricsUrl: `${side}/metrics` });
  };
  return Promise.all(Array.from({ length: deployment.spec.replicas }, define));
}

/** As a Service does, it deals out connections and never opens the TLS inside. Resolves to its URL. */
export async function startBalancer(sandbox: Sandbox, replicas: () => Replica[]): Promise<string> {
  const sockets = new Set<Socket>();
  let turn = 0;
  const server = createServer({ noDelay: true }, (caller) => {
    const running = replicas().filter(({ pid }) => pid);
    if (running.length === 0) return void caller.destroy();
    const { port } = running[turn++ % running.length]!;
    sockets.add(caller);
    pipeline(caller, connect({ host: "127.0.0.1", port, noDelay: true }), caller, () =>
      sockets.delete(caller),
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  sandbox.onClose(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return `https://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** The sum of a metric's series that have these labels, since the replica last started. */
export async function metric(replica: Replica, name: string, labels: Record<string, string> = {}) {
  const lines = (await (await fetch(replica.metricsUrl)).text()).split("\n");
  return lines
    .filter((line) => line.split(/[{ ]/)[0] === name)
    .filter((line) => Object.entries(labels).every(([label, value]) => line.includes(`${label}="${value}"`)))
    .reduce((sum, line) => sum + Number(line.slice(line.lastIndexOf(" "))), 0);
}
