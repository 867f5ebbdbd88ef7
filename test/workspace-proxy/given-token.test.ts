import { existsSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { Marks } from "../../src/ledger/marks.ts";
import { CODER_URL, credential } from "../support/manifests.ts";
import { MINUTE, World } from "../support/world.ts";
import { BY_PLANE, BY_TOKEN, KIND, podsOf, podTokens, proxy, REGISTERING, running } from "./support.ts";
import { SECRET, stateOf, statusOf, templateOf, UPDATE } from "./support.ts";

const SAMPLE = new URL("../../../shared/samples/coder_v1alpha1_coderworkspaceproxy.yaml", import.meta.url);

async function withGivenToken(spec = {}) {
  const world = await World.start();
  const theirs = world.coder.person.createProxy("theirs");
  await world.apply(credential("given", { token: theirs.secret }), proxy({ ...BY_TOKEN, ...spec }));
  return { world, theirs };
}

test("runs on a given token, and never calls Coder or deregisters it", async () => {
  const { world, theirs } = await withGivenToken();
  expect(stateOf(world)).toBe("Ready: Running");
  expect(podsOf(world)[0].env).toMatchObject({
    CODER_PRIMARY_ACCESS_URL: CODER_URL,
    CODER_PROXY_SESSION_TOKEN: theirs.secret,
    CODER_ACCESS_URL: "http://wsproxy-eu.coder.svc",
  });
  expect(statusOf(world)).toMatchObject({
    phase: "Ready",
    proxyTokenSecretRef: { name: "given", key: "token" },
  });
  expect(statusOf(world).registered).toBeUndefined();
  expect((await world.during(() => world.run(10 * MINUTE))).writes).toEqual([]);

  await world.delete(KIND, "eu");
  expect(world.get(KIND, "eu")).toBeUndefined();
  expect(world.coder.requests).toEqual([]);
});

test("rolls the pods when the token changes, but not for its metadata or a new mark key", async () => {
  const { world, theirs } = await withGivenToken();
  const before = templateOf(world);
  world.marks = new Marks(["a newer mark key, of 32 characters", "a mark key of at least 32 characters"]);
  await world.patch("Secret", "given", { metadata: { labels: { team: "a" } } });
  expect(templateOf(world)).toEqual(before);

  world.coder.person.editProxy(theirs, { regenerate_token: true });
  await world.apply(credential("given", { token: theirs.secret }));
  expect(podTokens(world)).toEqual([theirs.secret]);
});

test("starts the proxy rather than a server, with the spec's settings", async () => {
  const { world } = await withGivenToken({
    accessURL: "https://EU.example.com/",
    wildcardAccessURL: "*.eu.example.com",
    derpOnly: true,
    replicas: 2,
    extraArgs: ["--verbose"],
    nodeSelector: { zone: "eu" },
    service: { type: "LoadBalancer", port: 8080, annotations: { lb: "internal" } },
  });
  const { spec } = templateOf(world);
  expect(spec).toMatchObject({ automountServiceAccountToken: false, nodeSelector: { zone: "eu" } });
  expect(spec.containers[0]).toMatchObject({
    command: ["/opt/coder"],
    args: ["wsproxy", "server", "--http-address=0.0.0.0:3001", "--derp-only", "--verbose"],
    readinessProbe: { httpGet: { path: "/healthz", port: "http" } },
    securityContext: { allowPrivilegeEscalation: false },
  });
  expect(podsOf(world)).toHaveLength(2);
  expect(podsOf(world)[0].env).toMatchObject({
    CODER_ACCESS_URL: "https://eu.example.com",
    CODER_WILDCARD_ACCESS_URL: "*.eu.example.com",
    CODER_DERP_SERVER_RELAY_URL: "http://10.0.0.1:3001",
  });
  expect(world.get("Service", "wsproxy-eu")).toMatchObject({
    metadata: { annotations: { lb: "internal" } },
    spec: { type: "LoadBalancer", ports: [{ name: "http", port: 8080, targetPort: 3001 }] },
  });
});

test("takes the URL and version of a control plane, and registers nothing there", async () => {
  const world = await World.withControlPlane();
  const { secret } = world.coder.person.createProxy("theirs");
  const spec = { ...BY_PLANE, proxySessionTokenSecretRef: { name: "given" } };
  await world.apply(credential("given", { token: secret }), proxy(spec));
  expect(podsOf(world)[0].env.CODER_PRIMARY_ACCESS_URL).toBe(CODER_URL);
  expect(templateOf(world).spec.containers[0].image).toMatch(/coder:v2\.\d+\.\d+$/);
  expect(world.coder.proxies).toHaveLength(1);
});

test.for(REGISTERING)(
  "deregisters the proxy made with %s once the pods run on a given token",
  async ([, spec]) => {
    const world = await running(spec);
    const theirs = world.coder.person.createProxy("theirs");
    world.pods.stall(true);
    await world.apply(credential("given", { token: theirs.secret }), proxy(BY_TOKEN));
    await world.run(3 * MINUTE);
    expect(world.coder.proxies).toHaveLength(2);

    world.pods.stall(false);
    await world.run();
    expect(world.coder.proxies).toEqual([theirs]);
    expect(podTokens(world)).toEqual([theirs.secret]);
    expect(world.get("Secret", SECRET)).toBeUndefined();
    expect(stateOf(world)).toBe("Ready: Running");
    expect([statusOf(world).records, statusOf(world).registered]).toEqual([undefined, undefined]);
  },
);

test("keeps the proxy whose own token is then given", async () => {
  const world = await running(BY_PLANE);
  const [ours] = world.coder.proxies;
  await world.apply(credential("given", { token: ours.secret }), proxy(BY_TOKEN));
  expect(statusOf(world).records).toBeUndefined();
  await world.delete(KIND, "eu");
  expect(world.coder.proxies).toEqual([ours]);
});

test("keeps a retained proxy when the spec gives another's token", async () => {
  const world = await running(BY_PLANE);
  const { secret } = world.coder.person.createProxy("theirs");
  await world.apply(credential("given", { token: secret }), proxy({ ...BY_TOKEN, deletionPolicy: "Retain" }));
  expect(statusOf(world).records).toBeUndefined();
  expect(world.coder.proxies).toHaveLength(2);
});

test("the Go operator's sample applies unchanged", async ({ skip }) => {
  skip(!existsSync(SAMPLE), "../shared/samples is absent");
  const world = await World.start();
  world.daemonsConnect = false;
  await world.apply(...parseAllDocuments(readFileSync(SAMPLE, "utf8")).map((document) => document.toJS()));
  expect(world.state(KIND, "coderworkspaceproxy-sample")).toBe("Ready: Running");
  expect(world.get("Service", "wsproxy-coderworkspaceproxy-sample").spec.ports[0].port).toBe(80);
});

test("a given token that ends in a newline reaches the pods without it, from a copy that goes when it is not needed", async () => {
  const world = await World.start();
  const [first, second] = ["eu", "us"].map((name) => world.coder.person.createProxy(name).secret);
  const copies = () => world.store.list("Secret", "coder").filter(({ metadata }) => metadata.ownerReferences);
  for (const [token, ending, count] of [
    [first, "\n", 1],
    [second, "\r\n", 1],
    [second, "", 0],
  ]) {
    await world.apply(credential("given", { token: token + ending }), proxy(BY_TOKEN));
    expect([stateOf(world), podTokens(world), copies().length]).toEqual(["Ready: Running", [token], count]);
    expect(JSON.stringify(copies())).not.toContain(token);
    expect((await world.during(() => world.run(120_000))).writes).toEqual([]);
  }
});

test("Retain keeps a proxy that awaits a new token when the spec gives another proxy's", async () => {
  const world = await running({ ...BY_PLANE, deletionPolicy: "Retain" });
  const { coder } = world;
  await world.apply(credential("given", { token: coder.person.createProxy("theirs").secret }));
  coder.inject(UPDATE, { type: "fail" });
  await world.delete("Secret", SECRET);
  await world.run(MINUTE);
  expect(statusOf(world).records).toMatchObject([{ state: "unpublished", reissue: true }]);

  await world.patch(KIND, "eu", { spec: { proxySessionTokenSecretRef: { name: "given" } } });
  await world.run(3 * MINUTE);
  expect([stateOf(world), coder.proxies.length]).toEqual(["Ready: Running", 2]);
});

test("a proxy whose own token is given back stays in Coder, even if it is deleted in mid-rollout", async () => {
  const world = await running(BY_PLANE);
  world.pods.stall(true);
  await world.apply(credential("given", { token: `${world.coder.proxies[0].secret}\n` }));
  await world.patch(KIND, "eu", { spec: { proxySessionTokenSecretRef: { name: "given" } } });
  await world.delete(KIND, "eu");
  expect([world.get(KIND, "eu"), world.coder.proxies.length]).toEqual([undefined, 1]);
});

test("the pods do not move to the token of an earlier proxy that is being deleted", async () => {
  const world = await running(BY_PLANE);
  const { coder } = world;
  const { secret: ours } = coder.proxies[0];
  const { secret: theirs } = coder.person.createProxy("theirs");
  coder.inject({ method: "DELETE", path: "/workspaceproxies" }, { type: "fail" });
  await world.apply(credential("given", { token: theirs }));
  await world.patch(KIND, "eu", { spec: { proxySessionTokenSecretRef: { name: "given" } } });
  await world.run(MINUTE);
  await world.apply(credential("given", { token: ours }));
  expect([stateOf(world), podTokens(world)]).toEqual(["Stalled: ProxyBeingDeleted", [theirs]]);

  coder.heal();
  await world.apply(credential("given", { token: theirs }));
  await world.run(3 * MINUTE);
  expect(coder.proxies.map(({ name }) => name)).toEqual(["theirs"]);
});
