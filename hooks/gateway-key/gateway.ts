// The gateway that `spec.gateway` asks for: its checks, its Deployment and its Service.
import { checkPodsCanVerify, type ControlPlane } from "../../src/access/control-plane.ts";
import { checkPodCredentials } from "../../src/access/pod-credentials.ts";
import { checkReserved } from "../../src/access/reserved.ts";
import { checkChildNames } from "../../src/controller/child-names.ts";
import type { Input } from "../../src/controller/kind.ts";
import { firstUnready, type Result } from "../../src/kube/conditions.ts";
import { fitName, shortHash, standardLabels } from "../../src/kube/names.ts";
import type { KubeObject, Manifest } from "../../src/kube/objects.ts";
import { findSecret, type SyncRequest } from "../../src/kube/protocol.ts";
import type { Progress } from "../../src/ledger/draft.ts";
import { accountsStillInUse } from "../../src/workload/accounts-in-use.ts";
import { checksumOf } from "../../src/workload/checksum.ts";
import type { PodContext } from "../../src/workload/coder-pods.ts";
import { isDescribed } from "../../src/workload/image.ts";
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
import { type ChildIdentity, childIdentity } from "../../src/workload/render.ts";
import { renderServer, serverNames } from "../../src/workload/server.ts";
import { nextUpdate } from "../../src/workload/staged-update.ts";
import { about, checkStartup, flagWithItsValue, onlyFlags } from "../../src/workload/startup/checks.ts";
import { checkCoderAtRoot } from "../../src/workload/startup/coder-url.ts";
import { option, Settings } from "../../src/workload/startup/settings.ts";
import { CONTAINER, type Gateway, inGateway } from "./schema.ts";

/** A gateway that is told to stop gives its open requests five minutes. */
export const STOP_SECONDS = 330;
const PORT = 4001;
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
export function identityOf(parent: KubeObject): ChildIdentity {
  const { name } = parent.metadata;
  const fitted = fitName(name, { prefix: "ai-gateway-" }).replaceAll(".", "-");
  return childIdentity(parent, fitted, standardLabels("coder-ai-gateway", name));
}

export const podsOf = (request: SyncRequest) => keyPods(WIRING, request, identityOf(request.parent).name);

const underGateway = (fault: Result | undefined) => fault && { ...fault, message: inGateway(fault.message) };

const withoutTLS = (settings: Settings) =>
  about(
    settings.get(TLS_CERTIFICATE) ?? settings.get(TLS_KEY),
    "turns on TLS, but the probes and the Service use HTTP. End TLS at an Ingress instead.",
  );

/** The checks that `render` can make too. */
export function checkSettings(request: SyncRequest, gateway: Gateway): Result | undefined {
  return underGateway(
    checkReserved(gateway, RESERVED) ??
      checkStartup(new Settings(request, mainSettings(gateway)), [flagWithItsValue, onlyFlags, withoutTLS]),
  );
}

export function checkGateway(
  input: Input,
  gateway: Gateway,
  plane: ControlPlane | undefined,
): Result | undefined {
  const { parent, related, access } = input;
  const identity = identityOf(parent);
  const taken = underGateway(checkChildNames(input, serverNames(identity, gateway), identity.labels));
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

export function renderGateway(
  request: SyncRequest,
  gateway: Gateway,
  key: PodKey,
  context: Omit<PodContext, "url">,
) {
  const hasOwnPreStop = mainEntry(gateway)[1].lifecycle?.preStop;
  const ours = {
    port: PORT,
    // A rotation is to have no gap, so an old pod stops only once a new one is ready.
    strategy: { type: "RollingUpdate", rollingUpdate: { maxUnavailable: 0 } },
    annotations: {
      [WIRING.checksumAnnotation]: key.checksum,
      "checksum/coder-url": shortHash(key.url ?? ""),
    },
    container: {
      name: WIRING.container,
      args: ["ai-gateway", "start"],
      env: [...keyEnv(WIRING, key), { name: ADDRESS, value: `0.0.0.0:${PORT}` }],
      // It is ready only once Coder has accepted its key, so a rollout keeps the old pods until then.
      readinessProbe: { httpGet: { path: "/readyz", port: "http" } },
      // It stops listening at the signal, and the Service needs a moment to stop sending it requests.
      lifecycle: hasOwnPreStop ? undefined : { preStop: { exec: { command: ["sleep", "5"] } } },
    },
    pod: { terminationGracePeriodSeconds: STOP_SECONDS },
  };
  return renderServer(request, identityOf(request.parent), gateway, ours, { ...context, url: key.url });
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
  const { marks, policy } = input.context;
  const inputs = checksumOf(input, inputsOfSettings(gateway), deployment, marks);
  const [wanted, ...others] = renderGateway(input, gateway, key, { plane, policy, inputs });
  return [nextUpdate(wanted, deployment), ...others, ...accountsStillInUse(input, deployment, others)];
}
