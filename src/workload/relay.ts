// The URL at which the replicas of a Coder or of a proxy reach each other.
import type { EnvVar } from "kubernetes-types/core/v1.js";
import { SERVICES } from "../kube/kinds.ts";
import { findBeside, type SyncRequest } from "../kube/protocol.ts";
import { oneOf } from "../kube/schema.ts";
import { envVar, findDeployment } from "./deployment.ts";

const RELAY_URL = "CODER_DERP_SERVER_RELAY_URL";

export const podIPFamily = oneOf(
  ["IPv4", "IPv6"],
  "The family of the pods' first IP address, on which replicas reach each other. Defaults to that of the Service.",
);

interface Relay {
  /** Of the Deployment and of its Service. */
  name: string;
  container: string;
  port: number;
  /** The variable that holds the pod's address. */
  variable: string;
  family: "IPv4" | "IPv6" | undefined;
}

/** A cluster gives a Service its first address from the same family as it gives a pod. */
function isIPv6({ parent, children }: SyncRequest, { name, container, family }: Relay): boolean {
  const known = family ?? findBeside(children, SERVICES, parent, name)?.spec?.ipFamilies?.[0];
  if (known) return known === "IPv6";
  // A Service that has been deleted must not restart the pods.
  return envVar(findDeployment(children, parent, name), container, RELAY_URL)?.value?.includes("[") ?? false;
}

/** Go refuses an IPv6 address without brackets, and an IPv4 address with them. */
export function relayURLVariable(request: SyncRequest, relay: Relay): EnvVar {
  const address = `$(${relay.variable})`;
  return {
    name: RELAY_URL,
    value: `http://${isIPv6(request, relay) ? `[${address}]` : address}:${relay.port}`,
  };
}
