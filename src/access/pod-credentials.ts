// The credential contract for the Secrets that a spec hands to pods.
import type { Result } from "../kube/conditions.ts";
import type { Secret } from "../kube/objects.ts";
import type { PodSettings } from "../workload/pod-schema.ts";
import type { ControlPlane } from "./control-plane.ts";
import { checkConsent, readCredential } from "./credential.ts";
import { secretsOfEnv, secretsOfVolume } from "./secret-uses.ts";

export function podSecretNames({ extraEnv, volumes = [] }: PodSettings): string[] {
  return [...secretsOfEnv(extraEnv), ...volumes.flatMap(secretsOfVolume)];
}

/** The first Secret that may not go to pods which talk to `url`. */
export function checkPodCredentials(
  { extraEnv = [], volumes = [] }: PodSettings,
  url: string,
  secret: (name: string) => Secret | undefined,
  planes: readonly ControlPlane[],
): Result | undefined {
  const destinations = [url];
  for (const [index, { valueFrom }] of extraEnv.entries()) {
    const ref = valueFrom?.secretKeyRef;
    const use = ref && { field: `spec.extraEnv[${index}]`, name: ref.name, key: ref.key, destinations };
    const fault = use && readCredential(secret(use.name ?? ""), use, planes).fault;
    if (fault) return fault;
  }
  // Neither type nor value is checked here: PEM and cloud JSON files end in a newline.
  for (const [index, volume] of volumes.entries()) {
    for (const name of secretsOfVolume(volume)) {
      const use = { field: `spec.volumes[${index}]`, name, destinations, as: "mount" } as const;
      const fault = checkConsent(secret(name), use, planes);
      if (fault) return fault;
    }
  }
  return undefined;
}
