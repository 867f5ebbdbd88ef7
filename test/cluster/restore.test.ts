import { expect, test } from "vitest";
import { findCondition } from "../../src/kube/conditions.ts";
import { API_VERSION } from "../../src/kube/kinds.ts";
import { fakeLicense } from "../fake-coder/index.ts";
import { IN_CLUSTER_NAMES, managedCoder, migrate, thingsIn } from "../migrate/command.ts";
import type { KubeObject } from "../stand-in/index.ts";
import type { RunningCoder } from "./support/cluster.ts";
import { createCrds } from "./support/install.ts";
import { schemalessCrd } from "./support/metacontroller.ts";
import { coderObject, credential, keyValue, provisioner } from "./support/objects.ts";
import { cluster, describeCluster } from "./support/suite.ts";
import { waitFor } from "./support/wait.ts";

const TEAM = "team";
const UPSTREAM = "https://upstream.test";
const CHILD_KINDS = ["Secret", "ServiceAccount", "Role", "RoleBinding", "Service", "Deployment"];
const secretRef = { name: "upstream", key: "key" };
const quick = { terminationGracePeriodSeconds: 1 };
const dependent = (kind: string, name: string, spec = {}) =>
  coderObject(kind, TEAM, name, { controlPlaneRef: { name: "coder" }, ...spec });

const pools = [
  provisioner(TEAM, "early", { ...quick, key: { naming: "Exact" } }),
  provisioner(TEAM, "late", quick),
];
const proxy = dependent("CoderWorkspaceProxy", "europe");
const bareProxy = dependent("CoderWorkspaceProxy", "asia");
const provider = dependent("CoderAIProvider", "models", {
  type: "openai",
  baseURL: UPSTREAM,
  apiKeySecretRef: secretRef,
});
const server = dependent("CoderMCPServer", "tickets", {
  organization: "default",
  slug: "tickets",
  displayName: "Tickets",
  url: UPSTREAM,
  auth: { type: "api_key", apiKey: { header: "X-Key", secretRef } },
});
const dependents = [...pools, proxy, bareProxy, provider, server];

let coder: RunningCoder;
let plane: KubeObject;
let controllers: KubeObject[];
let backup: KubeObject[];

const namespaceNamed = (name: string) => ({ apiVersion: "v1", kind: "Namespace", metadata: { name } });
const listAll = async (kinds: string[], namespace?: string) =>
  (await Promise.all(kinds.map((kind) => cluster.api.list(kind, namespace)))).flat();
const podKeys = (name: string) =>
  cluster.pods.list(TEAM, `provisioner-${name}`).map(({ env }) => env.CODER_PROVISIONER_DAEMON_KEY);
const isFor = (name: string) => (object: KubeObject) =>
  object.metadata.labels?.["app.kubernetes.io/instance"] === name;

/** As a backup tool brings it back: no UID, status or owner. */
function backedUp(object: KubeObject, namespace = object.metadata.namespace): KubeObject {
  const { name, labels, annotations, finalizers } = object.metadata;
  return { ...object, status: undefined, metadata: { name, namespace, labels, annotations, finalizers } };
}

async function removeControllers() {
  controllers = await listAll(["CompositeController", "DecoratorController"]);
  const refusal = await migrate(cluster, "--uninstall", "--apply").catch((error) => error.message);
  await cluster.sandbox.run(["sh", "-ec", /Run: (kubectl delete .*)/.exec(refusal)![1]!]);
  await cluster.untilQuiet();
}

async function reinstall() {
  for (const controller of controllers) await cluster.api.create(backedUp(controller));
}

async function followAdvice(object: KubeObject) {
  const commands = await waitFor(`${object.metadata.name} to print its commands`, async () => {
    const { message } = findCondition((await cluster.api.reread(object))!, "Ready")!;
    return /run: (kubectl .* label .*)$/.exec(message)?.[1] ?? Promise.reject(new Error(message));
  });
  await cluster.sandbox.run(["sh", "-ec", commands]);
  return cluster.until(object, "Ready");
}

describeCluster("An installation", { env: IN_CLUSTER_NAMES }, () => {
  test("reaches Ready from one apply of a managed control plane, its licence and its dependents", async () => {
    const managed = await managedCoder(cluster, TEAM, { firstUser: false, licensed: false });
    coder = managed.coder;
    const optIns = { allowImports: true, mcpServers: { organizations: [coder.organization.name] } };
    server.spec.organization = coder.organization.name;
    const spec = { service: { port: managed.port }, licenseSecretRef: { name: "licence" }, ...optIns };
    plane = coderObject("CoderControlPlane", TEAM, "coder", spec);
    const licence = {
      apiVersion: "v1",
      kind: "Secret",
      metadata: { namespace: TEAM, name: "licence" },
      stringData: { license: fakeLicense() },
    };
    const upstream = credential(TEAM, "upstream", { key: "the-upstream-key" }, UPSTREAM);
    const items = [namespaceNamed(TEAM), ...dependents, plane, licence, upstream];
    await cluster.sandbox.run(["kubectl", "apply", "-f", "-"], {
      input: JSON.stringify({ apiVersion: "v1", kind: "List", items }),
    });

    for (const object of [plane, ...dependents]) await cluster.until(object, "Ready");
    expect([coder.licenses.length, thingsIn(coder).length]).toEqual([1, dependents.length]);
    await cluster.untilQuiet();
    const all = await listAll(
      [...new Set([plane, ...dependents].map(({ kind }) => kind)), ...CHILD_KINDS],
      TEAM,
    );
    backup = all.filter(({ metadata }) => metadata.name !== "default").map((object) => backedUp(object));
  });

  test("lets a copy of a provisioner and its Secret neither own nor delete the original's key", async () => {
    const changes = coder.changes.length;
    const token = coder.person.issueToken();
    await cluster.api.create(namespaceNamed("copy"));
    await cluster.api.create(credential("copy", "token", { token }, coder.url));
    const external = { url: coder.url, tokenSecretRef: { name: "token" } };
    await cluster.until(
      await cluster.api.create(coderObject(plane.kind, "copy", "coder", { external })),
      "Ready",
    );
    const copyOf = (name: string) =>
      cluster.api.create(
        backedUp(
          backup.find(({ metadata }) => metadata.name === name)!,
          "copy",
        ),
      );
    await copyOf("early-provisioner-key");
    const copy = await cluster.until(await copyOf("early"), "Stalled", "KeySecretNotOwned");
    expect(await migrate(cluster, "--apply")).toContain("Nothing to change.");
    expect(copy.status.provisionerKeyID).toBeUndefined();

    await cluster.api.delete(copy);
    await cluster.untilGone(copy);
    expect(coder.changes.slice(changes).filter(({ by }) => by === "client")).toEqual([]);
  });

  test("changes nothing in Coder when it is uninstalled and installed again, and every object resumes", async () => {
    const changes = coder.changes.length;
    await removeControllers();
    await migrate(cluster, "--uninstall", "--apply");
    expect((await cluster.api.reread(provider))!.metadata.finalizers).toBeUndefined();
    await reinstall();

    for (const object of [plane, ...dependents]) {
      await waitFor(
        "its finalizer",
        async () => (await cluster.api.reread(object))!.metadata.finalizers?.length,
      );
      await cluster.until(object, "Ready");
    }
    await cluster.until(await cluster.api.patch(pools[0]!, { spec: { replicas: 2 } }), "Ready");
    expect(coder.changes.slice(changes)).toEqual([]);
  });

  test("frees a namespace that is stuck without the controllers, and names what stays in Coder", async () => {
    const changes = coder.changes.length;
    await removeControllers();
    await cluster.api.delete(namespaceNamed(TEAM));
    const isStuck = async ({ kind, metadata }: KubeObject) =>
      (await cluster.api.reread({ kind, metadata }))!.metadata.deletionTimestamp;
    for (const object of [plane, ...dependents]) await waitFor("it to be stuck", () => isStuck(object));

    const plan = await migrate(cluster, "--uninstall");
    for (const { id } of thingsIn(coder)) expect(plan).toContain(id);
    for (const secret of coder.secrets) expect(plan).not.toContain(secret);
    expect(plan).toContain("Secret team/coder-operator-token: remove our finalizer");
    expect(await isStuck(plane)).toBeDefined();
    await migrate(cluster, "--uninstall", "--apply");
    await cluster.untilGone(namespaceNamed(TEAM));
    expect(coder.changes.slice(changes)).toEqual([]);
  });

  test("is restored from a backup by the commands that its conditions print, with no rotation", async () => {
    await reinstall();
    await cluster.api.create(namespaceNamed(TEAM));
    const keys = [...coder.keys];
    const { secret: proxyToken } = coder.proxies.find(({ name }) => name === "europe")!;
    const changes = coder.changes.length;
    const children = backup.filter(({ kind }) => CHILD_KINDS.includes(kind));
    const restore = async (objects: KubeObject[]) => {
      for (const object of objects) await cluster.api.create(object);
    };
    await restore(children.filter((child) => !isFor("early")(child) && !isFor("asia")(child)));
    await restore(backup.filter((object) => !children.includes(object)));
    await followAdvice(plane);
    await cluster.until(pools[0]!, "Stalled", "KeyNameInUse");
    await restore(children.filter(isFor("early")));

    for (const pool of pools) {
      const { name } = pool.metadata;
      const key = keys.find((each) => each.name.startsWith(name))!;
      await cluster.until(pool, "Stalled", "KeySecretNotOwned");
      await waitFor("its pods to run on the key", () => podKeys(name).includes(key.secret));
      const adopted = await followAdvice(pool);
      expect([adopted.status.provisionerKeyID, await keyValue(cluster, adopted)]).toEqual([
        key.id,
        key.secret,
      ]);
    }
    await followAdvice(proxy);
    expect(cluster.pods.list(TEAM, "wsproxy-europe").map(({ env }) => env.CODER_PROXY_SESSION_TOKEN)).toEqual(
      [proxyToken],
    );
    // The control plane signs in to check its token.
    expect(coder.changes.slice(changes).filter(({ kind }) => kind !== "token")).toEqual([]);
  });

  test("takes back by coder.com/import-id what no status or Secret remembers", async () => {
    const ids = thingsIn(coder).map(({ id }) => id);
    const imports = [
      [provider, coder.providers[0]!, "NameConflict"],
      [server, coder.mcpServers[0]!, "SlugConflict"],
      [bareProxy, coder.proxies.find(({ name }) => name === "asia")!, "NameConflict"],
    ] as const;
    for (const [object, { id }, reason] of imports) {
      await cluster.until(object, "Stalled", reason);
      await cluster.kubectl(
        "-n",
        TEAM,
        "annotate",
        object.kind,
        object.metadata.name,
        `coder.com/import-id=${id}`,
      );
      expect((await cluster.until(object, "Ready")).status.records).toMatchObject([{ id }]);
    }
    expect(thingsIn(coder).map(({ id }) => id)).toEqual(ids);
  });

  test("deletes in Coder what it has taken back", async () => {
    const deleted = dependents.filter((object) => object !== pools[1]);
    for (const object of deleted) await cluster.api.delete(object);
    for (const object of deleted) await cluster.untilGone(object);
    expect(thingsIn(coder)).toMatchObject([{ name: expect.stringMatching(/^late/) }]);
  });

  test("can leave its workloads running when it is removed with its CRDs", async () => {
    const workloads = async () =>
      (await listAll(CHILD_KINDS, TEAM)).filter((each) => isFor("late")(each) || isFor("coder")(each));
    const earlier = await workloads();
    await removeControllers();
    await migrate(cluster, "--uninstall", "--keep-workloads", "--apply");
    await cluster.kubectl("delete", "-k", "manifests/install", "--ignore-not-found", "--timeout=60s");

    expect(await cluster.kubectl("get", "crds", "--output=name")).not.toContain("coder.com");
    const kept = await workloads();
    expect(kept.map(({ metadata }) => metadata.uid)).toEqual(earlier.map(({ metadata }) => metadata.uid));
    expect(kept.filter(({ metadata }) => metadata.ownerReferences || metadata.finalizers)).toEqual([]);
    expect(podKeys("late")).toEqual([coder.keys[0]!.secret]);
    expect(await migrate(cluster, "--uninstall")).toContain("Nothing to change.");
  });

  test("is not taken over under an older CRD, whose extra fields the plan names before they are pruned", async () => {
    await createCrds(cluster.api, [schemalessCrd(API_VERSION, "CoderProvisioner", "Namespaced")]);
    const older = provisioner(TEAM, "older", { bootstrap: { credentialsSecretRef: { name: "admin" } } });
    older.metadata.finalizers = ["coder.com/provisioner-key-cleanup"];
    await cluster.api.patch(
      await cluster.api.create(older),
      { status: { provisionerKeyID: "kept" } },
      "status",
    );
    await expect(migrate(cluster, "--apply")).rejects.toThrow(
      /apply -k manifests\/crds.*older: the new CRD drops spec.bootstrap/s,
    );

    await cluster.kubectl("apply", "-k", "manifests/crds");
    await cluster.kubectl("wait", "--for=condition=Established", "crds", "--all");
    await migrate(cluster, "--apply");
    const { metadata, spec, status } = (await cluster.api.reread(older))!;
    expect(metadata.finalizers).toEqual(["metacontroller.io/compositecontroller-coderprovisioners"]);
    expect([spec.bootstrap, status.provisionerKeyID]).toEqual([undefined, "kept"]);
  });
});
