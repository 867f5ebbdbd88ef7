// Finds the provider in Coder that a model's CoderAIProvider stands for.
import { entriesAdmitting } from "../../src/access/tenants.ts";
import { controlPlaneNamespaceOf, isTenant } from "../../src/controller/control-plane-ref.ts";
import type { CoderCheck, NotReady, Surroundings } from "../../src/controller/update/declaration.ts";
import { type Condition, reconciling, type Result, stalled } from "../../src/kube/conditions.ts";
import { AI_PROVIDER } from "../../src/kube/kinds.ts";
import { isDeleting, type KubeObject } from "../../src/kube/objects.ts";
import { objectsOf, type RelatedRule } from "../../src/kube/protocol.ts";
import type { StoredRecord } from "../../src/ledger/record.ts";
import type { Spec } from "./schema.ts";

const NOT_READY = "ProviderNotReady";
const IN_OTHER_CODER = "ProviderInOtherCoder";

export function providerRule({ metadata }: KubeObject, { providerRef }: Spec): RelatedRule {
  return {
    ...AI_PROVIDER,
    namespace: providerRef.namespace || metadata.namespace,
    names: [providerRef.name],
  };
}

/** Chats are billed to the provider's key, so a tenant uses one of the control plane's namespace only if its entry names it. */
export function checkShared({ parent, spec, plane }: CoderCheck<Spec>): NotReady | undefined {
  const { namespace = "" } = parent.metadata;
  const { providerRef, organizationName = "default" } = spec;
  if (providerRule(parent, spec).namespace === namespace) return undefined;
  const entries = entriesAdmitting(plane, namespace, parent.kind, { organizationName });
  if (entries.some(({ aiProviders }) => aiProviders?.includes(providerRef.name))) return undefined;
  const message =
    `Control plane ${providerRef.namespace}/${plane.metadata.name} does not admit this namespace to CoderAIProvider ` +
    `${providerRef.name}. Correct spec.providerRef, or ask its owner to add it to aiProviders in its spec.tenants.`;
  return { ...stalled("NotAdmitted", message), disables: true };
}

/** The provider's ID, once it is enabled in the model's own Coder. */
export function findProvider(
  spec: Spec,
  { input, connection }: Surroundings,
): { id?: string; fault?: Result } {
  const { name } = spec.providerRef;
  const { namespace } = providerRule(input.parent, spec);
  const wait = (why: string) => ({
    fault: reconciling(NOT_READY, `CoderAIProvider ${namespace}/${name} ${why}`),
  });
  const provider = objectsOf(input.related, AI_PROVIDER).find(
    ({ metadata }) => metadata.name === name && metadata.namespace === namespace,
  );
  if (!provider) return wait("does not exist. Create it, or correct spec.providerRef.");
  if (isDeleting(provider)) return wait("is being deleted.");
  const { records = [], enabled } = (provider.status ?? {}) as {
    records?: StoredRecord[];
    enabled?: boolean;
  };
  const applied = records.find(
    ({ state, ownerUID }) => state === "applied" && ownerUID === provider.metadata.uid,
  );
  if (!applied || !enabled) return wait("has no enabled provider in Coder. See its conditions.");
  // A tenant's own control plane can lead to any server, and that can claim any deployment ID and provider ID.
  const isVouchedFor =
    !isTenant(input.parent) || controlPlaneNamespaceOf(provider) === controlPlaneNamespaceOf(input.parent);
  if (isVouchedFor && applied.deploymentID === connection.deploymentID) return { id: applied.id };
  const message = `CoderAIProvider ${namespace}/${name} is in another Coder. Name a provider of this model's control plane.`;
  return { fault: stalled(IN_OTHER_CODER, message) };
}

/** For a neighbouring model, whose provider is not among the objects that this one's request shows. */
export function reportsProviderFault({ status }: KubeObject): boolean {
  const { conditions = [] } = (status ?? {}) as { conditions?: Condition[] };
  return conditions.some(({ reason }) => reason === NOT_READY || reason === IN_OTHER_CODER);
}
