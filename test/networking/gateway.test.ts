import { describe, expect, test } from "vitest";
import { readEnv } from "../stand-in/pod-env.ts";
import { sampleTest, SAMPLE_URL } from "../support/field.ts";
import {
  CODER_URL,
  coderObject,
  credential,
  externalPlane,
  plainSecret,
  provisioner,
} from "../support/manifests.ts";
import { MINUTE, World } from "../support/world.ts";

const PLANE = "CoderControlPlane";
const POOL = "CoderProvisioner";
const HEADER = "X-Gateway-Client";
const gateway = (value = "first-secret", url = CODER_URL) => credential("gateway", { [HEADER]: value }, url);

/** Puts a gateway in front of Coder, which redirects each request that lacks the header. */
function guard(coder, accepted = ["first-secret", "second-secret"]) {
  const seen = [];
  const receive = coder.receive.bind(coder);
  coder.receive = (request, clock, respond) => {
    seen.push(request.headers[HEADER]);
    if (accepted.includes(request.headers[HEADER])) receive(request, clock, respond);
    else respond({ status: 302, text: "<a>Sign in</a>" });
  };
  return seen;
}

async function behindGateway({ secret = gateway(), spec = {} } = {}) {
  const world = await World.start();
  const seen = guard(world.coder);
  const [token, plane] = externalPlane({ token: world.coder.token, spec });
  plane.spec.external.headersSecretRef = { name: secret.metadata.name };
  await world.apply(token, secret, plane);
  return { world, seen };
}

const podsOf = (world, name = "provisioner-p", namespace = "coder") => world.pods.list(namespace, name);
const headersOf = (...pods) => podsOf(...pods).map(({ env }) => env.CODER_HEADER);

sampleTest("coder-behind-a-sign-in-gateway", "every call and every pod has the header", async (read) => {
  const world = await World.start();
  const coder = world.addCoder(SAMPLE_URL);
  const seen = guard(coder, ["placeholder"]);
  const [token, plane] = read({ token: coder.token });
  const { headers, ...external } = plane.spec.external;
  await world.apply(token, { ...plane, spec: { external } });
  expect(world.state(PLANE, "main")).toBe("Stalled: NotCoder");
  expect(world.condition(PLANE, "main").message).toContain("headersSecretRef");

  seen.length = 0;
  const spec = { external: { ...external, headersSecretRef: { name: "gateway" } } };
  const proxy = coderObject("CoderWorkspaceProxy", "eu", { controlPlaneRef: { name: "main" } });
  await world.apply(credential("gateway", headers, SAMPLE_URL), { ...plane, spec }, provisioner(), proxy);
  await world.run(MINUTE);
  expect(world.condition(POOL, "p").status).toBe("True");
  const inherited = [`"${HEADER}=placeholder"`];
  expect([headersOf(world), headersOf(world, "wsproxy-eu")]).toEqual([inherited, inherited]);
  await world.delete(POOL, "p");
  await world.until(() => coder.keys.length === 0, 10 * MINUTE);
  expect(new Set(seen)).toEqual(new Set(["placeholder"]));
});

test("a new value restarts the pods, and an edit that leaves the values alone does not", async () => {
  const { world, seen } = await behindGateway();
  await world.apply(provisioner());
  const before = podsOf(world).map(({ name }) => name);
  await world.patch("Secret", "gateway", { metadata: { labels: { team: "platform" } } });
  expect(podsOf(world).map(({ name }) => name)).toEqual(before);

  await world.apply(gateway("second-secret\n"));
  await world.run(MINUTE);
  expect([headersOf(world), seen.at(-1)]).toEqual([[`"${HEADER}=second-secret"`], "second-secret"]);
  const visible = [world.get(PLANE, "main"), world.get("Secret", "main-operator-token").metadata];
  expect(JSON.stringify([visible, world.get("Deployment", "provisioner-p")])).not.toContain("second-secret");
});

test("a value with commas and quotes stays one header, for the service and for pods", async () => {
  const value = 'a="b",X-Other=$(c)';
  const { world } = await behindGateway({
    secret: credential("gateway", { [HEADER]: "first-secret", Cookie: value }),
  });
  const cookies = new Set();
  const { receive } = world.coder;
  world.coder.receive = (request, ...rest) =>
    cookies.add(request.headers.Cookie) && receive(request, ...rest);
  await world.apply(provisioner());
  expect(cookies).toEqual(new Set([value]));
  expect(headersOf(world)).toEqual([`"Cookie=a=""b"",X-Other=$(c)","${HEADER}=first-secret"`]);
});

test.each([
  ["CredentialNotOptedIn", plainSecret("gateway", { [HEADER]: "first-secret" })],
  ["CredentialDestinationNotAllowed", gateway("first-secret", "https://other.test")],
  ["CredentialRefused", credential("main-token", { token: "the-token" })],
  ["CredentialMalformed", credential("gateway", {})],
  ["CredentialMalformed", credential("gateway", { "coder-session-token": "other" })],
  ["CredentialMalformed", credential("gateway", { Host: "other.test" })],
  ["CredentialMalformed", credential("gateway", { A: "1", a: "2" })],
  ["CredentialMalformed", credential("gateway", { A: "x".repeat(5000), B: "x".repeat(5000) })],
  ["CredentialMalformed", gateway("one\r\nX-Other: two")],
  ["CredentialMalformed", gateway("€")],
])("a Secret that is %s sends nothing (%#)", async (reason, secret) => {
  const { world, seen } = await behindGateway({ secret });
  expect([world.state(PLANE, "main"), seen]).toEqual([`Stalled: ${reason}`, []]);
});

test("once consent is withdrawn, the service no longer sends the copy, even to clean up", async () => {
  const { world, seen } = await behindGateway();
  await world.apply(provisioner());
  await world.apply(gateway("first-secret", "https://other.test"));
  seen.length = 0;
  await world.delete(POOL, "p");
  await world.run(5 * MINUTE);
  expect([seen, world.coder.keys.length]).toEqual([[], 1]);
});

test("once consent is withdrawn, no pod that starts gets the headers, until it is given again", async () => {
  const { world } = await behindGateway();
  await world.apply(provisioner());
  await world.apply(gateway("first-secret", "https://other.test"));
  const key = { secretRef: { name: "given" } };
  const value = podsOf(world)[0].env.CODER_PROVISIONER_DAEMON_KEY;
  await world.apply(credential("given", { key: value }), provisioner("new", { key }));
  expect([headersOf(world), headersOf(world, "provisioner-new")]).toEqual([
    [`"${HEADER}=first-secret"`],
    [""],
  ]);

  await world.apply(gateway());
  await world.run(MINUTE);
  expect(headersOf(world, "provisioner-new")).toEqual([`"${HEADER}=first-secret"`]);
});

test("deleting the namespace revokes its keys through the gateway", async () => {
  const { world } = await behindGateway();
  await world.apply(provisioner());
  expect(world.coder.keys).toHaveLength(1);
  await world.delete("Namespace", "coder");
  await world.until(() => world.coder.keys.length === 0, 10 * MINUTE);
});

test("headers that are taken out of the spec leave the pods and the token Secret", async () => {
  const { world } = await behindGateway();
  await world.apply(provisioner());
  const { key } = world.get(PLANE, "main").status.headers;
  delete world.coder.receive;
  await world.patch(PLANE, "main", { spec: { external: { headersSecretRef: null } } });
  await world.run(MINUTE);
  expect([headersOf(world), world.secretValue("main-operator-token", key)]).toEqual([[undefined], ""]);
});

test("a proxy whose pods call another URL inherits nothing", async () => {
  const { world } = await behindGateway();
  const spec = { primaryAccessURL: "https://other.test", proxySessionTokenSecretRef: { name: "given" } };
  await world.apply(
    credential("given", { token: `${crypto.randomUUID()}:${"a".repeat(64)}` }, "https://other.test"),
    coderObject("CoderWorkspaceProxy", "eu", { controlPlaneRef: { name: "main" }, ...spec }),
  );
  expect(headersOf(world, "wsproxy-eu")).toEqual([undefined]);
});

test("a tenant gets its key through the gateway, and its pods get only the headers that it names", async () => {
  const tenants = [{ namespaces: ["team"], organizations: ["default"], anyTags: true }];
  const { world } = await behindGateway({ spec: { tenants } });
  const controlPlaneRef = { name: "main", namespace: "coder" };
  await world.apply(provisioner("p", { controlPlaneRef }, { namespace: "team" }));
  expect(headersOf(world, "provisioner-p", "team")).toEqual([undefined]);

  const extraEnv = [{ name: "CODER_HEADER", valueFrom: { secretKeyRef: { name: "own", key: "headers" } } }];
  await world.apply(credential("own", { headers: `${HEADER}=theirs` }, CODER_URL, "team"));
  await world.patch(POOL, "p", { spec: { extraEnv } }, "team");
  await world.run(MINUTE);
  expect(headersOf(world, "provisioner-p", "team")).toEqual([`${HEADER}=theirs`]);
});

describe.each([
  ["pool", "provisioner-x", coderObject(POOL, "x", {})],
  ["proxy", "wsproxy-x", coderObject("CoderWorkspaceProxy", "x", {})],
  ["gateway", "ai-gateway-x", coderObject("CoderAIGatewayKey", "x", { secretName: "x", gateway: {} })],
])("a %s", (_, deployment, object) => {
  const OTHER_URL = "https://other.test";
  const spec = { aiGateway: { allowKeys: true } };
  const at = (name, more = {}) => ({
    ...object,
    spec: { ...object.spec, controlPlaneRef: { name }, ...more },
  });
  const urlOf = (env) => env.CODER_URL ?? env.CODER_PRIMARY_ACCESS_URL;

  /** Moves it, and lists the URL and headers that each pod would have had, had it restarted after any write. */
  async function move(world, moved) {
    const { token } = world.addCoder(OTHER_URL);
    await world.apply(...externalPlane({ name: "other", url: OTHER_URL, token, spec }));
    const starts = new Set();
    world.store.onWrite(() => {
      for (const env of podsOf(world, deployment).map((pod) => readEnv(world.store, pod)))
        if (env) starts.add(`${urlOf(env)} ${env.CODER_HEADER}`);
    });
    await world.apply(moved);
    await world.run(MINUTE);
    return starts;
  }

  test("inherits the headers, and takes them to no other Coder, however its pods restart", async () => {
    const { world } = await behindGateway({ spec });
    const running = () => podsOf(world, deployment).map(({ env }) => [urlOf(env), env.CODER_HEADER]);
    const inherited = `"${HEADER}=first-secret"`;
    await world.apply(at("main"));
    expect(running()).toEqual([[CODER_URL, inherited]]);

    expect(await move(world, at("other"))).not.toContain(`${OTHER_URL} ${inherited}`);
    expect(running()).toEqual([[OTHER_URL, undefined]]);

    await world.apply(at("main"));
    await world.run(MINUTE);
    expect(running()).toEqual([[CODER_URL, inherited]]);
    expect((await world.during(() => world.run(MINUTE))).writes).toEqual([]);
  });

  test("takes headers of its own to no other Coder either", async () => {
    const world = await World.withControlPlane({ spec });
    const extraEnv = [{ name: "CODER_HEADER", valueFrom: { secretKeyRef: { name: "own", key: "headers" } } }];
    const own = object.spec.gateway ? { gateway: { extraEnv } } : { extraEnv };
    await world.apply(credential("own", { headers: "A=b" }), at("main", own));

    const starts = await move(world, at("other"));
    expect([...starts].filter((start) => start.endsWith("A=b"))).toEqual([`${CODER_URL} A=b`, " A=b"]);
  });

  test.each([
    [
      "variable",
      { extraEnv: [{ name: "CLOUD", valueFrom: { secretKeyRef: { name: "cloud", key: "key" } } }] },
    ],
    ["volume", { volumes: [{ name: "cloud", secret: { secretName: "cloud" } }] }],
  ])("takes a Secret in a %s to no other Coder, if the move also drops it", async (_form, settings) => {
    const world = await World.withControlPlane({ spec });
    const own = object.spec.gateway ? { gateway: settings } : settings;
    await world.apply(credential("cloud", { key: "cloud-secret" }), at("main", own));
    const [old] = podsOf(world, deployment);
    const urls = new Set();
    world.store.onWrite(() => {
      const env = podsOf(world, deployment).includes(old) && readEnv(world.store, old);
      if (env) urls.add(urlOf(env));
    });

    await move(world, at("other"));
    expect([...urls]).toEqual([CODER_URL, ""]);
    expect(podsOf(world, deployment).map(({ env }) => urlOf(env))).toEqual([OTHER_URL]);
  });
});
