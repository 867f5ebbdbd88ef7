// CoderControlPlane: a Coder that already runs or one that we run, and the token with which other objects manage it.
import { childNameRules } from "../../src/controller/child-names.ts";
import type { ExternalResource } from "../../src/controller/external.ts";
import { taskRule } from "../../src/controller/handover.ts";
import { type Input, type Kind, pause, type Paused, type Reconciler } from "../../src/controller/kind.ts";
import {
  AI_PROVIDER,
  CLAIMS,
  CLEANUP,
  CLEANUP_TASK,
  CONFIG_MAPS,
  CONTROL_PLANE,
  DEPLOYMENTS,
  DISRUPTION_BUDGETS,
  INGRESSES,
  ROLE_BINDINGS,
  ROLES,
  SECRETS,
  SERVICE_ACCOUNTS,
  SERVICES,
} from "../../src/kube/kinds.ts";
import { isDeleting, type KubeObject } from "../../src/kube/objects.ts";
import { relatedByName, type RelatedRule } from "../../src/kube/protocol.ts";
import { ingressNames } from "../../src/workload/ingress.ts";
import { namesOf } from "../../src/workload/pod-inputs.ts";
import { WORKSPACE_RELATED, workspaceRules } from "../../src/workload/workspace-access.ts";
import { externalReconciler } from "./external.ts";
import { finalizer } from "./finalizer.ts";
import { budgetRules } from "./managed/availability.ts";
import { podInputs } from "./managed/container.ts";
import { dataClaimName } from "./managed/data-claim.ts";
import { workloadNames } from "./managed/pods.ts";
import { preview } from "./managed/preview.ts";
import { managedReconciler } from "./managed/reconciler.ts";
import { hasTokensToRevoke, releasing } from "./managed/revoke.ts";
import { mayHoldDataInPod, takeOverNote } from "./managed/running-storage.ts";
import { operatorTokens } from "./managed/token-chain.ts";
import { resourceFor } from "./schema.ts";
import { ownerSecretName, parseSpec, statusWithoutAccess } from "./spec.ts";
import { reportingTenants, tenantRules, tenantStatus } from "./tenants.ts";
import { headersSourceName, nameOfTokenSecret, restateWithConsent, tokenSourceName } from "./token-secret.ts";

export { httpRoute } from "./managed/route.ts";
export { orphanClaim, orphanSecret } from "./outliving.ts";
export { tokenHold } from "./finalizer.ts";

const CHILD_RESOURCES = [
  SECRETS,
  SERVICE_ACCOUNTS,
  ROLES,
  ROLE_BINDINGS,
  SERVICES,
  DEPLOYMENTS,
  INGRESSES,
  CLAIMS,
  DISRUPTION_BUDGETS,
];

function inputRules(parent: KubeObject): RelatedRule[] {
  const { spec } = parseSpec(parent);
  if (!spec) return relatedByName(SECRETS, parent, [tokenSourceName(parent), headersSourceName(parent)]);
  const { namespace } = parent.metadata;
  const named = (secrets: string[], configMaps: string[]) => [
    { ...CONTROL_PLANE, namespace },
    ...relatedByName(SECRETS, parent, [...secrets, nameOfTokenSecret(parent)]),
    ...relatedByName(CONFIG_MAPS, parent, configMaps),
  ];
  const { external, operatorAccess, licenseSecretRef, tls } = spec;
  if (external)
    return named(
      [external.tokenSecretRef.name, headersSourceName(parent)],
      [external.caBundleRef?.name ?? ""],
    );
  const inputs = podInputs(spec);
  const refs = [operatorAccess?.tokenSecretRef, licenseSecretRef].flatMap((ref) => ref?.name ?? []);
  return [
    ...named(
      [ownerSecretName(parent), ...refs, ...namesOf("Secret", inputs)],
      [tls?.operatorAccess?.caBundleRef?.name ?? "", ...namesOf("ConfigMap", inputs)],
    ),
    ...childNameRules(parent, [
      ...workloadNames(parent, spec),
      ...ingressNames(parent.metadata.name, spec.expose?.ingress),
    ]),
    ...budgetRules(parent, spec),
    // One of Coder's settings could seed a provider with the same name as one of these.
    { ...AI_PROVIDER, namespace },
    ...relatedByName(CLAIMS, parent, [dataClaimName(parent)]),
    ...workspaceRules(parent, spec.rbac?.workspaceNamespaces),
  ];
}

function reconcilerFor(input: Input, dependents: readonly ExternalResource[]): Reconciler | Paused {
  const { spec, fault } = parseSpec(input.parent);
  if (fault) return pause(fault);
  if (!spec.external) return managedReconciler(spec, dependents);
  return hasTokensToRevoke(input) ? releasing : externalReconciler(spec.external, dependents);
}

/** `dependents` are what the other kinds own. A control plane probes its rights to them, and waits for their owners. */
export function controlPlane(dependents: readonly ExternalResource[]): Kind & { external: ExternalResource } {
  const types = dependents.map(({ owner }) => owner);
  return {
    resource: resourceFor(types.map(({ kind }) => kind)),
    children: CHILD_RESOURCES,
    related: [
      CONTROL_PLANE,
      ...CHILD_RESOURCES,
      CONFIG_MAPS,
      CLEANUP,
      CLEANUP_TASK,
      ...WORKSPACE_RELATED,
      ...types,
    ],
    watches(parent) {
      const { namespace } = parent.metadata;
      const whileDeleting = [...types.map((type) => ({ ...type, namespace })), taskRule(parent)];
      return [...inputRules(parent), ...tenantRules(parent), ...(isDeleting(parent) ? whileDeleting : [])];
    },
    external: operatorTokens,
    reconciler: (input) => reportingTenants(reconcilerFor(input, dependents)),
    idleStatus: (input) => ({ status: { ...statusWithoutAccess(input.parent), ...tenantStatus(input) } }),
    idleChildren: restateWithConsent,
    finalizer: finalizer(dependents),
    preview,
    takeOverNote,
    mayHoldDataInPod,
  };
}
