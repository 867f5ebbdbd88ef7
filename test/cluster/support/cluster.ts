/**
 * A real Kubernetes control plane with coder-sync installed. Benchmarks call `startCluster`; tests use suite.ts.
 *
 *   const coder = await cluster.startCoder();
 *   await connect(cluster, "team", coder);  // objects.ts: a namespace with a ready control plane
 *   await cluster.until(await cluster.api.create(provisioner("team", "pool")), "Ready");
 *   await cluster.replicas[0].kill();
 */
import { systemClock } from "../../../src/coder/clock.ts";
import { findCondition } from "../../../src/kube/conditions.ts";
import {
  FakeCoder,
  type FakeCoderOptions,
  type FakeDaemon,
  type ListenOptions,
} from "../../fake-coder/index.ts";
import type { KubeObject, Pod, Pods } from "../../stand-in/index.ts";
import type { Client } from "./client.ts";
import { createCrds, install, type InstallOptions } from "./install.ts";
import { type ApiCall, type Kubernetes, startKubernetes } from "./kubernetes.ts";
import { type Metacontroller, METACONTROLLER_CRDS, metacontrollerDaemon } from "./metacontroller.ts";
import { type PodBehaviour, playPods } from "./pods.ts";
import { installPrograms } from "./programs.ts";
import {
  buildService,
  defineReplicas,
  metric,
  mountSecrets,
  type Replica,
  startBalancer,
} from "./replicas.ts";
import { type Env, Sandbox } from "./sandbox.ts";
import { startSetupJob } from "./setup-job.ts";
import { sleep, waitFor } from "./wait.ts";

export interface ClusterOptions extends InstallOptions {
  /** Installs and starts neither Metacontroller nor coder-sync, for a test that does so itself. */
  bare?: boolean;
  /** Further CRDs, created before anything that discovers kinds has started. */
  crds?: KubeObject[];
  /** Further controllers for kube-controller-manager to run. */
  controllers?: string[];
  /** Laid over the Deployment's settings. */
  env?: Env;
  /** Laid over the default, where daemons connect to their Coder and proxies register. False plays no pods. */
  pods?: PodBehaviour | false;
}

export type RunningCoder = FakeCoder & { url: string; close(): Promise<void> };

export class Cluster {
  readonly sandbox = new Sandbox();
  api!: Client;
  /** The service's namespace. */
  namespace!: string;
  /** Where Metacontroller calls the service. */
  serviceUrl!: string;
  replicas: Replica[] = [];
  metacontroller!: Metacontroller;
  pods!: Pods;
  readonly #coders: RunningCoder[] = [];
  #kubernetes!: Kubernetes;
  #serviceCommand!: string[];

  async start(options: ClusterOptions): Promise<void> {
    const { sandbox } = this;
    [this.#kubernetes, this.#serviceCommand] = await Promise.all([
      startKubernetes(sandbox, options.controllers),
      buildService(sandbox),
    ]);
    this.api = this.#kubernetes.api;
    this.serviceUrl = await startBalancer(sandbox, () => this.replicas);
    this.metacontroller = await metacontrollerDaemon(sandbox, this.#kubernetes.metacontrollerKubeconfig);
    await createCrds(this.api, [...(options.bare ? [] : METACONTROLLER_CRDS), ...(options.crds ?? [])]);
    if (options.bare) return this.#startControllers(options);
    this.namespace = await install(sandbox, options);
    // Metacontroller starts afterwards, so the Job need not wait for its discovery.
    await this.finishInstall({ job: { DISCOVERY_SECONDS: "0" }, env: options.env });
    await Promise.all([this.#startControllers(options), this.metacontroller.start()]);
    await this.until({ kind: "CoderCleanup", metadata: { name: "cluster" } }, "Ready");
  }

  /** Starts kube-controller-manager, and what plays the pods. */
  async #startControllers({ pods }: ClusterOptions): Promise<void> {
    await this.#kubernetes.controllerManager.start();
    if (pods !== false) this.pods = await playPods(this.sandbox, this.api, { ...this.#daemons(), ...pods });
  }

  /** The image's entry point. */
  get program(): string[] {
    return this.#serviceCommand.slice(0, -1);
  }

  /** Nothing here resolves the Service's name, so the Job is told where the replicas are. */
  startSetupJob(env: Env = {}) {
    return startSetupJob(this.sandbox, this.api, this.namespace, this.program, {
      SERVICE_URL: this.serviceUrl,
      ...env,
    });
  }

  /** Runs the pods of an install or upgrade that was just applied. Resolves to the setup Job's log. */
  async finishInstall({ job = {} as Env, env = {} as Env } = {}): Promise<string> {
    const setup = await this.startSetupJob(job);
    await waitFor("the Job to create the Secrets", () =>
      this.remountSecrets().then(
        () => true,
        (error) => Promise.reject(new Error(`${error.message}\n${setup.log()}`)),
      ),
    );
    await this.serve({ env });
    const deployment = await this.#deployment();
    const { replicas } = deployment.spec;
    const counts = {
      replicas,
      updatedReplicas: replicas,
      readyReplicas: replicas,
      availableReplicas: replicas,
    };
    await this.api.patch(
      deployment,
      { status: { observedGeneration: deployment.metadata.generation, ...counts } },
      "status",
    );
    return setup.finished();
  }

  stop(): Promise<void> {
    return this.sandbox.close();
  }

  /** Resolves to what it printed, or rejects with its errors. Paths are relative to the repository. */
  kubectl(...args: string[]): Promise<string> {
    return this.sandbox.run(["kubectl", ...args]);
  }

  /**
   * Replaces the replicas. Another hook server's `command` gets the same settings: it is to serve HTTPS on
   * HOST and PORT with TLS_CERT_FILE and TLS_KEY_FILE, and answer /readyz on METRICS_PORT.
   */
  async serve({ command = this.#serviceCommand, env = {} as Env } = {}): Promise<void> {
    await Promise.all(this.replicas.map((replica) => replica.kill()));
    await this.remountSecrets();
    this.replicas = await defineReplicas(this.sandbox, await this.#deployment(), command, env);
    await Promise.all(this.replicas.map((replica) => replica.start()));
  }

  /** What the kubelet does within a minute or so of a change to the service's Secrets. */
  async remountSecrets(): Promise<void> {
    await mountSecrets(this.sandbox, this.api, await this.#deployment());
  }

  async #deployment(): Promise<KubeObject> {
    return (await this.api.get("Deployment", this.namespace, "coder-sync"))!;
  }

  /** A fake Coder over HTTP. It stops with the cluster. */
  async startCoder(options: Partial<FakeCoderOptions> & ListenOptions = {}): Promise<RunningCoder> {
    const fake = new FakeCoder({ clock: systemClock, random: Math.random, ...options });
    const { url, close } = await fake.listen(options);
    this.sandbox.onClose(close);
    const coder = Object.assign(fake, { url, close });
    this.#coders.push(coder);
    return coder;
  }

  #daemons(): PodBehaviour {
    const daemons = new Map<Pod, FakeDaemon | undefined>();
    const coderAt = (url: string | undefined) => this.#coders.find((each) => url?.startsWith(each.url));
    return {
      started: (pod) => {
        const { CODER_PRIMARY_ACCESS_URL: primary, CODER_PROXY_SESSION_TOKEN: token } = pod.env;
        // The Go operator's sample has a placeholder for a token, and its pod must still count as running.
        if (token !== undefined) coderAt(primary)?.person.registerProxy(token);
        const { CODER_URL: url, CODER_PROVISIONER_DAEMON_KEY: key } = pod.env;
        if (key === undefined) return true;
        daemons.set(pod, coderAt(url)?.person.connectDaemon(key, { name: pod.name }));
        return daemons.get(pod) !== undefined;
      },
      stopped: (pod) => daemons.get(pod)?.stop(),
    };
  }

  /** Waits until this condition is true of the object's current spec, and resolves to the object. */
  until(object: Pick<KubeObject, "kind" | "metadata">, type: string, reason?: string): Promise<KubeObject> {
    return waitFor(`${object.kind} ${object.metadata.name} to be ${type} ${reason ?? ""}`, async () => {
      const live: any = await this.api.reread(object);
      const condition = findCondition(live, type);
      const isCurrent = condition?.observedGeneration === live.metadata.generation;
      if (isCurrent && condition?.status === "True" && (!reason || condition.reason === reason)) return live;
      throw new Error(`its Ready condition is ${JSON.stringify(findCondition(live, "Ready"))}`);
    });
  }

  async untilGone(object: Pick<KubeObject, "kind" | "metadata">, timeoutMs?: number): Promise<void> {
    const isGone = async () => {
      const live = await this.api.reread(object);
      if (live) throw new Error(`its status is ${JSON.stringify(live.status)}`);
      return true;
    };
    await waitFor(`${object.kind} ${object.metadata.name} to go`, isGone, { timeoutMs });
  }

  /** Every write that Metacontroller has sent, also those that were refused or changed nothing. */
  writes(): ApiCall[] {
    return this.#kubernetes.calls().filter((call) => !["list", "watch"].includes(call.verb));
  }

  /** What the API server has answered Metacontroller with 403. */
  forbidden(): ApiCall[] {
    return this.#kubernetes.calls().filter(({ code }) => code === 403);
  }

  /** Waits until Metacontroller has written nothing for that long. */
  async untilQuiet(forMs = 1500): Promise<void> {
    await waitFor("Metacontroller to stop writing", async () => {
      const before = this.writes().length;
      await sleep(forMs);
      const written = this.writes().slice(before);
      if (written.length > 0) throw new Error(`it still sends ${JSON.stringify(written.slice(0, 3))}`);
      return true;
    });
  }

  /** Lets these objects come to rest, has each synced again, and resolves to the writes that followed. */
  async writesOfAnotherSync(...objects: Pick<KubeObject, "kind" | "metadata">[]): Promise<ApiCall[]> {
    await this.untilQuiet();
    const before = this.writes().length;
    for (const object of objects) {
      const syncs = () => this.hookCalls({ kind: object.kind, action: "sync" });
      const earlier = await syncs();
      await this.api.patch(object, { metadata: { annotations: { nudged: `${Date.now()}` } } });
      await waitFor(`another sync of ${object.metadata.name}`, async () => (await syncs()) > earlier);
    }
    await this.untilQuiet();
    return this.writes().slice(before);
  }

  /** Calls that the running replicas have answered, by the labels `kind`, `action` and `reason`. */
  async hookCalls(labels: Record<string, string> = {}): Promise<number> {
    const running = this.replicas.filter(({ pid }) => pid);
    const counts = await Promise.all(
      running.map((each) => metric(each, "coder_sync_hook_calls_total", labels)),
    );
    return counts.reduce((sum, count) => sum + count, 0);
  }

  /** The end of each log, for a test that failed. */
  recentLogs(characters = 1500): string {
    const daemons = [...this.replicas, ...(this.metacontroller?.pid ? [this.metacontroller] : [])];
    return daemons.map((daemon) => `--- ${daemon.name}\n${daemon.log().slice(-characters)}`).join("\n");
  }
}

export async function startCluster(options: ClusterOptions = {}): Promise<Cluster> {
  await installPrograms();
  const cluster = new Cluster();
  try {
    await cluster.start(options);
    return cluster;
  } catch (error) {
    console.error(cluster.recentLogs());
    await cluster.stop();
    throw error;
  }
}
