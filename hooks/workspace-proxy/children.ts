import type { EnvVar } from "kubernetes-types/core/v1.js";
import { type ControlPlane, exposedURL } from "../../src/access/control-plane.ts";
import { inheritedHeaders } from "../../src/access/gateway-headers.ts";
import { canonicalURL } from "../../src/access/origins.ts";
import type { ChildName } from "../../src/controller/child-names.ts";
import type { Policy } from "../../src/controller/hook.ts";
import { DEPLOYMENTS, SERVICES } from "../../src/kube/kinds.ts";
import { shortHash } from "../../src/kube/names.ts";
import type { KubeObject, Manifest } from "../../src/kube/objects.ts";
import type { SyncRequest } from "../../src/kube/protocol.ts";
import { withAnnotations } from "../../src/kube/restate.ts";
import { type Checksum, NO_CHECKSUM } from "../../src/workload/checksum.ts";
import { imageFor, trustFor } from "../../src/workload/image.ts";
import { ingressNames, renderIngress } from "../../src/workload/ingress.ts";
import { type KeyPods, keyPods, type Wiring } from "../../src/workload/key-pods.ts";
import { metricsFor } from "../../src/workload/metrics.ts";
import { inputsOfSettings, type PodInput } from "../../src/workload/pod-inputs.ts";
import { mainSettings } from "../../src/workload/pod-template.ts";
import { relayURLVariable } from "../../src/workload/relay.ts";
import {
  childIdentity,
  envFromSecret,
  renderDeployment,
  renderServiceAccount,
  secretManifest,
} from "../../src/workload/render.ts";
import { renderService } from "../../src/workload/service.ts";
import { Settings } from "../../src/workload/startup/settings.ts";
import {
  hasTLS,
  httpPort,
  HTTPS_LISTENER,
  servicePorts,
  tlsFiles,
  tlsInputs,
  tlsVariables,
} from "../../src/workload/tls.ts";
import { rightsNames } from "../../src/workload/workspace-rights.ts";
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
const TLS_PORT = { name: "https", containerPort: HTTPS_LISTENER, protocol: "TCP" };
const RELAY = { container: CONTAINER, port: PORT.containerPort, variable: "PROXY_POD_IP" };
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

function renderEnv(
  request: SyncRequest,
  spec: Spec,
  { secretRef, primaryURL, generated }: PodToken,
): EnvVar[] {
  const { parent } = request;
  const service = `http://${workloadName(parent)}.${parent.metadata.namespace}.svc:${httpPort(spec)}`;
  const wildcard = spec.wildcardAccessURL || spec.expose?.ingress?.wildcardHost;
  const podIP = { fieldRef: { apiVersion: "v1", fieldPath: "status.podIP" } };
  return [
    generated
      ? envFromSecret(WIRING.urlVariable, secretRef.name, PRIMARY_URL_KEY)
      : { name: WIRING.urlVariable, value: primaryURL },
    envFromSecret(WIRING.valueVariable, secretRef.name, secretRef.key),
    { name: "CODER_ACCESS_URL", value: canonicalURL(spec.accessURL || exposedURL(spec) || service) },
    ...(wildcard ? [{ name: "CODER_WILDCARD_ACCESS_URL", value: wildcard }] : []),
    // Replicas relay to each other. One pod gets this too, so that scaling up restarts nothing.
    { name: RELAY.variable, valueFrom: podIP },
    relayURLVariable(request, { ...RELAY, name: workloadName(parent), family: spec.podIPFamily }),
    ...tlsVariables(spec),
  ];
}

export function serviceAccountName(parent: KubeObject, { serviceAccount }: Spec): string | undefined {
  return serviceAccount && (serviceAccount.name || workloadName(parent));
}

export function workloadNames(parent: KubeObject, spec: Spec | undefined): ChildName[] {
  const name = workloadName(parent);
  const account = spec && serviceAccountName(parent, spec);
  return [
    { type: DEPLOYMENTS, name },
    { type: SERVICES, name },
    ...ingressNames(name, spec?.expose?.ingress),
    ...(account ? rightsNames(spec, { serviceAccountName: account }) : []),
  ];
}

/** The Secrets and ConfigMaps that the pods read, but for their token. */
export function podInputs(spec: Spec): PodInput[] {
  return [...inputsOfSettings(spec), ...tlsInputs(spec)];
}

interface ProxyPods {
  token: PodToken;
  plane: ControlPlane | undefined;
  policy: Policy;
  inputs?: Checksum;
}

export function renderPods(request: SyncRequest, spec: Spec, pods: ProxyPods): Manifest {
  const { parent } = request;
  const { token, plane, policy, inputs = NO_CHECKSUM } = pods;
  const { image, imagePullSecrets } = imageFor(spec.image, plane);
  const identity = childIdentity(parent, workloadName(parent), labelsOf(parent));
  const { annotations, volumes, volumeMounts } = trustFor(plane);
  const headers = inheritedHeaders(parent, plane, token.primaryURL);
  const tls = tlsFiles(spec);
  const metrics = metricsFor(new Settings(request, mainSettings(spec)));
  const account = serviceAccountName(parent, spec);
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
      env: [...renderEnv(request, spec, token), ...headers.env, ...metrics.env],
      ports: [PORT, ...(hasTLS(spec) ? [TLS_PORT] : []), ...metrics.ports],
      // It listens for requests only once it has registered with Coder.
      startupProbe: { ...HEALTH, periodSeconds: 2, failureThreshold: 60 },
      readinessProbe: HEALTH,
      livenessProbe: { ...HEALTH, timeoutSeconds: 5, failureThreshold: 6 },
      volumeMounts: [...volumeMounts, ...tls.volumeMounts],
    },
    pod: {
      automountServiceAccountToken: false,
      imagePullSecrets,
      volumes: [...volumes, ...tls.volumes],
      terminationGracePeriodSeconds: spec.terminationGracePeriodSeconds,
      serviceAccountName: account,
      // The API server copies the name to this older field, and back from it if we removed only the newer one.
      serviceAccount: account,
    },
  };
  return withAnnotations(renderDeployment(identity, workload, spec, policy), {
    ...inputs.annotations,
    ...token.annotations,
  });
}

/** The Service, and the Ingress and the ServiceAccount if the spec asks for them. */
export function renderBesidePods(parent: KubeObject, spec: Spec): Manifest[] {
  const identity = childIdentity(parent, workloadName(parent), labelsOf(parent));
  const account = serviceAccountName(parent, spec);
  return [
    renderService(identity, spec.service, servicePorts(spec, PORT.containerPort)),
    ...renderIngress(identity, spec.expose?.ingress, httpPort(spec)),
    ...(account ? renderServiceAccount({ ...identity, name: account }, spec.serviceAccount) : []),
  ];
}
