import { describe, expect, test } from "vitest";
import { workspaceRbac } from "../../hooks/workspace-rbac/index.ts";
import { coderObject, externalPlane, provisioner } from "../support/manifests.ts";
import { MINUTE, World } from "../support/world.ts";

const KIND = "CoderProvisioner";
const OPT_IN = "coder.com/workspaces-from";

const namespace = (name, from?) => ({
  apiVersion: "v1",
  kind: "Namespace",
  metadata: { name, labels: from && { [OPT_IN]: from } },
});
const listing = (...workspaceNamespaces) => provisioner("p", { rbac: { workspaceNamespaces } });
const rights = (world, name = "work") =>
  ["Role", "RoleBinding"].flatMap((kind) => world.store.list(kind, name));
const reason = (world) => world.condition(KIND, "p", "WorkspaceNamespacesReady")?.reason;
const admit = (world, from) => world.apply(namespace("work", from));

async function granted() {
  const world = await World.withControlPlane();
  await world.apply(namespace("work", "coder"), listing("work"));
  expect(rights(world)).toHaveLength(2);
  return world;
}

test("a provisioner's account gets the workspace rules in a namespace that has opted in", async () => {
  const world = await granted();
  const [role, binding] = rights(world);
  expect(role.rules).toMatchObject([
    { apiGroups: [""], resources: ["pods", "persistentvolumeclaims"] },
    { apiGroups: ["apps"], resources: ["deployments"] },
  ]);
  expect(binding).toMatchObject({
    roleRef: { kind: "Role", name: role.metadata.name },
    subjects: [{ kind: "ServiceAccount", name: "p-provisioner", namespace: "coder" }],
  });
  expect(reason(world)).toBe("RightsGranted");
  expect(world.get("Namespace", "work").metadata.finalizers).toBeUndefined();
  await world.run(MINUTE);
  expect((await world.during(() => world.run(10 * MINUTE))).writes).toEqual([]);
});

test("a namespace gets nothing until it opts in, and the owner says so", async () => {
  const world = await World.withControlPlane();
  await world.apply(namespace("work"), listing("work", "absent"));
  expect(rights(world)).toEqual([]);
  expect(world.condition(KIND, "p", "WorkspaceNamespacesReady")).toMatchObject({
    reason: "NamespaceNotOptedIn",
    message: expect.stringContaining(`kubectl label namespace work absent ${OPT_IN}=coder`),
  });

  world.store.apply(namespace("work", "coder"));
  world.store.apply(namespace("absent", "coder"));
  await world.until(() => reason(world) === "RightsGranted", 1000);
});

test.for([
  ["the label goes", (world) => admit(world, undefined), "NamespaceNotOptedIn"],
  ["the label names another namespace", (world) => admit(world, "other"), "NamespaceNotOptedIn"],
  ["the list goes", (world) => world.apply(provisioner("p")), undefined],
  ["the list names another namespace", (world) => world.apply(listing("else")), "NamespaceNotOptedIn"],
  ["the owner goes", (world) => world.delete(KIND, "p"), undefined],
  ["the namespace goes", (world) => world.delete("Namespace", "work"), "NamespaceNotOptedIn"],
])("the rights go when %s", async ([, change, expected]) => {
  const world = await granted();
  await change(world);
  await world.run(5 * MINUTE);
  expect([rights(world), reason(world)]).toEqual([[], expected]);
});

test("a changed label moves the rights to the owners of the namespace that it names", async () => {
  const world = await granted();
  const theirs = { ...listing("work"), metadata: { name: "q", namespace: "other" } };
  await world.apply(...externalPlane({ token: world.coder.token, namespace: "other" }), theirs);
  const subjects = () => world.store.list("RoleBinding", "work").flatMap((binding) => binding.subjects);
  expect(subjects()).toMatchObject([{ namespace: "coder" }]);
  await admit(world, "other");
  expect(subjects()).toMatchObject([{ namespace: "other", name: "q-provisioner" }]);
});

test("a provisioner keeps its rights while it drains", async () => {
  const world = await granted();
  world.busyMs = 2 * MINUTE;
  await world.delete(KIND, "p");
  await world.run(MINUTE);
  expect(rights(world)).toHaveLength(2);
  await world.until(() => !world.get(KIND, "p"), 11 * MINUTE);
  await world.run();
  expect(rights(world)).toEqual([]);
});

test("someone else's Role of the same name is left alone, and never bound", async () => {
  const world = await granted();
  const { apiVersion, kind, metadata } = rights(world)[0];
  await admit(world, undefined);
  const rules = [{ apiGroups: [""], resources: ["secrets"], verbs: ["get"] }];
  const theirs = world.store.apply({
    apiVersion,
    kind,
    metadata: { name: metadata.name, namespace: "work" },
    rules,
  });
  await admit(world, "coder");
  expect([rights(world), reason(world)]).toEqual([[theirs], "RightsPending"]);

  await world.delete("Role", metadata.name, { namespace: "work" });
  await world.run(MINUTE);
  expect(reason(world)).toBe("RightsGranted");
});

test("a namespace that nobody lists hears nothing of owners", async () => {
  const world = await granted();
  await world.apply(namespace("idle"), namespace("eager", "coder"));
  const before = world.exchanges.length;
  await world.patch(KIND, "p", { spec: { replicas: 3 } });
  await world.run(5 * MINUTE);
  const decorated = world.exchanges
    .slice(before)
    .flatMap(({ call }) => call.body.object?.metadata.name ?? []);
  expect(new Set(decorated)).toEqual(new Set(["p", "work"]));
});

describe("what a control plane's status asks for", () => {
  const PODS = { apiGroups: [""], resources: ["pods"], verbs: ["create", "deletecollection"] };
  const DEPLOYMENTS = { apiGroups: ["apps"], resources: ["deployments"], verbs: ["get"] };
  const EXTRA = [
    { ...PODS, resources: ["pods", "secrets"] },
    { ...PODS, resources: ["pods/exec"] },
    { ...PODS, apiGroups: ["*"] },
    { ...PODS, verbs: ["*"] },
    { verbs: ["get"] },
  ];

  function plane(name, access = {}, metadata = {}) {
    const names = { serviceAccountName: name, roleName: "role", roleBindingName: "binding" };
    const workspaceAccess = { namespaces: ["work"], ...names, rules: [PODS], ...access };
    return {
      ...coderObject("CoderControlPlane", name, {}, { uid: `${name}-uid`, ...metadata }),
      status: { workspaceAccess },
    };
  }

  function answer(planes, { allowExtraRules = false } = {}) {
    const related = { "CoderControlPlane.coder.com/v1alpha1": Object.fromEntries(planes.entries()) };
    const attachments = { "Role.rbac.authorization.k8s.io/v1": { "work/role": {} } };
    const request = { object: namespace("work", "coder"), related, attachments };
    return workspaceRbac.sync(request, { policy: { allowExtraRules } }).attachments;
  }

  test("is cut down to the workspace rules unless the install allows more", () => {
    const rules = [PODS, DEPLOYMENTS, ...EXTRA];
    expect(answer([plane("main", { rules })])[0].rules).toEqual([PODS, DEPLOYMENTS]);
    expect(answer([plane("main", { rules })], { allowExtraRules: true })[0].rules).toEqual(rules);
  });

  test("carries the Go operator's labels and annotation", () => {
    const metadata = {
      labels: {
        "app.kubernetes.io/name": "coder-control-plane",
        "app.kubernetes.io/instance": "main",
        "app.kubernetes.io/managed-by": "coder-k8s",
        "coder.com/control-plane": "main",
        "coder.com/control-plane-namespace": "coder",
      },
      annotations: { "coder.com/workspace-rbac-owner-uid": "main-uid" },
    };
    expect(answer([plane("main")])).toMatchObject([{ metadata }, { metadata }]);
  });

  test("goes to the older of two that want one name", () => {
    const older = plane("older", {}, { creationTimestamp: "2026-01-01T00:00:00Z" });
    const newer = plane("newer", { roleBindingName: "own" }, { creationTimestamp: "2026-02-01T00:00:00Z" });
    expect(answer([newer, older])).toMatchObject([{ kind: "Role" }, { subjects: [{ name: "older" }] }]);
  });

  test.for([
    ["cannot be read", plane("main", { rules: "all" })],
    ["does not list the namespace", plane("main", { namespaces: ["else"] })],
    [
      "outlives our finalizer",
      plane("main", {}, { deletionTimestamp: "2026-01-01T00:00:00Z", finalizers: ["theirs"] }),
    ],
  ])("is ignored if it %s", ([, owner]) => {
    expect(answer([owner])).toEqual([]);
  });
});
