// Lays the generated objects out as Kustomize folders and as a Helm chart.
import { stringify } from "yaml";
import { CLEANUP_NAME } from "../controller/handover.ts";
import type { Hook } from "../controller/hook.ts";
import { API_VERSION, CLEANUP } from "../kube/kinds.ts";
import type { Manifest } from "../kube/objects.ts";
import { controllerFor } from "./controllers.ts";
import { crdFor, NEVER_PRUNE, resourcesOf } from "./crd.ts";
import { metacontrollerRole, userRoles } from "./rbac.ts";
import { certManagerObjects, endpoint, namespaceFor, networkPolicy, workload } from "./service.ts";
import { chartValues, defaultValues, NAME, unquoteActions, type Values, valuesFile, valuesSchema } from "./values.ts";

/** Every file in these folders of manifests/ is generated. */
export const GENERATED_FOLDERS = ["crds", "install", "metacontroller-role", "cert-manager", "chart"];

const HEADER = "# Written by `npm run generate`. Change its source, not this file.\n";

type File = [path: string, text: string];

interface Part {
  /** Its file's name, without the extension. */
  name: string;
  objects: Manifest[];
  /** The Kustomize folder that holds it. */
  folder: string;
  /** The chart's value that turns it on, if it is optional. */
  when?: string;
}

const cleanupSingleton: Manifest = {
  apiVersion: API_VERSION,
  kind: CLEANUP.kind,
  metadata: {
    name: CLEANUP_NAME,
    annotations: {
      ...NEVER_PRUNE,
      // It is not healthy until Metacontroller and the service run, so nothing may wait behind it.
      "argocd.argoproj.io/sync-wave": "1",
    },
  },
};

const part = (folder: string, name: string, objects: Manifest[], when?: string): Part => ({ folder, name, objects, when });

function parts(hooks: readonly Hook[], values: Values): Part[] {
  const controllers = hooks.map((hook) => controllerFor(hook, endpoint(values)));
  return [
    part("install", "service", workload(values)),
    part("install", "network-policy", [networkPolicy(values)], "networkPolicy.enabled"),
    part("install", "user-roles", userRoles(resourcesOf(hooks))),
    part("install", "controllers", controllers),
    part("install", "cleanup", [cleanupSingleton]),
    part("metacontroller-role", "metacontroller-role", metacontrollerRole(hooks, values), "metacontroller.createRole"),
    part("cert-manager", "cert-manager", certManagerObjects(values), "tls.certManager"),
  ];
}

function toYaml(objects: object[]): string {
  // Kubernetes reads YAML 1.1, where a bare `on` or `y` is a boolean.
  const options = { aliasDuplicateObjects: false, lineWidth: 0, version: "1.1" } as const;
  return objects.map((object) => stringify(object, options)).join("---\n");
}

function kustomizeFiles(all: Part[]): File[] {
  const folders = [...new Set(all.map(({ folder }) => folder))];
  return folders.flatMap((folder): File[] => {
    const own = all.filter((each) => each.folder === folder);
    const kustomization = {
      apiVersion: "kustomize.config.k8s.io/v1beta1",
      kind: "Kustomization",
      resources: [...(folder === "install" ? ["../crds"] : []), ...own.map(({ name }) => `${name}.yaml`)],
    };
    return [
      [`${folder}/kustomization.yaml`, toYaml([kustomization])],
      ...own.map(({ name, objects }): File => [`${folder}/${name}.yaml`, toYaml(objects)]),
    ];
  });
}

function template({ name, objects, when }: Part): File {
  const body = unquoteActions(toYaml(objects));
  return [`chart/templates/${name}.yaml`, when ? `{{- if .Values.${when} }}\n${body}{{- end }}\n` : body];
}

/** The text of every generated file, by its path under manifests/. */
export function manifestFiles(hooks: readonly Hook[], version: string): Map<string, string> {
  const schema = valuesSchema(version);
  const defaults = defaultValues(schema);
  const crds = resourcesOf(hooks).map((resource) => part("crds", resource.plural, [crdFor(resource)]));
  const namespace = part("install", "namespace", [namespaceFor(defaults)]);
  const chart = {
    apiVersion: "v2",
    name: NAME,
    description: "Runs Coder's moving parts from Kubernetes manifests, behind Metacontroller",
    version,
    appVersion: version,
  };
  const yamlFiles: File[] = [
    ...kustomizeFiles([...crds, namespace, ...parts(hooks, defaults)]),
    ["chart/Chart.yaml", toYaml([chart])],
    ["chart/values.yaml", `\n${valuesFile(schema)}`],
    // Helm waits for what is in crds/ before it reads the templates, so one release can hold CoderCleanup too.
    ...crds.map(({ name, objects }): File => [`chart/crds/${name}.yaml`, toYaml(objects)]),
    ...parts(hooks, chartValues).map(template),
  ];
  return new Map([
    ...yamlFiles.map(([path, text]): File => [path, HEADER + text]),
    ["chart/values.schema.json", `${JSON.stringify(schema, null, 2)}\n`],
  ]);
}
