import type { Clock } from "../../src/coder/clock.ts";

interface Timer {
  at: number;
  order: number;
  run: (() => void) | undefined;
}

export interface SimClockOptions {
  start?: number;
  /** Turn the event loop between events. Slower; for code that waits on streams, such as Fastify's `inject`. */
  turnEventLoop?: boolean;
}

const earlier = (a: Timer, b: Timer) => a.at < b.at || (a.at === b.at && a.order < b.order);
const resolved = Promise.resolve();

/** Simulated time. Timers run in order, each after every promise chain of the one before has come to rest. */
export class SimClock implements Clock {
  /** Called after each event and its promise chains. What it or a timer throws rejects the run. */
  afterEach: (() => void) | undefined;
  /** How many timers have run. */
  events = 0;
  #now: number;
  #order = 0;
  #running = false;
  readonly #heap: Timer[] = [];
  readonly #turnEventLoop: boolean;

  constructor({ start = Date.UTC(2026, 0, 1), turnEventLoop = false }: SimClockOptions = {}) {
    this.#now = start;
    this.#turnEventLoop = turnEventLoop;
  }

  now(): number {
    return this.#now;
  }

  after(ms: number, run: () => void): () => void {
    const timer: Timer = { at: this.#now + (ms > 0 ? ms : 0), order: this.#order++, run };
    const heap = this.#heap;
    let at = heap.length;
    for (; at > 0 && earlier(timer, heap[(at - 1) >> 1]!); at = (at - 1) >> 1)
      heap[at] = heap[(at - 1) >> 1]!;
    heap[at] = timer;
    return () => void (timer.run = undefined);
  }

  sleep(ms: number): Promise<void> {
    return new Promise((resolve) => this.after(ms, resolve));
  }

  /** The same timers, seen from a machine whose wall clock is off. */
  skewed(offsetMs: number | (() => number)): Clock {
    const offset = typeof offsetMs === "number" ? () => offsetMs : offsetMs;
    return { now: () => this.#now + offset(), after: (ms, run) => this.after(ms, run) };
  }

  async run(ms: number): Promise<void> {
    await this.runUntil(() => false, ms);
  }

  /** Runs until `done` holds, and says whether it did within `maxMs`. */
  async runUntil(done: () => unknown, maxMs: number): Promise<boolean> {
    if (this.#running) throw new Error("The clock is already running");
    this.#running = true;
    try {
      return await new Promise((resolve, reject) => this.#loop(done, this.#now + maxMs, resolve, reject));
    } finally {
      this.#running = false;
    }
  }

  #loop(done: () => unknown, end: number, resolve: (met: boolean) => void, reject: (error: unknown) => void) {
    const first = this.events;
    // A tick that a microtask asks for runs once the microtask queue is empty, and costs no system call.
    // The rare full turn lets a test runner's own timeout fire.
    const whenDrained = () =>
      this.#turnEventLoop || this.events % 8192 === 8191 ? setImmediate(step) : process.nextTick(step);
    const step = () => {
      try {
        if (this.events > first) this.afterEach?.();
        if (done()) return resolve(true);
        if (!this.#runNext(end)) return resolve(false);
        void resolved.then(whenDrained);
      } catch (error) {
        reject(error);
      }
    };
    void resolved.then(whenDrained);
  }

  #runNext(end: number): boolean {
    while (this.#heap.length > 0 && this.#heap[0]!.at <= end) {
      const { at, run } = this.#pop();
      if (!run) continue;
      this.#now = at;
      this.events++;
      run();
      return true;
    }
    this.#now = end;
    return false;
  }

  #pop(): Timer {
    const heap = this.#heap;
    const top = heap[0]!;
    const last = heap.pop()!;
    if (heap.length === 0) return top;
    let at = 0;
    for (let child = 1; child < heap.length; child = 2 * at + 1) {
      if (child + 1 < heap.length && earlier(heap[child + 1]!, heap[child]!)) child++;
      if (!earlier(heap[child]!, last)) break;
      heap[at] = heap[child]!;
      at = child;
    }
    heap[at] = last;
    return top;
  }
}

/** Fails the run with an error that the code around it would otherwise take for a fault and retry. */
export function failRun(clock: Clock, error: unknown): void {
  clock.after(0, () => {
    throw error;
  });
}
