// The service's own secrets: hook tokens, mark keys and its TLS key.
import { hash, timingSafeEqual } from "node:crypto";
import { createSecureContext } from "node:tls";
import { Marks } from "../ledger/marks.ts";
import { HOW_TO_MAKE_FILES, type Settings } from "./settings.ts";
import { type Watcher, watchFiles } from "./watched-files.ts";

const MIN_MARK_KEY_LENGTH = 32;
const BEARER = /^bearer +/i;

/** Whether an Authorization header holds an accepted token. */
export type Authorize = (header: string | undefined) => boolean;

export interface Certificate {
  cert: string;
  key: string;
}

function entriesOf(text: string, noun: string, minLength = 1): [string, ...string[]] {
  // trim() also drops a byte order mark.
  const lines = text.split(/\r\n?|\n/).map((line) => line.trim());
  for (const [index, line] of lines.entries()) {
    if (!/^[ -~]*$/.test(line)) throw new Error(`the ${noun} on line ${index + 1} is not printable ASCII`);
    if (line && line.length < minLength)
      throw new Error(`the ${noun} on line ${index + 1} is shorter than ${minLength} characters`);
  }
  const [first, ...others] = lines.filter(Boolean);
  if (!first) throw new Error(`the file holds no ${noun}`);
  return [first, ...others];
}

function parseTokens(text: string): Authorize {
  // Digests all have one length, so the time taken says nothing about a token's.
  const digest = (token: string) => hash("sha256", token, "buffer");
  const accepted = entriesOf(text, "token").map(digest);
  return (header = "") => {
    if (!BEARER.test(header)) return false;
    const offered = digest(header.replace(BEARER, ""));
    return accepted.some((token) => timingSafeEqual(token, offered));
  };
}

function parseCertificate(cert = "", key = ""): Certificate {
  // OpenSSL takes an empty file for "none", and every handshake would then fail.
  if (!cert || !key) throw new Error("the certificate or its key is empty");
  try {
    createSecureContext({ cert, key });
  } catch (error) {
    throw new Error(`these are not a PEM certificate and its private key (${(error as Error).message})`);
  }
  return { cert, key };
}

export async function watchCredentials(settings: Settings, watcher: Watcher) {
  const secret = <T>(setting: "HOOK_TOKEN_FILE" | "MARK_KEY_FILE", parse: (text: string) => T) =>
    watchFiles({ setting, paths: [settings[setting]], parse, advice: HOW_TO_MAKE_FILES }, watcher);
  const { TLS_CERT_FILE: cert, TLS_KEY_FILE: key } = settings;
  return {
    authorize: await secret("HOOK_TOKEN_FILE", parseTokens),
    marks: await secret("MARK_KEY_FILE", (text) => new Marks(entriesOf(text, "key", MIN_MARK_KEY_LENGTH))),
    certificate:
      cert && key
        ? await watchFiles({ setting: "TLS_CERT_FILE", paths: [cert, key], parse: parseCertificate }, watcher)
        : undefined,
  };
}
