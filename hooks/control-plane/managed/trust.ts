// How this service, and the pods of dependents, verify a managed Coder that has TLS.
import type { X509Certificate } from "node:crypto";
import { ready, reconciling, type Result, stalled } from "../../../src/kube/conditions.ts";
import { shortHash } from "../../../src/kube/names.ts";
import { secretText } from "../../../src/kube/objects.ts";
import { hasTLS, type OwnCertificate, ownCertificates } from "../../../src/workload/tls.ts";
import { readCABundle } from "../ca-bundle.ts";
import type { Spec, Status } from "../schema.ts";
import { type ManagedRequest, serviceHost } from "./endpoint.ts";
import { publishedToken } from "./token-secrets.ts";

/** A host name that the certificate is valid for. Only an old certificate without other names has it in its subject. */
function nameOn({ subjectAltName, subject }: X509Certificate): string | undefined {
  const listed = /(?:^|, )DNS:([\w*.-]+)(?:,|$)/.exec(subjectAltName ?? "")?.[1];
  const name = listed ?? /^CN=([\w*.-]*[a-z])$/im.exec(subject ?? "")?.[1];
  return name?.replace("*", "coder");
}

export interface Trust {
  caBundle?: string;
  serverName?: string;
  /** What dependents' pods are given. */
  published?: Status["caBundle"];
  /** Why Coder cannot be called. The other fields are then those last used, for dependents that clean up. */
  fault?: Result;
}

/** A CA outlasts the certificates that it signs, so pods that trust it need no restart at each renewal. */
function publish({ secret }: OwnCertificate): Status["caBundle"] {
  const key = secretText(secret, "ca.crt") ? "ca.crt" : "tls.crt";
  const checksum = shortHash(secretText(secret, key) ?? "");
  return { kind: "Secret", name: secret.metadata.name, key, checksum };
}

function trustOwnCertificate(request: ManagedRequest, spec: Spec, rolledOut: boolean): Trust {
  const last = publishedToken(request);
  const { certificates, fault } = ownCertificates(request, spec);
  const host = serviceHost(request);
  // Coder serves the first certificate that has the name which the caller asks for.
  const inCluster = certificates.find(({ certificate }) => certificate.checkHost(host));
  const chosen = inCluster ?? certificates.find(({ certificate }) => nameOn(certificate));
  if (chosen && !fault) {
    const pem = chosen.certificate.toString();
    // Pods serve the earlier certificate until they have restarted, so it is trusted until then too.
    const earlier = rolledOut ? "" : (last?.caBundle ?? "");
    return {
      caBundle: earlier.includes(pem) ? earlier : earlier + pem,
      serverName: inCluster ? undefined : nameOn(chosen.certificate),
      published: publish(chosen),
    };
  }
  // The running pods are not restarted on a missing or broken Secret, and still serve what they did.
  const lastUsed = { caBundle: last?.caBundle, serverName: last?.serverName };
  if (last?.caBundle && (fault || certificates.length === 0)) return lastUsed;
  const nameless = `No certificate in spec.tls.secretNames has a host name, so none can be verified. Add ${host} to one.`;
  const unusable =
    certificates.length > 0
      ? stalled("CertificateNotVerified", nameless)
      : reconciling("Pending", "Waiting for the Secrets of spec.tls.secretNames.");
  return { ...lastUsed, fault: fault ?? unusable };
}

export function trustIn(request: ManagedRequest, spec: Spec, rolledOut: boolean): Trust {
  if (!hasTLS(spec)) return {};
  if (!spec.tls?.operatorAccess) return trustOwnCertificate(request, spec, rolledOut);
  const { caBundleRef, serverName } = spec.tls.operatorAccess;
  const { pem, published, fault } = readCABundle(request, caBundleRef, "spec.tls.operatorAccess.caBundleRef");
  // The CA stays in the token Secret while its ConfigMap is unusable: deleting a namespace removes that first.
  if (fault) return { caBundle: publishedToken(request)?.caBundle, serverName, fault };
  return { caBundle: pem, serverName, published };
}

/** Daemons and proxies call the Service by its name, and have no setting to expect another on the certificate. */
export function checkServiceCertificate(request: ManagedRequest, spec: Spec): Result | undefined {
  const { certificates } = ownCertificates(request, spec);
  if (certificates.length === 0) return undefined;
  const host = serviceHost(request);
  return certificates.some(({ certificate }) => certificate.checkHost(host, { subject: "never" }))
    ? ready("ServiceNameCovered", `A certificate is valid for ${host}.`)
    : stalled(
        "ServiceNameNotCovered",
        `No certificate of control plane ${request.parent.metadata.name} is valid for ${host}, so pods that call it there would refuse it. ` +
          "Add a Secret with such a certificate to its spec.tls.secretNames.",
      );
}
