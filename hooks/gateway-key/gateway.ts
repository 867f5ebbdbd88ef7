// The gateway that `spec.gateway` asks for: its checks, its Deployment and its Service.
import { checkPodsCanVerify, type ControlPlane } from "../../src/access/control-plane.ts";
import { inheritedHeaders } from "../../src/access/gateway-headers.ts";
import { checkPodCredentials } from "../../src/access/pod-credentials.ts";
import { checkReserved } from "../../src/access/reserved.ts";
import { checkChildNames, type ChildName } from "../../src/controller/child-names.ts";
import type { Policy } from "../../src/controller/hook.ts";
import type { Input } from "../../src/controller/kind.ts";
import { firstUnready, type Result } from "../../src/kube/conditions.ts";
import { DEPLOYMENTS, SERVICES } from "../../src/kube/kinds.ts";
import { fitName, shortHash, standardLabels } from "../../src/kube/names.ts";
import type { KubeObject, Manifest } from "../../src/kube/objects.ts";
import { findSecret, type SyncRequest } from "../../src/kube/protocol.ts";
import { withAnnotations } from "../../src/kube/restate.ts";
import type { Progress } from "../../src/ledger/draft.ts";
import { accountsStillInUse } from "../../src/workload/accounts-in-use.ts";
import { checksumOf, NO_CHECKSUM } from "../../src/workload/checksum.ts";
import { imageFor, isDescribed, trustFor } from "../../src/workload/image.ts";
import {
  keyEnv,
  keyPods,
  onlyResized,
  type PodKey,
  podKey,
  type Wiring,
} from "../../src/workload/key-pods.ts";
import { checkInputs, inputsOfSettings } from "../../src/workload/pod-inputs.ts";
import { mainEntry, mainSettings } from "../../src/workload/pod-template.ts";
import { childIdentity, renderDeployment, renderServiceAccount } from "../../src/workload/render.ts";
import { renderService, servicePort } from "../../src/workload/service.ts";
import { nextUpdate } from "../../src/workload/staged-update.ts";
import { about, checkStartup, flagWithItsValue, onlyFlags } from "../../src/workload/startup/checks.ts";
import { checkCoderAtRoot } from "../../src/workload/startup/coder-url.ts";
import { option, Settings } from "../../src/workload/startup/settings.ts";
import { rightsNames } from "../../src/workload/workspace-rights.ts";
import { CONTAINER, type Gateway, inGateway } from "./schema.ts";

/** A gateway that is told to stop gives its open requests five minutes. */
export const STOP_SECONDS = 330;
const PORT = { name: "http", containerPort: 4001, protocol: "TCP" };
const WIRING: Wiring = {
  container: CONTAINER,
  valueVariable: "CODER_AI_GATEWAY_KEY",
  urlVariable: "CODER_URL",
  checksumAnnotation: "checksum/gateway-key",
};
const ADDRESS = "CODER_AI_GATEWAY_HTTP_ADDRESS";
const RESERVED = {
  env: [WIRING.urlVariable, WIRING.valueVariable, "CODER_AI_GATEWAY_KEY_FILE", ADDRESS],
  flags: ["url", "key", "key-file", "http-address"],
};
const TLS_CERTIFICATE = option("tls-cert-file", { env: "CODER_AI_GATEWAY_TLS_CERT_FILE" });
const TLS_KEY = option("tls-key-file", { env: "CODER_AI_GATEWAY_TLS_KEY_FILE" });

/** A Service's name cannot have the dots that an object's can. */
export const gatewayName = ({ metadata }: KubeObject) =>
  fitName(metadata.name, { prefix: "ai-gateway-" }).replaceAll(".", "-");
const labelsOf = ({ metadata }: KubeObject) => standardLabels("coder-ai-gateway", metadata.name);
export const podsOf = (request: SyncRequest) => keyPods(WIRING, request, gatewayName(request.parent));

function accountName(parent: KubeObject, { serviceAccount }: Gateway): string | undefined {
  return serviceAccount && (serviceAccount.name || gatewayName(parent));
}

export function gatewayNames(parent: KubeObject, gateway: Gateway): ChildName[] {
  const serviceAccountName = accountName(parent, gateway);
  return [
    ...[DEPLOYMENTS, SERVICES].map((type) => ({ type, name: gatewayName(parent) })),
    ...(serviceAccountName ? rightsNames(gateway, { serviceAccountName }) : []),
  ];
}

export function gatewayURL(parent: KubeObject, { service }: Gateway): string {
  return `http://${gatewayName(parent)}.${parent.metadata.namespace}.svc:${servicePort(service)}`;
}

function underGateway(fault: Result | undefined): Result | undefined {
  return fault && { ...fault, message: inGateway(fault.message) };
}

/** The checks that `render` can make too. */
export function checkSettings(request: SyncRequest, gateway: Gateway): Result | undefined {
  return underGateway(
    checkReserved(gateway, RESERVED) ??
      checkStartup(new Settings(request, mainSettings(gateway)), [
        flagWithItsValue,
        onlyFlags,
        (settings) =>
          about(
            settings.get(TLS_CERTIFICATE) ?? settings.get(TLS_KEY),
            "turns on TLS, but the probes and the Service use HTTP. End TLS at an Ingress instead.",
          ),
      ]),
  );
}

export function checkGateway(
  input: Input,
  gateway: Gateway,
  plane: ControlPlane | undefined,
): Result | undefined {
  const { parent, related, access } = input;
  const taken = checkChildNames(input, gatewayNames(parent, gateway), labelsOf(parent));
  const url = plane?.status?.url;
  if (taken || !plane || !url) return taken;
  return firstUnready(
    checkCoderAtRoot(url),
    underGateway(
      checkPodCredentials(gateway, url, (name) => findSecret(related, parent, name), access.planes),
    ),
    checkInputs(input, inputsOfSettings(gateway)),
    checkSettings(input, gateway),
    checkPodsCanVerify(plane),
  );
}

/** The Deployment comes first. */
export function renderGateway(
  parent: KubeObject,
  gateway: Gateway,
  key: PodKey,
  plane: ControlPlane | undefined,
  policy: Policy,
  inputs = NO_CHECKSUM,
): [Manifest, ...Manifest[]] {
  const { image, imagePullSecrets } = imageFor(gateway.image, plane);
  const { annotations, volumes, volumeMounts } = trustFor(plane);
  const headers = inheritedHeaders(parent, plane, key.url ?? plane?.status?.url);
  const account = accountName(parent, gateway);
  const hasOwnPreStop = mainEntry(gateway)[1].lifecycle?.preStop;
  const probe = (path: string) => ({ httpGet: { path, port: PORT.name } });
  const workload = {
    replicas: gateway.replicas ?? 1,
    annotations: {
      ...annotations,
      ...headers.annotations,
      ...inputs.podAnnotations,
      [WIRING.checksumAnnotation]: key.checksum,
      "checksum/coder-url": shortHash(key.url ?? ""),
    },
    container: {
      name: WIRING.container,
      image,
      // The image's own entrypoint would start a Coder server.
      command: ["/opt/coder"],
      args: ["ai-gateway", "start"],
      env: [
        ...keyEnv(WIRING, key),
        { name: ADDRESS, value: `0.0.0.0:${PORT.containerPort}` },
        ...headers.env,
      ],
      ports: [PORT],
      // It is ready only once Coder has accepted its key, so a rollout keeps the old pods until then.
      readinessProbe: probe("/readyz"),
      livenessProbe: { ...probe("/healthz"), timeoutSeconds: 5, failureThreshold: 6 },
      // It stops listening at the signal, and the Service needs a moment to stop sending it requests.
      lifecycle: hasOwnPreStop ? undefined : { preStop: { exec: { command: ["sleep", "5"] } } },
      volumeMounts,
    },
    pod: {
      automountServiceAccountToken: false,
      terminationGracePeriodSeconds: STOP_SECONDS,
      serviceAccountName: account,
      // The API server copies the name to this older field, and back from it if we removed only the newer one.
      serviceAccount: account,
      imagePullSecrets,
      volumes,
    },
  };
  const identity = childIdentity(parent, gatewayName(parent), labelsOf(parent));
  const port = { name: PORT.name, port: servicePort(gateway.service), targetPort: PORT.containerPort };
  return [
    withAnnotations(renderDeployment(identity, workload, gateway, policy), inputs.annotations),
    renderService(identity, gateway.service, [port]),
    ...(account ? renderServiceAccount({ ...identity, name: account }, gateway.serviceAccount) : []),
  ];
}

/** The spec's Secrets were checked for the control plane's URL. Until the key is for that URL, only the number of pods changes. */
export function gatewayChildren(
  input: Input,
  gateway: Gateway,
  plane: ControlPlane | undefined,
  progress: Progress,
): Manifest[] {
  const pods = podsOf(input);
  const { deployment } = pods;
  const key = podKey(pods, progress);
  if (!key?.url || !plane || key.url !== plane.status?.url || !isDescribed(plane))
    return onlyResized(input.children, deployment, gateway.replicas ?? 1);
  const inputs = checksumOf(input, inputsOfSettings(gateway), deployment, input.context.marks);
  const [wanted, ...others] = renderGateway(input.parent, gateway, key, plane, input.context.policy, inputs);
  return [nextUpdate(wanted, deployment), ...others, ...accountsStillInUse(input, deployment, others)];
}
