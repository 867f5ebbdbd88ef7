import { beforeAll, expect, test } from "vitest";
import type { KubeObject } from "../stand-in/index.ts";
import type { RunningCoder } from "./support/cluster.ts";
import { admitPod, coderObject, connect, credential, sampleFile } from "./support/objects.ts";
import { cluster, describeCluster } from "./support/suite.ts";
import { waitFor } from "./support/wait.ts";

const KIND = "CoderWorkspaceProxy";
const TEAM = "coder";
let coder: RunningCoder;

const podTokens = (name: string) =>
  cluster.pods.list(TEAM, `wsproxy-${name}`).map((pod) => pod.env.CODER_PROXY_SESSION_TOKEN);
const registered = (name: string) => coder.proxies.filter((proxy) => proxy.name === name);
const ready = async (name: string, spec: object) =>
  cluster.until(await cluster.api.create(coderObject(KIND, TEAM, name, spec)), "Ready");

describeCluster("A workspace proxy", {}, () => {
  beforeAll(async () => {
    coder = await cluster.startCoder();
    await connect(cluster, TEAM, coder);
  });

  test("is registered, comes to rest, gets a new token for a lost Secret, and is deregistered", async () => {
    const proxy = await ready("eu", { controlPlaneRef: { name: "coder" }, service: { type: "NodePort" } });
    await admitPod(cluster, (await cluster.api.get("Deployment", TEAM, "wsproxy-eu"))!);
    const { id, secret } = registered("eu")[0]!;
    expect(podTokens("eu")).toEqual([secret]);
    await cluster.untilQuiet();

    await cluster.api.delete({ kind: "Secret", metadata: { namespace: TEAM, name: "eu-proxy-token" } });
    await waitFor(
      "the pods to roll",
      () => podTokens("eu").join() === registered("eu")[0]!.secret && !podTokens("eu").includes(secret),
    );
    expect(registered("eu")).toMatchObject([{ id }]);

    await cluster.api.delete(proxy);
    await cluster.untilGone(proxy);
    expect([registered("eu"), cluster.forbidden()]).toEqual([[], []]);
  });

  test("switches from bootstrap to a given token and back", async () => {
    const theirs = coder.person.createProxy("theirs");
    await cluster.api.create(credential(TEAM, "admin", { token: coder.token }, coder.url));
    await cluster.api.create(credential(TEAM, "given", { token: theirs.secret }, coder.url));
    const bootstrap = { coderURL: coder.url, credentialsSecretRef: { name: "admin" } };
    const given = { primaryAccessURL: coder.url, proxySessionTokenSecretRef: { name: "given" } };
    const proxy: KubeObject = await ready("asia", { ...given, bootstrap });

    await cluster.api.patch(proxy, { spec: { bootstrap: null } });
    await waitFor("the proxy to be deregistered", () => registered("asia").length === 0);
    expect(podTokens("asia")).toContain(theirs.secret);

    await cluster.until(await cluster.api.patch(proxy, { spec: { bootstrap } }), "Ready");
    expect(podTokens("asia")).toContain(registered("asia")[0]!.secret);
  });

  test("from the Go operator's sample applies unchanged", async ({ skip }) => {
    const sample = sampleFile(KIND) ?? skip("../shared/samples is absent");
    await cluster.kubectl("apply", "--filename", sample);
    const metadata = { namespace: TEAM, name: "coderworkspaceproxy-sample" };
    await cluster.until({ kind: KIND, metadata }, "CredentialsReady");
    await waitFor("its Deployment", () => cluster.api.get("Deployment", TEAM, `wsproxy-${metadata.name}`));
  });
});
