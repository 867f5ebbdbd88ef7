import { existsSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { READ_GRACE_MS } from "../../src/controller/readiness.ts";
import { Marks } from "../../src/ledger/marks.ts";
import { fakeLicense, testCertificate } from "../fake-coder/index.ts";
import { plainSecret } from "../support/manifests.ts";
import { MINUTE } from "../support/world.ts";
import {
  CLOSED,
  database,
  emptyWorld,
  HOST,
  ingress,
  lasting,
  managed,
  OPEN,
  PLANE,
  running,
  tlsSecret,
  waysIn,
} from "./support.ts";

const SAMPLES = new URL("../../../shared/samples/", import.meta.url);
const gateway = { expose: { gateway: { host: "coder.example.com", parentRefs: [{ name: "edge" }] } } };
const db = (password, host = "pg") =>
  plainSecret("db", { uri: `postgres://coder:${password}@${host}/coder` });

test.skipIf(!existsSync(SAMPLES)).each(["coder_v1alpha1", "cloudnativepg"])(
  "the Go operator's %s sample runs unchanged (needs ../shared/samples)",
  async (prefix) => {
    const sample = parse(readFileSync(new URL(`${prefix}_codercontrolplane.yaml`, SAMPLES), "utf8"));
    const { world } = await emptyWorld();
    world.addCoder(`http://${sample.metadata.name}.coder.svc.cluster.local`, { firstUser: false });
    await world.apply(plainSecret("coder-db-app", { uri: "postgres://pg/coder" }), sample);
    expect(world.state(PLANE, sample.metadata.name)).toBe("Ready: Running");
  },
);

test("nothing leads to a Coder without users, and an outage closes nothing", async () => {
  const { world, coder, state } = await running({
    ...ingress,
    ...lasting,
    operatorAccess: { disabled: true },
  });
  expect([state(), waysIn(world)]).toEqual(["Stalled: FirstUserNeeded", CLOSED]);
  coder.person.createUser({ role: "owner" });
  await world.run(MINUTE);
  expect([state(), waysIn(world)]).toEqual(["Ready: Running", OPEN]);
  coder.inject({}, { type: "down" });
  await world.run(MINUTE + READ_GRACE_MS);
  expect([state(), waysIn(world)]).toEqual(["Reconciling: CoderUnavailable", OPEN]);
  coder.heal();
  coder.wipe({ firstUser: false });
  await world.run(2 * MINUTE);
  expect(waysIn(world)).toEqual(CLOSED);
});

test("a new password restarts Coder behind its Ingress; another database is closed until claimed", async () => {
  const { world, coder, state, token } = await running({ ...ingress, ...database }, db("one"));
  const { uid } = world.get("Ingress", "main").metadata;
  await world.apply(db("two"));
  expect(world.pods.list("coder", "main").map(({ env }) => env.CODER_PG_CONNECTION_URL)).toEqual([
    db("two").stringData.uri,
  ]);
  expect(world.get("Ingress", "main").metadata.uid).toBe(uid);
  world.pods.stall(true);
  await world.apply(db("two", "empty"));
  expect(waysIn(world)).toEqual(CLOSED);
  coder.wipe({ firstUser: false });
  world.pods.stall(false);
  await world.run(MINUTE);
  expect([state(), waysIn(world)]).toEqual(["Ready: Running", OPEN]);
  expect(coder.tokens.map(({ secret }) => secret)).toEqual([token()]);
});

test("neither a new mark key, a label nor a broken database Secret restarts Coder", async () => {
  const { world, state } = await running(database, db("one"));
  const { template } = world.get("Deployment", "main").spec;
  world.marks = new Marks(["another mark key of at least 32 characters"]);
  await world.run(MINUTE);
  await world.patch("Secret", "db", { metadata: { labels: { team: "a" } } });
  await world.apply(plainSecret("db", { uri: "mysql://pg" }));
  expect(state()).toBe("Stalled: InvalidURL");
  expect(world.get("Deployment", "main").spec.template).toEqual(template);
});

test("a changed licence is uploaded, and a bad one is reported", async () => {
  const licence = (license) => plainSecret("licence", { license });
  const { world, coder, state } = await running(
    { licenseSecretRef: { name: "licence" } },
    licence("not-a-licence"),
  );
  expect(state()).toBe("Stalled: Error");
  await world.apply(licence(fakeLicense()));
  await world.apply(licence(fakeLicense({ jti: "22222222-1111-4111-a111-111111111111" })));
  expect([state(), coder.licenses.length]).toEqual(["Ready: Running", 2]);
});

test("with trust configured, nothing goes over plain HTTP, and dependents get the CA", async () => {
  const { ca, cert, key } = await testCertificate([HOST]);
  const { world, coder: plain, state } = await emptyWorld();
  world.addCoder(`https://${HOST}`, { firstUser: false });
  await world.apply(
    {
      apiVersion: "v1",
      kind: "ConfigMap",
      metadata: { name: "ca", namespace: "coder" },
      data: { "ca.crt": ca },
    },
    plainSecret("cert", { "tls.crt": cert, "tls.key": key }),
    managed({ tls: { secretNames: ["cert"], operatorAccess: { caBundleRef: { name: "ca" } } } }),
  );
  expect([state(), plain.requests]).toEqual(["Ready: Running", []]);
  expect(world.get(PLANE, "main").status).toMatchObject({
    url: `https://${HOST}:443`,
    caBundle: { name: "ca" },
  });
  expect(world.secretValue("main-operator-token", "ca.crt")).toContain("BEGIN CERTIFICATE");
  expect((await world.during(() => world.run(2 * MINUTE))).writes).toEqual([]);
});

test("extra rules are granted only where the install allows them", async () => {
  const rule = { apiGroups: [""], resources: ["secrets"], verbs: ["get"] };
  const { world, state } = await running({
    rbac: { workspacePerms: true, extraRules: [rule], workspaceNamespaces: ["dev"] },
  });
  const granted = () => [
    world.store.list("Role", "coder")[0].rules,
    world.get(PLANE, "main").status.workspaceAccess.rules,
  ];
  expect(state()).toBe("Stalled: ExtraRulesNotAllowed");
  expect(granted().flat()).not.toContainEqual(rule);
  world.policy.allowExtraRules = true;
  await world.run(MINUTE);
  expect(granted().map((rules) => rules.at(-1))).toEqual([rule, rule]);
});

test.each([
  [true, "Ready: Running"],
  [false, "Stalled: GatewayAPIUnavailable"],
])(
  "a route with the Gateway CRDs installed=%s ends as %s, and deletes cleanly",
  async (httpRoutes, expected) => {
    const { world, state } = await emptyWorld({}, { httpRoutes });
    await world.apply(managed({ ...gateway, ...lasting }));
    await world.run(MINUTE);
    expect(state()).toBe(expected);
    expect(world.condition(PLANE, "main").message.includes("delete httproute main")).toBe(!httpRoutes);
    await world.delete(PLANE, "main");
    expect(world.get(PLANE, "main")).toBeUndefined();
  },
);

test("an Ingress that is taken over stays while Coder cannot be asked", async () => {
  const { world, coder, skip } = await emptyWorld({ firstUser: true });
  coder.inject({}, { type: "down" });
  world.metacontroller.stop();
  const labels = { "controller-uid": world.store.apply(managed({ ...ingress, ...lasting })).metadata.uid };
  const metadata = { name: "main", namespace: "coder", labels };
  world.store.apply({ apiVersion: "networking.k8s.io/v1", kind: "Ingress", metadata, spec: {} });
  await skip(0);
  expect(waysIn(world)).toEqual([true, "ClusterIP"]);
});

test("children have the Go operator's names, files and ports, and a changed certificate restarts Coder", async () => {
  const cert = async () => tlsSecret(await testCertificate([HOST]));
  const certs = { secrets: ["a.crt", "b"].map((key) => ({ name: "cas", key })) };
  const spec = {
    service: { port: 443 },
    tls: { secretNames: ["cert"] },
    certs,
    rbac: { workspacePerms: true },
    ...lasting,
    livenessProbe: { enabled: true },
  };
  const { world, state } = await running(spec, await cert(), plainSecret("cas", { "a.crt": "a", b: "b" }));
  const [pod] = world.pods.list("coder", "main");
  expect(state()).toBe("Ready: Running");
  expect(pod.env).toMatchObject({
    CODER_ACCESS_URL: `https://${HOST}`,
    CODER_TLS_KEY_FILE: "/etc/ssl/certs/coder/cert/tls.key",
  });
  expect(pod.template.spec.containers[0]).toMatchObject({
    livenessProbe: { httpGet: { path: "/healthz", port: "http" } },
    volumeMounts: ["certs/coder/cert", "certs/cas-a.crt", "certs/cas-b.crt", "git"].map((file) => ({
      mountPath: `/etc/ssl/${file}`,
    })),
  });
  expect(world.get("Service", "main").spec.ports).toMatchObject([
    { port: 80, targetPort: 8080 },
    { port: 443, targetPort: 8443 },
  ]);
  expect(world.store.list("Role", "coder")[0].metadata.name).toMatch(/^main-[0-9a-f]{8}-workspace-perms$/);
  await world.apply(await cert());
  expect(pod.phase).toBe("gone");
});

test.each([
  ["spec.expose", { expose: { ...ingress.expose, ...gateway.expose } }],
  ["spec.database", { ...database, extraEnv: [{ name: "CODER_PG_CONNECTION_URL", value: "postgres://pg" }] }],
  ["spec.tls.operatorAccess", { tls: { operatorAccess: { serverName: "coder" } } }],
  ["spec.serviceAccount.labels", { serviceAccount: { labels: { "controller-uid": "x" } } }],
  ["spec.envFrom[0]", { envFrom: [{ configMapRef: { name: "a" }, secretRef: { name: "b" } }] }],
])("the hook itself refuses a bad %s, and keeps the pods", async (field, spec) => {
  const { world, state } = await running();
  const before = world.get("Deployment", "main");
  await world.apply(managed(spec));
  expect([state(), world.get("Deployment", "main")]).toEqual(["Stalled: InvalidSpec", before]);
  expect(world.condition(PLANE, "main").message).toContain(field);
});
