// An unlicensed Coder issues no key and no proxy token. So the fake issues them, the real commands start with what
// coder-sync renders, and the same URL then leads to the real Coder, which turns them away.
import { beforeAll, expect, test } from "vitest";
import { coderObject, externalPlane, plainSecret, provisioner } from "../support/manifests.ts";
import { testCertificate } from "../fake-coder/index.ts";
import { startRealCoder } from "./support/real/coder.ts";
import { createAll, createNamespace, createNamespaceWithDatabase } from "./support/real/objects.ts";
import { describeRealCluster, kubelet, machine } from "./support/real/suite.ts";
import { cluster } from "./support/suite.ts";
import { waitFor } from "./support/wait.ts";

let realURL: string;

/** A namespace with a ready control plane for a fake Coder at this URL, and then this dependent. */
async function startOnFake(namespace: string, url: string, dependent) {
  const tls = url.startsWith("https:") ? await testCertificate([new URL(url).hostname]) : undefined;
  const fake = await cluster.startCoder({ tls });
  machine.network.route(url, fake.url);
  const [secret, plane] = externalPlane({ url, token: fake.token });
  const ca = { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "ca" }, data: { "ca.crt": tls?.ca } };
  if (tls) plane.spec.external.caBundleRef = { name: "ca" };
  await createNamespace(namespace);
  await createAll(namespace, [ca, secret, plane, dependent]);
  return { fake, container: await waitFor("a container", () => kubelet.containers(namespace)[0]) };
}

const untilLogged = (namespace: string, text: string) =>
  waitFor(text, () => kubelet.containers(namespace).some((each) => each.log().includes(text)));

const proxy = (spec = {}) =>
  coderObject("CoderWorkspaceProxy", "eu", { controlPlaneRef: { name: "main" }, ...spec });

describeRealCluster("The real daemon and proxy commands", () => {
  beforeAll(async () => void ({ url: realURL } = await startRealCoder(machine)));

  test("a daemon trusts the control plane's CA, presents its key, and starts with the key's tags", async () => {
    const pool = provisioner("pool", { tags: { zone: "a" } });
    const { fake, container } = await startOnFake("daemon", "https://daemon.coder.test", pool);
    const connection = await waitFor("it to connect", () =>
      fake.requests.find(({ path }) => path.endsWith("/serve")),
    );
    expect(connection.headers["coder-provisioner-daemon-key"]).toBe(fake.keys[0]!.secret);
    expect(container.log()).toMatch(/starting provisioner daemon.*"zone":"a"/);
    expect(container.endedAt).toBeUndefined();
  });

  test.each([
    ["its CA", "with-ca", true],
    ["the certificate alone", "without-ca", false],
  ])("a daemon verifies a managed Coder by %s, from the TLS Secret", async (_, namespace, hasCA) => {
    const host = `main.${namespace}.svc.cluster.local`;
    const tls = await testCertificate([host]);
    const fake = await cluster.startCoder({ tls, firstUser: false });
    machine.network.route(`https://${host}`, fake.url);
    await createNamespaceWithDatabase(namespace);
    const files = { "tls.crt": tls.cert, "tls.key": tls.key, ...(hasCA && { "ca.crt": tls.ca }) };
    const extraEnv = [{ name: "CODER_PG_CONNECTION_URL", value: "postgres://app:placeholder@db/coder" }];
    const plane = coderObject("CoderControlPlane", "main", { extraEnv, tls: { secretNames: ["tls"] } });
    await createAll(namespace, [plainSecret("tls", files), plane, provisioner("eu.pool")]);

    const { query } = await waitFor("it to connect", () =>
      fake.requests.find(({ path }) => path.endsWith("/serve")),
    );
    // Coder would cut a name at its first dot, and every daemon of this pool would be "provisioner-eu".
    const { uid } = kubelet.containers(namespace).at(-1)!.pod.metadata;
    expect(new URLSearchParams(query).get("name")).toBe(`eu-pool-${uid}`);
  });

  test("a daemon exits when the real Coder does not know its key", async () => {
    const url = "http://unknown-key.coder.test";
    const { container } = await startOnFake("unknown-key", url, provisioner());
    await untilLogged("unknown-key", "starting provisioner daemon");
    machine.network.route(url, realURL);
    await container.stop(0);
    await untilLogged("unknown-key", "unable to get provisioner key details");
    expect(await kubelet.containers("unknown-key").at(-1)!.exited).toBe(1);
  });

  test.each([
    ["proxy", { accessURL: "https://eu.coder.test", wildcardAccessURL: "*.eu.coder.test" }],
    ["relay", { derpOnly: true }],
  ])(
    "a %s registers with its token and settings, until the real Coder asks for a licence",
    async (name, spec) => {
      const url = `http://${name}.coder.test`;
      const { fake, container } = await startOnFake(name, url, proxy(spec));
      const { headers, body } = await waitFor("it to register", () =>
        fake.requests.find(({ path }) => path.endsWith("/register")),
      );
      expect(headers["coder-external-proxy-token"]).toBe(fake.proxies[0]!.secret);
      expect(JSON.parse(body!)).toMatchObject({
        access_url: spec.accessURL ?? `http://wsproxy-eu.${name}.svc`,
        wildcard_hostname: spec.wildcardAccessURL ?? "",
        derp_only: spec.derpOnly ?? false,
        replica_relay_address: `http://${container.pod.status.podIP}:3001`,
      });

      machine.network.route(url, realURL);
      await untilLogged(name, "Workspace Proxy is a Premium feature");
    },
  );
});
