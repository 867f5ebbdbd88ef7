// What an install can set. The chart's values.yaml and schema, and the Kustomize base's settings, come from here.
import { type TObject, type TProperties, type TSchema, Type } from "@sinclair/typebox";
import { Document, isMap, isScalar } from "yaml";
import { block, count, flag, list, oneOf, text, textMap } from "../kube/schema.ts";

export const NAME = "coder-sync";
export const DEFAULT_NAMESPACE = `${NAME}-system`;

/** A misspelt value is refused, not ignored. */
const closed = (description: string, fields: TProperties) =>
  block(description, fields, { additionalProperties: false });
const name = (description: string, byDefault: string) => text(description, { minLength: 1, default: byDefault });
const objects = (description: string) => list(description, Type.Object({}), { default: [] });

export function valuesSchema(version: string): TObject {
  return closed("The values of the coder-sync chart.", {
    image: name("The image that you built from the Dockerfile.", `${NAME}:${version}`),
    imagePullSecrets: objects("Secrets for pulling it, as in a Pod."),
    replicas: count("Any replica can answer any call.", { minimum: 1, default: 2 }),
    resources: block("The container's compute resources.", {}, {
      default: { requests: { cpu: "50m", memory: "128Mi" }, limits: { memory: "512Mi" } },
    }),
    nodeSelector: textMap("Labels that a pod's node must have.", { default: {} }),
    tolerations: objects("Taints that the pods tolerate."),
    podAnnotations: textMap("Annotations for the pods.", { default: {} }),
    listenAddress: name("Set `::` where pods have only IPv6.", "0.0.0.0"),
    logLevel: oneOf(["debug", "info", "warn", "error"], "debug, info, warn or error.", { default: "info" }),
    allowedCoderOrigins: list(
      "The only origins that the service may call, such as https://coder.example.com. Empty allows all but link-local and cloud metadata addresses.",
      Type.String({ pattern: String.raw`^https?://[^\s,/]+$` }),
      { default: [] },
    ),
    allowExtraRules: flag("Lets an object add rules to the Role of its pods.", { default: false }),
    secretName: name("An existing Secret with `hook-token`, `accepted-tokens` and `mark-keys`.", NAME),
    tls: closed("The certificate that the service shows Metacontroller.", {
      secretName: name("A Secret with `tls.crt`, `tls.key` and `ca.crt`.", `${NAME}-tls`),
      certManager: flag("Has cert-manager make that Secret.", { default: false }),
    }),
    networkPolicy: closed("Who may connect to the pods.", {
      enabled: flag("Opens the hooks only to Metacontroller's namespace.", { default: true }),
      metricsNamespace: name("The namespace that may read the metrics.", "monitoring"),
    }),
    metacontroller: closed("Where Metacontroller runs.", {
      namespace: name("Its namespace.", "metacontroller"),
      serviceAccount: name("Its ServiceAccount.", "metacontroller"),
      createRole: flag("Grants it only what coder-sync needs, to replace its own role.", { default: false }),
    }),
    global: Type.Optional(block("Set by Helm when this is a subchart.", {})),
  });
}

function defaultsOf(schema: TSchema): unknown {
  if ("default" in schema) return schema.default;
  const required: string[] = schema.required;
  return Object.fromEntries(required.map((key) => [key, defaultsOf(schema.properties[key])]));
}

function describe(node: unknown, schema: TSchema): void {
  if (!isMap(node) || "default" in schema) return;
  for (const { key, value } of node.items) {
    if (!isScalar(key)) continue;
    const field: TSchema = schema.properties[String(key.value)];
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

/** Lets one description of an object serve both installs. Paths are dotted, such as `tls.secretName`. */
export interface Values {
  namespace: string;
  text(path: string): string;
  /** A list's items are joined with commas. */
  asEnv(path: string): string;
  /** Undefined if it is empty. */
  data(path: string): unknown;
}

export function defaultValues(schema: TObject): Values {
  const at = (path: string) =>
    defaultsOf(path.split(".").reduce<TSchema>((parent, key) => parent.properties[key], schema));
  const isEmpty = (value: unknown) => typeof value === "object" && Object.keys(value ?? {}).length === 0;
  return {
    namespace: DEFAULT_NAMESPACE,
    text: (path) => String(at(path)),
    asEnv: (path) => String(at(path)),
    data: (path) => (isEmpty(at(path)) ? undefined : at(path)),
  };
}

// JSON is YAML, so `toJson` carries any value into a template, whatever its indentation or characters.
const action = (pipeline: string) => `{{ toJson ${pipeline} }}`;

export const chartValues: Values = {
  namespace: "{{ .Release.Namespace }}",
  text: (path) => action(`.Values.${path}`),
  asEnv: (path) => action(`(join \`,\` .Values.${path})`),
  data: (path) => action(`.Values.${path}`),
};

/** Takes off the quotes that YAML puts around the actions of `chartValues`. */
export function unquoteActions(yaml: string): string {
  return yaml.replaceAll(/"(\{\{ toJson [^"]+ \}\})"/g, "$1");
}
