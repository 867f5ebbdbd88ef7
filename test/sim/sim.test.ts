import { describe, expect, test } from "vitest";
import { externals } from "../../src/main.ts";
import { patched, withBundle } from "./bundle.ts";
import { ceilingOf, overusedExcuses } from "./ceilings.ts";
import { runShared, runTask } from "./jobs.ts";
import { KINDS } from "./kinds/index.ts";
import { LIMITS } from "./limits.ts";
import { MUTANTS } from "./mutants.ts";

const SLOW = { timeout: 600_000 };
const run = (task, patches = []) => withBundle(patches, (worker) => runShared(worker, task, 1));

describe("the simulator", () => {
  test("has a module for each kind that owns things in Coder", () => {
    expect(KINDS.map(({ kind }) => kind).sort()).toEqual(externals.map(({ owner }) => owner.kind).sort());
  });

  test("finds no violation in its first seeds, which use every action and fault", SLOW, async () => {
    const { runs, failures, counts } = await run({ task: "seeds", from: 1, seeds: 1500 });
    expect(failures).toEqual([]);
    expect(runs).toBe(1500);
    expect(overusedExcuses({ runs, counts })).toEqual([]);
    const unused = [...counts].filter(([key, count]) => /^(action|fault):/.test(key) && count === 0);
    expect(unused).toEqual([]);
  });

  test("finds no violation under any single fault", SLOW, async () => {
    const { runs, failures } = await run({ task: "sweep", depth: 1 });
    expect(failures).toEqual([]);
    expect(runs).toBeGreaterThan(1000);
  });

  test.each(Object.values(LIMITS))("fails a batch with too many uses of the excuse: %s", (limit) => {
    const key = `limit: ${limit}`;
    const ceiling = ceilingOf(key, 100_000);
    const judged = (count) => overusedExcuses({ runs: 100_000, counts: new Map([[key, count]]) });
    expect(judged(ceiling)).toEqual([]);
    expect(judged(ceiling + 1)).toEqual([expect.stringContaining(limit)]);
  });

  test("replays a seed exactly, alone or after others", () =>
    withBundle([], async (worker) => {
      const replay = (id) => runTask(worker, { task: "replay", id, verbose: true });
      const [first, again, next] = [await replay(7), await replay(7), await replay(8)];
      expect(again.trace).toEqual(first.trace);
      expect(next.trace).not.toEqual(first.trace);

      const together = await runShared(worker, { task: "seeds", from: 7, seeds: 2 }, 1);
      for (const [key, count] of together.counts) {
        expect(count, key).toBe((first.counts.get(key) ?? 0) + (next.counts.get(key) ?? 0));
      }
    }));

  test.each([
    [{ task: "sweep", depth: 1, only: "nosuch" }, /No story's name has "nosuch"/],
    [{ task: "replay", id: "key-Exact-create/999.0" }, /no fault 999.0/],
  ])("refuses %j, which would check nothing", (task, message) =>
    withBundle([], (worker) => expect(runTask(worker, task)).rejects.toThrow(message)),
  );

  test("catches a ledger that takes a failed delete for a success", SLOW, async () => {
    const { patches } = MUTANTS.find(({ name }) => name.includes("a failed delete counts"));
    const { failures } = await run({ task: "seeds", from: 1, seeds: 1500, untilFailure: true }, patches);
    expect(failures[0].violation).toMatch(/^lost: /);
  });

  test.each(MUTANTS)("can still plant the fault: $name", ({ patches }) => {
    for (const { file } of patches) expect(patched(file, patches)).not.toBe(patched(file, []));
  });
});
