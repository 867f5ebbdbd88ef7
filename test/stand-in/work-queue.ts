import type { Clock } from "../../src/coder/clock.ts";

/** No sync is instant, so even a hook that never settles lets simulated time pass. */
const PICK_UP_MS = 1;

export const backoffMs = (failures: number) => Math.min(5 * 2 ** failures, 1_000_000);

/** A controller's queue: an item waits at most once, and is worked on by one worker at a time. */
export class WorkQueue<Item> {
  readonly #waiting = new Set<Item>();
  readonly #working = new Set<Item>();
  readonly #delayed = new Map<Item, { at: number; cancel: () => void }>();
  readonly #clock: Clock;
  readonly #workers: number;
  readonly #work: (item: Item) => Promise<void>;
  #cancelPickUp: (() => void) | undefined;
  #stopped = false;

  /** `work` must not reject. */
  constructor(clock: Clock, workers: number, work: (item: Item) => Promise<void>) {
    this.#clock = clock;
    this.#workers = workers;
    this.#work = work;
  }

  get idle(): boolean {
    return this.#waiting.size + this.#working.size === 0;
  }

  add(item: Item): void {
    if (this.#stopped) return;
    this.#waiting.add(item);
    if (!this.#working.has(item)) this.#wake();
  }

  /** Only an item's earliest time is kept, so a later one that was asked for first is forgotten. */
  addAfter(item: Item, ms: number): void {
    if (ms <= 0 || this.#stopped) return this.add(item);
    const at = this.#clock.now() + ms;
    const known = this.#delayed.get(item);
    if (known && known.at <= at) return;
    known?.cancel();
    const cancel = this.#clock.after(ms, () => {
      this.#delayed.delete(item);
      this.add(item);
    });
    this.#delayed.set(item, { at, cancel });
  }

  stop(): void {
    this.#stopped = true;
    this.#waiting.clear();
    this.#cancelPickUp?.();
    for (const { cancel } of this.#delayed.values()) cancel();
  }

  #wake(): void {
    if (this.#working.size < this.#workers)
      this.#cancelPickUp ??= this.#clock.after(PICK_UP_MS, this.#pickUp);
  }

  readonly #pickUp = () => {
    this.#cancelPickUp = undefined;
    for (const item of this.#waiting) {
      if (this.#working.size >= this.#workers) return;
      if (this.#working.has(item)) continue;
      this.#waiting.delete(item);
      this.#working.add(item);
      void this.#work(item).then(() => {
        this.#working.delete(item);
        if (this.#waiting.size > 0) this.#wake();
      });
    }
  };
}
