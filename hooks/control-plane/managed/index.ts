// A control plane without `spec.external` runs Coder itself.
import { childNameRules } from "../../../src/controller/child-names.ts";
import type { Policy, Preview } from "../../../src/controller/hook.ts";
import {
  AI_PROVIDER,
  CLAIMS,
  DEPLOYMENTS,
  INGRESSES,
  ROLE_BINDINGS,
  ROLES,
  SECRETS,
  SERVICE_ACCOUNTS,
  SERVICES,
} from "../../../src/kube/kinds.ts";
import type { KubeObject } from "../../../src/kube/objects.ts";
import { asGroups, relatedByName, type RelatedRule } from "../../../src/kube/protocol.ts";
import { namesOf } from "../../../src/workload/pod-inputs.ts";
import { checkExtraRules } from "../../../src/workload/workspace-rights.ts";
import type { Spec } from "../schema.ts";
import { blankTokenSecret } from "../token-secret.ts";
import { ownerSecretName } from "./checks.ts";
import { dataClaimName, renderDataClaim } from "./data-claim.ts";
import { renderPods } from "./deployment.ts";
import { ingressNames, renderExposure } from "./exposure.ts";
import { podInputs } from "./inputs.ts";
import { checkReplicas, checkScratchVolume, workloadNames } from "./pods.ts";
import { renderRights } from "./rights.ts";
import { renderRoute } from "./route.ts";
import { checkServerStartup } from "./startup.ts";
import { isOnVolume, wantedStorage } from "./storage.ts";
import { imageOf } from "./version.ts";

export const CHILD_RESOURCES = [
  SECRETS,
  SERVICE_ACCOUNTS,
  ROLES,
  ROLE_BINDINGS,
  SERVICES,
  DEPLOYMENTS,
  INGRESSES,
  CLAIMS,
];

export function managedInputs(parent: KubeObject, spec: Spec): { secrets: string[]; configMaps: string[] } {
  const inputs = podInputs(spec);
  const refs = [spec.operatorAccess?.tokenSecretRef, spec.licenseSecretRef];
  return {
    secrets: [
      ownerSecretName(parent),
      ...refs.flatMap((ref) => ref?.name ?? []),
      ...namesOf("Secret", inputs),
    ],
    configMaps: [spec.tls?.operatorAccess?.caBundleRef?.name ?? "", ...namesOf("ConfigMap", inputs)],
  };
}

/** The objects that have the names of the children, whoever owns them, and the providers that a setting could seed. */
export function managedRules(parent: KubeObject, spec: Spec): RelatedRule[] {
  return [
    ...childNameRules(parent, [...workloadNames(parent, spec), ...ingressNames(parent, spec)]),
    { ...AI_PROVIDER, namespace: parent.metadata.namespace },
    ...relatedByName(CLAIMS, parent, [dataClaimName(parent)]),
  ];
}

/** The children once Coder has its first user. */
export function previewManaged(
  parent: KubeObject,
  spec: Spec,
  neighbours: KubeObject[],
  policy: Policy,
): Preview {
  const request = { parent, related: asGroups(neighbours) };
  const storage = wantedStorage(request, spec);
  const fault =
    checkExtraRules(spec.rbac, policy) ??
    checkServerStartup(request, spec) ??
    checkScratchVolume(storage) ??
    checkReplicas(spec, storage);
  if (fault) return { fault };
  return {
    children: [
      ...(spec.operatorAccess?.disabled ? [] : [blankTokenSecret(parent)]),
      ...renderRights(request, spec, policy),
      ...(storage.type === "claim" ? [renderDataClaim(parent, spec)] : []),
      renderPods(request, spec, {
        image: imageOf(request, spec, undefined),
        storage,
        onePod: isOnVolume(storage),
      }),
      ...renderExposure(request, spec, { claimed: true }),
      ...renderRoute(parent, spec),
    ],
  };
}
