import { expect, test } from "vitest";
import { emptyWorld, HOST, PLANE, running } from "../control-plane/support.ts";
import { sampleTest } from "../support/field.ts";
import { plainSecret, provisioner } from "../support/manifests.ts";
import { MINUTE, World } from "../support/world.ts";
import { configMap, podSecret, subject, withExternalSample } from "./kinds.ts";

const env = (variables) => ({
  extraEnv: Object.entries(variables).map(([name, value]) => ({ name, value })),
});
const args = (...extraArgs) => ({ extraArgs });
const forListeners = (rows) => ["proxy", "server"].flatMap((which) => rows.map((row) => [which, ...row]));

test.each([
  ["pool", env({ CODER_PROVISIONERD_TAGS: "a=b" }), "spec.tags"],
  ["pool", args("-t", "a=b"), "spec.tags"],
  ["pool", args("-ta=b"), "spec.tags"],
  ["pool", { ...env({ FLAG: "--org" }), ...args("$(FLAG)=team") }, "spec.organizationName"],
  ["pool", args("--psk=hunter2"), "--psk"],
  ["pool", args("--name=$(HOSTNAME)"), "--name must be"],
  ["pool", env({ CODER_VERBOSE: "yes" }), "true or false"],
  ["server", env({ CODER_DERP_SERVER_ENABLE: "false" }), "without any relay"],
  ["server", env({ CODER_EXTERNAL_AUTH_0_TYPE: "github" }), "CODER_EXTERNAL_AUTH_0_CLIENT_ID"],
  ["server", env({ CODER_EXTERNAL_AUTH_0_ID: "my_git" }), "inner hyphens"],
  ["server", env({ CODER_PG_AUTH: "md5" }), "awsiamrds"],
  ["proxy", env({ CODER_DERP_SERVER_RELAY_URL: "10.0.0.1:8080" }), "http://"],
  ["proxy", env({ CODER_SAMESITE_AUTH_COOKIE: "strict" }), "lax, none"],
  ["pool", args("--name", "a.b"), "--name must be"],
  ["pool", { replicas: 2, ...env({ CODER_PROVISIONER_DAEMON_NAME: "same" }) }, "count them as one"],
  ["pool", env({ CODER_PROMETHEUS_ENABLE: "yes" }), "true or false"],
  ["pool", args("--log-filter .*"), "Write --log-filter=VALUE"],
  ["proxy", { derpOnly: true, ...env({ CODER_DERP_SERVER_ENABLE: "false" }) }, "derpOnly"],
  ...forListeners([
    [env({ CODER_WILDCARD_ACCESS_URL: "https://*.example.com" }), "CODER_WILDCARD_ACCESS_URL"],
    [args("--wildcard-access-url", "apps.example.com"), "--wildcard-access-url"],
    [env({ CODER_ACCESS_URL: "coder.example.com" }), "http:// or https://"],
    [env({ CODER_ACCESS_URL: "https://example.com/ide" }), "has a path"],
    [env({ CODER_PROXY_TRUSTED_ORIGINS: "10.0.0.0/8,10.0.0.1" }), "address ranges"],
    [args("--secure-auth-cookie", "false"), "with ="],
    [env({ CODER_ADDRESS: "0.0.0.0:3000" }), "CODER_ADDRESS moves"],
    [args("--http-address=127.0.0.1:8080"), "--http-address moves"],
    [args("--verbose=true", "hunter2"), "belongs to no flag"],
    [env({ CODER_TLS_ENABLE: "true", CODER_TLS_CERT_FILE: "/a" }), "key file"],
    [env({ CODER_TLS_ENABLE: "1", CODER_TLS_MIN_VERSION: "1.2" }), "tls12"],
  ]),
  ["server", env({ CODER_REDIRECT_TO_ACCESS_URL: "true", CODER_ACCESS_URL: "http://a.test" }), "REDIRECT"],
  ["server", args("--redirect-to-access-url", `--access-url=https://${HOST}`), "--redirect-to-access-url"],
  ["server", env({ CODER_OIDC_CLIENT_ID: "hunter2" }), "CODER_OIDC_ISSUER_URL"],
  ["server", env({ CODER_OAUTH2_GITHUB_CLIENT_ID: "hunter2" }), "ALLOWED_ORGS"],
  ["server", env({ CODER_EXTERNAL_AUTH_1_ID: "github" }), "skips a number"],
  ["server", env({ CODER_SSH_CONFIG_OPTIONS: "ForwardAgent" }), "KEY=VALUE"],
  ["server", env({ CODER_OAUTH2_GITHUB_ALLOWED_TEAMS: "admins" }), "ORGANIZATION/TEAM"],
  ["server", env({ CODER_EXTERNAL_TOKEN_ENCRYPTION_KEYS: "hunter2" }), "32 bytes"],
  [
    "server",
    args(
      ...["id", "secret", "key-file"].map((each) => `--oidc-client-${each}=a`),
      "--oidc-issuer-url=https://a.test",
    ),
    "beside",
  ],
  ["server", env({ CODER_SSH_KEYGEN_ALGORITHM: "rsa" }), "rsa4096"],
  ["server", env({ CODER_WORKSPACE_HOSTNAME_SUFFIX: ".coder" }), "a dot"],
  ["server", args("--postgres-url=postgres://u:hunter2@db/coder\n"), "line break"],
])("a %s with %j is stalled, and keeps its pods", async (which, spec, advice) => {
  const { edit, state, message, deployment } = await subject(which);
  const { template } = deployment().spec;
  await edit(spec);
  expect([state(), deployment().spec.template]).toEqual(["Stalled: UnsupportedSetting", template]);
  expect(message()).toContain(advice);
  expect(message()).not.toContain("hunter2");
});

test.each([
  ["pool", env({ CODER_PROVISIONERD_TAGS: "", CODER_ORGANIZATION: "" })],
  ["pool", env({ CODER_PROVISIONER_DAEMON_NAME: "only-one" })],
  [
    "pool",
    {
      replicas: 2,
      extraEnv: [{ name: "POD", valueFrom: { fieldRef: { fieldPath: "metadata.name" } } }],
      ...args("--name=$(POD)", "--verbose"),
    },
  ],
  ...forListeners([
    [env({ CODER_WILDCARD_ACCESS_URL: "*--apps.Example.com:8443", CODER_HTTP_ADDRESS: "127.0.0.1:1" })],
    [args("--docs-url", "https://a.test", "--verbose")],
    [env({ CODER_TLS_MIN_VERSION: "unused without TLS" })],
  ]),
  ["server", env({ CODER_REDIRECT_TO_ACCESS_URL: "true" })],
  [
    "server",
    env({
      CODER_SSH_CONFIG_OPTIONS: "ForwardAgent yes,A=b",
      CODER_PROXY_TRUSTED_ORIGINS: "10.0.0.0/8,::1/128",
    }),
  ],
  ["server", env({ CODER_EXTERNAL_TOKEN_ENCRYPTION_KEYS: Buffer.alloc(32, 251).toString("base64") })],
  ["server", env({ CODER_OIDC_CLIENT_ID: "a", CODER_CONFIG_PATH: "/etc/coder.yaml" })],
  ["server", env({ CODER_OAUTH2_GITHUB_CLIENT_ID: "a", CODER_OAUTH2_GITHUB_ALLOW_EVERYONE: "true" })],
  ["server", env({ CODER_EXTERNAL_AUTH_0_CLIENT_ID: "a", CODER_EXTERNAL_AUTH_1_CLIENT_ID: "b" })],
])("a %s with %j runs", async (which, spec) => {
  expect((await subject(which, spec)).state()).toBe("Ready: Running");
});

test("a setting is found in a Secret, in a ConfigMap and behind a prefix, and the message says where", async () => {
  const valueFrom = { secretKeyRef: { name: "in", key: "k" } };
  const spec = { extraEnv: [{ name: "CODER_PROVISIONER_DAEMON_PSK", valueFrom }] };
  const pool = await subject("pool", spec, podSecret("in", { k: "hunter2" }));
  expect(pool.message()).toContain("CODER_PROVISIONER_DAEMON_PSK (from Secret in)");
  expect([pool.world.coder.keys, pool.deployment()]).toEqual([[], undefined]);

  const envFrom = [{ prefix: "CODER_", configMapRef: { name: "in" } }];
  const server = await subject("server", { envFrom }, configMap("in", { ADDRESS: ":80" }));
  expect([server.message(), server.deployment()]).toEqual([
    expect.stringContaining("CODER_ADDRESS (from ConfigMap in)"),
    undefined,
  ]);
});

test("a proxy's wildcard URL with a scheme is refused before the proxy is registered", async () => {
  const { world, state, message } = await subject("proxy", { wildcardAccessURL: "https://*.eu.example.com" });
  expect([state(), world.coder.proxies]).toEqual(["Stalled: InvalidSpec", []]);
  expect(message()).toContain("spec.wildcardAccessURL");
});

test("variables that double at each step are judged without building their values", async () => {
  const doubling = Array.from({ length: 60 }, (_, i) => ({ name: `V${i + 1}`, value: `$(V${i})$(V${i})` }));
  const { world, deployment, edit } = await subject("pool", { replicas: 0 });
  await edit({ replicas: 0, extraEnv: [{ name: "V0", value: "x" }, ...doubling] });
  expect([deployment().spec.template.spec.containers[0].env.length, world.syncErrors]).toEqual([63, []]);
});

test("the daemons of a pool with a dot in its name have valid names of their own", async () => {
  const world = await World.withControlPlane();
  await world.apply(provisioner(`eu.${"long".repeat(20)}`, { replicas: 2 }));
  const names = world.pods.list("coder").map((pod) => pod.env.CODER_PROVISIONER_DAEMON_NAME);
  expect(new Set(names).size).toBe(2);
  for (const name of names) expect(name).toMatch(/^eu-[a-z0-9-]{1,59}[a-z0-9]$/);
});

test.each([
  [
    { ingress: { host: "c.test", wildcardHost: "*.c.test", tls: { secretName: "t" } } },
    {},
    "https://c.test",
    "*.c.test",
  ],
  [{ ingress: { host: "c.test" } }, { envUseClusterAccessURL: false }, "http://c.test", undefined],
  [{ gateway: { host: "c.test", parentRefs: [{ name: "edge" }] } }, {}, "https://c.test", undefined],
  [
    { ingress: { host: "c.test" } },
    { envFrom: [{ secretRef: { name: "in" } }] },
    "https://own.test",
    undefined,
  ],
  [undefined, {}, `http://${HOST}`, undefined],
])("a Coder exposed by %j with %j announces %s", async (expose, spec, url, wildcard) => {
  const { pods } = await subject(
    "server",
    { expose, ...spec },
    plainSecret("in", { CODER_ACCESS_URL: "https://own.test" }),
  );
  const { CODER_ACCESS_URL, CODER_WILDCARD_ACCESS_URL } = pods()[0].env;
  expect([CODER_ACCESS_URL, CODER_WILDCARD_ACCESS_URL]).toEqual([url, wildcard]);
});

test.each([
  ["postgres://app:pw@/coder?host=/sockets/db", "Ready: Running"],
  ["postgresql://app:p#ss w/rd@db:5432/coder", "Ready: Running"],
  ["postgres://app:pw@db/coder\n", "Stalled: InvalidURL"],
  ["postgres://app:pw@db:port/coder", "Stalled: InvalidURL"],
  ["mysql://app:pw@db/coder", "Stalled: InvalidURL"],
])("the database URL %j ends as %s", async (uri, expected) => {
  const spec = { database: { connectionSecretRef: { name: "db", key: "uri" } } };
  expect((await running(spec, plainSecret("db", { uri }))).state()).toBe(expected);
});

sampleTest("settings-that-stop-the-daemon", "each pool names its setting, and gets no key", async () => {
  const { world, coder } = await withExternalSample("settings-that-stop-the-daemon");
  const said = ["a", "b", "c", "d"].map((name) => world.condition("CoderProvisioner", name, "Stalled"));
  expect(said).toMatchObject(
    [
      /CODER_PROVISIONERD_TAGS.*spec.tags/,
      /DAEMON_PSK/,
      /CODER_ORGANIZATION.*spec.organizationName/,
      /--tag.*spec.tags/,
    ].map((text) => ({ status: "True", message: expect.stringMatching(text) })),
  );
  expect([coder.keys, world.store.list("Deployment")]).toEqual([[], []]);
});

sampleTest("database-on-a-socket", "it is accepted", async (sample) => {
  const { world, state } = await emptyWorld();
  await world.apply(...sample());
  expect(state()).toBe("Ready: Running");
});

sampleTest("redirect-to-access-url", "the message names the setting", async (sample) => {
  const { world, state } = await emptyWorld();
  await world.apply(...sample());
  expect(state()).toBe("Stalled: UnsupportedSetting");
  expect(world.condition(PLANE, "main").message).toContain("CODER_REDIRECT_TO_ACCESS_URL");
});

sampleTest("password-sign-in-disabled", "no owner is made until passwords work", async (sample) => {
  const { world, coder, state } = await emptyWorld({ settings: { passwordLogin: false } });
  await world.apply(...sample());
  expect([state(), coder.users, world.get("Ingress", "main")]).toEqual([
    "Stalled: PasswordAuthDisabled",
    [],
    undefined,
  ]);
  expect(world.condition(PLANE, "main").message).toContain("CODER_DISABLE_PASSWORD_AUTH");
  coder.settings.passwordLogin = true;
  await world.run(MINUTE);
  coder.settings.passwordLogin = false;
  await world.run(MINUTE);
  expect(state()).toBe("Ready: Running");
});
