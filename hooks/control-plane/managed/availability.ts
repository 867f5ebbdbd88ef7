// Keeps a Coder with several replicas up while a node is drained or lost.
import type { Affinity } from "kubernetes-types/core/v1.js";
import type { LabelSelector } from "kubernetes-types/meta/v1.js";
import { DISRUPTION_BUDGETS } from "../../../src/kube/kinds.ts";
import { type KubeObject, type Manifest, manifestOf } from "../../../src/kube/objects.ts";
import { objectsOf, type RelatedRule, type SyncRequest } from "../../../src/kube/protocol.ts";
import { templateOf } from "../../../src/workload/pod-template.ts";
import type { Spec } from "../schema.ts";
import { identityOf, labelsOf } from "../spec.ts";

const hasSeveral = ({ replicas = 1 }: Spec) => replicas > 1;

/** Only a preference, so that one node can still run them all. A spec that spreads its pods itself gets none. */
export function spreading(parent: KubeObject, spec: Spec): Affinity | undefined {
  const spreadsItself = [spec, templateOf(spec).spec].some(
    (each) =>
      each.topologySpreadConstraints?.length || (each.affinity as Affinity | undefined)?.podAntiAffinity,
  );
  if (!hasSeveral(spec) || spreadsItself) return undefined;
  const podAffinityTerm = {
    topologyKey: "kubernetes.io/hostname",
    labelSelector: { matchLabels: labelsOf(parent) },
  };
  return {
    podAntiAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [{ weight: 100, podAffinityTerm }] },
  };
}

export function budgetRules({ metadata: { namespace } }: KubeObject, spec: Spec): RelatedRule[] {
  return hasSeveral(spec) ? [{ ...DISRUPTION_BUDGETS, namespace }] : [];
}

function selects(
  { matchLabels = {}, matchExpressions = [] }: LabelSelector,
  labels: Record<string, string>,
): boolean {
  return (
    Object.entries(matchLabels).every(([key, value]) => labels[key] === value) &&
    matchExpressions.every(({ key, operator, values }) => {
      const matches = Object.hasOwn(labels, key) && (!values?.length || values.includes(labels[key] ?? ""));
      return matches === (operator === "In" || operator === "Exists");
    })
  );
}

/** Kubernetes evicts no pod that two budgets select, so ours makes way for anyone else's. */
export function renderBudget({ parent, related }: SyncRequest, spec: Spec): Manifest[] {
  const matchLabels = labelsOf(parent);
  const podLabels = { ...spec.podLabels, ...templateOf(spec).metadata?.labels, ...matchLabels };
  const hasOther = objectsOf(related, DISRUPTION_BUDGETS).some(
    ({ metadata, spec: { selector } = {} }) =>
      metadata.labels?.["controller-uid"] !== parent.metadata.uid && selector && selects(selector, podLabels),
  );
  if (!hasSeveral(spec) || hasOther) return [];
  // Without `AlwaysAllow`, pods that never become ready would hold up a drain for good.
  const budget = { maxUnavailable: 1, unhealthyPodEvictionPolicy: "AlwaysAllow", selector: { matchLabels } };
  return [manifestOf(DISRUPTION_BUDGETS, identityOf(parent), { spec: budget })];
}
