/** The sum of many runs. */
export class Tally {
  runs = 0;
  cpuMs = 0;
  /** Each is `{ id, violation }`, where `id` replays it. */
  failures = [];
  counts = new Map();

  #count(counts) {
    for (const [key, count] of counts) this.counts.set(key, (this.counts.get(key) ?? 0) + count);
  }

  add(id, { counts, violation }) {
    this.runs++;
    this.#count(counts);
    if (violation) this.failures.push({ id, violation });
  }

  merge({ runs, cpuMs, failures, counts }) {
    this.runs += runs;
    this.cpuMs += cpuMs;
    this.failures.push(...failures);
    this.#count(counts);
    return this;
  }
}
