// The proxy's pods.
import type { EnvVar } from "kubernetes-types/core/v1.js";
import { exposedURL } from "../../src/access/control-plane.ts";
import { canonicalURL } from "../../src/access/origins.ts";
import type { SyncRequest } from "../../src/kube/protocol.ts";
import { mainSettings } from "../../src/workload/pod-template.ts";
import { relayURLVariable } from "../../src/workload/relay.ts";
import { HEALTH, Server } from "../../src/workload/server.ts";
import { ACCESS_URL, WILDCARD_URL } from "../../src/workload/startup/checks.ts";
import { Settings } from "../../src/workload/startup/settings.ts";
import { tlsFiles, tlsVariables } from "../../src/workload/tls.ts";
import type { Spec } from "./schema.ts";
import { CONTAINER, PORT } from "./spec.ts";
import { checkProxyStartup } from "./startup.ts";

/** In a generated Secret: the URL that its token may be sent to, which need not be the one that we call. */
export const PRIMARY_URL_KEY = "primary-access-url";
const RELAY = { container: CONTAINER, port: PORT, variable: "PROXY_POD_IP" };

export const PROXY = new Server<Spec>({
  app: "coder-workspace-proxy",
  namePrefix: "wsproxy-",
  container: CONTAINER,
  port: PORT,
  valueVariable: "CODER_PROXY_SESSION_TOKEN",
  checksumAnnotation: "checksum/proxy-token",
  urlVariable: "CODER_PRIMARY_ACCESS_URL",
  urlAnnotation: "checksum/primary-access-url",
  urlDataKey: PRIMARY_URL_KEY,
  checkStartup: checkProxyStartup,
  workload(request, spec) {
    const { volumes, volumeMounts } = tlsFiles(spec);
    return {
      container: {
        args: [
          "wsproxy",
          "server",
          `--http-address=0.0.0.0:${PORT}`,
          ...(spec.derpOnly ? ["--derp-only"] : []),
        ],
        env: renderEnv(request, spec),
        // It listens for requests only once it has registered with Coder.
        startupProbe: { ...HEALTH, periodSeconds: 2, failureThreshold: 60 },
        readinessProbe: HEALTH,
        volumeMounts,
      },
      pod: { volumes, terminationGracePeriodSeconds: spec.terminationGracePeriodSeconds },
    };
  },
});

/** A variable of ours would win over one from `envFrom`, so a URL that we only infer makes way for that. */
function urlVariables(request: SyncRequest, spec: Spec): EnvVar[] {
  const fromEnvFrom = new Settings(request, { envFrom: mainSettings(spec).envFrom });
  const inferred = (name: string, value: string | undefined) =>
    fromEnvFrom.variable(name) ? undefined : value;
  const url =
    spec.accessURL || inferred(ACCESS_URL.env, exposedURL(spec) || PROXY.serviceURL(request.parent, spec));
  const wildcard = spec.wildcardAccessURL || inferred(WILDCARD_URL.env, spec.expose?.ingress?.wildcardHost);
  return [
    { name: ACCESS_URL.env, value: url && canonicalURL(url) },
    { name: WILDCARD_URL.env, value: wildcard },
  ].filter(({ value }) => value);
}

function renderEnv(request: SyncRequest, spec: Spec): EnvVar[] {
  const { name } = PROXY.identity(request.parent);
  const podIP = { fieldRef: { apiVersion: "v1", fieldPath: "status.podIP" } };
  return [
    ...urlVariables(request, spec),
    // Replicas relay to each other. One pod gets this too, so that scaling up restarts nothing.
    { name: RELAY.variable, valueFrom: podIP },
    relayURLVariable(request, { ...RELAY, name, family: spec.podIPFamily }),
    ...tlsVariables(spec),
  ];
}
