// The certificates in a managed Coder's own TLS Secrets.
import { createPrivateKey, X509Certificate } from "node:crypto";
import { type Result, stalled } from "../../../src/kube/conditions.ts";
import { type Secret, secretText } from "../../../src/kube/objects.ts";
import { findSecret, type SyncRequest } from "../../../src/kube/protocol.ts";
import type { Spec } from "../schema.ts";
import { tlsSecrets } from "./endpoint.ts";

export interface OwnCertificate {
  secret: Secret;
  certificate: X509Certificate;
}

/** Undefined unless the Secret holds a certificate and the key that belongs to it. */
function readCertificate(secret: Secret): X509Certificate | undefined {
  try {
    const certificate = new X509Certificate(secretText(secret, "tls.crt") ?? "");
    return certificate.checkPrivateKey(createPrivateKey(secretText(secret, "tls.key") ?? ""))
      ? certificate
      : undefined;
  } catch {
    return undefined;
  }
}

/** In the spec's order. `fault` is for a Secret on which Coder would exit; a missing one is a missing input. */
export function ownCertificates(
  { parent, related }: SyncRequest,
  spec: Spec,
): { certificates: OwnCertificate[]; fault: Result | undefined } {
  const secrets = tlsSecrets(spec).flatMap((name) => findSecret(related, parent, name) ?? []);
  const read = secrets.map((secret) => ({ secret, certificate: readCertificate(secret) }));
  const broken = read.find(({ certificate }) => !certificate)?.secret.metadata.name;
  const rule = "must hold a PEM certificate under tls.crt, and its unencrypted key under tls.key";
  return {
    certificates: read.filter((each): each is OwnCertificate => each.certificate !== undefined),
    fault: broken
      ? stalled(
          "TLSSecretInvalid",
          `Secret ${broken} (spec.tls.secretNames) ${rule}. Running pods stay as they are.`,
        )
      : undefined,
  };
}

/** A host name that the certificate is valid for. Only an old certificate without other names has it in its subject. */
export function nameOn({ subjectAltName, subject }: X509Certificate): string | undefined {
  const listed = /(?:^|, )DNS:([\w*.-]+)(?:,|$)/.exec(subjectAltName ?? "")?.[1];
  const name = listed ?? /^CN=([\w*.-]*[a-z])$/im.exec(subject ?? "")?.[1];
  return name?.replace("*", "coder");
}
