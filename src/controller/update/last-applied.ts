// Tells an admin's changes from our own, by comparing what Coder shows with what we last applied and may have sent since.
import { hash } from "node:crypto";
import { canonicalJSON, sameJSON } from "../../kube/canonical.ts";
import type { Marks } from "../../ledger/marks.ts";
import type { Fields, ObservedSettings } from "./declaration.ts";
import type { LastApplied, PendingWrite } from "./status-fields.ts";

/** Keyed hashes for one object. */
export interface KeyedHashes {
  of(value: unknown): string;
  matches(sealed: string | undefined, value: unknown): boolean;
}

export function keyedHashes(marks: Marks, ownerUID: string): KeyedHashes {
  return {
    of: (value) => marks.hash(ownerUID, canonicalJSON(value)),
    matches: (sealed, value) => marks.matches(sealed, ownerUID, canonicalJSON(value)),
  };
}

/** Only for what is no secret. */
export function digest(value: unknown): string {
  return hash("sha256", canonicalJSON(value)).slice(0, 16);
}

export function basisOf({ keys, ...rest }: ObservedSettings): string {
  return digest([rest, keys.map(({ id }) => id)]);
}

export function pick(fields: Fields, names: readonly string[]): Fields {
  return Object.fromEntries(names.map((name) => [name, fields[name]]));
}

const masksOf = ({ keys }: ObservedSettings) => keys.map(({ masked }) => masked);
const keyIDsOf = ({ keys }: ObservedSettings) => keys.map(({ id }) => id).sort();

export function keysOf(
  observed: ObservedSettings,
  hashes: KeyedHashes,
): Pick<LastApplied, "keyIDs" | "keyMask"> {
  return { keyIDs: keyIDsOf(observed), keyMask: hashes.of(masksOf(observed)) };
}

export function firstSight(
  id: string,
  observed: ObservedSettings,
  generation: number,
  hashes: KeyedHashes,
): LastApplied {
  return { id, generation, enabled: observed.enabled, ...keysOf(observed, hashes) };
}

export function withPendingWrites(last: LastApplied, pendingWrites: PendingWrite[]): LastApplied {
  return { ...last, updates: pendingWrites.length > 0 ? pendingWrites : undefined };
}

/** An enable has landed if Coder shows it, or shows the rest of it after someone has disabled the resource again. */
function enableLanded(pending: PendingWrite, observed: ObservedSettings): boolean {
  if (pending.enabled !== true) return false;
  const showsRest = pending.expected === digest(pick(observed.settings, pending.witnesses ?? []));
  return observed.enabled || (pending.basis !== basisOf(observed) && showsRest);
}

function followSwitch(last: LastApplied, observed: ObservedSettings): LastApplied {
  const pendingWrites = last.updates ?? [];
  const wasEnabled = last.enabled || pendingWrites.some((pending) => enableLanded(pending, observed));
  const enabled =
    observed.enabled || (wasEnabled && !pendingWrites.some((pending) => pending.enabled === false));
  // An enable counts once, or it would outweigh a later disable of ours.
  const counted = pendingWrites.map((pending) =>
    enableLanded(pending, observed) ? { ...pending, enabled: undefined } : pending,
  );
  return withPendingWrites({ ...last, enabled }, counted);
}

/** Each send of a key gives it a new ID, so one that looks like a value of ours is a lost or repeated update. */
function followKeys(
  last: LastApplied,
  observed: ObservedSettings,
  edited: boolean,
  hashes: KeyedHashes,
): LastApplied {
  if (!keysChanged(last, observed)) return last;
  const ours = [last, ...(last.updates ?? [])].some(({ keyMask }) =>
    hashes.matches(keyMask, masksOf(observed)),
  );
  const accepted = ours || edited || last.keyIDs.length === 0;
  return { ...last, ...(accepted && keysOf(observed, hashes)), credential: undefined };
}

export function keysChanged(last: LastApplied, observed: ObservedSettings): boolean {
  return !sameJSON(last.keyIDs, keyIDsOf(observed));
}

/** Brings `last` up to date with our own writes. Any difference from Coder that remains is an admin's change. */
export function observe(
  last: LastApplied,
  observed: ObservedSettings,
  generation: number,
  hashes: KeyedHashes,
): LastApplied {
  const edited = last.generation !== generation;
  const followed = followKeys(followSwitch(last, observed), observed, edited, hashes);
  return edited ? { ...followed, generation, enabled: observed.enabled } : followed;
}
