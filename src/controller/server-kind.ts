// Builds a kind that keeps a secret value in a Secret and runs a server on it: its children, watches and preview.
import type { ControlPlane } from "../access/control-plane.ts";
import { podSecretNames } from "../access/pod-credentials.ts";
import { isCurrentlyTrue, type Result } from "../kube/conditions.ts";
import {
  CONFIG_MAPS,
  DEPLOYMENTS,
  type ResourceType,
  SECRETS,
  SERVICE_ACCOUNTS,
  SERVICES,
} from "../kube/kinds.ts";
import type { KubeObject } from "../kube/objects.ts";
import type { Parsed } from "../kube/parse.ts";
import { asGroups, type RelatedRule } from "../kube/protocol.ts";
import type { PodKey } from "../workload/key-pods.ts";
import { configMapRules } from "../workload/pod-inputs.ts";
import type { Server, ServerSpec } from "../workload/server.ts";
import { tlsSecrets } from "../workload/tls.ts";
import { childNameRules } from "./child-names.ts";
import { dependentRelated, dependentRules, planeAmong } from "./control-plane-ref.ts";
import type { ExternalResource } from "./external.ts";
import type { Policy, Preview } from "./hook.ts";
import type { Finalization, Input, Kind } from "./kind.ts";

export interface ServerKind<Spec, Pods extends ServerSpec> extends Pick<
  Kind,
  "resource" | "reconciler" | "idleStatus"
> {
  external: ExternalResource;
  server: Server<Pods>;
  /** The types of children that only this kind has. */
  moreChildren?: ResourceType[];
  parseSpec(parent: KubeObject): Parsed<Spec>;
  /** The part of the spec that describes the pods. Undefined if none are wanted. */
  podSettings(spec: Spec): Pods | undefined;
  /** Where the pods are to find their value, as far as the spec alone says. */
  keyOf(parent: KubeObject, spec: Spec): Omit<PodKey, "checksum">;
  /** The Secrets that the kind reads, besides those of its pods. */
  moreSecrets?(parent: KubeObject, spec: Spec | undefined): string[];
  /** For `render`: the kind's own checks that need no cluster. */
  checkOffline(spec: Spec, plane: ControlPlane | undefined): Result | undefined;
  finalize(input: Input): Finalization;
}

function watches<S, P extends ServerSpec>(kind: ServerKind<S, P>, parent: KubeObject): RelatedRule[] {
  const { spec } = kind.parseSpec(parent);
  const pods = spec && kind.podSettings(spec);
  return [
    ...dependentRules(kind.external, parent, [
      ...(spec ? [kind.keyOf(parent, spec).secretRef.name] : []),
      ...(kind.moreSecrets?.(parent, spec) ?? []),
      ...(pods ? [...podSecretNames(pods), ...tlsSecrets(pods)] : []),
    ]),
    ...configMapRules(parent, pods),
    ...childNameRules(parent, pods ? kind.server.childNames(parent, pods) : []),
  ];
}

function preview<S, P extends ServerSpec>(
  kind: ServerKind<S, P>,
  parent: KubeObject,
  neighbours: KubeObject[],
  policy: Policy,
): Preview {
  const { spec, fault } = kind.parseSpec(parent);
  if (fault) return { fault };
  const pods = kind.podSettings(spec);
  const plane = planeAmong(neighbours, parent);
  const request = { parent, related: asGroups(neighbours) };
  const unfit = kind.checkOffline(spec, plane) ?? (pods && kind.server.program.checkStartup(request, pods));
  if (unfit) return { fault: unfit };
  const key = { ...kind.keyOf(parent, spec), checksum: "unknown" };
  const secrets = key.given ? [] : [kind.server.blankSecret(parent, key.secretRef.name)];
  const workload = pods ? kind.server.render(request, pods, key, { plane, policy }) : [];
  return { children: [...secrets, ...workload] };
}

export function serverKind<S, P extends ServerSpec>(kind: ServerKind<S, P>): Kind {
  const { resource, external, reconciler, idleStatus, moreChildren = [] } = kind;
  const workload = [SERVICE_ACCOUNTS, SERVICES, DEPLOYMENTS, ...moreChildren];
  return {
    resource,
    children: [SECRETS, ...workload],
    related: [...dependentRelated(resource), CONFIG_MAPS, ...workload],
    watches: (parent) => watches(kind, parent),
    external,
    claim: () => ({}),
    reconciler,
    idleStatus,
    finalizer: { hasPods: true, resolve: kind.finalize },
    seemsAtRest: (parent) => isCurrentlyTrue(parent, external.reasons.condition ?? "Ready"),
    preview: (parent, neighbours, policy) => preview(kind, parent, neighbours, policy),
  };
}
