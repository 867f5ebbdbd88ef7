// Pods that never get ready must neither be hidden nor hold up what a person asks for.
import { expect, test } from "vitest";
import { lasting, PLANE, running as runningPlane } from "../control-plane/support.ts";
import * as pool from "../provisioner/pool.ts";
import { NAMESPACE } from "../support/manifests.ts";
import { MINUTE } from "../support/world.ts";
import * as proxy from "../workspace-proxy/support.ts";

test.each(proxy.REGISTERING)(
  "with %s, a proxy that is renamed and renamed back shows that its rollout has stalled",
  async (_, spec) => {
    const world = await proxy.running(spec);
    world.pods.stall(true);
    for (const proxyName of ["other", "eu"]) await world.patch(proxy.KIND, "eu", { spec: { proxyName } });
    await world.run(15 * MINUTE);
    expect(proxy.stateOf(world)).toBe("Stalled: RolloutStalled");
    world.pods.stall(false);
    await world.run(5 * MINUTE);
    proxy.expectRunningOnOnlyProxy(world);
  },
);

test.each(["Exact", "Unique"])(
  "with %s naming, a pool whose key is renamed and renamed back shows that its rollout has stalled",
  async (naming) => {
    const { world } = await pool.running({ key: { naming } });
    world.pods.stall(true);
    for (const name of ["other", "p"]) await pool.edit(world, { key: { name } });
    await world.run(15 * MINUTE);
    expect(world.state(pool.KIND, "p")).toBe("Stalled: RolloutStalled");
  },
);

test("a managed control plane without a ready pod forgets the record that its condition names", async () => {
  const { world, coder } = await runningPlane(lasting);
  const [{ id }] = coder.tokens;
  coder.inject({ method: "DELETE" }, { type: "fail" });
  await world.delete("Secret", "main-operator-token");
  await world.run(3 * MINUTE);
  world.pods.stall(true);
  for (const pod of world.pods.list(NAMESPACE, "main")) world.pods.evict(pod);
  await world.run(MINUTE);
  const recordIDs = () => world.get(PLANE, "main").status.records.map((record) => record.id);
  const pending = () => world.condition(PLANE, "main", "CleanupPending");
  expect(world.get("Deployment", "main").status.readyReplicas ?? 0).toBe(0);
  expect(pending().message).toMatch(new RegExp(`coder.com/forget-records=\\S*${id}`));
  const others = recordIDs().filter((each) => each !== id);
  expect(others).toHaveLength(1);

  const { sent } = await world.during(() =>
    world.patch(PLANE, "main", { metadata: { annotations: { "coder.com/forget-records": id } } }),
  );
  expect([recordIDs(), pending(), sent]).toEqual([others, undefined, []]);
});
