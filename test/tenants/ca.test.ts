// The copy of its control plane's CA that a tenant's pods mount.
import { rootCertificates } from "node:tls";
import { X509Certificate } from "node:crypto";
import { expect, test } from "vitest";
import { emptyWorld, HOST, lasting, managed, tlsSecret } from "../control-plane/support.ts";
import { testCertificate } from "../fake-coder/index.ts";
import { caConfigMap } from "../networking/support.ts";
import { MINUTE, SECOND } from "../support/world.ts";
import { ENTRY, podsOf, sharedWorld, stateOf, TEAM, teamPool } from "./support.ts";

const normalized = (pem) => new X509Certificate(pem).toString();
const [FIRST, SECOND_CA] = rootCertificates.slice(0, 2).map(normalized);

/** A file that is mounted by `subPath` stays as it was when its pod started. */
function watchTrust(world) {
  const atStart = new Map();
  const read = ({ template: { spec } }) =>
    spec.containers[0].volumeMounts
      .map(({ name }) => spec.volumes.find((volume) => volume.name === name).secret?.secretName)
      .map((name) => (name ? world.secretValue(name, "ca.crt", TEAM) : ""))
      .join("");
  world.clock.afterEach = () => {
    for (const pod of podsOf(world))
      if (pod.phase === "running" && !atStart.has(pod)) atStart.set(pod, read(pod));
  };
  return () => podsOf(world).map((pod) => atStart.get(pod));
}

async function withBundle(pem) {
  const world = await sharedWorld();
  const trusted = watchTrust(world);
  await world.apply(caConfigMap("ca", pem));
  await world.patch("CoderControlPlane", "main", { spec: { external: { caBundleRef: { name: "ca" } } } });
  await world.apply(teamPool());
  return { world, trusted };
}

test("a bundle of 265 kB reaches the pods whole, and can be replaced by a small one", async () => {
  const pem = FIRST.repeat(Math.ceil(265_000 / FIRST.length)) + SECOND_CA;
  const { world, trusted } = await withBundle(pem);
  expect([stateOf(world), trusted().map((each) => each === pem)]).toEqual(["Ready: Running", [true]]);
  expect((await world.during(() => world.run(MINUTE))).writes).toEqual([]);

  await world.apply(caConfigMap("ca", FIRST));
  expect([stateOf(world), trusted()]).toEqual(["Ready: Running", [FIRST]]);
  expect(world.store.list("Secret", TEAM)).toHaveLength(2);
}, 30_000);

test("the pods get a new bundle although the control plane's status shows it before its token Secret does", async () => {
  const { world, trusted } = await withBundle(FIRST);
  world.lag = ({ object }) => (object.kind === "Secret" ? 8 * SECOND : 0);
  await world.apply(caConfigMap("ca", SECOND_CA));
  await world.run(MINUTE);
  expect(trusted()).toEqual([SECOND_CA]);
});

test("the pods stay as they are while the token Secret is gone", async () => {
  const { world } = await withBundle(FIRST);
  const before = podsOf(world);
  await world.delete("Secret", "main-token");
  await world.delete("Secret", "main-operator-token");
  await world.run(2 * MINUTE);
  expect(world.get("Secret", "main-operator-token")).toBeUndefined();
  expect(podsOf(world)).toEqual(before);
});

test("the pods trust a managed Coder's renewed certificate", async () => {
  const [first, renewed] = await Promise.all([testCertificate([HOST]), testCertificate([HOST])]);
  const issued = ({ cert, key }) => {
    const secret = tlsSecret({ cert, key });
    return { ...secret, stringData: { ...secret.stringData, "ca.crt": first.ca } };
  };
  const { world } = await emptyWorld({ licensed: true });
  const trusted = watchTrust(world);
  await world.apply(issued(first), managed({ ...lasting, tls: { secretNames: ["cert"] }, tenants: [ENTRY] }));
  await world.apply(teamPool());
  expect(trusted()).toEqual([normalized(first.cert)]);
  await world.apply(issued(renewed));
  await world.run(MINUTE);
  expect([stateOf(world), trusted()]).toEqual(["Ready: Running", [normalized(renewed.cert)]]);
});
