// A pod keeps the grace period that it was started with, so a pool's pods may have a shorter one than its spec.
import { annotation, type Manifest } from "../../src/kube/objects.ts";
import { type Deployment, TEMPLATE_ANNOTATION } from "../../src/workload/deployment.ts";
import { hasValidTemplate, mainEntry } from "../../src/workload/pod-template.ts";
import type { Spec } from "./schema.ts";
import { CONTAINER, graceSecondsOf, LONGEST_BUILD_SECONDS } from "./spec.ts";

export function podGraceSeconds(deployment: Deployment | undefined): number | undefined {
  return deployment?.spec?.template?.spec?.terminationGracePeriodSeconds;
}

/** Whether the daemon's container has a `preStop` hook, in the present pod template or in the spec, which may be invalid. */
export function hasPreStop(spec: Spec | undefined, deployment: Deployment | undefined): boolean {
  const present = deployment?.spec?.template?.spec?.containers?.find(({ name }) => name === CONTAINER);
  const wanted = spec && hasValidTemplate(spec) ? mainEntry(spec)[1] : undefined;
  return [present, wanted].some((container) => container?.lifecycle?.preStop);
}

/** Whether the present pod template, and the one that the spec asks for, leave the time to finish any build. */
export function hasLongGrace(spec: Spec, deployment: Deployment | undefined): boolean {
  return Math.min(graceSecondsOf(spec), podGraceSeconds(deployment) ?? 0) >= LONGEST_BUILD_SECONDS;
}

/**
 * The children that `render` gives for the spec. Replacing busy pods only to give them a longer grace period could cut
 * off the very builds that it is meant for, so an autoscaled pool makes that change while it is idle, or along with another.
 */
export function deferLongerGrace(
  spec: Spec,
  deployment: Deployment | undefined,
  idle: boolean | undefined,
  render: (spec: Spec) => Manifest[],
): Manifest[] {
  const present = podGraceSeconds(deployment) ?? Infinity;
  if (!spec.autoscaling || idle || !deployment?.spec?.replicas || present >= graceSecondsOf(spec))
    return render(spec);
  const deferred = render({ ...spec, terminationGracePeriodSeconds: present });
  const template = annotation(deployment, TEMPLATE_ANNOTATION);
  const keepsPods = deferred.some(({ metadata }) => metadata.annotations?.[TEMPLATE_ANNOTATION] === template);
  return keepsPods ? deferred : render(spec);
}
