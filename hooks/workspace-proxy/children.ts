import type { EnvVar } from "kubernetes-types/core/v1.js";
import type { ControlPlane } from "../../src/access/control-plane.ts";
import { inheritedHeaders } from "../../src/access/gateway-headers.ts";
import { canonicalURL } from "../../src/access/origins.ts";
import type { ChildName } from "../../src/controller/child-names.ts";
import { DEPLOYMENTS, SERVICES } from "../../src/kube/kinds.ts";
import { shortHash } from "../../src/kube/names.ts";
import type { KubeObject, Manifest } from "../../src/kube/objects.ts";
import type { SyncRequest } from "../../src/kube/protocol.ts";
import { withAnnotations } from "../../src/kube/restate.ts";
import { type Checksum, NO_CHECKSUM } from "../../src/workload/checksum.ts";
import { imageFor, trustFor } from "../../src/workload/image.ts";
import { type KeyPods, keyPods, type Wiring } from "../../src/workload/key-pods.ts";
import { childIdentity, envFromSecret, renderDeployment, secretManifest } from "../../src/workload/render.ts";
import { renderService, servicePort } from "../../src/workload/service.ts";
import type { Spec } from "./schema.ts";
import { CONTAINER, type KeyRef, labelsOf, workloadName } from "./spec.ts";

export const WIRING: Wiring = {
  container: CONTAINER,
  valueVariable: "CODER_PROXY_SESSION_TOKEN",
  urlVariable: "CODER_PRIMARY_ACCESS_URL",
  checksumAnnotation: "checksum/proxy-token",
};

/** In a generated Secret: the URL that its token may be sent to, which need not be the one that we call. */
export const PRIMARY_URL_KEY = "primary-access-url";
export const PORT = { name: "http", containerPort: 3001, protocol: "TCP" };
const HEALTH = { httpGet: { path: "/healthz", port: PORT.name } };

export function podsOf(request: SyncRequest): KeyPods {
  return keyPods(WIRING, request, workloadName(request.parent));
}

export function blankSecret(parent: KubeObject, name: string): Manifest {
  return secretManifest(childIdentity(parent, name, labelsOf(parent)));
}

/** The token that a pod template names, and the Coder that it is for. */
export interface PodToken {
  secretRef: KeyRef;
  checksum: string;
  /** For the Deployment: what shows that a given token is unchanged under a new mark key. */
  annotations?: Record<string, string>;
  primaryURL: string;
  /** Then the pods read the URL from the same Secret, so a restart in mid-move never sends one Coder's token to another. */
  generated: boolean;
}

function renderEnv(parent: KubeObject, spec: Spec, { secretRef, primaryURL, generated }: PodToken): EnvVar[] {
  const service = `http://${workloadName(parent)}.${parent.metadata.namespace}.svc:${servicePort(spec.service)}`;
  const podIP = { fieldRef: { apiVersion: "v1", fieldPath: "status.podIP" } };
  return [
    generated
      ? envFromSecret(WIRING.urlVariable, secretRef.name, PRIMARY_URL_KEY)
      : { name: WIRING.urlVariable, value: primaryURL },
    envFromSecret(WIRING.valueVariable, secretRef.name, secretRef.key),
    { name: "CODER_ACCESS_URL", value: canonicalURL(spec.accessURL || service) },
    ...(spec.wildcardAccessURL ? [{ name: "CODER_WILDCARD_ACCESS_URL", value: spec.wildcardAccessURL }] : []),
    // Replicas relay to each other. One pod gets this too, so that scaling up restarts nothing.
    { name: "PROXY_POD_IP", valueFrom: podIP },
    { name: "CODER_DERP_SERVER_RELAY_URL", value: `http://$(PROXY_POD_IP):${PORT.containerPort}` },
  ];
}

export function workloadNames(parent: KubeObject): ChildName[] {
  const name = workloadName(parent);
  return [
    { type: DEPLOYMENTS, name },
    { type: SERVICES, name },
  ];
}

/** The Deployment and the Service, in that order. */
export function renderWorkload(
  parent: KubeObject,
  spec: Spec,
  token: PodToken,
  plane: ControlPlane | undefined,
  inputs: Checksum = NO_CHECKSUM,
): [Manifest, Manifest] {
  const { image, imagePullSecrets } = imageFor(spec.image, plane);
  const identity = childIdentity(parent, workloadName(parent), labelsOf(parent));
  const { annotations, volumes, volumeMounts } = trustFor(plane);
  const headers = inheritedHeaders(parent, plane, token.primaryURL);
  const listen = `--http-address=0.0.0.0:${PORT.containerPort}`;
  const workload = {
    replicas: spec.replicas ?? 1,
    annotations: {
      ...annotations,
      ...headers.annotations,
      ...inputs.podAnnotations,
      [WIRING.checksumAnnotation]: token.checksum,
      "checksum/primary-access-url": shortHash(token.primaryURL),
    },
    container: {
      name: WIRING.container,
      image,
      // The image's own entrypoint would start a Coder server.
      command: ["/opt/coder"],
      args: ["wsproxy", "server", listen, ...(spec.derpOnly ? ["--derp-only"] : [])],
      env: [...renderEnv(parent, spec, token), ...headers.env],
      ports: [PORT],
      // It listens for requests only once it has registered with Coder.
      startupProbe: { ...HEALTH, periodSeconds: 2, failureThreshold: 60 },
      readinessProbe: HEALTH,
      livenessProbe: { ...HEALTH, timeoutSeconds: 5, failureThreshold: 6 },
      volumeMounts,
    },
    pod: { automountServiceAccountToken: false, imagePullSecrets, volumes },
  };
  const port = { name: PORT.name, port: servicePort(spec.service), targetPort: PORT.containerPort };
  return [
    withAnnotations(renderDeployment(identity, workload, spec), {
      ...inputs.annotations,
      ...token.annotations,
    }),
    renderService(identity, spec.service, [port]),
  ];
}
