// Which other namespaces are attached to a control plane.
import type { ControlPlane } from "../../src/access/control-plane.ts";
import { attachmentsTo, cleanupNameFor } from "../../src/controller/attachment.ts";
import type { Input, Paused, Reconciler } from "../../src/controller/kind.ts";
import { CLEANUP } from "../../src/kube/kinds.ts";
import type { KubeObject } from "../../src/kube/objects.ts";
import type { RelatedRule } from "../../src/kube/protocol.ts";
import { block, list, text } from "../../src/kube/schema.ts";

/** It has no counts, since every change of a control plane's status wakes all its dependents. */
export const attachedTenants = list(
  "The other namespaces that have something in Coder through this control plane.",
  block("One namespace.", {
    namespace: text("Its name."),
    kinds: list("The kinds of its objects.", text("A kind.")),
  }),
);

/** A namespace that the spec has just dropped is still in status, and stays in sight until its keys are revoked. */
export function tenantRules(parent: KubeObject): RelatedRule[] {
  const admitted = (parent as ControlPlane).spec?.tenants?.flatMap(({ namespaces }) => namespaces) ?? [];
  const attached = (parent.status as { tenants?: { namespace: string }[] } | undefined)?.tenants ?? [];
  const names = [...new Set([...admitted, ...attached.map(({ namespace }) => namespace)])].map(
    cleanupNameFor,
  );
  return names.length > 0 ? [{ ...CLEANUP, names }] : [];
}

export function tenantStatus({ parent, related }: Input) {
  const tenants = attachmentsTo(parent, related).map(({ namespace, kinds }) => ({ namespace, kinds }));
  return { tenants: tenants.length > 0 ? tenants : undefined };
}

export function reportingTenants(reconciler: Reconciler | Paused): Reconciler | Paused {
  if ("paused" in reconciler) return reconciler;
  return {
    ...reconciler,
    render(state, seen) {
      const rendered = reconciler.render(state, seen);
      return { ...rendered, status: { ...rendered.status, ...tenantStatus(state.input) } };
    },
  };
}
