// What Prometheus, Grafana and kube-state-metrics need. The alerts and the dashboard are written by hand.
import type { ResourceDefinition } from "../controller/hook.ts";
import { API_GROUP, API_VERSION } from "../kube/kinds.ts";
import type { Manifest } from "../kube/objects.ts";
import { LABELS } from "./service.ts";
import type { Values } from "./templating.ts";
import { NAME } from "./values.ts";

function forOperator(values: Values, kind: string, spec: unknown): Manifest {
  const metadata = { name: NAME, namespace: values.namespace, labels: LABELS };
  return { apiVersion: "monitoring.coreos.com/v1", kind, metadata, spec };
}

export function podMonitor(values: Values): Manifest {
  return forOperator(values, "PodMonitor", {
    jobLabel: "app.kubernetes.io/name",
    selector: { matchLabels: LABELS },
    podMetricsEndpoints: [{ port: "metrics" }],
  });
}

export const prometheusRule = (values: Values, rules: unknown) =>
  forOperator(values, "PrometheusRule", rules);

export function dashboard(values: Values, json: string): Manifest {
  const labels = { ...LABELS, grafana_dashboard: "1" };
  const metadata = { name: `${NAME}-dashboard`, namespace: values.namespace, labels };
  return { apiVersion: "v1", kind: "ConfigMap", metadata, data: { [`${NAME}.json`]: json } };
}

const gauge = (name: string, help: string, source: object) => ({
  name,
  help,
  each: { type: "Gauge", gauge: source },
});

const OBJECT_METRICS = [
  // An object that has never been synced has no conditions, so only this metric shows it.
  gauge("created", "When the object was created, in Unix time.", { path: ["metadata", "creationTimestamp"] }),
  gauge("condition", "1 while the condition is true.", {
    path: ["status", "conditions"],
    labelsFromPath: { type: ["type"], reason: ["reason"] },
    valueFrom: ["status"],
  }),
];

/** Values for kube-state-metrics' own chart, which make it report the conditions of every kind. */
export function kubeStateMetricsValues(resources: ResourceDefinition[]): object {
  const entries = resources.map(({ kind, plural }) => ({
    groupVersionKind: { group: API_GROUP, version: API_VERSION.slice(API_GROUP.length + 1), kind },
    resourcePlural: plural,
    metricNamePrefix: "coder_sync_object",
    commonLabels: { kind },
    labelsFromPath: { namespace: ["metadata", "namespace"], name: ["metadata", "name"] },
    metrics: OBJECT_METRICS,
  }));
  const plurals = resources.map(({ plural }) => plural);
  return {
    rbac: { extraRules: [{ apiGroups: [API_GROUP], resources: plurals, verbs: ["list", "watch"] }] },
    customResourceState: {
      enabled: true,
      config: { kind: "CustomResourceStateMetrics", spec: { resources: entries } },
    },
  };
}
