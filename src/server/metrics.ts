// No label holds an object's name, a URL or any other text of a user's.
import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from "prom-client";
import type { CallEvent } from "../coder/gateway.ts";
import { type Hook, hookName } from "../controller/hook.ts";
import type { CallReport } from "../controller/routes.ts";
import type { LedgerEvent } from "../ledger/input.ts";

const SECONDS = [0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 5, 10];
export const MAX_REASONS = 200;
const REJECTION_CODES = [400, 401, 404, 413, 415, 429];
const EVENT_TYPES = Object.keys({
  created: 0,
  deleted: 0,
  reissued: 0,
  imported: 0,
  adopted: 0,
  forgotten: 0,
  retained: 0,
  refused: 0,
  leftover: 0,
} satisfies Record<LedgerEvent["type"], 0>);

function define(registry: Registry) {
  const metric = (name: string, help: string, ...labelNames: string[]) => ({
    name: `coder_sync_${name}`,
    help,
    labelNames,
    registers: [registry],
  });
  const counter = (...definition: Parameters<typeof metric>) => new Counter(metric(...definition));
  const timer = (...definition: Parameters<typeof metric>) =>
    new Histogram({ ...metric(...definition), buckets: SECONDS });
  return {
    calls: counter("hook_calls_total", "Hook calls that were answered.", "kind", "action", "reason"),
    callTime: timer("hook_duration_seconds", "Time to answer a hook call.", "kind", "action", "reason"),
    rejections: counter("rejected_requests_total", "Requests refused before any hook ran.", "code"),
    coderCalls: counter("coder_requests_total", "Requests sent to Coder.", "route", "outcome"),
    coderTime: timer("coder_request_duration_seconds", "Time that Coder took.", "route", "outcome"),
    events: counter("ledger_events_total", "Effects in Coder, refusals and leftovers.", "kind", "type"),
    files: new Gauge(metric("file_usable", "0 while a watched file cannot be used.", "setting")),
  };
}

export class Metrics {
  readonly registry = new Registry();
  readonly #metrics = define(this.registry);
  readonly #kinds = new Map<string, string>();
  readonly #reasons = new Set(["InternalError", "MalformedRequest"]);

  constructor(hooks: readonly Hook[]) {
    // Its event loop sampler would otherwise wake an idle process 100 times a second.
    collectDefaultMetrics({ register: this.registry, eventLoopMonitoringPrecision: 100 });
    // Series that alerts watch start at zero, or increase() would miss their first event.
    const { calls, events, rejections } = this.#metrics;
    for (const code of REJECTION_CODES) rejections.inc({ code }, 0);
    for (const hook of hooks) {
      const kind = hook.type === "composite" ? hook.resource.kind : hook.name;
      this.#kinds.set(hookName(hook), kind);
      for (const action of ["sync", "finalize"])
        for (const reason of this.#reasons) calls.inc({ kind, action, reason }, 0);
      if (hook.type === "composite") for (const type of EVENT_TYPES) events.inc({ kind, type }, 0);
    }
  }

  hookCall(call: Pick<CallReport, "hook" | "action" | "reason" | "durationMs">): void {
    // A reason can be restated from a status that someone else wrote.
    if (this.#reasons.size < MAX_REASONS && call.reason.length <= 64) this.#reasons.add(call.reason);
    const reason = this.#reasons.has(call.reason) ? call.reason : "Other";
    const labels = { kind: this.#kinds.get(call.hook), action: call.action, reason };
    this.#metrics.calls.inc(labels);
    this.#metrics.callTime.observe(labels, call.durationMs / 1000);
  }

  rejection(code: number): void {
    this.#metrics.rejections.inc({ code });
  }

  coderCall({ route, outcome, ms }: CallEvent): void {
    this.#metrics.coderCalls.inc({ route, outcome });
    this.#metrics.coderTime.observe({ route, outcome }, ms / 1000);
  }

  ledgerEvent(hook: string, type: LedgerEvent["type"]): void {
    this.#metrics.events.inc({ kind: this.#kinds.get(hook), type });
  }

  fileRead(setting: string, usable: boolean): void {
    this.#metrics.files.set({ setting }, Number(usable));
  }
}
