// Metacontroller's work grows with events × objects × related rules, so what a new pool costs is held here.
import { expect, test } from "vitest";
import { provisioner as kind } from "../../hooks/provisioner/index.ts";
import { provisioner } from "../support/manifests.ts";
import { World } from "../support/world.ts";
import { KIND, statusOf } from "./pool.ts";

test("a default pool relates to its control planes and their tokens, and to three objects by name", () => {
  expect(kind.watches(provisioner()).map((rule) => rule.names?.join() ?? rule.kind)).toEqual([
    "CoderControlPlane",
    "Secret",
    "p-provisioner-key",
    "p",
    "p-provisioner",
  ]);
});

test("a new pool's status changes once for each step of its key, briefly for the first two, and then only as its pod starts", async () => {
  const world = await World.withControlPlane();
  const { writes } = await world.during(() => world.apply(provisioner()));
  const statuses = writes
    .filter(({ verb, object }) => verb === "status" && object.kind === KIND)
    .map(({ object: { status } }) => status);
  expect(statuses.map(({ conditions }) => [conditions[0].reason, conditions.length])).toEqual([
    ["CreatingKey", 4],
    ["CreatingKey", 5],
    ["NoReplicasReady", 10],
    ["NoReplicasReady", 10],
    ["Running", 11],
  ]);
});

test.each([
  [{}, "main", "default"],
  [{ organizationName: "red" }, "main", "red"],
  [{}, "missing", "default"],
])("kubectl shows the organization of a pool with %j on control plane %s", async (spec, name, shown) => {
  const world = await World.withControlPlane();
  world.coder.person.createOrganization("red");
  await world.apply(provisioner("p", { ...spec, controlPlaneRef: { name } }));
  const { jsonPath } = kind.resource.columns.find((column) => column.name === "Organization");
  expect(statusOf(world)[jsonPath.replace(".status.", "")]).toBe(shown);
});
