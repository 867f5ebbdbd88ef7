// Tells an admin's acts from our own, by what Coder shows and the notes of our updates. All of it is pure.
import { hash } from "node:crypto";
import { canonicalJSON, sameJSON } from "../kube/canonical.ts";
import type { Marks } from "../ledger/marks.ts";
import type { Fields, Shown } from "./kind.ts";
import type { Held, Note } from "./status-fields.ts";

/** Keyed hashes for one object. */
export interface Seal {
  of(value: unknown): string;
  matches(sealed: string | undefined, value: unknown): boolean;
}

export function sealFor(marks: Marks, ownerUID: string): Seal {
  return {
    of: (value) => marks.hash(ownerUID, canonicalJSON(value)),
    matches: (sealed, value) => marks.matches(sealed, ownerUID, canonicalJSON(value)),
  };
}

/** Only for what is no secret. */
export function digest(value: unknown): string {
  return hash("sha256", canonicalJSON(value)).slice(0, 16);
}

export function basisOf({ keys, ...rest }: Shown): string {
  return digest([rest, keys.map(({ id }) => id)]);
}

export function pick(fields: Fields, names: readonly string[]): Fields {
  return Object.fromEntries(names.map((name) => [name, fields[name]]));
}

const masksOf = ({ keys }: Shown) => keys.map(({ masked }) => masked);
const keyIDsOf = ({ keys }: Shown) => keys.map(({ id }) => id).sort();

export function keysOf(shown: Shown, seal: Seal): Pick<Held, "keyIDs" | "keyMask"> {
  return { keyIDs: keyIDsOf(shown), keyMask: seal.of(masksOf(shown)) };
}

export function firstSight(id: string, shown: Shown, generation: number, seal: Seal): Held {
  return { id, generation, enabled: shown.enabled, ...keysOf(shown, seal) };
}

export function withNotes(held: Held, notes: Note[]): Held {
  return { ...held, updates: notes.length > 0 ? notes : undefined };
}

/** An enable has landed if Coder shows it, or shows the rest of it after someone has disabled the thing again. */
function enableLanded(note: Note, shown: Shown): boolean {
  if (note.enabled !== true) return false;
  const showsRest = note.expected === digest(pick(shown.settings, note.witnesses ?? []));
  return shown.enabled || (note.basis !== basisOf(shown) && showsRest);
}

function followSwitch(held: Held, shown: Shown): Held {
  const notes = held.updates ?? [];
  const wasEnabled = held.enabled || notes.some((note) => enableLanded(note, shown));
  const enabled = shown.enabled || (wasEnabled && !notes.some((note) => note.enabled === false));
  // An enable counts once, or it would outweigh a later disable of ours.
  const counted = notes.map((note) => (enableLanded(note, shown) ? { ...note, enabled: undefined } : note));
  return withNotes({ ...held, enabled }, counted);
}

/** Each send of a key gives it a new ID, so one that looks like a value of ours is a lost or repeated update. */
function followKeys(held: Held, shown: Shown, edited: boolean, seal: Seal): Held {
  if (!keysChanged(held, shown)) return held;
  const ours = [held, ...(held.updates ?? [])].some(({ keyMask }) => seal.matches(keyMask, masksOf(shown)));
  const accepted = ours || edited || held.keyIDs.length === 0;
  return { ...held, ...(accepted && keysOf(shown, seal)), credential: undefined };
}

export function keysChanged(held: Held, shown: Shown): boolean {
  return !sameJSON(held.keyIDs, keyIDsOf(shown));
}

/** Afterwards, whatever `held` and Coder still disagree on is an admin's act since the last edit of the spec. */
export function observe(held: Held, shown: Shown, generation: number, seal: Seal): Held {
  const edited = held.generation !== generation;
  const followed = followKeys(followSwitch(held, shown), shown, edited, seal);
  return edited ? { ...followed, generation, enabled: shown.enabled } : followed;
}
