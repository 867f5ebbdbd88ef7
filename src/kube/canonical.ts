/** JSON with sorted keys and without undefined fields: the same text before and after the API server stores it. */
export function canonicalJSON(value: unknown): string {
  if (typeof value !== "object" || value === null) return JSON.stringify(value) ?? "null";
  if (Array.isArray(value)) return `[${value.map(canonicalJSON).join(",")}]`;
  const fields = value as Record<string, unknown>;
  let text = "";
  for (const key of Object.keys(fields).sort())
    if (fields[key] !== undefined)
      text += `${text && ","}${JSON.stringify(key)}:${canonicalJSON(fields[key])}`;
  return `{${text}}`;
}

function sameItems(left: unknown[], right: unknown[]): boolean {
  return left.length === right.length && left.every((item, index) => sameJSON(item, right[index]));
}

/** Whether two values have the same canonical JSON, without building it. */
export function sameJSON(left: unknown, right: unknown): boolean {
  if (left === right) return true;
  if (typeof left !== "object" || typeof right !== "object" || left === null || right === null) return false;
  if (Array.isArray(left)) return Array.isArray(right) && sameItems(left, right);
  if (Array.isArray(right)) return false;
  const [a, b] = [left, right] as [Record<string, unknown>, Record<string, unknown>];
  for (const key in a) if (!sameJSON(a[key], b[key])) return false;
  for (const key in b) if (a[key] === undefined && b[key] !== undefined) return false;
  return true;
}
