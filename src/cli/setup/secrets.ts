// New contents for the service's two Secrets.
import { randomBytes } from "node:crypto";
import { isIP } from "node:net";
import { generate } from "selfsigned";
import type { Manifest } from "../../kube/objects.ts";
import { NAME } from "../../manifests/values.ts";

const DAY_MS = 86_400_000;

/** It has no owner and none of the install's labels, so no uninstall or pruning deletes the mark key. */
function secret(name: string, type: string, stringData: Record<string, string>): Manifest {
  return { apiVersion: "v1", kind: "Secret", metadata: { name }, type, stringData };
}

export function tokenSecret(name: string): Manifest {
  const token = randomBytes(32).toString("hex");
  const markKey = randomBytes(32).toString("hex");
  return secret(name, "Opaque", { "hook-token": token, "accepted-tokens": token, "mark-keys": markKey });
}

/** A self-signed certificate that lasts ten years. Metacontroller trusts it and nothing else. */
export async function tlsSecret(name: string, host: string): Promise<Manifest> {
  const altName = isIP(host) ? { type: 7 as const, ip: host } : { type: 2 as const, value: host };
  const { cert, private: key } = await generate([{ name: "commonName", value: NAME }], {
    keyType: "ec",
    algorithm: "sha256",
    // The clock of Metacontroller's node may be behind this one.
    notBeforeDate: new Date(Date.now() - DAY_MS),
    notAfterDate: new Date(Date.now() + 3650 * DAY_MS),
    extensions: [{ name: "subjectAltName", altNames: [altName] }],
  });
  // The final newline lets a person append a second certificate to `ca.crt`.
  const pem = `${cert.trim()}\n`;
  return secret(name, "kubernetes.io/tls", { "tls.crt": pem, "tls.key": key, "ca.crt": pem });
}
