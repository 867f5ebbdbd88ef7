import type { ControlPlane } from "../../src/access/control-plane.ts";
import { podSecretNames } from "../../src/access/pod-credentials.ts";
import { CONTROL_PLANE } from "../../src/kube/kinds.ts";
import type { KubeObject } from "../../src/kube/objects.ts";
import { configMapRules } from "../../src/kube/pod-inputs.ts";
import { asGroups, CONFIG_MAPS, findSecret, SECRETS, type SyncRequest } from "../../src/kube/protocol.ts";
import { SERVICES } from "../../src/kube/service.ts";
import { DEPLOYMENTS } from "../../src/kube/workload.ts";
import { childNameRules } from "../../src/owner/child-names.ts";
import { finalizeOwner } from "../../src/owner/finalize.ts";
import { readableRecords, recordedSecretNames } from "../../src/owner/owning-kind.ts";
import { ownerRelated, ownerRules } from "../../src/owner/target.ts";
import type { CompositeHook, HookContext, Preview } from "../../src/service/hook.ts";
import { workspaceProxies } from "./adapter.ts";
import { bootstrapRoute, recordedLogin } from "./bootstrap.ts";
import { checkSettings } from "./checks.ts";
import { blankSecret, renderWorkload, workloadNames } from "./children.ts";
import { resource, type Spec } from "./schema.ts";
import { givenTokenOf, type KeyRef, parseSpec, registrationOf } from "./spec.ts";
import { checkProxyStartup } from "./startup.ts";
import { seemsAtRest, statusOf } from "./status.ts";
import { sync } from "./sync.ts";

export { workspaceProxies };

function tokenRefOf(parent: KubeObject, spec: Spec): KeyRef {
  return givenTokenOf(spec) ?? registrationOf(parent, spec).secretRef;
}

/** Metacontroller asks again at each change of the spec, which is when a record's credential stops being the spec's. */
function customize(parent: KubeObject) {
  const { spec } = parseSpec(parent);
  const recorded = readableRecords(workspaceProxies, parent).map(
    (record) => recordedLogin(record)?.secretRef,
  );
  const refs = [spec && tokenRefOf(parent, spec), spec?.bootstrap?.credentialsSecretRef, ...recorded];
  const secrets = [
    ...refs.map((ref) => ref?.name ?? ""),
    ...recordedSecretNames(workspaceProxies, parent),
    ...podSecretNames(spec ?? {}),
  ];
  return [
    ...ownerRules(resource, parent, secrets),
    ...configMapRules(parent, spec),
    ...childNameRules(parent, workloadNames(parent)),
  ];
}

/** Nothing waits for the pods: Coder stops sending users to a proxy once it is deregistered. */
function finalize(request: SyncRequest, context: HookContext) {
  const { parent, children } = request;
  const { spec } = parseSpec(parent);
  return finalizeOwner(workspaceProxies, request, context, {
    secret: (name) => findSecret(children, parent, name),
    ownRoute: (record) => bootstrapRoute(request, spec, record, context),
    status: (ledger, verdict, reports) => statusOf(request, { ledger, verdict, reports }, context.now),
  });
}

function preview(parent: KubeObject, neighbours: KubeObject[]): Preview {
  const { spec, fault } = parseSpec(parent);
  if (fault) return { fault };
  const unfit = checkSettings(spec) ?? checkProxyStartup({ parent, related: asGroups(neighbours) }, spec);
  if (unfit) return { fault: unfit };
  const plane = neighbours.find(
    ({ kind, metadata }) => kind === CONTROL_PLANE.kind && metadata.name === spec.controlPlaneRef?.name,
  ) as ControlPlane | undefined;
  const generated = givenTokenOf(spec) === undefined;
  const secretRef = tokenRefOf(parent, spec);
  const token = { secretRef, generated, checksum: "unknown", primaryURL: spec.primaryAccessURL || "unknown" };
  const secrets = generated ? [blankSecret(parent, secretRef.name)] : [];
  return { children: [...secrets, ...renderWorkload(parent, spec, token, plane)] };
}

export const workspaceProxy: CompositeHook = {
  type: "composite",
  resource,
  children: [SECRETS, SERVICES, DEPLOYMENTS],
  related: [...ownerRelated(resource), CONFIG_MAPS, SERVICES, DEPLOYMENTS],
  customize,
  sync,
  finalize,
  preview,
  seemsAtRest,
};
