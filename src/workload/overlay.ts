// Lays a part of `podTemplate` over what we render, much as `kubectl patch` would.
import { isObject, MERGE_KEYS } from "./type-check.ts";
import type { Fields } from "./type-rules.ts";

/** `kubectl patch` would replace or reorder these, and so lose what another field of the spec has given. */
const APPENDED = new Set(["env", "envFrom", "tolerations"]);
/** A probe has one of these, so the template's takes the place of ours. */
export const PROBE_HANDLERS = ["exec", "grpc", "httpGet", "tcpSocket"];

/**
 * In a list of named things, the template's item takes the place of ours with the same name or path. A port is merged
 * with ours of the same number, since the probes call it by its name.
 */
function overlayList(ours: unknown[], given: unknown[]): unknown[] {
  const all = [...ours, ...given];
  const key = MERGE_KEYS.find((each) => all.every((item) => isObject(item) && item[each]));
  if (!key) return given;
  const items = new Map<unknown, Fields>();
  for (const item of all as Fields[])
    items.set(item[key], key === "containerPort" ? { ...items.get(item[key]), ...item } : item);
  return [...items.values()];
}

function overlayField(name: string, ours: unknown, given: unknown): unknown {
  if (Array.isArray(ours) && Array.isArray(given))
    return APPENDED.has(name) ? [...ours, ...given] : overlayList(ours, given);
  if (!isObject(ours) || !isObject(given)) return given;
  const hasOtherHandler = name.endsWith("Probe") && PROBE_HANDLERS.some((each) => given[each] && !ours[each]);
  const kept = Object.entries(ours).filter(([field]) => !(hasOtherHandler && PROBE_HANDLERS.includes(field)));
  return overlay(Object.fromEntries(kept), given);
}

export function overlay<T extends object>(ours: T, given: Partial<T> = {}): T {
  const changed = Object.entries(given).map(([name, value]) => [
    name,
    overlayField(name, ours[name as keyof T], value),
  ]);
  return { ...ours, ...Object.fromEntries(changed) };
}
