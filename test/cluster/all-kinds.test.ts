import { expect, test } from "vitest";
import type { RunningCoder } from "./support/cluster.ts";
import { coderObject, connect, credential, provisioner, sampleFile } from "./support/objects.ts";
import { cluster, describeCluster } from "./support/suite.ts";
import { waitFor } from "./support/wait.ts";

const CLEANUP = { kind: "CoderCleanup", metadata: { name: "cluster" } };
const UPSTREAM = "https://upstream.test";
/** The token Secret alone holds a namespace for a minute. */
const NAMESPACE_GOES_MS = 150_000;
/** The sweep tries each record once a minute. */
const SWEPT_MS = 90_000;

const thingsIn = (coder: RunningCoder) => [
  ...coder.keys,
  ...coder.proxies,
  ...coder.providers,
  ...coder.mcpServers,
];

async function connectAllowingMCP(namespace: string, coder: RunningCoder, name?: string) {
  const mcpServers = { organizations: [coder.organization.name] };
  const plane = await connect(cluster, namespace, coder, name);
  await cluster.until(await cluster.api.patch(plane, { spec: { mcpServers } }), "Ready");
}

/** A Coder of its own, and a namespace with a control plane for it and one ready object of each kind. */
async function populate(namespace: string) {
  const coder = await cluster.startCoder();
  await connectAllowingMCP(namespace, coder);
  await cluster.api.create(credential(namespace, "upstream", { key: `key-of-${namespace}` }, UPSTREAM));
  const secretRef = { name: "upstream", key: "key" };
  const dependent = (kind: string, name: string, spec: object = {}) =>
    coderObject(kind, namespace, name, { controlPlaneRef: { name: "coder" }, ...spec });
  const objects = [
    // Coder lists a daemon for 90 s after it stops, so only a short grace period makes the sweep quick.
    provisioner(namespace, "pool", { terminationGracePeriodSeconds: 1 }),
    dependent("CoderWorkspaceProxy", "europe"),
    dependent("CoderAIProvider", "models", { type: "openai", baseURL: UPSTREAM, apiKeySecretRef: secretRef }),
    dependent("CoderMCPServer", "tickets", {
      organization: coder.organization.name,
      slug: "tickets",
      displayName: "Tickets",
      url: UPSTREAM,
      auth: { type: "api_key", apiKey: { header: "X-Key", secretRef } },
    }),
  ];
  await Promise.all(objects.map(async (object) => cluster.until(await cluster.api.create(object), "Ready")));
  expect(thingsIn(coder)).toHaveLength(objects.length);
  return { coder, objects };
}

const deletedNamespaces = new Set<string>();

async function deleteNamespace(name: string) {
  deletedNamespaces.add(name);
  const namespace = { kind: "Namespace", metadata: { name } };
  await cluster.api.delete(namespace);
  await cluster.untilGone(namespace, NAMESPACE_GOES_MS);
}

async function leftoversOf(namespace: string): Promise<unknown[]> {
  const { leftovers = [] } = (await cluster.api.reread(CLEANUP))!.status;
  return leftovers.filter((leftover: any) => leftover.namespace === namespace);
}

describeCluster("Objects of every kind", {}, () => {
  test.concurrent("apply unchanged from the Go operator's samples", async ({ skip }) => {
    const files = ["CoderAIProvider", "CoderMCPServer", "CoderWorkspaceProxy"]
      .map((kind) => sampleFile(kind) ?? skip("../shared/samples is absent"))
      .map((path) => `--filename=${path}`);
    const coder = await cluster.startCoder();
    await connectAllowingMCP("coder", coder, "codercontrolplane-sample");
    const key = "a-key-for-the-sample-provider";
    await cluster.api.create(
      credential("coder", "openai-api-key", { "api-key": key }, "https://api.openai.com"),
    );

    await cluster.kubectl("apply", ...files);
    const sampleKinds = "coderaiproviders,codermcpservers,coderworkspaceproxies";
    await cluster.kubectl("wait", "--for=condition=Ready", "--timeout=60s", "-ncoder", "--all", sampleKinds);
    expect(coder.providers).toMatchObject([
      { name: "openai", display_name: "OpenAI", enabled: true, api_keys: [{ secret: key }] },
    ]);
    expect(coder.mcpServers.map(({ config }) => config)).toMatchObject([
      { slug: "example", enabled: true, api_key_value: "replace-with-the-mcp-server-key" },
    ]);
    const pods = cluster.pods.list("coder", "wsproxy-coderworkspaceproxy-sample");
    expect(pods.map(({ env }) => env.CODER_PROXY_SESSION_TOKEN)).toEqual([
      "REPLACE_WITH_WORKSPACE_PROXY_TOKEN",
    ]);
  });

  test.concurrent("leave nothing in Coder when their namespace is deleted", async () => {
    const { coder } = await populate("tidy");
    const theirs = [coder.person.createKey("theirs"), coder.person.createProvider("theirs")];

    await deleteNamespace("tidy");
    expect(thingsIn(coder)).toEqual(theirs);
    expect(await leftoversOf("tidy")).toEqual([]);
  });

  test.concurrent(
    "let their namespace go while Coder is down, and are swept when both are back",
    async () => {
      const { coder, objects } = await populate("stranded");
      const things = thingsIn(coder);
      coder.inject({}, { type: "down" });

      await deleteNamespace("stranded");
      expect(thingsIn(coder)).toEqual(things);
      const why = `No control plane in namespace stranded has a token for deployment ID ${coder.deploymentID}`;
      await waitFor("CoderCleanup to ask for the control plane", async () => {
        const table = await cluster.kubectl("get", "codercleanup");
        expect(table).toMatch(/^NAME +READY +REASON +RECORDS +MANUAL /m);
        expect(table).toMatch(/^cluster +False +ManualCleanupNeeded +4 +4 /m);
        return true;
      });
      const description = await cluster.kubectl("describe", "codercleanup", "cluster");
      const [message] = /Message: .*/.exec(description)!;
      for (const { kind, metadata } of objects)
        expect(message).toContain(`${kind} stranded/${metadata.name}`);
      for (const { id } of things) expect(message).toContain(id);
      expect(message).toContain(coder.url);
      expect(message).toContain(why);

      coder.heal();
      await connect(cluster, "stranded", coder);
      const isSwept = async () => (await leftoversOf("stranded")).length === 0;
      await waitFor("the sweep", isSwept, { timeoutMs: SWEPT_MS });
      expect(thingsIn(coder)).toEqual([]);
      expect(await cluster.kubectl("get", "codercleanup")).toMatch(/^cluster +True +NothingLeft +0 +0 /m);
    },
  );

  test("need no right that Metacontroller's least-privilege role lacks", () => {
    expect(cluster.writes()).toContainEqual(expect.objectContaining({ resource: "codercleanups" }));
    // A namespace that is being deleted refuses every create, whatever the role.
    const refused = cluster
      .forbidden()
      .filter(({ verb, namespace = "" }) => verb !== "create" || !deletedNamespaces.has(namespace));
    expect(refused).toEqual([]);
  });
});
