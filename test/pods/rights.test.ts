import { describe, expect, test } from "vitest";
import { sampleTest } from "../support/field.ts";
import { MINUTE } from "../support/world.ts";
import { POD_KINDS, subject, withExternalSample } from "./kinds.ts";

const work = {
  apiVersion: "v1",
  kind: "Namespace",
  metadata: { name: "work", labels: { "coder.com/workspaces-from": "coder" } },
};
const granted = (world, namespace) =>
  world.store.list("Role", namespace).flatMap(({ rules }) => rules.flatMap(({ resources }) => resources));
const USUAL = ["pods", "persistentvolumeclaims", "deployments"];

describe.each(["pool", "server"])("a %s", (which) => {
  const { kind, name } = POD_KINDS[which];
  const exposure = (world) => world.condition(kind, name, "OperatorTokenExposed")?.status;

  test("has rights in the namespaces that it lists, and none in its own", async () => {
    const { world } = await subject(which, { rbac: { workspaceNamespaces: ["work"] } }, work);
    expect([granted(world, "coder"), granted(world, "work"), exposure(world)]).toEqual([
      [],
      USUAL,
      undefined,
    ]);
  });

  test("says that rights in its own namespace expose the token", async () => {
    const { world, state, edit } = await subject(which, { rbac: { workspacePerms: true } });
    expect([state(), granted(world, "coder"), exposure(world)]).toEqual(["Ready: Running", USUAL, "True"]);
    await edit({});
    expect([granted(world, "coder"), exposure(world)]).toEqual([[], undefined]);
  });

  test("leaves Deployments out on request, and adds rules only where the install allows them", async () => {
    const extraRules = [{ apiGroups: [""], resources: ["services"], verbs: ["get"] }];
    const rbac = { workspacePerms: true, enableDeployments: false, extraRules };
    const { world, state } = await subject(which, { rbac });
    expect([state(), granted(world, "coder")]).toEqual(["Stalled: ExtraRulesNotAllowed", USUAL.slice(0, 2)]);
    world.policy.allowExtraRules = true;
    await world.run(MINUTE);
    expect([state(), granted(world, "coder").at(-1)]).toEqual(["Ready: Running", "services"]);
  });
});

sampleTest("pool-cannot-create-deployments", "it can", async () => {
  const { world } = await withExternalSample("pool-cannot-create-deployments");
  expect(world.get("Role", "provisioner-pool").rules).toContainEqual({
    apiGroups: ["apps"],
    resources: ["deployments"],
    verbs: expect.arrayContaining(["create"]),
  });
});
