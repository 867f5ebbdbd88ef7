// Plays the scheduler, the kubelet and the endpoints controller for the Pods that the real Deployment controller makes.
import { Agent, request } from "undici";
import type { KubeObject } from "../../../stand-in/store.ts";
import { orAbsent, pathOf } from "../api-store.ts";
import type { Client } from "../client.ts";
import { sleep } from "../wait.ts";
import { type Container, startContainer, type Substitutions } from "./container.ts";
import { MissingInput } from "./container-env.ts";
import type { Machine } from "./machine.ts";
import type { Address } from "./network.ts";

const TICK_MS = 250;
const RESTART_DELAY_MS = 10_000;

export class Kubelet {
  /** Faults of this harness, which would otherwise show only as a pod that never starts. */
  readonly errors: unknown[] = [];
  readonly #machine: Machine;
  readonly #api: Client;
  readonly #objects = new Map<unknown, KubeObject>();
  readonly #namespaces = new Map<unknown, Substitutions>();
  readonly #containers: Container[] = [];
  readonly #lives = new Map<unknown, Promise<void>>();

  constructor(machine: Machine, api: Client) {
    this.#machine = machine;
    this.#api = api;
  }

  async start(): Promise<void> {
    for (const kind of ["Service", "Pod"]) {
      const resource = await this.#api.resource(kind);
      const { items } = await this.#api.store.watch(resource, ({ type, object }) => this.#see(object, type));
      for (const object of items) this.#see(object, "ADDED");
    }
  }

  /** Runs the pods that this namespace gets from now on. All others stay pending. */
  runPodsIn(namespace: string, substitutions: Substitutions = {}): void {
    this.#namespaces.set(namespace, substitutions);
  }

  /** Stops every container, and starts no more. */
  async stopPods(): Promise<void> {
    this.#namespaces.clear();
    await Promise.all(this.#lives.values());
  }

  /** Every container that has started in this namespace, oldest first. */
  containers(namespace?: string): Container[] {
    return this.#containers.filter(({ pod }) => !namespace || pod.metadata.namespace === namespace);
  }

  #see(object: KubeObject, type: string): void {
    const { uid, namespace } = object.metadata;
    if (type === "DELETED") this.#objects.delete(uid);
    else this.#objects.set(uid, object);
    this.#machine.network.setServices(serviceRoutes([...this.#objects.values()]));
    if (type === "ADDED" && object.kind === "Pod" && this.#namespaces.has(namespace)) {
      const life = orAbsent(this.#run(object)).catch((error) => void this.errors.push(error));
      this.#lives.set(uid, life);
    }
  }

  #isWanted({ metadata: { uid, namespace } }: KubeObject): boolean {
    const pod = this.#objects.get(uid);
    return pod !== undefined && !pod.metadata.deletionTimestamp && this.#namespaces.has(namespace);
  }

  async #run(created: KubeObject): Promise<void> {
    const { namespace, name } = created.metadata;
    const path = pathOf(await this.#api.resource("Pod"), namespace, name);
    // The API server gives a pod its grace period only once the pod is on a node.
    await this.#api.store.request("POST", `${path}/binding`, {
      metadata: { name },
      target: { name: "node" },
    });
    const pod = await this.#api.patch(created, { status: { podIP: this.#machine.newAddress() } }, "status");
    while (this.#isWanted(pod)) {
      const didRun = await this.#runContainer(pod);
      const restartAt = Date.now() + (didRun ? RESTART_DELAY_MS : TICK_MS);
      while (this.#isWanted(pod) && Date.now() < restartAt) await sleep(TICK_MS);
    }
    await this.#api.store.request("DELETE", path, { gracePeriodSeconds: 0 });
  }

  /** False if it could not start yet. */
  async #runContainer(pod: KubeObject): Promise<boolean> {
    let container: Container;
    try {
      container = await startContainer(
        this.#machine,
        this.#api,
        pod,
        this.#namespaces.get(pod.metadata.namespace),
      );
    } catch (error) {
      if (error instanceof MissingInput) return false;
      throw error;
    }
    this.#containers.push(container);
    let ready = false;
    while (this.#isWanted(pod) && !container.endedAt) {
      if (!ready && (ready = await isReady(pod))) await this.#report(pod, true);
      await sleep(TICK_MS);
    }
    await this.#report(pod, false);
    await container.stop();
    return true;
  }

  async #report(pod: KubeObject, ready: boolean): Promise<void> {
    const condition = { type: "Ready", status: ready ? "True" : "False", lastTransitionTime: new Date() };
    await orAbsent(this.#api.patch(pod, { status: { phase: "Running", conditions: [condition] } }, "status"));
  }
}

const portNumber = (pod: KubeObject, port: string | number): number =>
  pod.spec.containers[0].ports?.find(({ name }) => name === port)?.containerPort ?? port;

// The kubelet does not verify a pod's certificate.
const prober = new Agent({ connect: { rejectUnauthorized: false } });

async function isReady(pod: KubeObject): Promise<boolean> {
  const probe = pod.spec.containers[0].readinessProbe?.httpGet;
  if (!probe) return true;
  const url = `${probe.scheme.toLowerCase()}://${pod.status.podIP}:${portNumber(pod, probe.port)}${probe.path}`;
  try {
    const { statusCode, body } = await request(url, {
      dispatcher: prober,
      signal: AbortSignal.timeout(1000),
    });
    await body.dump();
    return statusCode < 400;
  } catch {
    return false;
  }
}

/** Each port of each Service, to one of its ready pods. */
function serviceRoutes(objects: KubeObject[]): Record<string, Address> {
  const routes: Record<string, Address> = {};
  for (const { metadata, spec } of objects.filter(({ kind }) => kind === "Service")) {
    const pod = objects.find(
      (each) =>
        each.kind === "Pod" &&
        each.metadata.namespace === metadata.namespace &&
        !each.metadata.deletionTimestamp &&
        each.status.conditions?.some(({ type, status }) => type === "Ready" && status === "True") &&
        Object.entries(spec.selector ?? {}).every(([key, value]) => each.metadata.labels?.[key] === value),
    );
    for (const { port, targetPort } of pod ? spec.ports : []) {
      const address = { host: pod!.status.podIP, port: portNumber(pod!, targetPort) };
      for (const domain of ["svc", "svc.cluster.local"])
        routes[`${metadata.name}.${metadata.namespace}.${domain}:${port}`] = address;
    }
  }
  return routes;
}
