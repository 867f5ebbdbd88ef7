// Every child but the Secrets.
import { planeNamed } from "../../src/access/binding.ts";
import type { ControlPlane } from "../../src/access/control-plane.ts";
import type { Input } from "../../src/controller/kind.ts";
import type { Manifest } from "../../src/kube/objects.ts";
import { withAnnotations } from "../../src/kube/restate.ts";
import { checksumOf } from "../../src/workload/checksum.ts";
import type { Deployment } from "../../src/workload/deployment.ts";
import { isDescribed } from "../../src/workload/image.ts";
import { onlyResized, type PodKey } from "../../src/workload/key-pods.ts";
import { withoutLiteralURL } from "../../src/workload/literal-url.ts";
import { inputsOfSettings } from "../../src/workload/pod-inputs.ts";
import { nextUpdate } from "../../src/workload/staged-update.ts";
import { checkPods, checkPodSecrets } from "./checks.ts";
import { podsOf, renderPods, renderRights } from "./children.ts";
import { formerAccounts } from "./former-accounts.ts";
import { withFormerPods } from "./former-pods.ts";
import type { Spec } from "./schema.ts";

export interface Pods {
  key: PodKey | undefined;
  replicas: number;
  deployment: Deployment | undefined;
}

/**
 * The control plane whose settings go with a key of the Coder at `url`, which in mid-move is not the spec's. Undefined
 * if that Coder is unknown, or the spec's Secrets may not go there.
 */
export function planeForKey(request: Input, spec: Spec, url: string): ControlPlane | undefined {
  const { access } = request;
  const named = planeNamed(access, spec.controlPlaneRef.name);
  // This sync's checks have already passed the spec for its own control plane's URL.
  if (url !== named?.status?.url && (checkPodSecrets(request, spec, url) ?? checkPods(request, spec)))
    return undefined;
  return [named, ...access.offered].find((each) => each && each.status?.url === url && isDescribed(each));
}

/** Without a key, or a control plane that goes with it, only the number of pods changes. */
export function workloadChildren(request: Input, spec: Spec, pods: Pods): Manifest[] {
  const { parent, children, access } = request;
  const { now, marks, policy } = request.context;
  const { key, replicas, deployment } = pods;
  const url = key && (key.url ?? planeNamed(access, spec.controlPlaneRef.name)?.status?.url);
  const plane = url && planeForKey(request, spec, url);
  if (!key || !plane) return onlyResized(children, deployment, replicas);
  const former = formerAccounts(request, spec, now);
  const inputs = checksumOf(request, inputsOfSettings(spec), deployment, marks);
  const wanted = withFormerPods(
    renderPods(request, spec, { key, plane, replicas, policy, inputs }),
    deployment,
  );
  return [
    ...former,
    ...renderRights(
      parent,
      spec,
      policy,
      former.map(({ metadata }) => metadata.name),
    ),
    nextUpdate(
      key.given ? withAnnotations(wanted, key.given.annotations) : withoutLiteralURL(podsOf(request), wanted),
      deployment,
    ),
  ];
}
