// CoderWorkspaceProxy: a workspace proxy, with a token that is given or one that is made for it.
import { podSecretNames } from "../../src/access/pod-credentials.ts";
import { childNameRules } from "../../src/controller/child-names.ts";
import { dependentRelated, dependentRules, planeAmong } from "../../src/controller/control-plane-ref.ts";
import type { Policy, Preview } from "../../src/controller/hook.ts";
import type { Kind } from "../../src/controller/kind.ts";
import { readableRecords } from "../../src/controller/stored-ledger.ts";
import {
  CONFIG_MAPS,
  DEPLOYMENTS,
  INGRESSES,
  SECRETS,
  SERVICE_ACCOUNTS,
  SERVICES,
} from "../../src/kube/kinds.ts";
import type { KubeObject } from "../../src/kube/objects.ts";
import { asGroups, type RelatedRule } from "../../src/kube/protocol.ts";
import { configMapRules } from "../../src/workload/pod-inputs.ts";
import { serverNames } from "../../src/workload/server.ts";
import { tlsSecrets } from "../../src/workload/tls.ts";
import { recordedLogin } from "./bootstrap.ts";
import { checkSettings } from "./checks.ts";
import { blankSecret, identityOf, renderProxy } from "./children.ts";
import { workspaceProxies } from "./proxies.ts";
import { reconciler } from "./reconciler.ts";
import { deregister } from "./register.ts";
import { resource, type Spec } from "./schema.ts";
import { givenTokenOf, type KeyRef, parseSpec, registrationOf } from "./spec.ts";
import { checkProxyStartup } from "./startup.ts";
import { proxyStatus, seemsAtRest } from "./status.ts";

function tokenRefOf(parent: KubeObject, spec: Spec): KeyRef {
  return givenTokenOf(spec) ?? registrationOf(parent, spec).secretRef;
}

function watches(parent: KubeObject): RelatedRule[] {
  const { spec } = parseSpec(parent);
  // A record is cleaned up with the credential that made it, also after the spec has moved on to another.
  const recorded = readableRecords(workspaceProxies, parent).map(
    (record) => recordedLogin(record)?.secretRef,
  );
  const refs = [spec && tokenRefOf(parent, spec), spec?.bootstrap?.credentialsSecretRef, ...recorded];
  return [
    ...dependentRules(workspaceProxies, parent, [
      ...refs.map((ref) => ref?.name ?? ""),
      ...podSecretNames(spec ?? {}),
      ...tlsSecrets(spec ?? {}),
    ]),
    ...configMapRules(parent, spec),
    ...childNameRules(parent, serverNames(identityOf(parent), spec)),
  ];
}

function preview(parent: KubeObject, neighbours: KubeObject[], policy: Policy): Preview {
  const { spec, fault } = parseSpec(parent);
  if (fault) return { fault };
  const request = { parent, related: asGroups(neighbours) };
  const unfit = checkSettings(spec) ?? checkProxyStartup(request, spec);
  if (unfit) return { fault: unfit };
  const generated = givenTokenOf(spec) === undefined;
  const secretRef = tokenRefOf(parent, spec);
  const token = { secretRef, generated, checksum: "unknown", primaryURL: spec.primaryAccessURL || "unknown" };
  const secrets = generated ? [blankSecret(parent, secretRef.name)] : [];
  const plane = planeAmong(neighbours, parent);
  return { children: [...secrets, ...renderProxy(request, spec, token, { plane, policy })] };
}

export const workspaceProxy: Kind = {
  resource,
  children: [SECRETS, SERVICE_ACCOUNTS, SERVICES, DEPLOYMENTS, INGRESSES],
  related: [...dependentRelated(resource), CONFIG_MAPS, SERVICE_ACCOUNTS, SERVICES, DEPLOYMENTS, INGRESSES],
  watches,
  external: workspaceProxies,
  claim: () => ({}),
  reconciler,
  idleStatus: proxyStatus,
  finalizer: { hasPods: true, resolve: deregister },
  seemsAtRest,
  preview,
};
