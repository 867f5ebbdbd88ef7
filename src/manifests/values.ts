// What an install can set. The chart's values.yaml and schema, and the Kustomize base's settings, come from here.
import { type TObject, type TProperties, type TSchema, Type } from "@sinclair/typebox";
import { Document, isMap, isScalar } from "yaml";
import { block, count, flag, list, oneOf, text, textMap } from "../kube/schema.ts";

export const NAME = "coder-sync";
export const DEFAULT_NAMESPACE = `${NAME}-system`;

/** A misspelt value is refused, not ignored. */
const closed = (description: string, fields: TProperties) =>
  block(description, fields, { additionalProperties: false });
const name = (description: string, byDefault: string) =>
  text(description, { minLength: 1, default: byDefault });
const unset = (description: string) => text(description, { default: "" });
const off = (description: string) => flag(description, { default: false });
const strings = (description: string) => textMap(description, { default: {} });
const objects = (description: string) => list(description, Type.Object({}), { default: [] });

function image(repository: string): TSchema {
  const description =
    "The image. A whole reference as one string, such as registry.example.com/coder-sync:1.0, works too.";
  const parts = closed(description, {
    repository: text("Its name, without a tag.", { default: repository }),
    tag: unset("Empty means the chart's version."),
    digest: text("Pins the image, as in sha256:0123...", { pattern: "^(\\w+:[0-9a-f]+)?$", default: "" }),
    pullPolicy: oneOf(["", "Always", "IfNotPresent", "Never"], "Empty leaves it to Kubernetes.", {
      default: "",
    }),
  });
  return Type.Union([parts, Type.String({ minLength: 1 })], { description });
}

const podFields = {
  imagePullSecrets: objects("Secrets for pulling it, as in a Pod."),
  replicas: count("Any replica can answer any call.", { minimum: 1, default: 2 }),
  resources: block(
    "Each container's compute resources.",
    {},
    {
      default: { requests: { cpu: "50m", memory: "128Mi" }, limits: { memory: "512Mi" } },
    },
  ),
  commonLabels: strings("Labels for the pods, and for every object but the CRDs."),
  commonAnnotations: strings("Annotations for every object but the CRDs."),
  podLabels: strings("Labels for the service's pods."),
  podAnnotations: strings("Annotations for the service's pods."),
  podSecurityContext: block(
    "The pods' security context. The user is the image's, or the one that OpenShift assigns.",
    {},
    {
      default: { runAsNonRoot: true, seccompProfile: { type: "RuntimeDefault" } },
    },
  ),
  nodeSelector: strings("Labels that a pod's node must have."),
  tolerations: objects("Taints that the pods tolerate."),
  affinity: block("The pods' affinity. The setup Job takes only `nodeAffinity`.", {}, { default: {} }),
  topologySpreadConstraints: list("How the service's pods are spread.", Type.Object({}), {
    default: [
      {
        maxSkew: 1,
        topologyKey: "kubernetes.io/hostname",
        whenUnsatisfiable: "ScheduleAnyway",
        labelSelector: { matchLabels: { "app.kubernetes.io/name": NAME } },
      },
    ],
  }),
  priorityClassName: unset("The pods' PriorityClass."),
  extraEnv: list("More variables for the service, as in a container.", Type.Object({ name: Type.String() }), {
    default: [],
  }),
  extraEnvFrom: objects(
    "Secrets and ConfigMaps whose keys become variables of the service, as in `envFrom`.",
  ),
  extraVolumes: objects("More volumes for the service's pods."),
  extraVolumeMounts: objects("Where the service mounts them."),
};

const serviceFields = {
  listenAddress: name("The address to listen on. `*` is every address, of both IPv4 and IPv6.", "*"),
  logLevel: oneOf(["debug", "info", "warn", "error"], "debug, info, warn or error.", { default: "info" }),
  allowedCoderOrigins: list(
    "The only origins that the service may call, such as https://coder.example.com. Empty allows all but link-local and cloud metadata addresses.",
    Type.String({ pattern: String.raw`^https?://[^\s,/]+$` }),
    { default: [] },
  ),
  allowExtraRules: off("Lets an object add rules to the Role of its pods."),
  platformUserIDs: off("Set it on OpenShift: the pods that coder-sync makes then name no user or group ID."),
  clusterDomain: unset("The cluster's DNS domain, if it is not cluster.local."),
  proxy: closed("The proxy through which the service reaches external Coders.", {
    httpProxy: unset("Sets HTTP_PROXY."),
    httpsProxy: unset(
      "Sets HTTPS_PROXY. If the URL holds a password, set the variable from a Secret in `extraEnv`.",
    ),
    noProxy: unset("Sets NO_PROXY: hosts to call directly, with commas between them."),
  }),
};

const installFields = {
  secretName: name("The Secret with `hook-token`, `accepted-tokens` and `mark-keys`.", NAME),
  tls: closed("The certificate that the service shows Metacontroller.", {
    secretName: name("The Secret with `tls.crt`, `tls.key` and `ca.crt`.", `${NAME}-tls`),
    certManager: off("Has cert-manager make that Secret."),
  }),
  setup: closed("The Job that creates missing Secrets and then installs the controllers.", {
    createSecrets: flag("Turn it off if another tool, such as External Secrets, will create both.", {
      default: true,
    }),
    podAnnotations: strings("Annotations for its pod, such as the one that keeps a mesh's sidecar out."),
  }),
  protectTenantStatus: flag(
    "Keeps tenants from writing their objects' status. It needs Kubernetes 1.30; turn it off only on an older cluster.",
    { default: true },
  ),
  networkPolicy: closed("Who may connect to the pods. Their own connections are not limited.", {
    enabled: flag("Opens the hooks only to Metacontroller's namespace.", { default: true }),
    metricsNamespace: name("The namespace that may read the metrics.", "monitoring"),
  }),
  monitoring: closed("Objects for the Prometheus operator and Grafana.", {
    podMonitor: off("Has Prometheus scrape the service."),
    prometheusRule: off("Installs the alerts."),
    dashboard: off("Installs the dashboard, as a ConfigMap for Grafana's sidecar."),
    labels: strings("The labels by which your Prometheus selects monitors and rules."),
  }),
  metacontroller: closed("How Metacontroller runs.", {
    namespace: name("Its namespace.", "metacontroller"),
    serviceAccount: name("Its ServiceAccount.", "metacontroller"),
    createRole: off("Grants it only what coder-sync needs, to replace its own role."),
    discoverySeconds: count("Its --discovery-interval, for which the setup Job waits.", {
      maximum: 3600,
      default: 10,
    }),
  }),
};

/** A release passes the repository that it has pushed the image to. */
export function valuesSchema(repository = NAME): TObject {
  return closed("The values of the coder-sync chart.", {
    image: image(repository),
    ...podFields,
    ...serviceFields,
    ...installFields,
    global: Type.Optional(block("Set by Helm when this is a subchart.", {})),
  });
}

/** Of the two forms that `image` takes, the first is the default. */
const fieldsOf = (schema: TSchema): TSchema => schema.anyOf?.[0] ?? schema;

export function defaultsOf(schema: TSchema): unknown {
  if ("default" in schema) return schema.default;
  const { required, properties } = fieldsOf(schema);
  return Object.fromEntries(required.map((key: string) => [key, defaultsOf(properties[key])]));
}

function describe(node: unknown, schema: TSchema): void {
  if (!isMap(node) || "default" in schema) return;
  for (const { key, value } of node.items) {
    if (!isScalar(key)) continue;
    const field: TSchema = fieldsOf(schema).properties[String(key.value)];
    key.commentBefore = ` ${field.description}`;
    describe(value, field);
  }
}

/** The defaults as YAML, each under its description. */
export function valuesFile(schema: TObject): string {
  const document = new Document(defaultsOf(schema));
  describe(document.contents, schema);
  return document.toString();
}
