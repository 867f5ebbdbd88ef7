import { describe, expect, test } from "vitest";
import { Marks } from "../../src/ledger/marks.ts";
import { emptyWorld, managed, podsOf } from "../control-plane/support.ts";
import { sampleTest } from "../support/field.ts";
import { credential } from "../support/manifests.ts";
import { MINUTE, World } from "../support/world.ts";
import { BY_TOKEN, podsOf as proxyPods, proxy } from "../workspace-proxy/support.ts";
import { configMap, POD_KINDS, podSecret, subject, withExternalSample } from "./kinds.ts";

const mounted = (source) => ({
  volumes: [{ name: "v", ...source }],
  volumeMounts: [{ name: "v", mountPath: "/v" }],
});
const variable = (valueFrom) => ({ extraEnv: [{ name: "A", valueFrom }] });
const USES = [
  ["a Secret's key in a variable", podSecret, variable({ secretKeyRef: { name: "in", key: "k" } })],
  ["a ConfigMap's key in a variable", configMap, variable({ configMapKeyRef: { name: "in", key: "k" } })],
  ["a mounted Secret", podSecret, mounted({ secret: { secretName: "in" } })],
  [
    "a mounted ConfigMap",
    configMap,
    mounted({ configMap: { name: "in", items: [{ key: "k", path: "k" }] } }),
  ],
  ["a projected ConfigMap", configMap, mounted({ projected: { sources: [{ configMap: { name: "in" } }] } })],
];
const OTHER_KEY = "another mark key of at least 32 characters";
const plain = (name, value) => ({ name, value });

describe.each(Object.keys(POD_KINDS))("a %s", (which) => {
  test.each(USES)("restarts for a new value of %s, and for nothing else", async (_, source, spec) => {
    const input = source("in", { k: "first-value" });
    const { world, state, pods, deployment } = await subject(which, spec, input);
    const [pod] = pods();
    await world.patch(input.kind, "in", { metadata: { labels: { team: "a" } } });
    world.marks = new Marks([OTHER_KEY]);
    await world.run(MINUTE);
    await world.delete(input.kind, "in");
    expect(state()).toMatch(/^Stalled: (InputMissing|CredentialSecretNotFound)$/);
    await world.apply(input);
    expect([state(), pods(), pod.phase]).toEqual(["Ready: Running", [pod], "running"]);

    await world.apply(source("in", { k: "second-value" }));
    expect([state(), pods().length, pod.phase]).toEqual(["Ready: Running", 1, "gone"]);
    expect(JSON.stringify(deployment())).not.toContain("second-value");
  });

  test("keeps its pods when the spec names a ConfigMap that is missing", async () => {
    const { edit, state, message, pods } = await subject(which);
    const before = pods();
    await edit(variable({ configMapKeyRef: { name: "absent", key: "k" } }));
    expect([state(), pods()]).toEqual(["Stalled: InputMissing", before]);
    expect(message()).toContain("ConfigMap absent");
  });

  test("orders variables as the spec does after each edit, and starts no pod in between", async () => {
    const [a, b, c] = [plain("A", "a"), plain("B", "b$(A)$(C)"), plain("C", "c$(B)")];
    const { world, edit, state, pods, deployment } = await subject(which, { extraEnv: [b] });
    for (const [extraEnv, B, C] of [
      [[a, b], "ba$(C)", undefined],
      [[a, c, b], "bac$(B)", "c$(B)"],
      [[b, a, c], "b$(A)$(C)", "cb$(A)$(C)"],
    ]) {
      const [before] = pods();
      const seen = new Set();
      world.store.onWrite(() => pods().forEach((pod) => seen.add(pod)));
      await edit({ extraEnv });
      const [pod] = pods();
      expect([state(), pod.env.B, pod.env.C, [...seen]]).toEqual(["Ready: Running", B, C, [before, pod]]);
      expect(deployment().spec.paused).toBeUndefined();
    }
    await world.run(5 * MINUTE);
    expect((await world.during(() => world.run(2 * MINUTE))).writes).toEqual([]);
  });

  test("expands a variable that is defined twice as the kubelet would", async () => {
    const extraEnv = [plain("A", "1"), plain("B", "$(A) $$(A)"), plain("A", "$(A)2"), plain("C", "$(A)")];
    const { pods } = await subject(which, { extraEnv });
    expect(pods()[0].env).toMatchObject({ A: "12", B: "1 $(A)", C: "12" });
  });
});

test("a variable that a person added to the Deployment moves to its place once the spec has it", async () => {
  const { world, edit, pods, deployment } = await subject("pool", { extraEnv: [plain("B", "$(A)")] });
  const [container] = deployment().spec.template.spec.containers;
  const containers = [{ ...container, env: [...container.env, plain("A", "by hand"), plain("THEIRS", "x")] }];
  await world.patch("Deployment", "provisioner-p", { spec: { template: { spec: { containers } } } });
  await edit({ extraEnv: [plain("A", "a"), plain("B", "$(A)")] });
  expect(pods().map(({ env }) => [env.B, env.THEIRS])).toEqual([["a", "x"]]);
});

test("a reorder leaves a Deployment paused that a person has paused", async () => {
  const { world, edit, deployment } = await subject("pool", { extraEnv: [plain("B", "b")] });
  await world.patch("Deployment", "provisioner-p", { spec: { paused: true } });
  await edit({ extraEnv: [plain("A", "a"), plain("B", "b")] });
  const { paused, template } = deployment().spec;
  expect([paused, template.spec.containers[0].env.slice(-2)]).toEqual([
    true,
    [plain("A", "a"), plain("B", "b")],
  ]);
});

test("a proxy with a given token is not restarted when the mark key is replaced", async () => {
  const world = await World.start();
  const { secret: token } = world.coder.person.createProxy("eu");
  await world.apply(credential("given", { token }), proxy(BY_TOKEN));
  const before = proxyPods(world);
  world.marks = new Marks([OTHER_KEY]);
  await world.patch("CoderWorkspaceProxy", "eu", { metadata: { annotations: { sync: "now" } } });
  expect([proxyPods(world), before.map(({ phase }) => phase)]).toEqual([before, ["running"]]);
});

sampleTest("changed-secret-reaches-no-pod", "the pods roll", async () => {
  const { world } = await withExternalSample("changed-secret-reaches-no-pod");
  await world.patch("Secret", "cloud", { stringData: { key: "second-value" } });
  expect(world.pods.list("coder").map(({ env }) => env.CLOUD_KEY)).toEqual(["second-value"]);
});

sampleTest("variable-added-before-its-use", "the pod gets the password", async (sample) => {
  const { world } = await emptyWorld();
  await world.apply(
    managed({ extraEnv: [plain("CODER_PG_CONNECTION_URL", "postgres://app:literal@db/coder")] }),
  );
  await world.apply(...sample());
  expect(podsOf(world).map(({ env }) => env.CODER_PG_CONNECTION_URL)).toEqual([
    "postgres://app:placeholder@db/coder",
  ]);
});
