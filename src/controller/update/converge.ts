// Takes a resource that is ours, and that Coder has just listed, one update closer to the spec.
import { sameJSON } from "../../kube/canonical.ts";
import { ready, type Result, stalled } from "../../kube/conditions.ts";
import { asFailure } from "../../ledger/failure.ts";
import type { Observed } from "../../ledger/input.ts";
import { UNTIL_EDITED } from "../emergency.ts";
import { problemResult } from "../results.ts";
import type { DesiredSettings, Identity, Values } from "./declaration.ts";
import { keysChanged, pick } from "./last-applied.ts";
import type { ValueSource, WriteState } from "./status-fields.ts";
import { DISABLE, problemOfWrite, type Update, type Updater, UPDATING } from "./updater.ts";

/** What a spec that has passed its checks asks for. */
export interface DesiredState<Remote> {
  identity: Identity;
  settings: DesiredSettings<Remote>;
  values: Values;
  sources: ValueSource[];
  /** The Secrets of the values that Coder holds no longer consent. */
  withdrawn: boolean;
}

export interface Converged<Remote> {
  writes: WriteState;
  result: Result;
  /** When an update that got no answer can no longer land. */
  settlesInMs?: number;
  remote?: Remote;
}

export function hasIdentity(
  { renamable }: { renamable?: boolean },
  identity: Identity,
  observed: Observed,
): boolean {
  return (
    observed.immutableFields === identity.immutableFields &&
    (renamable === true || observed.name === identity.name)
  );
}

/** A disable or a changed credential is never undone: an admin may have made it to stop a leak. */
function changeByAdmin<S, R>(
  { kind, lastApplied, current }: Updater<S, R>,
  { settings }: DesiredState<R>,
): Result | undefined {
  // This comes first, since a changed key can make an enable that never landed look as if it had been undone.
  if (kind.reasons.keyChanged && keysChanged(lastApplied, current)) {
    const advice = "Put the right value in the Secret, then edit any field of the spec.";
    const message = `Someone changed or removed the credential of the ${kind.noun} in Coder. ${UNTIL_EDITED} ${advice}`;
    return stalled(kind.reasons.keyChanged, message);
  }
  if (!settings.enabled || !lastApplied.enabled || current.enabled) return undefined;
  const advice = "Enable it in Coder, or edit any field of the spec.";
  return stalled(
    "DisabledExternally",
    `Someone disabled the ${kind.noun} in Coder. ${UNTIL_EDITED} ${advice}`,
  );
}

function credentialOf<R>({ settings, values, sources }: DesiredState<R>, remote: R): Update["credential"] {
  return { fields: settings.credentialFields(remote), masks: settings.masks, values, sources };
}

function planUpdate<S, R>(
  { kind, lastApplied, current, hashes, observed: { remote } }: Updater<S, R>,
  wanted: DesiredState<R>,
): Update | undefined {
  const { settings: desired, values } = wanted;
  const changed = Object.keys(desired.settings).filter(
    (name) => !sameJSON(desired.settings[name], current.settings[name]),
  );
  const resend = !hashes.matches(lastApplied.credential, values) || desired.needsCredential(remote, changed);
  const enabled = current.enabled === desired.enabled ? undefined : desired.enabled;
  if (changed.length === 0 && !resend && enabled === undefined) return undefined;
  // The witness gets another value first, while nobody can use the resource, and the enable puts the spec's back.
  const { enableWitness: witness } = kind;
  if (enabled && witness && !changed.includes(witness))
    return { settings: { [witness]: `${String(desired.settings[witness])} (being enabled)` } };
  return {
    settings: pick(desired.settings, changed),
    enabled,
    credential: resend ? credentialOf(wanted, remote) : undefined,
  };
}

/** Access is taken away before the update and granted after it, so nobody ever has more than either spec gives. */
async function align<S, R>(updater: Updater<S, R>, wanted: DesiredState<R>): Promise<Result> {
  const { settings } = wanted;
  const { narrow, widen, fault } = (await settings.accessChanges?.(updater.coder, updater.observed)) ?? {};
  if (narrow) {
    if (!updater.enableInDoubt) await narrow();
    await updater.pursue(undefined);
    return updater.enableInDoubt ? { ...UPDATING, requeueAfterMs: undefined } : UPDATING;
  }
  if (fault) return (await updater.pursue(undefined)) ?? fault;
  const next = planUpdate(updater, wanted);
  // The same value may have moved to another Secret.
  if (!next?.credential) updater.lastApplied = { ...updater.lastApplied, sources: wanted.sources };
  const updating = await updater.pursue(next);
  if (updating) return updating;
  await widen?.();
  if (settings.unmet) return settings.unmet;
  const message = `The ${updater.kind.noun} in Coder matches the spec, and is ${settings.enabled ? "enabled" : "disabled"}.`;
  return ready("Applied", settings.caveat ? `${message} ${settings.caveat}` : message);
}

async function step<S, R>(updater: Updater<S, R>, wanted: DesiredState<R>): Promise<Result> {
  const { kind, observed } = updater;
  if (!hasIdentity(kind, wanted.identity, observed)) {
    const message = `Coder shows another name or type for the ${kind.noun} with ID ${observed.id}`;
    return (
      (await updater.pursue(undefined)) ?? problemResult({ reason: "AnswerMismatch", message }, kind.reasons)
    );
  }
  const byAdmin = changeByAdmin(updater, wanted);
  const repair = wanted.settings.isUnsafe?.(observed.remote)
    ? { credential: credentialOf(wanted, observed.remote) }
    : undefined;
  if (byAdmin) return (await updater.pursue(repair)) ?? byAdmin;
  // A disable or a repair goes alone and first, so that no trouble with the rest of the spec holds it up.
  const urgent = updater.current.enabled && !wanted.settings.enabled ? DISABLE : repair;
  const hurrying = urgent && (await updater.pursue(urgent));
  if (hurrying) return hurrying;
  try {
    return await align(updater, wanted);
  } catch (error) {
    const failure = asFailure(error);
    return problemResult(problemOfWrite(failure), kind.reasons, failure.retryAfterMs);
  }
}

/** A value whose consent is withdrawn stays in use only while the update that replaces it makes progress. */
export async function update<S, R>(updater: Updater<S, R>, wanted: DesiredState<R>): Promise<Result> {
  if (!wanted.withdrawn) return step(updater, wanted);
  const { enabled } = updater.current;
  if (!enabled || !updater.isDisabling) {
    const result = await step(updater, wanted);
    if (result === UPDATING || result.state === "Ready") return result;
    const note = `The ${updater.kind.noun} is disabled until then, since its earlier Secret no longer consents.`;
    if (!enabled) return { ...result, message: `${result.message} ${note}` };
  }
  return (await updater.pursue(DISABLE)) ?? UPDATING;
}
