// Mistakes in a spec's pod settings. The API server would drop them from the Deployment, or refuse it with only an event.
import type { Container, SecurityContext } from "kubernetes-types/core/v1.js";
import { standardLabels } from "../kube/names.ts";
import { overlay, PROBE_HANDLERS } from "./overlay.ts";
import { podFields, type PodSettings } from "./pod-schema.ts";
import {
  bytesOf,
  givenVolumes,
  type Located,
  located,
  mainEntry,
  MAX_SETTINGS_BYTES,
  TEMPLATE_FIELD,
  templateContainers,
  templateOf,
} from "./pod-template.ts";
import { typeFaults } from "./type-check.ts";
import { annotations, type Fields, labels, withinLimits } from "./type-rules.ts";

/** The volume with the control plane's CA. */
export const CA_VOLUME = "coder-ca";
const MAX_FAULTS = 5;
export const PROBES = ["livenessProbe", "readinessProbe", "startupProbe"] as const;

/** The Kubernetes type of each field that the CRDs pass on. */
const FIELD_TYPES = {
  extraEnv: "EnvVar[]",
  resources: "ResourceRequirements",
  tolerations: "Toleration[]",
  affinity: "Affinity",
  topologySpreadConstraints: "TopologySpreadConstraint[]",
  volumes: "Volume[]",
  volumeMounts: "VolumeMount[]",
  securityContext: "SecurityContext",
  podSecurityContext: "PodSecurityContext",
  podTemplate: "PodTemplateSpec",
} satisfies Partial<Record<keyof PodSettings, string>>;

type Check = (settings: PodSettings, container: string, ownProbes: readonly string[]) => string | undefined;

function checkSize(settings: PodSettings): string | undefined {
  const sizes = Object.keys(podFields).map((field) => ({
    field,
    bytes: bytesOf(settings[field as keyof PodSettings]),
  }));
  const total = sizes.reduce((sum, { bytes }) => sum + bytes, 0);
  if (total <= MAX_SETTINGS_BYTES) return undefined;
  const { field } = sizes.reduce((largest, each) => (each.bytes > largest.bytes ? each : largest));
  return `spec.${field}: the pod settings take ${total} bytes, and may take at most ${MAX_SETTINGS_BYTES}; move long values into a ConfigMap`;
}

function checkTypes(settings: PodSettings): string | undefined {
  const faults: string[] = [];
  for (const [field, type] of Object.entries(FIELD_TYPES)) {
    const value = settings[field as keyof PodSettings];
    for (const fault of value ? typeFaults(type, value, `spec.${field}`) : [])
      if (faults.push(fault) === MAX_FAULTS) return faults.join("; ");
  }
  return faults.join("; ") || undefined;
}

const checkMetadata: Check = (settings) => {
  const rules = [labels("podLabels"), labels("nodeSelector"), annotations("podAnnotations")];
  const broken = rules.map((rule) => rule(settings)).find(Boolean);
  if (broken) return `spec${broken}`;
  const { labels: given = {}, annotations: _any, ...rest } = templateOf(settings).metadata ?? {};
  const [other] = Object.keys(rest);
  if (other) return `spec.podTemplate.metadata.${other}: only labels and annotations can be set`;
  const selector = Object.keys(standardLabels("", "")).find((key) => key in given);
  return selector && `spec.podTemplate.metadata.labels: ${selector} selects the pods, and cannot change`;
};

function firstRepeat<T>(parts: readonly Located<T>[], keyOf: (value: T) => string): string | undefined {
  const seen = new Set<string>();
  return parts.find(([, value]) => seen.size === seen.add(keyOf(value)).size)?.[0];
}

const checkContainers: Check = (settings, container) => {
  const containers = templateContainers(settings);
  const repeated = firstRepeat(containers, ({ name }) => name);
  if (repeated) return `${repeated}.name: another container has this name`;
  for (const [field, { name, image }] of containers) {
    const isInit = field.includes(".initContainers");
    if (name === container && isInit) return `${field}.name: is the name of the main container`;
    if (name === container && image) return `${field}.image: set the main container's image in spec.image`;
    if (name !== container && !image)
      return `${field}.image: is required${!isInit ? `, unless the name is ${container}, the main container's` : ""}`;
  }
  return undefined;
};

/** Our container may have a probe already, and then the template needs to give only the timings that change. */
const checkProbes: Check = (settings, _container, ownProbes) => {
  for (const [field, container] of templateContainers(settings)) {
    for (const probe of PROBES.filter((each) => container[each])) {
      const handlers = PROBE_HANDLERS.filter((each) => (container[probe] as Fields)[each]).length;
      if (handlers > 1 || (handlers === 0 && (container.image || !ownProbes.includes(probe))))
        return `${field}.${probe}: needs exactly one of ${PROBE_HANDLERS.join(", ")}`;
    }
    const needsSidecar = [...PROBES, "lifecycle" as const].find((each) => container[each]);
    if (needsSidecar && field.includes(".initContainers") && container.restartPolicy !== "Always")
      return `${field}.${needsSidecar}: an init container can have it only with restartPolicy: Always`;
  }
  return undefined;
};

const checkVolumes: Check = (settings) => {
  const volumes = givenVolumes(settings);
  const taken = firstRepeat([["", { name: CA_VOLUME }], ...volumes], ({ name }) => name);
  if (taken) return `${taken}.name: must be used once, and not be ${CA_VOLUME}`;
  const names = new Set(volumes.map(([, { name }]) => name));
  const mountsOf = ([field, { volumeMounts }]: Located<Partial<Container>>) =>
    located(`${field}.volumeMounts`, volumeMounts);
  const own = mountsOf(["spec", { volumeMounts: settings.volumeMounts }]);
  const stray = [...own, ...templateContainers(settings).flatMap(mountsOf)].find(
    ([, { name }]) => !names.has(name),
  );
  if (stray) return `${stray[0]}.name: names none of spec.volumes or ${TEMPLATE_FIELD}.volumes`;
  const doubled = firstRepeat([...own, ...mountsOf(mainEntry(settings))], ({ mountPath }) => mountPath);
  return doubled && `${doubled}.mountPath: spec.volumeMounts has it too`;
};

const checkPrivileges: Check = (settings) => {
  const [field, main] = mainEntry(settings);
  const context: SecurityContext = { ...settings.securityContext, ...main.securityContext };
  return context.privileged && context.allowPrivilegeEscalation !== null && !context.allowPrivilegeEscalation
    ? `${main.securityContext?.privileged ? field : "spec"}.securityContext.privileged: needs allowPrivilegeEscalation: true`
    : undefined;
};

/** A request from one place may meet a limit from the other. */
const checkResources: Check = (settings) => {
  const [field, { resources }] = mainEntry(settings);
  const broken = resources && withinLimits(overlay<Fields>(settings.resources ?? {}, { ...resources }));
  return broken && `${field}.resources${broken}, once it is laid over spec.resources`;
};

/** Its name decides which account is made and which rights it gets, so it has one place. */
const checkAccount: Check = (settings) => {
  const field = ["serviceAccountName", "serviceAccount"].find((each) => each in templateOf(settings).spec);
  return field && `${TEMPLATE_FIELD}.${field}: set it in spec.serviceAccount.name`;
};

const CHECKS = [
  checkSize,
  checkTypes,
  checkMetadata,
  checkContainers,
  checkProbes,
  checkVolumes,
  checkPrivileges,
  checkResources,
  checkAccount,
];

/** As `field: complaint`. `container` is the name by which `podTemplate` refers to the kind's own container, which has `ownProbes`. */
export function checkPodSettings(
  settings: PodSettings,
  container: string,
  ownProbes: readonly string[] = [],
): string | undefined {
  // Each check relies on the earlier ones.
  for (const check of CHECKS) {
    const fault = check(settings, container, ownProbes);
    if (fault) return fault;
  }
  return undefined;
}

export function checkAccountLabels(spec: {
  serviceAccount?: { labels?: Record<string, string> };
}): string | undefined {
  return spec.serviceAccount?.labels?.["controller-uid"] === undefined
    ? undefined
    : "spec.serviceAccount.labels: controller-uid is Metacontroller's own label; remove it";
}
