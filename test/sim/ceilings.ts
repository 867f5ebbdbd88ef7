// How often each excuse may be used. A fault that hides behind an excuse shows as a rise in its count.
import { LIMITS, NO_DRAIN } from "./limits.ts";

/** Uses in 100,000 seeds. docs/simulation.md says where these come from. */
const USUAL = new Map([
  [`limit: ${LIMITS.stripped}`, 1380],
  [`limit: ${LIMITS.late}`, 440],
  [`limit: ${LIMITS.replaced}`, 80],
  [`limit: ${LIMITS.imitated}`, 180],
  [`limit: ${LIMITS.unnoted}`, 115],
  [`limit: ${LIMITS.copied}`, 110],
  [`limit: ${LIMITS.swapped}`, 1],
  [`by design: ${NO_DRAIN}`, 1070],
]);

/** Half as much again as is usual, and room for chance: four standard deviations, and two uses for a small batch. */
export function ceilingOf(key, runs) {
  const expected = (1.5 * (USUAL.get(key) ?? 0) * runs) / 100_000;
  return USUAL.has(key) ? Math.ceil(expected + 4 * Math.sqrt(expected)) + 2 : 0;
}

/** A sentence for each excuse that a batch of seeds has used too often. A limit with no usual rate may not be used at all. */
export function overusedExcuses({ counts, runs }) {
  return [...counts]
    .filter(([key, count]) => (USUAL.has(key) || key.startsWith("limit: ")) && count > ceilingOf(key, runs))
    .map(([key, count]) => `"${key}" was used ${count} times, and its ceiling is ${ceilingOf(key, runs)}`);
}
