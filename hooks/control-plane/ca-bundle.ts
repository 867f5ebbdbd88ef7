import { X509Certificate } from "node:crypto";
import { fitsInTokenSecret, MAX_CA_BYTES } from "../../src/access/stored-ca.ts";
import { type Result, stalled } from "../../src/kube/conditions.ts";
import { CONFIG_MAPS } from "../../src/kube/kinds.ts";
import { shortHash } from "../../src/kube/names.ts";
import { findBeside, type SyncRequest } from "../../src/kube/protocol.ts";
import type { Status } from "./schema.ts";

export type CABundle = { pem?: string; published?: Status["caBundle"]; fault?: Result };

const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----/g;
const TOO_LARGE =
  `is too large. The limit is ${MAX_CA_BYTES / 1000} kB of certificates, and a little less if they compress badly. ` +
  "Keep only the CAs that Coder's certificate needs.";

function normalized(blocks: string[]): string | undefined {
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
  const blocks = text.match(CERTIFICATE) ?? [];
  // Parsing is slow, so a bundle that is far too large is refused before it.
  if (blocks.join("").replaceAll(/\s/g, "").length > MAX_CA_BYTES) return unusable(TOO_LARGE);
  const pem = normalized(blocks);
  if (!pem) return unusable(`has no valid PEM certificates under ${key}. Store them there.`);
  if (!fitsInTokenSecret(pem)) return unusable(TOO_LARGE);
  return { pem, published: { name, key, checksum: shortHash(pem) } };
}
