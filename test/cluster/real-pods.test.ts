// The real commands, started from the pods that coder-sync renders for metrics, TLS, a company CA and IPv6.
import { afterEach, beforeAll, expect, test } from "vitest";
import { testCertificate } from "../fake-coder/index.ts";
import { coderObject, credential, externalPlane, plainSecret, provisioner } from "../support/manifests.ts";
import { startContainer } from "./support/real/container.ts";
import { createAll } from "./support/real/objects.ts";
import { startPostgres } from "./support/real/postgres.ts";
import { describeRealCluster, machine } from "./support/real/suite.ts";
import { cluster } from "./support/suite.ts";
import { waitFor } from "./support/wait.ts";

const NAMESPACE = "pods";
const CODER_URL = "http://coder.test";
const metrics = { extraEnv: [{ name: "CODER_PROMETHEUS_ENABLE", value: "true" }] };
const running = [];

/** Runs one pod of the Deployment that the last manifest gets. `change` edits its container first. */
async function start(deployment, manifests, change = (_container) => {}) {
  await createAll(NAMESPACE, manifests);
  const { spec } = (await waitFor(deployment, () => cluster.api.get("Deployment", NAMESPACE, deployment)))
    .spec.template;
  change(spec.containers[0]);
  const metadata = { namespace: NAMESPACE, name: deployment };
  const pod = { apiVersion: "v1", kind: "Pod", metadata, spec, status: { podIP: machine.newAddress() } };
  running.push(await startContainer(machine, cluster.api, pod));
  return running.at(-1);
}

function scrape({ pod }) {
  const { containerPort } = pod.spec.containers[0].ports.find(({ name }) => name === "prometheus-http");
  return waitFor("metrics", async () =>
    (await fetch(`http://${pod.status.podIP}:${containerPort}/metrics`)).text(),
  );
}

const logOnceItHas = (container, pattern) =>
  waitFor(`${pattern}`, () => pattern.test(container.log()) && container.log());

describeRealCluster("The pods of the real commands", () => {
  beforeAll(async () => {
    const fake = await cluster.startCoder();
    machine.network.route(CODER_URL, fake.url);
    await cluster.api.create({ apiVersion: "v1", kind: "Namespace", metadata: { name: NAMESPACE } });
    await createAll(NAMESPACE, externalPlane({ url: CODER_URL, token: fake.token }));
  });
  afterEach(() => Promise.all(running.splice(0).map((each) => each.stop(0))));

  test("a daemon serves its metrics on the pod's address", async () => {
    expect(await scrape(await start("provisioner-p", [provisioner("p", metrics)]))).toContain(
      "go_goroutines",
    );
  });

  test("Coder starts with a company CA and an IPv6 relay URL, and serves its metrics on the pod's address", async () => {
    const secret = plainSecret("inputs", {
      uri: (await startPostgres(machine)).url,
      ca: (await testCertificate()).ca,
    });
    const spec = {
      ...metrics,
      podIPFamily: "IPv6",
      database: { connectionSecretRef: { name: "inputs", key: "uri" } },
      certs: { secrets: [{ name: "inputs", key: "ca" }] },
    };
    const server = await start(
      "server",
      [secret, coderObject("CoderControlPlane", "server", spec)],
      ({ env }) => {
        env[0] = { name: env[0].name, value: "::1" };
      },
    );
    expect(server.env.CODER_DERP_SERVER_RELAY_URL).toBe("http://[::1]:8080");
    await logOnceItHas(server, /Logs will stream/);
    expect(await scrape(server)).toContain("coderd_");
  });

  test("a proxy opens its TLS port, and sends a token that was stored with a final newline", async () => {
    const { cert, key } = await testCertificate(["eu.test"]);
    const spec = {
      primaryAccessURL: CODER_URL,
      proxySessionTokenSecretRef: { name: "given" },
      tls: { secretNames: ["eu"] },
    };
    const proxy = await start("wsproxy-eu", [
      credential("eu", { "tls.crt": cert, "tls.key": key }, CODER_URL),
      credential("given", { token: "a-proxy-token\n" }, CODER_URL),
      coderObject("CoderWorkspaceProxy", "eu", spec),
    ]);
    const log = await logOnceItHas(proxy, /register proxy/);
    expect(log).toContain(`Started TLS/HTTPS listener at https://${proxy.pod.status.podIP}:8443`);
    // The fake has no route for a proxy's registration. Its answer shows that the request could be sent.
    expect(log).toMatch(/status code 40\d/);
  });
});
