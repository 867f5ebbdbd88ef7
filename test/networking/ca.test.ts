import { randomBytes, X509Certificate } from "node:crypto";
import { rootCertificates } from "node:tls";
import { generate } from "selfsigned";
import { expect, test } from "vitest";
import { readOperatorToken } from "../../src/access/operator-token.ts";
import { fitsInTokenSecret } from "../../src/access/stored-ca.ts";
import { sampleTest } from "../support/field.ts";
import { externalPlane, provisioner } from "../support/manifests.ts";
import { MINUTE, World } from "../support/world.ts";
import { caConfigMap, outboundProxy, reachOf, servedCoder } from "./support.ts";

const PLANE = "CoderControlPlane";

function issue(name, issuer, extensions = [{ name: "basicConstraints", cA: true, critical: true }]) {
  const ca = issuer && { key: issuer.private, cert: issuer.cert };
  return generate([{ name: "commonName", value: name }], {
    keyType: "ec",
    algorithm: "sha256",
    ca,
    extensions,
  });
}

sampleTest("intermediate-ca-only", "the intermediate is trusted, and its sibling is not", async (read) => {
  const root = await issue("Root");
  const [issuing, sibling] = [await issue("Issuing", root), await issue("Sibling", root)];
  const altNames = [
    { type: 2, value: "coder.example.com" },
    { type: 7, ip: "127.0.0.1" },
  ];
  const leaf = await issue("Coder", issuing, [{ name: "subjectAltName", altNames }]);
  const coder = await servedCoder({ tls: { key: leaf.private, cert: `${leaf.cert}\n${issuing.cert}` } });
  const [secret, plane] = read({ token: coder.token });
  const reasonWith = async ({ cert }, env) =>
    (await reachOf([secret, plane, caConfigMap("issuing-ca", cert)], env)).reason;

  const env = { HTTPS_PROXY: (await outboundProxy(coder.port)).url };
  expect(await reasonWith(issuing, env)).toBe("CoderReachable");
  secret.metadata.annotations["coder.com/credential-destinations"] = plane.spec.external.url = coder.url;
  expect([await reasonWith(issuing), await reasonWith(sibling)]).toEqual([
    "CoderReachable",
    "CertificateNotVerified",
  ]);
});

/** The public roots, repeated up to this size. */
function bundleOf(bytes) {
  let pem = "";
  for (let index = 0; pem.length < bytes; index++)
    pem += new X509Certificate(rootCertificates[index % rootCertificates.length]).toString();
  return pem;
}

async function withBundle(pem) {
  const world = await World.start();
  const [secret, plane] = externalPlane({ token: world.coder.token });
  plane.spec.external.caBundleRef = { name: "ca" };
  await world.apply(secret, caConfigMap("ca", pem), plane, provisioner());
  return world;
}

test("a bundle of 265 kB reaches dependents whole, and can be replaced by a small one", async () => {
  const pem = bundleOf(265_000);
  const world = await withBundle(pem);
  const stored = () => readOperatorToken(world.get("Secret", "main-operator-token")).caBundle;
  expect([world.state(PLANE, "main"), stored() === pem]).toEqual(["Ready: Connected", true]);
  expect(world.condition("CoderProvisioner", "p").status).toBe("True");
  expect((await world.during(() => world.run(MINUTE))).writes).toEqual([]);

  await world.apply(caConfigMap("ca", bundleOf(1)));
  expect(stored()).toBe(bundleOf(1));
  await world.patch(PLANE, "main", { spec: { external: { caBundleRef: null } } });
  expect([world.state(PLANE, "main"), stored()]).toEqual(["Ready: Connected", undefined]);
}, 30_000);

test.each([301_000, 900_000])("a bundle of %d bytes stalls, and names the limit", async (bytes) => {
  const world = await withBundle(bundleOf(bytes));
  expect(world.state(PLANE, "main")).toBe("Stalled: CABundleUnavailable");
  expect(world.condition(PLANE, "main").message).toContain("The limit is 300 kB");
});

test("a bundle under the limit that does not compress is refused too", () => {
  expect(fitsInTokenSecret(randomBytes(200_000).toString("base64"))).toBe(false);
});
