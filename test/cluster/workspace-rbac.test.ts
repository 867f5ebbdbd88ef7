import { beforeAll, expect, test } from "vitest";
import type { KubeObject } from "../stand-in/index.ts";
import { connect, provisioner } from "./support/objects.ts";
import { cluster, describeCluster } from "./support/suite.ts";
import { waitFor } from "./support/wait.ts";

const TEAM = "team";
const OPT_IN = "coder.com/workspaces-from";

const createNamespace = (name: string, labels = {}) =>
  cluster.api.create({ apiVersion: "v1", kind: "Namespace", metadata: { name, labels } });
const admit = (namespace: KubeObject, from: string | null) =>
  cluster.api.patch(namespace, { metadata: { labels: { [OPT_IN]: from } } });
/** A pool that lists the namespace of its own name. */
const createPool = (name: string) =>
  cluster.api.create(provisioner(TEAM, name, { replicas: 0, rbac: { workspaceNamespaces: [name] } }));
const untilGranted = (pool: KubeObject) => cluster.until(pool, "WorkspaceNamespacesReady");

const untilReason = (pool: KubeObject, reason: string) =>
  waitFor(reason, async () =>
    (await cluster.api.reread(pool))?.status.conditions?.some((each) => each.reason === reason),
  );

const untilNoRights = (namespace: string) =>
  waitFor(`the rights in ${namespace} to go`, async () => {
    const lists = await Promise.all(["Role", "RoleBinding"].map((kind) => cluster.api.list(kind, namespace)));
    return lists.flat().length === 0;
  });

/** What the API server says of that pool's account, in its namespace. */
async function may(name: string, verb: string, resource: string): Promise<boolean> {
  const user = `system:serviceaccount:${TEAM}:${name}-provisioner`;
  const review = { spec: { user, resourceAttributes: { namespace: name, verb, resource } } };
  const path = "/apis/authorization.k8s.io/v1/subjectaccessreviews";
  return (await cluster.api.store.request("POST", path, review)).status.allowed;
}

describeCluster("Rights in a workspace namespace", {}, () => {
  beforeAll(async () => void (await connect(cluster, TEAM, await cluster.startCoder())));

  test("come when it is labelled later, and go when the label changes or goes", async () => {
    const namespace = await createNamespace("later");
    const pool = await createPool("later");
    await untilReason(pool, "NamespaceNotOptedIn");
    expect(await may("later", "create", "pods")).toBe(false);

    for (const next of ["elsewhere", null]) {
      await admit(namespace, TEAM);
      await untilGranted(pool);
      await waitFor("the right to create pods", () => may("later", "create", "pods"));
      expect(await may("later", "get", "secrets")).toBe(false);
      await admit(namespace, next);
      await untilNoRights("later");
      await untilReason(pool, "NamespaceNotOptedIn");
    }
  });

  test("go with the list, and with their owner", async () => {
    await createNamespace("brief", { [OPT_IN]: TEAM });
    const pool = await untilGranted(await createPool("brief"));
    await cluster.api.patch(pool, { spec: { rbac: null } });
    await untilNoRights("brief");

    await untilGranted(await cluster.api.patch(pool, { spec: pool.spec }));
    await cluster.api.delete(pool);
    await untilNoRights("brief");
  });

  test("never bind someone else's Role of the same name", async () => {
    const namespace = await createNamespace("taken");
    const pool = await cluster.until(await createPool("taken"), "Ready");
    const theirs = await cluster.api.create({
      apiVersion: "rbac.authorization.k8s.io/v1",
      kind: "Role",
      metadata: { namespace: "taken", name: pool.status.workspaceAccess.roleName },
      rules: [{ apiGroups: [""], resources: ["pods"], verbs: ["get"] }],
    });
    await admit(namespace, TEAM);
    await untilReason(pool, "RightsPending");
    await cluster.untilQuiet();
    expect(await cluster.api.reread(theirs)).toEqual(theirs);
    expect(await cluster.api.list("RoleBinding", "taken")).toEqual([]);
    await cluster.api.delete(namespace);
  });

  test("cost namespaces that nobody lists no call when an owner changes", async () => {
    await Promise.all(Array.from({ length: 20 }, (_, index) => createNamespace(`idle-${index}`)));
    const pool = await cluster.until(await cluster.api.create(provisioner(TEAM, "plain")), "Ready");
    await cluster.untilQuiet();
    const calls = () => cluster.hookCalls({ kind: "coder-workspace-rbac" });
    const before = await calls();
    expect(before).toBeGreaterThanOrEqual(20);
    await cluster.until(await cluster.api.patch(pool, { spec: { replicas: 2 } }), "Ready");
    expect((await calls()) - before).toBeLessThan(20);
  });

  test("never hold up its deletion, even while Metacontroller is down", async () => {
    const namespace = await createNamespace("doomed", { [OPT_IN]: TEAM });
    await untilGranted(await createPool("doomed"));
    await cluster.metacontroller.kill();
    await cluster.api.delete(namespace);
    await cluster.untilGone(namespace);
    expect(cluster.forbidden()).toEqual([]);
  });
});
