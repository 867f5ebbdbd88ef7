// The credential contract for the Secrets that a spec hands to pods, in whichever container.
import type { Result } from "../kube/conditions.ts";
import type { Secret } from "../kube/objects.ts";
import type { PodSettings } from "../workload/pod-schema.ts";
import { givenEnv, givenEnvFrom, givenVolumes } from "../workload/pod-template.ts";
import type { ControlPlane } from "./control-plane.ts";
import { checkConsent, readCredential } from "./credential.ts";
import { checkHostAliases } from "./reserved.ts";
import { secretsOfVolume } from "./secret-uses.ts";

export { podSecretNames } from "./secret-uses.ts";

/** The first Secret that may not go to pods which talk to `url`. */
export function checkPodCredentials(
  settings: PodSettings,
  url: string,
  secret: (name: string) => Secret | undefined,
  planes: readonly ControlPlane[],
): Result | undefined {
  const destinations = [url];
  for (const [field, { valueFrom }] of givenEnv(settings)) {
    const ref = valueFrom?.secretKeyRef;
    const use = ref && { field, name: ref.name, key: ref.key, destinations };
    const fault = use && readCredential(secret(use.name ?? ""), use, planes).fault;
    if (fault) return fault;
  }
  for (const [field, { secretRef: ref }] of givenEnvFrom(settings)) {
    const fault =
      ref && checkConsent(secret(ref.name ?? ""), { field, name: ref.name, destinations }, planes);
    if (fault) return fault;
  }
  // Neither type nor value is checked here: PEM and cloud JSON files end in a newline.
  for (const [field, volume] of givenVolumes(settings)) {
    for (const name of secretsOfVolume(volume)) {
      const fault = checkConsent(secret(name), { field, name, destinations, as: "mount" }, planes);
      if (fault) return fault;
    }
  }
  return checkHostAliases(settings, url);
}
