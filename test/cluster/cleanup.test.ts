import { expect, test } from "vitest";
import { IS_REAL } from "./support/metacontroller.ts";
import { connect, provisioner } from "./support/objects.ts";
import { metric } from "./support/replicas.ts";
import { cluster, describeCluster } from "./support/suite.ts";
import { waitFor } from "./support/wait.ts";

const CLEANUP = { kind: "CoderCleanup", metadata: { name: "cluster" } };
const BULK = Array.from({ length: 25 }, (_, index) => `bulk-${index}`);

/** Together they are more than a replica accepts in one request. */
async function createBulkySecrets(namespace: string, labels = {}) {
  const stringData = { token: "x".repeat(1024 * 1024 - 100) };
  for (const name of BULK)
    await cluster.api.create({
      apiVersion: "v1",
      kind: "Secret",
      metadata: { namespace, name, labels },
      stringData,
    });
}

/** Metacontroller reports either the 413 or, if it was still sending, the connection that the replica then closed. */
async function untilRefusedAsTooLarge(namespace: string) {
  // Its log is read, since Kubernetes drops the events of an object that has had many.
  const refusal = IS_REAL
    ? new RegExp(`failed to sync CoderProvisioner '${namespace}/pool'.*(BODY_LIMIT_BYTES|write tcp)`)
    : new RegExp(`CoderProvisioner ${namespace} pool Sync error.*(BODY_LIMIT_BYTES|ECONNRESET|EPIPE)`);
  await waitFor(`a refusal in ${namespace}`, async () => refusal.test(cluster.metacontroller.log()));
  const refused = cluster.replicas.map((each) =>
    metric(each, "coder_sync_rejected_requests_total", { code: "413" }),
  );
  expect(Math.max(...(await Promise.all(refused)))).toBeGreaterThan(0);
}

describeCluster("Cleanup", {}, () => {
  test.concurrent(
    "lets a pool go while its Coder is down and another namespace's requests are too large",
    async () => {
      const [theirs, coder] = [await cluster.startCoder(), await cluster.startCoder()];
      await Promise.all([connect(cluster, "noisy", theirs), connect(cluster, "quiet", coder)]);
      const [, pool] = await Promise.all(
        ["noisy", "quiet"].map(async (namespace) =>
          cluster.until(
            await cluster.api.create(provisioner(namespace, "pool", { terminationGracePeriodSeconds: 1 })),
            "Ready",
          ),
        ),
      );
      await createBulkySecrets("noisy", { "coder.com/operator-token": "true" });
      await untilRefusedAsTooLarge("noisy");

      coder.inject({}, { type: "down" });
      await cluster.api.delete(pool);
      await cluster.untilGone(pool, 180_000);
      const { status } = await cluster.until(CLEANUP, "Reconciling", "Sweeping");
      const left = { namespace: "quiet", records: [expect.objectContaining({ id: coder.keys[0].id })] };
      expect(status.leftovers).toContainEqual(expect.objectContaining(left));

      await cluster.kubectl(
        "annotate",
        "codercleanup",
        "cluster",
        `coder.com/forget-records=${coder.keys[0].id}`,
      );
      await cluster.until(
        { kind: "CoderCleanup", metadata: { name: "namespace.quiet" } },
        "Ready",
        "NothingLeft",
      );
      expect(coder.keys).toHaveLength(1);
    },
  );

  test.concurrent("revokes the keys of tenants that try to keep them", async () => {
    const coder = await cluster.startCoder();
    const entryOf = (team) => ({ namespaces: [team], tags: { team: [team] } });
    const teams = ["oversized", "stripped", "vanished"];
    const plane = await connect(cluster, "platform", coder);
    await cluster.api.patch(plane, { spec: { tenants: teams.map(entryOf), tenantRevocationLimit: "20s" } });
    const [oversized, stripped] = await Promise.all(
      teams.map(async (team) => {
        await cluster.kubectl("create", "namespace", team);
        const controlPlaneRef = { name: "coder", namespace: "platform" };
        const spec = { controlPlaneRef, tags: { team }, deletionPolicy: "Retain" };
        return cluster.until(await cluster.api.create(provisioner(team, "pool", spec)), "Ready");
      }),
    );
    const attached = async () =>
      ((await cluster.api.reread(plane))!.status.tenants ?? []).map(({ namespace }) => namespace);
    await waitFor("every tenant in status", async () => `${await attached()}` === `${teams}`);

    await createBulkySecrets("oversized");
    const extraEnv = BULK.map((name, index) => ({
      name: `BULK_${index}`,
      valueFrom: { secretKeyRef: { name, key: "token" } },
    }));
    await cluster.api.patch(oversized, { spec: { extraEnv } });
    await untilRefusedAsTooLarge("oversized");
    await cluster.api.patch(plane, { spec: { tenants: teams.slice(1).map(entryOf) } });
    await cluster.api.delete(stripped);
    await cluster.api.patch(stripped, { metadata: { finalizers: null, labels: null } });
    await cluster.kubectl("delete", "namespace", "vanished", "--wait=false");

    await waitFor("every key to be revoked", async () => coder.keys.length === 0, { timeoutMs: 120_000 });
    await waitFor("no tenant in status", async () => (await attached()).length === 0);
    const isForgotten = async () => !(await cluster.api.get("CoderCleanup", undefined, "namespace.vanished"));
    await waitFor("the CoderCleanup of a deleted namespace to go", isForgotten, { timeoutMs: 180_000 });
  });

  test("needs no right that Metacontroller's least-privilege role lacks", () => {
    expect(cluster.writes()).toContainEqual(expect.objectContaining({ resource: "codercleanuptasks" }));
    // A namespace that is being deleted refuses every create, whatever the role.
    expect(cluster.forbidden().filter(({ namespace }) => namespace !== "vanished")).toEqual([]);
  });
});
