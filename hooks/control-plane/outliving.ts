// Metacontroller makes the parent the owner of every child, so Kubernetes would delete Coder's data along with its
// control plane. Metacontroller also gives up a child that loses its label, and these decorators remove that label.
import type { ControlPlane } from "../../src/access/control-plane.ts";
import type { DecoratorHook } from "../../src/controller/hook.ts";
import { CLAIMS, CONTROL_PLANE, SECRETS } from "../../src/kube/kinds.ts";
import { INSTANCE_LABEL } from "../../src/kube/names.ts";
import { controllerOf, type KubeObject } from "../../src/kube/objects.ts";
import { objectsOf, relatedByName } from "../../src/kube/protocol.ts";
import { releaseIn } from "../../src/workload/release.ts";
import { labelsOf } from "./spec.ts";

const OUTLIVES_LABEL = "coder.com/outlives-control-plane";
const OUTLIVES = { [OUTLIVES_LABEL]: "true" };

/** The labels of a child that is to stay when its control plane is deleted. */
export function outlivingLabels(parent: KubeObject): Record<string, string> {
  return { ...labelsOf(parent), ...OUTLIVES };
}

/** True for such an object of this control plane, or of an earlier one with its name. */
export function outlives(object: KubeObject, parent: KubeObject): boolean {
  const owner = controllerOf(object);
  return (
    (!owner || owner.uid === parent.metadata.uid) &&
    Object.entries(outlivingLabels(parent)).every(([key, value]) => object.metadata.labels?.[key] === value)
  );
}

const RELEASED = { "controller-uid": null };
const labelSelector = { matchLabels: OUTLIVES };

/** On the claim: the version of the Coder that last used it, for a control plane that is made again. */
export const VERSION_ANNOTATION = "coder.com/coder-version";

export const orphanClaim: DecoratorHook = {
  type: "decorator",
  name: "coder-orphan-claim",
  resources: [{ ...CLAIMS, labelSelector }],
  related: [CONTROL_PLANE],
  // Metacontroller asks this of every claim in the cluster, whatever the selector says.
  customize(claim) {
    const { labels = {} } = claim.metadata;
    if (!(OUTLIVES_LABEL in labels)) return [];
    return relatedByName(CONTROL_PLANE, claim, [labels[INSTANCE_LABEL] ?? ""]);
  },
  sync({ related }) {
    const version = releaseIn((objectsOf(related, CONTROL_PLANE) as ControlPlane[])[0]?.status?.coderVersion);
    return { labels: RELEASED, ...(version && { annotations: { [VERSION_ANNOTATION]: version } }) };
  },
};

// It must never have a customize hook: Metacontroller would send that every Secret in the cluster.
export const orphanSecret: DecoratorHook = {
  type: "decorator",
  name: "coder-orphan-secret",
  resources: [{ ...SECRETS, labelSelector }],
  sync: () => ({ labels: RELEASED }),
};
