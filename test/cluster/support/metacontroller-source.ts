// What Metacontroller publishes, without the network: from the checkout that METACONTROLLER_SOURCE names, or else stood in for.
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { METACONTROLLER_USER } from "./kubernetes.ts";
import { METACONTROLLER_CRDS } from "./metacontroller.ts";
import type { Sandbox } from "./sandbox.ts";

const SOURCE = process.env.METACONTROLLER_SOURCE;
export const WHICH_SOURCE = SOURCE
  ? `Metacontroller's own chart and manifests (${SOURCE})`
  : "stand-ins for Metacontroller's chart and manifests";

const [, , namespace, name] = METACONTROLLER_USER.split(":");
const BINDING = {
  apiVersion: "rbac.authorization.k8s.io/v1",
  kind: "ClusterRoleBinding",
  metadata: { name },
  roleRef: { apiGroup: "rbac.authorization.k8s.io", kind: "ClusterRole", name: "cluster-admin" },
  subjects: [{ kind: "ServiceAccount", namespace, name }],
};

function statefulSet(args: unknown) {
  const labels = { app: name };
  const template = { metadata: { labels }, spec: { containers: [{ name, image: name, args }] } };
  const spec = { selector: { matchLabels: labels }, template };
  return { apiVersion: "apps/v1", kind: "StatefulSet", metadata: { namespace, name }, spec };
}

const documents = (...objects: object[]) => objects.map((object) => JSON.stringify(object)).join("\n---\n");

/** A folder to use in place of the published chart's address. */
export function localChart(sandbox: Sandbox): string {
  if (SOURCE) return join(SOURCE, "deploy/helm/metacontroller");
  sandbox.write("chart/Chart.yaml", documents({ apiVersion: "v2", name, version: "4.17.2" }));
  const objects = documents(...METACONTROLLER_CRDS, BINDING, statefulSet("ARGS"));
  sandbox.write("chart/templates/all.yaml", objects.replace('"ARGS"', "{{ toJson .Values.commandArgs }}"));
  return sandbox.path("chart");
}

/** A copy of manifests/metacontroller whose base is a local folder. */
export function localKustomization(sandbox: Sandbox): string {
  const ours = readFileSync("manifests/metacontroller/kustomization.yaml", "utf8");
  const [address, path] = /https:\S+\/\/(\S+)\?ref=\S+/.exec(ours)!;
  sandbox.write("overlay/kustomization.yaml", ours.replace(address, "base"));
  if (SOURCE) cpSync(join(SOURCE, path!), sandbox.path("overlay/base"), { recursive: true });
  else {
    const home = { apiVersion: "v1", kind: "Namespace", metadata: { name: namespace } };
    sandbox.write(
      "overlay/base/all.yaml",
      documents(home, ...METACONTROLLER_CRDS, BINDING, statefulSet(["--stock"])),
    );
    sandbox.write("overlay/base/kustomization.yaml", documents({ resources: ["all.yaml"] }));
  }
  return sandbox.path("overlay");
}
