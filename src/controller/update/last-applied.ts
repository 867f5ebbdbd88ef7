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
  shown: ObservedSettings,
  hashes: KeyedHashes,
): Pick<LastApplied, "keyIDs" | "keyMask"> {
  return { keyIDs: keyIDsOf(shown), keyMask: hashes.of(masksOf(shown)) };
}

export function firstSight(
  id: string,
  shown: ObservedSettings,
  generation: number,
  hashes: KeyedHashes,
): LastApplied {
  return { id, generation, enabled: shown.enabled, ...keysOf(shown, hashes) };
}

export function withPendingWrites(last: LastApplied, pendingWrites: PendingWrite[]): LastApplied {
  return { ...last, updates: pendingWrites.length > 0 ? pendingWrites : undefined };
}

/** An enable has landed if Coder shows it, or shows the rest of it after someone has disabled the resource again. */
function enableLanded(pending: PendingWrite, shown: ObservedSettings): boolean {
  if (pending.enabled !== true) return false;
  const showsRest = pending.expected === digest(pick(shown.settings, pending.witnesses ?? []));
  return shown.enabled || (pending.basis !== basisOf(shown) && showsRest);
}

function followSwitch(last: LastApplied, shown: ObservedSettings): LastApplied {
  const pendingWrites = last.updates ?? [];
  const wasEnabled = last.enabled || pendingWrites.some((pending) => enableLanded(pending, shown));
  const enabled =
    shown.enabled || (wasEnabled && !pendingWrites.some((pending) => pending.enabled === false));
  // An enable counts once, or it would outweigh a later disable of ours.
  const counted = pendingWrites.map((pending) =>
    enableLanded(pending, shown) ? { ...pending, enabled: undefined } : pending,
  );
  return withPendingWrites({ ...last, enabled }, counted);
}

/** Each send of a key gives it a new ID, so one that looks like a value of ours is a lost or repeated update. */
function followKeys(
  last: LastApplied,
  shown: ObservedSettings,
  edited: boolean,
  hashes: KeyedHashes,
): LastApplied {
  if (!keysChanged(last, shown)) return last;
  const ours = [last, ...(last.updates ?? [])].some(({ keyMask }) => hashes.matches(keyMask, masksOf(shown)));
  const accepted = ours || edited || last.keyIDs.length === 0;
  return { ...last, ...(accepted && keysOf(shown, hashes)), credential: undefined };
}

export function keysChanged(last: LastApplied, shown: ObservedSettings): boolean {
  return !sameJSON(last.keyIDs, keyIDsOf(shown));
}

/** Brings `last` up to date with our own writes. Any difference from Coder that remains is an admin's change. */
export function observe(
  last: LastApplied,
  shown: ObservedSettings,
  generation: number,
  hashes: KeyedHashes,
): LastApplied {
  const edited = last.generation !== generation;
  const followed = followKeys(followSwitch(last, shown), shown, edited, hashes);
  return edited ? { ...followed, generation, enabled: shown.enabled } : followed;
}
