// The Deployment of a program that signs in to a Coder: a provisioner daemon, a proxy or a gateway.
import type { ControlPlane } from "../access/control-plane.ts";
import { inheritedHeaders } from "../access/gateway-headers.ts";
import type { Policy } from "../controller/hook.ts";
import { merged } from "../kube/merged.ts";
import type { Manifest } from "../kube/objects.ts";
import type { SyncRequest } from "../kube/protocol.ts";
import { withAnnotations } from "../kube/restate.ts";
import { type Checksum, NO_CHECKSUM } from "./checksum.ts";
import { imageFor, trustFor } from "./image.ts";
import { metricsFor } from "./metrics.ts";
import { pinURL } from "./pinned-url.ts";
import type { PodSettings } from "./pod-schema.ts";
import { mainSettings } from "./pod-template.ts";
import { type ChildIdentity, renderDeployment, type Workload } from "./render.ts";
import { Settings } from "./startup/settings.ts";

export interface PodContext {
  /** Where the pods call Coder, and that Coder's control plane if it has one. */
  url: string | undefined;
  plane: ControlPlane | undefined;
  policy: Policy;
  /** Of the Secrets and ConfigMaps that the spec gives the pods. */
  inputs?: Checksum;
}

/** Adds metrics to the workload, and what it inherits from the control plane: the image, CAs and headers. */
export function renderCoderPods(
  request: SyncRequest,
  identity: ChildIdentity,
  spec: PodSettings & { image?: string },
  ours: Workload,
  { url, plane, policy, inputs = NO_CHECKSUM }: PodContext,
): Manifest {
  const { image, imagePullSecrets } = imageFor(spec.image, plane);
  const trust = trustFor(plane, spec);
  const coderURL = url ?? plane?.status?.url ?? "";
  const headers = inheritedHeaders(plane, coderURL);
  const metrics = metricsFor(new Settings(request, mainSettings(spec)));
  const { name, env = [], ports = [], volumeMounts = [], ...container } = ours.container;
  const { volumes = [], ...pod } = ours.pod ?? {};
  const inherited = merged(trust.annotations, headers.annotations);
  const workload = {
    ...ours,
    annotations: merged(inherited, inputs.podAnnotations, ours.annotations),
    container: {
      name,
      image,
      ...container,
      env: pinURL([...env, ...headers.env, ...metrics.env], coderURL, spec),
      ports: [...ports, ...metrics.ports],
      volumeMounts: [...trust.volumeMounts, ...volumeMounts],
    },
    pod: merged(pod, { imagePullSecrets, volumes: [...trust.volumes, ...volumes] }),
  };
  return withAnnotations(renderDeployment(identity, workload, spec, policy), inputs.annotations);
}
