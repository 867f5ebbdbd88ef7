import { describe, expect, test } from "vitest";
import { checkSecretName } from "../../src/controller/secret-names.ts";
import {
  cleanup,
  DELETING,
  ID,
  namespace,
  NOW,
  object,
  ownedBy,
  pool,
  POOL_LABELS,
  provider,
  Snapshot,
} from "./snapshot.ts";

const OURS = "metacontroller.io/compositecontroller-coderprovisioners";
const SECRET = "pool-provisioner-key";
const owned = { labels: POOL_LABELS, ...ownedBy(pool()) };
const plane = (spec, status = {}) => object("CoderControlPlane", "coder", {}, { spec, status });

function deployment(selector, podLabels = selector) {
  const annotations = { "kubectl.kubernetes.io/restartedAt": "then", checksum: "1" };
  const template = { metadata: { labels: podLabels, annotations }, spec: { containers: [] } };
  return object("Deployment", "provisioner-pool", owned, {
    spec: { selector: { matchLabels: selector }, template },
  });
}

describe("a take-over", () => {
  const operatorPod = { containers: [{ image: "mirror.test/coder-k8s@sha256:0" }] };
  const lease = (ageMs) =>
    object(
      "Lease",
      "coder-k8s-controller",
      {},
      {
        spec: {
          holderIdentity: "a",
          leaseDurationSeconds: 15,
          renewTime: new Date(NOW - ageMs).toISOString(),
        },
      },
    );

  test.each([
    [
      "Deployment",
      1,
      object("Deployment", "renamed", {}, { spec: { replicas: 1, template: { spec: operatorPod } } }),
    ],
    ["stopping pod", 1, object("Pod", "p", DELETING, { spec: operatorPod, status: { phase: "Running" } })],
    ["fresh lease", 1, lease(5000)],
    ["expired lease", 0, lease(20_000)],
    ["evicted pod", 0, object("Pod", "p", {}, { spec: operatorPod, status: { phase: "Failed" } })],
  ])("that sees the Go operator's %s exits with %i", async (_, code, sign) => {
    const cluster = new Snapshot(pool(), sign);
    expect([(await cluster.migrate()).code, cluster.writes.length]).toEqual([code, 1 - code]);
  });

  test("writes nothing under the old CRDs, and says what the new ones drop or refuse", async () => {
    const cluster = new Snapshot(pool({}, { bootstrap: {}, key: { name: "a/b" } }, { legacy: 1 }));
    for (const { spec } of cluster.crds)
      delete spec.versions[0].schema.openAPIV3Schema.properties.status.properties.fence;
    cluster.crds.push(
      object(
        "CustomResourceDefinition",
        "coderaigatewaykeys.coder.com",
        {},
        { spec: { group: "coder.com", names: {} } },
      ),
    );
    const { code, output } = await cluster.migrate();
    expect([code, cluster.writes]).toEqual([1, []]);
    expect(output).toContain("kubectl apply -k manifests/crds");
    expect(output).toContain("CoderProvisioner team/pool: the new CRD drops spec.bootstrap, status.legacy.");
    expect(output).toContain("it would stall as InvalidSpec: spec.key.name");
    expect(output).toContain("coderaigatewaykeys.coder.com is not taken over");
  });

  test.each([
    [{}, {}, "team/coder: this Coder's only data"],
    [{ envFrom: [{ secretRef: { name: "env" } }] }, {}, "team/coder: unless envFrom sets"],
    [{ database: { connectionSecretRef: { name: "db", key: "uri" } } }, {}, undefined],
    [{ external: { url: "https://coder.test", tokenSecretRef: { name: "t" } } }, {}, undefined],
    [{}, { claimed: false }, undefined],
  ])("says so if the only data of %j with status %j is in its pod", async (spec, status, warning) => {
    const { output } = await new Snapshot(plane(spec, status)).migrate({ apply: false });
    const line = output.split("\n").find((each) => each.includes("inside its pod"));
    expect(line).toEqual(warning && expect.stringContaining(warning));
  });

  test("judges a spec by the cluster's own domain", async () => {
    const extraEnv = [
      { name: "CODER_ACCESS_URL", value: "http://coder.team.svc.corp.test" },
      { name: "CODER_REDIRECT_TO_ACCESS_URL", value: "true" },
    ];
    const plan = (options) => new Snapshot(plane({ extraEnv })).migrate({ apply: false, ...options });
    expect((await plan({})).output).toContain("it would stall");
    expect((await plan({ clusterDomain: "corp.test" })).output).not.toContain("it would stall");
  });

  test("never replaces the Deployment of a Coder whose data is in its pod", async () => {
    const coder = plane({});
    const selector = { matchLabels: { app: "older" } };
    const spec = {
      selector,
      template: { metadata: { labels: selector.matchLabels }, spec: { containers: [] } },
    };
    const cluster = new Snapshot(coder, object("Deployment", "coder", ownedBy(coder), { spec }));
    await cluster.migrate();
    expect(cluster.get("Deployment", "coder").metadata.labels).toEqual({
      "controller-uid": coder.metadata.uid,
    });
  });

  test.each([
    ["leaves the field out", {}, {}, true, true],
    ["has the field", { rbac: { workspacePerms: true } }, {}, true, true],
    ["has turned them off", { rbac: { workspacePerms: false } }, {}, false, false],
    ["is ours already", {}, { "controller-uid": "CoderProvisioner-pool" }, undefined, false],
  ])("keeps the rights of a pool that %s as they are", async (_, spec, labels, kept, saysSo) => {
    const role = object("Role", "provisioner-pool", { ...owned, labels: { ...POOL_LABELS, ...labels } });
    const cluster = new Snapshot(pool({}, spec), role);
    const { output } = await cluster.migrate();
    expect(cluster.get("CoderProvisioner", "pool").spec.rbac?.workspacePerms).toBe(kept);
    expect(output.includes("keeps the Go operator's rights")).toBe(saysSo);
  });

  test("refuses a namespace that does not exist", async () => {
    const { code, output } = await new Snapshot(pool()).migrate({ namespace: "taem" });
    expect([code, output]).toEqual([1, expect.stringContaining("There is no namespace taem.")]);
  });

  test("goes on past an object whose status cannot be read, and leaves its finalizer", async () => {
    const cluster = new Snapshot(provider({ providerID: "models" }, DELETING), pool());
    expect((await cluster.migrate()).output).toContain("left alone until its status is corrected");
    expect(cluster.writes).toEqual(["patch CoderProvisioner"]);
  });

  test("swaps the finalizer in one write, keeps others', and labels the Secret last", async () => {
    const parent = pool({ finalizers: ["coder.com/provisioner-key-cleanup", "example.com/theirs"] });
    const cluster = new Snapshot(parent, object("Secret", SECRET, owned), deployment(POOL_LABELS));
    await cluster.migrate();
    expect(cluster.writes).toEqual(["patch CoderProvisioner", "patch Deployment", "patch Secret"]);
    expect(cluster.get("CoderProvisioner").metadata.finalizers).toEqual(["example.com/theirs", OURS]);
    const [applied] = Object.values(cluster.get("Deployment").metadata.annotations);
    expect(JSON.parse(applied).spec.template.metadata.annotations).toEqual({ checksum: "1" });
  });

  test.each([
    ["has the labels under another name", object("Role", "extra", { labels: POOL_LABELS })],
    ["has the name without the labels", object("Secret", SECRET)],
    ["is in another namespace", object("Secret", SECRET, { labels: POOL_LABELS, namespace: "other" })],
    ["has another owner", object("Secret", SECRET, { labels: POOL_LABELS, ...ownedBy(provider({})) })],
    ["a third party hung on the object", object("Service", "theirs", ownedBy(pool()))],
    ["a restore left", object("Secret", SECRET, { labels: { ...POOL_LABELS, "controller-uid": "earlier" } })],
  ])("does not claim what %s", async (_, stranger) => {
    const cluster = new Snapshot(pool({ finalizers: [] }), stranger);
    expect((await cluster.migrate()).output).toContain("Nothing to change.");
  });

  test.each([
    [POOL_LABELS, "Its pods keep running"],
    [{ app: "old" }, "ITS PODS STOP"],
  ])("says what replacing a Deployment does to pods labelled %o", async (podLabels, fate) => {
    const cluster = new Snapshot(pool(), deployment({ app: "old" }, podLabels));
    expect((await cluster.migrate()).output).toContain(fate);
    expect(cluster.get("Deployment")).toBeUndefined();
  });

  test("hands an HTTPRoute to its decorator", async () => {
    const labels = { "app.kubernetes.io/managed-by": "coder-k8s" };
    const cluster = new Snapshot(plane({}), object("HTTPRoute", "coder", { labels, ...ownedBy(plane({})) }));
    await cluster.migrate();
    expect(cluster.get("HTTPRoute").metadata.annotations).toEqual({
      "metacontroller.k8s.io/decorator-controller": "coder-http-route",
    });
  });

  const listing = { rbac: { workspaceNamespaces: ["dev"] } };
  test.each([
    ["whose control plane is gone", [], {}, "delete: no control plane", ["delete Role"]],
    ["that is no longer listed", [plane({})], {}, "delete: no control plane", ["delete Role"]],
    [
      "that has not opted in",
      [plane(listing)],
      {},
      "kubectl label namespace dev coder.com/workspaces-from=team",
      [],
    ],
    [
      "that no status asks for yet",
      [plane(listing)],
      { "coder.com/workspaces-from": "team" },
      "by another run",
      [],
    ],
  ])("knows what to do with a Role in a namespace %s", async (_, planes, optIn, said, writes) => {
    const labels = { "coder.com/control-plane": "coder", "coder.com/control-plane-namespace": "team" };
    const role = object("Role", "r", {
      namespace: "dev",
      labels,
      annotations: { "coder.com/workspace-rbac-owner-uid": "u" },
    });
    const cluster = new Snapshot(...planes, namespace("dev", optIn), role);
    expect([(await cluster.migrate()).output, cluster.writes]).toEqual([
      expect.stringContaining(said),
      writes,
    ]);
  });
});

test("a hook holds still for a Secret that was just released, though the request still shows its owner", () => {
  const related = { "Secret.v1": { [`team/${SECRET}`]: object("Secret", SECRET, owned) } };
  const wanted = {
    name: SECRET,
    field: "f",
    reason: "KeySecretNotOwned",
    labels: POOL_LABELS,
    childTypes: "secret",
  };
  expect(checkSecretName({ parent: pool(), children: {}, related }, wanted)).toMatchObject({
    state: "Stalled",
    message: expect.stringContaining("coder-sync migrate"),
  });
});

describe("an uninstall", () => {
  const installed = () =>
    new Snapshot(
      pool(
        { ...DELETING, finalizers: [OURS, "example.com/theirs"] },
        {},
        { provisionerKeyID: ID, provisionerKeyName: "pool" },
      ),
      deployment(POOL_LABELS),
      object("RoleBinding", "r", {
        namespace: "dev",
        labels: { "coder.com/provisioner-namespace": "team", "coder.com/workspace-rbac-owner-uid": "u" },
        annotations: { "metacontroller.k8s.io/decorator-controller": "coder-workspace-rbac" },
        ...ownedBy(namespace("dev")),
      }),
      object("CompositeController", "someone-elses"),
    );

  test.each([
    [false, ["patch CoderProvisioner", "delete RoleBinding"]],
    [true, ["patch Deployment", "patch CoderProvisioner"]],
  ])(
    "removes only our finalizer, and lists the key (keeping workloads: %s)",
    async (keepWorkloads, writes) => {
      const cluster = installed();
      expect((await cluster.migrate({ uninstall: true, keepWorkloads })).output).toMatch(
        new RegExp(`Stays in Coder: .*"pool" \\(ID ${ID}\\)`),
      );
      expect([cluster.writes, cluster.get("CoderProvisioner").metadata.finalizers]).toEqual([
        writes,
        ["example.com/theirs"],
      ]);
    },
  );

  test("lists a control plane's tokens, and what CoderCleanup has not swept", async () => {
    const records = [{ id: ID, name: "old", coderURL: "https://coder.test" }];
    const leftovers = [{ kind: "CoderAIProvider", namespace: "team", name: "models", records }];
    const cluster = new Snapshot(plane({}, { records }), { ...cleanup(), status: { records: 1, leftovers } });
    const { output } = await cluster.migrate({ uninstall: true });
    expect(output).toContain(`token "old" (ID ${ID}) at https://coder.test, of CoderControlPlane team/coder`);
    expect(output).toContain(
      `AI provider "old" (ID ${ID}) at https://coder.test, of the deleted CoderAIProvider`,
    );
  });

  test("leaves other namespaces alone", async () => {
    const cluster = installed();
    await cluster.migrate({ uninstall: true, namespace: "coder-system" });
    expect(cluster.writes).toEqual([]);
  });
});
