import type { WireRequest } from "../../src/coder/transport.ts";

export interface TaggedRequest extends WireRequest {
  /** Copied to the logs and to whatever the request creates. */
  readonly caller?: unknown;
}

export interface LoggedRequest {
  readonly at: number;
  readonly origin: string;
  readonly method: string;
  /** Under /api/v2, without the query. Outside the API it is the whole path. */
  readonly path: string;
  readonly inAPI: boolean;
  readonly query: string;
  /** With lower-case names. */
  readonly headers: Readonly<Record<string, string | undefined>>;
  readonly token: string | undefined;
  readonly body: string | undefined;
  readonly bytes?: Uint8Array;
  readonly caller: unknown;
  /** Undefined while there is no answer, which can be for ever. */
  status?: number;
  fault?: string;
}

const URL_PARTS = /^(\w+:\/\/[^/?]+)([^?]*)\??(.*)$/;

export function parseRequest(request: TaggedRequest, pathPrefix: string, at: number): LoggedRequest {
  const [, origin = "", fullPath = "", query = ""] = URL_PARTS.exec(request.url) ?? [];
  const root = `${pathPrefix}/api/v2`;
  const inAPI = fullPath.startsWith(`${root}/`);
  const path = inAPI ? fullPath.slice(root.length) : fullPath;
  const headers: Record<string, string | undefined> = {};
  for (const name in request.headers) headers[name.toLowerCase()] = request.headers[name];
  const { method, body, bytes, caller } = request;
  return {
    at,
    origin,
    method,
    path,
    inAPI,
    query,
    headers,
    token: headers["coder-session-token"],
    body,
    bytes,
    caller,
  };
}
