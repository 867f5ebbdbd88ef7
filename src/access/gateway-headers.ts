// The headers for a Coder behind a sign-in gateway, as the control plane's token Secret holds them. Both this service
// and the pods of the control plane's namespace read them there.
import type { EnvVar } from "kubernetes-types/core/v1.js";
import { shortHash } from "../kube/names.ts";
import { type Secret, secretText } from "../kube/objects.ts";
import type { ControlPlane } from "./control-plane.ts";
import { originOf } from "./origins.ts";

export type GatewayHeaders = Readonly<Record<string, string>>;

export const HEADERS_VARIABLE = "CODER_HEADER";
export const HEADERS_KEY_PREFIX = "headers-";

/** Each origin has its own data key, so a pod that still calls an earlier URL never reads the new URL's headers. */
export function headersKey(url: string): string {
  return HEADERS_KEY_PREFIX + shortHash(originOf(url) ?? "");
}

/** As Coder's programs read `CODER_HEADER`: one line of CSV, with `name=value` in each field. */
export function formatHeaders(headers: GatewayHeaders): string {
  return Object.entries(headers)
    .map(([name, value]) => `"${name}=${value.replaceAll('"', '""')}"`)
    .join(",");
}

export function storedHeaders(tokenSecret: Secret, url: string): GatewayHeaders | undefined {
  const fields = secretText(tokenSecret, headersKey(url))?.matchAll(/"([\w.-]+)=((?:[ !#-~]|"")*)",?/gy);
  return (
    fields &&
    Object.fromEntries(Array.from(fields, ([, name, value = ""]) => [name, value.replaceAll('""', '"')]))
  );
}

/** What pods need to call `url`. `plane` is as their object's `Access` shows it, which for a tenant is without headers. */
export function inheritedHeaders(
  plane: ControlPlane | undefined,
  url: string | undefined,
): { env: EnvVar[]; annotations: Record<string, string> } {
  const stored = plane?.status?.headers;
  if (!stored || !url || stored.key !== headersKey(url)) return { env: [], annotations: {} };
  const { name, key, version } = stored;
  return {
    env: [{ name: HEADERS_VARIABLE, valueFrom: { secretKeyRef: { name, key } } }],
    annotations: { "checksum/gateway-headers": version },
  };
}
