import { expect, test } from "vitest";
import { KIND, running, statusOf } from "./pool.ts";

/** Syncs `p` on both replicas as it last was, and then once with a status that `change` has altered. */
async function syncWith(change) {
  const { world, coder } = await running();
  const path = "/hooks/coderprovisioners/sync";
  const { body } = world.exchanges.findLast(({ call }) => call.path === path).call;
  const request = { ...body, parent: world.get(KIND, "p") };
  async function sync(parent) {
    const answer = world.call(path, { ...request, parent });
    await world.run(100);
    return (await answer).body.status;
  }
  await sync(request.parent);
  await sync(request.parent);
  const before = coder.requests.length;
  const status = await sync({ ...request.parent, status: { ...statusOf(world), ...change } });
  return { status, reads: coder.requests.length - before };
}

test("pod counts follow the request without a call to Coder", async () => {
  expect(await syncWith({ readyReplicas: 0 })).toMatchObject({ status: { readyReplicas: 1 }, reads: 0 });
});

test("what status says of Coder changes only on a fresh read", async () => {
  expect(await syncWith({ connectedDaemons: 5 })).toMatchObject({
    status: { connectedDaemons: 1 },
    reads: 2,
  });
});
