// Takes one record that is no longer wanted a step towards its end. A failure stays with that record alone.
import { timestamp } from "../kube/objects.ts";
import type { Route } from "./adapter.ts";
import { noteFailure } from "./create.ts";
import { drain } from "./drain.ts";
import { asFailure } from "./failure.ts";
import { isRoute, type Pass } from "./pass.ts";
import { hasExpired, type LedgerRecord, type Problem } from "./record.ts";
import { deleteRetired, waitOutAbandoned } from "./remove.ts";

export const RETRY_MS = 120_000;
/** For a record that something waits on: a create under its name, or its owner's deletion. */
export const URGENT_RETRY_MS = 10_000;

export interface Urgency {
  retryMs: number;
  /** The request shows the owner being deleted, which justifies a delete as a stored retirement does. */
  deleting: boolean;
}

async function step<C, R>(pass: Pass<C, R>, route: Route<C>, record: LedgerRecord, { deleting }: Urgency) {
  const shown = pass.shown(record);
  if (record.state === "abandoned") {
    if (shown?.state === "abandoned") await waitOutAbandoned(pass, route, record);
  } else if (record.id && shown?.id === record.id && (shown.state === "retired" || deleting)) {
    await deleteRetired(pass, route, record, record.id, deleting);
  }
}

async function drainAndStep<C, R>(pass: Pass<C, R>, route: Route<C>, record: LedgerRecord, urgency: Urgency) {
  if (record.state !== "replaced") return step(pass, route, record, urgency);
  await drain(pass, record, route, urgency.deleting);
  const drained = pass.update(record, { problem: undefined, retryAt: undefined });
  if (drained.state === "retired") await step(pass, route, drained, urgency);
}

export async function cleanUp<C, R>(
  pass: Pass<C, R>,
  record: LedgerRecord,
  route: Route<C> | Problem,
  urgency: Urgency,
): Promise<void> {
  const { now, clock } = pass.scene;
  if (hasExpired(record, now)) return pass.drop(record);
  if (pass.shown(record)?.state === "abandoned" && !record.abandonedAt) {
    record = pass.update(record, { abandonedAt: timestamp(now) });
  }
  if (!isRoute(route)) {
    pass.update(record, { problem: route, retryAt: undefined });
    pass.recheckIn(urgency.retryMs);
    if (record.state === "replaced") await drain(pass, record, route, urgency.deleting);
    return;
  }
  // A retry time that was set at a slower pace does not bind an urgent one.
  const retryInMs = record.retryAt ? Date.parse(record.retryAt) - now : 0;
  if (retryInMs > 0 && retryInMs <= urgency.retryMs + URGENT_RETRY_MS) return pass.recheckIn(retryInMs);

  try {
    await drainAndStep(pass, route, record, urgency);
  } catch (error) {
    const failure = asFailure(error);
    // Running out of time counts too: a Coder that is always slow must not hold a deletion for ever.
    pass.update(noteFailure(pass, record, failure), {
      retryAt: timestamp(clock.now() + urgency.retryMs + 999),
    });
    pass.recheckIn(urgency.retryMs + 1000);
  }
}
