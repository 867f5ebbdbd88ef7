// Lays the generated objects out as Kustomize folders, as a Helm chart and as single manifests.
import { parse, stringify } from "yaml";
import type { Hook } from "../controller/hook.ts";
import type { Manifest } from "../kube/objects.ts";
import { checks, HELPERS, NOTES } from "./chart-text.ts";
import { crdFor, resourcesOf } from "./crd.ts";
import { dashboard, kubeStateMetricsValues, podMonitor, prometheusRule } from "./monitoring.ts";
import { metacontrollerRole, userRoles } from "./rbac.ts";
import { certManagerObjects, fixedSettings, namespaceFor, networkPolicy, workload } from "./service.ts";
import { setupObjects } from "./setup-job.ts";
import { chartValues, defaultValues, toTemplate, type Values } from "./templating.ts";
import { tenantStatusPolicy } from "./tenant-status.ts";
import { NAME, valuesFile, valuesSchema } from "./values.ts";

/** Every file in these folders of manifests/ is generated. */
export const GENERATED_FOLDERS = ["crds", "install", "metacontroller-role", "cert-manager", "chart"];

const HEADER = "# Written by `npm run generate`. Change its source, not this file.\n";

/** What the manifests are made from. */
export interface Release {
  hooks: readonly Hook[];
  version: string;
  /** The text of the two hand-written files in manifests/monitoring. */
  alerts: string;
  dashboard: string;
  /** Where the image is published, if it is. */
  repository?: string;
}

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

const part = (folder: string, name: string, objects: Manifest[], when?: string): Part => ({
  folder,
  name,
  objects,
  when,
});

function parts(hooks: readonly Hook[], values: Values): Part[] {
  return [
    part("install", "service", workload(values)),
    part("install", "network-policy", [networkPolicy(values)], "networkPolicy.enabled"),
    part("install", "user-roles", userRoles(resourcesOf(hooks))),
    part("install", "tenant-status", tenantStatusPolicy(resourcesOf(hooks)), "protectTenantStatus"),
    // After the Deployment, so that in an upgrade the Job cannot mistake the old pods for the new ones.
    part("install", "setup", setupObjects(hooks, values)),
    part(
      "metacontroller-role",
      "metacontroller-role",
      metacontrollerRole(hooks, values),
      "metacontroller.createRole",
    ),
    part("cert-manager", "cert-manager", certManagerObjects(values), "tls.certManager"),
  ];
}

/** Everything but monitoring, with the default values, in the order in which to apply it. */
function plainParts({ hooks, version, repository }: Release): Part[] {
  const defaults = defaultValues(valuesSchema(repository), version);
  const crds = resourcesOf(hooks).map((resource) => part("crds", resource.plural, [crdFor(resource)]));
  return [...crds, part("install", "namespace", [namespaceFor(defaults)]), ...parts(hooks, defaults)];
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

/** The chart reads the alerts and the dashboard from files, because Helm would take their `{{ }}` for its own. */
function monitoringParts(): Part[] {
  const file = (name: string) => `(.Files.Get \`files/${name}\`)`;
  const rule = prometheusRule(chartValues, `{{ toJson (fromYaml ${file("alerts.yaml")}) }}`);
  const board = dashboard(chartValues, `{{ toJson ${file("dashboard.json")} }}`);
  return [
    part("monitoring", "pod-monitor", [podMonitor(chartValues)], "monitoring.podMonitor"),
    part("monitoring", "prometheus-rule", [rule], "monitoring.prometheusRule"),
    part("monitoring", "dashboard", [board], "monitoring.dashboard"),
  ];
}

function template({ folder, name, objects, when }: Part): File {
  const extraLabels = chartValues.entries(
    ...(folder === "monitoring" ? ["monitoring.labels"] : []),
    "commonLabels",
  );
  const withCommonMetadata = (object: Manifest): Manifest => {
    const labels = { ...object.metadata.labels, ...extraLabels };
    const annotations = { ...object.metadata.annotations, ...chartValues.entries("commonAnnotations") };
    return { ...object, metadata: { ...object.metadata, labels, annotations } };
  };
  const body = toTemplate(toYaml(objects.map(withCommonMetadata)));
  return [`chart/templates/${name}.yaml`, when ? `{{- if .Values.${when} }}\n${body}{{- end }}\n` : body];
}

function chartFiles(release: Release): File[] {
  const { hooks, version } = release;
  const schema = valuesSchema(release.repository);
  const chart = {
    apiVersion: "v2",
    name: NAME,
    description: "Runs Coder's moving parts from Kubernetes manifests, behind Metacontroller",
    version,
    appVersion: version,
  };
  return [
    ["chart/Chart.yaml", toYaml([chart])],
    ["chart/values.yaml", `\n${valuesFile(schema)}`],
    ["chart/values.schema.json", `${JSON.stringify(schema, null, 2)}\n`],
    ...resourcesOf(hooks).map((resource): File => [
      `chart/crds/${resource.plural}.yaml`,
      toYaml([crdFor(resource)]),
    ]),
    ...[...parts(hooks, chartValues), ...monitoringParts()].map(template),
    ["chart/templates/_helpers.tpl", HELPERS],
    ["chart/templates/checks.yaml", checks(Object.keys(fixedSettings(chartValues)))],
    ["chart/templates/NOTES.txt", NOTES],
    ["chart/files/alerts.yaml", release.alerts],
    ["chart/files/dashboard.json", release.dashboard],
    ["chart/files/kube-state-metrics-values.yaml", toYaml([kubeStateMetricsValues(resourcesOf(hooks))])],
  ];
}

/** The text of every generated file, by its path under manifests/. */
export function manifestFiles(release: Release): Map<string, string> {
  const defaults = defaultValues(valuesSchema(), release.version);
  const files: File[] = [
    ...kustomizeFiles(plainParts(release)),
    ...chartFiles(release),
    ["monitoring/pod-monitor.yaml", toYaml([podMonitor(defaults)])],
    ["monitoring/prometheus-rule.yaml", toYaml([prometheusRule(defaults, parse(release.alerts))])],
  ];
  return new Map(files.map(([path, text]) => [path, /\.(yaml|tpl)$/.test(path) ? HEADER + text : text]));
}

/** What a release publishes besides the image: the chart, the whole install in one file, and the CRDs alone. */
export function releaseFiles(release: Release): Map<string, string> {
  const single = (...folders: string[]) =>
    toYaml(plainParts(release).flatMap(({ folder, objects }) => (folders.includes(folder) ? objects : [])));
  return new Map([
    ...chartFiles(release),
    ["install.yaml", single("crds", "install")],
    ["crds.yaml", single("crds")],
  ]);
}
