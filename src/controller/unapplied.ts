// A hook is never told that the API server has refused a child, or dropped one of its fields. Both show only in that
// the child stays different from what was asked for, so after a while that stalls the object.
import { sameJSON } from "../kube/canonical.ts";
import { condition, findCondition, isCurrentlyTrue, reconciling, stalled } from "../kube/conditions.ts";
import { DEPLOYMENTS, INGRESSES, SERVICES } from "../kube/kinds.ts";
import { isDeleting, type Manifest } from "../kube/objects.ts";
import { findBeside } from "../kube/protocol.ts";
import { restate } from "../kube/restate.ts";
import { isObject, MERGE_KEYS } from "../workload/type-check.ts";
import type { Fields } from "../workload/type-rules.ts";
import type { Input, Rendered } from "./kind.ts";

/** The children that hold fields as a user wrote them. */
const WATCHED = [DEPLOYMENTS, SERVICES, INGRESSES];
const CONDITION = "ChildrenApplied";
const PATIENCE_MS = 2 * 60_000;

function missingInItems(wanted: Fields[], live: Fields[]): string | undefined {
  const key = MERGE_KEYS.find((each) => wanted.every((item) => item?.[each]));
  const byKey = new Map(live.map((item, index) => [key ? item?.[key] : index, item]));
  for (const [index, item] of wanted.entries()) {
    const path = missingField(item, byKey.get(key ? item[key] : index));
    if (path !== undefined) return `[${index}]${path}`;
  }
  return undefined;
}

/** The path from `live` to the first field that it lacks. Other values pass, since admission webhooks may change them. */
function missingField(wanted: unknown, live: unknown): string | undefined {
  if (live === undefined) return wanted ? "" : undefined;
  if (Array.isArray(wanted) && Array.isArray(live)) return missingInItems(wanted, live);
  if (!isObject(wanted) || !isObject(live)) return undefined;
  for (const name in wanted) {
    const path = missingField(wanted[name], live[name]);
    if (path !== undefined) return `.${name}${path}`;
  }
  return undefined;
}

/** What a person is to be told if the child stays as it is. */
function difference({ parent, children }: Input, wanted: Manifest): string | undefined {
  const type = WATCHED.find(({ kind }) => kind === wanted.kind);
  if (!type) return undefined;
  const { name } = wanted.metadata;
  const live = findBeside<object>(children, type, parent, name);
  if (live && isDeleting(live)) return undefined;
  const applied = live && restate(live);
  if (
    !applied ||
    !sameJSON(applied.spec, wanted.spec) ||
    !sameJSON(applied.metadata.annotations, wanted.metadata.annotations)
  ) {
    const { kind, metadata } = parent;
    const events = `kubectl -n ${metadata.namespace} events --for ${kind.toLowerCase()}/${metadata.name}`;
    return `${type.kind} ${name} cannot be written. Either the API server refuses it, or someone else has that name. For the cause, run: ${events}`;
  }
  const path = missingField(wanted.spec, live.spec);
  if (path === undefined) return undefined;
  return `The cluster drops spec${path} from ${type.kind} ${name}. Its version, its feature gates or an admission webhook do not allow that field. Remove it from this object's spec.`;
}

/** Adds the result last, since a kind's own results say more about a child that is on its way. */
export function withUnapplied(input: Input, rendered: Rendered): Rendered {
  const { children, conditions = [], results, requeueAfterMs = [] } = rendered;
  const complaint = children.map((child) => difference(input, child)).find(Boolean);
  // An object that is being deleted goes by its own result, which a complaint would hide.
  if (!complaint || isDeleting(input.parent)) return rendered;
  const before = findCondition(input.parent, CONDITION);
  const waitedMs = before ? input.context.now - Date.parse(before.lastTransitionTime) : 0;
  const result =
    waitedMs < PATIENCE_MS
      ? reconciling("RolloutInProgress", "Waiting for Metacontroller to write this object's children.")
      : stalled("ChildNotApplied", complaint);
  // A pool that only resizes itself, for example, has no reason to leave Ready.
  const wasReady = isCurrentlyTrue(input.parent, "Ready");
  const counted = wasReady && waitedMs < PATIENCE_MS ? undefined : result;
  return {
    ...rendered,
    conditions: [...conditions, condition(CONDITION, result)],
    results: results.toSpliced(-1, 0, counted) as Rendered["results"],
    requeueAfterMs: [...requeueAfterMs, waitedMs < PATIENCE_MS ? PATIENCE_MS - waitedMs : undefined],
  };
}
