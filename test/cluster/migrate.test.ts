import { beforeAll, describe, expect, test } from "vitest";
import { findCondition } from "../../src/kube/conditions.ts";
import { IN_CLUSTER_NAMES, managedCoder, migrate, thingsIn } from "../migrate/command.ts";
import { deploymentBody, GoOperator, NONCE, OPERATOR_NAMESPACE } from "../migrate/go-operator.ts";
import type { KubeObject } from "../stand-in/index.ts";
import { coderObject, connect, credential, keyValue } from "./support/objects.ts";
import { cluster, describeCluster } from "./support/suite.ts";
import { waitFor } from "./support/wait.ts";

const CLEANUP = { kind: "CoderCleanup", metadata: { name: "cluster" } };
const OPERATOR = { kind: "Deployment", metadata: { name: "coder-k8s", namespace: OPERATOR_NAMESPACE } };
const CHILD_KINDS = ["Secret", "ServiceAccount", "Role", "RoleBinding", "Service", "Ingress", "Deployment"];
const byUID = (uid: string) => `coder-k8s:${uid}`;

const makeNamespace = (name: string, labels = {}) =>
  cluster.api.create({ apiVersion: "v1", kind: "Namespace", metadata: { name, labels } });
const statusOf = async (object: KubeObject) => (await cluster.api.reread(object))!.status;
const listAll = async (kinds: string[], namespace?: string) =>
  (await Promise.all(kinds.map((kind) => cluster.api.list(kind, namespace)))).flat();
const childrenIn = async (namespace: string) =>
  (await listAll(CHILD_KINDS, namespace)).filter(
    ({ metadata }) => metadata.labels?.["app.kubernetes.io/managed-by"] === "coder-k8s",
  );
const records = () =>
  cluster.api.list("ConfigMap", OPERATOR_NAMESPACE).then((all) => all.filter(({ data }) => data.nonce));

/** A managed control plane with dependents of every kind, some of them in mid-create, in mid-delete or gone. */
async function estate(namespace: string) {
  const { coder, port } = await managedCoder(cluster, namespace);
  const go = new GoOperator(cluster.api, coder, namespace);
  const workspaces = `${namespace}-workspaces`;
  await makeNamespace(namespace);
  await makeNamespace(workspaces, { "coder.com/workspaces-from": namespace });
  const plane = await go.controlPlane(port, workspaces);
  const pools = [
    await go.provisioner("bound", { controlPlaneUID: plane.metadata.uid }),
    await go.provisioner("unbound"),
  ];
  const settled = [
    ...pools,
    await go.proxy("europe"),
    await go.provider("models"),
    await go.mcpServer("tickets"),
  ];
  const underWay = [
    await go.provider("random", { nonce: () => NONCE }),
    await go.provider("older", { nonce: byUID }),
  ];
  const doomed = [await go.provisioner("doomed"), await go.provider("doomed")];
  for (const { object } of doomed) await cluster.api.delete(object);
  const unwanted = [...doomed.map(({ thing }) => thing), ...(await go.orphans())];
  const children = [...(await childrenIn(namespace)), ...(await childrenIn(workspaces))].filter(
    ({ metadata }) => !metadata.name.includes("doomed"),
  );
  return { coder, plane, workspaces, pools, settled, underWay, doomed, unwanted, children };
}

/** The Go operator's dependents, under a control plane that coder-sync has synced already. */
async function beside(namespace: string) {
  const coder = await cluster.startCoder();
  return {
    coder,
    plane: await connect(cluster, namespace, coder),
    go: new GoOperator(cluster.api, coder, namespace),
  };
}

async function oddities() {
  const [odd, moving, hanging] = await Promise.all([beside("odd"), beside("moving"), beside("hanging")]);
  const target = await cluster.startCoder();
  await connect(cluster, "moving", target, "other");
  await cluster.metacontroller.kill();
  const found = {
    odd,
    moving: { ...moving, target, pool: await moving.go.provisioner("pool") },
    hanging: { ...hanging, provider: await hanging.go.provider("models", { record: false }) },
    keyless: await odd.go.provisioner("keyless"),
    unanswered: await odd.go.provisioner("unanswered"),
    reselected: await odd.go.provisioner("reselected", {}, { generation: "old" }),
    imitated: await odd.go.provider("imitated", { nonce: byUID, marker: false }),
    unsent: await odd.go.provider("unsent", { nonce: byUID }),
  };
  odd.coder.person.deleteKey(found.keyless.thing);
  odd.coder.person.deleteProvider(found.unsent.thing);
  return found;
}

let estates: Record<string, Awaited<ReturnType<typeof estate>>>;
let cases: Awaited<ReturnType<typeof oddities>>;
/** Every pod template that each Deployment has had, by its UID. */
const templates = new Map<string, Set<string>>();
let outage: { remove(): void };

describeCluster("A take-over from the Go operator", { env: IN_CLUSTER_NAMES }, () => {
  beforeAll(async () => {
    await makeNamespace(OPERATOR_NAMESPACE);
    await cluster.api.store.watch(
      await cluster.api.resource("Deployment"),
      ({ object: { metadata, spec } }) =>
        templates.set(metadata.uid, new Set(templates.get(metadata.uid)).add(JSON.stringify(spec.template))),
    );
    cases = await oddities();
    estates = { before: await estate("before"), after: await estate("after") };
    const container = { name: "manager", image: "ghcr.io/coder/coder-k8s:v0.1.5" };
    await cluster.api.create({
      ...OPERATOR,
      ...deploymentBody({ app: "coder-k8s" }, container, { terminationGracePeriodSeconds: 0 }),
    });
  });

  test("changes nothing while that operator runs, or without --apply, and prints no secret", async () => {
    const versions = async () =>
      (
        await listAll(
          ["CoderProvisioner", "CoderAIProvider", "CoderControlPlane", "ConfigMap", "Secret"],
          "before",
        )
      )
        .concat(await records())
        .map(({ metadata }) => metadata.resourceVersion);
    const earlier = await versions();
    await expect(migrate(cluster, "--apply")).rejects.toThrow("scale deployment coder-k8s --replicas=0");
    await cluster.api.patch(OPERATOR, { spec: { replicas: 0 } });
    await waitFor("its pod to stop", async () => !(await statusOf(OPERATOR)).replicas);

    const plan = await migrate(cluster);
    expect(plan).toContain("Secret before/bound-provisioner-key: label as a child of CoderProvisioner bound");
    expect(plan).toContain("Nothing was changed.");
    for (const secret of [NONCE.slice(10), ...estates.before!.coder.secrets]) {
      expect(plan).not.toContain(secret);
      expect(plan).not.toContain(btoa(secret));
    }
    expect(await versions()).toEqual(earlier);
  });

  test("is complete after one run for a namespace, and leaves the others alone", async () => {
    await Promise.all(
      ["before", "odd", "moving", "hanging"].map((name) => migrate(cluster, "--apply", "--namespace", name)),
    );
    expect(await migrate(cluster, "--apply", "--namespace=before")).toContain("Nothing to change.");
    const finalizers = async (name: string) =>
      (await cluster.api.reread(estates[name]!.plane))!.metadata.finalizers;
    expect(await finalizers("before")).toEqual(["metacontroller.io/compositecontroller-codercontrolplanes"]);
    expect(await finalizers("after")).toEqual(["coder.com/workspace-rbac-cleanup"]);
    expect(new Set((await records()).map(({ data }) => data.namespace))).toEqual(new Set(["after"]));
  });

  test("rotates nothing if the controllers come first and release the children", async () => {
    const { odd, moving, hanging } = cases;
    outage = odd.coder.inject({ path: "/provisionerkeys" }, { type: "foreign-404" });
    moving.coder.inject({ method: "DELETE" }, { type: "fail" });
    await cluster.api.patch(moving.pool.object, { spec: { controlPlaneRef: { name: "other" } } });
    hanging.coder.inject({}, { type: "hang" });
    await cluster.api.delete(hanging.provider.object);
    await cluster.metacontroller.start();

    const { coder, pools, underWay } = estates.after!;
    for (const { object } of pools) await cluster.until(object, "Stalled", "KeySecretNotOwned");
    await waitFor("a ledger", async () => (await statusOf(underWay[0]!.object)).attempts);
    expect(
      (await cluster.api.get("Secret", "after", "bound-provisioner-key"))!.metadata.ownerReferences ?? [],
    ).toEqual([]);
    expect((await statusOf(pools[0]!.object)).pendingKeys).toBeUndefined();
    expect(coder.changes.filter(({ by }) => by === "client")).toEqual([]);

    await migrate(cluster, "--apply");
    expect(await records()).toEqual([]);
  });

  describe.each(["before", "after"])("that ran %s the controllers started", (name) => {
    test("keeps every key, token and thing in Coder, and every child", async () => {
      const { coder, plane, pools, settled, underWay, unwanted, children } = estates[name]!;
      for (const { object } of [{ object: plane }, ...settled, ...underWay])
        await cluster.until(object, "Ready");
      const allowed = new Set([
        ...underWay.map(({ thing }) => `update ${thing.id}`),
        ...unwanted.map(({ id }) => `delete ${id}`),
      ]);
      const sent = coder.changes.filter(({ by }) => by === "client");
      expect(sent.filter(({ action, id }) => !allowed.has(`${action} ${id}`))).toEqual([]);
      for (const { thing } of underWay)
        expect(thing).toMatchObject({
          enabled: true,
          display_name: expect.not.stringContaining("coder-k8s:"),
        });

      for (const { object, thing } of pools) {
        const live = (await cluster.api.reread(object))!;
        expect(live.status).toMatchObject({
          provisionerKeyID: thing.id,
          controlPlaneUID: plane.metadata.uid,
        });
        expect(await keyValue(cluster, live)).toBe(thing.secret);
        const pods = cluster.pods
          .list(name, `provisioner-${thing.name}`)
          .filter(({ phase }) => phase === "running");
        expect(pods.map(({ env }) => env)).toEqual([
          { CODER_URL: coder.url, CODER_PROVISIONER_DAEMON_KEY: thing.secret },
        ]);
      }
      for (const child of children)
        expect((await cluster.api.reread(child))?.metadata.uid).toBe(child.metadata.uid);
    });

    test("restarts the pods of each Deployment once", () => {
      const deployments = estates[name]!.children.filter(({ kind }) => kind === "Deployment");
      expect(deployments.map(({ metadata }) => templates.get(metadata.uid)!.size)).toEqual([2, 2, 2, 2]);
    });

    test("gives the Roles in another namespace to that namespace, without making them again", async () => {
      const { workspaces, children } = estates[name]!;
      await migrate(cluster, "--apply", "--namespace", name);
      const earlier = children.filter(({ metadata }) => metadata.namespace === workspaces);
      await waitFor(
        "the Role to get today's rules",
        async () => (await cluster.api.reread(earlier[0]!))!.rules.length === 2,
      );
      expect(
        (await childrenIn(workspaces)).map(({ metadata }) => [
          metadata.uid,
          metadata.ownerReferences[0].kind,
        ]),
      ).toEqual(earlier.map(({ metadata }) => [metadata.uid, "Namespace"]));
    });
  });

  test("binds a key without a control plane UID only on Coder's own word, and replaces one that is gone", async () => {
    const { odd, unanswered, keyless } = cases;
    expect(await statusOf(unanswered.object)).toMatchObject({
      provisionerKeyID: unanswered.thing.id,
      conditions: expect.anything(),
    });
    expect((await statusOf(unanswered.object)).controlPlaneUID).toBeUndefined();
    expect(odd.coder.keys.map(({ name }) => name)).toEqual(["unanswered", "reselected"]);
    outage.remove();

    const bound = await cluster.until(unanswered.object, "Ready");
    expect(bound.status).toMatchObject({
      provisionerKeyID: unanswered.thing.id,
      controlPlaneUID: odd.plane.metadata.uid,
    });
    const renewed = await cluster.until(keyless.object, "Ready");
    expect(odd.coder.keys.filter(({ name }) => name.startsWith("keyless-"))).toMatchObject([
      { id: renewed.status.provisionerKeyID },
    ]);
  });

  test("makes a Deployment with another selector again, on the same key", async () => {
    const { object, thing } = cases.reselected;
    expect((await cluster.until(object, "Ready")).status.provisionerKeyID).toBe(thing.id);
    const { spec } = (await cluster.api.get("Deployment", "odd", "provisioner-reselected"))!;
    expect(spec.selector.matchLabels).not.toHaveProperty("generation");
  });

  test("takes the older nonce only from a create that was under way, and creates under a mark", async () => {
    const { odd, imitated, unsent } = cases;
    await cluster.until(imitated.object, "Stalled", "NameConflict");
    expect(odd.coder.changes.filter(({ by, id }) => by === "client" && id === imitated.thing.id)).toEqual([]);
    await cluster.until(unsent.object, "Ready");
    const creates = odd.coder.requests.filter(
      ({ method, path }) => method === "POST" && path === "/ai/providers",
    );
    expect(creates.map(({ body }) => JSON.parse(body!).display_name)).toEqual([
      expect.stringMatching(/^coder-k8s:[a-z2-7]{20}$/),
    ]);
  });

  test("still tries the delete of an ID without a deployment ID while Coder hangs, and hands it over", async () => {
    const { coder, provider } = cases.hanging;
    await waitFor("the hand-over", async () =>
      JSON.stringify((await statusOf(CLEANUP)).leftovers).includes(provider.thing.id),
    );
    expect(coder.requests).toContainEqual(
      expect.objectContaining({ method: "DELETE", path: `/ai/providers/${provider.thing.id}` }),
    );
    coder.heal();
    await cluster.untilGone(provider.object);
    await waitFor("the delete", () => coder.providers.length === 0, { timeoutMs: 90_000 });
  });

  test("never uses the token of a control plane that was made again for a key that had moved on", async () => {
    const { coder, plane, pool, target } = cases.moving;
    await waitFor(
      "the delete to fail",
      async () => (await statusOf(pool.object)).pendingKeys[0].problem.reason === "CoderFailed",
    );
    expect((await statusOf(pool.object)).pendingKeys).toMatchObject([
      { keyID: pool.thing.id, controlPlaneUID: plane.metadata.uid },
    ]);
    await cluster.api.delete(plane);
    await cluster.untilGone(plane);
    await cluster.untilGone({
      kind: "Secret",
      metadata: { namespace: "moving", name: "coder-operator-token" },
    });
    coder.heal();
    const token = coder.person.issueToken();
    await cluster.api.create(credential("moving", "newer", { token }, coder.url));
    const external = { url: coder.url, tokenSecretRef: { name: "newer" } };
    await cluster.until(
      await cluster.api.create(coderObject(plane.kind, "moving", "coder", { external })),
      "Ready",
    );

    await waitFor("the report", async () =>
      findCondition((await cluster.api.reread(pool.object))!, "ControlPlaneChangedKeyKept")!.message.includes(
        "made again",
      ),
    );
    expect([coder.keys, target.keys.length]).toEqual([[pool.thing], 1]);
    expect(
      coder.requests.filter((request) => request.token === token && request.path.includes("provisionerkeys")),
    ).toEqual([]);
  });

  test.each(["before", "after"])(
    "that ran %s the controllers started leaves nothing behind in the end",
    async (name) => {
      const { coder, plane, settled, underWay, doomed, workspaces } = estates[name]!;
      const live = [...settled, ...underWay].map(({ object }) => object);
      for (const object of live) await cluster.api.delete(object);
      for (const object of [...live, ...doomed.map((each) => each.object)]) await cluster.untilGone(object);
      const isEmpty = () => (expect(thingsIn(coder)).toEqual([]), true);
      await waitFor("the sweep", isEmpty, { timeoutMs: 90_000 });
      await cluster.api.delete(plane);
      await cluster.untilGone(plane);
      await waitFor(
        "the children to go",
        async () => (expect([await childrenIn(name), await childrenIn(workspaces)]).toEqual([[], []]), true),
      );
      expect(cluster.forbidden()).toEqual([]);
    },
  );
});
