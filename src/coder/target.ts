import { createHash } from "node:crypto";
import { PERMANENT } from "./causes.ts";
import type { Failure } from "./errors.ts";
import type { Trust } from "./transport.ts";

/** One Coder, as one control plane reaches it. */
export interface Target {
  /** The control plane's UID. Targets with different keys share nothing. */
  readonly key: string;
  /** May have a path prefix or a trailing slash. */
  readonly url: string;
  readonly token?: string;
  readonly trust?: Trust;
  /** Sent with every request, for a sign-in gateway. Their values are secrets. */
  readonly headers?: Readonly<Record<string, string>>;
  /** Further secrets to keep out of error messages. */
  readonly redact?: readonly string[];
  /** False keeps only the status code of an error, for a Coder that may hold secrets which we cannot see. */
  readonly quotes?: false;
}

/** The URL that a route's path is appended to, or why nothing may be sent to `url`. */
export function apiRoot(url: string, allowedOrigins: ReadonlySet<string> | undefined): string | Failure {
  const parsed = URL.parse(url);
  if (!parsed || !/^https?:$/.test(parsed.protocol) || parsed.username || parsed.password || parsed.search) {
    const message = "Coder's URL must be an http or https URL without credentials or a query";
    return { kind: "unknown", detail: "unreachable", message };
  }
  if (allowedOrigins && !allowedOrigins.has(parsed.origin)) {
    return { kind: "unknown", detail: "origin-not-allowed", message: PERMANENT.originNotAllowed };
  }
  return `${parsed.origin}${parsed.pathname.replace(/\/+$/, "")}/api/v2`;
}

/** Everything about a target that could change an answer, for the start of a cache key. */
export function identityOf({ key, token, trust, headers }: Target): string {
  const roots = trust?.caBundle && createHash("sha256").update(trust.caBundle).digest("base64");
  return JSON.stringify([key, token, roots, trust?.serverName, headers]);
}
