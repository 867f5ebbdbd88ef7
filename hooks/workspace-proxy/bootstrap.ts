// Reaches Coder with a credential that the spec names, where other kinds use a control plane's token.
import { controlPlanesIn } from "../../src/access/control-plane.ts";
import { type Credential, readCredential } from "../../src/access/credential.ts";
import { canonicalURL, originOf } from "../../src/access/origins.ts";
import { isDeleting, type KubeObject } from "../../src/kube/objects.ts";
import { findSecret, type SyncRequest } from "../../src/kube/protocol.ts";
import type { LedgerRecord, Problem } from "../../src/ledger/record.ts";
import type { CoderRoute } from "../../src/owner/routes.ts";
import type { HookContext } from "../../src/service/hook.ts";
import type { Spec } from "./schema.ts";
import { type KeyRef, withDefaultKey } from "./spec.ts";

/** A Coder, and where its API token is kept. */
export interface Login {
  coderURL: string;
  secretRef: KeyRef;
}

export function loginOf(spec: Spec | undefined): Login | undefined {
  const { coderURL = "", credentialsSecretRef } = spec?.bootstrap ?? {};
  if (!credentialsSecretRef || !originOf(coderURL)) return undefined;
  return { coderURL: canonicalURL(coderURL), secretRef: withDefaultKey(credentialsSecretRef) };
}

// A record names its token source, so that it can be cleaned up after the spec has moved on.
// No control plane's name has a slash, so none is ever mistaken for this source.
const sourceName = ({ name, key }: KeyRef) => `secret/${name}/${key}`;

/** Undefined for a record that a control plane's token made. */
export function recordedLogin({ controlPlaneRefName, coderURL }: LedgerRecord): Login | undefined {
  const [, name, key] = /^secret\/(.+)\/(.+)$/.exec(controlPlaneRefName) ?? [];
  return name && key ? { coderURL, secretRef: { name, key } } : undefined;
}

export function readLogin(
  { parent, related }: SyncRequest,
  login: Login,
  alsoFor: string[] = [],
): Credential {
  const { secretRef, coderURL } = login;
  const field = "spec.bootstrap.credentialsSecretRef";
  return readCredential(
    findSecret(related, parent, secretRef.name),
    { ...secretRef, field, destinations: [coderURL, ...alsoFor], form: "token" },
    controlPlanesIn(related, parent.metadata.namespace),
  );
}

/** The route's deployment ID is left to the caller: a record's own, or what Coder says now. */
export function routeWith(parent: KubeObject, login: Login, token: string, context: HookContext): CoderRoute {
  const target = { key: `bootstrap/${parent.metadata.namespace}`, url: login.coderURL, token };
  const coder = context.coder.connect(target, { recent: context.recent });
  return {
    coder,
    controlPlaneRefName: sourceName(login.secretRef),
    controlPlaneUID: undefined,
    coderURL: login.coderURL,
    deploymentID: undefined,
    liveDeploymentID: async () => (await coder.buildInfo()).deployment_id,
  };
}

/** For a record made with `bootstrap`: the spec's credential if that is for the same URL, or else the one that made it. */
export function bootstrapRoute(
  request: SyncRequest,
  spec: Spec | undefined,
  record: LedgerRecord,
  context: HookContext,
): { route: CoderRoute | Problem; going: boolean } | undefined {
  const { parent, related } = request;
  const recorded = recordedLogin(record);
  if (!recorded) return undefined;
  const current = loginOf(spec);
  const login = current?.coderURL === record.coderURL ? current : recorded;
  const secret = findSecret(related, parent, login.secretRef.name);
  const going = !secret || isDeleting(secret);
  const { value, fault } = readLogin(request, login);
  if (fault) return { going, route: { reason: "NoAccess", message: fault.message.replace(/\.$/, "") } };
  return { going, route: { ...routeWith(parent, login, value, context), deploymentID: record.deploymentID } };
}
