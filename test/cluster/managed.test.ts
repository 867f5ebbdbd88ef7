import { expect, test } from "vitest";
import { cluster, describeCluster } from "./support/suite.ts";
import { fakeLicense } from "../fake-coder/index.ts";
import { coderObject, plainSecret } from "../support/manifests.ts";
import { lasting, PLANE } from "../control-plane/support.ts";

const env = { NODE_OPTIONS: `--import=${new URL("support/cluster-dns.mjs", import.meta.url)}` };
const gateway = { expose: { gateway: { host: "coder.example.com", parentRefs: [{ name: "edge" }] } } };
const schema = { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } };
const ROUTE_CRD = {
  apiVersion: "apiextensions.k8s.io/v1",
  kind: "CustomResourceDefinition",
  metadata: {
    name: "httproutes.gateway.networking.k8s.io",
    annotations: { "api-approved.kubernetes.io": "unapproved, for a test" },
  },
  spec: {
    group: "gateway.networking.k8s.io",
    scope: "Namespaced",
    names: { kind: "HTTPRoute", plural: "httproutes" },
    versions: [{ name: "v1", served: true, storage: true, schema }],
  },
};

/** The Service's port is the fake's, so the in-cluster URL reaches it. */
async function start(namespace, spec) {
  const coder = await cluster.startCoder({ firstUser: false, licensed: false });
  await cluster.api.create({ apiVersion: "v1", kind: "Namespace", metadata: { name: namespace } });
  await cluster.api.create(plainSecret("licence", { license: fakeLicense() }, namespace));
  const common = {
    ...lasting,
    service: { port: Number(new URL(coder.url).port) },
    licenseSecretRef: { name: "licence" },
  };
  const plane = await cluster.api.create(coderObject(PLANE, "main", { ...common, ...spec }, { namespace }));
  return { coder, plane };
}

async function expectCleanEnd({ coder, plane }) {
  await cluster.kubectl("-n", plane.metadata.namespace, "delete", "--wait=false", "codercontrolplane/main");
  await cluster.untilGone(plane);
  expect(coder.tokens).toEqual([]);
}

describeCluster("A managed control plane without the Gateway CRDs", { env }, () => {
  test("gets an owner, a token, its licence and an Ingress, and is then quiet", async () => {
    const started = await start("plain", { expose: { ingress: { host: "coder.example.com" } } });
    await cluster.until(started.plane, "Ready");
    const { users, tokens, licenses } = started.coder;
    expect([users.length, tokens.length, licenses.length]).toEqual([1, 1, 1]);
    expect(await cluster.api.get("Ingress", "plain", "main")).toBeDefined();
    expect(await cluster.writesOfAnotherSync(started.plane)).toEqual([]);
    await expectCleanEnd(started);
  });

  test("says why it has no route", async () => {
    const started = await start("unrouted", gateway);
    await expect
      .poll(async () => (await cluster.api.reread(started.plane)).status.conditions?.[0].reason, {
        timeout: 45_000,
        interval: 500,
      })
      .toBe("GatewayAPIUnavailable");
    await expectCleanEnd(started);
  }, 60_000);
});

describeCluster("A managed control plane with the Gateway CRDs", { env, crds: [ROUTE_CRD] }, () => {
  test("gets a route, which goes with it", async () => {
    const started = await start("routed", gateway);
    await cluster.until(started.plane, "Ready");
    const routes = () => cluster.kubectl("-n", "routed", "get", "httproutes", "-o", "name");
    expect(await routes()).toContain("/main");
    expect(await cluster.writesOfAnotherSync(started.plane)).toEqual([]);
    await expectCleanEnd(started);
    await expect.poll(routes, { timeout: 20_000, interval: 500 }).toBe("");
  });
});
