// One step for a thing that is ours and that Coder has just listed.
import { sameJSON } from "../kube/canonical.ts";
import { ready, stalled, type Verdict } from "../kube/conditions.ts";
import type { Thing } from "../ledger/adapter.ts";
import { asFailure } from "../ledger/failure.ts";
import { problemStanding, type Standing } from "../owner/reports.ts";
import { keysChanged, pick } from "./held.ts";
import type { ConfiguredKind, Identity, Values, Wish } from "./kind.ts";
import type { Source } from "./status-fields.ts";
import { DISABLE, problemOfWrite, type Sighting, type Update, type Updater, UPDATING } from "./updater.ts";

/** What a spec that has passed its checks comes to. */
export interface Order<Remote> {
  identity: Identity;
  wish: Wish<Remote>;
  values: Values;
  sources: Source[];
  /** The Secrets of the values that Coder holds no longer consent. */
  withdrawn: boolean;
}

export const UNTIL_EDITED =
  "That is taken as an admin's emergency act, so nothing is changed until the spec is edited.";

export function isAsOrdered<S, R>(
  kind: ConfiguredKind<S, R>,
  { name, traits }: Identity,
  thing: Thing<R>,
): boolean {
  return thing.traits === traits && (kind.renamable === true || thing.name === name);
}

function adminAct<S, R>(
  { kind }: Sighting<S, R>,
  { held, shown }: Updater<S, R>,
  wish: Wish<R>,
): Verdict | undefined {
  const { noun } = kind.adapter;
  // First, since a changed key can make an enable that never landed look as if it had been undone.
  if (keysChanged(held, shown)) {
    const advice = "Put the right value in the Secret, then edit any field of the spec.";
    const message = `Someone changed or removed the credential of the ${noun} in Coder. ${UNTIL_EDITED} ${advice}`;
    return stalled(kind.words.keyChanged, message);
  }
  if (!wish.enabled || !held.enabled || shown.enabled) return undefined;
  const advice = "Enable it in Coder, or edit any field of the spec.";
  return stalled("DisabledExternally", `Someone disabled the ${noun} in Coder. ${UNTIL_EDITED} ${advice}`);
}

function credentialOf<R>({ wish, values, sources }: Order<R>, remote: R): Update["credential"] {
  return { fields: wish.credentialFields(remote), masks: wish.masks, values, sources };
}

function planUpdate<S, R>(
  { held, shown, seal }: Updater<S, R>,
  order: Order<R>,
  remote: R,
): Update | undefined {
  const { wish, values } = order;
  const changed = Object.keys(wish.settings).filter(
    (name) => !sameJSON(wish.settings[name], shown.settings[name]),
  );
  const resend = !seal.matches(held.credential, values) || wish.needsCredential(remote, changed);
  const enabled = shown.enabled === wish.enabled ? undefined : wish.enabled;
  if (changed.length === 0 && !resend && enabled === undefined) return undefined;
  return {
    settings: pick(wish.settings, changed),
    enabled,
    credential: resend ? credentialOf(order, remote) : undefined,
  };
}

/** Access is taken away before the update and granted after it, so nobody ever has more than either spec gives. */
async function align<S, R>(at: Sighting<S, R>, updater: Updater<S, R>, order: Order<R>): Promise<Standing> {
  const { kind, coder, thing } = at;
  const { wish } = order;
  const { narrow, widen, fault } = (await wish.audience?.(coder, thing)) ?? {};
  if (narrow) {
    if (!updater.enableInDoubt) await narrow();
    await updater.pursue(undefined);
    return updater.enableInDoubt ? { verdict: UPDATING.verdict } : UPDATING;
  }
  if (fault) {
    await updater.pursue(undefined);
    return { verdict: fault };
  }
  const update = planUpdate(updater, order, thing.remote);
  // The same value may have moved to another Secret.
  if (!update?.credential) updater.held = { ...updater.held, sources: order.sources };
  const updating = await updater.pursue(update);
  if (updating) return updating;
  await widen?.();
  const state = wish.enabled ? "enabled" : "disabled";
  const message = `The ${kind.adapter.noun} in Coder matches the spec, and is ${state}.`;
  return { verdict: ready("Applied", wish.caveat ? `${message} ${wish.caveat}` : message) };
}

async function step<S, R>(at: Sighting<S, R>, updater: Updater<S, R>, order: Order<R>): Promise<Standing> {
  const { kind, thing } = at;
  if (!isAsOrdered(kind, order.identity, thing)) {
    const message = `Coder shows another name or type for the ${kind.adapter.noun} with ID ${thing.id}`;
    await updater.pursue(undefined);
    return problemStanding({ reason: "AnswerMismatch", message }, kind.words);
  }
  const act = adminAct(at, updater, order.wish);
  const repair = order.wish.isUnsafe?.(thing.remote)
    ? { credential: credentialOf(order, thing.remote) }
    : undefined;
  if (act) return (await updater.pursue(repair)) ?? { verdict: act };
  // These go alone and first, so that no trouble with the rest of the spec holds them up.
  const urgent = updater.shown.enabled && !order.wish.enabled ? DISABLE : repair;
  const hurrying = urgent && (await updater.pursue(urgent));
  if (hurrying) return hurrying;
  try {
    return await align(at, updater, order);
  } catch (error) {
    const failure = asFailure(error);
    return problemStanding(problemOfWrite(failure), kind.words, failure.retryAfterMs);
  }
}

/** A value whose consent is withdrawn stays in use only while the update that replaces it makes headway. */
export async function converge<S, R>(
  at: Sighting<S, R>,
  updater: Updater<S, R>,
  order: Order<R>,
): Promise<Standing> {
  if (!order.withdrawn) return step(at, updater, order);
  const { enabled } = updater.shown;
  if (!enabled || !updater.isDisabling) {
    const standing = await step(at, updater, order);
    const { verdict } = standing;
    if (standing === UPDATING || verdict.state === "Ready") return standing;
    const note = `The ${at.kind.adapter.noun} is disabled until then, since its earlier Secret no longer consents.`;
    if (!enabled) return { ...standing, verdict: { ...verdict, message: `${verdict.message} ${note}` } };
  }
  return (await updater.pursue(DISABLE)) ?? UPDATING;
}
