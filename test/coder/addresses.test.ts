// No test here can reach a refused address: the resolver and the dialler are stand-ins, and only loopback is served.
import { createServer } from "node:net";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { createKey } from "../../hooks/provisioner/api.ts";
import { buildInfo } from "../../src/coder/api.ts";
import { systemClock } from "../../src/coder/clock.ts";
import { openConnection, systemNetwork } from "../../src/coder/dialler.ts";
import { CoderGateway } from "../../src/coder/gateway.ts";
import { httpTransport } from "../../src/coder/http-transport.ts";
import { FakeCoder, testCertificate } from "../fake-coder/index.ts";
import { failure } from "./world.ts";

const METADATA = "169.254.169.254";
const REFUSED = [
  METADATA,
  "169.254.0.0",
  "169.254.255.255",
  "100.100.100.200",
  "168.63.129.16",
  "192.0.0.192",
  "fe80::1",
  "fe80::1%eth0",
  "febf::1",
  "fd00:ec2::254",
  "fd00:ec2::23",
  "fd20:ce::254",
  "::ffff:169.254.169.254",
  "::ffff:a9fe:a9fe",
  "::ffff:100.100.100.200",
  "64:ff9b::a9fe:a9fe",
];
const DIALLED = [
  "127.0.0.1",
  "::1",
  "10.0.0.1",
  "169.253.255.255",
  "169.255.0.0",
  "100.100.100.201",
  "fd00::1",
  "::ffff:10.0.0.1",
];

/** Each lookup gives the next answer. The dialler opens nothing. */
function standIn(...answers) {
  return {
    resolve: vi.fn(async () => answers.shift()),
    dial: vi.fn(async () => Promise.reject(new Error("nothing listens"))),
  };
}
const dialled = (network) => network.dial.mock.calls.map(([, addresses]) => addresses);
const open = (network, hostname, settings = {}) =>
  openConnection(network, { hostname, protocol: "http:", port: "80" }, settings).catch(
    (error) => error.failure,
  );

function client(network, target, allowedOrigins?) {
  const transport = httpTransport(network);
  const gateway = new CoderGateway({ transport, clock: systemClock, random: () => 0.5, allowedOrigins });
  return () => gateway.begin().connect({ key: "plane", ...target });
}

test.each(REFUSED)("%s is not dialled, as a literal or behind a name", async (address) => {
  const network = standIn([address]);
  expect(await open(network, address)).toBe("address-not-allowed");
  expect(await open(network, "coder.test")).toBe("address-not-allowed");
  expect(dialled(network)).toEqual([]);
});

test.each(DIALLED)("%s is dialled", async (address) => {
  const network = standIn([address]);
  await open(network, address);
  await open(network, "coder.test");
  expect(dialled(network)).toEqual([[address], [address]]);
});

test.each([
  ["http://0x7f.1", "127.0.0.1"],
  ["http://2130706433", "127.0.0.1"],
  ["http://[::ffff:127.0.0.1]", "::ffff:7f00:1"],
])("the literal in %s reaches the check as %s", async (url, address) => {
  const network = standIn();
  await failure(buildInfo(client(network, { url })()));
  expect([dialled(network), network.resolve.mock.calls]).toEqual([[[address]], []]);
});

test("only the permitted addresses of a name are dialled", async () => {
  const network = standIn(["fe80::1", "10.0.0.1", METADATA]);
  await open(network, "coder.test");
  expect(dialled(network)).toEqual([["10.0.0.1"]]);
});

test("a name that changes its address is checked at each connection, and resolved once for each", async () => {
  const network = standIn(["10.0.0.1"], [METADATA]);
  const coder = client(network, { url: "https://coder.test" });
  expect((await failure(buildInfo(coder()))).detail).toBe("unreachable");
  expect(await failure(createKey(coder(), "o", { name: "k" }))).toMatchObject({
    detail: "address-not-allowed",
    mayHaveLanded: false,
  });
  expect([dialled(network), network.resolve.mock.calls.length]).toEqual([[["10.0.0.1"]], 2]);
});

test("an origin in ALLOWED_CODER_ORIGINS may lead anywhere, and no other is even resolved", async () => {
  const network = standIn([METADATA]);
  const call = (url) => failure(buildInfo(client(network, { url }, ["https://coder.test"])()));
  expect((await call("https://other.test")).detail).toBe("origin-not-allowed");
  expect(network.resolve).not.toHaveBeenCalled();
  await call("https://coder.test");
  expect(dialled(network)).toEqual([[METADATA]]);
});

describe("the real dialler", () => {
  const toLoopback = () => ({ ...systemNetwork(), resolve: async () => ["127.0.0.1"] });

  async function served(options = {}) {
    const fake = new FakeCoder({ clock: systemClock, random: Math.random });
    const listener = await fake.listen(options);
    onTestFinished(listener.close);
    return { fake, port: new URL(listener.url).port };
  }

  test("connects to the checked address, and verifies the certificate under the URL's name", async () => {
    const tls = await testCertificate(["coder.test"]);
    const { fake, port } = await served({ tls });
    const at = (host) =>
      buildInfo(client(toLoopback(), { url: `https://${host}:${port}`, trust: { caBundle: tls.ca } })());
    expect((await at("coder.test")).deployment_id).toBe(fake.deploymentID);
    expect((await failure(at("other.test"))).detail).toBe("certificate");
  });

  test("is given the system's addresses for a name", async () => {
    const { fake, port } = await served();
    const build = await buildInfo(client(undefined, { url: `http://localhost:${port}` })());
    expect(build.deployment_id).toBe(fake.deploymentID);
  });

  test("does not call a plain port a bad certificate", async () => {
    const { port } = await served();
    expect(await failure(buildInfo(client(undefined, { url: `https://127.0.0.1:${port}` })()))).toMatchObject(
      {
        detail: "not-tls",
        message: "Coder's URL begins with https, but its port does not speak TLS",
      },
    );
  });

  test("does not call a refused handshake a bad certificate", async () => {
    const handshakeFailureAlert = Buffer.from("15030300020228", "hex");
    const server = createServer((socket) => socket.once("data", () => socket.end(handshakeFailureAlert)));
    await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
    onTestFinished(() => void server.close());
    const coder = client(undefined, { url: `https://127.0.0.1:${server.address().port}` });
    expect((await failure(buildInfo(coder()))).detail).toBe("handshake");
  });
});
