import { X509Certificate } from "node:crypto";
import { expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { DEFAULT_NAMESPACE } from "../../src/manifests/values.ts";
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
const template = (...args: string[]) =>
  helm(
    "template",
    "coder-sync",
    "manifests/chart",
    "--include-crds",
    "--namespace",
    DEFAULT_NAMESPACE,
    ...args,
  );
const secret = async (name: string) => (await cluster.api.get("Secret", NAMESPACE, name))!;
const createSecrets = () =>
  cluster.sandbox.run(["scripts/create-secrets.sh", NAMESPACE], { env: { EXTRA_NAMES: "IP:127.0.0.1" } });

/** By kind and name, and without the empty fields that only the chart spells out. */
function objectsIn(yaml: string) {
  const dropEmpty = (_: unknown, value: any) =>
    typeof value === "object" && Object.keys(value).length === 0 ? undefined : value;
  const objects = parseAllDocuments(yaml).flatMap((document) => document.toJSON() ?? []);
  return Object.fromEntries(
    objects.map((each) => [
      `${each.kind}/${each.metadata.name}`,
      JSON.parse(JSON.stringify(each, dropEmpty)),
    ]),
  );
}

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

  test("holds the same objects as the Kustomize folders", async () => {
    const folders = ["install", "metacontroller-role", "cert-manager"];
    const built = await Promise.all(
      folders.map((folder) => cluster.kubectl("kustomize", `manifests/${folder}`)),
    );
    const { [`Namespace/${DEFAULT_NAMESPACE}`]: namespace, ...rest } = objectsIn(built.join("---\n"));
    expect(namespace.metadata.labels["pod-security.kubernetes.io/enforce"]).toBe("restricted");
    expect(objectsIn(await template("--set=metacontroller.createRole=true,tls.certManager=true"))).toEqual(
      rest,
    );
  });

  test("renders the same bytes every time", async () => {
    expect(await template()).toBe(await template());
  });

  test("carries any text in a value through as text", async () => {
    const note = 'a: "b" # {{ c }}\n---\nd';
    const file = cluster.sandbox.write("values.json", JSON.stringify({ podAnnotations: { note } }));
    const deployment = objectsIn(await template("--values", file))["Deployment/coder-sync"];
    expect(deployment.spec.template.metadata.annotations).toEqual({ note });
  });

  test.for([
    ["replica=3", "replica"],
    ["logLevel=loud", "logLevel"],
    ["allowedCoderOrigins={coder.example.com}", "allowedCoderOrigins"],
  ])("refuses the value %s", async ([setting, field]) => {
    await expect(template(`--set=${setting}`)).rejects.toThrow(new RegExp(`schema[^]*${field}`));
  });

  test('has pods that Pod Security "restricted" admits, with no ServiceAccount token', async () => {
    await cluster.kubectl("label", "namespace", NAMESPACE, "pod-security.kubernetes.io/enforce=restricted");
    const pod = await admitPod(cluster, (await cluster.api.get("Deployment", NAMESPACE, "coder-sync"))!);
    expect(pod.spec.volumes.map(({ name }) => name)).toEqual(["secret", "tls"]);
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

  test("makes a certificate for the Service, and never replaces a Secret", async () => {
    const before = [await secret("coder-sync"), await secret("coder-sync-tls")];
    const host = `coder-sync.${NAMESPACE}.svc`;
    expect(new X509Certificate(secretValue(before[1], "tls.crt")!).checkHost(host)).toBe(host);
    await createSecrets();
    expect([await secret("coder-sync"), await secret("coder-sync-tls")]).toEqual(before);
  });

  test("has Metacontroller refuse a certificate until it has read its CA", async () => {
    await cluster.api.delete(await secret("coder-sync-tls"));
    await createSecrets();
    await cluster.serve();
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

  test("keeps its CRDs and CoderCleanup through an uninstall, and takes them back", async () => {
    const cleanup = (await cluster.api.get("CoderCleanup", undefined, "cluster"))!;
    await helm("uninstall", "coder-sync", "--namespace", NAMESPACE);
    expect(await cluster.api.list("CompositeController")).toEqual([]);
    // The controllers of a fresh install name a host that only a real cluster has.
    await cluster.metacontroller.kill();
    await helm("install", "coder-sync", "manifests/chart", "--namespace", NAMESPACE);
    const { metadata } = (await cluster.api.reread(cleanup))!;
    expect([metadata.uid, metadata.deletionTimestamp]).toEqual([cleanup.metadata.uid, undefined]);
  });
});
