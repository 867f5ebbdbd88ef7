// The service's own objects: its Deployment, Service, NetworkPolicy and certificates.
import type { Manifest } from "../kube/objects.ts";
import type { Values } from "./templating.ts";
import { NAME } from "./values.ts";

export const LABELS = { "app.kubernetes.io/name": NAME };
const SELECTOR = { matchLabels: LABELS };
const HOOK_PORT = 8080;
const METRICS_PORT = 9090;
const SECRET_FOLDER = `/etc/${NAME}/secret`;
const TLS_FOLDER = `/etc/${NAME}/tls`;
const SECRET_FILES = {
  HOOK_TOKEN_FILE: `${SECRET_FOLDER}/accepted-tokens`,
  MARK_KEY_FILE: `${SECRET_FOLDER}/mark-keys`,
  TLS_CERT_FILE: `${TLS_FOLDER}/tls.crt`,
  TLS_KEY_FILE: `${TLS_FOLDER}/tls.key`,
};
const SECRET_MOUNTS = [
  { name: "secret", mountPath: SECRET_FOLDER, readOnly: true },
  { name: "tls", mountPath: TLS_FOLDER, readOnly: true },
];

/** The pods' DNS search path adds the cluster's domain, whatever it is. */
export const hostName = (namespace: string) => `${NAME}.${namespace}.svc`;

function namespaced(values: Values, apiVersion: string, kind: string, spec: object, name = NAME): Manifest {
  return { apiVersion, kind, metadata: { name, namespace: values.namespace, labels: LABELS }, spec };
}

export function namespaceFor(values: Values): Manifest {
  const labels = { "pod-security.kubernetes.io/enforce": "restricted" };
  return { apiVersion: "v1", kind: "Namespace", metadata: { name: values.namespace, labels } };
}

export const envList = (variables: Record<string, string>) =>
  Object.entries(variables).map(([name, value]) => ({ name, value }));

/** What every container of the install has. */
export function containerBase(values: Values) {
  return {
    image: values.image,
    imagePullPolicy: values.imagePullPolicy,
    resources: values.data("resources"),
    securityContext: {
      allowPrivilegeEscalation: false,
      readOnlyRootFilesystem: true,
      capabilities: { drop: ["ALL"] },
    },
  };
}

/** What every pod of the install has. */
export function podBase(values: Values) {
  return {
    enableServiceLinks: false,
    securityContext: values.data("podSecurityContext"),
    imagePullSecrets: values.data("imagePullSecrets"),
    priorityClassName: values.data("priorityClassName"),
    nodeSelector: values.data("nodeSelector"),
    tolerations: values.data("tolerations"),
  };
}

/** The variables that the service always gets. */
export function fixedSettings(values: Values): Record<string, string> {
  return {
    HOST: values.text("listenAddress"),
    PORT: String(HOOK_PORT),
    METRICS_PORT: String(METRICS_PORT),
    LOG_LEVEL: values.text("logLevel"),
    // Node sizes these for the machine, which costs about 25 MB.
    NODE_OPTIONS: "--max-semi-space-size=4 --v8-pool-size=1",
    // The C library otherwise gives each thread a heap of its own, which keeps what that thread has freed.
    MALLOC_ARENA_MAX: "1",
    ...SECRET_FILES,
    ALLOWED_CODER_ORIGINS: values.asEnv("allowedCoderOrigins"),
    ALLOW_EXTRA_RULES: values.asEnv("allowExtraRules"),
  };
}

/** These are left out while their value is empty, because even an empty variable would hide one from `extraEnvFrom`. */
const OPTIONAL_SETTINGS = {
  PLATFORM_USER_IDS: "platformUserIDs",
  CLUSTER_DOMAIN: "clusterDomain",
  HTTP_PROXY: "proxy.httpProxy",
  HTTPS_PROXY: "proxy.httpsProxy",
  NO_PROXY: "proxy.noProxy",
};

function container(values: Values) {
  const optional = Object.entries(OPTIONAL_SETTINGS).flatMap(([name, path]) =>
    values.ifSet(path, { name, value: values.asEnv(path) }),
  );
  // A probe that comes before the port is open raises a warning event.
  const probe = (path: string) => ({
    httpGet: { path, port: "hooks", scheme: "HTTPS" },
    initialDelaySeconds: 10,
    timeoutSeconds: 3,
  });
  return {
    name: NAME,
    ...containerBase(values),
    env: [...envList(fixedSettings(values)), ...optional, ...values.items("extraEnv")],
    envFrom: values.data("extraEnvFrom"),
    ports: [
      { name: "hooks", containerPort: HOOK_PORT },
      { name: "metrics", containerPort: METRICS_PORT },
    ],
    readinessProbe: { ...probe("/readyz"), periodSeconds: 5 },
    livenessProbe: { ...probe("/healthz"), failureThreshold: 6 },
    // Calls keep arriving until every node has dropped the pod from the Service.
    lifecycle: { preStop: { exec: { command: ["sleep", "5"] } } },
    volumeMounts: [...SECRET_MOUNTS, ...values.items("extraVolumeMounts")],
  };
}

/**
 * At the first install the pods are made before their Secrets. The kubelet would raise a warning event for a volume
 * that needs its Secret, so the volumes are optional and this container waits for the files.
 */
function waitForSecrets(values: Values) {
  const script = 'for file; do until test -s "$file"; do echo "Waiting for $file"; sleep 2; done; done';
  return {
    name: "wait-for-secrets",
    ...containerBase(values),
    command: ["sh", "-c", script, "sh", ...Object.values(SECRET_FILES)],
    volumeMounts: SECRET_MOUNTS,
  };
}

function pod(values: Values) {
  return {
    automountServiceAccountToken: false,
    // Time for the pause before a replica stops listening, and for its last hook call.
    terminationGracePeriodSeconds: 45,
    ...podBase(values),
    affinity: values.data("affinity"),
    topologySpreadConstraints: values.data("topologySpreadConstraints"),
    initContainers: [waitForSecrets(values)],
    containers: [container(values)],
    volumes: [
      { name: "secret", secret: { secretName: values.text("secretName"), optional: true } },
      { name: "tls", secret: { secretName: values.text("tls.secretName"), optional: true } },
      ...values.items("extraVolumes"),
    ],
  };
}

export function workload(values: Values): Manifest[] {
  const labels = { ...LABELS, ...values.entries("podLabels", "commonLabels") };
  return [
    namespaced(values, "apps/v1", "Deployment", {
      replicas: values.data("replicas"),
      // Time for every node to route to a new pod, before the setup Job lets Metacontroller call it.
      minReadySeconds: 5,
      selector: SELECTOR,
      strategy: { type: "RollingUpdate", rollingUpdate: { maxUnavailable: 0, maxSurge: 1 } },
      template: { metadata: { labels, annotations: values.data("podAnnotations") }, spec: pod(values) },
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

/** Egress stays open: only a control plane's spec says where its Coder is, and a proxy can be anywhere. */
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
      dnsNames: [hostName(values.namespace)],
      secretName: values.text("tls.secretName"),
      privateKey,
      issuerRef: { name: ca },
    }),
  ];
}
