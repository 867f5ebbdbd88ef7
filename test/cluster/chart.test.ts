// What Helm and Kustomize make of the manifests. It needs their programs, but no cluster.
import { readFileSync } from "node:fs";
import { afterAll, beforeAll, expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { checkout } from "../../scripts/files.ts";
import { DEFAULT_NAMESPACE } from "../../src/manifests/values.ts";
import { readSettings } from "../../src/server/settings.ts";
import { installPrograms } from "./support/programs.ts";
import { Sandbox } from "./support/sandbox.ts";
import { clusterObstacle, describeUnless } from "./support/suite.ts";

let sandbox: Sandbox;

/** By kind and name, and without the empty fields that only the chart spells out. */
function objectsIn(yaml: string) {
  const withoutEmpty = (value: any) => {
    if (typeof value !== "object" || value === null) return value ?? undefined;
    const entries = Object.entries(value).map(([key, field]) => [key, withoutEmpty(field)]);
    const kept = entries.filter(([, field]) => field !== undefined && field !== "");
    if (kept.length === 0) return undefined;
    return Array.isArray(value) ? kept.map(([, item]) => item) : Object.fromEntries(kept);
  };
  // Helm puts the revision into the Job's name.
  const documents = parseAllDocuments(yaml.replace("name: coder-sync-setup-1", "name: coder-sync-setup"));
  const objects = documents.flatMap((document) => withoutEmpty(document.toJSON()) ?? []);
  return Object.fromEntries(objects.map((each) => [`${each.kind}/${each.metadata.name}`, each]));
}

const render = (values = {}, chart = "manifests/chart") =>
  sandbox.run(
    [
      "helm",
      "template",
      "coder-sync",
      chart,
      "--include-crds",
      `--namespace=${DEFAULT_NAMESPACE}`,
      "--values=-",
    ],
    {
      input: JSON.stringify(values),
    },
  );

async function podsWith(values: object, chart?: string) {
  const objects = objectsIn(await render(values, chart));
  const [service, job] = ["Deployment/coder-sync", "Job/coder-sync-setup"].map(
    (key) => objects[key].spec.template,
  );
  const containers = [...service.spec.initContainers, ...service.spec.containers, ...job.spec.containers];
  const env = Object.fromEntries(service.spec.containers[0].env.map(({ name, value }) => [name, value]));
  return { objects, service, job, containers, env };
}

describeUnless(clusterObstacle(), "The chart", () => {
  beforeAll(async () => {
    await installPrograms();
    sandbox = new Sandbox();
  });
  afterAll(() => sandbox.close());

  test("holds the same objects as the Kustomize folders", async () => {
    const folders = ["install", "metacontroller-role", "cert-manager", "monitoring"];
    const built = await Promise.all(
      folders.map((folder) => sandbox.run(["kubectl", "kustomize", `manifests/${folder}`])),
    );
    const { [`Namespace/${DEFAULT_NAMESPACE}`]: namespace, ...rest } = objectsIn(built.join("---\n"));
    expect(namespace.metadata.labels["pod-security.kubernetes.io/enforce"]).toBe("restricted");
    const monitoring = { podMonitor: true, prometheusRule: true, dashboard: true };
    expect({
      ...objectsIn(await render({ tls: { certManager: true } })),
      ...objectsIn(await render({ metacontroller: { createRole: true }, monitoring })),
    }).toEqual(rest);
  });

  test("renders the same bytes every time, and no Secret, so that a GitOps tool has none to overwrite", async () => {
    const [first, second] = [await render(), await render()];
    expect(first).toBe(second);
    expect(Object.values(objectsIn(first)).map(({ kind }) => kind)).not.toContain("Secret");
  });

  test("keeps a Flux HelmRelease from taking the finished Job's deletion for drift", async () => {
    const { metadata } = (await podsWith({})).objects["Job/coder-sync-setup"];
    expect(metadata.annotations["helm.toolkit.fluxcd.io/driftDetection"]).toBe("disabled");
  });

  test.for([
    [{}, `coder-sync:${checkout.version}`],
    ["registry.example.com/sync:1", "registry.example.com/sync:1"],
    [{ repository: "localhost:5000/sync" }, `localhost:5000/sync:${checkout.version}`],
    [{ repository: "sync", tag: "2", digest: "sha256:0a" }, "sync:2@sha256:0a"],
  ])("gives every container the image %j", async ([image, expected]) => {
    const { containers } = await podsWith({ image });
    expect(containers.map((each) => each.image)).toEqual([expected, expected, expected]);
  });

  test("places both pods as told", async () => {
    const nodeAffinity = { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 1 }] };
    const both = {
      imagePullSecrets: [{ name: "pull" }],
      nodeSelector: { pool: "system" },
      tolerations: [{ key: "system" }],
      priorityClassName: "high",
    };
    const affinity = { nodeAffinity, podAntiAffinity: nodeAffinity };
    const { service, job, containers } = await podsWith({
      ...both,
      affinity,
      image: { pullPolicy: "Always" },
    });
    expect(service.spec).toMatchObject({ ...both, affinity });
    expect(job.spec).toMatchObject(both);
    expect(job.spec.affinity).toEqual({ nodeAffinity });
    expect(containers.map((each) => each.imagePullPolicy)).toEqual(["Always", "Always", "Always"]);
  });

  test("names no user or group, so that OpenShift can assign them", async () => {
    const { service, job } = await podsWith({});
    expect(JSON.stringify([service, job])).not.toMatch(/runAsUser|runAsGroup|fsGroup/);
    // Kubernetes can check `runAsNonRoot` only against a number.
    expect(readFileSync("Dockerfile", "utf8")).toMatch(/^USER [1-9]\d*:/m);
  });

  test("passes on a proxy, the platform's settings and more variables, and leaves the way out open", async () => {
    const proxy = { httpProxy: "http://a:3128", httpsProxy: "http://b:3128", noProxy: ".corp,10.0.0.0/8" };
    const extra = {
      extraEnv: [{ name: "BODY_LIMIT_BYTES", value: "2048" }],
      extraEnvFrom: [{ secretRef: { name: "more" } }],
    };
    const { objects, service, env } = await podsWith({
      proxy,
      platformUserIDs: true,
      clusterDomain: "corp.local",
      ...extra,
    });
    expect(env).toMatchObject({
      HTTP_PROXY: proxy.httpProxy,
      HTTPS_PROXY: proxy.httpsProxy,
      NO_PROXY: proxy.noProxy,
    });
    expect(readSettings(env)).toMatchObject({
      PLATFORM_USER_IDS: true,
      CLUSTER_DOMAIN: "corp.local",
      BODY_LIMIT_BYTES: 2048,
    });
    expect(service.spec.containers[0].envFrom).toEqual(extra.extraEnvFrom);
    expect(objects["NetworkPolicy/coder-sync"].spec.policyTypes).toEqual(["Ingress"]);
    expect((await podsWith({})).env).not.toHaveProperty("HTTPS_PROXY");
  });

  test("carries any text in a value through as text", async () => {
    const note = 'a: "b" # {{ c }}\n---\nd';
    const { objects, service, env } = await podsWith({
      podAnnotations: { note },
      commonAnnotations: { note },
      extraEnv: [{ name: "NOTE", value: note }],
    });
    expect([
      service.metadata.annotations.note,
      objects["Job/coder-sync-setup"].metadata.annotations.note,
      env.NOTE,
    ]).toEqual([note, note, note]);
  });

  test("labels every object, and selects its pods as before", async () => {
    const monitoring = { podMonitor: true, labels: { release: "prometheus" } };
    const { objects, service, job } = await podsWith({
      commonLabels: { team: "a" },
      podLabels: { team: "b" },
      monitoring,
    });
    const labelled = Object.values(objects).filter(({ kind }) => kind !== "CustomResourceDefinition");
    expect(new Set([...labelled, job].map(({ metadata }) => metadata.labels.team))).toEqual(new Set(["a"]));
    expect(service.metadata.labels).toEqual({ "app.kubernetes.io/name": "coder-sync", team: "b" });
    expect(objects["Deployment/coder-sync"].spec.selector.matchLabels).toEqual({
      "app.kubernetes.io/name": "coder-sync",
    });
    expect(objects["PodMonitor/coder-sync"].metadata.labels.release).toBe("prometheus");
  });

  test.for([
    [{ replica: 3 }, /schema[^]*replica/],
    [{ logLevel: "loud" }, /schema[^]*logLevel/],
    [{ allowedCoderOrigins: ["coder.example.com"] }, /schema[^]*allowedCoderOrigins/],
    [{ image: { repository: "sync:1" } }, /"sync:1", but[^]*A tag goes in image.tag/],
    [{ image: { repository: "" } }, /image.repository is "", but must be a name/],
    [{ image: { repository: "https://registry.example.com/sync" } }, /must be a name/],
    [{ extraEnv: [{ name: "LOG_LEVEL", value: "debug" }] }, /may not set LOG_LEVEL/],
    [{ podLabels: { "app.kubernetes.io/name": "mine" } }, /may not set app.kubernetes.io\/name/],
  ])("refuses the values %j", async ([values, message]) => {
    await expect(render(values)).rejects.toThrow(message);
  });

  test("is released with the published image, as is the single manifest, and only under its own version's tag", async () => {
    const [repository, folder] = ["registry.example.com/sync", sandbox.path("release")];
    const release = (tag: string) =>
      sandbox.run([process.execPath, "--import=tsx", "scripts/release.ts", tag, repository, folder]);
    await expect(release("v99.0.0")).rejects.toThrow(`asks for v${checkout.version}`);
    await release(`v${checkout.version}`);
    await sandbox.run(["helm", "package", `${folder}/chart`, "--destination", folder]);

    const { objects, containers } = await podsWith({}, `${folder}/coder-sync-${checkout.version}.tgz`);
    expect(containers[0].image).toBe(`${repository}:${checkout.version}`);
    const { [`Namespace/${DEFAULT_NAMESPACE}`]: _, ...single } = objectsIn(
      readFileSync(`${folder}/install.yaml`, "utf8"),
    );
    expect(single).toEqual(objects);
  });

  test("starts the service only when all of its files are there", async () => {
    const [shell, flag, script, name, ...files] = (await podsWith({})).containers[0].command;
    const paths = files.map((file) => sandbox.path(file));
    for (const file of files.slice(0, -1)) sandbox.write(file, "x");
    const pod = sandbox.spawn("init", [shell, flag, script, name, ...paths], {});
    await expect
      .poll(() => readFileSync(sandbox.path("init.log"), "utf8"), { timeout: 30_000 })
      .toContain(paths.at(-1));
    expect(pod.exitCode).toBe(null);
    sandbox.write(files.at(-1), "x");
    await expect.poll(() => pod.exitCode, { timeout: 30_000 }).toBe(0);
  });
});
