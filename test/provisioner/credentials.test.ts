import { describe, expect, test } from "vitest";
import { coderObject, credential, plainSecret, provisioner } from "../support/manifests.ts";
import { World } from "../support/world.ts";
import { addPlane, deploymentOf, edit, KIND, podSpecOf, running } from "./pool.ts";

const VALUE = "s3cr3t-cloud-value";
const fromSecret = (name = "cloud", key = "key") => ({
  extraEnv: [{ name: "CLOUD", valueFrom: { secretKeyRef: { name, key } } }],
});
const cloud = (value = VALUE, destinations = undefined) => credential("cloud", { key: value }, destinations);
const withMetadata = (secret, metadata) => ({ ...secret, metadata: { ...secret.metadata, ...metadata } });
const planeUsing = (spec) => coderObject("CoderControlPlane", "other", spec);

async function outcome(manifests, spec = fromSecret()) {
  const world = await World.withControlPlane();
  await world.apply(...manifests);
  const { sent } = await world.during(() => world.apply(provisioner("p", spec)));
  const { message } = world.condition(KIND, "p");
  expect(message).not.toContain(VALUE);
  return {
    state: world.state(KIND, "p"),
    message,
    calls: sent.filter(({ path }) => path.includes("provisionerkeys")).length,
  };
}

describe("a Secret for the pods is refused, and nothing is sent, if it", () => {
  test.each([
    ["is missing", [], "CredentialSecretNotFound"],
    ["lacks the key", [credential("cloud", { other: VALUE })], "CredentialKeyMissing"],
    ["lacks the label", [plainSecret("cloud", { key: VALUE })], "CredentialNotOptedIn"],
    ["has a blank annotation", [cloud(VALUE, " ")], "CredentialNotOptedIn"],
    ["is not Opaque", [{ ...cloud(), type: "example.com/other" }], "CredentialRefused"],
    [
      "was made by the operator",
      [
        withMetadata(cloud(), {
          labels: { "coder.com/credential": "true", "app.kubernetes.io/managed-by": "coder-k8s" },
        }),
      ],
      "CredentialRefused",
    ],
    [
      "is a control plane's licence",
      [cloud(), planeUsing({ licenseSecretRef: { name: "cloud" } })],
      "CredentialRefused",
    ],
    [
      "is a control plane's database",
      [cloud(), planeUsing({ database: { connectionSecretRef: { name: "cloud", key: "key" } } })],
      "CredentialRefused",
    ],
    ["lists a path", [cloud(VALUE, "https://coder.test/api")], "CredentialMalformed"],
    ["lists another port", [cloud(VALUE, "https://coder.test:8443")], "CredentialDestinationNotAllowed"],
    ["lists another scheme", [cloud(VALUE, "http://coder.test")], "CredentialDestinationNotAllowed"],
    ["lists a subdomain", [cloud(VALUE, "https://a.coder.test")], "CredentialDestinationNotAllowed"],
    ["lists a trailing dot", [cloud(VALUE, "https://coder.test.")], "CredentialDestinationNotAllowed"],
  ])("%s", async (_, manifests, reason) => {
    expect(await outcome(manifests)).toMatchObject({ state: `Stalled: ${reason}`, calls: 0 });
  });

  test.each(["main-token", "main-operator-token"])("is the control plane's %s", async (name) => {
    expect(await outcome([], fromSecret(name, "token"))).toMatchObject({
      state: "Stalled: CredentialRefused",
      calls: 0,
    });
  });

  test.each([
    ["", "is empty"],
    ["x".repeat(8193), "over 8192 bytes"],
    [`${VALUE}\n`, "ends with a newline"],
    [`${VALUE}\r\n`, "ends with a newline"],
    [` ${VALUE}`, "white space"],
    [`\uFEFF${VALUE}`, "byte order mark"],
  ])("has a bad value (%#)", async (value, cause) => {
    expect(await outcome([cloud(value)])).toEqual({
      state: "Stalled: CredentialMalformed",
      message: expect.stringContaining(cause),
      calls: 0,
    });
  });
});

test.each(["HTTPS://Coder.TEST", "https://coder.test:443/", "https://a.test,\r\n\thttps://coder.test ,"])(
  "the destination %j is accepted",
  async (destinations) => expect((await outcome([cloud(VALUE, destinations)])).state).toBe("Ready: Running"),
);

test.each([
  ["secret", { secret: { secretName: "cloud" } }],
  [
    "projected",
    { projected: { sources: [{ configMap: { name: "x", optional: true } }, { secret: { name: "cloud" } }] } },
  ],
  ["csi", { csi: { driver: "d", nodePublishSecretRef: { name: "cloud" } } }],
])("a %s volume needs consent, but any type and value will do", async (_, source) => {
  const spec = { volumes: [{ name: "v", ...source }], volumeMounts: [{ name: "v", mountPath: "/v" }] };
  expect((await outcome([plainSecret("cloud", { key: VALUE })], spec)).state).toBe(
    "Stalled: CredentialNotOptedIn",
  );
  expect((await outcome([{ ...cloud("{}\n"), type: "example.com/json" }], spec)).state).toBe(
    "Ready: Running",
  );
});

test.each([
  [{ extraEnv: [{ name: "coder_url", value: "https://evil.test" }] }, true],
  [{ extraArgs: ["-key=x"] }, true],
  [{ extraArgs: ["--url", "https://evil.test"] }, true],
  [
    {
      extraEnv: [
        { name: "A", value: "--u" },
        { name: "B", value: "$(A)rl" },
      ],
      extraArgs: ["$(B)=x"],
    },
    true,
  ],
  [
    {
      extraEnv: [{ name: "A", valueFrom: { configMapKeyRef: { name: "c", key: "k" } } }],
      extraArgs: ["--$(A)"],
    },
    true,
  ],
  [{ extraArgs: ["$(CODER_URL)"] }, true],
  [{ extraArgs: ["--log-filter=$(HOSTNAME)", "$$(CODER_URL)", "--keyring"] }, false],
])("%j overrides a reserved setting: %s", async (spec, refused) => {
  expect((await outcome([], spec)).state).toBe(
    refused ? "Stalled: ReservedSettingOverride" : "Ready: Running",
  );
});

test("a change of consent is seen at once, and the children stay as they are", async () => {
  const world = await World.withControlPlane();
  await world.apply(cloud(), provisioner("p", fromSecret()));
  const before = deploymentOf(world);
  const after = async (change) => (change(), await world.run(500), world.state(KIND, "p"));
  const label = (value) => () =>
    world.store.patch("Secret", "coder", "cloud", {
      metadata: { labels: { "coder.com/credential": value } },
    });
  const other = planeUsing({
    external: { url: "https://coder.test", tokenSecretRef: { name: "cloud", key: "key" } },
  });
  expect(await after(label(null))).toBe("Stalled: CredentialNotOptedIn");
  expect(await after(label("true"))).toBe("Ready: Running");
  expect(await after(() => world.store.apply(other))).toBe("Stalled: CredentialRefused");
  expect(
    await after(() =>
      world.store.patch("CoderControlPlane", "coder", "other", {
        spec: { external: { tokenSecretRef: { name: "x" } } },
      }),
    ),
  ).toBe("Ready: Running");
  expect(await after(() => world.store.delete("Secret", "coder", "cloud"))).toBe(
    "Stalled: CredentialSecretNotFound",
  );
  expect(deploymentOf(world).spec).toEqual(before.spec);
});

test("in mid-move, a Secret that is allowed only for the new Coder does not reach pods of the old", async () => {
  const { world } = await running();
  const other = await addPlane(world, "other", { licensed: false });
  await world.apply(cloud(VALUE, "https://other.test"));
  await edit(world, { controlPlaneRef: { name: "other" }, replicas: 2, ...fromSecret() });
  expect(deploymentOf(world).spec.replicas).toBe(2);
  expect(podSpecOf(world).containers[0].env.map(({ name }) => name)).not.toContain("CLOUD");
  other.person.setFeatures({ external_provisioner_daemons: true });
  await world.run(60_000);
  expect(world.pods.list()[0].env).toMatchObject({ CODER_URL: "https://other.test", CLOUD: VALUE });
});
