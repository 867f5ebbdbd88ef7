// A quick client for tests, by kind. It costs a millisecond where kubectl costs a hundred.
import { API_VERSION } from "../../../src/kube/kinds.ts";
import type { KubeObject, Propagation, Resource } from "../../stand-in/store.ts";
import { type ApiStore, orAbsent, pathOf } from "./api-store.ts";

const API_VERSIONS = [
  "v1",
  API_VERSION,
  "apps/v1",
  "rbac.authorization.k8s.io/v1",
  "networking.k8s.io/v1",
  "policy/v1",
  "apiextensions.k8s.io/v1",
  "metacontroller.k8s.io/v1alpha1",
  "gateway.networking.k8s.io/v1",
];

type Named = Pick<KubeObject, "kind" | "metadata">;

export class Client {
  readonly store: ApiStore;
  readonly #resources = new Map<string, Resource>();

  constructor(store: ApiStore) {
    this.store = store;
  }

  async resource(kind: string): Promise<Resource> {
    for (const apiVersion of API_VERSIONS) {
      const resource = this.#resources.get(kind) ?? (await this.store.discover(apiVersion, kind));
      if (resource) return this.#resources.set(kind, resource).get(kind)!;
    }
    throw new Error(`The API server serves no ${kind}`);
  }

  async get(kind: string, namespace: string | undefined, name: string): Promise<KubeObject | undefined> {
    return orAbsent(this.store.read(await this.resource(kind), namespace, name));
  }

  /** The object as it is now; undefined once it is gone. */
  reread({ kind, metadata }: Named): Promise<KubeObject | undefined> {
    return this.get(kind, metadata.namespace, metadata.name);
  }

  async list(kind: string, namespace?: string): Promise<KubeObject[]> {
    return (await this.store.readAll(await this.resource(kind), namespace)).items;
  }

  /** Refuses unknown fields, as kubectl does. */
  async create(object: KubeObject, { dryRun = false } = {}): Promise<KubeObject> {
    const path = pathOf(await this.resource(object.kind), object.metadata.namespace);
    return this.store.request("POST", `${path}?fieldValidation=Strict${dryRun ? "&dryRun=All" : ""}`, object);
  }

  /** A merge patch, or a JSON patch if it is a list. */
  async patch({ kind, metadata }: Named, patch: object, subresource = ""): Promise<KubeObject> {
    const path = pathOf(await this.resource(kind), metadata.namespace, metadata.name);
    const type = `application/${Array.isArray(patch) ? "json" : "merge"}-patch+json`;
    return this.store.request("PATCH", subresource ? `${path}/${subresource}` : path, patch, type);
  }

  /** Does not wait for finalizers. */
  async delete({ kind, metadata }: Named, propagation: Propagation = "Background"): Promise<void> {
    await this.store.remove(await this.resource(kind), metadata.namespace, metadata.name, { propagation });
  }
}
