// Where a managed Coder is reached inside the cluster.
import type { Binding } from "../../../src/access/grant.ts";
import type { CoderClient } from "../../../src/coder/client.ts";
import type { KubeObject } from "../../../src/kube/objects.ts";
import type { SyncRequest } from "../../../src/kube/protocol.ts";
import { servicePort } from "../../../src/kube/service.ts";
import type { HookContext } from "../../../src/service/hook.ts";
import type { Spec } from "../schema.ts";

export const HTTPS_PORT = 443;

export interface Endpoint extends Omit<Binding, "deploymentID"> {
  caBundle?: string | undefined;
}

/** One hook call's dealings with a Coder that has answered. */
export interface Visit {
  request: SyncRequest;
  context: HookContext;
  endpoint: Endpoint;
  deploymentID: string;
}

export function tlsSecrets(spec: Spec): string[] {
  return [...new Set(spec.tls?.secretNames)];
}

export function hasTLS(spec: Spec): boolean {
  return tlsSecrets(spec).length > 0;
}

export function httpPort(spec: Spec): number {
  const port = servicePort(spec.service);
  return hasTLS(spec) && port === HTTPS_PORT ? 80 : port;
}

/** URLs spell out their ports, as the Go operator's do: the records that it left compare them as text. */
export function endpointOf({ metadata }: KubeObject, spec: Spec, caBundle?: string): Endpoint {
  const host = `${metadata.name}.${metadata.namespace}.svc.cluster.local`;
  const plain = `http://${host}:${httpPort(spec)}`;
  const url = hasTLS(spec) ? `https://${host}:${HTTPS_PORT}` : plain;
  const trust = spec.tls?.operatorAccess;
  return { url, apiURL: trust ? url : plain, serverName: trust?.serverName, caBundle };
}

export function connect(
  { request, context, endpoint }: Omit<Visit, "deploymentID">,
  token?: string,
): CoderClient {
  const { apiURL: url, caBundle, serverName } = endpoint;
  const trust = caBundle || serverName ? { caBundle, serverName } : undefined;
  return context.coder.connect({ key: request.parent.metadata.uid, url, token, trust });
}
