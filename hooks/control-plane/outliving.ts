// Metacontroller makes the parent the owner of every child, so Kubernetes would delete Coder's data along with its
// control plane. Metacontroller also gives up a child that loses its label, and this decorator removes that label.
import { controllerOf, type KubeObject } from "../../src/kube/objects.ts";
import { type ResourceType, SECRETS } from "../../src/kube/protocol.ts";
import type { DecoratorHook } from "../../src/service/hook.ts";
import { labelsOf } from "./spec.ts";

export const CLAIMS: ResourceType = { apiVersion: "v1", resource: "persistentvolumeclaims" };
const OUTLIVES = { "coder.com/outlives-control-plane": "true" };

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

// It must never have a customize hook: Metacontroller would send that every Secret in the cluster.
export const orphanData: DecoratorHook = {
  type: "decorator",
  name: "coder-orphan-data",
  resources: [CLAIMS, SECRETS].map((type) => ({ ...type, labelSelector: { matchLabels: OUTLIVES } })),
  sync: () => ({ labels: { "controller-uid": null } }),
};
