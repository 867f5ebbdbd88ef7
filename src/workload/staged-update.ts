// Metacontroller merges a Deployment with the live one, and two changes cannot be merged in a single write.
// They take a preparing write first. The Deployment is paused for it, so no pod starts on that in-between template.
import type { Container, EnvVar } from "kubernetes-types/core/v1.js";
import type { Manifest } from "../kube/objects.ts";
import { restate, withAnnotations } from "../kube/restate.ts";
import { type Deployment, TEMPLATE_ANNOTATION } from "./deployment.ts";

type Spec = NonNullable<Deployment["spec"]>;

const namesIn = (spec: Spec | undefined, container: Container) =>
  (spec?.template?.spec?.containers?.find(({ name }) => name === container.name)?.env ?? []).map(
    ({ name }) => name,
  );

/**
 * The merge keeps live variables in their places and appends new ones, but `$(NAME)` sees only earlier variables.
 * So variables that would end up out of order are removed first. Undefined if the merge gives the right order.
 */
function envBeforeReorder(container: Container, live: Spec, applied: Spec): EnvVar[] | undefined {
  const wanted = container.env ?? [];
  const liveNames = namesIn(live, container);
  const positions = wanted.map(({ name }) => liveNames.indexOf(name));
  const firstMisplaced = positions.findIndex((position, index) => position <= (positions[index - 1] ?? -1));
  if (firstMisplaced < 0 || positions.slice(firstMisplaced).every((position) => position < 0))
    return undefined;
  // Metacontroller removes only what it applied before, so a variable that someone else added is applied once first.
  const appliedNames = namesIn(applied, container);
  return wanted.filter(
    ({ name }, index) => index < firstMisplaced || (liveNames.includes(name) && !appliedNames.includes(name)),
  );
}

/**
 * The API server fills in `rollingUpdate`, and refuses `Recreate` beside it. Metacontroller removes that field only
 * after it has applied it once. Undefined if the wanted strategy can be applied as it is.
 */
function strategyBeforeRecreate(wanted: Spec, live: Spec, applied: Spec): Spec["strategy"] {
  const blocked = live.strategy?.rollingUpdate && !applied.strategy?.rollingUpdate;
  return wanted.strategy?.type === "Recreate" && blocked ? live.strategy : undefined;
}

/** The next write on the way from `observed` to `manifest`: usually `manifest` itself. */
export function nextUpdate(manifest: Manifest, observed: Deployment | undefined): Manifest {
  const live = observed?.spec;
  if (!observed || !live) return manifest;
  const wanted = manifest.spec as Spec;
  const applied = (restate(observed).spec ?? {}) as Spec;
  const containers = wanted.template?.spec?.containers ?? [];
  const envs = containers.map((container) => envBeforeReorder(container, live, applied));
  const strategy = strategyBeforeRecreate(wanted, live, applied);
  if (!strategy && envs.every((env) => !env)) return manifest;

  const spec = structuredClone(wanted);
  spec.template?.spec?.containers?.forEach((container, index) => {
    const env = envs[index] ?? container.env;
    container.env = env?.length ? env : undefined;
  });
  // The strategy stays as it is during a later preparing write, too.
  if (wanted.strategy && live.strategy?.rollingUpdate) spec.strategy = live.strategy;
  // A pause that a person set is theirs to end. If we applied it, our next write would remove it.
  if (!live.paused || applied.paused) spec.paused = true;
  return withAnnotations({ ...manifest, spec }, { [TEMPLATE_ANNOTATION]: "preparing" });
}
