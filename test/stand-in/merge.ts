import { canonical, equal, type Fields, isFields } from "./json.ts";
import { withMeta } from "./objects.ts";
import type { KubeObject } from "./store.ts";

export const LAST_APPLIED = "metacontroller.k8s.io/last-applied-configuration";

/** A list is merged item by item when all its items share one of these; the first that fits is used. */
const ITEM_KEYS = ["containerPort", "port", "mountPath", "name", "uid", "ip", "path"];

/**
 * Sets what is desired, removes what was applied last time but is no longer, and keeps others' fields.
 * `wholeLists` replaces each list, as kubectl does in a custom resource.
 */
export function threeWayMerge(live: any, last: any, desired: any, wholeLists = false): any {
  if (Array.isArray(live))
    return wholeLists ? desired : mergeLists(live, Array.isArray(last) ? last : [], desired ?? []);
  if (!isFields(live)) return desired;
  const merged = Object.assign({}, live);
  for (const key in last) if (desired?.[key] === undefined) merged[key] = undefined;
  for (const key in desired) {
    if (desired[key] !== undefined)
      merged[key] = threeWayMerge(live[key], last?.[key], desired[key], wholeLists);
  }
  return merged;
}

function mergeLists(live: any[], last: any[], desired: any[]): any[] {
  if (typeof desired[0] === "string") return desired;
  const all = [...live, ...last, ...desired];
  const key = all.every(isFields) && ITEM_KEYS.find((each) => all.every((item) => item[each] !== undefined));
  if (!key) return desired;
  const find = (list: Fields[], item: Fields) => list.findLast((other) => other[key] === item[key]);
  const kept = live.flatMap((item) => {
    const wanted = find(desired, item);
    if (wanted) return [threeWayMerge(item, find(last, item), wanted)];
    return find(last, item) ? [] : [item];
  });
  return [...kept, ...desired.filter((item) => !find(live, item) && find(desired, item) === item)];
}

/** Keyed by the annotations, which outlive status writes to their object. */
const parsed = new WeakMap<object, Fields>();

export function lastApplied({ metadata: { annotations } }: KubeObject): Fields | undefined {
  if (!annotations?.[LAST_APPLIED]) return undefined;
  let applied = parsed.get(annotations);
  if (!applied) parsed.set(annotations, (applied = JSON.parse(annotations[LAST_APPLIED]) as Fields));
  return applied;
}

export function withLastApplied(object: KubeObject, applied: KubeObject): KubeObject {
  const annotations = { ...object.metadata.annotations, [LAST_APPLIED]: JSON.stringify(canonical(applied)) };
  return withMeta(object, { annotations });
}

/** Objects that applying their own last applied form would not change. */
const settled = new WeakSet<KubeObject>();

/** The update that makes `observed` as desired, or undefined if it already is. */
export function updateFor(observed: KubeObject, desired: KubeObject): KubeObject | undefined {
  if (desired.metadata.annotations?.[LAST_APPLIED] !== undefined) {
    const { [LAST_APPLIED]: _, ...annotations } = desired.metadata.annotations;
    return updateFor(observed, withMeta(desired, { annotations }));
  }
  const last = lastApplied(observed);
  const restated = equal(desired, last);
  if (restated && settled.has(observed)) return undefined;
  const { uid, resourceVersion, generation, creationTimestamp, deletionTimestamp } = observed.metadata;
  const merged = withMeta(threeWayMerge(observed, last, desired), {
    uid,
    resourceVersion,
    generation,
    creationTimestamp,
    deletionTimestamp,
  });
  merged.status = observed.status;
  if (!restated || !equal(merged, observed)) return withLastApplied(merged, desired);
  settled.add(observed);
  return undefined;
}
