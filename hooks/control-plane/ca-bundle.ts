import { X509Certificate } from "node:crypto";
import { type Result, stalled } from "../../src/kube/conditions.ts";
import { CONFIG_MAPS } from "../../src/kube/kinds.ts";
import { shortHash } from "../../src/kube/names.ts";
import { findBeside, type SyncRequest } from "../../src/kube/protocol.ts";
import type { Status } from "./schema.ts";

export type CABundle = { pem?: string; published?: Status["caBundle"]; fault?: Result };

function certificatesIn(text: string): string | undefined {
  const blocks = text.match(/-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----/g) ?? [];
  try {
    return blocks.map((block) => new X509Certificate(block).toString()).join("") || undefined;
  } catch {
    return undefined;
  }
}

/** The certificates of the ConfigMap that `field` names. Text around them, as in most bundles, is left out. */
export function readCABundle(
  { parent, related }: SyncRequest,
  ref: { name: string; key?: string } | undefined,
  field: string,
): CABundle {
  if (!ref) return {};
  const { name } = ref;
  const key = ref.key || "ca.crt";
  const unusable = (why: string) => ({
    fault: stalled("CABundleUnavailable", `ConfigMap ${name} (${field}) ${why}`),
  });
  const configMap = findBeside(related, CONFIG_MAPS, parent, name);
  if (!configMap) return unusable("does not exist. Create it in this namespace.");
  const text = configMap.data?.[key];
  if (typeof text !== "string") return unusable(`has no key ${key}. Add it, or correct the key.`);
  if (text.includes("PRIVATE KEY-----"))
    return unusable("holds a private key. Keep only certificates in it.");
  const pem = certificatesIn(text);
  if (!pem) return unusable(`has no valid PEM certificates under ${key}. Store them there.`);
  return { pem, published: { name, key, checksum: shortHash(pem) } };
}
