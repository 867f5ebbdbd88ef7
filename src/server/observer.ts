// Logs and counts what happens. Nothing here is given a body.
import type { Logger } from "pino";
import type { CallReport } from "../controller/routes.ts";
import type { LedgerEvent } from "../ledger/input.ts";
import type { Metrics } from "./metrics.ts";

export type Observer = ReturnType<typeof createObserver>;

/** Leaves out the message: an error that nobody foresaw can quote the secret that caused it. */
function trace(error: unknown): { type: string; frames?: string[] } {
  if (!(error instanceof Error)) return { type: typeof error };
  const lines = (error.stack ?? "").replace(error.message, "").split("\n");
  return {
    type: error.constructor.name,
    frames: lines.filter((line) => line.startsWith("    at ")).map((line) => line.trim()),
  };
}

export function createObserver(log: Logger, metrics: Metrics) {
  return {
    onCall(report: CallReport) {
      metrics.hookCall(report);
      log[report.status === 400 ? "warn" : report.changed ? "info" : "debug"](report, "Hook call");
    },
    onEvent({ hook, object, type, message }: LedgerEvent & { hook: string; object: string }) {
      metrics.ledgerEvent(hook, type);
      log[type === "leftover" ? "warn" : "info"]({ hook, object, event: type }, "%s", message);
    },
    onRejection(rejection: { route: string | undefined; status: number; fault: string }) {
      metrics.rejection(rejection.status);
      log[rejection.status === 404 ? "debug" : "warn"](rejection, "Request refused");
    },
    onCrash(call: Pick<CallReport, "hook" | "action" | "object" | "durationMs">, error: unknown) {
      const report = { ...call, reason: "InternalError", status: 500 };
      metrics.hookCall(report);
      log.error({ ...report, error: trace(error) }, "Hook call failed");
    },
  };
}
