// Metacontroller deletes every child that a response leaves out, so "change nothing" means saying it again.
import { merged } from "./merged.ts";
import { annotation, type KubeObject, type Manifest } from "./objects.ts";
import { allObjects, type Groups } from "./protocol.ts";

export const LAST_APPLIED = "metacontroller.k8s.io/last-applied-configuration";
/** On a Secret whose last-applied annotation holds values. */
export const AWAITS_SCRUB_LABEL = "coder.com/awaits-scrub";

function lastApplied(child: KubeObject): Partial<Manifest> {
  try {
    return (JSON.parse(annotation(child, LAST_APPLIED) ?? "{}") as Partial<Manifest> | null) ?? {};
  } catch {
    // Anyone who can edit the child can garble the annotation. Naming the child still keeps it.
    return {};
  }
}

/** The child as it was last asked for, less any secret values: restating that scrubs them from the annotation. */
export function restate(child: KubeObject): Manifest {
  const { stringData: _values, ...applied } = lastApplied(child);
  // After an adoption this label names the earlier parent. Metacontroller adds the right one.
  const {
    "controller-uid": _parent,
    [AWAITS_SCRUB_LABEL]: _scrub,
    ...labels
  } = applied.metadata?.labels ?? {};
  const { name, namespace } = child.metadata;
  const metadata = { ...applied.metadata, name, namespace, labels };
  return { ...applied, apiVersion: child.apiVersion, kind: child.kind, metadata };
}

export function restateAll(children: Groups): Manifest[] {
  return allObjects(children).map(restate);
}

/** True until a Secret that was given values has been restated without them. */
export function awaitsScrub(secret: KubeObject): boolean {
  return "stringData" in lastApplied(secret);
}

export function withAnnotations(manifest: Manifest, added: Record<string, string>): Manifest {
  const annotations = merged(manifest.metadata.annotations, added);
  return { ...manifest, metadata: merged(manifest.metadata, { annotations }) };
}

export function withReplicas(deployment: Manifest, replicas: number): Manifest {
  return { ...deployment, spec: { ...(deployment.spec as object | undefined), replicas } };
}
