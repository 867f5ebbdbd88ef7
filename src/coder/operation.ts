import type { Static, TSchema } from "@sinclair/typebox";
import { TypeCompiler } from "@sinclair/typebox/compiler";
import { CoderError } from "./errors.ts";

/** Answers are shared between callers, so nobody may change one. */
export type Frozen<T> = { readonly [K in keyof T]: Frozen<T[K]> };

export type Shape<T> = (json: unknown) => json is T;

/** One call to Coder's API, and the answer that counts as its success. */
export interface Operation<T> {
  /** The method and a path template under /api/v2. It also labels metrics. */
  readonly route: `${"GET" | "POST" | "PATCH" | "DELETE"} /${string}`;
  /** Another route, whose circuit breaker this one shares. */
  readonly failsWith?: string;
  /** Fills the template's placeholders, in order. */
  readonly params?: readonly string[];
  readonly query?: string;
  readonly body?: unknown;
  /** Sent as it is, in place of a JSON body. */
  readonly upload?: { readonly contentType: string; readonly bytes: Uint8Array };
  /** What to send in place of the session token. */
  readonly credential?: "none" | { readonly header: string; readonly secret: string };
  /** The secrets in the body, to keep out of errors. */
  readonly secrets?: readonly string[];
  /** False leaves Coder's text out of errors, since it could hold a stored secret that the request does not carry. */
  readonly quotes?: false;
  readonly status: number;
  /** A second status that counts as success, with the same shape. */
  readonly otherStatus?: number;
  readonly shape: Shape<T>;
  /** Some questions are answered with an error. These ones succeed, with `value`. */
  readonly expectedErrors?: readonly {
    readonly status: number;
    readonly message: string;
    readonly value: T;
  }[];
}

export function answers<S extends TSchema>(route: Operation<unknown>["route"], status: number, schema: S) {
  const compiled = TypeCompiler.Compile(schema);
  return { route, status, shape: (json: unknown): json is Frozen<Static<S>> => compiled.Check(json) };
}

export function noContent(route: Operation<unknown>["route"]): Operation<undefined> {
  return { route, status: 204, shape: (json) => json === undefined };
}

export const anonymous = <R>(route: R) => ({ ...route, credential: "none" as const });

/** For a route to secrets that Coder already holds. We may no longer know them, and then could not redact an echo. */
export const unquoted = <R>(route: R) => ({ ...route, quotes: false as const });

export const SESSION_HEADER = "Coder-Session-Token";

export function pathOf({ route, params = [], query }: Operation<unknown>): string {
  let next = 0;
  const path = route.slice(route.indexOf("/")).replace(/\{\w+\}/g, () => segment(params[next++] ?? ""));
  return query ? `${path}?${query}` : path;
}

function segment(value: string): string {
  // No escaping saves these: URL parsers resolve "%2E%2E" too, so the call would reach another route.
  if (/^\.{0,2}$|\p{Cs}/u.test(value)) {
    const message = 'A name or ID in Coder must be valid Unicode and cannot be empty, "." or ".."';
    throw new CoderError({ kind: "unknown", detail: "rejected", message });
  }
  return encodeURIComponent(value);
}

/** The header that authenticates an operation, if any. */
export function credentialOf(operation: Operation<unknown>, token: string | undefined) {
  const session = token === undefined ? "none" : { header: SESSION_HEADER, secret: token };
  const credential = operation.credential ?? session;
  if (credential === "none") return undefined;
  if (!/^[!-~]([ -~]*[!-~])?$/.test(credential.secret)) {
    const message = `The ${credential.header} value is empty, is padded, or has a character that a header cannot carry`;
    throw new CoderError({ kind: "forbidden", detail: "rejected", message });
  }
  return credential;
}
