import { CompositeController } from "./composite.ts";
import type { Controller } from "./controller.ts";
import { DecoratorController } from "./decorator.ts";
import { type MetacontrollerOptions, Process } from "./process.ts";
import type { KubeObject } from "./store.ts";
import { backoffMs } from "./work-queue.ts";

interface Entry {
  definition: KubeObject;
  running?: Controller;
  cancelRetry?: () => void;
}

const CONTROLLERS = { CompositeController, DecoratorController };

export const isController = (object: KubeObject) => Object.hasOwn(CONTROLLERS, object.kind);

/** Stands in for Metacontroller v4.17, on any store and any clock. */
export class Metacontroller {
  readonly options: MetacontrollerOptions;
  /** Why a controller is not running, by `<kind>/<name>`. It is tried again with backoff. */
  readonly failures = new Map<string, string>();
  readonly #entries = new Map<string, Entry>();
  #process: Process | undefined;

  constructor(options: MetacontrollerOptions) {
    this.options = options;
    for (const definition of options.controllers ?? []) void this.add(definition);
  }

  /** No sync is queued or under way, and no cache is behind. Timed resyncs and retries may be pending. */
  get idle(): boolean {
    for (const { running } of this.#entries.values()) if (running && !running.idle) return false;
    return !this.#process?.caches.some((cache) => cache.behind);
  }

  /** Starts with fresh caches. Resolves once every controller runs or is in `failures`. */
  async start(): Promise<void> {
    if (this.#process) return;
    const process = (this.#process = new Process(this.options));
    await Promise.all([...this.#entries].map(([key, entry]) => this.#launch(process, key, entry)));
  }

  /** Dies at once, as if killed: calls under way are hung up on, and writes not yet sent never are. */
  stop(): void {
    for (const entry of this.#entries.values()) this.#halt(entry);
    this.#process?.kill();
    this.#process = undefined;
  }

  restart(): Promise<void> {
    this.stop();
    return this.start();
  }

  /** Adds a controller, or replaces the one of that kind and name. */
  add(definition: KubeObject): Promise<void> {
    if (!isController(definition)) throw new Error(`A ${definition.kind} is not a controller`);
    this.remove(definition);
    const key = `${definition.kind}/${definition.metadata.name}`;
    const entry = { definition };
    this.#entries.set(key, entry);
    return this.#process ? this.#launch(this.#process, key, entry) : Promise.resolve();
  }

  /** Its finalizers stay on their objects. */
  remove({ kind, metadata }: Pick<KubeObject, "kind" | "metadata">): void {
    const key = `${kind}/${metadata.name}`;
    const entry = this.#entries.get(key);
    if (entry) this.#halt(entry);
    this.#entries.delete(key);
    this.failures.delete(key);
  }

  #halt(entry: Entry): void {
    entry.cancelRetry?.();
    entry.running?.stop();
    entry.running = undefined;
  }

  async #launch(process: Process, key: string, entry: Entry, failures = 0): Promise<void> {
    const { definition } = entry;
    const controller = new CONTROLLERS[definition.kind as keyof typeof CONTROLLERS](process, definition);
    const error = await controller.prepare().catch((thrown: Error) => thrown);
    if (!process.alive || this.#entries.get(key) !== entry) return;
    if (error) {
      this.failures.set(key, error.message);
      entry.cancelRetry = process.clock.after(
        backoffMs(failures),
        () => void this.#launch(process, key, entry, failures + 1),
      );
      return;
    }
    this.failures.delete(key);
    entry.running = controller;
    controller.start();
  }
}
