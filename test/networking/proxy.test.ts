import { execFile } from "node:child_process";
import { createServer } from "node:net";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { createKey } from "../../hooks/provisioner/api.ts";
import { systemClock } from "../../src/coder/clock.ts";
import { CoderGateway } from "../../src/coder/gateway.ts";
import { httpTransport } from "../../src/coder/http-transport.ts";
import { proxyRules } from "../../src/coder/proxy-rules.ts";
import { readSettings } from "../../src/server/settings.ts";
import { failure } from "../coder/world.ts";
import { testCertificate } from "../fake-coder/index.ts";
import { scratch } from "../server/support.ts";
import { sampleTest } from "../support/field.ts";
import { externalPlane } from "../support/manifests.ts";
import { caConfigMap, listening, outboundProxy, reachOf, servedCoder } from "./support.ts";

sampleTest("outbound-proxy", "Coder is reached through a tunnel that shows no token", async (read) => {
  const tls = await testCertificate(["coder.example.com"]);
  const coder = await servedCoder({ tls });
  const proxy = await outboundProxy(coder.port);
  const [secret, plane] = read({ token: coder.token });
  plane.spec.external.caBundleRef = { name: "ca" };
  const env = { HTTPS_PROXY: proxy.url.replace("//", "//user:p%40ss@") };
  expect(await reachOf([secret, plane, caConfigMap("ca", tls.ca)], env)).toMatchObject({ status: "True" });
  expect(proxy.seen[0]).toMatchObject({
    asked: "CONNECT coder.example.com:443",
    headers: { "proxy-authorization": `Basic ${btoa("user:p@ss")}` },
  });
  expect(JSON.stringify(proxy.seen)).not.toContain(coder.token);
});

test("a plain request is handed to the proxy without a tunnel, unless NO_PROXY covers its address", async () => {
  const coder = await servedCoder();
  const proxy = await outboundProxy(coder.port);
  const plane = externalPlane({ url: coder.url, token: coder.token });
  const env = { http_proxy: proxy.url.replace("http://", "user:pass@") };
  expect(await reachOf(plane, { ...env, no_proxy: "127.0.0.0/8" })).toMatchObject({ status: "True" });
  expect(proxy.seen).toEqual([]);
  expect(await reachOf(plane, env)).toMatchObject({ status: "True" });
  expect(proxy.seen[0].asked).toBe(`GET ${coder.url}/api/v2/buildinfo`);
});

test("an https proxy's private CA is trusted through NODE_EXTRA_CA_CERTS, and not through Coder's bundle", async () => {
  const [coderTLS, proxyTLS] = [await testCertificate(), await testCertificate()];
  const coder = await servedCoder({ tls: coderTLS });
  const proxy = await outboundProxy(coder.port, { tls: proxyTLS });
  const request = { url: `${coder.url}/api/v2/buildinfo`, method: "GET", headers: {}, timeoutMs: 20_000 };
  const trusting = (caBundle) => ({ ...request, trust: { caBundle } });

  const send = httpTransport(undefined, () => proxy.url);
  await expect(send(trusting(coderTLS.ca + "\n" + proxyTLS.ca))).rejects.toThrow("proxy-unreachable");
  expect(proxy.seen).toEqual([]);

  // Node reads the variable only when it starts.
  const script = `
    import { httpTransport } from "./src/coder/http-transport.ts";
    const [proxy, request] = process.argv.slice(1);
    console.log((await httpTransport(undefined, () => proxy)(JSON.parse(request))).status);`;
  const node = ["--import=tsx", "--input-type=module", "--eval", script];
  const args = [...node, proxy.url, JSON.stringify(trusting(coderTLS.ca))];
  const env = { NODE_EXTRA_CA_CERTS: scratch()("ca.crt", proxyTLS.ca) };
  expect((await promisify(execFile)(process.execPath, args, { env })).stdout).toBe("200\n");
  expect(proxy.seen).toMatchObject([{ asked: `CONNECT 127.0.0.1:${coder.port}` }]);
}, 60_000);

describe("a write that fails on its way through the proxy is known not to have landed", () => {
  function create(proxyURL, url) {
    // With this network, no direct connection can be made.
    const transport = httpTransport({}, () => proxyURL);
    const gateway = new CoderGateway({ transport, clock: systemClock, random: () => 0.5 });
    return failure(createKey(gateway.begin().connect({ key: "plane", url, token: "t" }), "o", { name: "k" }));
  }
  const unsent = (detail) => ({ detail, mayHaveLanded: false });

  test.each([
    ["https://coder.test", 403],
    ["https://coder.test", 407],
    ["http://coder.test", 407],
  ])("when the proxy answers for %s with %d", async (url, refuseWith) => {
    const proxy = await outboundProxy(undefined, { refuseWith });
    expect(await create(proxy.url, url)).toMatchObject(unsent("proxy-refused"));
  });

  test.each(["http://coder.test", "https://coder.test"])("when the proxy for %s is down", async (url) => {
    const stopped = createServer();
    const port = await listening(stopped);
    stopped.close();
    expect(await create(`http://127.0.0.1:${port}`, url)).toMatchObject(unsent("proxy-unreachable"));
  });

  test("when Coder's certificate is not trusted", async () => {
    const coder = await servedCoder({ tls: await testCertificate(["coder.test"]) });
    const proxy = await outboundProxy(coder.port);
    expect(await create(proxy.url, "https://coder.test")).toMatchObject(unsent("certificate"));
    expect(coder.requests).toEqual([]);
  });

  // This proxy connects to nothing.
  test("when the URL spells out a link-local address, which the proxy is never asked for", async () => {
    const proxy = await outboundProxy(undefined, { refuseWith: 403 });
    expect(await create(proxy.url, "http://[fe80::dead]")).toMatchObject(unsent("address-not-allowed"));
    expect(proxy.seen).toEqual([]);
  });
});

describe("the rules", () => {
  const settings = { httpProxy: "plain", httpsProxy: "secure", clusterDomain: "corp.test" };

  test.each([
    ["", "https://coder.test", "secure"],
    ["", "http://coder.test", "plain"],
    ["", "http://main.coder.svc.corp.test:80", undefined],
    ["", "https://main.coder.svc", undefined],
    ["", "https://main.coder.svc.other.test", "secure"],
    ["a.test,*", "https://coder.test", undefined],
    [" a.test , Coder.Test,", "https://eu.coder.test.", undefined],
    ["coder.test", "https://mycoder.test", "secure"],
    [".coder.test", "https://coder.test", "secure"],
    ["*.coder.test", "https://eu.coder.test", undefined],
    ["coder.test:443", "https://coder.test", undefined],
    ["coder.test:443", "https://coder.test:8443", "secure"],
    ["10.0.0.0/8", "http://10.1.2.3:3000", undefined],
    ["10.0.0.0/8", "http://11.1.2.3", "plain"],
    ["10.0.0.0/8", "http://coder.test", "plain"],
    ["10.1.2.3:3000", "http://10.1.2.3:3000", undefined],
    ["fd00::/8", "http://[fd00::1]", undefined],
    ["fd00::1", "http://[fd00::1]:3000", undefined],
    ["[fd00::1]:80", "http://[fd00::1]:3000", "plain"],
    ["10.0.0.0/99,http://x,<local>,.,:80", "http://coder.test", "plain"],
  ])("with NO_PROXY=%j, %s goes through %s", (noProxy, url, proxy) => {
    expect(proxyRules({ ...settings, noProxy })(url)).toBe(proxy);
  });

  test("HTTP_PROXY alone does not serve https", () => {
    expect(proxyRules({ ...settings, httpsProxy: undefined })("https://coder.test")).toBeUndefined();
  });

  test.each(["socks5://proxy.test", "http://u:hunter%zz@proxy.test", "http://u:hunter#2@proxy.test"])(
    "a start with HTTPS_PROXY=%s is refused, without the value",
    (HTTPS_PROXY) => {
      const read = () => readSettings({ HOOK_TOKEN_FILE: "token", MARK_KEY_FILE: "key", HTTPS_PROXY });
      expect(read).toThrow("HTTPS_PROXY must be an http or https URL");
      expect(read).not.toThrow("proxy.test");
    },
  );
});
