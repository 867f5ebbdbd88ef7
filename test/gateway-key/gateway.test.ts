import { expect, test } from "vitest";
import { manifestsIn } from "../ai-provider/common/samples.ts";
import { CODER_URL, credential, plainSecret } from "../support/manifests.ts";
import { MINUTE } from "../support/world.ts";
import {
  gatewayKey,
  KIND,
  messageOf,
  newWorld,
  podsOf,
  QUICK,
  rotate,
  stateOf,
  statusOf,
  valueOf,
  valuesInCoder,
  withKey,
} from "./support.ts";

const podKeys = (world) => podsOf(world).map(({ env }) => env.CODER_AI_GATEWAY_KEY);

test("the example runs two pods on the key, behind a Service", async () => {
  const world = await newWorld();
  await world.apply(...manifestsIn("manifests/examples/gateway-key.yaml"));
  const [value] = valuesInCoder(world);
  expect([stateOf(world), podKeys(world)]).toEqual(["Ready: Ready", [value, value]]);
  expect(podsOf(world)[0].env).toMatchObject({ CODER_URL, CODER_AI_GATEWAY_HTTP_ADDRESS: "0.0.0.0:4001" });
  expect(world.get("Service", "ai-gateway-edge").spec.ports).toMatchObject([{ port: 80, targetPort: 4001 }]);
  expect(statusOf(world)).toMatchObject({
    readyReplicas: 2,
    gatewayURL: "http://ai-gateway-edge.coder.svc:80",
  });
  expect(await world.during(() => world.run(3 * MINUTE))).toMatchObject({ writes: [], sentWrites: [] });
});

test("all four pods of a gateway serve throughout a rotation", async () => {
  const world = await withKey({ rotation: QUICK, gateway: { replicas: 4 } });
  const [before] = podKeys(world);
  const serving = [];
  world.clock.afterEach = () => serving.push(podsOf(world).filter(({ phase }) => phase === "running").length);
  await rotate(world);
  await world.run(MINUTE);
  expect(Math.min(...serving)).toBe(4);
  expect(podKeys(world)).toEqual(Array(4).fill(valueOf(world)));
  expect(valueOf(world)).not.toBe(before);
});

test("a rotation has no gap, even if the rollout outlasts the grace period", async () => {
  const world = await withKey({ rotation: QUICK, gateway: {} });
  world.busyMs = Infinity;
  world.clock.afterEach = () => {
    expect(podsOf(world).map(({ phase }) => phase)).toContain("running");
    expect(valuesInCoder(world)).toEqual(expect.arrayContaining(podKeys(world).filter(Boolean)));
  };
  world.pods.stall(true);
  await rotate(world);
  await world.run(12 * MINUTE);
  expect(valuesInCoder(world)).toHaveLength(2);
  world.pods.stall(false);
  await world.until(() => valuesInCoder(world).length === 1, 7 * MINUTE);
  expect(podKeys(world)).toEqual([valueOf(world)]);
});

test("the gateway comes and goes without a new key", async () => {
  const world = await withKey();
  const value = valueOf(world);
  await world.patch(KIND, "edge", { spec: { gateway: {} } });
  expect(podKeys(world)).toEqual([value]);
  await world.patch(KIND, "edge", { spec: { gateway: null } });
  expect([world.get("Deployment", "ai-gateway-edge"), world.get("Service", "ai-gateway-edge")]).toEqual([
    undefined,
    undefined,
  ]);
  expect([stateOf(world), valuesInCoder(world)]).toEqual(["Ready: Ready", [value]]);
});

const fromSecret = (name) => ({ name: "EXTRA", valueFrom: { secretKeyRef: { name, key: "value" } } });
const withContainer = (container) => ({ podTemplate: { spec: { containers: [container] } } });
const SIDECAR = { name: "logs", image: "logs.test/agent" };

test("a podTemplate adds a sidecar, which does not get the key", async () => {
  const world = await withKey({ gateway: withContainer(SIDECAR) });
  const [main, sidecar] = world.get("Deployment", "ai-gateway-edge").spec.template.spec.containers;
  expect([stateOf(world), main.name, sidecar.name, sidecar.env]).toEqual([
    "Ready: Ready",
    "ai-gateway",
    "logs",
    undefined,
  ]);
});

test.each([
  [
    "ReservedSettingOverride",
    "spec.gateway.extraEnv[0]",
    { extraEnv: [{ name: "CODER_URL", value: "https://other.test" }] },
  ],
  ["ReservedSettingOverride", "spec.gateway.extraArgs[0]", { extraArgs: ["--key-file=/tmp/key"] }],
  ["CredentialNotOptedIn", "spec.gateway.extraEnv[0]", { extraEnv: [fromSecret("private")] }],
  ["InvalidSpec", "spec.gateway.volumeMounts[0]", { volumeMounts: [{ name: "none", mountPath: "/x" }] }],
  [
    "ReservedSettingOverride",
    "spec.gateway.podTemplate.spec.containers[0].env[0]",
    withContainer({ name: "ai-gateway", env: [{ name: "CODER_URL", value: "x" }] }),
  ],
  [
    "CredentialNotOptedIn",
    "spec.gateway.podTemplate.spec.containers[0].envFrom[0]",
    withContainer({ ...SIDECAR, envFrom: [{ secretRef: { name: "private" } }] }),
  ],
  [
    "InvalidSpec",
    "spec.gateway.podTemplate.spec.volumes[0].name",
    { podTemplate: { spec: { volumes: [{ name: "coder-ca", emptyDir: {} }] } } },
  ],
  ["UnsupportedSetting", "--tls-cert-file", { extraArgs: ["--tls-cert-file=/tls.crt"] }],
])("%s names %s, and leaves the pods as they are", async (reason, field, gateway) => {
  const world = await withKey({ gateway: {} });
  await world.apply(plainSecret("private", { value: "not for the gateway" }));
  const before = world.get("Deployment", "ai-gateway-edge").spec;
  await world.patch(KIND, "edge", { spec: { gateway } });
  expect([stateOf(world), messageOf(world)]).toEqual([`Stalled: ${reason}`, expect.stringContaining(field)]);
  expect(world.get("Deployment", "ai-gateway-edge").spec).toEqual(before);
});

test("a changed Secret of the spec restarts the pods", async () => {
  const world = await newWorld();
  await world.apply(
    credential("extra", { value: "one" }),
    gatewayKey({ gateway: { extraEnv: [fromSecret("extra")] } }),
  );
  await world.apply(credential("extra", { value: "two" }));
  expect(podsOf(world).map(({ env }) => env.EXTRA)).toEqual(["two"]);
});

test("a ServiceAccount for a cloud identity stays until no pod runs as it", async () => {
  const annotations = { "eks.amazonaws.com/role-arn": "arn:aws:iam::1:role/bedrock" };
  const world = await withKey({ gateway: { serviceAccount: { annotations } } });
  expect(world.get("Deployment", "ai-gateway-edge").spec.template.spec.serviceAccountName).toBe(
    "ai-gateway-edge",
  );
  world.pods.stall(true);
  await world.patch(KIND, "edge", { spec: { gateway: { serviceAccount: null } } });
  expect(world.get("ServiceAccount", "ai-gateway-edge").metadata.annotations).toMatchObject(annotations);
  world.pods.stall(false);
  await world.until(() => !world.get("ServiceAccount", "ai-gateway-edge"), MINUTE);
});

test("takes a probe's timings and serves metrics, as a proxy does", async () => {
  const probe = { name: "ai-gateway", readinessProbe: { periodSeconds: 2 } };
  const extraEnv = [{ name: "CODER_PROMETHEUS_ENABLE", value: "true" }];
  const world = await withKey({ gateway: { ...withContainer(probe), extraEnv } });
  expect(stateOf(world)).toBe("Ready: Ready");
  expect(podsOf(world)[0].env.CODER_PROMETHEUS_ADDRESS).toBe("0.0.0.0:2112");
  expect(world.get("Deployment", "ai-gateway-edge").spec.template.spec.containers[0]).toMatchObject({
    readinessProbe: { periodSeconds: 2, httpGet: { path: "/readyz" } },
    ports: [{ name: "http" }, { name: "prometheus-http", containerPort: 2112 }],
  });
});

test("someone else's ServiceAccount is reported with the gateway's own field", async () => {
  const world = await newWorld();
  await world.apply(
    { apiVersion: "v1", kind: "ServiceAccount", metadata: { name: "theirs", namespace: "coder" } },
    gatewayKey({ gateway: { serviceAccount: { name: "theirs" } } }),
  );
  expect(messageOf(world)).toContain("spec.gateway.serviceAccount.name");
});

test("a URL that someone sets on the Deployment gives way to the one in the Secret", async () => {
  const world = await withKey({ gateway: {} });
  const { template } = structuredClone(world.get("Deployment", "ai-gateway-edge").spec);
  template.spec.containers[0].env[0] = { name: "CODER_URL", value: "https://other.test" };
  await world.patch("Deployment", "ai-gateway-edge", { spec: { template } });
  await world.run(MINUTE);
  // The API server refuses a variable that has both a value and a source.
  const [url] = world.get("Deployment", "ai-gateway-edge").spec.template.spec.containers[0].env;
  expect([url.value || undefined, url.valueFrom.secretKeyRef.key]).toEqual([undefined, "key-url"]);
  expect(stateOf(world)).toBe("Ready: Ready");
});
