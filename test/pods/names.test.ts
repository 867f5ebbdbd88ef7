import { expect, test } from "vitest";
import { ingress, lasting, managed, PLANE } from "../control-plane/support.ts";
import { coderObject, NAMESPACE, provisioner } from "../support/manifests.ts";
import { World } from "../support/world.ts";
import { subject } from "./kinds.ts";

const RBAC = "rbac.authorization.k8s.io/v1";
const withRole = { rbac: { workspacePerms: true } };
const selector = { app: "theirs" };
const template = { metadata: { labels: selector }, spec: { containers: [{ name: "a", image: "a:1" }] } };
const FOREIGN = {
  ServiceAccount: { apiVersion: "v1" },
  Service: { apiVersion: "v1", spec: { selector } },
  PersistentVolumeClaim: { apiVersion: "v1", spec: {} },
  Role: { apiVersion: RBAC, rules: [{ apiGroups: ["*"], resources: ["*"], verbs: ["*"] }] },
  Deployment: { apiVersion: "apps/v1", spec: { replicas: 0, selector: { matchLabels: selector }, template } },
  Ingress: { apiVersion: "networking.k8s.io/v1", spec: {} },
};
const foreign = (kind, name) => ({ kind, metadata: { name, namespace: NAMESPACE }, ...FOREIGN[kind] });

test.each([
  ["pool", "ServiceAccount", "p-provisioner", {}],
  ["pool", "Role", "provisioner-p", withRole],
  ["proxy", "Service", "wsproxy-eu", {}],
  ["proxy", "Deployment", "wsproxy-eu", {}],
  ["server", "ServiceAccount", "main", withRole],
  ["server", "Service", "main", {}],
  ["server", "Deployment", "main", {}],
])("a %s makes nothing while someone else has the %s %s", async (which, kind, name, spec) => {
  const { world, state, message, pods } = await subject(which, spec, foreign(kind, name));
  expect(state()).toBe(
    kind === "ServiceAccount" ? "Stalled: ServiceAccountNotOwned" : "Stalled: ChildNameInUse",
  );
  expect(message()).toContain(`${kind} ${name} belongs to someone else`);
  expect([pods(), world.coder.keys, world.coder.proxies, world.store.list("RoleBinding")].flat()).toEqual([]);
  expect(world.get(kind, name).metadata.ownerReferences).toBeUndefined();
  await world.delete(kind, name);
  expect(state()).toBe("Ready: Running");
});

test("a control plane names an Ingress of someone else's, and still runs", async () => {
  const { state, message, pods } = await subject("server", ingress, foreign("Ingress", "main"));
  expect([state(), pods().length]).toEqual(["Stalled: ChildNameInUse", 1]);
  expect(message()).toContain("Ingress main");
});

test("a control plane never mounts a claim of someone else's", async () => {
  const world = await World.start();
  await world.apply(foreign("PersistentVolumeClaim", "main-data"), managed());
  expect([world.state(PLANE, "main"), world.get("Deployment", "main")]).toEqual([
    "Stalled: ChildNameInUse",
    undefined,
  ]);
});

test.each([
  ["p-provisioner", "Stalled: ServiceAccountNotOwned"],
  ["provisioner-p", "Stalled: ChildNameInUse"],
])("pool p does not take a child of control plane %s", async (plane, expected) => {
  const world = await World.withControlPlane();
  await world.apply(coderObject(PLANE, plane, lasting));
  await world.apply(provisioner("p"));
  expect([world.state("CoderProvisioner", "p"), world.coder.keys]).toEqual([expected, []]);
  expect(world.condition("CoderProvisioner", "p").message).toContain(`CoderControlPlane ${plane}`);
});

test("of the proxies a.b and a-b, the later one is stalled and is not registered", async () => {
  const world = await World.withControlPlane();
  const proxy = (name) => coderObject("CoderWorkspaceProxy", name, { controlPlaneRef: { name: "main" } });
  await world.apply(proxy("a.b"));
  await world.apply(proxy("a-b"));
  expect(["a.b", "a-b"].map((name) => world.state("CoderWorkspaceProxy", name))).toEqual([
    "Ready: Running",
    "Stalled: ChildNameInUse",
  ]);
  expect(world.coder.proxies.map(({ name }) => name)).toEqual(["a.b"]);
});
