import type { Manifest } from "../../../src/kube/objects.ts";
import type { EnvVar } from "../../../src/kube/pod-schema.ts";
import type { SyncRequest } from "../../../src/kube/protocol.ts";
import { childIdentity, envFromSecret, renderDeployment } from "../../../src/kube/workload.ts";
import { STOCK_IMAGE } from "../../../src/owner/image.ts";
import type { Spec } from "../schema.ts";
import { labelsOf } from "../spec.ts";
import { endpointOf, hasTLS, tlsSecrets } from "./endpoint.ts";
import { variable } from "./environment.ts";
import { certificateFiles, tlsDirectory } from "./files.ts";
import { CHECKSUM_ANNOTATION } from "./restart.ts";
import { serviceAccountName } from "./rights.ts";
import { DATABASE_VARIABLE } from "./schema.ts";

export const HTTP_LISTENER = 8080;
export const HTTPS_LISTENER = 8443;

function tlsVariables(spec: Spec): EnvVar[] {
  const files = (file: string) =>
    tlsSecrets(spec)
      .map((secret) => `${tlsDirectory(secret)}/${file}`)
      .join(",");
  return [
    { name: "CODER_TLS_ENABLE", value: "true" },
    { name: "CODER_TLS_ADDRESS", value: `0.0.0.0:${HTTPS_LISTENER}` },
    { name: "CODER_TLS_CERT_FILE", value: files("tls.crt") },
    { name: "CODER_TLS_KEY_FILE", value: files("tls.key") },
  ];
}

function variables(request: SyncRequest, spec: Spec): EnvVar[] {
  const database = spec.database?.connectionSecretRef;
  const accessURL = { name: "CODER_ACCESS_URL", value: new URL(endpointOf(request.parent, spec).url).origin };
  const setsAccessURL = spec.envUseClusterAccessURL !== false && !variable(request, spec, accessURL.name);
  return [
    { name: "KUBE_POD_IP", valueFrom: { fieldRef: { fieldPath: "status.podIP" } } as EnvVar["valueFrom"] },
    { name: "CODER_DERP_SERVER_RELAY_URL", value: `http://$(KUBE_POD_IP):${HTTP_LISTENER}` },
    ...(setsAccessURL ? [accessURL] : []),
    ...(hasTLS(spec) ? tlsVariables(spec) : []),
    ...(database ? [envFromSecret(DATABASE_VARIABLE, database.name, database.key)] : []),
  ];
}

/** The API server drops or replaces a zero, so none is sent. */
function probe(settings: Spec["readinessProbe"], byDefault: boolean) {
  const { enabled = byDefault, ...timing } = settings ?? {};
  const given = Object.entries(timing).filter(([, value]) => value);
  return enabled ? { httpGet: { path: "/healthz", port: "http" }, ...Object.fromEntries(given) } : undefined;
}

export function renderPods(request: SyncRequest, spec: Spec, checksum: string): Manifest {
  const { parent } = request;
  const { volumes, volumeMounts } = certificateFiles(spec);
  const port = (name: string, containerPort: number) => ({ name, containerPort, protocol: "TCP" });
  const workload = {
    replicas: spec.replicas ?? 1,
    annotations: { [CHECKSUM_ANNOTATION]: checksum },
    container: {
      name: "coder",
      image: spec.image || STOCK_IMAGE,
      args: [`--http-address=0.0.0.0:${HTTP_LISTENER}`],
      env: variables(request, spec),
      envFrom: spec.envFrom,
      ports: [port("http", HTTP_LISTENER), ...(hasTLS(spec) ? [port("https", HTTPS_LISTENER)] : [])],
      readinessProbe: probe(spec.readinessProbe, true),
      livenessProbe: probe(spec.livenessProbe, false),
      volumeMounts,
    },
    pod: { serviceAccountName: serviceAccountName(parent, spec), volumes },
  };
  return renderDeployment(childIdentity(parent, parent.metadata.name, labelsOf(parent)), workload, spec);
}
