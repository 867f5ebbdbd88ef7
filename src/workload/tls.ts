// A Coder or a proxy that ends TLS itself. File and volume names are the Go operator's.
import { createPrivateKey, X509Certificate } from "node:crypto";
import type { EnvVar, ServicePort, Volume, VolumeMount } from "kubernetes-types/core/v1.js";
import { stalled } from "../kube/conditions.ts";
import { shortHash } from "../kube/names.ts";
import { type Secret, secretText } from "../kube/objects.ts";
import { findSecret, type SyncRequest } from "../kube/protocol.ts";
import { list, objectName } from "../kube/schema.ts";
import type { PodInput } from "./pod-inputs.ts";
import { servicePort, type ServiceSettings } from "./service.ts";

export const HTTPS_PORT = 443;
export const HTTPS_LISTENER = 8443;
export const CERTS = "/etc/ssl/certs";

export const tlsSecretNames = list("TLS Secrets. One or more turn TLS on.", {
  ...objectName("A Secret's name."),
  minLength: 1,
});

export interface TLSSettings {
  tls?: { secretNames?: string[] };
  service?: ServiceSettings;
}

export function tlsSecrets({ tls }: TLSSettings): string[] {
  return [...new Set(tls?.secretNames)];
}

export function hasTLS(spec: TLSSettings): boolean {
  return tlsSecrets(spec).length > 0;
}

/** The Service's plain port, which makes way for TLS. */
export function httpPort(spec: TLSSettings): number {
  const port = servicePort(spec.service);
  return hasTLS(spec) && port === HTTPS_PORT ? 80 : port;
}

export function servicePorts(spec: TLSSettings, httpListener: number): ServicePort[] {
  return [
    { name: "http", port: httpPort(spec), targetPort: httpListener },
    ...(hasTLS(spec) ? [{ name: "https", port: HTTPS_PORT, targetPort: HTTPS_LISTENER }] : []),
  ];
}

export function tlsInputs(spec: TLSSettings): PodInput[] {
  return tlsSecrets(spec).flatMap((name) =>
    ["tls.crt", "tls.key"].map((key) => ({ kind: "Secret", name, key })),
  );
}

export function volumeName(prefix: string, secret: string): string {
  const plain = `${prefix}-${secret}`;
  if (plain.length <= 63 && !secret.includes(".")) return plain;
  const stem = plain.replaceAll(".", "-").slice(0, 54).replace(/-+$/, "");
  return `${stem}-${shortHash(`${prefix}\0${secret}`)}`;
}

const directoryOf = (secret: string) => `${CERTS}/coder/${secret}`;

export function tlsVariables(spec: TLSSettings): EnvVar[] {
  if (!hasTLS(spec)) return [];
  const files = (file: string) =>
    tlsSecrets(spec)
      .map((secret) => `${directoryOf(secret)}/${file}`)
      .join(",");
  return [
    { name: "CODER_TLS_ENABLE", value: "true" },
    { name: "CODER_TLS_ADDRESS", value: `0.0.0.0:${HTTPS_LISTENER}` },
    { name: "CODER_TLS_CERT_FILE", value: files("tls.crt") },
    { name: "CODER_TLS_KEY_FILE", value: files("tls.key") },
  ];
}

export function tlsFiles(spec: TLSSettings): { volumes: Volume[]; volumeMounts: VolumeMount[] } {
  const named = tlsSecrets(spec).map((secretName) => ({ name: volumeName("tls", secretName), secretName }));
  return {
    volumes: named.map(({ name, secretName }) => ({ name, secret: { secretName } })),
    volumeMounts: named.map(({ name, secretName }) => ({
      name,
      mountPath: directoryOf(secretName),
      readOnly: true,
    })),
  };
}

export interface OwnCertificate {
  secret: Secret;
  certificate: X509Certificate;
}

/** Undefined unless the Secret holds a certificate and the key that belongs to it. */
function readCertificate(secret: Secret): X509Certificate | undefined {
  try {
    const certificate = new X509Certificate(secretText(secret, "tls.crt") ?? "");
    const key = createPrivateKey(secretText(secret, "tls.key") ?? "");
    return certificate.checkPrivateKey(key) ? certificate : undefined;
  } catch {
    return undefined;
  }
}

/** In the spec's order. `fault` is for a Secret on which the program would exit; a missing one is a missing input. */
export function ownCertificates({ parent, related }: SyncRequest, spec: TLSSettings) {
  const secrets = tlsSecrets(spec).flatMap((name) => findSecret(related, parent, name) ?? []);
  const read = secrets.map((secret) => ({ secret, certificate: readCertificate(secret) }));
  const broken = read.find(({ certificate }) => !certificate)?.secret.metadata.name;
  const rule = "must hold a PEM certificate under tls.crt, and its unencrypted key under tls.key";
  const message = `Secret ${broken} (spec.tls.secretNames) ${rule}. Running pods stay as they are.`;
  return {
    certificates: read.filter((each): each is OwnCertificate => each.certificate !== undefined),
    fault: broken ? stalled("TLSSecretInvalid", message) : undefined,
  };
}
