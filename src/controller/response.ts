// Builds a response to Metacontroller.
import { conclude, type Result } from "../kube/conditions.ts";
import { merged } from "../kube/merged.ts";
import type { Manifest } from "../kube/objects.ts";
import { resyncAfter, type SyncResponse } from "../kube/protocol.ts";
import { restateAll } from "../kube/restate.ts";
import type { Ledger } from "../ledger/record.ts";
import type { Input, Kind, Rendered } from "./kind.ts";
import { keptConditions } from "./results.ts";
import { storeLedger } from "./stored-ledger.ts";

/** The request is probably older than one that we have already answered, so nothing is done about it. */
export class StaleView extends Error {}

/** The kind's own status, with the ledger and the conditions that every kind has. */
export function statusOf(
  { external }: Kind,
  { parent, context }: Input,
  ledger: Ledger,
  result: Result,
  { status, conditions = [] }: Pick<Rendered, "status" | "conditions">,
): object {
  const kept = external ? keptConditions(parent, external.noun, ledger.records) : [];
  return merged(
    status,
    external && storeLedger(external, parent, ledger, status),
    conclude(parent, result, [...conditions, ...kept], context.now),
  );
}

export function idleChildren(kind: Kind, input: Input): Manifest[] {
  return kind.idleChildren?.(input) ?? restateAll(input.children);
}

/** For an object that is paused or being deleted. */
export function idleResponse(
  kind: Kind,
  input: Input,
  ledger: Ledger,
  result: Result,
  more: Partial<Rendered> = {},
): SyncResponse {
  const { status, conditions = [] } = kind.idleStatus(input, ledger);
  const whole = {
    status: { ...status, ...more.status },
    conditions: [...(more.conditions ?? []), ...conditions],
  };
  return {
    status: statusOf(kind, input, ledger, result, whole),
    children: more.children ?? idleChildren(kind, input),
    ...resyncAfter(...(more.requeueAfterMs ?? [])),
  };
}
