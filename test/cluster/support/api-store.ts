// The stand-in's Store, on a real API server.
import { createInterface } from "node:readline";
import { Pool } from "undici";
import {
  type DeleteOptions,
  type KubeObject,
  type Resource,
  type Store,
  StoreError,
  type Watch,
  type WatchEvent,
} from "../../stand-in/store.ts";
import { sleep } from "./wait.ts";

export interface Credentials {
  server: string;
  ca: string;
  token: string;
}

const REFUSALS = ["NotFound", "AlreadyExists", "Conflict", "Invalid", "Forbidden"];

const groupPath = (apiVersion: string) => `${apiVersion.includes("/") ? "/apis" : "/api"}/${apiVersion}`;

export function pathOf({ apiVersion, resource, namespaced }: Resource, namespace?: string, name?: string) {
  const scope = namespaced && namespace ? `/namespaces/${namespace}` : "";
  return `${groupPath(apiVersion)}${scope}/${resource}${name ? `/${encodeURIComponent(name)}` : ""}`;
}

const objectPath = (resource: Resource, { metadata }: KubeObject) =>
  pathOf(resource, metadata.namespace, metadata.name);

export class ApiStore implements Store {
  readonly #pool: Pool;
  readonly #authorization: string;
  readonly #discovered = new Map<string, Resource>();
  readonly #watches = new Set<AbortController>();

  constructor({ server, ca, token }: Credentials) {
    this.#pool = new Pool(server, { connect: { ca }, bodyTimeout: 0 });
    this.#authorization = `Bearer ${token}`;
  }

  /** Any path of the API. Resolves to the answer's JSON, or to its text if it is none. */
  async request(method: string, path: string, body?: unknown, type = "application/json"): Promise<any> {
    const headers = { authorization: this.#authorization, "content-type": type };
    const response = await this.#pool.request({ method, path, headers, body: JSON.stringify(body) });
    const isJson = response.headers["content-type"] === "application/json";
    const answer: any = isJson ? await response.body.json() : await response.body.text();
    if (response.statusCode < 300) return answer;
    const reason = answer.reason ?? (response.statusCode === 404 && "NotFound");
    const message = answer.message ?? answer;
    if (REFUSALS.includes(reason)) throw new StoreError(reason, message);
    throw new Error(`${method} ${path}: ${response.statusCode} ${message}`);
  }

  async discover(apiVersion: string, resourceOrKind: string): Promise<Resource | undefined> {
    const key = `${apiVersion} ${resourceOrKind}`;
    if (this.#discovered.has(key)) return this.#discovered.get(key);
    const { resources = [] } = (await orAbsent(this.request("GET", groupPath(apiVersion)))) ?? {};
    for (const { name, kind, namespaced } of resources.filter((each) => !each.name.includes("/"))) {
      const hasStatus = resources.some((each) => each.name === `${name}/status`);
      const resource = { apiVersion, kind, resource: name, namespaced, hasStatus };
      this.#discovered.set(`${apiVersion} ${name}`, resource).set(`${apiVersion} ${kind}`, resource);
    }
    return this.#discovered.get(key);
  }

  async readAll(resource: Resource, namespace?: string): Promise<{ items: KubeObject[]; version: string }> {
    const { items, metadata } = await this.request("GET", pathOf(resource, namespace));
    const { apiVersion, kind } = resource;
    return { items: items.map((item) => ({ apiVersion, kind, ...item })), version: metadata.resourceVersion };
  }

  async watch(resource: Resource, onEvent: (event: WatchEvent) => void): Promise<Watch> {
    const { items, version } = await this.readAll(resource);
    const stopped = new AbortController();
    this.#watches.add(stopped);
    void this.#follow(resource, items, version, onEvent, stopped.signal);
    return { items, stop: () => stopped.abort() };
  }

  async #follow(
    resource: Resource,
    items: KubeObject[],
    version: string | undefined,
    onEvent: (event: WatchEvent) => void,
    signal: AbortSignal,
  ): Promise<void> {
    const known = new Map(items.map((item) => [item.metadata.uid, item]));
    const report = (event: WatchEvent) => {
      if (event.type === "DELETED") known.delete(event.object.metadata.uid);
      else known.set(event.object.metadata.uid, event.object);
      // Outside the loop below, which would take a listener's fault for a broken connection.
      queueMicrotask(() => signal.aborted || onEvent(event));
    };
    while (!signal.aborted) {
      try {
        version ??= await this.#relist(resource, known, report);
        const path = `${pathOf(resource)}?watch=true&allowWatchBookmarks=true&resourceVersion=${version}`;
        const headers = { authorization: this.#authorization };
        const { statusCode, body } = await this.#pool.request({ method: "GET", path, headers, signal });
        for await (const line of createInterface({ input: body })) {
          const event = JSON.parse(line);
          if (statusCode !== 200 || event.type === "ERROR") throw new Error(line);
          version = event.object.metadata.resourceVersion;
          if (event.type !== "BOOKMARK") report(event);
        }
      } catch {
        version = undefined;
        await sleep(200);
      }
    }
  }

  /** Reports what changed while no watch was open. */
  async #relist(resource: Resource, known: Map<unknown, KubeObject>, report: (event: WatchEvent) => void) {
    const { items, version } = await this.readAll(resource);
    const present = new Set<unknown>(items.map(({ metadata }) => metadata.uid));
    for (const [uid, object] of known) if (!present.has(uid)) report({ type: "DELETED", object });
    for (const object of items) {
      const before = known.get(object.metadata.uid);
      if (before?.metadata.resourceVersion !== object.metadata.resourceVersion)
        report({ type: before ? "MODIFIED" : "ADDED", object });
    }
    return version;
  }

  read(resource: Resource, namespace: string | undefined, name: string): Promise<KubeObject> {
    return this.request("GET", pathOf(resource, namespace, name));
  }

  create(resource: Resource, object: KubeObject): Promise<KubeObject> {
    return this.request("POST", pathOf(resource, object.metadata.namespace), object);
  }

  update(resource: Resource, object: KubeObject): Promise<KubeObject> {
    return this.request("PUT", objectPath(resource, object), object);
  }

  updateStatus(resource: Resource, object: KubeObject): Promise<KubeObject> {
    return this.request("PUT", `${objectPath(resource, object)}/status`, object);
  }

  async remove(resource: Resource, namespace: string | undefined, name: string, options: DeleteOptions = {}) {
    const body = { preconditions: { uid: options.uid }, propagationPolicy: options.propagation };
    await this.request("DELETE", pathOf(resource, namespace, name), body);
  }

  async close(): Promise<void> {
    for (const watch of this.#watches) watch.abort();
    await this.#pool.destroy();
  }
}

/** Turns NotFound into undefined. */
export function orAbsent<T>(reading: Promise<T>): Promise<T | undefined> {
  return reading.catch((error) => {
    if (error.reason !== "NotFound") throw error;
    return undefined;
  });
}
