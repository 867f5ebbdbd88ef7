// The work at the target: one step towards an applied thing that fits the goal.
import { timestamp } from "../kube/objects.ts";
import type { Cause, Goal, Outcome } from "./adapter.ts";
import { create, publishing } from "./create.ts";
import { signatureOf } from "./evidence.ts";
import { inspect } from "./inspect.ts";
import { intend } from "./intend.ts";
import type { Pass } from "./pass.ts";
import { misfit, sameSecret } from "./plan.ts";
import type { LedgerRecord } from "./record.ts";
import { intendReissue, reissue } from "./reissue.ts";
import { giveUpValue } from "./witness.ts";

const DELETION_LAG_MS = 30_000;

/** Nothing is created while a value may still be on its way into the Secret. */
async function awaitPublication<C, R>(pass: Pass<C, R>, goal: Goal<C, R>, record: LedgerRecord) {
  const { adapter } = pass.scene;
  // The spec has left that Secret, which may never become writable.
  const unwanted = record.reissue ? misfit(record, goal, false) : !sameSecret(record, goal);
  if (unwanted && pass.shown(record)?.id) giveUpValue(pass, record, adapter.reissue !== undefined);
  else if (record.reissue) return reissue(pass, goal, record);
  return publishing(pass);
}

/** Deleting a namespace may remove the Secret before its owner. What is to be retained must not be replaced in between. */
function awaitsDeletion<C, R>(pass: Pass<C, R>, goal: Goal<C, R>, cause: Cause | undefined): boolean {
  const { now, secret } = pass.scene;
  const [applied] = pass.inState("applied");
  const vanished =
    goal.retains && cause === "lost" && applied?.secretRef && !secret?.(applied.secretRef.name);
  if (!applied || (!vanished && !applied.lostAt)) return false;
  const { lostAt } = pass.update(applied, {
    lostAt: vanished ? (applied.lostAt ?? timestamp(now)) : undefined,
  });
  return lostAt !== undefined && now < Date.parse(lostAt) + DELETION_LAG_MS;
}

export async function provide<C, R>(pass: Pass<C, R>, goal: Goal<C, R>): Promise<Outcome<R>> {
  const { adapter } = pass.scene;
  const [unpublished] = pass.inState("unpublished");
  if (unpublished) return awaitPublication(pass, goal, unpublished);

  const found = await inspect(pass, goal);
  if (awaitsDeletion(pass, goal, found.cause)) {
    return {
      state: "working",
      step: "creating",
      message: "Its Secret is gone. A new value follows within a minute.",
    };
  }
  for (const intent of pass.inState("intended")) {
    const signature = signatureOf(pass, intent);
    const imports = goal.importID !== undefined && found.cause === "first";
    const wanted = found.cause && !imports && !misfit(intent, goal, adapter.markName !== undefined);
    if (wanted && signature) return create(pass, goal, intent, signature);
    pass.update(intent, { state: "abandoned", problem: undefined });
  }

  if (!found.cause)
    return { state: "current", record: found.record, thing: found.thing, listed: found.listed };
  if (goal.forbids?.(found.cause)) return { state: "forbidden", cause: found.cause };
  const [applied] = pass.inState("applied");
  if (applied && found.cause === "lost" && adapter.reissue) {
    // A new attempt number would lose the mark by which a late create's twin is known.
    return applied.unconfirmed ? publishing(pass) : intendReissue(pass, goal, applied);
  }
  return intend(pass, goal, found.cause);
}
