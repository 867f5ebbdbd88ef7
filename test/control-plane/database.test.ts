import { expect, test } from "vitest";
import { wantedStorage } from "../../hooks/control-plane/managed/storage.ts";
import { plainSecret } from "../support/manifests.ts";
import { MINUTE } from "../support/world.ts";
import {
  CLOSED,
  database,
  emptyWorld,
  ingress,
  managed,
  OPEN,
  PLANE,
  running,
  throwAway,
  waysIn,
} from "./support.ts";

const VARIABLE = "CODER_PG_CONNECTION_URL";
const db = (uri) => plainSecret("db", { uri });
const settings = (data) => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name: "env", namespace: "coder" },
  data,
});
const envFrom = [{ configMapRef: { name: "env" } }];
const related = { "ConfigMap.v1": { "coder/env": settings({ HOST: "a" }) } };
const OUR_CLAIM = "our claim";
function addressOf(spec) {
  const { type, address } = wantedStorage({ parent: managed(), related }, spec);
  return type === "claim" ? OUR_CLAIM : address;
}
const env = (value) => ({ extraEnv: [{ name: VARIABLE, value }] });
const CLAIM = { persistentVolumeClaim: { claimName: "data" } };
const mounted = (mountPath, source: object = CLAIM) => ({
  volumes: [{ name: "data", ...source }],
  volumeMounts: [{ name: "data", mountPath }],
});

test.each([
  ["postgres://u:p@a/c", "postgres://u:p@a/c?dbname=x"],
  ["postgres:///c?host=/sql/a", "postgres:///c?host=/sql/b"],
  ["postgres://u:p@a", "postgres://v:p@a"],
  ["postgres://a:1/c?user=u@x", "postgres://a:2/c?user=u@x"],
  ["password=p host=a", "password=p host=b"],
])("%s and %s are two databases, in a variable or a flag", (...values) => {
  const flags = [
    (url) => ({ extraArgs: ["--postgres-url", url] }),
    (url) => ({ ...database, extraArgs: [`--postgres-url=${url}`] }),
  ];
  for (const spec of [env, ...flags])
    expect(new Set(values.map((each) => addressOf(spec(each)))).size).toBe(2);
});

test.each([
  [env("postgres://u:p@ss@a:1,b:2/c"), "postgres://u@a:1,b:2/c"],
  [env("postgres://a/c?password=p&user=u"), "postgres://a/c?password=&user=u"],
  [env(String.raw`host=a password='p \' q' user=u`), "host=a user=u"],
  [{ ...env("postgres://$(HOST)/c"), envFrom }, "postgres://a/c"],
  [env(""), OUR_CLAIM],
  [{ envFrom }, OUR_CLAIM],
  [{ envFrom: [{ secretRef: { name: "absent", optional: true } }] }, OUR_CLAIM],
  [
    {
      extraEnv: [
        { name: VARIABLE, valueFrom: { secretKeyRef: { name: "absent", key: "k", optional: true } } },
      ],
    },
    OUR_CLAIM,
  ],
  [{ envFrom: [{ secretRef: { name: "absent" } }] }, undefined],
  [mounted("/home/coder", { emptyDir: {} }), OUR_CLAIM],
  [{ extraArgs: ["--ephemeral"], ...mounted("/home/coder") }, "built-in"],
  [mounted("/home/coder", { hostPath: { path: "/data" } }), "built-in"],
  [mounted("/home/code"), OUR_CLAIM],
  [
    { ...mounted("/data"), extraEnv: [{ name: "CODER_CONFIG_DIR", value: "/data" }] },
    expect.stringContaining("/data/postgres"),
  ],
])("the address of %j is %s", (spec, address) => {
  expect(addressOf(spec)).toEqual(address);
});

test("the built-in database is exposed only while a volume claim keeps it", async () => {
  const { world, state } = await running({ ...ingress, ...mounted("/home/coder") });
  expect([state(), waysIn(world)]).toEqual(["Ready: Running", OPEN]);
  await world.apply(managed({ ...ingress, ...throwAway }));
  expect([state(), waysIn(world)]).toEqual(["Stalled: DatabaseNotPersistent", CLOSED]);
});

test("a throw-away database gets no route", async () => {
  const { world, state } = await emptyWorld({}, { httpRoutes: true });
  await world.apply(
    managed({ ...throwAway, expose: { gateway: { host: "coder.test", parentRefs: [{ name: "edge" }] } } }),
  );
  expect([state(), world.get("HTTPRoute", "main")]).toEqual(["Stalled: DatabaseNotPersistent", undefined]);
});

test("a pod that a missing Secret keeps on the old database does not claim the new one", async () => {
  const ca = plainSecret("ca", { pem: "x" });
  const spec = { ...ingress, ...database, certs: { secrets: [{ name: "ca", key: "pem" }] } };
  const { world, state } = await running(spec, db("postgres://a/c"), ca);
  await world.delete("Secret", "ca");
  expect([state(), waysIn(world)]).toEqual(["Stalled: InputMissing", OPEN]);
  await world.apply(db("postgres://empty/c"));
  await world.run(MINUTE);
  expect(waysIn(world)).toEqual(CLOSED);
  await world.apply(ca);
  await world.run(MINUTE);
  expect([state(), waysIn(world)]).toEqual(["Ready: Running", OPEN]);
});

test("another database in a ConfigMap restarts Coder, and is closed until then", async () => {
  const { world } = await running({ ...ingress, envFrom }, settings({ [VARIABLE]: "postgres://a/c" }));
  world.pods.stall(true);
  await world.apply(settings({ [VARIABLE]: "postgres://b/c" }));
  await world.run(MINUTE);
  expect(waysIn(world)).toEqual(CLOSED);
  world.pods.stall(false);
  await world.run(MINUTE);
  expect(waysIn(world)).toEqual(OPEN);
});

test("every missing input is named", async () => {
  const extraEnv = [{ name: VARIABLE, valueFrom: { secretKeyRef: { name: "coder-db-app", key: "uri" } } }];
  const { world } = await running(
    { extraEnv, envFrom, tls: { secretNames: ["cert"] } },
    plainSecret("cert", { "tls.crt": "x" }),
  );
  expect(world.condition(PLANE, "main", "InputsResolved").message).toContain(
    "key tls.key of Secret cert, Secret coder-db-app, ConfigMap env",
  );
});
