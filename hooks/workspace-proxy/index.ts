// CoderWorkspaceProxy: a workspace proxy, with a token that is given or one that is made for it.
import { serverKind } from "../../src/controller/server-kind.ts";
import { readableRecords } from "../../src/controller/stored-ledger.ts";
import { INGRESSES } from "../../src/kube/kinds.ts";
import { recordedLogin } from "./bootstrap.ts";
import { checkSettings } from "./checks.ts";
import { PROXY } from "./children.ts";
import { workspaceProxies } from "./proxies.ts";
import { reconciler } from "./reconciler.ts";
import { deregister } from "./register.ts";
import { resource, type Spec } from "./schema.ts";
import { givenTokenOf, parseSpec, registrationOf } from "./spec.ts";
import { proxyStatus } from "./status.ts";

export const workspaceProxy = serverKind<Spec, Spec>({
  resource,
  external: workspaceProxies,
  server: PROXY,
  moreChildren: [INGRESSES],
  parseSpec,
  podSettings: (spec) => spec,
  keyOf: (parent, spec) => ({
    secretRef: givenTokenOf(spec) ?? registrationOf(parent, spec).secretRef,
    url: spec.primaryAccessURL || "unknown",
    given: givenTokenOf(spec) && { annotations: {} },
  }),
  moreSecrets(parent, spec) {
    // A record is cleaned up with the credential that made it, also after the spec has moved on to another.
    const recorded = readableRecords(workspaceProxies, parent).map((each) => recordedLogin(each)?.secretRef);
    return [spec?.bootstrap?.credentialsSecretRef, ...recorded].flatMap((ref) => ref?.name ?? []);
  },
  checkOffline: checkSettings,
  reconciler,
  idleStatus: proxyStatus,
  finalize: deregister,
});
