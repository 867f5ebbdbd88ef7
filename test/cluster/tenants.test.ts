import { beforeAll, expect, test } from "vitest";
import type { RunningCoder } from "./support/cluster.ts";
import { coderObject, connect, keyValue, provisioner } from "./support/objects.ts";
import { cluster, describeCluster } from "./support/suite.ts";
import { waitFor } from "./support/wait.ts";

const TEAMS = ["payments", "search", "research"];
const SHARED = { name: "coder", namespace: "platform" };
let coder: RunningCoder;

const entryOf = (team) => ({ namespaces: [team], tags: { team: [team] } });
const patchPlane = (spec) =>
  cluster.kubectl(
    "-n",
    "platform",
    "patch",
    "codercontrolplane",
    "coder",
    "--type=merge",
    "-p",
    JSON.stringify({ spec }),
  );
const teamsWithKeys = () => coder.keys.map(({ tags }) => tags.team).sort();

describeCluster("A shared control plane", {}, () => {
  beforeAll(async () => {
    coder = await cluster.startCoder();
    await connect(cluster, "platform", coder);
    await patchPlane({ tenants: TEAMS.map(entryOf) });
    for (const team of TEAMS) await cluster.kubectl("create", "namespace", team);
  });

  test("gives three teams pools, and no object in their namespaces holds its token", async () => {
    for (const team of TEAMS) {
      const spec = { controlPlaneRef: SHARED, tags: { team }, terminationGracePeriodSeconds: 1 };
      const pool = await cluster.until(
        await cluster.api.create(provisioner(team, "builders", spec)),
        "Ready",
      );
      const value = await keyValue(cluster, pool);
      expect(coder.keys.find(({ secret }) => secret === value)?.tags).toEqual({ team });

      const kinds = await cluster.kubectl("api-resources", "--namespaced", "--verbs=list", "-o", "name");
      const everything = await cluster.kubectl(
        "-n",
        team,
        "get",
        kinds.trim().split("\n").join(","),
        "-o",
        "json",
      );
      expect(everything).toContain(Buffer.from(value!).toString("base64"));
      for (const form of [coder.token, Buffer.from(coder.token).toString("base64")])
        expect(everything.includes(form)).toBe(false);
    }
    expect(teamsWithKeys()).toEqual([...TEAMS].sort());
  });

  test("refuses a mistyped kind, and any later change of a reference's namespace", async () => {
    await expect(
      patchPlane({ tenants: [{ namespaces: ["a"], kinds: ["CoderProvisoner"] }] }),
    ).rejects.toThrow(/Unsupported value/);
    await cluster.api.create(coderObject("CoderWorkspaceProxy", "search", "eu", { controlPlaneRef: SHARED }));
    const edit = (object, controlPlaneRef) =>
      cluster.kubectl(
        "-n",
        "search",
        "patch",
        object,
        "--type=merge",
        "-p",
        JSON.stringify({ spec: { controlPlaneRef } }),
      );
    for (const object of ["coderprovisioner/builders", "coderworkspaceproxy/eu"])
      for (const namespace of ["other", null])
        await expect(edit(object, { namespace })).rejects.toThrow(/cannot be set, changed or removed/);
    await expect(edit("coderworkspaceproxy/eu", null)).rejects.toThrow(/cannot be set, changed or removed/);
    await edit("coderworkspaceproxy/eu", { name: "another" });
  });

  test("keeps a team from writing status, whatever its own roles allow", async () => {
    const inTeam = (...args) => cluster.kubectl("-n", "payments", ...args);
    await inTeam("create", "rolebinding", "everything", "--clusterrole=cluster-admin", "--user=team");
    await cluster.api.create(provisioner("payments", "own"));
    const forge = (name) =>
      inTeam(
        "--as=team",
        "patch",
        "coderprovisioner",
        name,
        "--subresource=status",
        "--type=merge",
        "-p",
        '{"status":{"phase":"x"}}',
      );
    await waitFor("the role to apply", () => forge("own"));
    await expect(forge("builders")).rejects.toThrow(/only Metacontroller may write the status/);
  });

  test("revokes the key of a team whose admission is withdrawn", async () => {
    await patchPlane({ tenants: ["payments", "research"].map(entryOf) });
    await waitFor("the key to go", () => !teamsWithKeys().includes("search"), { timeoutMs: 180_000 });
    expect(teamsWithKeys()).toEqual(["payments", "research"]);
  });

  test("revokes the key of a team whose namespace is deleted", async () => {
    await cluster.kubectl("delete", "namespace", "research", "--wait=false");
    await waitFor("the key to go", () => !teamsWithKeys().includes("research"), { timeoutMs: 180_000 });
    expect(teamsWithKeys()).toEqual(["payments"]);
  });
});
