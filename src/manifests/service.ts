// The service's own objects: its Deployment, Service, NetworkPolicy and certificates.
import type { Manifest } from "../kube/objects.ts";
import type { Endpoint } from "./controllers.ts";
import { NAME, type Values } from "./values.ts";

const LABELS = { "app.kubernetes.io/name": NAME };
const SELECTOR = { matchLabels: LABELS };
const HOOK_PORT = 8080;
const METRICS_PORT = 9090;
const SECRET_FOLDER = `/etc/${NAME}/secret`;
const TLS_FOLDER = `/etc/${NAME}/tls`;
/** `node` in the image. */
const USER = 1000;

const hostName = (values: Values) => `${NAME}.${values.namespace}.svc`;

export function endpoint(values: Values): Endpoint {
  const { namespace } = values;
  return {
    url: `https://${hostName(values)}`,
    token: { namespace, name: values.text("secretName"), key: "hook-token" },
    ca: { namespace, name: values.text("tls.secretName"), key: "ca.crt" },
  };
}

function namespaced(values: Values, apiVersion: string, kind: string, spec: object, name = NAME): Manifest {
  return { apiVersion, kind, metadata: { name, namespace: values.namespace, labels: LABELS }, spec };
}

export function namespaceFor(values: Values): Manifest {
  const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
  return { apiVersion: "v1", kind: "Namespace", metadata: { name: values.namespace, labels } };
}

function container(values: Values) {
  const settings = {
    HOST: values.text("listenAddress"),
    PORT: String(HOOK_PORT),
    METRICS_PORT: String(METRICS_PORT),
    LOG_LEVEL: values.text("logLevel"),
    // Node sizes these for the machine, which costs about 25 MB.
    NODE_OPTIONS: "--max-semi-space-size=4 --v8-pool-size=1",
    HOOK_TOKEN_FILE: `${SECRET_FOLDER}/accepted-tokens`,
    MARK_KEY_FILE: `${SECRET_FOLDER}/mark-keys`,
    TLS_CERT_FILE: `${TLS_FOLDER}/tls.crt`,
    TLS_KEY_FILE: `${TLS_FOLDER}/tls.key`,
    ALLOWED_CODER_ORIGINS: values.asEnv("allowedCoderOrigins"),
    ALLOW_EXTRA_RULES: values.asEnv("allowExtraRules"),
  };
  const probe = (path: string) => ({ httpGet: { path, port: "hooks", scheme: "HTTPS" }, timeoutSeconds: 3 });
  return {
    name: NAME,
    image: values.text("image"),
    env: Object.entries(settings).map(([name, value]) => ({ name, value })),
    ports: [
      { name: "hooks", containerPort: HOOK_PORT },
      { name: "metrics", containerPort: METRICS_PORT },
    ],
    readinessProbe: { ...probe("/readyz"), periodSeconds: 5 },
    livenessProbe: { ...probe("/healthz"), failureThreshold: 6 },
    // Calls keep arriving until every node has dropped the pod from the Service.
    lifecycle: { preStop: { exec: { command: ["sleep", "5"] } } },
    resources: values.data("resources"),
    securityContext: {
      allowPrivilegeEscalation: false,
      readOnlyRootFilesystem: true,
      capabilities: { drop: ["ALL"] },
    },
    volumeMounts: [
      { name: "secret", mountPath: SECRET_FOLDER, readOnly: true },
      { name: "tls", mountPath: TLS_FOLDER, readOnly: true },
    ],
  };
}

function pod(values: Values) {
  return {
    automountServiceAccountToken: false,
    enableServiceLinks: false,
    // Time for the pause before a replica stops listening, and for its last hook call.
    terminationGracePeriodSeconds: 45,
    securityContext: {
      runAsNonRoot: true,
      runAsUser: USER,
      runAsGroup: USER,
      seccompProfile: { type: "RuntimeDefault" },
    },
    imagePullSecrets: values.data("imagePullSecrets"),
    nodeSelector: values.data("nodeSelector"),
    tolerations: values.data("tolerations"),
    topologySpreadConstraints: [
      {
        maxSkew: 1,
        topologyKey: "kubernetes.io/hostname",
        whenUnsatisfiable: "ScheduleAnyway",
        labelSelector: SELECTOR,
      },
    ],
    containers: [container(values)],
    volumes: [
      { name: "secret", secret: { secretName: values.text("secretName") } },
      { name: "tls", secret: { secretName: values.text("tls.secretName") } },
    ],
  };
}

export function workload(values: Values): Manifest[] {
  return [
    namespaced(values, "apps/v1", "Deployment", {
      replicas: values.data("replicas"),
      selector: SELECTOR,
      strategy: { type: "RollingUpdate", rollingUpdate: { maxUnavailable: 0, maxSurge: 1 } },
      template: { metadata: { labels: LABELS, annotations: values.data("podAnnotations") }, spec: pod(values) },
    }),
    namespaced(values, "v1", "Service", {
      selector: LABELS,
      ports: [
        { name: "hooks", port: 443, targetPort: "hooks" },
        { name: "metrics", port: METRICS_PORT, targetPort: "metrics" },
      ],
    }),
    namespaced(values, "policy/v1", "PodDisruptionBudget", { maxUnavailable: 1, selector: SELECTOR }),
  ];
}

/** Egress stays open: only a control plane's spec says where its Coder is. */
export function networkPolicy(values: Values): Manifest {
  const allow = (namespace: string, port: number) => ({
    from: [{ namespaceSelector: { matchLabels: { "kubernetes.io/metadata.name": namespace } } }],
    ports: [{ port, protocol: "TCP" }],
  });
  return namespaced(values, "networking.k8s.io/v1", "NetworkPolicy", {
    podSelector: SELECTOR,
    policyTypes: ["Ingress"],
    ingress: [
      allow(values.text("metacontroller.namespace"), HOOK_PORT),
      allow(values.text("networkPolicy.metricsNamespace"), METRICS_PORT),
    ],
  });
}

/** Metacontroller reads the CA only when it starts, so a long-lived CA signs the certificate that is renewed. */
export function certManagerObjects(values: Values): Manifest[] {
  const object = (kind: string, name: string, spec: object) =>
    namespaced(values, "cert-manager.io/v1", kind, spec, name);
  const root = `${NAME}-root`;
  const ca = `${NAME}-ca`;
  const privateKey = { algorithm: "ECDSA", size: 256 };
  return [
    object("Issuer", root, { selfSigned: {} }),
    object("Certificate", ca, {
      isCA: true,
      commonName: ca,
      secretName: ca,
      duration: "87600h",
      privateKey: { ...privateKey, rotationPolicy: "Never" },
      issuerRef: { name: root },
    }),
    object("Issuer", ca, { ca: { secretName: ca } }),
    object("Certificate", NAME, {
      dnsNames: [hostName(values)],
      secretName: values.text("tls.secretName"),
      privateKey,
      issuerRef: { name: ca },
    }),
  ];
}
