// A pod stops in the way that its own template said, and one that restarts reads whichever key its Secret holds by then.
// So for as long as a rollout lasts, the Deployment notes how the earlier pods stop, if that takes them longer.
import { annotation, type Manifest } from "../../src/kube/objects.ts";
import { withAnnotations } from "../../src/kube/restate.ts";
import { type Deployment, hasOnlyNewPods } from "../../src/workload/deployment.ts";
import { hasPreStop, podGraceSeconds } from "./grace.ts";
import type { Spec } from "./schema.ts";
import { graceSecondsOf } from "./spec.ts";

const GRACE_ANNOTATION = "coder.com/former-grace-seconds";
const PRE_STOP_ANNOTATION = "coder.com/former-pre-stop";

interface Stopping {
  graceSeconds: number;
  preStop: boolean;
}

function ofTemplate(deployment: Deployment | undefined): Stopping {
  return { graceSeconds: podGraceSeconds(deployment) ?? 0, preStop: hasPreStop(undefined, deployment) };
}

/** The slowest way in which any of the Deployment's pods stops, by its template and its notes, and by `spec` if given. */
export function slowestStop(deployment: Deployment | undefined, spec?: Spec): Stopping {
  const former = Number(annotation(deployment, GRACE_ANNOTATION)) || 0;
  return {
    graceSeconds: Math.max(podGraceSeconds(deployment) ?? 0, former, spec ? graceSecondsOf(spec) : 0),
    preStop: hasPreStop(spec, deployment) || annotation(deployment, PRE_STOP_ANNOTATION) === "true",
  };
}

/** The notes go out with the new template, and go once every earlier pod has been told to stop, since it then cannot restart. */
export function withFormerPods(wanted: Manifest, observed: Deployment | undefined): Manifest {
  if (!observed) return wanted;
  const former = hasOnlyNewPods(observed) ? ofTemplate(observed) : slowestStop(observed);
  const next = ofTemplate(wanted as Deployment);
  return withAnnotations(wanted, {
    ...(former.graceSeconds > next.graceSeconds && { [GRACE_ANNOTATION]: String(former.graceSeconds) }),
    ...(former.preStop && !next.preStop && { [PRE_STOP_ANNOTATION]: "true" }),
  });
}
