import { describe, expect, test } from "vitest";
import { appliedStage, emptyStage, NOTICE_MS, OPT_IN } from "../ai-provider/common/stage.ts";
import { subject as provider } from "../ai-provider/subject.ts";
import { emptyWorld, HOST, managed, PLANE } from "../control-plane/support.ts";
import { subject as server } from "../mcp-server/subject.ts";
import { CODER_URL, externalPlane, provisioner } from "../support/manifests.ts";
import { MINUTE, World } from "../support/world.ts";
import { EVERY_KIND, madeIn, worldForEveryKind } from "./every-kind.ts";

const NO_ROUTE = { type: "fail", status: 404, message: "Route not found." };

/** Makes each connection to the origin fail as the dialler would. Returns the way to mend it. */
function failToDial(world, failure, origin = CODER_URL) {
  const coder = world.coders.get(origin);
  coder.receive = (_request, _clock, respond) => respond(failure);
  return () => delete coder.receive;
}

describe.each([
  ["address-not-allowed", "Stalled: AddressNotAllowed", "ALLOWED_CODER_ORIGINS"],
  ["not-tls", "Stalled: PortNotHTTPS", "port on which Coder serves HTTPS"],
])("a connection that fails as %s", (failure, state, advice) => {
  test("stalls an external and a managed control plane", async () => {
    const { world } = await emptyWorld();
    failToDial(world, failure);
    failToDial(world, failure, `http://${HOST}`);
    await world.apply(managed(), ...externalPlane({ name: "outside", token: world.coder.token }));
    expect([world.state(PLANE, "main"), world.state(PLANE, "outside")]).toEqual([state, state]);
  });

  test.each(EVERY_KIND)("stalls %s until it is mended", async (_name, manifest) => {
    const world = await worldForEveryKind();
    const mend = failToDial(world, failure);
    await world.apply(manifest);
    expect(world.state(manifest.kind, "it")).toBe(state);
    expect(world.condition(manifest.kind, "it").message).toContain(advice);
    mend();
    await world.run(3 * MINUTE);
    expect(world.condition(manifest.kind, "it").status).toBe("True");
    failToDial(world, failure);
    await world.run(NOTICE_MS);
    expect(world.state(manifest.kind, "it")).toBe(state);
  });

  test.each(EVERY_KIND)("stalls the cleanup of %s until it is mended", async (_name, manifest) => {
    const world = await worldForEveryKind();
    await world.apply(manifest);
    const mend = failToDial(world, failure);
    await world.delete(manifest.kind, "it");
    await world.until(() => !world.get(manifest.kind, "it"), 15 * MINUTE);
    await world.run(2 * MINUTE);
    expect([world.state("CoderCleanup", "cluster"), madeIn(world.coder).length]).toEqual([state, 1]);
    mend();
    await world.run(5 * MINUTE);
    expect([world.state("CoderCleanup", "cluster"), madeIn(world.coder)]).toEqual(["Ready: NothingLeft", []]);
  });
});

describe("a Coder without a kind's routes", () => {
  test.each(EVERY_KIND)("stalls %s, which can be deleted at once", async (_name, manifest, path) => {
    const world = await worldForEveryKind();
    world.coder.inject({ path }, NO_ROUTE);
    await world.apply(manifest);
    expect(world.state(manifest.kind, "it")).toBe("Stalled: NotSupported");
    expect(world.condition(manifest.kind, "it").message).toContain(path);
    await world.delete(manifest.kind, "it");
    expect(world.get(manifest.kind, "it")).toBeUndefined();
    expect(world.state("CoderCleanup", "cluster")).toBe("Ready: NothingLeft");
  });

  test.each(EVERY_KIND)(
    "lets go of %s that it once served, and keeps the record",
    async (_name, manifest, path) => {
      const world = await worldForEveryKind();
      await world.apply(manifest);
      world.coder.inject({ path }, NO_ROUTE);
      await world.run(NOTICE_MS);
      expect(world.state(manifest.kind, "it")).toBe("Stalled: NotSupported");
      await world.delete(manifest.kind, "it");
      await world.until(() => !world.get(manifest.kind, "it"), 15 * MINUTE);
      await world.run(2 * MINUTE);
      expect(world.state("CoderCleanup", "cluster")).toBe("Stalled: NotSupported");
      expect(world.get("CoderCleanup", "cluster").status.manualRecords).toBe(1);
    },
  );

  test("stalls a pool that would follow the job queue", async () => {
    const world = await World.withControlPlane();
    world.coder.inject({ path: "/provisionerjobs" }, NO_ROUTE);
    await world.apply(provisioner("p", { autoscaling: { maxReplicas: 2 } }));
    await world.run(MINUTE);
    expect(world.state("CoderProvisioner", "p")).toBe("Stalled: NotSupported");
  });
});

describe("a cause that Coder does not give in its message", () => {
  test("is named for a cap on token lifetimes", async () => {
    const { world, coder, state } = await emptyWorld({ settings: { maxOwnerTokenLifetimeMs: 30 * MINUTE } });
    await world.apply(managed());
    expect(state()).toBe("Stalled: TokenLifetimeCapped");
    expect(world.condition(PLANE, "main").message).toContain("CODER_MAX_ADMIN_TOKEN_LIFETIME");
    coder.settings.maxOwnerTokenLifetimeMs = 60 * MINUTE;
    await world.run(3 * MINUTE);
    expect(world.condition(PLANE, "main").status).toBe("True");
  });

  test("is named for a token that has expired", async () => {
    const world = await World.start();
    await world.apply(...externalPlane({ token: world.coder.person.issueToken({ lifetimeMs: 1 }) }));
    expect(world.state(PLANE, "main")).toBe("Stalled: TokenRefused");
    expect(world.condition(PLANE, "main").message).toContain("the token has expired");
  });

  test("is named for a rejected field, by the name that the request gave it", async () => {
    const s = await appliedStage(provider);
    const validations = [{ field: "icon.a-held-value" }, { field: "a-held-value" }, null, { field: 1 }];
    const { receive } = s.coder;
    s.coder.receive = (request, clock, respond) =>
      request.method === "PATCH"
        ? respond({ status: 400, text: JSON.stringify({ message: "", validations }) })
        : receive.call(s.coder, request, clock, respond);
    await s.edit({ icon: "/icon.png" });
    expect(s.message()).toBe("Coder answered 400 about icon. Correct the spec.");
  });
});

test("a config that an owner set to user_oidc asks for the role owner", async () => {
  const s = await emptyStage(server);
  const token = s.coder.person.issueToken({ role: "organization-admin" });
  await s.world.apply(...externalPlane({ token, spec: OPT_IN }));
  await s.create();
  expect(s.state()).toBe("Ready: Applied");
  s.admin({ auth_type: "user_oidc" });
  await s.world.run(NOTICE_MS);
  expect(s.state()).toBe("Stalled: Forbidden");
  expect(s.message()).toMatch(/user_oidc.*the role owner/);
});
