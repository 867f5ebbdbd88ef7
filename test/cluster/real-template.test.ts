import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { findCondition } from "../../src/kube/conditions.ts";
import { coderObject, credential, NAMESPACE, plainSecret } from "../support/manifests.ts";
import { asOperator, createNamespaceWithDatabase, readyCondition } from "./support/real/objects.ts";
import { describeRealCluster, machine } from "./support/real/suite.ts";
import { cluster } from "./support/suite.ts";
import { waitFor } from "./support/wait.ts";

const PATIENT = { timeoutMs: 300_000, everyMs: 250 };
const PASSWORD = "a-password-for-the-registry";
const plane = coderObject("CoderControlPlane", "main", {
  database: { connectionSecretRef: { name: "db", key: "uri" } },
});
const dev = coderObject("CoderTemplate", "dev", {});

/** Waits until the object says this of its present spec, and resolves to it. */
function until(object, state: string) {
  const says = async () => {
    const live: any = await cluster.api.reread(object);
    const { type, reason, message, observedGeneration } = live.status.conditions.find(
      ({ status }) => status === "True",
    );
    if (`${type}: ${reason}` === state && observedGeneration === live.metadata.generation) return live;
    throw new Error(`it is ${type}: ${reason}. ${message}`);
  };
  return waitFor(`${object.metadata.name} to be ${state}`, says, PATIENT);
}

/** The shipped example with a managed control plane added, as a folder in a user's repository. */
function repository() {
  const folder = cluster.sandbox.path("repository");
  cpSync("manifests/examples/template-from-files", folder, { recursive: true });
  const read = (file) => readFileSync(join(folder, file), "utf8");
  const write = (file, text) => writeFileSync(join(folder, file), text);
  function edit(file, change) {
    const manifest = parse(read(file));
    change(manifest);
    write(file, stringify(manifest));
  }
  const database = plainSecret("db", { uri: "postgres://app:placeholder@db/coder" });
  write("plane.yaml", [database, plane].map((each) => stringify(each)).join("---\n"));
  edit("kustomization.yaml", ({ resources }) => resources.push("plane.yaml"));
  const example = read("source/main.tf");
  /** `terraform` is added to the example's, and `fields` are set in its spec. */
  return async function apply(state: string, terraform = "", fields = {}) {
    write("source/main.tf", `${terraform}\n${example}`);
    edit("template.yaml", ({ spec }) => Object.assign(spec, fields));
    await cluster.kubectl("apply", "-k", folder);
    return until(dev, state);
  };
}

/** Builds a workspace from the active version, and resolves to its Terraform state. */
async function build(api, template_id: string, name: string): Promise<string> {
  const { latest_build } = await api("POST", "/users/me/workspaces", { template_id, name });
  const path = `/workspacebuilds/${latest_build.id}`;
  await waitFor(
    `workspace ${name} to be built`,
    async () => (await api("GET", path)).job.completed_at,
    PATIENT,
  );
  expect((await api("GET", path)).job).toMatchObject({ status: "succeeded" });
  return JSON.stringify(await api("GET", `${path}/state`));
}

/** Kills every replica whenever the object's status has moved, until it is ready. Resolves to how often. */
async function killAtEachStep(object): Promise<number> {
  for (let kills = 0, seen; ; kills++) {
    const hasMoved = async () => {
      const live: any = await cluster.api.reread(object);
      return live.status?.fence?.revision !== seen && live;
    };
    const live = await waitFor("another step", hasMoved, { ...PATIENT, everyMs: 10 });
    if (findCondition(live, "Ready")?.status === "True") return kills;
    seen = live.status.fence.revision;
    await Promise.all(cluster.replicas.map((replica) => replica.kill()));
    await Promise.all(cluster.replicas.map((replica) => replica.start()));
  }
}

describeRealCluster("A template", () => {
  test(
    "goes from one kubectl apply -k through edits, failures and a pin",
    { timeout: 1_800_000 },
    async () => {
      await createNamespaceWithDatabase(NAMESPACE);
      const apply = repository();
      const { templateID, activeVersion: first } = (await apply("Ready: Applied")).status;
      const api = await asOperator(plane);
      const inCoder = () => api("GET", `/templates/${templateID}`);
      const activeID = async () => (await inCoder()).active_version_id;
      expect(await inCoder()).toMatchObject({
        name: "dev",
        display_name: "Development",
        default_ttl_ms: 28_800_000,
      });
      expect(await build(api, templateID, "first")).toContain("big in a, b");

      // An edit, with a list and a Secret's value.
      const { url } = (await cluster.api.reread(plane))!.status;
      await cluster.api.create(credential("registry", { password: PASSWORD }, url));
      const edited = `variable "password" {\n  default   = "the-default-password"\n  sensitive = true\n}
      resource "terraform_data" "login" { input = var.password }`;
      const variables = [
        { name: "size", value: "big" },
        { name: "zones", value: '["c"]' },
        { name: "password", secretKeyRef: { name: "registry", key: "password" } },
      ];
      const second = (await apply("Ready: Applied", edited, { variables })).status.activeVersion;
      expect([await activeID(), second.id === first.id]).toEqual([second.id, false]);
      expect(await build(api, templateID, "second")).toMatch(new RegExp(`(?=.*big in c)(?=.*${PASSWORD})`));

      // Broken edits: one that Terraform's plan finds, and one that Coder cannot parse.
      const failed = await apply("Stalled: ImportFailed", `${edited}\noutput "x" { value = undeclared.x }`);
      expect(readyCondition(failed).message).toContain(
        '"Reference to undeclared resource" in main.tf, line 6',
      );
      const unparsed = await apply("Stalled: ImportFailed", `${edited}\nx = = 1`);
      expect(readyCondition(unparsed).message).toContain('"Invalid expression" in main.tf, line 6');
      expect(await activeID()).toBe(second.id);

      await apply("Ready: Applied", edited, { variables: [] });
      expect(await build(api, templateID, "third")).toMatch(/(?=.*small in a, b)(?=.*the-default-password)/);

      await apply("Ready: Applied", edited, { activeVersion: first.name });
      expect(await activeID()).toBe(first.id);

      // A person promotes another version.
      await api("PATCH", `/templates/${templateID}/versions`, { id: second.id });
      const putBack = await apply("Ready: Applied", edited, { name: "renamed" });
      expect(putBack.status.overriddenVersion.name).toBe(second.name);
      expect(await inCoder()).toMatchObject({
        name: "renamed",
        active_version_id: first.id,
        default_ttl_ms: 28_800_000,
      });
      expect(await cluster.writesOfAnotherSync(dev)).toEqual([]);

      // An edit under the pin is imported, and becomes active without the pin although a person has archived it.
      const staged = `${edited}\n# staged`;
      const { latestVersion } = (await apply("Ready: Applied", staged)).status;
      await api("POST", `/templateversions/${latestVersion.id}/archive`);
      await apply("Ready: Applied", staged, { activeVersion: "" });
      expect(await activeID()).toBe(latestVersion.id);

      await apply("Reconciling: NoMatchingProvisioner", edited, { provisionerTags: { team: "nobody" } });
      await apply("Stalled: SettingsIgnored", edited, { provisionerTags: {}, requireActiveVersion: true });

      const killed = await cluster.api.create(
        coderObject("CoderTemplate", "killed", {
          controlPlaneRef: { name: "main" },
          source: { files: { "main.tf": 'resource "terraform_data" "it" {}' } },
          deletionPolicy: "Delete",
        }),
      );
      expect(await killAtEachStep(killed)).toBeGreaterThan(2);
      const names = async () => (await api("GET", "/templates")).map(({ name }) => name).sort();
      expect(await names()).toEqual(["killed", "renamed"]);

      // Only the template without workspaces can be deleted.
      await apply("Ready: Applied", edited, { requireActiveVersion: false, deletionPolicy: "Delete" });
      await Promise.all([dev, killed].map((each) => cluster.api.delete(each)));
      await cluster.untilGone(killed, PATIENT.timeoutMs);
      expect(readyCondition(await until(dev, "Reconciling: DeletePending")).message).toContain(
        "still has workspaces",
      );
      expect(await names()).toEqual(["renamed"]);
      const { workspaces } = await api("GET", "/workspaces");
      expect(workspaces.map(({ latest_build }) => latest_build.status)).toEqual([
        "running",
        "running",
        "running",
      ]);

      expect([
        cluster.forbidden(),
        machine.network.refused.filter((target) => !target.includes(".svc")),
      ]).toEqual([[], []]);
    },
  );
});
