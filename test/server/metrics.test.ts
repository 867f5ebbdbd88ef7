import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { buildInfo } from "../../src/coder/api.ts";
import { systemClock } from "../../src/coder/clock.ts";
import { MAX_REASONS, Metrics } from "../../src/server/metrics.ts";
import { FakeCoder, fakeTransport } from "../fake-coder/index.ts";
import { parent, running, toyHook } from "./support.ts";

const shipped = (name) => readFileSync(`manifests/monitoring/${name}`, "utf8");
const rules = parse(shipped("alerts.yaml")).groups.find(({ name }) => name === "coder-sync").rules;

/** The metrics page after one call that read Coder and made something, one that crashed and one with no token. */
async function scrape() {
  const url = "https://coder.test";
  const fake = new FakeCoder({ clock: systemClock, random: () => 0.5 });
  const sync = async (request, { coder, record }) => {
    if (request.parent.spec) throw new Error("crash");
    await buildInfo(coder.connect({ url, key: "k" }));
    record({ type: "created", message: "Made a key" });
    return { status: { conditions: [{ reason: "Fine" }] }, children: [] };
  };
  const server = await running({ sync, transport: fakeTransport({ [url]: fake }, systemClock) });
  await server.sync();
  await server.sync({ parent: { ...parent, spec: {} } });
  await server.sync({ parent }, { token: "wrong" });
  return server.metrics();
}

test("calls, Coder's answers, effects and refusals are counted, with no object's name or URL", async () => {
  const page = await scrape();
  expect(page.split("\n")).toEqual(
    expect.arrayContaining([
      'coder_sync_hook_calls_total{kind="CoderProvisioner",action="sync",reason="Fine"} 1',
      'coder_sync_hook_calls_total{kind="CoderProvisioner",action="sync",reason="InternalError"} 1',
      'coder_sync_hook_duration_seconds_count{kind="CoderProvisioner",action="sync",reason="Fine"} 1',
      'coder_sync_coder_requests_total{route="GET /buildinfo",outcome="ok"} 1',
      'coder_sync_coder_request_duration_seconds_count{route="GET /buildinfo",outcome="ok"} 1',
      'coder_sync_ledger_events_total{kind="CoderProvisioner",type="created"} 1',
      'coder_sync_ledger_events_total{kind="CoderProvisioner",type="leftover"} 0',
      'coder_sync_rejected_requests_total{code="401"} 1',
    ]),
  );
  expect(page).not.toMatch(/team|coder\.test/);
});

test("reasons that someone made up cannot grow the series without bound", async () => {
  const metrics = new Metrics([toyHook()]);
  for (let n = 0; n < 1000; n++)
    metrics.hookCall({ hook: "coderprovisioners", action: "sync", reason: `Reason${n}`, durationMs: 1 });
  const { values } = await metrics.registry.getSingleMetric("coder_sync_hook_calls_total").get();
  expect(new Set(values.map(({ labels }) => labels.reason)).size).toBeLessThanOrEqual(MAX_REASONS + 1);
  expect(values.reduce((sum, { value }) => sum + value, 0)).toBe(1000);
});

describe("the alerts and the dashboard", () => {
  const all = (text, pattern) => Array.from(text.matchAll(pattern), (match) => match[1]);
  const FUNCTIONS_AND_LABELS = /\{[^}]*\}|\[[^\]]*\]|by \([^)]*\)|\w+\(|\b(sum|min|and)\b/g;
  const SCRAPE_LABELS = ["job", "instance"];

  /** What a query and the text shown with it name, that a metrics page does not have. */
  function unknownNames(query, caption, page) {
    const metrics = all(query.replaceAll(FUNCTIONS_AND_LABELS, " "), /\b([a-z]\w*)/g);
    const labels = [
      ...all(query, /(\w+)(?:=~?|![=~])"/g),
      ...all(query, /by \(([^)]*)\)/g).flatMap((list) => list.split(", ")),
      ...all(caption, /\{\{ ?(?:\$labels\.)?(\w+)/g),
    ];
    return metrics.flatMap((metric) => {
      const sample = `up 1\n${page}`.match(new RegExp(`^${metric}[{ ].*`, "m"))?.[0];
      if (!sample) return [metric];
      const known = [...all(sample, /(\w+)="/g), ...SCRAPE_LABELS];
      return labels.filter((label) => !known.includes(label));
    });
  }

  test("name only metrics and labels that the service has", async () => {
    const page = await scrape();
    const { panels, templating } = JSON.parse(shipped("dashboard.json"));
    const [, metric, label] = templating.list[1].query.match(/label_values\((\w+), (\w+)\)/);
    const queries = [
      // ALERTS is Prometheus's own metric.
      ...rules.map(({ expr, annotations }) => [expr.replace(/unless .* ALERTS.*/, ""), annotations.summary]),
      ...panels.flatMap(({ targets }) => targets.map(({ expr, legendFormat }) => [expr, legendFormat])),
      [metric, `{{${label}}}`],
    ];
    expect(queries.flatMap(([query, caption]) => unknownNames(query, caption, page))).toEqual([]);
    const wrong = 'sum by (a) (rate(coder_sync_hook_calls_total{b!~"x"}[1m])) / rate(c_total[1m])';
    expect(unknownNames(wrong, "{{ $labels.d }}", page)).toEqual(["b", "a", "d", "c_total"]);
  });
});
