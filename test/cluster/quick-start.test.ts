// First installs on an empty cluster, in the order that a person follows: Metacontroller already runs when coder-sync comes.
import { chmodSync, readFileSync } from "node:fs";
import { delimiter, dirname } from "node:path";
import { expect, test } from "vitest";
import { checkout } from "../../scripts/files.ts";
import { releaseFiles } from "../../src/manifests/files.ts";
import { DEFAULT_NAMESPACE } from "../../src/manifests/values.ts";
import type { RunningCoder } from "./support/cluster.ts";
import { flags } from "./support/kubernetes.ts";
import { localChart, localKustomization, WHICH_SOURCE } from "./support/metacontroller-source.ts";
import { IS_REAL, RECOMMENDED_FLAGS, schemalessCrd } from "./support/metacontroller.ts";
import { connect, provisioner } from "./support/objects.ts";
import { PATH } from "./support/programs.ts";
import { cluster, describeCluster, say } from "./support/suite.ts";

const IMAGE = "registry.example.com/coder-sync";

/** The page's first block of commands that holds these words. */
function commandsIn(page: string, words: string): string {
  const blocks = readFileSync(page, "utf8").matchAll(/^```sh\n([^]*?)^```/gm);
  return [...blocks].map((match) => match[1]!).find((text) => text.includes(words))!;
}

/** The commands of the README's block that installs Metacontroller. A pipeline is one command. */
function quickStart(): string[] {
  const block = commandsIn("README.md", "helm install metacontroller");
  const lines = block.replaceAll(/(?:\\|(\|))\n/g, "$1").split("\n");
  return lines.filter((line) => !/^\s*(#|$)/.test(line));
}

/** No container engine is at hand, so this `docker` runs the image's entry point with the arguments after its name. */
function fakeDocker(): string {
  const program = cluster.program.map((word) => `'${word}'`).join(" ");
  const script = `#!/bin/sh -e\nwhile [ "$1" != ${IMAGE}:${checkout.version} ]; do shift; done\nshift\nexec ${program} "$@"\n`;
  const file = cluster.sandbox.write("bin/docker", script);
  chmodSync(file, 0o755);
  return dirname(file);
}

/** Plays the kubelet for the StatefulSet that was just installed. */
async function startMetacontroller() {
  say(`With ${WHICH_SOURCE}`);
  const { spec } = (await cluster.api.get("StatefulSet", "metacontroller", "metacontroller"))!;
  expect(spec.template.spec.containers[0].args).toEqual(flags(RECOMMENDED_FLAGS));
  await cluster.metacontroller.start();
  cluster.namespace = DEFAULT_NAMESPACE;
}

async function expectNoWarnings() {
  await cluster.untilQuiet();
  const events = await cluster.api.list("Event");
  // A busy API server can warn about its own Service while it boots, before anything is installed.
  const isAPIServers = ({ involvedObject: { kind, namespace, name } }) =>
    `${kind} ${namespace}/${name}` === "Service default/kubernetes";
  const warnings = events.filter((event) => event.type !== "Normal" && !isAPIServers(event));
  expect(warnings.map(({ message }) => message)).toEqual([]);
  // The stand-in raises no events, and logs what would be one.
  if (IS_REAL)
    expect(events.map(({ message }) => message)).toContain("Started controller: coderprovisioners");
  else expect(cluster.metacontroller.log()).toBe("");
}

const routeController = () => cluster.api.get("DecoratorController", undefined, "coder-http-route");

describeCluster("The README's quick start, without the Gateway API", { bare: true }, () => {
  let notes: string;
  let coder: RunningCoder;

  test("gets from nothing to a Ready pool in five commands, and raises no warning", async () => {
    coder = await cluster.startCoder();
    const env = {
      IMAGE,
      CODER_URL: coder.url,
      CODER_TOKEN: coder.token,
      PATH: fakeDocker() + delimiter + PATH,
    };
    const run = (command: string) =>
      cluster.sandbox.run(["bash", "-o", "pipefail", "-euc", command], { env });
    const [metacontroller, coderSync, ...rest] = quickStart();
    expect(rest.length).toBeLessThanOrEqual(3);

    await run(metacontroller!.replace(/oci:\S+/, localChart(cluster.sandbox)));
    await startMetacontroller();
    notes = await run(coderSync!);
    // Nobody waits for the pods before typing the next command.
    await Promise.all([cluster.finishInstall(), run(rest.join("\n"))]);

    expect(await cluster.kubectl("get", "cprov", "-A")).toMatch(/^coder +builders +True /m);
    expect(coder.keys).toHaveLength(1);
    expect(await routeController()).toBeUndefined();
    await expectNoWarnings();
  });

  test("is told by the chart how to check the install", async () => {
    const [command] = /kubectl wait .*/.exec(notes)!;
    expect(await cluster.sandbox.run(["sh", "-ec", command])).toContain(
      "codercleanup.coder.com/cluster condition met",
    );
    expect(notes).toContain(`${IMAGE}:${checkout.version} connect`);
  });

  test("shows when the token expires", async () => {
    const { status } = (await cluster.api.get("CoderControlPlane", "coder", "main"))!;
    expect(await cluster.kubectl("get", "ccp", "-A")).toMatch(
      new RegExp(`TOKEN EXPIRES.*\n.* ${status.tokenExpiresAt} `),
    );
  });

  test("is undone by the manual's uninstall, which leaves no key and no finalizer", async () => {
    // The namespace gets a CoderCleanup of its own, as after a deletion that failed for a while.
    await cluster.kubectl("label", "namespace", "coder", "coder.com/cleanup=true");
    await cluster.until({ kind: "CoderCleanup", metadata: { name: "namespace.coder" } }, "Ready");
    const commands = ["delete codercleanup cluster", "helm uninstall"].map((words) =>
      commandsIn("docs/install.md", words),
    );
    await cluster.sandbox.run(["sh", "-ec", commands.join("")]);

    expect(coder.keys).toEqual([]);
    expect(await cluster.kubectl("get", "crds", "--output=name")).not.toContain("coder.com");
    expect(
      await cluster.kubectl("get", "secrets,namespaces", "-A", "--output=jsonpath={..metadata.finalizers}"),
    ).toBe("");
  });
});

const crds = [schemalessCrd("gateway.networking.k8s.io/v1", "HTTPRoute", "Namespaced")];

describeCluster("The single manifest, with the Gateway API", { bare: true, crds }, () => {
  test("is installed with one apply, and raises no warning", async () => {
    await cluster.kubectl("apply", "-k", localKustomization(cluster.sandbox));
    await startMetacontroller();
    const manifest = releaseFiles({ ...checkout, repository: IMAGE }).get("install.yaml")!;
    await cluster.kubectl("apply", "-f", cluster.sandbox.write("install.yaml", manifest));
    await cluster.finishInstall();

    await connect(cluster, "team", await cluster.startCoder());
    await cluster.until(await cluster.api.create(provisioner("team", "pool")), "Ready");
    expect(await routeController()).toBeDefined();
    await expectNoWarnings();
  });
});
