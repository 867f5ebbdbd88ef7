import { beforeAll, expect, test } from "vitest";
import { findCondition } from "../../src/kube/conditions.ts";
import { lasting, PLANE } from "../control-plane/support.ts";
import { testCertificate } from "../fake-coder/index.ts";
import { MISTAKES } from "../pods/mistakes.ts";
import { admitPod, coderObject, connect, credential, provisioner } from "./support/objects.ts";
import { podTypesSource } from "./support/pod-types.ts";
import { cluster, describeCluster } from "./support/suite.ts";
import { waitFor } from "./support/wait.ts";

const env = { NODE_OPTIONS: `--import=${new URL("support/cluster-dns.mjs", import.meta.url)}` };
const TEAM = "coder";
let coder;

const child = (kind, name) => cluster.api.get(kind, TEAM, name);
const setSpec = (object, value) => cluster.api.patch(object, [{ op: "replace", path: "/spec", value }]);
const childWrites = (writes) => writes.filter(({ resource }) => !resource.startsWith("coder"));
const sidecar = (name, more = {}) => ({ name, image: "side:1", ...more });

/** Everything in here is something that the API server stores in another form. */
const REWRITTEN = {
  hostNetwork: false,
  hostIPC: false,
  nodeSelector: {},
  dnsConfig: {
    options: [
      { name: "ndots", value: "2" },
      { name: "edns0", value: "" },
    ],
  },
  hostAliases: [{ ip: "192.0.2.1", hostnames: ["git.test"] }],
  tolerations: [{ key: "a", operator: "Exists", value: "", effect: "", tolerationSeconds: null }],
  topologySpreadConstraints: [
    {
      maxSkew: 1,
      topologyKey: "zone",
      whenUnsatisfiable: "ScheduleAnyway",
      labelSelector: { matchLabels: {} },
    },
  ],
  initContainers: [sidecar("tunnel", { restartPolicy: "Always", startupProbe: { grpc: { port: 9000 } } })],
  containers: [
    { name: "provisioner", lifecycle: { preStop: { httpGet: { port: 80, path: "" } } }, tty: false },
    sidecar("side", {
      stdin: false,
      args: [],
      ports: [{ containerPort: 80, hostPort: 0 }],
      resources: { requests: { cpu: 0.0001, memory: "0.5Gi" }, limits: { cpu: "1000m", memory: "1024Mi" } },
      readinessProbe: { tcpSocket: { port: 80 }, initialDelaySeconds: 0, periodSeconds: 0 },
      envFrom: [{ prefix: "", configMapRef: { name: "absent", optional: true } }],
      env: [
        { name: "EMPTY", value: "" },
        { name: "MEMORY", valueFrom: { resourceFieldRef: { resource: "limits.memory", divisor: "1024Ki" } } },
      ],
      volumeMounts: [{ name: "scratch", mountPath: "/scratch", readOnly: false }],
    }),
  ],
  volumes: [
    { name: "scratch", emptyDir: { medium: "", sizeLimit: "2048Mi" } },
    {
      name: "claim",
      ephemeral: {
        volumeClaimTemplate: {
          metadata: {},
          spec: { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "1000M" } } },
        },
      },
    },
    {
      name: "projected",
      projected: {
        sources: [
          { serviceAccountToken: { path: "token", audience: "" } },
          { configMap: { name: "absent", optional: true, items: [] } },
          {
            downwardAPI: {
              items: [
                { path: "name", fieldRef: { fieldPath: "metadata.name" } },
                {
                  path: "cpu",
                  resourceFieldRef: { containerName: "side", resource: "limits.cpu", divisor: 1 },
                },
              ],
            },
          },
        ],
      },
    },
  ],
};

describeCluster("Pod and Service settings", { env }, () => {
  beforeAll(async () => {
    coder = await cluster.startCoder();
    await connect(cluster, TEAM, coder);
  });

  test("are checked against this API server's types", async () => {
    await expect(await podTypesSource(cluster.api)).toMatchFileSnapshot("../../src/workload/pod-types.ts");
  });

  test("come to rest in a podTemplate, pass Pod Security, and keep init containers in order", async () => {
    const pool = await cluster.until(
      await cluster.api.create(provisioner(TEAM, "full", { podTemplate: { spec: REWRITTEN } })),
      "Ready",
    );
    await admitPod(cluster, await child("Deployment", "provisioner-full"));
    expect(childWrites(await cluster.writesOfAnotherSync(pool))).toEqual([]);

    const initContainers = [sidecar("first"), ...REWRITTEN.initContainers];
    await cluster.until(
      await cluster.api.patch(pool, { spec: { podTemplate: { spec: { initContainers } } } }),
      "Ready",
    );
    const { paused, template } = (await child("Deployment", "provisioner-full")).spec;
    expect([paused, template.spec.initContainers.map(({ name }) => name)]).toEqual([
      undefined,
      ["first", "tunnel"],
    ]);
  });

  test("with a mistake reach the hook whole, and stall the object", async () => {
    const pool = await cluster.api.create(provisioner(TEAM, "typo", MISTAKES[0][0]));
    for (const [spec, start] of MISTAKES) {
      const edited = await setSpec(pool, { controlPlaneRef: { name: "coder" }, ...spec });
      expect(findCondition(await cluster.until(edited, "Stalled", "InvalidSpec"), "Ready").message).toContain(
        start,
      );
    }
  });

  test("that a feature gate drops keep the object from being Ready", async () => {
    const pool = await cluster.api.create(
      provisioner(TEAM, "gated", { podTemplate: { spec: { hostnameOverride: "a" } } }),
    );
    await waitFor("its pod", async () => (await cluster.api.reread(pool)).status.connectedDaemons);
    const live = await cluster.api.reread(pool);
    expect(["ChildrenApplied", "Ready"].map((type) => findCondition(live, type).status)).toEqual([
      "False",
      "False",
    ]);
    await cluster.until(await cluster.api.patch(pool, { spec: { podTemplate: null } }), "Ready");
  });

  test("of a proxy come to rest, and can all be taken back", async () => {
    const { cert, key } = await testCertificate(["eu.test"]);
    await cluster.api.create(credential(TEAM, "eu-tls", { "tls.crt": cert, "tls.key": key }, coder.url));
    const plain = { controlPlaneRef: { name: "coder" } };
    const balancer = {
      type: "LoadBalancer",
      loadBalancerIP: "192.0.2.10",
      loadBalancerClass: "example.com/lb",
      loadBalancerSourceRanges: ["192.0.2.0/24"],
      externalTrafficPolicy: "Local",
      sessionAffinity: "ClientIP",
      ipFamilyPolicy: "PreferDualStack",
    };
    const spec = {
      ...plain,
      service: { ...balancer, nodePort: 30_080, httpsNodePort: 30_443 },
      tls: { secretNames: ["eu-tls"] },
      expose: { ingress: { host: "eu.test" } },
      serviceAccount: {},
    };
    const proxy = await cluster.until(
      await cluster.api.create(coderObject("CoderWorkspaceProxy", TEAM, "eu", spec)),
      "Ready",
    );
    expect((await child("Service", "wsproxy-eu")).spec).toMatchObject({
      ...balancer,
      ports: [{ nodePort: 30_080 }, { nodePort: 30_443 }],
    });
    expect(childWrites(await cluster.writesOfAnotherSync(proxy))).toEqual([]);

    await cluster.until(await setSpec(proxy, plain), "Ready");
    expect(childWrites(await cluster.writesOfAnotherSync(proxy))).toEqual([]);
    expect((await child("Service", "wsproxy-eu")).spec).toMatchObject({
      type: "ClusterIP",
      sessionAffinity: "None",
    });
    expect((await child("Deployment", "wsproxy-eu")).spec.template.spec.serviceAccountName).toBeUndefined();
    expect([await child("Ingress", "wsproxy-eu"), await child("ServiceAccount", "wsproxy-eu")]).toEqual([
      undefined,
      undefined,
    ]);
  });

  test("of a Coder with two replicas give it a disruption budget that comes to rest", async () => {
    const { url } = await cluster.startCoder({ firstUser: false });
    // The Service's port is the fake's, so the in-cluster URL reaches it.
    const spec = { ...lasting, replicas: 2, service: { port: Number(new URL(url).port) } };
    const plane = await cluster.until(
      await cluster.api.create(coderObject(PLANE, TEAM, "two", spec)),
      "Ready",
    );
    expect(await child("PodDisruptionBudget", "two")).toMatchObject({ spec: { maxUnavailable: 1 } });
    expect([childWrites(await cluster.writesOfAnotherSync(plane)), cluster.forbidden()]).toEqual([[], []]);
  });
});
