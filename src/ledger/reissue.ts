// A new secret value for a thing that keeps its ID. Like a create, it is written ahead under a new attempt number.
import type { Goal, Outcome } from "./adapter.ts";
import { noteFailure, publishing, unsettledName, waitFor } from "./create.ts";
import { listAt } from "./evidence.ts";
import { asFailure } from "./failure.ts";
import { spendAllowance } from "./intend.ts";
import type { Pass } from "./pass.ts";
import { type LedgerRecord, markScope } from "./record.ts";
import { giveUpValue } from "./witness.ts";

export function intendReissue<C, R>(pass: Pass<C, R>, goal: Goal<C, R>, applied: LedgerRecord): Outcome<R> {
  const throttled = spendAllowance(pass);
  if (throttled) return throttled;
  pass.drop(applied);
  pass.heldValue = undefined;
  const { secretRef } = goal;
  pass.add({
    ...applied,
    state: "unpublished",
    attempt: ++pass.attempts,
    secretRef,
    valueHash: undefined,
    reissue: true,
  });
  return publishing(pass);
}

export async function reissue<C, R>(
  pass: Pass<C, R>,
  goal: Goal<C, R>,
  record: LedgerRecord,
): Promise<Outcome<R>> {
  const { adapter, marks } = pass.scene;
  if (!pass.shown(record)?.reissue || !adapter.reissue) return publishing(pass);
  const unsettled = unsettledName(pass, record);
  if (unsettled) return waitFor(pass, unsettled);
  const thing = (await listAt(pass, goal.route, record)).find(({ id }) => id === record.id);
  if (!thing) {
    giveUpValue(pass, record, true);
    return publishing(pass);
  }
  try {
    const value = await adapter.reissue(goal.route.coder, thing);
    const valueHash = marks.hash(markScope(record), value);
    const settled = { valueHash, reissue: undefined, unanswered: undefined, problem: undefined };
    pass.issued = { record: pass.update(record, settled), value };
    pass.tell("reissued", record);
    return publishing(pass);
  } catch (error) {
    noteFailure(pass, record, asFailure(error));
    throw error;
  }
}
