// A control plane without `spec.external` runs Coder itself.
import type { KubeObject } from "../../../src/kube/objects.ts";
import { type Groups, SECRETS } from "../../../src/kube/protocol.ts";
import { SERVICES } from "../../../src/kube/service.ts";
import { DEPLOYMENTS, ROLE_BINDINGS, ROLES, SERVICE_ACCOUNTS } from "../../../src/kube/workload.ts";
import type { Policy, Preview } from "../../../src/service/hook.ts";
import type { Spec } from "../schema.ts";
import { blankTokenSecret } from "../token-secret.ts";
import { checkExtraRules, ownerSecretName } from "./checks.ts";
import { renderPods } from "./deployment.ts";
import { INGRESSES, renderExposure } from "./exposure.ts";
import { configMapInputs, secretInputs } from "./inputs.ts";
import { renderRights } from "./rights.ts";
import { renderRoute } from "./route.ts";

export const CHILD_RESOURCES = [
  SECRETS,
  SERVICE_ACCOUNTS,
  ROLES,
  ROLE_BINDINGS,
  SERVICES,
  DEPLOYMENTS,
  INGRESSES,
];

export function managedInputs(parent: KubeObject, spec: Spec): { secrets: string[]; configMaps: string[] } {
  const refs = [spec.operatorAccess?.tokenSecretRef, spec.licenseSecretRef, ...secretInputs(spec)];
  return {
    secrets: [ownerSecretName(parent), ...refs.flatMap((ref) => ref?.name ?? [])],
    configMaps: [spec.tls?.operatorAccess?.caBundleRef, ...configMapInputs(spec)].flatMap(
      (ref) => ref?.name ?? [],
    ),
  };
}

function asRelated(objects: KubeObject[]): Groups {
  const groups: Record<string, Record<string, KubeObject>> = {};
  for (const object of objects) {
    const { namespace, name } = object.metadata;
    (groups[`${object.kind}.${object.apiVersion}`] ??= {})[`${namespace}/${name}`] = object;
  }
  return groups;
}

/** The children once Coder has its first user. */
export function previewManaged(
  parent: KubeObject,
  spec: Spec,
  neighbours: KubeObject[],
  policy: Policy,
): Preview {
  const fault = checkExtraRules(spec, policy);
  if (fault) return { fault };
  const request = { parent, related: asRelated(neighbours) };
  return {
    children: [
      ...(spec.operatorAccess?.disabled ? [] : [blankTokenSecret(parent)]),
      ...renderRights(request, spec, policy),
      renderPods(request, spec, "unknown"),
      ...renderExposure(request, spec, { claimed: true }),
      ...renderRoute(parent, spec),
    ],
  };
}
