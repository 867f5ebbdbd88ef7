// The one sync, for every kind.
import { sameJSON } from "../kube/canonical.ts";
import { condition } from "../kube/conditions.ts";
import { findSecret, resyncAfter, type SyncResponse } from "../kube/protocol.ts";
import type { Mode } from "../ledger/input.ts";
import { withPinnedURLs } from "../workload/pinned-url.ts";
import { withinSizeLimit } from "./child-size.ts";
import { type Input, type Kind, pause, type Paused, type Rendered } from "./kind.ts";
import { readiness } from "./readiness.ts";
import { idleResponse, StaleView, statusOf } from "./response.ts";
import { outcomeResult } from "./results.ts";
import { revoke } from "./revoke.ts";
import { runLedger } from "./run-ledger.ts";
import { withTenantCA } from "./tenant-ca.ts";
import { withUnapplied } from "./unapplied.ts";

/** A person's `forget-records` and `adopt-records` are obeyed even now. */
async function respondPaused(
  kind: Kind,
  input: Input,
  { paused, conditions }: Paused,
): Promise<SyncResponse> {
  const { ledger } = await runLedger(kind, input, { type: "pause" });
  return idleResponse(kind, input, ledger, paused, { conditions });
}

export async function sync(kind: Kind, input: Input): Promise<SyncResponse> {
  const { external } = kind;
  const { parent, context, stored, notAdmitted } = input;
  if (notAdmitted?.isWithdrawn && external?.secret) return revoke(kind, input, notAdmitted.result);
  if (notAdmitted && !(notAdmitted.isWithdrawn && kind.disables))
    return respondPaused(kind, input, pause(notAdmitted.result));
  const reconciler = typeof kind.reconciler === "function" ? kind.reconciler(input) : kind.reconciler;
  if ("paused" in reconciler) return respondPaused(kind, input, reconciler);
  const checked = reconciler.check(input);
  if (checked.paused) return respondPaused(kind, input, checked);

  const ownership = (await reconciler.resolve?.(input, checked)) ?? {};
  const { connectionFor, desired, release } = ownership;
  const mode: Mode = connectionFor ? { type: "sync", desired, release } : { type: "pause" };
  const progress = await runLedger(kind, input, mode, ownership);
  const { ledger, outcome } = progress;
  const ledgerIsUnchanged = () => sameJSON(ledger.records, stored.records);
  // Metacontroller stores nothing from a refused call, so a call that has changed the ledger must be answered.
  if (outcome.state === "stale-view" && ledgerIsUnchanged())
    throw new StaleView("The name was taken a moment ago");
  const result = external && outcomeResult(parent, outcome, external);
  const conditions = checked.conditions ?? [];
  // Its pods must not be given a value, or lose one, that may belong to another object which is still alive.
  if (outcome.state === "not-adopted" && result && external.reasons.condition)
    return respondPaused(
      kind,
      input,
      pause(result, [...conditions, condition(external.reasons.condition, result)]),
    );

  const state = { input, checked, ownership, owned: { result, ...progress } };
  const rendered = withUnapplied(input, reconciler.render(state, await reconciler.converge?.(state)));
  const children = withPinnedURLs(input, withTenantCA(input, rendered.children));
  const sized = withinSizeLimit(children, input.children);
  const results: Rendered["results"] = [checked.fault, sized.fault, ...rendered.results];
  const applied = ledger.records.find(({ state }) => state === "applied")?.secretRef;
  const lostValue =
    applied && (connectionFor ? !progress.published : !findSecret(input.children, parent, applied.name));
  const isAtRest = () =>
    !checked.isBehind && !lostValue && !context.coder.hasWritten() && ledgerIsUnchanged();
  const summary = readiness(
    parent,
    results,
    results.some((each) => each?.unanswered) && isAtRest(),
    context.now,
  );
  if (summary.isDoubtful) throw new StaleView("Coder answered another replica a moment ago");
  return {
    status: statusOf(kind, input, ledger, summary.result, {
      status: rendered.status,
      conditions: [...conditions, ...(rendered.conditions ?? []), ...summary.conditions],
    }),
    children: sized.children,
    ...resyncAfter(progress.requeueAfterMs, ...(rendered.requeueAfterMs ?? [])),
  };
}
