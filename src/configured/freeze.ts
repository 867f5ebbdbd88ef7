// After a failed check nothing is sent to Coder, except the disable that withdrawn consent calls for.
import { attempt, CoderError } from "../coder/errors.ts";
import { reconciling } from "../kube/conditions.ts";
import { isRoute } from "../ledger/pass.ts";
import type { LedgerRecord } from "../ledger/record.ts";
import { STALLED_RECHECK_MS } from "../owner/reports.ts";
import { heldLedger, type Router, routerFor } from "../owner/routes.ts";
import { ACCESS_RECHECK_MS } from "../owner/target.ts";
import type { Call, Result } from "./call.ts";
import type { Obstacle } from "./kind.ts";
import { liveRecord } from "./stored.ts";
import { DISABLE, Updater } from "./updater.ts";

type Step<Remote> = Omit<Result<Remote>, "ledger">;

async function disable<S, R>(
  call: Call<S, R>,
  record: LedgerRecord,
  routeFor: Router,
  { verdict }: Obstacle,
): Promise<Step<R>> {
  const { kind, parent, context, memory } = call;
  const note = `The ${kind.adapter.noun} is disabled in Coder until then.`;
  const done = {
    verdict: { ...verdict, message: `${verdict.message} ${note}` },
    recheckMs: STALLED_RECHECK_MS,
  };
  const pending = (why: string, recheckMs = ACCESS_RECHECK_MS) => {
    const message = `${kind.words.stillLive}, since the disable is not confirmed: ${why.replace(/\.$/, "")}.`;
    return { verdict: reconciling(verdict.reason, `${message} ${verdict.message}`), recheckMs };
  };
  const wasDisabled = memory.enabled === false && !memory.held?.updates;
  const unread = (why: string) => ({ memory, standing: wasDisabled ? done : pending(why) });

  const route = routeFor(record);
  if (!isRoute(route)) return unread(route.message);
  const thing = await attempt(kind.get(route.coder, record));
  if (thing instanceof CoderError) {
    const gone =
      thing.kind === "absent" && (await attempt(kind.adapter.seesAll(route.coder, record.organizationID)));
    return gone === true ? { memory, standing: { ...done, verdict } } : unread(thing.message);
  }
  if (thing.id !== record.id) return unread("Coder answered with another ID");

  const updater = new Updater({ kind, parent, context, coder: route.coder, thing }, memory);
  const step = await updater.pursue(updater.shown.enabled ? DISABLE : undefined);
  const standing = step && updater.memory.enabled ? pending(step.verdict.message, step.recheckMs) : done;
  return { memory: updater.memory, standing, dueInMs: [updater.settlesInMs] };
}

/** Emptying a value looks like a way to revoke it, and is none. */
function leftRunning<S, R>({ kind, memory }: Call<S, R>, obstacle: Obstacle): Obstacle {
  const { verdict } = obstacle;
  if (!memory.enabled || !memory.held?.sources?.length || !verdict.reason.startsWith("Credential"))
    return obstacle;
  const note = `Until then the ${kind.adapter.noun} stays enabled in Coder, with the value that it was last sent.`;
  return { ...obstacle, verdict: { ...verdict, message: `${verdict.message} ${note}` } };
}

export async function freeze<S, R>(call: Call<S, R>, obstacle: Obstacle): Promise<Result<R>> {
  const { kind, parent, context, access, target, memory } = call;
  const ledger = heldLedger(kind, parent, context, call.ledger);
  const record = liveRecord(ledger, parent);
  const step =
    obstacle.withdraws && record
      ? await disable(call, record, routerFor(access, context, target), obstacle)
      : { memory, standing: leftRunning(call, obstacle) };
  return { ledger, ...step };
}
