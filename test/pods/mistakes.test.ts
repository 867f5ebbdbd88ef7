import { describe, expect, test } from "vitest";
import { hooks } from "../../src/main.ts";
import { POD_KINDS, subject } from "./kinds.ts";
import { MISTAKES } from "./mistakes.ts";

describe.each(Object.keys(POD_KINDS))("a %s", (which) => {
  test("names each mistake in its pod settings, keeps its pods, and says the same to render", async () => {
    const { world, edit, state, message, pods } = await subject(which);
    const { kind, manifest } = POD_KINDS[which];
    const { preview } = hooks.find((hook) => hook.resource?.kind === kind);
    const before = pods();
    for (const [spec, start] of MISTAKES) {
      await edit(spec);
      expect([message().slice(0, start.length), state(), pods()]).toEqual([
        start,
        "Stalled: InvalidSpec",
        before,
      ]);
      expect(preview(manifest(spec), [], world.policy).fault.message).toBe(message());
    }
  });

  test("takes a null or empty field as not set", async () => {
    const { edit, state, pods } = await subject(which);
    const before = pods();
    const own = {
      name: POD_KINDS[which].container,
      image: null,
      env: null,
      args: [],
      ports: "",
      securityContext: null,
    };
    await edit({
      podTemplate: { metadata: { labels: null }, spec: { containers: [own], volumes: null, dnsPolicy: "" } },
    });
    expect([state(), pods()]).toEqual(["Ready: Running", before]);
  });
});
