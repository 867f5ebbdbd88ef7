import { describe, expect, test } from "vitest";
import { checkPodCredentials } from "../../src/access/pod-credentials.ts";
import { sampleTest } from "../support/field.ts";
import { emptyWorld } from "../control-plane/support.ts";
import { CODER_URL, plainSecret, provisioner } from "../support/manifests.ts";
import { MINUTE, World } from "../support/world.ts";
import { configMap, POD_KINDS, podSecret, subject } from "./kinds.ts";

const template = (spec) => ({ podTemplate: { spec } });
const sidecar = (more = {}) => ({ name: "side", image: "side:1", ...more });
const variable = (valueFrom) => ({ env: [{ name: "A", valueFrom }] });
const names = (items) => items.map(({ name }) => name);

/** Each way in which a template can name the Secret `name`. */
const secretUses = (main, name) =>
  Object.entries({
    "the main container's variable": {
      containers: [{ name: main, ...variable({ secretKeyRef: { name, key: "key" } }) }],
    },
    "the main container's envFrom": { containers: [{ name: main, envFrom: [{ secretRef: { name } }] }] },
    "a sidecar's variable": { containers: [sidecar(variable({ secretKeyRef: { name, key: "key" } }))] },
    "an init container's envFrom": { initContainers: [sidecar({ envFrom: [{ secretRef: { name } }] })] },
    "a volume": { volumes: [{ name: "v", secret: { secretName: name } }] },
    "a projected volume": { volumes: [{ name: "v", projected: { sources: [{ secret: { name } }] } }] },
    "a CSI volume": { volumes: [{ name: "v", csi: { driver: "d", nodePublishSecretRef: { name } } }] },
    "a CSI volume's attribute": {
      volumes: [{ name: "v", csi: { driver: "file.csi.azure.com", volumeAttributes: { secretname: name } } }],
    },
  });

describe.each(Object.keys(POD_KINDS))("the podTemplate of a %s", (which) => {
  const main = POD_KINDS[which].container;

  test("is laid over the rendered pod, comes to rest, and leaves nothing behind", async () => {
    const fields = { extraEnv: [{ name: "A", value: "a" }], tolerations: [{ key: "a", operator: "Exists" }] };
    const { world, edit, state, pods, deployment } = await subject(
      which,
      fields,
      configMap("in", { C: "c" }),
    );
    const before = deployment().spec.template;
    const lifecycle = { preStop: { sleep: { seconds: 5 } } };
    const own = {
      name: main,
      lifecycle,
      env: [{ name: "B", value: "$(A)$(C)" }],
      envFrom: [{ configMapRef: { name: "in" } }],
    };
    const spec = {
      priorityClassName: "high",
      hostNetwork: false,
      securityContext: { runAsUser: 2000 },
      tolerations: [{ key: "b", operator: "Exists" }],
      containers: [sidecar(), own],
    };
    await edit({ ...fields, podTemplate: { metadata: { labels: { team: "a" } }, spec } });
    const { metadata, spec: pod } = deployment().spec.template;
    expect([state(), pods()[0].env.B, metadata.labels.team]).toEqual(["Ready: Running", "ac", "a"]);
    expect(pod).toMatchObject({
      priorityClassName: "high",
      securityContext: { runAsUser: 2000, runAsNonRoot: true },
      tolerations: [{ key: "a" }, { key: "b" }],
      containers: [
        { name: main, lifecycle, args: before.spec.containers[0].args },
        sidecar({ securityContext: { allowPrivilegeEscalation: false } }),
      ],
    });
    await world.run(5 * MINUTE);
    expect((await world.during(() => world.run(2 * MINUTE))).writes).toEqual([]);
    await edit(fields);
    expect(deployment().spec.template.spec).toEqual(before.spec);
  });

  test("starts init containers in the order of the spec after each edit", async () => {
    const { edit, state, deployment } = await subject(which);
    for (const order of [["b"], ["a", "b"], ["b", "c", "a"]]) {
      await edit(template({ initContainers: order.map((name) => sidecar({ name })) }));
      const {
        paused,
        template: { spec },
      } = deployment().spec;
      expect([state(), paused, names(spec.initContainers)]).toEqual(["Ready: Running", undefined, order]);
    }
  });

  test("restarts the pods for a new value that only a sidecar reads", async () => {
    const spec = template({ containers: [sidecar({ envFrom: [{ secretRef: { name: "in" } }] })] });
    const { world, state, pods } = await subject(which, spec, podSecret("in", { k: "first-value" }));
    const [pod] = pods();
    await world.apply(podSecret("in", { k: "second-value" }));
    expect([state(), pods().length, pod.phase]).toEqual(["Ready: Running", 1, "gone"]);
  });

  test("cannot replace the command, or bring in a setting on which Coder exits", async () => {
    const { edit, state, pods } = await subject(which, {}, configMap("in", { CODER_VERBOSE: "yes" }));
    const before = pods();
    for (const [own, reason] of [
      [{ command: ["sh"] }, "ReservedSettingOverride"],
      [{ args: ["--url=https://other.test"] }, "ReservedSettingOverride"],
      [{ envFrom: [{ configMapRef: { name: "in" } }] }, "UnsupportedSetting"],
      [{ image: "other:1" }, "InvalidSpec"],
    ]) {
      await edit(template({ containers: [{ name: main, ...own }] }));
      expect([state(), pods()]).toEqual([`Stalled: ${reason}`, before]);
    }
  });
});

describe.each([
  ["pool", "p-provisioner-key", "CODER_PROVISIONER_DAEMON_KEY", "CODER_URL"],
  ["proxy", "eu-proxy-token", "CODER_PROXY_SESSION_TOKEN", "CODER_PRIMARY_ACCESS_URL"],
])("the podTemplate of a %s", (which, ownSecret, key, url) => {
  const main = POD_KINDS[which].container;

  test.each([
    ["private", "CredentialNotOptedIn"],
    [ownSecret, "CredentialRefused"],
    ["main-operator-token", "CredentialRefused"],
  ])("gives Secret %s to no container", async (name, reason) => {
    const { edit, state, pods } = await subject(which, {}, plainSecret("private", { key: "value" }));
    const before = pods();
    for (const [use, spec] of secretUses(main, name)) {
      await edit(template(spec));
      expect([use, state(), pods()]).toEqual([use, `Stalled: ${reason}`, before]);
    }
  });

  test("cannot read or redirect the credential", async () => {
    const { edit, state, message, pods } = await subject(which);
    const before = pods();
    const own = (more) => ({ containers: [{ name: main, ...more }] });
    for (const [spec, field] of [
      [own({ env: [{ name: url, value: "https://other.test" }] }), "containers[0].env[0]"],
      [own({ env: [{ name: "COPY", value: `$(${key})` }] }), "containers[0].env[0]"],
      [
        own({ lifecycle: { postStart: { exec: { command: ["printenv", key] } } } }),
        "postStart.exec.command[1]",
      ],
      [
        {
          ...own({ volumeMounts: [{ name: "v", mountPath: "/opt/" }] }),
          volumes: [{ name: "v", emptyDir: {} }],
        },
        "volumeMounts[0]",
      ],
      [{ shareProcessNamespace: true }, "shareProcessNamespace"],
      [{ hostPID: true }, "hostPID"],
      [{ hostAliases: [{ ip: "192.0.2.1", hostnames: ["Coder.test"] }] }, "hostAliases[0]"],
    ]) {
      await edit(template(spec));
      expect([state(), message(), pods()]).toEqual([
        "Stalled: ReservedSettingOverride",
        expect.stringContaining(field),
        before,
      ]);
    }
  });

  test("keeps Coder's URL whatever envFrom holds", async () => {
    const spec = template({ containers: [{ name: main, envFrom: [{ configMapRef: { name: "in" } }] }] });
    const { pods } = await subject(which, spec, configMap("in", { [url]: "https://other.test" }));
    expect(pods().map(({ env }) => env[url])).toEqual(["https://coder.test"]);
  });
});

test("a probe of another type takes the place of ours, and a timing alone changes ours", async () => {
  const own = {
    name: "workspace-proxy",
    readinessProbe: { tcpSocket: { port: "http" } },
    livenessProbe: { timeoutSeconds: 9 },
  };
  const { deployment } = await subject("proxy", template({ containers: [own] }));
  const [{ readinessProbe, livenessProbe }] = deployment().spec.template.spec.containers;
  expect(readinessProbe).toEqual(own.readinessProbe);
  expect(livenessProbe).toMatchObject({ httpGet: { path: "/healthz" }, timeoutSeconds: 9 });
});

test.each([
  ["1Gi", "Stalled: InvalidSpec"],
  ["2Gi", "Ready: Running"],
])("a template's limit of %s over a request of 2Gi is %s", async (memory, expected) => {
  const own = { name: "provisioner", resources: { limits: { memory } } };
  const { state } = await subject("pool", {
    resources: { requests: { memory: "2Gi" } },
    ...template({ containers: [own] }),
  });
  expect(state()).toBe(expected);
});

test("a proxy announces the access URL of its envFrom, unless its spec has one", async () => {
  const spec = template({
    containers: [{ name: "workspace-proxy", envFrom: [{ configMapRef: { name: "in" } }] }],
  });
  const { edit, pods } = await subject(
    "proxy",
    spec,
    configMap("in", { CODER_ACCESS_URL: "https://eu.test" }),
  );
  const announced = () => pods().map(({ env }) => env.CODER_ACCESS_URL);
  expect(announced()).toEqual(["https://eu.test"]);
  await edit({ ...spec, accessURL: "https://own.test" });
  expect(announced()).toEqual(["https://own.test"]);
});

test("a port keeps the name by which the probes call it", async () => {
  const own = { name: "workspace-proxy", ports: [{ containerPort: 3001, hostPort: 80 }] };
  const { deployment } = await subject("proxy", template({ containers: [own] }));
  expect(deployment().spec.template.spec.containers[0].ports).toEqual([
    { name: "http", containerPort: 3001, hostPort: 80, protocol: "TCP" },
  ]);
});

test("an added container stays restricted beside its own security settings, unless they ask for privileges", async () => {
  const restricted = { allowPrivilegeEscalation: false, capabilities: { drop: ["ALL"] } };
  const cases = [
    [{ runAsNonRoot: true }, restricted],
    [{ runAsUser: 65_532, capabilities: {} }, restricted],
    [{ privileged: true }, {}],
    [{ capabilities: { add: ["SYS_ADMIN"] } }, {}],
    [{ runAsUser: 0 }, { runAsNonRoot: false }],
  ];
  const initContainers = cases.map(([securityContext], index) =>
    sidecar({ name: `c${index}`, securityContext }),
  );
  const { deployment } = await subject("pool", template({ initContainers }));
  expect(deployment().spec.template.spec.initContainers.map((each) => each.securityContext)).toEqual(
    cases.map(([own, added]) => ({ ...own, ...added })),
  );
});

test.each([
  [{ securityContext: { runAsUser: 0 } }, false],
  [{ podSecurityContext: { runAsUser: 0 } }, false],
  [{ podSecurityContext: { runAsUser: 0 }, securityContext: { runAsUser: 7 } }, undefined],
  [{ podSecurityContext: { runAsNonRoot: false }, securityContext: { runAsUser: 0 } }, undefined],
])("with %j the main container's runAsNonRoot is %s", async (spec, runAsNonRoot) => {
  const { deployment } = await subject("pool", spec);
  expect(deployment().spec.template.spec.containers[0].securityContext.runAsNonRoot).toBe(runAsNonRoot);
});

test("pod settings past the size limit are refused before they are checked", async () => {
  const env = [{ name: "A", valeu: "v".repeat(200_000) }];
  const extraArgs = [`--a=${"v".repeat(100_000)}`];
  const { state, message } = await subject("pool", {
    extraArgs,
    ...template({ containers: [sidecar({ env })] }),
  });
  expect(state()).toBe("Stalled: InvalidSpec");
  expect(message()).toMatch(
    /^spec.podTemplate: the pod settings take 300\d+ bytes, and may take at most 300000/,
  );
});

test("a pool gets no Secret that its control plane's template names", async () => {
  const spec = template({ containers: [sidecar({ envFrom: [{ secretRef: { name: "in" } }] })] });
  const world = await World.withControlPlane({ spec });
  await world.apply(podSecret("in", { k: "value" }), provisioner("p", spec));
  expect(world.state("CoderProvisioner", "p")).toBe("Stalled: CredentialRefused");
});

test("a control plane's template is read as often for many variables of a pool as for one", async () => {
  const world = await World.start();
  await world.apply(podSecret("in", { key: "value" }));
  const readsFor = (length) => {
    let reads = 0;
    const podTemplate = {
      get spec() {
        reads++;
        return { priorityClassName: "high" };
      },
    };
    const plane = { metadata: { name: "main" }, spec: { podTemplate } };
    const extraEnv = Array.from(
      { length },
      () => variable({ secretKeyRef: { name: "in", key: "key" } }).env[0],
    );
    expect(
      checkPodCredentials({ extraEnv }, CODER_URL, (name) => world.get("Secret", name), [plane]),
    ).toBeUndefined();
    return reads;
  };
  expect(readsFor(50)).toBe(readsFor(1));
});

sampleTest("database-sidecar", "the tunnel is declared through podTemplate", async (sample) => {
  const { world } = await emptyWorld();
  const [secret, plane] = sample();
  const { initContainers, ...spec } = plane.spec;
  await world.apply(secret, { ...plane, spec: { ...spec, ...template({ initContainers }) } });
  expect(world.state("CoderControlPlane", "main")).toBe("Ready: Running");
  expect(world.get("Deployment", "main").spec.template.spec.initContainers).toMatchObject(initContainers);
});

test.each(["pool", "server"])(
  "a timing alone is refused for a probe that a %s does not have",
  async (which) => {
    const own = { name: POD_KINDS[which].container, livenessProbe: { timeoutSeconds: 9 } };
    const { message } = await subject(which, template({ containers: [own] }));
    expect(message()).toContain("containers[0].livenessProbe: needs exactly one of");
  },
);
