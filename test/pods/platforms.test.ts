// What differs between clusters: who chooses user IDs, the IP family, load balancers, and how metrics are scraped.
import { describe, expect, test } from "vitest";
import { emptyWorld, HOST, managed, PLANE } from "../control-plane/support.ts";
import { SAMPLE_URL, sampleTest } from "../support/field.ts";
import { MINUTE, World } from "../support/world.ts";
import { configMap, POD_KINDS, subject } from "./kinds.ts";

const IDS = /"(runAsUser|runAsGroup|fsGroup)"/;
const podOf = (world, name) => world.get("Deployment", name).spec.template.spec;
const variable = (world, name, wanted) =>
  podOf(world, name).containers[0].env.find((each) => each.name === wanted)?.value;

async function withManagedSample(manifests) {
  const world = await World.start();
  world.addCoder(`http://${HOST}`, { firstUser: false });
  await world.apply(...manifests);
  await world.run(MINUTE);
  return world;
}

describe("where the platform assigns user IDs", () => {
  sampleTest("openshift-assigned-uid", "no pod has a fixed user or group", async (sample) => {
    const world = await World.start();
    world.policy.platformUserIDs = true;
    await world.apply(...sample({ token: world.addCoder(SAMPLE_URL).token }));
    for (const name of ["provisioner-a", "provisioner-b"]) {
      expect(JSON.stringify(podOf(world, name))).not.toMatch(IDS);
      expect(podOf(world, name).securityContext.runAsNonRoot).toBe(true);
    }
  });

  test.each(Object.keys(POD_KINDS))(
    "a %s has only the IDs that its spec gives, and folders to write to",
    async (which) => {
      const { world, edit, deployment } = await subject(which);
      expect(JSON.stringify(deployment().spec)).toMatch(IDS);
      world.policy.platformUserIDs = true;
      await edit({ podLabels: { synced: "again" } });
      expect(JSON.stringify(deployment().spec)).not.toMatch(IDS);
      const mounts = () =>
        deployment().spec.template.spec.containers[0].volumeMounts.map(({ mountPath }) => mountPath);
      expect(mounts()).toEqual(["/home/coder/.cache", "/home/coder/.config"]);

      const home = {
        volumes: [{ name: "home", emptyDir: {} }],
        volumeMounts: [{ name: "home", mountPath: "/home/coder" }],
      };
      await edit({ ...home, podSecurityContext: { runAsUser: 7 } });
      expect([deployment().spec.template.spec.securityContext.runAsUser, mounts()]).toEqual([
        7,
        ["/home/coder"],
      ]);
    },
  );

  test("the built-in database stays on its claim, with no group of ours", async () => {
    const { world, state } = await emptyWorld();
    world.policy.platformUserIDs = true;
    await world.apply(managed());
    await world.apply(managed({ podLabels: { synced: "again" } }));
    expect([state(), world.get("Deployment", "main").metadata.annotations["coder.com/storage"]]).toEqual([
      "Ready: Running",
      "volume",
    ]);
    expect(JSON.stringify(podOf(world, "main"))).not.toMatch(IDS);
  });
});

sampleTest(
  "ipv6-pod-address",
  "the relay URL follows the Service's family, unless the spec names one",
  async (sample) => {
    const world = await withManagedSample(sample());
    for (const [kind, name, child, port] of [
      [PLANE, "main", "main", 8080],
      ["CoderWorkspaceProxy", "edge", "wsproxy-edge", 3001],
    ]) {
      const relayURL = (address) =>
        variable(world, child, "CODER_DERP_SERVER_RELAY_URL").replace(/\$\(\w+\)/, address);
      expect(relayURL("10.0.0.5")).toBe(`http://10.0.0.5:${port}`);
      await world.patch("Service", child, { spec: { ipFamilies: ["IPv6"] } });
      expect(relayURL("fd00:10:244::5")).toBe(`http://[fd00:10:244::5]:${port}`);
      await world.delete("Service", child);
      expect(relayURL("fd00:10:244::5")).toBe(`http://[fd00:10:244::5]:${port}`);
      await world.patch(kind, name, { spec: { podIPFamily: "IPv4" } });
      expect(relayURL("10.0.0.5")).toBe(`http://10.0.0.5:${port}`);
    }
  },
);

sampleTest(
  "load-balancer-settings",
  "they reach the Service, and only once Coder has a user",
  async (sample) => {
    const { world, state } = await emptyWorld();
    const seen = [];
    world.store.onWrite(() => seen.push(world.get("Service", "main")?.spec));
    const [secret, plane] = sample();
    const service = { ...plane.spec.service, loadBalancerSourceRanges: ["192.0.2.0/24"] };
    await world.apply(secret, {
      ...plane,
      spec: { ...plane.spec, service: { ...service, nodePort: 30_080 } },
    });
    expect([state(), seen.at(-1)]).toMatchObject([
      "Ready: Running",
      { ...service, ports: [{ nodePort: 30_080 }] },
    ]);
    expect(JSON.stringify(seen.find(Boolean))).not.toMatch(/loadBalancer|externalTraffic|nodePort/i);
  },
);

test.each(["proxy", "server"])(
  "a %s names a setting that Kubernetes would refuse in its Service or Ingress",
  async (which) => {
    const { edit, state, message } = await subject(which);
    const balancer = (more) => ({ service: { type: "LoadBalancer", ...more } });
    for (const [spec, complaint] of [
      [
        { service: { type: "NodePort", loadBalancerClass: "a.test/b" } },
        "loadBalancerClass: needs type LoadBalancer",
      ],
      [
        { service: { externalTrafficPolicy: "Local" } },
        "externalTrafficPolicy: needs type NodePort or LoadBalancer",
      ],
      [balancer({ httpsNodePort: 30_443 }), "httpsNodePort: needs spec.tls"],
      [balancer({ loadBalancerIP: "192.0.2" }), "loadBalancerIP: must be an IP address"],
      [balancer({ loadBalancerSourceRanges: ["192.0.2.1"] }), "loadBalancerSourceRanges: must be ranges"],
      [{ expose: { ingress: { host: "https://a.test" } } }, "ingress.host: must be a lower-case host name"],
    ]) {
      await edit(spec);
      expect([state(), message()]).toEqual(["Stalled: InvalidSpec", expect.stringContaining(complaint)]);
    }
  },
);

describe("metrics", () => {
  const scraped = (world, name) => [
    variable(world, name, "CODER_PROMETHEUS_ADDRESS"),
    podOf(world, name).containers[0].ports?.find((port) => port.name === "prometheus-http")?.containerPort,
  ];

  sampleTest("metrics-on-loopback", "they can be scraped", async (sample) => {
    const world = await withManagedSample(sample());
    for (const name of ["main", "provisioner-pool"])
      expect(scraped(world, name)).toEqual(["0.0.0.0:2112", 2112]);
  });

  test.each(Object.keys(POD_KINDS))("of a %s follow its settings, wherever they are", async (which) => {
    const { container, deployment } = POD_KINDS[which];
    const { world, edit } = await subject(which, {}, configMap("on", { CODER_PROMETHEUS_ENABLE: "1" }));
    const fromConfigMap = { containers: [{ name: container, envFrom: [{ configMapRef: { name: "on" } }] }] };
    for (const [spec, expected] of [
      [{ podTemplate: { spec: fromConfigMap } }, ["0.0.0.0:2112", 2112]],
      [{ extraArgs: ["--prometheus-enable", "--prometheus-address=:9000"] }, [undefined, 9000]],
      [{ extraArgs: ["--prometheus-enable", "--prometheus-address=127.0.0.1:2112"] }, [undefined, undefined]],
      [{}, [undefined, undefined]],
    ]) {
      await edit(spec);
      expect(scraped(world, deployment)).toEqual(expected);
    }
  });
});

describe("a Coder with several replicas", () => {
  const budgets = (world) =>
    world.store.list("PodDisruptionBudget", "coder").map(({ metadata }) => metadata.name);

  test("gets a disruption budget and prefers separate nodes, and one with a single replica does not", async () => {
    const { world, edit, state, deployment } = await subject("server", { replicas: 2 });
    const { selector, template } = deployment().spec;
    expect([state(), world.get("PodDisruptionBudget", "main").spec]).toMatchObject([
      "Ready: Running",
      { maxUnavailable: 1, selector },
    ]);
    expect(
      template.spec.affinity.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution,
    ).toMatchObject([
      { podAffinityTerm: { topologyKey: "kubernetes.io/hostname", labelSelector: selector } },
    ]);
    await edit({ replicas: 1 });
    expect([budgets(world), podOf(world, "main").affinity]).toEqual([[], undefined]);
  });

  test("makes way for its owner's own budget and spreading", async () => {
    const topologySpreadConstraints = [
      { maxSkew: 1, topologyKey: "zone", whenUnsatisfiable: "DoNotSchedule" },
    ];
    const { world } = await subject("server", { replicas: 2, topologySpreadConstraints });
    const budget = (name, value) => ({
      apiVersion: "policy/v1",
      kind: "PodDisruptionBudget",
      metadata: { name, namespace: "coder" },
      spec: {
        selector: {
          matchExpressions: [{ key: "app.kubernetes.io/instance", operator: "In", values: [value] }],
        },
      },
    });
    await world.apply(budget("database", "postgres"));
    expect(budgets(world).sort()).toEqual(["database", "main"]);
    await world.apply(budget("theirs", "main"));
    expect([budgets(world).sort(), podOf(world, "main").affinity]).toEqual([
      ["database", "theirs"],
      undefined,
    ]);
  });
});
