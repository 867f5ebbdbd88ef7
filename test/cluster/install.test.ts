import { X509Certificate } from "node:crypto";
import { expect, test } from "vitest";
import { secretValue } from "../stand-in/index.ts";
import { METACONTROLLER_USER } from "./support/kubernetes.ts";
import { admitPod, coderObject, connect, credential, provisioner } from "./support/objects.ts";
import { metric } from "./support/replicas.ts";
import { freePort } from "./support/sandbox.ts";
import { cluster, describeCluster } from "./support/suite.ts";
import { waitFor } from "./support/wait.ts";

const NAMESPACE = "elsewhere";
const port = await freePort();
const values = { allowedCoderOrigins: ["https://coder.example.com", `http://127.0.0.1:${port}`] };

const helm = (...args: string[]) => cluster.sandbox.run(["helm", ...args]);
const secret = async (name: string) => (await cluster.api.get("Secret", NAMESPACE, name))!;
const controllers = async () => [
  ...(await cluster.api.list("CompositeController")),
  ...(await cluster.api.list("DecoratorController")),
];
const NO_WAIT = { DISCOVERY_SECONDS: "0" };

/** Any upgrade runs the setup Job again. */
const upgrade = (...args: string[]) =>
  helm(
    "upgrade",
    "coder-sync",
    "manifests/chart",
    "--namespace",
    NAMESPACE,
    "--reset-then-reuse-values",
    ...args,
  );

async function can(user: string, verb: string, resource: string, ...more: string[]): Promise<boolean> {
  const asked = cluster.kubectl("auth", "can-i", verb, resource, "--as", user, "--namespace=team", ...more);
  return (await asked.catch((error) => error.message.match(/^no$/m)[0])).trim() === "yes";
}

let serial = 0;
const newPool = () => cluster.api.create(provisioner("team", `pool-${++serial}`));
const rejections = async () => {
  const counts = cluster.replicas.map((each) =>
    metric(each, "coder_sync_rejected_requests_total", { code: "401" }),
  );
  return (await Promise.all(counts)).reduce((sum, count) => sum + count);
};

// The other files run on the Kustomize install.
describeCluster("The Helm install", { helm: { namespace: NAMESPACE, values } }, () => {
  test("brings up a provisioner at an allowed origin, and calls no other", async () => {
    const [allowed, other] = [await cluster.startCoder({ port }), await cluster.startCoder()];
    await connect(cluster, "team", allowed);
    await cluster.until(await newPool(), "Ready");
    expect(allowed.keys).toHaveLength(1);

    await cluster.api.create(credential("team", "other", { token: other.token }, other.url));
    const external = { url: other.url, tokenSecretRef: { name: "other" } };
    const refused = await cluster.api.create(coderObject("CoderControlPlane", "team", "other", { external }));
    await cluster.until(refused, "Stalled");
    expect(other.requests).toEqual([]);
  });

  test('has pods that Pod Security "restricted" admits, with no ServiceAccount token', async () => {
    await cluster.kubectl("label", "namespace", NAMESPACE, "pod-security.kubernetes.io/enforce=restricted");
    const pod = await admitPod(cluster, (await cluster.api.get("Deployment", NAMESPACE, "coder-sync"))!);
    expect(pod.spec.volumes.map(({ name }) => name)).toEqual(["secret", "tls"]);
  });

  test("lets a name that has a default be left out or spelt out, but not changed", async () => {
    const create = (kind: string, name: string, spec: object) =>
      cluster.api.create(coderObject(kind, "team", name, { controlPlaneRef: { name: "absent" }, ...spec }));
    const server = await create("CoderMCPServer", "tickets", { url: "https://mcp.test" });
    const key = await create("CoderAIGatewayKey", "edge", {});
    for (const [object, field, value] of [
      [server, "slug", "tickets"],
      [key, "secretName", "edge-gateway-key"],
    ] as const) {
      await expect(cluster.api.patch(object, { spec: { [field]: "other" } })).rejects.toThrow(
        "cannot change",
      );
      await cluster.api.patch(object, { spec: { [field]: value } });
    }
    await expect(create("CoderMCPServer", "a.b", { url: "https://mcp.test" })).rejects.toThrow(
      "give spec.slug",
    );
    await expect(create("CoderAIProvider", "azure", { type: "azure" })).rejects.toThrow(
      "baseURL is required",
    );
    await create("CoderAIProvider", "openai", { type: "openai" });
  });

  test("lets editors change a spec but not a status, and viewers neither", async () => {
    for (const role of ["edit", "view"])
      await cluster.kubectl(
        "-n",
        "team",
        "create",
        "rolebinding",
        role,
        `--clusterrole=${role}`,
        `--user=${role}`,
      );
    await waitFor("the roles to aggregate", () => can("edit", "create", "coderprovisioners"));
    expect(await can("edit", "patch", "coderprovisioners", "--subresource=scale")).toBe(true);
    expect(await can("edit", "update", "coderprovisioners", "--subresource=status")).toBe(false);
    expect(await can("edit", "delete", "codercleanups")).toBe(false);
    expect(await can("view", "list", "coderprovisioners")).toBe(true);
    expect(await can("view", "update", "coderprovisioners")).toBe(false);
  });

  test("gives Metacontroller enough rights, and not all", async () => {
    expect(cluster.forbidden()).toEqual([]);
    expect(await can(METACONTROLLER_USER, "create", "roles")).toBe(true);
    expect(await can(METACONTROLLER_USER, "escalate", "roles")).toBe(false);
    expect(await can(METACONTROLLER_USER, "create", "clusterrolebindings")).toBe(false);
  });

  test('has a setup Job that Pod Security "restricted" admits, and that can neither read nor change a Secret', async () => {
    await upgrade();
    const { items } = JSON.parse(await cluster.kubectl("-n", NAMESPACE, "get", "jobs", "--output=json"));
    await admitPod(cluster, items[0]);
    const may = (verb: string, what: string) =>
      can(`system:serviceaccount:${NAMESPACE}:coder-sync-setup`, verb, what, `--namespace=${NAMESPACE}`);
    const verbs = ["create", "get", "update", "patch", "delete"];
    expect(await Promise.all(verbs.map((verb) => may(verb, "secrets")))).toEqual([
      true,
      false,
      false,
      false,
      false,
    ]);
    expect(await may("patch", "decoratorcontrollers/someone-elses")).toBe(false);
  });

  test("changes neither a Secret nor a controller when the Job runs again", async () => {
    const everything = async () => [
      await secret("coder-sync"),
      await secret("coder-sync-tls"),
      await controllers(),
    ];
    await cluster.kubectl("label", "compositecontrollers", "--all", "theirs=kept");
    const before = await everything();
    expect(await cluster.finishInstall({ job: NO_WAIT })).toContain("Secret coder-sync exists");
    expect(await everything()).toEqual(before);
  });

  test("leaves the certificate to cert-manager or both Secrets to another tool, if told so", async () => {
    const missing = { SECRET_NAME: "theirs", TLS_SECRET_NAME: "theirs-tls", ...NO_WAIT };
    const made = async () => [Boolean(await secret("theirs")), Boolean(await secret("theirs-tls"))];
    // The pods of this upgrade never start, so the Job stops short of the controllers.
    await upgrade("--set=podLabels.stuck=yes");
    for (const [setting, expected] of [
      [{ CREATE_SECRETS: "false" }, [false, false]],
      [{ CERT_MANAGER: "true" }, [true, false]],
    ] as const) {
      const job = await cluster.startSetupJob({ ...missing, ...setting });
      await waitFor("the Job to say what it waits for", () => job.log().includes("has not rolled out"));
      await job.kill();
      expect(await made()).toEqual(expected);
    }
  });

  test("replaces a deleted certificate, which Metacontroller refuses until it has read the new CA", async () => {
    await cluster.api.delete(await secret("coder-sync-tls"));
    await cluster.finishInstall({ job: NO_WAIT });
    const pool = await newPool();
    await waitFor("a certificate error", async () =>
      (await cluster.api.list("Event", "team")).some(({ message }) => /certificate/.test(message)),
    );
    expect(await cluster.hookCalls()).toBe(0);

    await cluster.metacontroller.restart();
    await cluster.until(pool, "Ready");
  });

  test("changes its hook token and mark key without a refused call or a new key", async () => {
    const pool = await cluster.until(await newPool(), "Ready");
    const current = await secret("coder-sync");
    const [token, key] = ["hook-token", "mark-keys"].map((name) => secretValue(current, name)!.trim());
    const [newToken, newKey] = ["7".repeat(64), "8".repeat(64)];
    const reads = () => cluster.replicas.map((each) => each.log().split("File read again").length);
    const change = async (stringData: object) => {
      const before = reads();
      await cluster.api.patch(current, { stringData });
      await cluster.remountSecrets();
      await waitFor("both files to be read", () => reads().every((count, at) => count >= before[at]! + 2));
    };

    await change({ "accepted-tokens": `${token}\n${newToken}`, "mark-keys": `${key}\n${newKey}` });
    await cluster.api.patch(current, { stringData: { "hook-token": newToken } });
    await cluster.metacontroller.restart();
    await change({ "accepted-tokens": newToken, "mark-keys": `${newKey}\n${key}` });
    await cluster.until(await cluster.api.patch(pool, { spec: { replicas: 2 } }), "Ready");
    await cluster.api.patch(current, { stringData: { "mark-keys": newKey } });
    await cluster.serve();

    const after = await cluster.until(await cluster.api.patch(pool, { spec: { replicas: 1 } }), "Ready");
    expect(after.status.provisionerKeyID).toBe(pool.status.provisionerKeyID);
    expect(await rejections()).toBe(0);
    expect(cluster.metacontroller.log()).not.toMatch(/status code:? 401/);
  });

  test("stops cleanly on SIGTERM", async () => {
    expect(await cluster.replicas[0]!.kill("SIGTERM")).toBe(0);
  });

  test("keeps its CRDs, Secrets and CoderCleanup through an uninstall, and takes them back", async () => {
    const cleanup = (await cluster.api.get("CoderCleanup", undefined, "cluster"))!;
    const keys = await secret("coder-sync");
    await helm("uninstall", "coder-sync", "--namespace", NAMESPACE);
    await waitFor("the controllers to go", async () => (await controllers()).length === 0);
    expect(await secret("coder-sync")).toEqual(keys);
    // The controllers of this install name the Service, which only a real cluster has.
    await cluster.metacontroller.kill();
    await cluster.api.delete(await secret("coder-sync-tls"));
    await helm("install", "coder-sync", "manifests/chart", "--namespace", NAMESPACE);
    const host = `coder-sync.${NAMESPACE}.svc`;
    await cluster.finishInstall({ job: { ...NO_WAIT, SERVICE_URL: undefined } });
    expect(new X509Certificate(secretValue(await secret("coder-sync-tls"), "tls.crt")!).checkHost(host)).toBe(
      host,
    );
    for (const { spec } of await controllers()) expect(new URL(spec.hooks.sync.webhook.url).host).toBe(host);
    const { metadata } = (await cluster.api.reread(cleanup))!;
    expect([metadata.uid, metadata.deletionTimestamp]).toEqual([cleanup.metadata.uid, undefined]);
  });
});
