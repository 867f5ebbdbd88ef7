// The gateway that `spec.gateway` asks for.
import { checkReserved } from "../../src/access/reserved.ts";
import type { Finalization, Input } from "../../src/controller/kind.ts";
import { isDeleting } from "../../src/kube/objects.ts";
import { restateAll } from "../../src/kube/restate.ts";
import { podConsumers } from "../../src/workload/key-pods.ts";
import { mainEntry, mainSettings } from "../../src/workload/pod-template.ts";
import { Server } from "../../src/workload/server.ts";
import { about, checkStartup, flagWithItsValue, onlyFlags } from "../../src/workload/startup/checks.ts";
import { option, Settings } from "../../src/workload/startup/settings.ts";
import { CONTAINER, type Gateway, parseSpec, underGateway } from "./schema.ts";

/** A gateway that is told to stop gives its open requests five minutes. */
const STOP_SECONDS = 330;
const PORT = 4001;
const VARIABLES = { urlVariable: "CODER_URL", valueVariable: "CODER_AI_GATEWAY_KEY" };
const ADDRESS = "CODER_AI_GATEWAY_HTTP_ADDRESS";
const RESERVED = {
  env: [...Object.values(VARIABLES), "CODER_AI_GATEWAY_KEY_FILE", ADDRESS],
  flags: ["url", "key", "key-file", "http-address"],
};
const TLS_CERTIFICATE = option("tls-cert-file", { env: "CODER_AI_GATEWAY_TLS_CERT_FILE" });
const TLS_KEY = option("tls-key-file", { env: "CODER_AI_GATEWAY_TLS_KEY_FILE" });
/** It stops listening at the signal, and the Service needs a moment to stop sending it requests. */
const DELAYED_STOP = { preStop: { exec: { command: ["sleep", "5"] } } };

const withoutTLS = (settings: Settings) =>
  about(
    settings.get(TLS_CERTIFICATE) ?? settings.get(TLS_KEY),
    "turns on TLS, but the probes and the Service use HTTP. End TLS at an Ingress instead.",
  );

export const GATEWAY = new Server<Gateway>({
  app: "coder-ai-gateway",
  namePrefix: "ai-gateway-",
  // The Go operator's Secrets have this label.
  secretApp: "coder-ai-gateway-key",
  container: CONTAINER,
  port: PORT,
  ...VARIABLES,
  checksumAnnotation: "checksum/gateway-key",
  urlAnnotation: "checksum/coder-url",
  checkStartup: (request, gateway) =>
    underGateway(
      checkReserved(gateway, RESERVED) ??
        checkStartup(new Settings(request, mainSettings(gateway)), [flagWithItsValue, onlyFlags, withoutTLS]),
    ),
  workload: (_request, gateway) => ({
    // A rotation is to have no gap, so an old pod stops only once a new one is ready.
    strategy: { type: "RollingUpdate", rollingUpdate: { maxUnavailable: 0 } },
    container: {
      args: ["ai-gateway", "start"],
      env: [{ name: ADDRESS, value: `0.0.0.0:${PORT}` }],
      // It is ready only once Coder has accepted its key, so a rollout keeps the old pods until then.
      readinessProbe: { httpGet: { path: "/readyz", port: "http" } },
      lifecycle: mainEntry(gateway)[1].lifecycle?.preStop ? undefined : DELAYED_STOP,
    },
    pod: { terminationGracePeriodSeconds: STOP_SECONDS },
  }),
});

export const gatewayConsumers = (input: Input) => podConsumers(GATEWAY.pods(input), STOP_SECONDS);

/**
 * Deleting the object revokes the key at once, since that may be to stop a leak. When a tenant loses its admission, its
 * own gateway is stopped first, and finishes its open requests.
 */
export function stopGateway(input: Input): Finalization {
  if (isDeleting(input.parent) || !parseSpec(input.parent).spec?.gateway) return {};
  const children = restateAll(input.children).filter(({ kind }) => kind !== "Deployment");
  return { consumers: gatewayConsumers(input), children };
}
