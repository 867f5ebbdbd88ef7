import { describe, expect, test } from "vitest";
import { canonicalQuantity } from "../../src/workload/normalize.ts";
import { fitName, shortHash } from "../../src/kube/names.ts";
import { imageFor } from "../../src/workload/image.ts";
import { DEFAULT_RELEASE } from "../../src/workload/release.ts";
import { provisioner } from "../support/manifests.ts";
import { MINUTE, World } from "../support/world.ts";
import { deploymentOf, edit, keyNames, KIND, podSpecOf, running } from "./pool.ts";

const childKinds = (world) =>
  ["Secret", "ServiceAccount", "Role", "RoleBinding", "Deployment"].filter((kind) =>
    world.store.list(kind).some(({ metadata }) => metadata.ownerReferences?.[0].kind === KIND),
  );

test("the pods run Coder's own version, restricted, under an account that has no rights", async () => {
  const { world } = await running();
  const [version] = world.get("CoderControlPlane", "main").status.coderVersion.split("+");
  expect(childKinds(world)).toEqual(["Secret", "ServiceAccount", "Deployment"]);
  expect(podSpecOf(world)).toMatchObject({
    serviceAccountName: "p-provisioner",
    terminationGracePeriodSeconds: 600,
    securityContext: { runAsNonRoot: true, seccompProfile: { type: "RuntimeDefault" } },
    containers: [
      {
        image: `ghcr.io/coder/coder:${version}`,
        command: ["coder"],
        args: ["provisioner", "start"],
        securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"] } },
      },
    ],
  });
});

test("pool settings reach the pods, cannot change the selector, replace no key and cause no writes at rest", async () => {
  const { world, coder, first } = await running();
  const placement = {
    nodeSelector: { spot: "" },
    tolerations: [{ key: "spot", operator: "Exists" }],
    affinity: {
      nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 1, preference: {} }] },
    },
    topologySpreadConstraints: [{ maxSkew: 1, topologyKey: "zone", whenUnsatisfiable: "ScheduleAnyway" }],
    imagePullSecrets: [{ name: "pull" }],
    volumes: [{ name: "cache", emptyDir: {} }],
  };
  await edit(world, {
    ...placement,
    serviceAccount: {
      name: "builder",
      labels: { team: "a" },
      annotations: { "example.com/role": "builder" },
    },
    rbac: { workspacePerms: false },
    podLabels: { team: "a", "app.kubernetes.io/name": "mine" },
    podAnnotations: { note: "x", "checksum/provisioner-key": "mine" },
    podSecurityContext: { fsGroup: 1000 },
    extraEnv: [{ name: "EMPTY", value: "" }],
    resources: { requests: { cpu: 0.5, memory: "1024Mi" }, limits: {} },
  });
  expect(podSpecOf(world)).toMatchObject({
    ...placement,
    serviceAccountName: "builder",
    securityContext: { fsGroup: 1000, runAsNonRoot: true },
  });
  expect(deploymentOf(world).spec.template.metadata).toMatchObject({
    labels: { team: "a", "app.kubernetes.io/name": "coder-provisioner" },
    annotations: { note: "x", "checksum/provisioner-key": shortHash(first.secret) },
  });
  expect(world.get("ServiceAccount", "builder").metadata).toMatchObject({
    labels: { team: "a" },
    annotations: { "example.com/role": "builder" },
  });
  expect(childKinds(world)).toEqual(["Secret", "ServiceAccount", "Deployment"]);
  await world.run(4 * MINUTE);
  const { requests } = world.store;
  await world.run(2 * MINUTE);
  expect([world.store.requests, coder.keys]).toEqual([requests, [first]]);
});

test("disableCreate makes no ServiceAccount, and takes none away", async () => {
  const { world } = await running({ serviceAccount: { name: "theirs", disableCreate: true } });
  expect(childKinds(world)).not.toContain("ServiceAccount");
  await edit(world, { serviceAccount: null });
  await edit(world, { serviceAccount: { disableCreate: true } });
  expect(world.get("ServiceAccount", "p-provisioner")).toBeDefined();
});

test("the longest name gives valid children and a key that Coder takes", async () => {
  const world = await World.withControlPlane();
  const name = "n".repeat(253);
  await world.apply(provisioner(name), provisioner(`u${name.slice(1)}`, { key: { naming: "Unique" } }));
  expect(world.state(KIND, name)).toBe("Ready: Running");
  expect(keyNames(world.coder).map((key) => key.length)).toEqual([64, 64]);
  expect(world.get("Deployment", `provisioner-${name.slice(0, 42)}-${shortHash(name)}`)).toBeDefined();
});

describe("a bad spec names its field and keeps the children", () => {
  test.each([
    [{ key: { name: "PSK", naming: "Exact" } }, "spec.key.name: Coder reserves"],
    [{ key: { name: "a/b" } }, "spec.key.name: may have only"],
    [{ key: { name: "x".repeat(65), naming: "Exact" } }, "spec.key.name: Coder allows at most 64"],
    [{ key: { naming: "unique" } }, "spec.key.naming: must be one of Exact, Unique"],
    [{ key: { rotateAfter: "1 week" } }, "spec.key.rotateAfter: must be a duration"],
    [{ key: { rotateAfter: "5s" } }, "spec.key.rotateAfter: must be at least 10m"],
    [{ podLabels: { team: "platform eng" } }, 'spec.podLabels: "team"'],
    [{ volumeMounts: [{ name: "v", mountPath: "/v" }] }, "spec.volumeMounts[0].name"],
    [{ volumes: [{ name: "v" }, { name: "v" }] }, "spec.volumes[1].name"],
    [{ extraEnv: [{ name: "A", value: "a", valueFrom: {} }] }, "spec.extraEnv[0]: cannot have both"],
    [{ serviceAccount: { labels: { "controller-uid": "x" } } }, "spec.serviceAccount.labels"],
    [{ replicas: -1 }, "spec.replicas"],
    [{ tags: { gpu: true } }, "spec.tags.gpu: expected string"],
    [{ extraEnv: [{ value: "x" }] }, "spec.extraEnv[0].name: is required"],
    [{ autoscaling: { minReplicas: 3, maxReplicas: 2 } }, "spec.autoscaling.minReplicas"],
  ])("%j", async (bad, complaint) => {
    const { world } = await running();
    const { call } = world.exchanges.findLast(({ controller }) => controller === "coderprovisioners");
    const { parent } = call.body;
    const { body } = await world.call(call.path, {
      ...call.body,
      parent: { ...parent, spec: { ...parent.spec, ...bad } },
    });
    expect(body.status.conditions[2]).toMatchObject({
      type: "Stalled",
      status: "True",
      reason: "InvalidSpec",
      message: expect.stringContaining(complaint),
    });
    expect(body.status).toMatchObject({
      fence: parent.status.fence,
      provisionerKeyID: parent.status.provisionerKeyID,
    });
    expect(body.children).toHaveLength(3);
  });
});

test("names hash as the Go operator's do", () => {
  expect([shortHash(""), shortHash("coder\0coder")]).toEqual(["811c9dc5", "84e8e53b"]);
  expect(fitName("n".repeat(60), { suffix: "-provisioner" })).toBe(
    `${"n".repeat(42)}-${shortHash("n".repeat(60))}-provisioner`,
  );
});

test.each([
  ["0.5", "500m"],
  ["1000m", "1"],
  [2, "2"],
  ["1024Mi", "1Gi"],
  ["1.5Gi", "1536Mi"],
  ["0.5Ki", "512"],
  ["2000M", "2G"],
  ["1500", "1500"],
  ["12e3", "12e3"],
  ["0.0", "0"],
])("the quantity %s is stored as %s", (given, stored) => expect(canonicalQuantity(given)).toBe(stored));

test.each([
  ["v2.37.2+abc123", "v2.37.2"],
  ["v2.38.0-devel+abc123", "v2.38.0"],
  ["v0.0.0-devel", DEFAULT_RELEASE],
  ["v2.37.2 && true", DEFAULT_RELEASE],
])("Coder %s gets the stock image %s", (coderVersion, tag) => {
  expect(imageFor(undefined, { status: { coderVersion } }).image).toBe(`ghcr.io/coder/coder:${tag}`);
});

test("a change that the Deployment has not taken is never Ready", async () => {
  const { world } = await running();
  world.store.intercept = (_, { kind }) =>
    kind === "Deployment" ? new Error("denied by policy") : undefined;
  const { writes } = await world.during(() => edit(world, { image: "example.com/coder:2" }));
  const statuses = writes
    .filter(({ verb }) => verb === "status")
    .map(({ object }) => object.status.conditions[0]);
  expect(statuses).toMatchObject([
    { status: "False", reason: "RolloutInProgress", message: expect.stringContaining("events") },
  ]);
});

test("a renamed ServiceAccount keeps its rights until the old pods' grace period is over", async () => {
  const { world } = await running({ rbac: { workspacePerms: true } });
  const subjects = () =>
    world
      .get("RoleBinding", "provisioner-p")
      .subjects.map(({ name }) => name)
      .sort();
  await edit(world, { serviceAccount: { name: "new" } });
  await world.run(9 * MINUTE);
  expect(subjects()).toEqual(["new", "p-provisioner"]);
  await world.run(2 * MINUTE);
  expect([subjects(), world.get("ServiceAccount", "p-provisioner")]).toEqual([["new"], undefined]);
});

test("another pool's ServiceAccount is used only if the spec says to share it", async () => {
  const { world } = await running({ serviceAccount: { name: "cloud" } });
  await world.apply(provisioner("q", { serviceAccount: { name: "cloud" } }));
  expect([world.state(KIND, "p"), world.state(KIND, "q")]).toEqual([
    "Ready: Running",
    "Stalled: ServiceAccountNotOwned",
  ]);
  await edit(world, { serviceAccount: { disableCreate: true } }, "q");
  expect(world.state(KIND, "q")).toBe("Ready: Running");
});
