import { connect, createServer, Server } from "node:net";
import { networkInterfaces } from "node:os";
import { pipeline } from "node:stream";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { looksPrivate } from "../../src/coder/addresses.ts";
import { testCertificate } from "../fake-coder/index.ts";
import { running } from "../server/support.ts";
import { sampleTest } from "../support/field.ts";
import { externalPlane, provisioner } from "../support/manifests.ts";
import { MINUTE, World } from "../support/world.ts";
import { caConfigMap, listening, reachOf, servedCoder } from "./support.ts";

sampleTest("other-cluster-domain", "Coder is called under the domain, and gets its Ingress", async (read) => {
  const world = await World.start();
  world.policy.clusterDomain = "k8s.corp.test";
  world.addCoder("http://main.coder.svc.k8s.corp.test", { firstUser: false });
  await world.apply(...read(), provisioner());
  await world.run(MINUTE);
  expect(world.condition("CoderControlPlane", "main").status).toBe("True");
  expect(world.get("CoderControlPlane", "main").status.url).toBe("http://main.coder.svc.k8s.corp.test:80");
  expect(world.get("Ingress", "main").spec.rules[0].host).toBe("coder.example.com");
  expect(world.condition("CoderProvisioner", "p").status).toBe("True");
  expect(JSON.stringify(world.exchanges.map(({ answer }) => answer))).not.toContain("cluster.local");
});

test("a Service's name is private under any cluster domain", () => {
  expect(["http://mcp.tools.svc.corp.test", "http://mcp.svc.corp.test"].map(looksPrivate)).toEqual([
    true,
    false,
  ]);
});

const hasIPv6 = Object.values(networkInterfaces()).some((each) =>
  each.some(({ address }) => address === "::1"),
);

describe.skipIf(!hasIPv6)("on IPv6", () => {
  test("the service answers on both its ports", async () => {
    const server = await running({ env: { HOST: "::1", METRICS_PORT: "0" } });
    expect(server.url).toMatch(/^http:\/\/\[::1\]:/);
    expect((await server.sync()).status).toBe(200);
    expect(await server.metrics()).toContain("coder_sync_hook_calls_total");
  });

  test("Coder is called at an address, and its certificate is verified for that address", async () => {
    async function reachWith(addressOnCertificate) {
      const tls = await testCertificate([addressOnCertificate]);
      const coder = await servedCoder({ tls });
      const relay = createServer((caller) =>
        pipeline(caller, connect(coder.port, "127.0.0.1"), caller, () => {}),
      );
      const [secret, plane] = externalPlane({
        url: `https://[::1]:${await listening(relay, "::1")}`,
        token: coder.token,
      });
      plane.spec.external.caBundleRef = { name: "ca" };
      return (await reachOf([secret, plane, caConfigMap("ca", tls.ca)])).reason;
    }
    expect([await reachWith("::1"), await reachWith("::2")]).toEqual([
      "CoderReachable",
      "CertificateNotVerified",
    ]);
  });
});

test("HOST=* gives Node no address, which it takes for every address of both families", async () => {
  const { listen } = Server.prototype;
  const asked = [];
  // Tests listen on loopback only.
  const spy = vi.spyOn(Server.prototype, "listen").mockImplementation(function (options, ...rest) {
    asked.push(options.host);
    return listen.call(this, { ...options, host: "127.0.0.1" }, ...rest);
  });
  onTestFinished(() => spy.mockRestore());
  const server = await running({ env: { HOST: "*" } });
  expect([asked, (await server.sync()).status]).toEqual([[""], 200]);
});
