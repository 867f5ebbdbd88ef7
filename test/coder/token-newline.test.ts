import { describe, expect, test } from "vitest";
import { emptyWorld, HOST, managed, PLANE } from "../control-plane/support.ts";
import { credential, externalPlane, provisioner } from "../support/manifests.ts";
import { World } from "../support/world.ts";
import { BY_BOOTSTRAP, expectRunningOnOnlyProxy, KIND, proxy } from "../workspace-proxy/support.ts";

describe.each(["\n", "\r\n", "\n\n"])("a Coder token that ends in %j", (ending) => {
  test("serves an external control plane and its dependents", async () => {
    const world = await World.start();
    await world.apply(...externalPlane({ token: world.coder.token + ending }), provisioner());
    expect(world.state("CoderProvisioner", "p")).toBe("Ready: Running");
    expect(world.secretValue("main-operator-token", "token")).toBe(world.coder.token);
  });

  test("serves a managed control plane", async () => {
    const { world, coder, token } = await emptyWorld({ firstUser: true });
    await world.apply(
      credential("own", { token: coder.token + ending }, `http://${HOST}`),
      managed({ operatorAccess: { tokenSecretRef: { name: "own" } } }),
    );
    expect([world.condition(PLANE, "main").status, token()]).toEqual(["True", coder.token]);
  });

  test("registers and deletes a bootstrap proxy", async () => {
    const world = await World.start();
    await world.apply(credential("admin", { token: world.coder.token + ending }), proxy(BY_BOOTSTRAP));
    expectRunningOnOnlyProxy(world);
    await world.delete(KIND, "eu");
    expect(world.coder.proxies).toEqual([]);
  });
});

test.each(["\n", "one\ntwo\n", "\ntoken"])("the token %j is sent nowhere", async (token) => {
  const world = await World.start();
  await world.apply(...externalPlane({ token }));
  expect([world.state(PLANE, "main"), world.coder.requests]).toEqual(["Stalled: CredentialMalformed", []]);
});
