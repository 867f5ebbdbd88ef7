// The cluster's CoderCleanup makes one for each namespace that needs it, and adds up what they report.
// It is sent nothing that a tenant can write, so no tenant can stop it.
import { cleanupNameFor, namespaceOfCleanup } from "../../src/controller/attachment.ts";
import { NAMESPACE_LABEL } from "../../src/controller/handover.ts";
import type { Input, Reconciler, Rendered } from "../../src/controller/kind.ts";
import { findCondition } from "../../src/kube/conditions.ts";
import { CLEANUP, NAMESPACES } from "../../src/kube/kinds.ts";
import { annotation, type KubeObject, manifestOf } from "../../src/kube/objects.ts";
import { objectsOf, type RelatedRule } from "../../src/kube/protocol.ts";
import { FORGET_ANNOTATION } from "../../src/ledger/annotations.ts";
import { nextFence } from "../../src/ledger/fence.ts";
import { digestOf, pack } from "./inherited.ts";
import { labelled } from "./labels.ts";
import { childrenAndStrays, gatherChanges, hasReported, straysRule } from "./parents.ts";
import { parseSpec, parseStatus, type Spec, type Status } from "./schema.ts";
import {
  addUp,
  AWAITING_REPORT,
  awaitingReport,
  blockedByDeletion,
  excerpt,
  judge,
  QUOTA_REACHED,
  quotaReached,
  summarize,
} from "./status.ts";

const MAX_SHOWN = 100;

export function clusterRules(parent: KubeObject): RelatedRule[] {
  return [labelled(NAMESPACES), straysRule(CLEANUP, parent)];
}

function survey(input: Input) {
  const parts = childrenAndStrays(input, CLEANUP).map((object) => ({
    object,
    namespace: namespaceOfCleanup(object) ?? "",
    status: parseStatus(object),
  }));
  const stored = new Set(parts.flatMap(({ status }) => status.inherited ?? []));
  const held = (parseStatus(input.parent).leftovers ?? []).filter(
    (leftover) => !leftover.task && !stored.has(digestOf(leftover)),
  );
  const reported = addUp(parts.map(({ status }) => status));
  return { parts, held, reported, summary: addUp([summarize(held), reported]) };
}

function render(input: Input): Rendered {
  const { parent, related } = input;
  const { parts, held, reported, summary } = survey(input);
  const namespaces = new Set([
    ...objectsOf(related, NAMESPACES).map(({ metadata }) => metadata.name),
    ...held.map(({ namespace }) => namespace),
    ...parts
      .filter(({ object, status }) => status.tasks || !hasReported(object))
      .map(({ namespace }) => namespace),
  ]);
  const children = [...namespaces].sort().map((namespace) => {
    const spec: Spec = {
      maxRecordsPerNamespace: parseSpec(parent).spec?.maxRecordsPerNamespace,
      forget: annotation(parent, FORGET_ANNOTATION),
      inherited: pack(held.filter((leftover) => leftover.namespace === namespace)),
    };
    const metadata = { name: cleanupNameFor(namespace), labels: { [NAMESPACE_LABEL]: namespace } };
    return manifestOf(CLEANUP, metadata, { spec });
  });

  const answering = new Set(
    parts
      .filter(({ object }) => hasReported(object) && !findCondition(object, AWAITING_REPORT))
      .map(({ object }) => object.metadata.name),
  );
  const silent = children.map(({ metadata }) => metadata.name).filter((name) => !answering.has(name));
  const full = parts
    .filter(({ object }) => findCondition(object, QUOTA_REACHED))
    .map(({ namespace }) => namespace);
  const leftovers = [...held, ...excerpt(reported.leftovers, MAX_SHOWN)];
  const status: Status = {
    ...summary,
    leftovers: leftovers.length > 0 ? leftovers : undefined,
    fence: nextFence(parseStatus(parent).fence, { leftovers: held.length > 0 ? held : undefined }),
  };
  return {
    children,
    status,
    ...judge(parent, summary, [
      quotaReached(full),
      blockedByDeletion(parent) ?? awaitingReport(CLEANUP.kind, silent),
    ]),
  };
}

export const clusterReconciler: Reconciler = {
  check: () => ({}),
  converge: ({ input }) => gatherChanges(input),
  render: ({ input }) => render(input),
};
