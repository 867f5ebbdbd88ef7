/** JSON values that are never changed in place. A field that is `undefined` counts as absent. */

export type Fields = Record<string, any>;

export const isFields = (value: unknown): value is Fields =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export function equal(a: any, b: any): boolean {
  if (a === b) return true;
  if (typeof a !== "object" || typeof b !== "object" || a === null || b === null) return false;
  if (Array.isArray(a)) {
    if (!Array.isArray(b) || a.length !== b.length) return false;
    for (let i = 0; i < a.length; i++) if (!equal(a[i], b[i])) return false;
    return true;
  }
  if (Array.isArray(b)) return false;
  let unmatched = 0;
  for (const key in a) {
    const value = a[key];
    if (value === undefined) continue;
    if (!equal(value, b[key])) return false;
    unmatched++;
  }
  for (const key in b) if (b[key] !== undefined) unmatched--;
  return unmatched === 0;
}

/**
 * The value as Kubernetes would store it: keys sorted, nothing undefined. Every part that equals its
 * counterpart in `previous` is that counterpart, so `===` tells whether anything changed.
 */
export function canonical(value: any, previous?: any, freeze = false): any {
  if (value === previous || typeof value !== "object" || value === null) return value;
  let copy: any;
  let same: boolean;
  if (Array.isArray(value)) {
    const old = Array.isArray(previous) ? previous : undefined;
    copy = value.map((item, i) => canonical(item ?? null, old?.[i], freeze));
    same = old?.length === copy.length && copy.every((item: unknown, i: number) => item === old?.[i]);
  } else {
    const old = isFields(previous) ? previous : undefined;
    let size = 0;
    copy = {};
    same = old !== undefined;
    for (const key of sortedKeys(value)) {
      if (value[key] === undefined) continue;
      const before = old?.[key];
      if ((copy[key] = canonical(value[key], before, freeze)) !== before) same = false;
      size++;
    }
    same &&= Object.keys(previous).length === size;
  }
  return same ? previous : freeze ? Object.freeze(copy) : copy;
}

/** Insertion sort: keys are few and nearly in order, where it beats `Array.sort` several times over. */
function sortedKeys(fields: Fields): string[] {
  const keys = Object.keys(fields);
  for (let i = 1; i < keys.length; i++) {
    const key = keys[i]!;
    let at = i;
    for (; at > 0 && keys[at - 1]! > key; at--) keys[at] = keys[at - 1]!;
    keys[at] = key;
  }
  return keys;
}

/** JSON merge patch: `null` removes a field, and lists are replaced. */
export function mergePatch(target: any, patch: any): any {
  if (!isFields(patch)) return patch;
  const result: Fields = isFields(target) ? { ...target } : {};
  for (const key in patch) {
    if (patch[key] === null) result[key] = undefined;
    else if (patch[key] !== undefined) result[key] = mergePatch(result[key], patch[key]);
  }
  return result;
}

export function unlessEmpty<T extends object>(value: T | null | undefined): T | undefined {
  for (const key in value) if (value[key as keyof T] !== undefined) return value;
  return undefined;
}
