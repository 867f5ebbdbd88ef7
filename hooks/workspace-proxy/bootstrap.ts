// Reaches Coder with a credential that the spec names, where other kinds use a control plane's token.
import { controlPlanesIn } from "../../src/access/control-plane.ts";
import { type Credential, readCredential } from "../../src/access/credential.ts";
import { canonicalURL, originOf } from "../../src/access/origins.ts";
import { buildInfo } from "../../src/coder/api.ts";
import type { Connection } from "../../src/controller/connections.ts";
import type { Input } from "../../src/controller/kind.ts";
import { isDeleting } from "../../src/kube/objects.ts";
import { findSecret, type SyncRequest } from "../../src/kube/protocol.ts";
import type { Problem } from "../../src/ledger/record.ts";
import type { LedgerRecord } from "../../src/ledger/states.ts";
import type { Spec } from "./schema.ts";
import { type KeyRef, parseSpec, withDefaultKey } from "./spec.ts";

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

function connectAs(
  { parent, context }: Input,
  login: Login,
  token: string,
  deploymentID?: string,
): Connection {
  const target = { key: `bootstrap/${parent.metadata.namespace}`, url: login.coderURL, token };
  const coder = context.coder.connect(target, { recent: context.recent });
  return {
    coder,
    controlPlaneRefName: sourceName(login.secretRef),
    controlPlaneUID: undefined,
    coderURL: login.coderURL,
    deploymentID,
  };
}

/** No control plane knows this Coder's deployment ID, so Coder is asked for it. */
export async function connectToBootstrap(
  input: Input,
  { login, token }: { login: Login; token: string },
): Promise<Connection> {
  const connection = connectAs(input, login, token);
  return { ...connection, deploymentID: (await buildInfo(connection.coder)).deployment_id };
}

/** For a record made with `bootstrap`: the spec's credential if that is for the same URL, or else the one that made it. */
export function recordedConnection(
  input: Input,
  record: LedgerRecord,
): { connection: Connection | Problem; isLeaving: boolean } | undefined {
  const recorded = recordedLogin(record);
  if (!recorded) return undefined;
  const current = loginOf(parseSpec(input.parent).spec);
  const login = current?.coderURL === record.coderURL ? current : recorded;
  const secret = findSecret(input.related, input.parent, login.secretRef.name);
  const isLeaving = !secret || isDeleting(secret);
  const { value, fault } = readLogin(input, login);
  if (fault)
    return { isLeaving, connection: { reason: "NoAccess", message: fault.message.replace(/\.$/, "") } };
  return { isLeaving, connection: connectAs(input, login, value, record.deploymentID) };
}
