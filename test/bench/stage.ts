// One cluster on which runs take turns. Each run gets new hook servers, a new Metacontroller and its own namespaces.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { pathOf } from "../cluster/support/api-store.ts";
import { type Cluster, type RunningCoder, startCluster } from "../cluster/support/cluster.ts";
import { IS_REAL } from "../cluster/support/metacontroller.ts";
import { connect, provisioner } from "../cluster/support/objects.ts";
import { waitFor } from "../cluster/support/wait.ts";
import type { Settings } from "../fake-coder/index.ts";
import type { KubeObject } from "../stand-in/index.ts";

const BASELINE_HOOK = fileURLToPath(new URL("baseline-hook.mjs", import.meta.url));
const CHILD_KINDS = ["Deployment", "Secret", "ServiceAccount", "Role", "RoleBinding"];
const CHILDREN = `labelSelector=${encodeURIComponent("app.kubernetes.io/name=coder-provisioner")}`;
const LATENCY_MS = 20;
const CLIENTS = 10;
const PROFILE_PIECE_SECONDS = 2;

export interface Team {
  namespace: string;
  coder: RunningCoder;
}

/** Takes the items in order, ten at a time. */
export async function inParallel<T>(items: T[], work: (item: T) => Promise<unknown>): Promise<void> {
  const queue = items.values();
  const client = async () => {
    for (const item of queue) await work(item);
  };
  await Promise.all(Array.from({ length: CLIENTS }, client));
}

export function pools(namespace: string, count: number): KubeObject[] {
  return Array.from({ length: count }, (_, index) => provisioner(namespace, `pool-${index}`));
}

export class Stage {
  readonly cluster: Cluster;
  readonly #profileTo: string | undefined;
  #namespaces: string[] = [];
  #serial = 0;

  constructor(cluster: Cluster, profileTo: string | undefined) {
    this.cluster = cluster;
    this.#profileTo = profileTo;
  }

  static async open<T>(
    { pods, profileTo }: { pods: boolean; profileTo: string | undefined },
    use: (stage: Stage) => Promise<T>,
  ): Promise<T> {
    const stage = new Stage(await startCluster(pods ? {} : { pods: false }), profileTo);
    try {
      return await use(stage);
    } catch (error) {
      console.error(stage.cluster.recentLogs());
      throw error;
    } finally {
      await stage.#stopReplicas();
      await stage.cluster.stop();
    }
  }

  /** Node writes a profile only if it ends by itself. */
  async #stopReplicas(): Promise<void> {
    await Promise.all(
      this.cluster.replicas.map((each) => each.kill(this.#profileTo ? "SIGTERM" : "SIGKILL")),
    );
  }

  /**
   * Saves Metacontroller's CPU profile during `work`, if profiles are wanted. Go must be told a profile's length in
   * advance, so it comes in short pieces, which `go tool pprof` adds up.
   */
  async profiled<T>(name: string, work: () => Promise<T>): Promise<T> {
    if (!this.#profileTo || !IS_REAL) return work();
    const folder = join(this.#profileTo, `metacontroller-${name}`);
    mkdirSync(folder, { recursive: true });
    const url = `${this.cluster.metacontroller.pprofUrl}/profile?seconds=${PROFILE_PIECE_SECONDS}`;
    const ended = new AbortController();
    async function record(): Promise<void> {
      for (let piece = 1; !ended.signal.aborted; piece++) {
        const response = await fetch(url);
        if (!response.ok) throw new Error(`Metacontroller gave no profile: ${await response.text()}`);
        writeFileSync(join(folder, `${piece}.pprof`), Buffer.from(await response.arrayBuffer()));
      }
    }
    const [result] = await Promise.all([work().finally(() => ended.abort()), record()]);
    return result;
  }

  async serveOurs(): Promise<void> {
    await this.#stopReplicas();
    const flags = ["--cpu-prof", `--cpu-prof-dir=${this.#profileTo}`];
    const profiled = [process.execPath, ...flags, this.cluster.sandbox.path("dist/src/bin.js"), "serve"];
    await this.cluster.serve(this.#profileTo ? { command: profiled } : {});
  }

  async serveBaseline(mode: "children" | "record" | "constant", path: string): Promise<void> {
    await this.#stopReplicas();
    await this.cluster.serve({ command: [process.execPath, BASELINE_HOOK, mode, path] });
  }

  /** Clears away the last run's provisioners, which would be synced during this one. */
  async begin(hook: "ours" | "baseline"): Promise<void> {
    const { metacontroller, sandbox } = this.cluster;
    await metacontroller.kill();
    await Promise.all([
      ...this.#namespaces.splice(0).map((namespace) => this.#clear(namespace)),
      hook === "ours" ? this.serveOurs() : this.serveBaseline("children", sandbox.path("dist")),
    ]);
    await metacontroller.start();
  }

  async #clear(namespace: string): Promise<void> {
    const { api } = this.cluster;
    const deleteAll = async (kind: string, query = "") =>
      api.store.request("DELETE", `${pathOf(await api.resource(kind), namespace)}?${query}`);
    const owners = await api.list("CoderProvisioner", namespace);
    await Promise.all([
      ...CHILD_KINDS.map((kind) => deleteAll(kind, CHILDREN)),
      inParallel(owners, (pool) => api.patch(pool, { metadata: { finalizers: null } })),
    ]);
    await deleteAll("CoderProvisioner");
  }

  /** A namespace in which one provisioner already has its Deployment, so that Metacontroller's watches are open. */
  async team(hook: "ours" | "baseline", settings: Partial<Settings> = {}): Promise<Team> {
    const { cluster } = this;
    const namespace = `${hook}-${++this.#serial}`;
    this.#namespaces.push(namespace);
    const coder = await cluster.startCoder({ latencyMs: LATENCY_MS, settings });
    if (hook === "ours") await connect(cluster, namespace, coder);
    else {
      const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
      await cluster.api.create({
        apiVersion: "v1",
        kind: "Namespace",
        metadata: { name: namespace, labels },
      });
    }
    await cluster.api.create(provisioner(namespace, "first"));
    await waitFor("the first Deployment", () =>
      cluster.api.get("Deployment", namespace, "provisioner-first"),
    );
    return { namespace, coder };
  }

  /** Resolves when the hooks have had no call for a moment. */
  async untilIdle(): Promise<void> {
    let last = -1;
    const isIdle = async () => last === (last = await this.cluster.hookCalls());
    await waitFor("the syncs to end", isIdle, { everyMs: 700 });
  }
}
