// Manifests that once went wrong, on the real Coder.
import { chmodSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { sampleTest } from "../support/field.ts";
import { coderObject } from "../support/manifests.ts";
import {
  asOperator,
  createAll,
  createNamespace,
  createNamespaceWithDatabase,
  operatorToken,
  readyCondition,
} from "./support/real/objects.ts";
import { describeRealCluster, kubelet, machine } from "./support/real/suite.ts";
import { claimFolder } from "./support/real/volumes.ts";
import { cluster } from "./support/suite.ts";
import { waitFor } from "./support/wait.ts";

/** Applies a sample beside an empty database. The sample's last object is its control plane. */
async function apply(namespace: string, manifests) {
  const postgres = await createNamespaceWithDatabase(namespace);
  return { postgres, plane: (await createAll(namespace, manifests)).at(-1)! };
}

const edit = async (plane, spec) => cluster.until(await cluster.api.patch(plane, { spec }), "Ready");
const deploymentID = async (plane) => (await (await asOperator(plane))("GET", "/buildinfo")).deployment_id;

/** No pod crashed, and each had ended before the next one started. */
function expectOneAtATime(namespace: string, count: number) {
  const runs = kubelet.containers(namespace);
  expect(runs).toHaveLength(count);
  for (let at = 1; at < count; at++) expect(runs[at - 1]!.endedAt).toBeLessThanOrEqual(runs[at]!.startedAt);
}

describeRealCluster("A managed Coder from the field", () => {
  sampleTest("database-on-a-socket", "Coder uses the socket", async (sample) => {
    const { plane, postgres } = await apply("socket", sample());
    await cluster.until(plane, "Ready");
    // PostgreSQL gives a client on a socket the port -1.
    const ports =
      "SELECT DISTINCT client_port FROM pg_stat_activity WHERE datname = 'coder' AND pid <> pg_backend_pid()";
    expect(await postgres.query(ports)).toBe("-1");
  });

  sampleTest("password-sign-in-disabled", "no owner is made, and the advice works", async (sample) => {
    const { plane, postgres } = await apply("passwords", sample());
    const { message } = readyCondition(await cluster.until(plane, "Stalled", "PasswordAuthDisabled"));
    expect(message).toContain("CODER_DISABLE_PASSWORD_AUTH");
    expect(await postgres.query("SELECT count(*) FROM users WHERE NOT is_system")).toBe("0");
    expect(await cluster.api.list("Ingress", "passwords")).toEqual([]);

    await edit(plane, { extraEnv: null });
    await edit(plane, { extraEnv: plane.spec.extraEnv });
    const api = await asOperator(plane);
    expect(await api("GET", "/users/authmethods")).toMatchObject({ password: { enabled: false } });
    expect(await api("GET", "/users/me")).toMatchObject({ username: "coder-sync" });
  });

  sampleTest("redirect-to-access-url", "no pod starts, and the advice works", async (sample) => {
    const { plane } = await apply("redirect", sample());
    const { message } = readyCondition(await cluster.until(plane, "Stalled", "UnsupportedSetting"));
    expect([message, kubelet.containers("redirect")]).toEqual([
      expect.stringContaining("CODER_REDIRECT_TO_ACCESS_URL"),
      [],
    ]);

    await edit(plane, { extraEnv: plane.spec.extraEnv.filter(({ name }) => !name.includes("REDIRECT")) });
    expect(await cluster.api.list("Ingress", "redirect")).toHaveLength(1);
  });

  sampleTest("variable-added-before-its-use", "every pod gets the password", async (sample) => {
    const [secret, wanted] = sample();
    const literal = {
      name: "CODER_PG_CONNECTION_URL",
      value: `postgres://app:${secret.stringData.password}@db/coder`,
    };
    const { plane } = await apply("variables", [secret, { ...wanted, spec: { extraEnv: [literal] } }]);
    await cluster.until(plane, "Ready");

    await edit(plane, wanted.spec);
    const urls = kubelet.containers("variables").map(({ env }) => env.CODER_PG_CONNECTION_URL);
    expect(urls).toEqual([literal.value, literal.value]);
    expect(await cluster.api.list("ReplicaSet", "variables")).toHaveLength(2);
    expect(await cluster.writesOfAnotherSync(plane)).toEqual([]);
  });

  sampleTest(
    "built-in-database-on-a-claim",
    "the data survives a new image and a widened mode",
    async (sample) => {
      await createNamespace("mounted");
      const spec = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1Gi" } } };
      const disk = { apiVersion: "v1", kind: "PersistentVolumeClaim", metadata: { name: "data" }, spec };
      const [claim, plane] = await createAll("mounted", [disk, ...sample()]);
      await cluster.until(plane!, "Ready");
      const before = [await deploymentID(plane), await operatorToken(plane!)];

      // With this mode on the volume's root, the kubelet widens the mode of every file for the next pod.
      const folder = claimFolder(machine, claim!);
      chmodSync(folder, 0o770);
      await edit(plane, { image: "coder.test/coder:2" });
      expect([await deploymentID(plane), await operatorToken(plane!)]).toEqual(before);
      expect(statSync(join(folder, "coderv2/postgres/data")).mode & 0o777).toBe(0o700);
      expectOneAtATime("mounted", 2);
    },
  );

  test("the shortest manifest keeps its data and its owner after the control plane is deleted", async () => {
    await createNamespace("shortest");
    const create = async () => {
      const [plane] = await createAll("shortest", [coderObject("CoderControlPlane", "main", {})]);
      return cluster.until(plane!, "Ready");
    };
    const first = await create();
    const id = await deploymentID(first);
    const [claim] = await cluster.api.list("PersistentVolumeClaim", "shortest");
    expect(await cluster.writesOfAnotherSync(first)).toEqual([]);

    await cluster.api.delete(first);
    await cluster.untilGone(first, 120_000);
    await waitFor("its pod to go", async () => (await cluster.api.list("Pod", "shortest")).length === 0);
    expect((await cluster.api.reread(claim!))!.metadata).toEqual(claim!.metadata);

    const second = await create();
    expect(await deploymentID(second)).toBe(id);
    expect(await (await asOperator(second))("GET", "/users/me/keys/tokens")).toHaveLength(1);
    expectOneAtATime("shortest", 2);
    expect(cluster.forbidden()).toEqual([]);
  });

  test("called nothing outside the cluster", () => {
    // If it runs for long enough, Coder checks its health at the access URL that a sample gives it.
    const isItself = (target) => target.includes(".svc") || target === "coder.example.com:443";
    expect(machine.network.refused.filter((target) => !isItself(target))).toEqual([]);
  });
});
