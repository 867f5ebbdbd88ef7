import { expect, test } from "vitest";
import { listKeys } from "../../hooks/provisioner/api.ts";
import { world } from "./world.ts";

test("a read that is asked for all the time stays under Coder's rate limit, and stays fresh", async () => {
  const { coder, clock, fake, org } = world({ latencyMs: 5 });
  const reads = [];
  for (let turn = 0; turn < 1200; turn++) {
    const newest = turn % 100 === 0 ? fake.person.createKey(`key-${turn}`) : fake.keys.at(-1);
    const read = listKeys(coder(), org);
    reads.push(read.then((keys) => keys.some(({ id }) => id === newest.id)));
    await clock.run(50);
  }
  await clock.run(1000);
  expect(new Set(await Promise.all(reads))).toEqual(new Set([true]));
  expect(fake.requests.length).toBeLessThan(512);
});

test("a few reads in a row are not held back", async () => {
  const { coder, timed, org } = world({ latencyMs: 5 });
  for (let turn = 0; turn < 8; turn++) expect((await timed(listKeys(coder(), org))).ms).toBe(10);
});

test("a rush of syncs waits little for its reads at first, and longer once it has lasted", async () => {
  const { coder, timed, org } = world({ latencyMs: 5 });
  const waits = [];
  while (waits.length < 200) waits.push((await timed(listKeys(coder(), org))).ms);
  expect(Math.max(...waits.slice(0, 80))).toBe(100);
  expect(waits.at(-1)).toBe(200);
});
