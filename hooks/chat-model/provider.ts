// Finds the provider in Coder that a model's CoderAIProvider stands for.
import type { Surroundings } from "../../src/controller/update/declaration.ts";
import { reconciling, type Result, stalled } from "../../src/kube/conditions.ts";
import { AI_PROVIDER } from "../../src/kube/kinds.ts";
import { isDeleting, type KubeObject } from "../../src/kube/objects.ts";
import { objectsOf, type RelatedRule } from "../../src/kube/protocol.ts";
import type { StoredRecord } from "../../src/ledger/record.ts";
import type { Spec } from "./schema.ts";

export function providerRule({ metadata }: KubeObject, { providerRef }: Spec): RelatedRule {
  return {
    ...AI_PROVIDER,
    namespace: providerRef.namespace || metadata.namespace,
    names: [providerRef.name],
  };
}

/** The provider's ID, once it is enabled in the model's own Coder. */
export function findProvider(
  spec: Spec,
  { input, connection }: Surroundings,
): { id?: string; fault?: Result } {
  const { name } = spec.providerRef;
  const { namespace } = providerRule(input.parent, spec);
  const wait = (why: string) => ({
    fault: reconciling("ProviderNotReady", `CoderAIProvider ${namespace}/${name} ${why}`),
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
  if (applied.deploymentID === connection.deploymentID) return { id: applied.id };
  const message = `CoderAIProvider ${namespace}/${name} is in another Coder. Name a provider of this model's control plane.`;
  return { fault: stalled("ProviderInOtherCoder", message) };
}
