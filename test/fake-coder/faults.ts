import type { Clock } from "../../src/coder/clock.ts";
import type { WireResponse } from "../../src/coder/transport.ts";
import { internal, json, rateLimited, say } from "./api/protocol.ts";
import type { LoggedRequest } from "./request.ts";

export type Fault =
  /** An error in Coder's own form, by default its 500. */
  | { type: "fail"; status?: number; message?: string; afterCommit?: boolean }
  | { type: "rate-limit"; retryAfter?: string }
  /** Never answers. */
  | { type: "hang"; afterCommit?: boolean }
  /** Commits at once and answers later. */
  | { type: "slow"; ms: number }
  /** Commits, then breaks the connection. */
  | { type: "lose-answer" }
  /** Breaks the connection without committing. */
  | { type: "reset" }
  /** Commits later, whether or not the caller still waits. With `reset` the connection breaks at once. */
  | { type: "commit-late"; ms: number; reset?: boolean }
  | { type: "html"; status?: number; afterCommit?: boolean }
  | { type: "foreign-404" }
  | { type: "redirect"; location?: string }
  /** Empties a list, or leaves the entries that `keep` accepts. */
  | { type: "filtered-list"; keep?: (entry: any) => boolean }
  /** An error that quotes the request's credentials and body, plainly and in base64. */
  | { type: "echo-secret"; status?: number }
  /** Commits, then changes the JSON of the answer. */
  | { type: "rewrite"; change: (answer: any) => unknown }
  /** A refused connection. A listener has accepted it by then, so it resets; close the listener to refuse. */
  | { type: "down" }
  /** Runs just before the request is served, to stage a race. Another fault may still follow. */
  | { type: "before"; run: (request: LoggedRequest) => void };

/** A string `path` matches any path under /api/v2 that contains it. {} matches everything. */
export type Matcher = { method?: string; path?: string | RegExp } | ((request: LoggedRequest) => boolean);

/** Asked about each request that no injected fault has taken. */
export type FaultChooser = (request: LoggedRequest) => Fault | undefined;

export interface Injection {
  /** How many requests the fault has struck. */
  readonly hits: number;
  remove(): void;
}

export type Delivery = (WireResponse & { location?: string }) | "reset" | "unreachable";

export const html = (status: number): WireResponse => ({
  status,
  text: `<!doctype html>\n<html><body><h1>${status}</h1></body></html>\n`,
});

function matches(matcher: Matcher, request: LoggedRequest): boolean {
  if (typeof matcher === "function") return matcher(request);
  const { method = request.method, path = "" } = matcher;
  return (
    method === request.method &&
    (typeof path === "string" ? request.path.includes(path) : path.test(request.path))
  );
}

interface Rule extends Injection {
  hits: number;
  skip: number;
  readonly times: number;
  readonly matcher: Matcher;
  readonly fault: Fault;
}

export class FaultRules {
  readonly #rules = new Set<Rule>();

  add(matcher: Matcher, fault: Fault, { times = Infinity, skip = 0 }): Injection {
    const rule: Rule = { matcher, fault, times, skip, hits: 0, remove: () => void this.#rules.delete(rule) };
    this.#rules.add(rule);
    return rule;
  }

  clear(): void {
    this.#rules.clear();
  }

  /** Runs the matching "before" rules up to the first other fault, and returns that one. */
  take(request: LoggedRequest): Fault | undefined {
    for (const rule of this.#rules) {
      if (rule.hits >= rule.times || !matches(rule.matcher, request) || rule.skip-- > 0) continue;
      rule.hits++;
      if (rule.fault.type !== "before") return rule.fault;
      rule.fault.run(request);
    }
    return undefined;
  }
}

export interface Exchange {
  readonly request: LoggedRequest;
  readonly clock: Clock;
  commit(): WireResponse;
  deliver(delivery: Delivery): void;
}

/** Plays out one request under a fault. */
export function play(fault: Fault, { request, clock, commit, deliver }: Exchange): void {
  if ("afterCommit" in fault && fault.afterCommit) commit();
  switch (fault.type) {
    case "hang":
      return;
    case "slow": {
      const answer = commit();
      return void clock.after(fault.ms, () => deliver(answer));
    }
    case "commit-late":
      if (fault.reset) deliver("reset");
      return void clock.after(fault.ms, () => (fault.reset ? commit() : deliver(commit())));
    default:
      return deliver(promptDelivery(fault, request, commit));
  }
}

function promptDelivery(
  fault: Exclude<Fault, { type: "hang" | "slow" | "commit-late" }>,
  request: LoggedRequest,
  commit: () => WireResponse,
): Delivery {
  switch (fault.type) {
    case "fail":
      return fault.message
        ? say(fault.status ?? 500, fault.message)
        : { ...internal("injected"), status: fault.status ?? 500 };
    case "rate-limit":
      return { ...rateLimited(512), retryAfter: fault.retryAfter };
    case "lose-answer":
      commit();
      return "reset";
    case "reset":
      return "reset";
    case "down":
      return "unreachable";
    case "html":
      return html(fault.status ?? 502);
    case "foreign-404":
      return say(404, "no route matched this host");
    case "redirect":
      return { ...html(307), location: fault.location ?? "/elsewhere" };
    case "filtered-list":
      return rewritten(commit(), (answer) => filtered(answer, fault.keep ?? (() => false)));
    case "rewrite":
      return rewritten(commit(), fault.change);
    case "echo-secret":
      return echo(fault.status ?? 400, request);
    case "before":
      fault.run(request);
      return commit();
  }
}

function rewritten(answer: WireResponse, change: (body: any) => unknown): WireResponse {
  return answer.status < 300 && answer.text ? json(answer.status, change(JSON.parse(answer.text))) : answer;
}

function filtered(answer: any, keep: (entry: any) => boolean): unknown {
  if (Array.isArray(answer)) return answer.filter(keep);
  return answer?.regions ? { regions: answer.regions.filter(keep) } : answer;
}

const SECRET_FIELD =
  /^(password|license|api_keys?|api_key_value|oauth2_client_secret|custom_headers|access_key\w*)$/;

function secretsIn(value: unknown, secret: boolean): string[] {
  if (typeof value === "string") return secret && value ? [value] : [];
  return Object.entries(value ?? {}).flatMap(([name, inner]) =>
    secretsIn(inner, SECRET_FIELD.test(name) || (secret && name !== "id")),
  );
}

/** The secrets come first, so that cutting the message short cannot hide a leak. */
function echo(status: number, { headers, body }: LoggedRequest): WireResponse {
  const credentials = Object.entries(headers).flatMap(([name, value]) =>
    name.startsWith("coder-") && value ? [value] : [],
  );
  const secrets = [...secretsIn(JSON.parse(body || "{}"), false), ...credentials];
  const encoded = secrets.map((secret) => Buffer.from(secret).toString("base64"));
  const message = `Refused ${[...secrets, ...encoded].join(" ")}`;
  return say(status, message, { detail: body, validations: [{ field: "body", detail: message }] });
}
