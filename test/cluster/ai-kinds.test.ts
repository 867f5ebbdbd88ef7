import { beforeAll, expect, test } from "vitest";
import { manifestsIn } from "../ai-provider/common/samples.ts";
import { migrate } from "../migrate/command.ts";
import { admitPod, coderObject, connect } from "./support/objects.ts";
import { cluster, describeCluster } from "./support/suite.ts";
import { waitFor } from "./support/wait.ts";

const KEY = "CoderAIGatewayKey";
const TEAM = "coder";
const controlPlaneRef = { name: "coder" };
let coder;

const podKeys = () => cluster.pods.list(TEAM, "ai-gateway-edge").map(({ env }) => env.CODER_AI_GATEWAY_KEY);

/** The examples name control plane `main`. */
const createExample = (name) =>
  Promise.all(
    manifestsIn(`manifests/examples/${name}.yaml`).map((each) =>
      cluster.api.create(each.spec ? { ...each, spec: { ...each.spec, controlPlaneRef } } : each),
    ),
  );

describeCluster("Gateway keys and chat models", {}, () => {
  beforeAll(async () => {
    coder = await cluster.startCoder();
    await connect(cluster, TEAM, coder);
    const plane = await cluster.api.get("CoderControlPlane", TEAM, "coder");
    await cluster.api.patch(plane, { spec: { aiGateway: { allowKeys: true } } });
  });

  test("a gateway rolls onto a new key while the old one works, and its deletion leaves none", async () => {
    const [key] = await createExample("gateway-key");
    await cluster.until(key, "Ready");
    await admitPod(cluster, await cluster.api.get("Deployment", TEAM, "ai-gateway-edge"));
    await cluster.untilQuiet();

    await cluster.api.patch(key, { spec: { rotation: { trigger: "now" } } });
    await cluster.until(key, "Ready", "WaitingForGracePeriod");
    const [, current] = coder.gatewayKeys;
    await waitFor("the pods to roll", () => podKeys().join() === [current.secret, current.secret].join());
    expect(coder.gatewayKeys).toHaveLength(2);

    await cluster.api.delete(key);
    await cluster.untilGone(key);
    expect([coder.gatewayKeys, cluster.forbidden()]).toEqual([[], []]);
  });

  test("the API server refuses a grace period that outlasts the interval", async () => {
    const rotation = { intervalSeconds: 86_400, gracePeriodSeconds: 86_400 };
    const key = coderObject(KEY, TEAM, "bad", { controlPlaneRef, secretName: "bad", rotation });
    await expect(cluster.api.create(key)).rejects.toThrow("more than gracePeriodSeconds");
  });

  test("migrate takes over the Go operator's key without a rotation", async () => {
    // With no control plane in this namespace yet, nothing is made while the Go operator's state is set up.
    const spec = { controlPlaneRef, secretName: "old-key" };
    await cluster.api.create({ apiVersion: "v1", kind: "Namespace", metadata: { name: "old" } });
    const key = await cluster.api.create(coderObject(KEY, "old", "old", spec));
    await cluster.until(key, "Reconciling", "ControlPlaneNotReady");
    const name = `ck8s-${key.metadata.uid.replaceAll("-", "")}-0`;
    const made = coder.person.call("POST", "/ai-gateway/keys", { name });
    const labels = { "app.kubernetes.io/name": "coder-ai-gateway-key", "app.kubernetes.io/instance": "old" };
    const metadata = {
      namespace: "old",
      name: "old-key",
      labels,
      annotations: { "coder.com/ai-gateway-key-id": made.id },
    };
    await cluster.api.create({ apiVersion: "v1", kind: "Secret", metadata, stringData: { key: made.key } });
    await cluster.until(key, "Stalled", "SecretNotOwned");
    await cluster.untilQuiet();
    const status = { currentKey: { serial: 0, id: made.id, name, issuedAt: made.created_at } };
    const patch = ["--subresource=status", "--type=merge", `--patch=${JSON.stringify({ status })}`];
    await cluster.kubectl("-n", "old", "patch", KEY, "old", ...patch);

    await migrate(cluster, "--namespace=old", "--apply");
    await connect(cluster, "old", coder);
    await cluster.api.patch(await cluster.api.get("CoderControlPlane", "old", "coder"), {
      spec: { aiGateway: { allowKeys: true } },
    });
    const ready = await cluster.until(key, "Ready");
    expect([ready.status.currentKey.id, coder.gatewayKeys.map(({ id }) => id)]).toEqual([made.id, [made.id]]);
  });

  test("a model and its provider are applied together, and deleted together", async () => {
    const [[model], [, provider]] = await Promise.all([
      createExample("chat-model"),
      createExample("ai-provider"),
    ]);
    await cluster.until(model, "Ready");
    expect(coder.chatModels).toMatchObject([
      { ai_provider_id: coder.providers[0].id, enabled: true, is_default: true },
    ]);
    await cluster.untilQuiet();

    await Promise.all([provider, model].map((each) => cluster.api.delete(each)));
    await Promise.all([provider, model].map((each) => cluster.untilGone(each)));
    expect([coder.providers, coder.chatModels, cluster.forbidden()]).toEqual([[], [], []]);
  });
});
