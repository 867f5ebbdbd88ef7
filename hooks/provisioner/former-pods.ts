// A pod stops in the way that its own template said, and one that restarts reads whichever key its Secret holds by then.
// So the write that changes the template also notes on the Deployment how long the earlier pods may take to stop.
import { annotation, type Manifest } from "../../src/kube/objects.ts";
import { withAnnotations } from "../../src/kube/restate.ts";
import { type Deployment, hasOnlyNewPods, TEMPLATE_ANNOTATION } from "../../src/workload/deployment.ts";
import { hasPreStop, podGraceSeconds } from "./grace.ts";

const GRACE_ANNOTATION = "coder.com/former-grace-seconds";
const PRE_STOP_ANNOTATION = "coder.com/former-pre-stop";

interface Stopping {
  graceSeconds: number;
  preStop: boolean;
}

function ofTemplate(deployment: Deployment | undefined): Stopping {
  return { graceSeconds: podGraceSeconds(deployment) ?? 0, preStop: hasPreStop(undefined, deployment) };
}

/** The pods of the present template, and those that its rollout replaced, which may still be stopping. */
export function recentPods(deployment: Deployment | undefined): Stopping {
  const { graceSeconds, preStop } = ofTemplate(deployment);
  return {
    graceSeconds: Math.max(graceSeconds, Number(annotation(deployment, GRACE_ANNOTATION)) || 0),
    preStop: preStop || annotation(deployment, PRE_STOP_ANNOTATION) === "true",
  };
}

/** The pods that have not been told to stop. Only these can restart. */
export function livePods(deployment: Deployment | undefined): Stopping {
  return deployment && hasOnlyNewPods(deployment) ? ofTemplate(deployment) : recentPods(deployment);
}

/** The notes change only with the template, since Kubernetes takes any change of them for a new generation. */
export function withFormerPods(wanted: Manifest, observed: Deployment | undefined): Manifest {
  if (!observed) return wanted;
  const isSame =
    wanted.metadata.annotations?.[TEMPLATE_ANNOTATION] === annotation(observed, TEMPLATE_ANNOTATION);
  const former = isSame ? recentPods(observed) : livePods(observed);
  const next = ofTemplate(wanted as Deployment);
  const notes = {
    ...(former.graceSeconds > next.graceSeconds && { [GRACE_ANNOTATION]: String(former.graceSeconds) }),
    ...(former.preStop && !next.preStop && { [PRE_STOP_ANNOTATION]: "true" }),
  };
  return withAnnotations(wanted, notes);
}
