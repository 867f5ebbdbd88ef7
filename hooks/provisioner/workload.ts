// Every child but the Secrets.
import { planeNamed } from "../../src/access/binding.ts";
import type { Input } from "../../src/controller/kind.ts";
import type { Manifest } from "../../src/kube/objects.ts";
import { withAnnotations } from "../../src/kube/restate.ts";
import { checksumOf } from "../../src/workload/checksum.ts";
import type { Deployment } from "../../src/workload/deployment.ts";
import { isDescribed } from "../../src/workload/image.ts";
import { clearLiteralURL, onlyResized, type PodKey } from "../../src/workload/key-pods.ts";
import { inputsOfSettings } from "../../src/workload/pod-inputs.ts";
import { nextUpdate } from "../../src/workload/staged-update.ts";
import { checkPods, checkPodSecrets } from "./checks.ts";
import { renderPods, renderRights, WIRING } from "./children.ts";
import { formerAccounts } from "./former-accounts.ts";
import type { Spec } from "./schema.ts";

export interface Pods {
  key: PodKey | undefined;
  replicas: number;
  deployment: Deployment | undefined;
}

/**
 * The pods' settings follow the Coder that their key belongs to, which in mid-move is not the spec's. If that Coder
 * is unknown, or the spec's Secrets may not go there, only their number changes.
 */
export function workloadChildren(request: Input, spec: Spec, pods: Pods): Manifest[] {
  const { parent, children, access } = request;
  const { now, marks, policy } = request.context;
  const { key, replicas, deployment } = pods;
  const named = planeNamed(access, spec.controlPlaneRef.name);
  const url = key && (key.url ?? named?.status?.url);
  const plane = [named, ...access.offered].find(
    (each) => each && each.status?.url === url && isDescribed(each),
  );
  // This sync's checks have already passed the spec for its own control plane's URL.
  const isUnfit =
    url && url !== named?.status?.url && (checkPodSecrets(request, spec, url) ?? checkPods(request, spec));
  if (!key || !url || !plane || isUnfit) return onlyResized(children, deployment, replicas);
  const former = formerAccounts(request, spec, now);
  const inputs = checksumOf(request, inputsOfSettings(spec), deployment, marks);
  const wanted = renderPods(request, spec, { key, plane, replicas, policy, inputs });
  return [
    ...former,
    ...renderRights(
      parent,
      spec,
      policy,
      former.map(({ metadata }) => metadata.name),
    ),
    nextUpdate(
      key.given
        ? withAnnotations(wanted, key.given.annotations)
        : clearLiteralURL(WIRING, wanted, deployment),
      deployment,
    ),
  ];
}
