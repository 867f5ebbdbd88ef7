// An upgrade from 0.1.0, by the commands in the changelog and in docs/upgrading.md, while Metacontroller keeps running.
import { readFileSync } from "node:fs";
import { relative } from "node:path";
import { expect, test } from "vitest";
import { fakeLicense } from "../fake-coder/index.ts";
import { lasting } from "../control-plane/support.ts";
import { IN_CLUSTER_NAMES, managedCoder, thingsIn } from "../migrate/command.ts";
import type { KubeObject } from "../stand-in/index.ts";
import { plainSecret } from "../support/manifests.ts";
import { installFirstRelease, whyNoFirstRelease } from "./support/first-release.ts";
import { coderObject, connect, credential, provisioner } from "./support/objects.ts";
import { REPO } from "./support/programs.ts";
import { cluster, clusterObstacle, describeUnless, useCluster } from "./support/suite.ts";
import { waitFor } from "./support/wait.ts";

const TEAM = "team";
const UPSTREAM = "https://upstream.test";
const CLEANUP = { kind: "CoderCleanup", metadata: { name: "cluster" } };
const RELEASE = { IMAGE: "registry.example.com/coder-sync", TAG: "next" };
const secretRef = { name: "upstream", key: "key" };

const shell = (script: string) => cluster.sandbox.run(["sh", "-ec", script], { env: RELEASE });
const dependent = (namespace: string, kind: string, name: string, spec = {}) =>
  coderObject(kind, namespace, name, { controlPlaneRef: { name: "coder" }, ...spec });

/** The changelog's patches for these objects: those before its link to the upgrade guide, and those after it. */
function changelogSteps(objects: KubeObject[]): string[] {
  const [, steps] = /^#+ Upgrading from 0\.1\.0$([^]*?)^#/m.exec(readFileSync("CHANGELOG.md", "utf8"))!;
  const middle = steps!.indexOf("](docs/upgrading.md");
  expect(middle).toBeGreaterThan(0);
  return [steps!.slice(0, middle), steps!.slice(middle)].map((text) =>
    Array.from(text.matchAll(/kubectl -n NAMESPACE patch (\w+) NAME .*/g))
      .flatMap(([command, type]) =>
        objects
          .filter(({ kind }) => kind.toLowerCase() === type)
          .map(({ metadata }) =>
            command.replace("NAMESPACE", metadata.namespace!).replace("NAME", metadata.name),
          ),
      )
      .join("\n"),
  );
}

function upgradeCommands(tool: string): string {
  const page = readFileSync("docs/upgrading.md", "utf8");
  const [, commands] = /```sh\n([^]*?)```/.exec(page.slice(page.indexOf(`## With ${tool}`)))!;
  if (tool === "Helm") return commands!;
  const overlay = cluster.sandbox.path("overlay");
  const images = [{ name: "coder-sync", newName: RELEASE.IMAGE, newTag: RELEASE.TAG }];
  const resources = [relative(overlay, `${REPO}manifests/install`)];
  cluster.sandbox.write("overlay/kustomization.yaml", JSON.stringify({ resources, images }));
  return `${/kubectl apply -k manifests\/metacontroller-role/.exec(page)}\n${commands!.replace("overlay", overlay)}`;
}

/** A managed control plane, and a ready object of each kind that depends on one. */
async function populate() {
  const { coder, port } = await managedCoder(cluster, TEAM, { firstUser: false, licensed: false });
  const organization = coder.organization.name;
  await cluster.kubectl("create", "namespace", TEAM);
  await cluster.api.create(plainSecret("licence", { license: fakeLicense() }, TEAM));
  await cluster.api.create(credential(TEAM, "upstream", { key: "the-upstream-key" }, UPSTREAM));
  const objects = [
    coderObject("CoderControlPlane", TEAM, "coder", {
      ...lasting,
      service: { port },
      licenseSecretRef: { name: "licence" },
      mcpServers: { organizations: [organization] },
    }),
    provisioner(TEAM, "pool", { terminationGracePeriodSeconds: 1 }),
    dependent(TEAM, "CoderWorkspaceProxy", "europe"),
    dependent(TEAM, "CoderAIProvider", "models", {
      type: "openai",
      baseURL: UPSTREAM,
      apiKeySecretRef: secretRef,
    }),
    dependent(TEAM, "CoderMCPServer", "tickets", {
      organization,
      slug: "tickets",
      displayName: "Tickets",
      url: UPSTREAM,
      auth: { type: "api_key", apiKey: { header: "X-Key", secretRef } },
    }),
  ];
  await Promise.all(objects.map(async (object) => cluster.until(await cluster.api.create(object), "Ready")));
  return { coder, objects };
}

/** An external control plane, and a record in CoderCleanup of a proxy that its Coder fails to delete. */
async function leaveSomethingBehind() {
  const coder = await cluster.startCoder();
  const plane = await connect(cluster, "other", coder);
  const proxy = await cluster.until(
    await cluster.api.create(dependent("other", "CoderWorkspaceProxy", "gone")),
    "Ready",
  );
  coder.inject({ method: "DELETE" }, { type: "down" });
  await cluster.api.delete(proxy);
  await cluster.untilGone(proxy, 200_000);
  expect((await cluster.api.reread(CLEANUP))!.status.records).toBe(1);
  return { coder, plane };
}

const secrets = async () =>
  Object.fromEntries(
    (await cluster.api.list("Secret")).flatMap(({ type, metadata, data }) =>
      type.startsWith("helm.sh/")
        ? []
        : [[`${metadata.namespace}/${metadata.name}`, { uid: metadata.uid, data }]],
    ),
  );

for (const tool of ["Helm", "Kustomize"] as const) {
  const name = `An upgrade from 0.1.0 with ${tool}`;
  describeUnless(clusterObstacle() ?? whyNoFirstRelease(), name, () => {
    useCluster(name, () => ({ bare: true }));

    test(
      "keeps every key, token and Secret, and goes on to delete what is coder-sync's",
      { timeout: 600_000 },
      async () => {
        await installFirstRelease(cluster, tool, IN_CLUSTER_NAMES);
        const [{ coder, objects }, other] = await Promise.all([populate(), leaveSomethingBehind()]);
        const owned = () => [...thingsIn(coder), ...coder.tokens].map(({ id }) => id);
        const before = { owned: owned(), secrets: await secrets() };
        expect(thingsIn(coder)).toHaveLength(4);

        const [first, last] = changelogSteps(objects);
        await shell(first!);
        await shell(upgradeCommands(tool));
        await cluster.finishInstall({ env: IN_CLUSTER_NAMES });
        other.coder.heal();
        await shell(last!);

        // The old release's status also says Ready, so each object gets an edit that only the new one can have seen.
        const edited = (object: KubeObject) =>
          cluster.api.patch(object, {
            spec: object.kind === "CoderControlPlane" ? { allowImports: true } : { deletionPolicy: "Delete" },
          });
        for (const object of [other.plane, ...objects]) await cluster.until(await edited(object), "Ready");
        expect(owned()).toEqual(before.owned);
        expect(await secrets()).toMatchObject(before.secrets);
        expect(await cluster.api.get("Role", TEAM, "provisioner-pool")).toBeDefined();
        const { spec } = (await cluster.api.get("Deployment", cluster.namespace, "coder-sync"))!.spec
          .template;
        expect(spec.containers[0].image).toBe(`${RELEASE.IMAGE}:${RELEASE.TAG}`);
        expect(spec.containers[0].env).toContainEqual({
          name: "LOG_LEVEL",
          value: tool === "Helm" ? "debug" : "info",
        });
        expect(await cluster.api.get("DecoratorController", undefined, "coder-http-route")).toBeUndefined();

        for (const object of objects.slice(1)) await cluster.api.delete(object);
        const swept = () => [...thingsIn(coder), ...thingsIn(other.coder)].length === 0;
        await waitFor("what the old release made to be deleted", swept, { timeoutMs: 150_000 });
      },
    );
  });
}
