// Disables a resource in Coder when its Secret's owner, or its control plane, has withdrawn consent.
import { attempt, CoderError } from "../../coder/errors.ts";
import { reconciling, type Result } from "../../kube/conditions.ts";
import { refOf } from "../../ledger/evidence.ts";
import { isPlace } from "../../ledger/input.ts";
import type { Identified } from "../../ledger/states.ts";
import type { ConnectionFor } from "../connections.ts";
import { ACCESS_RECHECK_MS } from "../control-plane-ref.ts";
import { may } from "../external.ts";
import type { Input } from "../kind.ts";
import { STALLED_RECHECK_MS } from "../results.ts";
import type { Converged } from "./converge.ts";
import type { Updatable } from "./declaration.ts";
import type { WriteState } from "./status-fields.ts";
import { DISABLE, Updater } from "./updater.ts";

export async function disable<S, R>(
  kind: Updatable<S, R>,
  input: Input,
  writes: WriteState,
  record: Identified,
  connectionFor: ConnectionFor,
  cause: Result,
): Promise<Converged<R>> {
  const note = `The ${kind.noun} is disabled in Coder until then.`;
  const done = { ...cause, message: `${cause.message} ${note}`, requeueAfterMs: STALLED_RECHECK_MS };
  const pending = (why: string, requeueAfterMs = ACCESS_RECHECK_MS) => {
    const message = `${kind.reasons.stillLive}, since the disable is not confirmed: ${why.replace(/\.$/, "")}.`;
    return { ...reconciling(cause.reason, `${message} ${cause.message}`), requeueAfterMs };
  };
  const wasDisabled = writes.enabled === false && !writes.held?.updates;
  const unread = (why: string) => ({ writes, result: wasDisabled ? done : pending(why) });

  const connection = connectionFor(record);
  if (!isPlace(connection)) return unread(connection.message);
  const { coder } = connection;
  const observed = await attempt(kind.get(coder, refOf(record)));
  if (observed instanceof CoderError) {
    const isGone =
      observed.kind === "absent" &&
      (await attempt(may(coder, kind.permission, "read", record.organizationID)));
    return isGone === true
      ? { writes, result: { ...done, message: cause.message } }
      : unread(observed.message);
  }
  if (observed.id !== record.id) return unread("Coder answered with another ID");

  const updater = new Updater(kind, input, coder, observed, writes);
  const step = await updater.pursue(updater.current.enabled ? DISABLE : undefined);
  const result = step && updater.writes.enabled ? pending(step.message, step.requeueAfterMs) : done;
  return { writes: updater.writes, result, settlesInMs: updater.settlesInMs };
}

/** An empty or malformed Secret value does not revoke the credential: Coder keeps the old one. The message says so. */
export function leftEnabled({ noun }: { noun: string }, writes: WriteState, cause: Result): Result {
  if (!writes.enabled || !writes.held?.sources?.length || !cause.reason.startsWith("Credential"))
    return cause;
  const note = `Until then the ${noun} stays enabled in Coder, with the value that it was last sent.`;
  return { ...cause, message: `${cause.message} ${note}` };
}
