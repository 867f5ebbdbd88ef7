import { expect, test } from "vitest";
import { Random, SimClock } from "./index.ts";

test("timers run by time, then in the order they were set, and not once cancelled", async () => {
  const clock = new SimClock({ start: 0 });
  const random = new Random(1);
  const timers = Array.from({ length: 500 }, (_, id) => ({ id, at: random.int(0, 40) }));
  const ran = [];
  const cancels = timers.map(({ id, at }) => clock.after(at, () => ran.push({ id, at: clock.now() })));
  cancels[7]();
  await clock.run(100);
  expect(ran).toEqual(timers.filter(({ id }) => id !== 7).toSorted((a, b) => a.at - b.at));
  expect(clock.now()).toBe(100);
});

test("a long promise chain ends before the after-each callback and the next timer", async () => {
  const clock = new SimClock();
  const order = [];
  clock.afterEach = () => order.push("after");
  clock.after(1, async () => {
    for (let i = 0; i < 1000; i++) await Promise.resolve();
    order.push("chain");
  });
  clock.after(1, () => order.push("next"));
  await clock.run(5);
  expect(order).toEqual(["chain", "after", "next", "after"]);
});

test("runUntil stops at the event that meets it, and says when none did", async () => {
  const clock = new SimClock({ start: 0 });
  let woken = false;
  void clock.sleep(30).then(() => (woken = true));
  expect(await clock.runUntil(() => woken, 20)).toBe(false);
  expect(await clock.runUntil(() => woken, 100)).toBe(true);
  expect([clock.now(), clock.skewed(-5).now()]).toEqual([30, 25]);
});

test("a timer that throws rejects the run", async () => {
  const clock = new SimClock();
  clock.after(1, () => JSON.parse("{"));
  await expect(clock.run(5)).rejects.toThrow(SyntaxError);
});

test("a seed replays exactly, and neighbouring seeds differ from their first draw", () => {
  expect(new Random(5).uuid()).toBe(new Random(5).uuid());
  expect(new Random(5).uuid()).toMatch(/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/);
  const counts = Array.from({ length: 10 }, () => 0);
  for (let seed = 0; seed < 10_000; seed++) counts[new Random(seed).int(0, 9)]++;
  expect(Math.min(...counts)).toBeGreaterThan(850);
  expect(
    new Random(1).weighted([
      [0, "never"],
      [2, "always"],
    ]),
  ).toBe("always");
});
