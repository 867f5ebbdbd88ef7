import { findCondition } from "../kube/conditions.ts";
import type { KubeObject } from "../kube/objects.ts";
import { finalizeOwner } from "../owner/finalize.ts";
import { ownerRelated, ownerRules } from "../owner/target.ts";
import type { CompositeHook, ResourceDefinition } from "../service/hook.ts";
import { checkURLs } from "./credentials.ts";
import type { ConfiguredKind } from "./kind.ts";
import type { ConfiguredStatus } from "./status-fields.ts";
import { statusOf, storedMemory } from "./stored.ts";
import { sync } from "./sync.ts";

/** The Secrets that the spec has left still decide whether Coder may keep using their values. */
function secretNames<S, R>(kind: ConfiguredKind<S, R>, parent: KubeObject): string[] {
  const { spec } = kind.parseSpec(parent);
  const held = (parent.status as ConfiguredStatus | undefined)?.held?.sources ?? [];
  return [...(spec ? kind.uses(spec) : []), ...held].map(({ name }) => name);
}

function seemsAtRest(parent: KubeObject): boolean {
  const status = parent.status as ConfiguredStatus | undefined;
  const ready = findCondition(parent, "Ready");
  return (
    ready?.status === "True" &&
    ready.observedGeneration === parent.metadata.generation &&
    !status?.held?.updates
  );
}

export function configuredHook<S, R>(
  kind: ConfiguredKind<S, R>,
  resource: ResourceDefinition,
): CompositeHook {
  return {
    type: "composite",
    resource,
    children: [],
    related: ownerRelated(resource),
    customize: (parent) => ownerRules(resource, parent, secretNames(kind, parent)),
    sync: (request, context) => sync(kind, request, context),
    finalize: (request, context) =>
      finalizeOwner(kind, request, context, {
        status(ledger, verdict, reports) {
          const memory = storedMemory(kind.parseStatus(request.parent));
          return statusOf(kind, request.parent, { ledger, memory, verdict, reports }, context.now);
        },
      }),
    preview(parent) {
      const { spec, fault: invalid } = kind.parseSpec(parent);
      const fault = spec ? checkURLs(kind.urls(spec)) : invalid;
      return fault ? { fault } : { children: [] };
    },
    seemsAtRest,
  };
}
