// Metacontroller merges a Deployment with the live one, and some changes cannot be merged in a single write.
// They take a preparing write first. The Deployment is paused for it, so no pod starts on that in-between template.
import type { PodSpec } from "kubernetes-types/core/v1.js";
import type { Manifest } from "../kube/objects.ts";
import { restate, withAnnotations } from "../kube/restate.ts";
import { type Deployment, TEMPLATE_ANNOTATION } from "./deployment.ts";

type Spec = NonNullable<Deployment["spec"]>;

type Named = { name: string };

const podOf = (spec: Spec): Partial<PodSpec> => spec.template?.spec ?? {};
const containersOf = (spec: Spec) => [
  ...(podOf(spec).containers ?? []),
  ...(podOf(spec).initContainers ?? []),
];
const envIn = (spec: Spec, container: Named) =>
  containersOf(spec).find(({ name }) => name === container.name)?.env;

/**
 * The merge keeps live items in their places and appends new ones. But `$(NAME)` sees only earlier variables, and init
 * containers start in their order. So items that would end up out of order are removed first. Undefined if the merge
 * gives the right order.
 */
function beforeReorder<T extends Named>(
  applied: () => Named[] | undefined,
  wanted: T[] = [],
  live: Named[] = [],
): T[] | undefined {
  const liveIndex = new Map(live.map(({ name }, index) => [name, index]));
  const positions = wanted.map(({ name }) => liveIndex.get(name) ?? -1);
  const firstMisplaced = positions.findIndex((position, index) => position <= (positions[index - 1] ?? -1));
  if (firstMisplaced < 0 || positions.slice(firstMisplaced).every((position) => position < 0))
    return undefined;
  // Metacontroller removes only what it applied before, so an item that someone else added is applied once first.
  const appliedNames = new Set(applied()?.map(({ name }) => name));
  return wanted.filter(
    ({ name }, index) => index < firstMisplaced || (liveIndex.has(name) && !appliedNames.has(name)),
  );
}

/**
 * The API server fills in `rollingUpdate`, and refuses `Recreate` beside it. Metacontroller removes that field only
 * after it has applied it once. Undefined if the wanted strategy can be applied as it is.
 */
function strategyBeforeRecreate(wanted: Spec, live: Spec, applied: () => Spec): Spec["strategy"] {
  const conflicts = wanted.strategy?.type === "Recreate" && live.strategy?.rollingUpdate;
  return conflicts && !applied().strategy?.rollingUpdate ? live.strategy : undefined;
}

/** The next write on the way from `observed` to `manifest`: usually `manifest` itself. */
export function nextUpdate(manifest: Manifest, observed: Deployment | undefined): Manifest {
  const live = observed?.spec;
  if (!observed || !live) return manifest;
  const wanted = manifest.spec as Spec;
  // Few syncs need this, and it means parsing the whole Deployment again.
  const applied = () => (restate(observed).spec ?? {}) as Spec;
  const envs = containersOf(wanted).map((each) =>
    beforeReorder(() => envIn(applied(), each), each.env, envIn(live, each)),
  );
  const inits = beforeReorder(
    () => podOf(applied()).initContainers,
    podOf(wanted).initContainers,
    podOf(live).initContainers,
  );
  const strategy = strategyBeforeRecreate(wanted, live, applied);
  if (!strategy && !inits && envs.every((env) => !env)) return manifest;

  const spec = structuredClone(wanted);
  containersOf(spec).forEach((container, index) => {
    const env = envs[index] ?? container.env;
    container.env = env?.length ? env : undefined;
  });
  if (inits) {
    const kept = podOf(spec).initContainers?.filter(({ name }) => inits.some((each) => each.name === name));
    podOf(spec).initContainers = kept?.length ? kept : undefined;
  }
  // The strategy stays as it is during a later preparing write, too.
  if (wanted.strategy && live.strategy?.rollingUpdate) spec.strategy = live.strategy;
  // A pause that a person set is theirs to end. If we applied it, our next write would remove it.
  if (!live.paused || applied().paused) spec.paused = true;
  return withAnnotations({ ...manifest, spec }, { [TEMPLATE_ANNOTATION]: "preparing" });
}
