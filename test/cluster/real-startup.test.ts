// coder-sync stalls an object on a setting that its command cannot run with. Each case checks both halves of that:
// what coder-sync says, and what the real command does with the same setting.
import { request } from "undici";
import { afterEach, beforeAll, expect, test } from "vitest";
import { sampleTest } from "../support/field.ts";
import { coderObject, externalPlane, provisioner } from "../support/manifests.ts";
import { type Container, startContainer } from "./support/real/container.ts";
import { createAll, readyCondition } from "./support/real/objects.ts";
import { startPostgres } from "./support/real/postgres.ts";
import { describeRealCluster, machine } from "./support/real/suite.ts";
import { cluster } from "./support/suite.ts";
import { waitFor } from "./support/wait.ts";

const NAMESPACE = "settings";
const CODER_URL = "http://coder.test";
const HOST = `server.${NAMESPACE}.svc.cluster.local`;

const env = (variables) => ({
  extraEnv: Object.entries(variables).map(([name, value]) => ({ name, value })),
});
const args = (...extraArgs) => ({ extraArgs });
const forListeners = (rows) => ["proxy", "server"].flatMap((which) => rows.map((row) => [which, ...row]));

async function isServing(log: string): Promise<boolean> {
  const [, url] = /Started HTTP listener at (\S+)/.exec(log) ?? [];
  return url !== undefined && (await fetch(`${url}/healthz`, { signal: AbortSignal.timeout(1000) })).ok;
}

/** `hasStarted` is true only after every start-up check has passed. A proxy then fails to register with the fake. */
const SUBJECTS = {
  pool: {
    manifest: provisioner("pool"),
    deployment: "provisioner-pool",
    hasStarted: (log) => log.includes("starting provisioner daemon"),
  },
  proxy: {
    manifest: coderObject("CoderWorkspaceProxy", "proxy", { controlPlaneRef: { name: "main" } }),
    deployment: "wsproxy-proxy",
    hasStarted: (log) => log.includes("register proxy"),
  },
  server: {
    manifest: coderObject("CoderControlPlane", "server", {
      database: { connectionSecretRef: { name: "db", key: "uri" } },
    }),
    deployment: "server",
    hasStarted: isServing,
  },
};
const objects = {};
const plainPods = {};
const running: Container[] = [];

/** Gives the object these settings in place of the last ones. Resolves to its Ready condition. */
async function edit(which: string, settings) {
  const spec = { ...objects[which].spec, ...settings };
  const edited = await cluster.api.patch(objects[which], [{ op: "replace", path: "/spec", value: spec }]);
  return waitFor("a sync", async () => {
    const condition = readyCondition((await cluster.api.reread(edited))!);
    return condition.observedGeneration === edited.metadata.generation && condition;
  });
}

/** Starts the pod that was rendered without any settings, with these added as coder-sync would add them. */
async function start(which: string, { extraEnv = [], extraArgs = [] }): Promise<Container> {
  const spec = structuredClone(plainPods[which]);
  spec.containers[0].env.push(...extraEnv);
  spec.containers[0].args.push(...extraArgs);
  const metadata = { namespace: NAMESPACE, name: which };
  const pod = { apiVersion: "v1", kind: "Pod", metadata, spec, status: { podIP: machine.newAddress() } };
  running.push(await startContainer(machine, cluster.api, pod));
  return running.at(-1)!;
}

/** Waits until it has started or exited. */
function outcomeOf(which: string, container: Container) {
  return waitFor("it to start or exit", async () => {
    const { endedAt } = container;
    const log = container.log();
    const started = await Promise.resolve(SUBJECTS[which].hasStarted(log)).catch(() => false);
    return (started || endedAt) && { started, log };
  });
}

async function expectExit(which: string, settings, complaint: RegExp) {
  const container = await start(which, settings);
  expect(await outcomeOf(which, container)).toEqual({
    started: false,
    log: expect.stringMatching(complaint),
  });
  expect(await container.exited).toBe(1);
}

const STALLED = { reason: "UnsupportedSetting" };

describeRealCluster("The start-up checks of the real commands", () => {
  beforeAll(async () => {
    const [fake, postgres] = [await cluster.startCoder(), await startPostgres(machine)];
    machine.network.route(CODER_URL, fake.url);
    // No kubelet runs this namespace's pods: each case starts its own.
    await cluster.api.create({ apiVersion: "v1", kind: "Namespace", metadata: { name: NAMESPACE } });
    const database = {
      apiVersion: "v1",
      kind: "Secret",
      metadata: { name: "db" },
      stringData: { uri: postgres.url },
    };
    await createAll(NAMESPACE, [database, ...externalPlane({ url: CODER_URL, token: fake.token })]);
    for (const [which, { manifest, deployment }] of Object.entries(SUBJECTS)) {
      [objects[which]] = await createAll(NAMESPACE, [manifest]);
      const { spec } = await waitFor(deployment, () => cluster.api.get("Deployment", NAMESPACE, deployment));
      plainPods[which] = spec.template.spec;
    }
  });
  afterEach(() => Promise.all(running.splice(0).map((each) => each.stop(0))));

  sampleTest(
    "settings-that-stop-the-daemon",
    "each pool is stalled, and its daemon would exit",
    async (sample) => {
      const pools = sample().filter(({ kind }) => kind === "CoderProvisioner");
      expect(pools).toHaveLength(4);
      for (const pool of await createAll(NAMESPACE, pools)) {
        await cluster.until(pool, "Stalled", STALLED.reason);
        await expectExit("pool", pool.spec, /cannot provide (tags|both provisioner key|--org)/);
      }
    },
  );

  test.each([
    ["pool", args("-t", "a=b"), /cannot provide tags/],
    ["pool", args("-ta=b"), /cannot provide tags/],
    ["pool", { ...env({ FLAG: "--org" }), ...args("$(FLAG)=team") }, /cannot provide --org/],
    ["pool", args("-O", "team"), /cannot provide --org/],
    ["pool", args("--psk=placeholder"), /cannot provide both/],
    ["pool", args("--name", "a.b"), /not a valid hostname/],
    ["pool", args("--name=$(HOSTNAME)"), /not a valid hostname/],
    ["pool", env({ CODER_VERBOSE: "yes" }), /ParseBool/],
    ["pool", args("--name", "a"), /not a valid hostname/],
    ["pool", env({ CODER_PROMETHEUS_ENABLE: "yes" }), /ParseBool/],
    ["pool", env({ CODER_PROVISIONER_DAEMON_VERBOSE: "yes" }), /ParseBool/],
    ["pool", args("--log-filter .*"), /unknown flag/],
    [
      "proxy",
      { ...args("--derp-only"), ...env({ CODER_DERP_SERVER_ENABLE: "false" }) },
      /cannot use --derp-only/,
    ],
    ...forListeners([
      [env({ CODER_WILDCARD_ACCESS_URL: "https://*.example.com" }), /scheme/],
      [args("--wildcard-access-url", "apps.example.com"), /asterisk/],
      [env({ CODER_ACCESS_URL: "coder.example.com" }), /must include a scheme/],
      [env({ CODER_ACCESS_URL: "https://coder.example.com\n" }), /invalid control character/],
      [args("--verbose=true", "stray"), /wanted no args|unrecognized subcommand/],
      [args("--access-url https://a.test"), /unknown flag/],
      [env({ CODER_VERBOSE: "yes" }), /ParseBool/],
      [args("--verbose", "true"), /wanted no args|unrecognized subcommand/],
      [env({ CODER_PROXY_TRUSTED_ORIGINS: "10.0.0.1" }), /invalid CIDR/],
      [env({ CODER_DERP_SERVER_RELAY_URL: "10.0.0.1:8080" }), /DERP Server Relay URL/],
      [env({ CODER_SAMESITE_AUTH_COOKIE: "strict" }), /invalid choice/],
      [env({ CODER_SECURE_AUTH_COOKIE: "yes" }), /ParseBool/],
      [env({ CODER_TLS_ENABLE: "true", CODER_TLS_CERT_FILE: "/absent" }), /same amount of times/],
      [env({ CODER_TLS_ENABLE: "1", CODER_TLS_MIN_VERSION: "1.2" }), /unrecognized tls version/],
      [env({ CODER_TLS_ENABLE: "1", CODER_TLS_CLIENT_AUTH: "always" }), /unrecognized tls client auth/],
    ]),
    ["server", env({ CODER_OIDC_CLIENT_ID: "a" }), /OIDC issuer URL must be set/],
    ["server", env({ CODER_OAUTH2_GITHUB_CLIENT_ID: "a" }), /allowed orgs is empty/],
    [
      "server",
      env({
        CODER_OAUTH2_GITHUB_CLIENT_ID: "a",
        CODER_OAUTH2_GITHUB_ALLOW_EVERYONE: "true",
        CODER_OAUTH2_GITHUB_ALLOWED_ORGS: "o",
      }),
      /cannot be used together/,
    ],
    ["server", env({ CODER_EXTERNAL_AUTH_1_ID: "github" }), /skipped/],
    ["server", env({ CODER_EXTERNAL_AUTH_0_TYPE: "github" }), /client_id must be provided/],
    ["server", env({ CODER_EXTERNAL_AUTH_0_ID: "my_git", CODER_EXTERNAL_AUTH_0_CLIENT_ID: "a" }), /valid id/],
    ["server", env({ CODER_DERP_SERVER_ENABLE: "false" }), /DERP map has no regions/],
    ["server", env({ CODER_SSH_CONFIG_OPTIONS: "ForwardAgent" }), /invalid config-ssh option/],
    ["server", env({ CODER_EXTERNAL_TOKEN_ENCRYPTION_KEYS: "c2hvcnQ=" }), /32 bytes/],
    [
      "server",
      env({
        CODER_OAUTH2_GITHUB_CLIENT_ID: "a",
        CODER_OAUTH2_GITHUB_ALLOWED_ORGS: "o",
        CODER_OAUTH2_GITHUB_ALLOWED_TEAMS: "admins",
      }),
      /team allowlist is formatted incorrectly/,
    ],
    ["server", env({ CODER_PG_AUTH: "md5" }), /invalid choice/],
    ["server", env({ CODER_SSH_KEYGEN_ALGORITHM: "rsa" }), /keygen algorithm/],
    ["server", env({ CODER_WORKSPACE_HOSTNAME_SUFFIX: ".coder" }), /leading/],
    ["server", args("--postgres-url=postgres://app:placeholder@db/coder\n"), /invalid control character/],
  ])("a %s with %j is stalled, and its command exits", async (which, settings, complaint) => {
    await expectExit(which, settings, complaint);
    expect(await edit(which, settings)).toMatchObject(STALLED);
  });

  test.each(forListeners([[env({ CODER_ADDRESS: "0.0.0.0:3000" })], [args("--http-address=0.0.0.0:3000")]]))(
    "a %s with %j is stalled, and its command listens on another port",
    async (which, settings) => {
      const listeners = (await outcomeOf(which, await start(which, settings))).log.match(
        /Started HTTP listener.*/g,
      );
      expect(listeners).toEqual([expect.stringMatching(/:3000$/)]);
      expect(await edit(which, settings)).toMatchObject(STALLED);
    },
  );

  test.each([
    [env({ CODER_REDIRECT_TO_ACCESS_URL: "true", CODER_ACCESS_URL: "http://coder.example.com" }), 307],
    [args("--redirect-to-access-url", `--access-url=https://${HOST}`), 307],
    [env({ CODER_REDIRECT_TO_ACCESS_URL: "true" }), 200],
  ])(
    "a server with %j answers %d at its Service, and is stalled if that is a redirect",
    async (settings, status) => {
      const container = await start("server", settings);
      await outcomeOf("server", container);
      const url = `http://${container.pod.status.podIP}:8080/api/v2/buildinfo`;
      const { statusCode, body } = await request(url, { headers: { host: HOST } });
      await body.dump();
      const { reason } = await edit("server", settings);
      expect([statusCode, reason === STALLED.reason]).toEqual([status, status === 307]);
    },
  );

  test.each([
    ["pool", {}],
    ["pool", env({ CODER_PROVISIONERD_TAGS: "", CODER_ORGANIZATION: "" })],
    ["pool", env({ CODER_PROVISIONER_DAEMON_NAME: "only-one" })],
    [
      "pool",
      {
        extraEnv: [{ name: "POD", valueFrom: { fieldRef: { fieldPath: "metadata.name" } } }],
        ...args("--name=$(POD)", "--verbose"),
      },
    ],
    ...forListeners([
      [{}],
      [env({ CODER_WILDCARD_ACCESS_URL: "*--apps.Example.com:8443", CODER_HTTP_ADDRESS: "127.0.0.1:1" })],
      [args("--access-url", "https://a.test", "--verbose")],
      [env({ CODER_TLS_MIN_VERSION: "unused without TLS" })],
    ]),
    ["server", env({ CODER_OAUTH2_GITHUB_CLIENT_ID: "a", CODER_OAUTH2_GITHUB_ALLOW_EVERYONE: "true" })],
    ["server", env({ CODER_SSH_KEYGEN_ALGORITHM: "ECDSA" })],
    [
      "server",
      env({
        CODER_SSH_CONFIG_OPTIONS: "ForwardAgent yes,A=b",
        CODER_PROXY_TRUSTED_ORIGINS: "10.0.0.0/8,::1/128",
      }),
    ],
    ["server", env({ CODER_EXTERNAL_AUTH_0_TYPE: "github", CODER_EXTERNAL_AUTH_0_CLIENT_ID: "a" })],
  ])("a %s with %j is accepted, and its command starts", async (which, settings) => {
    expect(await outcomeOf(which, await start(which, settings))).toEqual({
      started: true,
      log: expect.any(String),
    });
    expect(await edit(which, settings)).not.toMatchObject(STALLED);
  });
});
