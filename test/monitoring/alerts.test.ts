import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { hooks } from "../../src/main.ts";
import { resourcesOf } from "../../src/manifests/crd.ts";
import { kubeStateMetricsValues } from "../../src/manifests/monitoring.ts";

const CASES = "test/monitoring/alerts.promtool.yaml";
const { groups } = parse(readFileSync("manifests/monitoring/alerts.yaml", "utf8"));
const all = (text, pattern) => new Set(Array.from(text.matchAll(pattern), (match) => match[1]));

test("Every alert has a case in which it fires", () => {
  const firing = all(readFileSync(CASES, "utf8"), /(?:\{alertname="|alertname: )(\w+)/g);
  expect(firing).toEqual(new Set(groups.flatMap(({ rules }) => rules.map(({ alert }) => alert))));
});

test("Each alert fires for its fault, and none for a healthy install", ({ skip }) => {
  const { error, status, stdout, stderr } = spawnSync("promtool", ["test", "rules", CASES]);
  skip(error?.code === "ENOENT" && process.env.CI !== "true", "promtool is not on PATH");
  expect(status, `${error ?? ""}${stdout}${stderr}`).toBe(0);
});

test.each(resourcesOf(hooks))(
  "kube-state-metrics gives a $kind the metrics and labels that the alerts read",
  (resource) => {
    const { rbac, customResourceState } = kubeStateMetricsValues(resourcesOf(hooks));
    const entry = customResourceState.config.spec.resources.find(
      (each) => each.groupVersionKind.kind === resource.kind,
    );
    const { rules } = groups.find(({ name }) => name === "coder-sync-objects");
    const queries = JSON.stringify(rules);
    const condition = entry.metrics.find(({ name }) => name === "condition").each.gauge;

    expect(rbac.extraRules[0].resources).toContain(resource.plural);
    expect(all(queries, /(coder_sync_\w+)/g)).toEqual(
      new Set(entry.metrics.map(({ name }) => `${entry.metricNamePrefix}_${name}`)),
    );
    const labels = Object.keys({
      ...entry.commonLabels,
      ...entry.labelsFromPath,
      ...condition.labelsFromPath,
    });
    expect(labels).toEqual(expect.arrayContaining([...all(queries, /\$labels\.(\w+)/g), "type"]));
    const fields = Object.keys(resource.status.properties[condition.path[1]].items.properties);
    expect(fields).toEqual(
      expect.arrayContaining([...Object.values(condition.labelsFromPath).flat(), ...condition.valueFrom]),
    );
  },
);
