import type { WireResponse } from "../../../src/coder/transport.ts";
import type { Database } from "../database.ts";
import type { LoggedRequest } from "../request.ts";
import { MINUTE_MS } from "../settings.ts";
import { rateLimited } from "./protocol.ts";
import { findToken } from "./users.ts";

/** Counts requests by caller and path, a minute at a time. */
export class RateLimiter {
  readonly #counts = new Map<string, number>();
  #windowEnd = -Infinity;

  refusal(db: Database, { path, token, headers }: LoggedRequest): WireResponse | undefined {
    const now = db.now();
    if (now >= this.#windowEnd) {
      this.#counts.clear();
      this.#windowEnd = now + MINUTE_MS;
    }
    const user = findToken(db, token)?.user;
    if (headers["x-coder-bypass-ratelimit"] === "true" && user?.siteRoles.includes("owner")) return undefined;
    const bucket = `${user?.id ?? "anonymous"} ${path}`;
    const count = (this.#counts.get(bucket) ?? 0) + 1;
    this.#counts.set(bucket, count);
    const { loginRateLimit, uploadRateLimit, rateLimit } = db.settings;
    const limit = { "/users/login": loginRateLimit, "/files": uploadRateLimit }[path] ?? rateLimit;
    if (count <= limit) return undefined;
    const retryAfter = db.settings.sendsRetryAfter
      ? String(Math.ceil((this.#windowEnd - now) / 1000))
      : undefined;
    return { ...rateLimited(limit), retryAfter };
  }
}
