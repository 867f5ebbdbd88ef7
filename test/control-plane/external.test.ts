import { expect, test } from "vitest";
import { UNANSWERED } from "../../src/coder/outcome.ts";
import { CoderError } from "../../src/coder/errors.ts";
import { judgeReach } from "../../hooks/control-plane/probe.ts";
import { testCertificate } from "../fake-coder/index.ts";
import { CODER_URL, credential, externalPlane, plainSecret, provisioner } from "../support/manifests.ts";
import { MINUTE, SECOND, World } from "../support/world.ts";
import { DAY, PLANE } from "./support.ts";

async function connected(tokenOptions = {}, prepare = (_world) => {}) {
  const world = await World.start();
  prepare(world);
  await world.apply(...externalPlane({ token: world.coder.person.issueToken(tokenOptions) }));
  return world;
}

test.each([
  [{ type: "html", status: 200 }, "Stalled: NotCoder"],
  [{ type: "redirect" }, "Stalled: NotCoder"],
  [{ type: "down" }, "Reconciling: CoderUnavailable"],
])("a URL that answers %j is %s, and gets no token", async (fault, expected) => {
  const world = await connected({}, ({ coder }) => coder.inject({}, fault));
  expect(world.state(PLANE, "main")).toBe(expected);
  expect(world.coder.requests.filter(({ token }) => token)).toEqual([]);
});

test("a token's rights decide what it is good for", async () => {
  expect((await connected({ role: "member" })).state(PLANE, "main")).toBe("Stalled: InsufficientRights");
  const world = await connected({ role: "template-admin" });
  expect(world.state(PLANE, "main")).toBe("Ready: Connected");
  expect(world.get(PLANE, "main").status.permittedKinds).toEqual(["CoderProvisioner", "CoderTemplate"]);
  expect(world.get("Deployment", "main")).toBeUndefined();
});

test("no licence and a token about to expire are reported beside Ready", async () => {
  const world = await connected({ lifetimeMs: 30 * MINUTE }, (each) => each.coder.wipe({ licensed: false }));
  expect(world.condition(PLANE, "main", "Licensed").reason).toBe("NoLicense");
  expect(world.condition(PLANE, "main", "TokenExpiring")).toBeUndefined();
  await world.run(22 * MINUTE);
  expect(world.condition(PLANE, "main", "TokenExpiring").status).toBe("True");
  expect(world.state(PLANE, "main")).toBe("Ready: Connected");
});

test("a refused token stalls, and a new one works at once and replaces no key", async () => {
  const world = await World.withControlPlane();
  await world.apply(provisioner());
  const { keys } = world.coder;
  world.coder.person.revokeToken(world.coder.token);
  await world.run(MINUTE);
  expect(world.state(PLANE, "main")).toBe("Stalled: TokenRefused");
  await world.apply(credential("main-token", { token: world.coder.person.issueToken({ lifetimeMs: DAY }) }));
  expect(world.state("CoderProvisioner", "p")).toBe("Ready: Running");
  expect(world.coder.keys).toEqual(keys);
});

test.each([
  ["CredentialSecretNotFound", (token) => credential("other", { token })],
  ["CredentialKeyMissing", (token) => credential("main-token", { other: token })],
  ["CredentialNotOptedIn", (token) => plainSecret("main-token", { token })],
  ["CredentialRefused", (token) => ({ ...credential("main-token", { token }), type: "example.com/token" })],
  ["CredentialDestinationNotAllowed", (token) => credential("main-token", { token }, `${CODER_URL}:8443`)],
  ["CredentialMalformed", (token) => credential("main-token", { token: ` ${token}` })],
])("a token Secret that is %s sends nothing", async (reason, secret) => {
  const world = await World.start();
  await world.apply(secret(world.coder.token), externalPlane({ token: "" })[1]);
  expect([world.state(PLANE, "main"), world.coder.requests]).toEqual([`Stalled: ${reason}`, []]);
});

test("withdrawn consent stops every use of the token at once", async () => {
  const world = await World.withControlPlane();
  await world.apply(provisioner());
  await world.patch("Secret", "main-token", { metadata: { labels: { "coder.com/credential": null } } });
  expect(world.state(PLANE, "main")).toBe("Stalled: CredentialNotOptedIn");
  expect((await world.during(() => world.run(2 * MINUTE))).sent).toEqual([]);
});

test("a token that Coder echoes shows nowhere", async () => {
  const world = await World.start();
  world.coder.inject({ path: "/authcheck" }, { type: "echo-secret", status: 403 });
  await world.apply(...externalPlane({ token: world.coder.token }));
  expect(world.condition(PLANE, "main").message).toContain("Refused");
  expect(JSON.stringify(world.get(PLANE, "main"))).not.toContain(world.coder.token);
});

test("a private CA is checked, and given to provisioner pods", async () => {
  const world = await World.withControlPlane();
  await world.patch(PLANE, "main", { spec: { external: { caBundleRef: { name: "ca" } } } });
  expect(world.state(PLANE, "main")).toBe("Stalled: CABundleUnavailable");
  const data = { "ca.crt": (await testCertificate()).ca };
  await world.apply(
    { apiVersion: "v1", kind: "ConfigMap", metadata: { name: "ca", namespace: "coder" }, data },
    provisioner(),
  );
  expect(world.get("Deployment", "provisioner-p").spec.template.spec.volumes).toMatchObject([
    { configMap: { name: "ca" } },
    { name: "git-ca-bundle" },
  ]);
});

test("a deleted control plane names a dependent that stays, and waits 30 s for it", async () => {
  const world = await World.withControlPlane();
  await world.apply(provisioner());
  await world.delete(PLANE, "main");
  expect(world.condition(PLANE, "main").message).toContain("CoderProvisioner p");
  await world.run(25 * SECOND);
  expect([world.get(PLANE, "main"), world.get("Secret", "main-operator-token")]).toEqual([
    undefined,
    undefined,
  ]);
});

test("the token outlives its namespace's deletion long enough to revoke the keys", async () => {
  const world = await World.withControlPlane();
  await world.apply(provisioner());
  await world.delete("Namespace", "coder");
  await world.until(() => !world.get("Namespace", "coder"), 2 * MINUTE);
  expect(world.coder.keys).toEqual([]);
});

test("a certificate that cannot be verified says where to name the CA", () => {
  expect(judgeReach(CODER_URL, new CoderError(UNANSWERED.certificate))).toMatchObject({
    state: "Stalled",
    reason: "CertificateNotVerified",
    message: expect.stringContaining("caBundleRef"),
  });
});
