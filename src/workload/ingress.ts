// The Ingress of a Coder or a proxy.
import { type Static, Type } from "@sinclair/typebox";
import type { ChildName } from "../controller/child-names.ts";
import { INGRESSES } from "../kube/kinds.ts";
import { type Manifest, manifestOf } from "../kube/objects.ts";
import { block, objectName, optional, text, textMap } from "../kube/schema.ts";
import { normalize } from "./normalize.ts";
import type { ChildIdentity } from "./render.ts";

const HOST = /^(\*\.)?[a-z0-9]([-a-z0-9.]*[a-z0-9])?$/;

export const hostFields = {
  host: text("The host name.", { minLength: 1, maxLength: 253 }),
  wildcardHost: optional(text("The wildcard host name of workspace apps.", { maxLength: 253 })),
};

export const Ingress = block("An Ingress to the plain HTTP port.", {
  ...hostFields,
  className: optional(text("Its class.")),
  annotations: optional(textMap("Its annotations.")),
  tls: optional(
    Type.Partial(
      block("Its certificates.", {
        secretName: objectName("The TLS Secret for `host`."),
        wildcardSecretName: objectName("The TLS Secret for `wildcardHost`."),
      }),
    ),
  ),
});
export type Ingress = Static<typeof Ingress>;

/** As `field: complaint`. */
export function checkIngress(ingress: Ingress | undefined): string | undefined {
  const bad = (["host", "wildcardHost"] as const).find(
    (field) => ingress?.[field] && !HOST.test(ingress[field]),
  );
  if (bad)
    return `spec.expose.ingress.${bad}: must be a lower-case host name without a scheme, port or path, and any * must be its whole first label`;
  return ingress?.tls?.wildcardSecretName && !ingress.wildcardHost
    ? "spec.expose.ingress.tls.wildcardSecretName: needs wildcardHost"
    : undefined;
}

export function ingressNames(name: string, ingress: Ingress | undefined): ChildName[] {
  return ingress ? [{ type: INGRESSES, name }] : [];
}

/** It leads to that port of the Service with the same name. */
export function renderIngress(
  identity: ChildIdentity,
  settings: Ingress | undefined,
  port: number,
): Manifest[] {
  if (!settings) return [];
  const { host, wildcardHost, tls, annotations, className } = settings;
  const hosts = [
    { host, secretName: tls?.secretName },
    { host: wildcardHost, secretName: tls?.wildcardSecretName },
  ].filter((each) => each.host);
  const backend = { service: { name: identity.name, port: { number: port } } };
  const http = { paths: [{ path: "/", pathType: "Prefix", backend }] };
  const spec = {
    ingressClassName: className,
    rules: hosts.map((each) => ({ host: each.host, http })),
    tls: hosts.flatMap(({ secretName, host = "" }) => (secretName ? { hosts: [host], secretName } : [])),
  };
  return [normalize(manifestOf(INGRESSES, { ...identity, annotations }, { spec }))];
}
