// The setup Job's connection to the API server, as its pod's ServiceAccount.
import { readFileSync } from "node:fs";
import { isIPv6 } from "node:net";
import { join } from "node:path";
import { type Dispatcher, Pool } from "undici";

const TIMEOUT_MS = 30_000;

export class ApiError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** Resolves to undefined if the API server answers with that status. */
export function unlessStatus<T>(status: number, request: Promise<T>): Promise<T | undefined> {
  return request.catch((error) => {
    if (error instanceof ApiError && error.status === status) return undefined;
    throw error;
  });
}

export class ApiServer {
  /** The pod's own namespace. */
  readonly namespace: string;
  readonly #folder: string;
  readonly #pool: Pool;

  /** `folder` holds the files that Kubernetes mounts for a ServiceAccount. */
  constructor(host: string, port: string, folder: string) {
    this.#folder = folder;
    this.namespace = this.#read("namespace");
    this.#pool = new Pool(`https://${isIPv6(host) ? `[${host}]` : host}:${port}`, {
      connect: { ca: this.#read("ca.crt") },
      headersTimeout: TIMEOUT_MS,
      bodyTimeout: TIMEOUT_MS,
    });
  }

  #read(name: string): string {
    return readFileSync(join(this.#folder, name), "utf8").trim();
  }

  /** A PATCH is a server-side apply. */
  async request<T>(method: Dispatcher.HttpMethod, path: string, body?: object): Promise<T> {
    const isApply = method === "PATCH";
    const response = await this.#pool.request({
      method,
      path: isApply ? `${path}?fieldManager=coder-sync-setup&force=true` : path,
      headers: {
        // The kubelet replaces the token every hour, and the Job can wait for longer than that.
        authorization: `Bearer ${this.#read("token")}`,
        "content-type": isApply ? "application/apply-patch+yaml" : "application/json",
      },
      body: JSON.stringify(body),
    });
    const text = await response.body.text();
    if (response.statusCode < 300) return JSON.parse(text);
    const isStatus = response.headers["content-type"] === "application/json";
    throw new ApiError(response.statusCode, isStatus ? JSON.parse(text).message : text.trim());
  }

  /** Resolves to undefined if there is nothing at that path. */
  get<T>(path: string): Promise<T | undefined> {
    return unlessStatus(404, this.request<T>("GET", path));
  }

  close(): Promise<void> {
    return this.#pool.close();
  }
}
