import { beforeAll, expect, test } from "vitest";
import { coderObject, credential, externalPlane, provisioner } from "../support/manifests.ts";
import { coderAPI, createOwner, createUser, startRealCoder } from "./support/real/coder.ts";
import { createAll, createNamespace, operatorToken, readyCondition } from "./support/real/objects.ts";
import { describeRealCluster, machine } from "./support/real/suite.ts";
import { cluster } from "./support/suite.ts";

const UPSTREAM = "https://upstream.test";
const CLEANUP = { kind: "CoderCleanup", metadata: { name: "cluster" } };
let url: string, ownerToken: string;

async function connect(namespace: string, token: string, spec = {}) {
  await createNamespace(namespace);
  return (await createAll(namespace, externalPlane({ url, token, spec }))).at(-1)!;
}

const controlPlaneRef = { name: "main" };
const dependents = {
  provisioner: provisioner("it"),
  proxy: coderObject("CoderWorkspaceProxy", "it", { controlPlaneRef }),
  provider: coderObject("CoderAIProvider", "it", {
    controlPlaneRef,
    type: "openai",
    baseURL: UPSTREAM,
    apiKeySecretRef: { name: "upstream", key: "key" },
  }),
  server: coderObject("CoderMCPServer", "it", {
    controlPlaneRef,
    organization: "coder",
    slug: "tickets",
    displayName: "Tickets",
    url: UPSTREAM,
    auth: { type: "none" },
  }),
};

/** It is Stalled, gets no pods, and leaves nothing on record when it goes. Resolves to its Ready condition. */
async function refusalOf(namespace: string, ...manifests) {
  const object = (await createAll(namespace, manifests)).at(-1)!;
  const condition = readyCondition(await cluster.until(object, "Stalled"));
  expect(await cluster.api.list("Deployment", namespace)).toEqual([]);
  await cluster.api.delete(object);
  await cluster.untilGone(object);
  expect((await cluster.api.reread(CLEANUP))!.status.records).toBe(0);
  return condition;
}

describeRealCluster("An external control plane", () => {
  beforeAll(async () => {
    ({ url } = await startRealCoder(machine));
    ownerToken = await createOwner(url);
  });

  test("describes its Coder, comes to rest, and leaves the token valid when it goes", async () => {
    const plane = await cluster.until(await connect("owner", ownerToken), "Ready");
    const api = coderAPI(url, ownerToken);
    const { version, deployment_id } = await api("GET", "/buildinfo");
    expect(plane.status).toMatchObject({
      coderVersion: version,
      deploymentID: deployment_id,
      externalProvisionerDaemonsEntitlement: "not_entitled",
      workspaceProxyEntitlement: "not_entitled",
      permittedKinds: expect.arrayContaining(["CoderProvisioner", "CoderWorkspaceProxy"]),
    });
    expect(await operatorToken(plane)).toBe(ownerToken);
    expect(await cluster.writesOfAnotherSync(plane)).toEqual([]);

    await cluster.api.delete(plane);
    await cluster.untilGone(plane, 120_000);
    expect(await api("GET", "/users/me")).toMatchObject({ username: "admin" });
  });

  test("takes the least role for provisioners, and says when its token is revoked", async () => {
    const token = await createUser(url, ownerToken, "organization-template-admin");
    const plane = await cluster.until(await connect("least", token), "Ready");
    expect(plane.status.permittedKinds).toEqual(["CoderProvisioner", "CoderTemplate"]);

    await coderAPI(url, token)("DELETE", `/users/me/keys/${token.split("-")[0]}`);
    await cluster.until(plane, "Stalled", "TokenRefused");
  });

  test("refuses a token that can do nothing", async () => {
    const plane = await connect("member", await createUser(url, ownerToken, "member"));
    await cluster.until(plane, "Stalled", "InsufficientRights");
  });

  test.each(["provisioner", "proxy"])("stalls a %s, for want of a licence", async (name) => {
    await cluster.until(await connect(name, ownerToken), "Ready");
    expect(await refusalOf(name, dependents[name])).toMatchObject({ reason: "NotEntitled" });
  });

  test("stalls a proxy that registers itself, on Coder's own refusal", async () => {
    await createNamespace("bootstrap");
    const bootstrap = { coderURL: url, credentialsSecretRef: { name: "admin" } };
    const proxy = coderObject("CoderWorkspaceProxy", "it", { primaryAccessURL: url, bootstrap });
    const refusal = await refusalOf("bootstrap", credential("admin", { token: ownerToken }, url), proxy);
    expect(refusal).toMatchObject({ reason: "NotEntitled" });
  });

  test.for([
    ["provider", "/ai/providers"],
    ["server", "/organizations/default/mcp-servers"],
  ])("stalls a %s on a Coder without %s", async ([name, path], { skip }) => {
    const answer = await coderAPI(url, ownerToken)("GET", path).catch(String);
    skip(!/Route not found/.test(answer), "this Coder has the route");
    await cluster.until(
      await connect(name, ownerToken, { mcpServers: { organizations: ["coder"] } }),
      "Ready",
    );
    const refusal = await refusalOf(
      name,
      credential("upstream", { key: "a-key" }, UPSTREAM),
      dependents[name],
    );
    expect(refusal).toMatchObject({ reason: "NotSupported" });
  });
});
