import { createServer } from "node:https";
import { expect, onTestFinished, test } from "vitest";
import { readOperatorToken } from "../../src/access/operator-token.ts";
import { httpTransport } from "../../src/coder/http-transport.ts";
import { testCertificate } from "../fake-coder/index.ts";
import { plainSecret, provisioner } from "../support/manifests.ts";
import { MINUTE } from "../support/world.ts";
import { emptyWorld, HOST, lasting, managed, PLANE, podsOf, tlsSecret } from "./support.ts";

const withTLS = (...secretNames) => managed({ ...lasting, tls: { secretNames } });
const grantIn = (world) => readOperatorToken(world.get("Secret", "main-operator-token"));

/** Only the HTTPS address leads to Coder, so nothing can have gone over the plain port. */
async function secured(certificate) {
  const scene = await emptyWorld({ licensed: true });
  scene.world.coders.delete(`http://${HOST}`);
  await scene.world.apply(tlsSecret(certificate), withTLS("cert"));
  return scene;
}

/** Whether the real transport accepts a server with this certificate, given what the token Secret says to trust. */
async function accepts({ caBundle, serverName = HOST }, { cert, key, ca }) {
  const server = createServer({ cert: `${cert}\n${ca}`, key }, (_request, response) => response.end());
  onTestFinished(() => void server.close().closeAllConnections());
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const request = {
    url: `https://127.0.0.1:${server.address().port}/`,
    method: "GET",
    headers: {},
    timeoutMs: 20_000,
  };
  return httpTransport()({ ...request, trust: { caBundle, serverName } }).then(
    () => true,
    ({ failure }) => failure,
  );
}

test.each([[[HOST]], [["coder.example.com"]], [["10.0.0.1", "*.example.com"]]])(
  "with a certificate for %j, the token goes over HTTPS to that certificate and no other",
  async (names) => {
    const certificate = await testCertificate(names);
    const { world, state } = await secured(certificate);
    const grant = grantIn(world);
    expect([state(), grant.origins]).toEqual(["Ready: Running", [`https://${HOST}`]]);
    expect(world.condition(PLANE, "main", "OperatorTLSReady").status).toBe("True");
    expect(await accepts(grant, certificate)).toBe(true);
    expect(await accepts(grant, await testCertificate(names))).toBe("certificate");
  },
);

test("a replaced certificate is trusted until the pods have restarted, and no longer", async () => {
  const [first, second] = await Promise.all([testCertificate([HOST]), testCertificate([HOST])]);
  const { world } = await secured(first);
  const accepted = () => Promise.all([first, second].map((each) => accepts(grantIn(world), each)));
  world.pods.stall(true);
  await world.apply(tlsSecret(second));
  expect(await accepted()).toEqual([true, true]);
  world.pods.stall(false);
  await world.run(MINUTE);
  expect(await accepted()).toEqual(["certificate", true]);
});

test("a key that does not fit its certificate restarts nothing, and the token stays usable", async () => {
  const [first, second] = await Promise.all([testCertificate([HOST]), testCertificate([HOST])]);
  const { world, state } = await secured(first);
  const pods = podsOf(world);
  await world.apply(tlsSecret({ cert: second.cert, key: first.key }));
  expect([state(), podsOf(world), world.get(PLANE, "main").status.operatorAccessReady]).toEqual([
    "Stalled: TLSSecretInvalid",
    pods,
    true,
  ]);
  expect(await accepts(grantIn(world), first)).toBe(true);
});

test("a pool is given the CA and never the private key", async () => {
  const { cert, key, ca } = await testCertificate([HOST]);
  const { world } = await secured({ cert, key });
  await world.apply(plainSecret("cert", { "tls.crt": cert, "tls.key": key, "ca.crt": ca }), provisioner());
  await world.run(MINUTE);
  expect(world.state("CoderProvisioner", "p")).toBe("Ready: Running");
  expect(world.get("Deployment", "provisioner-p").spec.template.spec.volumes).toEqual([
    { name: "coder-ca", secret: { secretName: "cert", items: [{ key: "ca.crt", path: "ca.crt" }] } },
  ]);
});

test("a pool whose pods would refuse the certificate gets no key until one has the Service's name", async () => {
  const { world, coder } = await secured(await testCertificate(["coder.example.com"]));
  await world.apply(provisioner());
  expect([world.state("CoderProvisioner", "p"), coder.keys]).toEqual(["Stalled: ServiceNameNotCovered", []]);
  await world.apply(tlsSecret(await testCertificate([HOST]), "inner"), withTLS("cert", "inner"));
  await world.run(MINUTE);
  expect(world.state("CoderProvisioner", "p")).toBe("Ready: Running");
});

test("turning TLS on moves pools to HTTPS, and revokes the key that was made over the plain port", async () => {
  const { world, coder } = await emptyWorld({ licensed: true });
  await world.apply(managed(lasting), provisioner());
  await world.run(MINUTE);
  const [first] = coder.keys;
  await world.apply(tlsSecret(await testCertificate([HOST])), withTLS("cert"));
  await world.run(10 * MINUTE);
  expect(coder.keys.map(({ id }) => id === first.id)).toEqual([false]);
  expect(world.get("CoderProvisioner", "p").status.pendingKeys).toBeUndefined();
  expect(world.pods.list("coder", "provisioner-p").map(({ env }) => env.CODER_URL)).toEqual([
    `https://${HOST}:443`,
  ]);
});
