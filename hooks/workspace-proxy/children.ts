import type { EnvVar } from "kubernetes-types/core/v1.js";
import { exposedURL } from "../../src/access/control-plane.ts";
import { canonicalURL } from "../../src/access/origins.ts";
import { shortHash } from "../../src/kube/names.ts";
import type { KubeObject, Manifest } from "../../src/kube/objects.ts";
import type { SyncRequest } from "../../src/kube/protocol.ts";
import { withAnnotations } from "../../src/kube/restate.ts";
import type { PodContext } from "../../src/workload/coder-pods.ts";
import { type KeyPods, keyPods, type Wiring } from "../../src/workload/key-pods.ts";
import { inputsOfSettings, type PodInput } from "../../src/workload/pod-inputs.ts";
import { mainSettings } from "../../src/workload/pod-template.ts";
import { relayURLVariable } from "../../src/workload/relay.ts";
import { childIdentity, envFromSecret, secretManifest } from "../../src/workload/render.ts";
import { HEALTH, renderServer, serviceURL } from "../../src/workload/server.ts";
import { ACCESS_URL, WILDCARD_URL } from "../../src/workload/startup/checks.ts";
import { Settings } from "../../src/workload/startup/settings.ts";
import { tlsFiles, tlsInputs, tlsVariables } from "../../src/workload/tls.ts";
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
export const PORT = 3001;
const RELAY = { container: CONTAINER, port: PORT, variable: "PROXY_POD_IP" };

export const identityOf = (parent: KubeObject) =>
  childIdentity(parent, workloadName(parent), labelsOf(parent));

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

/** A variable of ours would win over one from `envFrom`, so a URL that we only infer makes way for that. */
function urlVariables(request: SyncRequest, spec: Spec): EnvVar[] {
  const fromEnvFrom = new Settings(request, { envFrom: mainSettings(spec).envFrom });
  const inferred = (name: string, value: string | undefined) =>
    fromEnvFrom.variable(name) ? undefined : value;
  const url =
    spec.accessURL ||
    inferred(ACCESS_URL.env, exposedURL(spec) || serviceURL(identityOf(request.parent), spec));
  const wildcard = spec.wildcardAccessURL || inferred(WILDCARD_URL.env, spec.expose?.ingress?.wildcardHost);
  return [
    { name: ACCESS_URL.env, value: url && canonicalURL(url) },
    { name: WILDCARD_URL.env, value: wildcard },
  ].filter(({ value }) => value);
}

function renderEnv(
  request: SyncRequest,
  spec: Spec,
  { secretRef, primaryURL, generated }: PodToken,
): EnvVar[] {
  const { parent } = request;
  const podIP = { fieldRef: { apiVersion: "v1", fieldPath: "status.podIP" } };
  return [
    generated
      ? envFromSecret(WIRING.urlVariable, secretRef.name, PRIMARY_URL_KEY)
      : { name: WIRING.urlVariable, value: primaryURL },
    envFromSecret(WIRING.valueVariable, secretRef.name, secretRef.key),
    ...urlVariables(request, spec),
    // Replicas relay to each other. One pod gets this too, so that scaling up restarts nothing.
    { name: RELAY.variable, valueFrom: podIP },
    relayURLVariable(request, { ...RELAY, name: workloadName(parent), family: spec.podIPFamily }),
    ...tlsVariables(spec),
  ];
}

/** The Secrets and ConfigMaps that the pods read, but for their token. */
export function podInputs(spec: Spec): PodInput[] {
  return [...inputsOfSettings(spec), ...tlsInputs(spec)];
}

/** Every child but the Secrets. The Deployment comes first. */
export function renderProxy(
  request: SyncRequest,
  spec: Spec,
  token: PodToken,
  context: Omit<PodContext, "url">,
): [Manifest, ...Manifest[]] {
  const { volumes, volumeMounts } = tlsFiles(spec);
  const ours = {
    port: PORT,
    annotations: {
      [WIRING.checksumAnnotation]: token.checksum,
      "checksum/primary-access-url": shortHash(token.primaryURL),
    },
    container: {
      name: WIRING.container,
      args: [
        "wsproxy",
        "server",
        `--http-address=0.0.0.0:${PORT}`,
        ...(spec.derpOnly ? ["--derp-only"] : []),
      ],
      env: renderEnv(request, spec, token),
      // It listens for requests only once it has registered with Coder.
      startupProbe: { ...HEALTH, periodSeconds: 2, failureThreshold: 60 },
      readinessProbe: HEALTH,
      volumeMounts,
    },
    pod: { volumes, terminationGracePeriodSeconds: spec.terminationGracePeriodSeconds },
  };
  const identity = identityOf(request.parent);
  const [pods, ...others] = renderServer(request, identity, spec, ours, {
    ...context,
    url: token.primaryURL,
  });
  return [withAnnotations(pods, token.annotations ?? {}), ...others];
}
