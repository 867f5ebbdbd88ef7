// The time for which failed reads leave an object ready is no cover for what the request itself shows.
import { expect, test } from "vitest";
import { appliedStage, keySecret, SECOND_VALUE } from "../ai-provider/common/stage.ts";
import { subject } from "../ai-provider/subject.ts";
import { edit, KIND, running } from "../provisioner/pool.ts";
import { externalPlane } from "../support/manifests.ts";
import { MINUTE } from "../support/world.ts";

test("a pool whose Secret is lost while Coder is down leaves Ready at once", async () => {
  const { world, coder } = await running();
  coder.inject({}, { type: "down" });
  await world.delete("Secret", "p-provisioner-key");
  expect(world.condition(KIND, "p").status).toBe("False");
});

test("a provider whose new key cannot be sent leaves Ready at once", async () => {
  const stage = await appliedStage(subject);
  stage.coder.inject({ path: subject.path }, { type: "fail" });
  await stage.world.apply(keySecret(SECOND_VALUE));
  expect(stage.state()).toBe("Reconciling: CoderUnavailable");
});

test("a control plane whose new token cannot be checked leaves Ready at once", async () => {
  const { world, coder } = await running();
  coder.inject({}, { type: "down" });
  await world.apply(...externalPlane({ token: coder.person.issueToken({ role: "owner" }) }));
  expect(world.state("CoderControlPlane", "main")).toBe("Reconciling: CoderUnavailable");
});

test("a rotation on a healthy Coder reports no failed call", async () => {
  const { world } = await running();
  await edit(world, { tags: { a: "b" } });
  await world.run(MINUTE);
  expect([world.state(KIND, "p"), world.condition(KIND, "p", "CoderAnswering")]).toEqual([
    "Ready: Running",
    undefined,
  ]);
});
