import { expect, test } from "vitest";
import { StoreError } from "../stand-in/store.ts";
import { MINUTE } from "../support/world.ts";
import { subject } from "./kinds.ts";

test.each([
  ["pool", "Deployment", { podLabels: { team: "a" } }],
  ["proxy", "Ingress", { expose: { ingress: { host: "eu.test" } } }],
  ["server", "Service", { service: { sessionAffinity: "ClientIP" } }],
])(
  "a %s whose %s the API server refuses stalls after two minutes, until the spec changes back",
  async (which, kind, spec) => {
    const { world, edit, state, message } = await subject(which);
    world.store.intercept = (_verb, object) =>
      object.kind === kind ? new StoreError("Invalid", "refused") : undefined;
    await edit(spec);
    await world.run(MINUTE);
    expect(state()).toBe("Reconciling: RolloutInProgress");
    await world.run(MINUTE);
    expect([state(), message()]).toEqual([
      "Stalled: ChildNotApplied",
      expect.stringMatching(`^${kind} .* cannot be written`),
    ]);
    await edit({});
    expect(state()).toBe("Ready: Running");
  },
);

test("a field that the cluster drops is named", async () => {
  const { world, edit, state, message } = await subject("pool");
  world.store.intercept = (_verb, object) => {
    if (object.kind !== "Deployment") return;
    const { template } = object.spec;
    object.spec = {
      ...object.spec,
      template: { ...template, spec: { ...template.spec, hostnameOverride: undefined } },
    };
  };
  await edit({ podTemplate: { spec: { hostnameOverride: "a" } } });
  await world.run(2 * MINUTE);
  expect([state(), message()]).toEqual([
    "Stalled: ChildNotApplied",
    expect.stringContaining("drops spec.template.spec.hostnameOverride from"),
  ]);
});
