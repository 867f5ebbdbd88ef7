import { beforeAll, expect, test } from "vitest";
import { AWAITS_SCRUB_LABEL, LAST_APPLIED } from "../../src/kube/restate.ts";
import { type KubeObject, secretValue } from "../stand-in/index.ts";
import type { RunningCoder } from "./support/cluster.ts";
import { admitPod, connect, credential, keyValue, provisioner, sampleFile } from "./support/objects.ts";
import { cluster, describeCluster } from "./support/suite.ts";
import { waitFor } from "./support/wait.ts";

const TEAM = "team";
let coder: RunningCoder;

const ready = async (name: string, spec?: object) =>
  cluster.until(await cluster.api.create(provisioner(TEAM, name, spec)), "Ready");
const kubectl = (...args: string[]) => cluster.kubectl("--namespace", TEAM, ...args);
/** By default a key's name ends in a mark. */
const keysNamed = (name: string) =>
  coder.keys.filter((key) => new RegExp(`^${name}(-\\w+)?$`).test(key.name));
const deploymentOf = async (name: string) =>
  (await cluster.api.get("Deployment", TEAM, `provisioner-${name}`))!;
const podKeys = (name: string) =>
  cluster.pods.list(TEAM, `provisioner-${name}`).map((pod) => pod.env.CODER_PROVISIONER_DAEMON_KEY);

async function childrenOf({ metadata }: KubeObject): Promise<KubeObject[]> {
  const kinds = ["Deployment", "Role", "RoleBinding", "Secret", "ServiceAccount"];
  const all = await Promise.all(kinds.map((kind) => cluster.api.list(kind, TEAM)));
  return all.flat().filter((child) => child.metadata.ownerReferences?.[0]?.uid === metadata.uid);
}

describeCluster("A provisioner", {}, () => {
  beforeAll(async () => {
    coder = await cluster.startCoder();
    await connect(cluster, TEAM, coder);
  });

  test("gets a key, a Secret that holds it and pods that use it", async () => {
    const created = await cluster.api.create(provisioner(TEAM, "first"));
    expect(created.status).toMatchObject({ observedGeneration: -1, fence: { revision: 0 } });

    await kubectl("wait", "--for=condition=Ready", "--timeout=60s", "coderprovisioner/first");
    const pool = (await cluster.api.reread(created))!;
    const [key, ...others] = keysNamed("first");
    expect(others).toEqual([]);
    expect(pool.status).toMatchObject({ provisionerKeyID: key!.id, organizationID: coder.organization.id });
    expect(await keyValue(cluster, pool)).toBe(key!.secret);
    expect(podKeys("first")).toEqual([key!.secret]);
    expect((await childrenOf(pool)).map(({ kind }) => kind)).toEqual([
      "Deployment",
      "Secret",
      "ServiceAccount",
    ]);
  });

  test("leaves no secret value in an annotation, a status, an event or a log", async () => {
    await ready("discreet");
    await cluster.untilQuiet();
    const kinds = ["Secret", "Deployment", "CoderProvisioner", "CoderControlPlane", "Event"];
    const objects = (await Promise.all(kinds.map((kind) => cluster.api.list(kind, TEAM)))).flat();
    const visible = JSON.stringify(objects.map((object) => ({ ...object, data: undefined })));
    const shown = visible + cluster.recentLogs(Infinity);
    for (const value of [coder.token, keysNamed("discreet")[0]!.secret]) {
      expect(shown).not.toContain(value);
      expect(shown).not.toContain(btoa(value));
    }
  });

  test("says in kubectl's columns whether it works, and if not, why", async () => {
    const theirs = coder.person.createKey("taken");
    await ready("shown");
    await cluster.until(
      await cluster.api.create(provisioner(TEAM, "taken", { key: { naming: "Exact" } })),
      "Stalled",
    );

    const table = await kubectl("get", "coderprovisioners");
    expect(table).toMatch(/^NAME +READY +REASON .* AGE$/m);
    expect(table).toMatch(/^shown +True /m);
    expect(table).toMatch(/^taken +False +KeyNameInUse /m);
    expect(await kubectl("get", "coderprovisioner/taken", "--output=wide")).toContain(theirs.id);
    expect(await kubectl("get", "coder", "--output=name")).toContain("codercontrolplane.coder.com/coder");
    expect(keysNamed("taken")).toEqual([theirs]);
  });

  test('has pods that Pod Security "restricted" admits', async () => {
    await ready("restricted");
    const deployment = await deploymentOf("restricted");
    await expect(admitPod(cluster, deployment)).resolves.toMatchObject({ kind: "Pod" });
    delete deployment.spec.template.spec.securityContext;
    await expect(admitPod(cluster, deployment)).rejects.toThrow("violates PodSecurity");
  });

  // These come before any rollout, after which a pool's status changes until Coder has dropped the old daemons.
  test("causes no write at rest, even with values that the API server rewrites", async () => {
    const pool = await ready("odd", {
      resources: { requests: { cpu: "1000m", memory: "1024Mi" }, limits: { cpu: 2, memory: "1.5Gi" } },
      extraEnv: [{ name: "EMPTY", value: "" }, { name: "UNSET" }],
      extraArgs: [],
      podLabels: {},
      tolerations: [{ key: "pool", operator: "Equal", value: "", effect: "" }],
      volumes: [{ name: "scratch", emptyDir: { sizeLimit: "1024Mi" } }],
      volumeMounts: [{ name: "scratch", mountPath: "/scratch", readOnly: false }],
    });
    expect((await deploymentOf("odd")).spec.template.spec.containers[0].resources.requests.cpu).toBe("1");
    expect(await cluster.writesOfAnotherSync(pool)).toEqual([]);
  });

  test("has a control plane and a CoderCleanup that cause no write at rest either", async () => {
    const plane = { kind: "CoderControlPlane", metadata: { namespace: TEAM, name: "coder" } };
    const cleanup = { kind: "CoderCleanup", metadata: { name: "cluster" } };
    expect(await cluster.writesOfAnotherSync(plane, cleanup)).toEqual([]);
  });

  test("cannot be given a ledger from a stale view", async () => {
    const { status: older } = await ready("fenced", { terminationGracePeriodSeconds: 0 });
    const renamed = await cluster.api.patch(provisioner(TEAM, "fenced"), {
      spec: { key: { name: "moved" } },
    });
    await cluster.until(renamed, "Ready");
    await cluster.untilQuiet();
    const { status: current } = (await cluster.api.reread(renamed))!;
    const write = (value: object) =>
      cluster.api.patch(renamed, [{ op: "replace", path: "/status", value }], "status");

    await expect(write(older)).rejects.toThrow("stale view");
    const rival = { ...older, fence: { ...older.fence, revision: current.fence.revision } };
    await expect(write(rival)).rejects.toThrow("stale view");
    await expect(write({})).rejects.toThrow("stale view");
    expect((await write(current)).status.provisionerKeyID).toBe(keysNamed("moved")[0]!.id);
  });

  test("keeps its key when it is scaled", async () => {
    const pool = await ready("scaled");
    const [key] = keysNamed("scaled");
    const changes = coder.changes.length;
    for (const replicas of [3, 0, 1]) {
      await kubectl("scale", `--replicas=${replicas}`, "coderprovisioner/scaled");
      await waitFor(`${replicas} pods`, async () => {
        const scale = JSON.parse(
          await kubectl("get", "coderprovisioner/scaled", "--subresource=scale", "-ojson"),
        );
        return scale.status.replicas === replicas;
      });
      await cluster.until(pool, "Ready");
      expect(podKeys("scaled")).toEqual(Array(replicas).fill(key!.secret));
    }
    expect(coder.changes.slice(changes)).toEqual([]);
  });

  test("gets a new key when its tags change, before the old one is deleted", async () => {
    const before = await ready("tagged", { tags: { zone: "a" }, terminationGracePeriodSeconds: 1 });
    const changes = coder.changes.length;
    const after = await cluster.until(
      await cluster.api.patch(before, { spec: { tags: { zone: "b" } } }),
      "Ready",
    );

    expect(after.status.provisionerKeyID).not.toBe(before.status.provisionerKeyID);
    await waitFor("the old key to go", () => keysNamed("tagged").length === 1);
    const own = coder.changes.slice(changes).filter(({ thing }: any) => thing.name.startsWith("tagged"));
    expect(own.map(({ action }) => action)).toEqual(["create", "delete"]);
    expect(keysNamed("tagged")).toMatchObject([{ id: after.status.provisionerKeyID, tags: { zone: "b" } }]);
    expect(podKeys("tagged")).toEqual([keysNamed("tagged")[0]!.secret]);
  });

  test("moves to a given key and back, and never deletes that key", async () => {
    const given = coder.person.createKey("theirs");
    await cluster.api.create(credential(TEAM, "given", { key: given.secret }, coder.url));
    const pool = await ready("guest", { autoscaling: { maxReplicas: 2 } });
    const setKey = async (key: object | null) =>
      cluster.until(await cluster.api.patch(pool, { spec: { key } }), "Ready");

    await setKey({ secretRef: { name: "given" } });
    await waitFor("its own key to go", () => keysNamed("guest").length === 0);
    expect(podKeys("guest")).toEqual([given.secret]);
    expect(await kubectl("get", "coderprovisioner/guest")).toMatch(/ORGANIZATION +KEY.*\n.* coder +theirs /);

    await setKey(null);
    expect(podKeys("guest")).toEqual([keysNamed("guest")[0]!.secret]);
    await setKey({ secretRef: { name: "given" } });
    await waitFor("its second key to go", () => keysNamed("guest").length === 0);
    await kubectl("delete", "--timeout=60s", "coderprovisioner/guest");
    expect(keysNamed("theirs")).toEqual([given]);
  });

  test.for(["background", "foreground"])(
    "leaves no key and no child when deleted in the %s",
    async (cascade) => {
      const pool = await ready(cascade, { rbac: { workspacePerms: true } });
      expect(keysNamed(cascade)).toHaveLength(1);

      await kubectl("delete", `--cascade=${cascade}`, "--timeout=60s", `coderprovisioner/${cascade}`);
      expect(keysNamed(cascade)).toEqual([]);
      await waitFor("its children to go", async () => (await childrenOf(pool)).length === 0);
    },
  );

  test("takes a key out of the last-applied annotation of a Secret that has lost its owner", async () => {
    const annotations = { [LAST_APPLIED]: JSON.stringify({ stringData: { key: "value" } }), kept: "yes" };
    const metadata = {
      namespace: TEAM,
      name: "ownerless",
      labels: { [AWAITS_SCRUB_LABEL]: "true" },
      annotations,
    };
    await cluster.api.create({ apiVersion: "v1", kind: "Secret", metadata, stringData: { key: "value" } });
    const scrubbed = await waitFor("the label to go", async () => {
      const secret = await cluster.api.get("Secret", TEAM, "ownerless");
      return !secret.metadata.labels && secret;
    });
    expect([scrubbed.metadata.annotations, secretValue(scrubbed, "key")]).toEqual([{ kept: "yes" }, "value"]);
  });

  test("keeps its key and its pods when deleted with --cascade=orphan", async () => {
    await ready("orphan", { terminationGracePeriodSeconds: 1 });
    const [key] = keysNamed("orphan");
    await kubectl("delete", "--cascade=orphan", "--timeout=60s", "coderprovisioner/orphan");
    await cluster.untilQuiet();
    expect([keysNamed("orphan"), podKeys("orphan")]).toEqual([[key], [key!.secret]]);
    expect((await cluster.api.get("CoderCleanup", undefined, "cluster"))!.status.records).toBe(0);
  });

  test("keeps its key while a replica and then Metacontroller are killed", async () => {
    await cluster.replicas[0]!.kill();
    const pool = await ready("survivor");
    await cluster.replicas[0]!.start();
    await cluster.replicas[1]!.kill();
    await cluster.metacontroller.restart();

    const scaled = await cluster.until(await cluster.api.patch(pool, { spec: { replicas: 2 } }), "Ready");
    await cluster.replicas[1]!.start();
    expect(scaled.status.provisionerKeyID).toBe(pool.status.provisionerKeyID);
    expect(keysNamed("survivor")).toMatchObject([{ id: pool.status.provisionerKeyID }]);
  });

  test("applies unchanged from the Go operator's sample", async ({ skip }) => {
    const sample = sampleFile("CoderProvisioner") ?? skip("../shared/samples is absent");
    await connect(cluster, "coder", coder, "codercontrolplane-sample");
    await cluster.kubectl("apply", "--filename", sample);
    await cluster.kubectl("wait", "--for=condition=Ready", "--timeout=60s", "--filename", sample);
    expect(keysNamed("coderprovisioner-sample")).toHaveLength(1);
  });

  test("needs no right that Metacontroller's least-privilege role lacks", () => {
    expect(cluster.writes()).toContainEqual(expect.objectContaining({ resource: "roles", code: 201 }));
    expect(cluster.forbidden()).toEqual([]);
  });
});
