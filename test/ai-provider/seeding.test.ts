import { expect, test } from "vitest";
import { checkNewName } from "../../hooks/ai-provider/seeding.ts";
import { emptyWorld, lasting, managed, PLANE, running } from "../control-plane/support.ts";
import { SAMPLE_URL, sampleTest } from "../support/field.ts";
import { externalPlane, NAMESPACE, plainSecret } from "../support/manifests.ts";
import { World } from "../support/world.ts";
import { FIRST, keySecret, NOTICE_MS, SECOND_VALUE } from "./common/stage.ts";
import { subject } from "./subject.ts";

const KIND = subject.kind;
const SAMPLE = "seeded-provider-through-envfrom";
const SEED = "placeholder-seed";
const named = (name) => subject.manifest({}, { name });
const seedsOf = (world) => world.get(PLANE, "main").status.seededProviders;
const keysOf = (coder) => coder.providers.map(({ api_keys }) => api_keys[0].secret);

sampleTest(SAMPLE, "is neither replaced nor imported, until the setting goes", async (read) => {
  const { world, coder } = await emptyWorld();
  const { id, base_url } = coder.person.createProvider("openai", { api_keys: [SEED] });
  await world.apply(...read());
  expect(seedsOf(world)).toEqual([
    { name: "openai", setting: "CODER_AIBRIDGE_OPENAI_KEY (from Secret settings)" },
  ]);
  expect(world.state(KIND, "openai")).toBe("Stalled: NameReservedByEnv");
  await world.patch(KIND, "openai", { metadata: { annotations: { "coder.com/import-id": id } } });
  await world.run(NOTICE_MS);
  expect(world.state(KIND, "openai")).toBe("Stalled: NameReservedByEnv");
  expect([coder.providers[0].base_url, keysOf(coder)]).toEqual([base_url, [SEED]]);

  await world.patch("Secret", "settings", { data: { CODER_AIBRIDGE_OPENAI_KEY: null } });
  await world.run(NOTICE_MS);
  expect([world.state(KIND, "openai"), keysOf(coder)]).toEqual(["Ready: Applied", ["placeholder-llm-key"]]);
});

sampleTest(SAMPLE, "on an external Coder the conflict warns against the import", async (read) => {
  const world = await World.start();
  const coder = world.addCoder(SAMPLE_URL);
  coder.person.createProvider("openai", { api_keys: [SEED] });
  const others = read().filter(({ kind }) => kind !== PLANE);
  await world.apply(...others, ...externalPlane({ url: SAMPLE_URL, token: coder.token }));
  expect(world.state(KIND, "openai")).toBe("Stalled: NameConflict");
  expect(world.condition(KIND, "openai").message).toContain("Never import a provider that Coder seeds");
});

const env = (variables) => Object.entries(variables).map(([name, value]) => ({ name, value }));
const SOURCES = [
  plainSecret("source", { OPENAI_KEY: SEED, name: "other" }),
  {
    apiVersion: "v1",
    kind: "ConfigMap",
    metadata: { name: "source", namespace: NAMESPACE },
    data: { CODER_AIBRIDGE_BEDROCK_REGION: "us-east-1" },
  },
];
const TYPE = { name: "CODER_AI_GATEWAY_PROVIDER_0_TYPE", value: "openai" };
const nameFrom = (valueFrom) => [TYPE, { name: "CODER_AI_GATEWAY_PROVIDER_0_NAME", valueFrom }];

test.each([
  [{ extraEnv: env({ CODER_AI_GATEWAY_OPENAI_KEY: SEED }) }, ["openai"]],
  [{ extraArgs: ["--aibridge-anthropic-key", SEED] }, ["anthropic"]],
  [{ extraArgs: ["--$(FLAG)=x"], extraEnv: env({ FLAG: "ai-gateway-openai-key" }) }, ["openai"]],
  [{ envFrom: [{ prefix: "CODER_AIBRIDGE_", secretRef: { name: "source" } }] }, ["openai"]],
  [{ envFrom: [{ configMapRef: { name: "source" } }] }, ["anthropic"]],
  [{ extraEnv: [TYPE] }, ["openai"]],
  [{ extraEnv: nameFrom({ secretKeyRef: { name: "source", key: "name" } }) }, ["other"]],
  [
    { extraEnv: nameFrom({ fieldRef: { fieldPath: "metadata.namespace" } }) },
    ["openai", "anthropic", "other"],
  ],
  [{ extraArgs: ["-c", "/etc/coder.yaml"] }, ["anthropic"]],
  [
    { envFrom: [{ configMapRef: { name: "source" } }], extraEnv: env({ CODER_AIBRIDGE_BEDROCK_REGION: "" }) },
    [],
  ],
  [
    {
      extraEnv: env({ CODER_AIBRIDGE_ENABLED: "true", CODER_AIBRIDGE_BEDROCK_MODEL: "m", X: "1" }),
      extraArgs: ["--verbose=$(X)"],
    },
    [],
  ],
])("%j reserves %j, and status shows no value", async (spec, reserved) => {
  const { world } = await running(spec, ...SOURCES);
  const plane = world.get(PLANE, "main");
  const isReserved = (name) => checkNewName(named(name), plane)?.reason === "NameReservedByEnv";
  expect(["openai", "anthropic", "other"].filter(isReserved)).toEqual(reserved);
  expect(JSON.stringify(plane.status)).not.toContain(SEED);
});

test("a provider waits until its control plane has judged the spec that came with it", async () => {
  const { world } = await running(lasting);
  const plane = world.get(PLANE, "main");
  const edited = { ...plane, metadata: { ...plane.metadata, generation: plane.metadata.generation + 1 } };
  const upgraded = { ...plane, status: { ...plane.status, seededProviders: undefined } };
  expect([plane, edited, upgraded].map((each) => checkNewName(named("openai"), each)?.state)).toEqual([
    undefined,
    "Reconciling",
    "Reconciling",
  ]);
});

test("a provider whose name is seeded later gets no update, but is still disabled when consent goes", async () => {
  const { world, coder } = await running(lasting, keySecret(), named("openai"));
  expect(world.state(KIND, "openai")).toBe("Ready: Applied");
  await world.apply(managed({ extraEnv: [...lasting.extraEnv, TYPE] }));
  await world.apply(keySecret(SECOND_VALUE));
  expect([world.state(KIND, "openai"), keysOf(coder)]).toEqual(["Stalled: NameReservedByEnv", [FIRST]]);
  await world.delete("Secret", "key");
  expect(coder.providers[0].enabled).toBe(false);
});

test("a configuration file does not stall a provider that exists", async () => {
  const { world } = await running(lasting, keySecret(), named("anthropic"));
  await world.apply(managed({ ...lasting, extraArgs: ["--config=/etc/coder.yaml"] }));
  await world.run(NOTICE_MS);
  expect([seedsOf(world).length, world.state(KIND, "anthropic")]).toEqual([1, "Ready: Applied"]);
});

test("a setting that would seed a provider that exists keeps Coder's pods as they are", async () => {
  const { world, state } = await running(lasting, keySecret(), named("openai"));
  await world.run(NOTICE_MS);
  const pods = world.pods.list();
  await world.apply(managed({ ...lasting, extraArgs: ["--aibridge-openai-key=seed"] }));
  expect([state(), world.pods.list()]).toEqual(["Stalled: UnsupportedSetting", pods]);
});
