// Where a managed Coder is reached inside the cluster.
import type { Binding } from "../../../src/access/operator-token.ts";
import type { CoderClient } from "../../../src/coder/client.ts";
import type { Policy } from "../../../src/controller/hook.ts";
import type { Input } from "../../../src/controller/kind.ts";
import type { SyncRequest } from "../../../src/kube/protocol.ts";
import { hasTLS, httpPort, HTTPS_PORT } from "../../../src/workload/tls.ts";
import type { Spec } from "../schema.ts";
import type { Trust } from "./trust.ts";

/** As much of a hook call as `render` can supply too. */
export type ManagedRequest = SyncRequest & { context: { policy: Policy } };

export interface Endpoint extends Omit<Binding, "deploymentID"> {
  caBundle?: string;
}

/** A managed Coder that has answered in this hook call. */
export interface ManagedCoder {
  input: Input;
  endpoint: Endpoint;
  deploymentID: string;
}

export function serviceHost({ parent: { metadata }, context }: ManagedRequest): string {
  return `${metadata.name}.${metadata.namespace}.svc.${context.policy.clusterDomain}`;
}

/** It spells out its port, as the Go operator's does: the records that it left compare URLs as text. */
export function serviceURL(request: ManagedRequest, spec: Spec): string {
  const host = serviceHost(request);
  return hasTLS(spec) ? `https://${host}:${HTTPS_PORT}` : `http://${host}:${httpPort(spec)}`;
}

export function endpointOf(request: ManagedRequest, spec: Spec, { caBundle, serverName }: Trust): Endpoint {
  const url = serviceURL(request, spec);
  return { url, apiURL: url, serverName, caBundle };
}

export function connect(
  { input: { parent, context }, endpoint }: Omit<ManagedCoder, "deploymentID">,
  token?: string,
): CoderClient {
  const { apiURL: url, caBundle, serverName } = endpoint;
  const trust = caBundle || serverName ? { caBundle, serverName } : undefined;
  return context.coder.connect({ key: parent.metadata.uid, url, token, trust });
}
