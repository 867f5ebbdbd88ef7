import { describe, expect, test } from "vitest";
import { CODER_URL, credential, externalPlane, plainSecret } from "../support/manifests.ts";
import { MINUTE, World } from "../support/world.ts";
import { BY_BOOTSTRAP, BY_PLANE, BY_TOKEN, CREATE, KIND, OTHER_URL, podsOf, proxy } from "./support.ts";
import { running, SECRET, stateOf, templateOf, worldFor } from "./support.ts";

const VALUE = "a-value-for-this-test";
const fromSecret = {
  extraEnv: [{ name: "EXTRA", valueFrom: { secretKeyRef: { name: "extra", key: "token" } } }],
};

describe.for([
  ["given", BY_TOKEN],
  ["admin", BY_BOOTSTRAP],
])("the Secret %s", ([name, spec]) => {
  const good = credential(name, { token: VALUE });
  const owner = { apiVersion: "coder.com/v1alpha1", kind: "CoderCleanup", name: "cluster" };

  test.for([
    ["is missing", "CredentialSecretNotFound", () => []],
    ["lacks the key", "CredentialKeyMissing", () => [credential(name, { other: VALUE })]],
    ["lacks the label", "CredentialNotOptedIn", () => [plainSecret(name, { token: VALUE })]],
    ["is not Opaque", "CredentialRefused", () => [{ ...good, type: "example.com/token" }]],
    [
      "is owned by a coder.com object",
      "CredentialRefused",
      (uid) => [{ ...good, metadata: { ...good.metadata, ownerReferences: [{ ...owner, uid }] } }],
    ],
    ...["https://coder.test:8443", "http://coder.test", "https://a.coder.test", "https://coder.test."].map(
      (origin) => [
        `allows only ${origin}`,
        "CredentialDestinationNotAllowed",
        () => [credential(name, { token: VALUE }, origin)],
      ],
    ),
    ["is empty", "CredentialMalformed", () => [credential(name, { token: "" })]],
    ["is oversized", "CredentialMalformed", () => [credential(name, { token: "x".repeat(8193) })]],
    ["ends with a space", "CredentialMalformed", () => [credential(name, { token: `${VALUE} ` })]],
  ])("is refused when it %s", async ([, reason, secrets]) => {
    const world = await World.start();
    await world.apply(...secrets(world.get("CoderCleanup", "cluster").metadata.uid), proxy(spec));
    expect(stateOf(world)).toBe(`Stalled: ${reason}`);
    expect(world.condition(KIND, "eu", "CredentialsReady")).toMatchObject({ status: "False", reason });
    expect(JSON.stringify(world.get(KIND, "eu"))).not.toContain(VALUE);
    expect([world.coder.requests, podsOf(world)]).toEqual([[], []]);
  });

  test("may spell its destination with capitals and the default port", async () => {
    const world = await World.start();
    await world.apply(credential(name, { token: VALUE }, "https://CODER.test:443"), proxy(spec));
    expect(world.condition(KIND, "eu", "CredentialsReady").status).toBe("True");
  });
});

test("a change of consent is noticed at once, and changes no child", async () => {
  const world = await running(BY_BOOTSTRAP);
  const before = templateOf(world);
  const label = (value) => ({ metadata: { labels: { "coder.com/credential": value } } });
  world.store.patch("Secret", "coder", "admin", label(null));
  await world.until(() => stateOf(world) === "Stalled: CredentialNotOptedIn", 1000);
  const { sent } = await world.during(async () => {
    await world.patch(KIND, "eu", { spec: { image: "other" } });
    await world.run(5 * MINUTE);
  });
  expect([sent, templateOf(world)]).toEqual([[], before]);

  world.store.patch("Secret", "coder", "admin", label("true"));
  await world.until(() => templateOf(world).spec.containers[0].image === "other", 1000);
  const [, plane] = externalPlane({});
  plane.spec.external.tokenSecretRef.name = "admin";
  world.store.apply(plane);
  await world.until(() => stateOf(world) === "Stalled: CredentialRefused", 1000);
});

test.for([
  ["no way to a token", { primaryAccessURL: CODER_URL }, "CredentialMalformed"],
  ["a token without a URL", { proxySessionTokenSecretRef: { name: "admin" } }, "CredentialMalformed"],
  [
    "a bad Coder URL",
    { bootstrap: { ...BY_BOOTSTRAP.bootstrap, coderURL: "coder.test" } },
    "CredentialMalformed",
  ],
  ["both ways to register", { ...BY_BOOTSTRAP, ...BY_PLANE }, "InvalidSpec"],
  ["a reserved name", { ...BY_PLANE, proxyName: "Primary" }, "InvalidSpec"],
  ["a display name like a mark", { ...BY_PLANE, displayName: "coder-k8s:x" }, "InvalidSpec"],
  ["an access URL with a path", { ...BY_PLANE, accessURL: "https://eu.test/proxy" }, "InvalidSpec"],
  ["a reserved flag", { ...BY_PLANE, extraArgs: ["--primary-access-url=x"] }, "ReservedSettingOverride"],
  [
    "a reserved variable",
    { ...BY_PLANE, extraEnv: [{ name: "coder_proxy_session_token" }] },
    "ReservedSettingOverride",
  ],
  ["a variable from a Secret without consent", { ...BY_PLANE, ...fromSecret }, "CredentialNotOptedIn"],
  [
    "a Secret's name that is taken",
    { ...BY_PLANE, generatedTokenSecretName: "extra" },
    "TokenSecretNotOwned",
  ],
  [
    "a URL that is not the control plane's",
    { ...BY_PLANE, primaryAccessURL: OTHER_URL },
    "CredentialDestinationNotAllowed",
  ],
  [
    "a URL that the credential omits",
    { ...BY_BOOTSTRAP, primaryAccessURL: OTHER_URL },
    "CredentialDestinationNotAllowed",
  ],
])("a spec with %s stalls, and registers nothing", async ([, spec, reason]) => {
  const world = await World.withControlPlane();
  await world.apply(
    credential("admin", { token: world.coder.token }),
    plainSecret("extra", { token: VALUE }),
  );
  const { sent } = await world.during(() => world.apply(proxy(spec)));
  expect(stateOf(world)).toBe(`Stalled: ${reason}`);
  expect(sent.filter(({ path }) => path.includes("workspaceproxies"))).toEqual([]);
});

test("the pods follow a new primary URL that the credential allows, on the same token", async () => {
  const world = await running(BY_BOOTSTRAP);
  const { secret } = world.coder.proxies[0];
  world.coders.set(OTHER_URL, world.coder);
  await world.apply(credential("admin", { token: world.coder.token }, `${CODER_URL},${OTHER_URL}`));
  await world.patch(KIND, "eu", { spec: { primaryAccessURL: OTHER_URL } });
  expect(podsOf(world).map(({ env }) => env)).toMatchObject([
    { CODER_PRIMARY_ACCESS_URL: OTHER_URL, CODER_PROXY_SESSION_TOKEN: secret },
  ]);
  expect(JSON.stringify(world.get("Secret", SECRET).metadata)).not.toContain("stringData");
});

test("waits for its control plane", async () => {
  const world = await World.start();
  await world.apply(proxy(BY_PLANE));
  expect(stateOf(world)).toBe("Reconciling: ControlPlaneUnavailable");
  await world.apply(...externalPlane({ token: world.coder.token }));
  expect(stateOf(world)).toBe("Ready: Running");
});

// The world fails a test whose answers show a secret.
test.for([
  ["API token", CREATE],
  ["proxy token", { path: "/crypto-keys" }],
])("an error that echoes the %s is reported without it", async ([, matcher]) => {
  const world = await worldFor(BY_BOOTSTRAP);
  world.coder.inject(matcher, { type: "echo-secret" });
  await world.apply(proxy(BY_BOOTSTRAP));
  expect(world.condition(KIND, "eu").message).toContain("Refused [REDACTED]");
});
