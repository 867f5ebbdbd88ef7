// Mistakes for which the API server would refuse the Deployment, where a user would see only an event.
import type { PodSettings } from "./pod-schema.ts";

/** The volume with the control plane's CA. */
export const CA_VOLUME = "coder-ca";
const DNS_LABEL = /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/;
const LABEL_PART = "[A-Za-z0-9]([-\\w.]{0,61}[A-Za-z0-9])?";
const LABEL_KEY = new RegExp(`^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?${LABEL_PART}$`);
const LABEL_VALUE = new RegExp(`^(${LABEL_PART})?$`);

function checkLabels(field: string, labels: Record<string, string> = {}): string | undefined {
  const bad = Object.entries(labels).find(([key, value]) => !LABEL_KEY.test(key) || !LABEL_VALUE.test(value));
  const rule = "a label has at most 63 letters, digits and inner hyphens, underscores or dots";
  return bad && `spec.${field}: ${JSON.stringify(bad[0])} or its value is not valid; ${rule}`;
}

function checkVolumes({ volumes = [] }: PodSettings): string | undefined {
  const names = volumes.map(({ name }) => name);
  const index = names.findIndex(
    (name, at) => !DNS_LABEL.test(name) || name === CA_VOLUME || names.indexOf(name) < at,
  );
  const rule = `must be lower-case letters, digits and hyphens, used once, and not ${CA_VOLUME}`;
  return index < 0 ? undefined : `spec.volumes[${index}].name: ${rule}`;
}

function checkEnv({ extraEnv = [] }: PodSettings): string | undefined {
  const index = extraEnv.findIndex(({ value, valueFrom }) => value && valueFrom);
  return index < 0 ? undefined : `spec.extraEnv[${index}]: cannot have both value and valueFrom`;
}

function checkMounts({ volumes = [], volumeMounts = [] }: PodSettings): string | undefined {
  const index = volumeMounts.findIndex((mount) => !volumes.some(({ name }) => name === mount.name));
  return index < 0 ? undefined : `spec.volumeMounts[${index}].name: names none of spec.volumes`;
}

/** As `field: complaint`. */
export function checkPodSettings(settings: PodSettings): string | undefined {
  return (
    checkLabels("podLabels", settings.podLabels) ??
    checkLabels("nodeSelector", settings.nodeSelector) ??
    checkEnv(settings) ??
    checkVolumes(settings) ??
    checkMounts(settings)
  );
}

export function checkAccountLabels(spec: {
  serviceAccount?: { labels?: Record<string, string> };
}): string | undefined {
  return spec.serviceAccount?.labels?.["controller-uid"] === undefined
    ? undefined
    : "spec.serviceAccount.labels: controller-uid is Metacontroller's own label; remove it";
}
