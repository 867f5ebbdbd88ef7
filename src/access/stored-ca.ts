// How a token Secret holds its CA bundle. A value passes through Metacontroller's annotation on its way into the
// Secret, and a system's whole bundle is too large for that unless it is compressed.
import { gunzipSync, gzipSync } from "node:zlib";
import { type Secret, secretText } from "../kube/objects.ts";

export const CA_KEY = "ca.crt";
const COMPRESSED_KEY = "ca.crt.gz.base64";
const COMPRESS_ABOVE_BYTES = 64_000;

export const MAX_CA_BYTES = 300_000;
/** Leaves room for the token and the headers, which go into the Secret with the same write. */
const MAX_COMPRESSED_CA_BYTES = 245_000;

const compress = (pem: string) => gzipSync(pem).toString("base64");

export function storedCA(secret: Secret | undefined): string | undefined {
  const plain = secretText(secret, CA_KEY);
  const compressed = secretText(secret, COMPRESSED_KEY);
  if (plain || !compressed) return plain;
  try {
    return gunzipSync(Buffer.from(compressed, "base64"), { maxOutputLength: 2 * MAX_CA_BYTES }).toString();
  } catch {
    // Anyone who can edit the Secret can garble it. Its control plane then writes the bundle again.
    return undefined;
  }
}

/** The `stringData` that replaces whatever bundle the Secret has. */
export function caData(pem: string | undefined, observed: Secret | undefined): Record<string, string> {
  if (pem && pem.length > COMPRESS_ABOVE_BYTES) return { [CA_KEY]: "", [COMPRESSED_KEY]: compress(pem) };
  return { [CA_KEY]: pem ?? "", ...(secretText(observed, COMPRESSED_KEY) && { [COMPRESSED_KEY]: "" }) };
}

export function fitsInTokenSecret(pem: string): boolean {
  // Compressing takes a few milliseconds, and makes no bundle larger by more than a hundredth or two.
  if (pem.length * 1.05 <= MAX_COMPRESSED_CA_BYTES) return true;
  return pem.length <= MAX_CA_BYTES && compress(pem).length <= MAX_COMPRESSED_CA_BYTES;
}
