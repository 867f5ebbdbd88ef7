// The API server's rules for a pod that its OpenAPI document does not state, where a slip of the hand breaks them.
import { isIP } from "node:net";
import { nanosOf } from "./normalize.ts";

export type Fields = Record<string, unknown>;

/** Gets a value of the right shape. Returns the rest of a fault after the value's path, such as `.name: is too long`. */
type Rule = (value: Fields) => string | undefined;

export const QUANTITY_PATTERN = String.raw`^\+?(\d+(\.\d*)?|\.\d+)([KMGTPE]i|[numkMGTPE]|[eE][+-]?\d{1,2})?$`;
const QUANTITY = new RegExp(QUANTITY_PATTERN);
const DNS_LABEL = /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/;
const DNS_NAME = /^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$/;
const PORT_NAME = /^(?=.{1,15}$)(?=.*[a-z])[a-z0-9]+(-[a-z0-9]+)*$/;
const LABEL_PART = "[A-Za-z0-9]([-\\w.]{0,61}[A-Za-z0-9])?";
const LABEL_KEY = new RegExp(`^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?${LABEL_PART}$`);
const LABEL_VALUE = new RegExp(`^(${LABEL_PART})?$`);
const RESOURCE_NAME = /^(cpu|memory|ephemeral-storage|hugepages-.+|.+\/.+)$/;
const POD_FIELD =
  /^(metadata\.(name|namespace|uid|(labels|annotations)(\['.+'\])?)|spec\.(nodeName|serviceAccountName)|status\.(hostIP|podIP)s?)$/;

export function isQuantity(value: unknown): boolean {
  if (typeof value === "number") return value >= 0;
  return typeof value === "string" && value.length <= 64 && QUANTITY.test(value);
}

const isSet = (value: unknown) => (value ?? "") !== "";
const entriesOf = (map: unknown) =>
  Object.entries((map ?? {}) as Fields).filter(([, value]) => value !== null);

function matches(field: string, pattern: RegExp, expected: string): Rule {
  return (value) =>
    isSet(value[field]) && !pattern.test(String(value[field])) ? `.${field}: must be ${expected}` : undefined;
}

const dnsLabel = (field: string) =>
  matches(field, DNS_LABEL, "at most 63 lower-case letters, digits and inner hyphens");
const shortName = dnsLabel("name");
const labelName = (field: string) => matches(field, LABEL_KEY, "a label's name, such as example.com/zone");
const dataKey = matches("key", /^[-\w.]{1,253}$/, "letters, digits, hyphens, underscores and dots");
const objectName = (field: string) =>
  matches(field, DNS_NAME, "lower-case letters, digits, hyphens and dots");
const choice = (field: string, ...choices: string[]) =>
  matches(field, new RegExp(`^(${choices.join("|")})$`), `one of ${choices.join(", ")}`);

function needs(field: string): Rule {
  return (value) => (isSet(value[field]) ? undefined : `.${field}: is required`);
}

function lacks(field: string, why: string): Rule {
  return (value) => (isSet(value[field]) ? `.${field}: ${why}` : undefined);
}

function between(field: string, lowest: number, highest: number): Rule {
  return ({ [field]: number }) =>
    typeof number === "number" && (number < lowest || number > highest)
      ? `.${field}: must be from ${lowest} to ${highest}`
      : undefined;
}

const notNegative = (...fields: string[]) => fields.map((field) => between(field, 0, 2 ** 31 - 1));

function needsItems(field: string): Rule {
  return (value) =>
    (value[field] as unknown[] | undefined)?.length ? undefined : `.${field}: needs at least one item`;
}

function eachItem(field: string, isValid: (item: string) => boolean, expected: string): Rule {
  return (value) => {
    const index = ((value[field] || []) as string[]).findIndex((item) => !isValid(item));
    return index < 0 ? undefined : `.${field}[${index}]: must be ${expected}`;
  };
}

function exactlyOne(...fields: string[]): Rule {
  return (value) =>
    fields.filter((field) => value[field]).length === 1
      ? undefined
      : `: needs exactly one of ${fields.join(", ")}`;
}

export function labels(field: string): Rule {
  return (value) => {
    const bad = entriesOf(value[field]).find(
      ([key, text]) => !LABEL_KEY.test(key) || !LABEL_VALUE.test(`${text}`),
    );
    const rule = "a label has at most 63 letters, digits and inner hyphens, underscores or dots";
    return bad && `.${field}: ${JSON.stringify(bad[0])} or its value is not valid; ${rule}`;
  };
}

export function annotations(field: string): Rule {
  return (value) => {
    const bad = entriesOf(value[field]).find(([key]) => !LABEL_KEY.test(key.toLowerCase()));
    return bad && `.${field}: ${JSON.stringify(bad[0])} is not a valid name for an annotation`;
  };
}

const oneSource: Rule = (volume) =>
  entriesOf(volume).filter(([field]) => field !== "name").length > 1
    ? ": has more than one source"
    : undefined;

const knownResources: Rule = (value) =>
  ["requests", "limits"].flatMap((list) =>
    entriesOf(value[list])
      .filter(([name]) => !RESOURCE_NAME.test(name))
      .map(
        ([name]) =>
          `.${list}.${name}: unknown resource; use cpu, memory, ephemeral-storage or a name with a domain`,
      ),
  )[0];

export const withinLimits: Rule = ({ requests, limits }) => {
  const most = new Map(entriesOf(limits));
  const over = entriesOf(requests).find(
    ([name, amount]) => most.has(name) && nanosOf(amount) > nanosOf(most.get(name)),
  );
  return over && `.requests.${over[0]}: is above its limit`;
};

const distinctPortNames: Rule = ({ ports }) => {
  const seen = new Set<unknown>();
  const index = ((ports || []) as Fields[]).findIndex(
    ({ name }) => name && seen.size === seen.add(name).size,
  );
  return index < 0 ? undefined : `.ports[${index}].name: is used twice in this list`;
};

const oneSuccess =
  (probe: string): Rule =>
  (container) =>
    between("successThreshold", 0, 1)((container[probe] ?? {}) as Fields) &&
    `.${probe}.successThreshold: must be 1`;

const valuesFitOperator: Rule = ({ operator, values }) => {
  const takesValues = operator !== "Exists" && operator !== "DoesNotExist";
  if (takesValues === Boolean((values as unknown[] | undefined)?.length)) return undefined;
  return `.values: ${takesValues ? "is required" : "must be empty"} with this operator`;
};

const port = [
  between("port", 1, 65_535),
  (value: Fields) =>
    typeof value.port === "string" && !PORT_NAME.test(value.port)
      ? ".port: must be a port's name, or a number without quotes"
      : undefined,
];
const fileMode =
  (field: string): Rule =>
  (value) =>
    between(field, 0, 0o777)(value)?.concat("; write an octal mode with a leading zero, such as 0644");
const oneValueSource = exactlyOne(
  "secretKeyRef",
  "configMapKeyRef",
  "fieldRef",
  "resourceFieldRef",
  "fileKeyRef",
);
const reference = [needs("name")];
const localProfile: Rule = (value) =>
  value.type === "Localhost"
    ? needs("localhostProfile")(value)
    : lacks("localhostProfile", "needs the type Localhost")(value);
const relativePath = (field: string) =>
  matches(field, /^(?!\/|(.*\/)?\.\.(\/|$))/, "a path inside the volume, without a leading slash or ..");

export const TYPE_RULES: Record<string, Rule[]> = {
  AppArmorProfile: [localProfile],
  ConfigMapEnvSource: reference,
  ConfigMapKeySelector: [...reference, dataKey],
  ConfigMapProjection: reference,
  ConfigMapVolumeSource: [...reference, fileMode("defaultMode")],
  Container: [
    shortName,
    choice("restartPolicy", "Always", "OnFailure", "Never"),
    matches("image", /^\S+$/, "an image's name, without spaces"),
    distinctPortNames,
    oneSuccess("livenessProbe"),
    oneSuccess("startupProbe"),
  ],
  ContainerPort: [
    between("containerPort", 1, 65_535),
    between("hostPort", 0, 65_535),
    matches("name", PORT_NAME, "at most 15 lower-case letters, digits and inner hyphens"),
  ],
  EnvFromSource: [exactlyOne("configMapRef", "secretRef")],
  EnvVar: [
    matches("name", /^[ -<>-~]+$/, "printable ASCII without ="),
    ({ value, valueFrom }) => (value && valueFrom ? ": cannot have both value and valueFrom" : undefined),
    ({ valueFrom }) =>
      valueFrom ? oneValueSource(valueFrom as Fields)?.replace(":", ".valueFrom:") : undefined,
  ],
  ExecAction: [needsItems("command")],
  GRPCAction: port,
  HostAlias: [
    ({ ip }) => (isIP(String(ip)) ? undefined : ".ip: must be an IP address"),
    // Capitals pass here, so that an alias for Coder's own host is refused as that, however it is spelt.
    eachItem("hostnames", (name) => DNS_NAME.test(name.toLowerCase()), "a host name"),
  ],
  KeyToPath: [fileMode("mode"), relativePath("path")],
  LabelSelector: [labels("matchLabels")],
  LabelSelectorRequirement: [
    choice("operator", "In", "NotIn", "Exists", "DoesNotExist"),
    labelName("key"),
    valuesFitOperator,
  ],
  LifecycleHandler: [exactlyOne("exec", "httpGet", "sleep", "tcpSocket")],
  HTTPGetAction: port,
  NodeSelector: [needsItems("nodeSelectorTerms")],
  NodeSelectorRequirement: [labelName("key"), valuesFitOperator],
  ObjectFieldSelector: [
    matches("fieldPath", POD_FIELD, "a field that a pod can read, such as metadata.name"),
  ],
  ObjectMeta: [labels("labels"), annotations("annotations")],
  PodAffinityTerm: [labelName("topologyKey")],
  PodDNSConfig: [eachItem("nameservers", (address) => isIP(address) > 0, "an IP address")],
  PodOS: [choice("name", "linux", "windows")],
  PodSecurityContext: notNegative("runAsUser", "runAsGroup", "fsGroup"),
  PodSpec: [
    labels("nodeSelector"),
    dnsLabel("hostname"),
    dnsLabel("subdomain"),
    objectName("nodeName"),
    objectName("priorityClassName"),
    objectName("runtimeClassName"),
    choice("restartPolicy", "Always"),
    ({ dnsPolicy, dnsConfig }) =>
      dnsPolicy === "None" && !dnsConfig ? ".dnsConfig: is required with the dnsPolicy None" : undefined,
    lacks("activeDeadlineSeconds", "a Deployment's pods cannot have it"),
    lacks("ephemeralContainers", "a Deployment's pods cannot have them; use kubectl debug"),
  ],
  PreferredSchedulingTerm: [between("weight", 1, 100)],
  Probe: notNegative(
    "initialDelaySeconds",
    "timeoutSeconds",
    "periodSeconds",
    "successThreshold",
    "failureThreshold",
  ),
  ProjectedVolumeSource: [fileMode("defaultMode")],
  ResourceFieldSelector: [
    matches(
      "resource",
      /^(limits|requests)\.(cpu|memory|ephemeral-storage|hugepages-.+)$/,
      "a resource such as limits.cpu",
    ),
  ],
  ResourceRequirements: [knownResources, withinLimits],
  SeccompProfile: [localProfile],
  SecretKeySelector: [dataKey],
  SecretVolumeSource: [needs("secretName"), fileMode("defaultMode")],
  SecurityContext: notNegative("runAsUser", "runAsGroup"),
  TCPSocketAction: port,
  Toleration: [
    labelName("key"),
    ({ tolerationSeconds, effect }) =>
      isSet(tolerationSeconds) && effect !== "NoExecute"
        ? ".tolerationSeconds: needs the effect NoExecute"
        : undefined,
    ({ key, operator }) =>
      key || operator === "Exists" ? undefined : ".key: is required, unless the operator is Exists",
    ({ value, operator }) =>
      value && operator === "Exists" ? ".value: must be empty with the operator Exists" : undefined,
  ],
  TopologySpreadConstraint: [between("maxSkew", 1, 2 ** 31 - 1)],
  Volume: [shortName, oneSource],
  VolumeMount: [
    relativePath("subPath"),
    ({ subPath, subPathExpr }) =>
      subPath && subPathExpr ? ": cannot have both subPath and subPathExpr" : undefined,
  ],
  WeightedPodAffinityTerm: [between("weight", 1, 100)],
};
