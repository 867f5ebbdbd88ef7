import { xoroshiro128plus } from "pure-rand";

/** Seeded randomness: the same seed and the same calls give the same answers. */
export class Random {
  readonly #generator;

  constructor(seed: number) {
    this.#generator = xoroshiro128plus(seed);
    // Neighbouring seeds begin with similar numbers.
    for (let i = 0; i < 16; i++) this.#generator.unsafeNext();
  }

  /** From 0 up to, but without, 1. */
  next(): number {
    return (this.#generator.unsafeNext() >>> 0) / 2 ** 32;
  }

  /** Both ends included. */
  int(least: number, most: number): number {
    return least + Math.floor(this.next() * (most - least + 1));
  }

  chance(probability: number): boolean {
    return this.next() < probability;
  }

  pick<T>(choices: readonly T[]): T {
    if (choices.length === 0) throw new Error("There is nothing to pick from");
    return choices[this.int(0, choices.length - 1)]!;
  }

  weighted<T>(choices: readonly (readonly [weight: number, choice: T])[]): T {
    let left = this.next() * choices.reduce((sum, [weight]) => sum + weight, 0);
    for (const [weight, choice] of choices) if ((left -= weight) < 0) return choice;
    throw new Error("No choice has any weight");
  }

  shuffled<T>(items: Iterable<T>): T[] {
    const result = [...items];
    for (let i = result.length - 1; i > 0; i--) {
      const j = this.int(0, i);
      [result[i], result[j]] = [result[j]!, result[i]!];
    }
    return result;
  }

  hex(length: number): string {
    const bytes = Buffer.allocUnsafe(Math.ceil(length / 8) * 4);
    for (let at = 0; at < bytes.length; at += 4) bytes.writeInt32BE(this.#generator.unsafeNext() | 0, at);
    return bytes.toString("hex").slice(0, length);
  }

  uuid(): string {
    const hex = this.hex(30);
    return [
      hex.slice(0, 8),
      hex.slice(8, 12),
      `4${hex.slice(12, 15)}`,
      `8${hex.slice(15, 18)}`,
      hex.slice(18),
    ].join("-");
  }

  /** A generator of its own, so that one part's draws do not shift another's. */
  fork(): Random {
    return new Random(this.#generator.unsafeNext());
  }
}
