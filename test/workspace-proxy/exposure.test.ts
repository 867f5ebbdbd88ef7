import { expect, test } from "vitest";
import { tlsSecret } from "../control-plane/support.ts";
import { testCertificate } from "../fake-coder/index.ts";
import { withExternalSample } from "../pods/kinds.ts";
import { SAMPLE_URL, sampleTest } from "../support/field.ts";
import { credential } from "../support/manifests.ts";
import { BY_PLANE, KIND, podsOf, proxy, running, stateOf } from "./support.ts";

sampleTest("proxy-with-its-own-tls", "it ends TLS itself, with a certificate that is opted in", async () => {
  const { world } = await withExternalSample("proxy-with-its-own-tls");
  const pods = () => world.pods.list("coder", "wsproxy-edge");
  const certificate = async () => tlsSecret(await testCertificate(["edge.test"]), "edge-tls");
  const optedIn = ({ stringData }) => credential("edge-tls", stringData, SAMPLE_URL);
  await world.apply(await certificate());
  expect([world.state(KIND, "edge"), pods()]).toEqual(["Stalled: CredentialNotOptedIn", []]);
  await world.apply(optedIn(await certificate()));
  const [pod] = pods();
  expect(world.state(KIND, "edge")).toBe("Ready: Running");
  expect(pod.env).toMatchObject({
    CODER_TLS_ADDRESS: "0.0.0.0:8443",
    CODER_TLS_KEY_FILE: "/etc/ssl/certs/coder/edge-tls/tls.key",
  });
  expect(pod.template.spec).toMatchObject({ serviceAccountName: "edge", terminationGracePeriodSeconds: 300 });
  expect(world.get("ServiceAccount", "edge")).toBeDefined();
  expect(world.get("Service", "wsproxy-edge").spec.ports).toMatchObject([
    { port: 80, targetPort: 3001 },
    { port: 443, targetPort: 8443 },
  ]);

  await world.patch("Secret", "edge-tls", { stringData: { "tls.key": "broken" } });
  expect([world.state(KIND, "edge"), pods()]).toEqual(["Stalled: TLSSecretInvalid", [pod]]);
  await world.apply(optedIn(await certificate()));
  expect([world.state(KIND, "edge"), pod.phase]).toEqual(["Ready: Running", "gone"]);
});

test("an Ingress gives the proxy its URLs, and goes with the field", async () => {
  const ingress = { host: "eu.test", wildcardHost: "*.eu.test", tls: { secretName: "eu-tls" } };
  const world = await running({ ...BY_PLANE, expose: { ingress } });
  const http = { paths: [{ backend: { service: { name: "wsproxy-eu", port: { number: 80 } } } }] };
  expect(world.get("Ingress", "wsproxy-eu").spec.rules).toMatchObject([
    { host: "eu.test", http },
    { host: "*.eu.test", http },
  ]);
  expect(podsOf(world)[0].env).toMatchObject({
    CODER_ACCESS_URL: "https://eu.test",
    CODER_WILDCARD_ACCESS_URL: "*.eu.test",
  });
  await world.apply(
    proxy({ ...BY_PLANE, expose: { ingress: { ...ingress, wildcardHost: "apps.eu.test" } } }),
  );
  expect(stateOf(world)).toBe("Stalled: InvalidSpec");
  await world.apply(proxy(BY_PLANE));
  expect(world.get("Ingress", "wsproxy-eu")).toBeUndefined();
});

test("a proxy runs as someone else's ServiceAccount only if its spec says so", async () => {
  const world = await running({ ...BY_PLANE, serviceAccount: {} });
  const accounts = () => podsOf(world).map(({ template }) => template.spec.serviceAccountName);
  const theirs = {
    apiVersion: "v1",
    kind: "ServiceAccount",
    metadata: { name: "theirs", namespace: "coder" },
  };
  await world.apply(theirs, proxy({ ...BY_PLANE, serviceAccount: { name: "theirs" } }));
  expect([stateOf(world), accounts()]).toEqual(["Stalled: ServiceAccountNotOwned", ["wsproxy-eu"]]);
  await world.apply(proxy({ ...BY_PLANE, serviceAccount: { name: "theirs", disableCreate: true } }));
  expect([stateOf(world), accounts(), world.get("ServiceAccount", "wsproxy-eu")]).toEqual([
    "Ready: Running",
    ["theirs"],
    undefined,
  ]);
});
