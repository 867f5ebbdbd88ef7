// What all of Coder's handlers have in common. A handler returns its answer, or throws it.
import type { WireResponse } from "../../../src/coder/transport.ts";
import type { Database } from "../database.ts";
import type { LoggedRequest } from "../request.ts";
import type { Actor, FakeUser, Feature } from "../things.ts";

export interface Context {
  readonly db: Database;
  readonly actor: Actor;
  readonly request: Pick<LoggedRequest, "origin" | "query" | "headers" | "body" | "bytes">;
  readonly params: readonly string[];
  /** Throws Coder's 401 unless the request has a good token. */
  user(): FakeUser;
}

export type Routes = Record<string, (context: Context) => WireResponse>;

export interface Validation {
  field: string;
  detail: string;
}

export const json = (status: number, body: unknown): WireResponse => ({
  status,
  text: `${JSON.stringify(body)}\n`,
});

export const say = (
  status: number,
  message: string,
  more?: { detail?: string; validations?: Validation[] },
) => json(status, { message, ...more });

export const NO_CONTENT: WireResponse = { status: 204, text: "" };
export const NOT_FOUND = say(404, "Resource not found or you do not have access to this resource");
export const NO_ROUTE = say(404, "Route not found.");
export const BAD_JSON = say(400, "Request body must be valid JSON.");
export const FORBIDDEN = say(403, "Forbidden.", {
  detail: "You don't have permission to view this content.",
});
export const internal = (detail: string) => say(500, "An internal server error occurred.", { detail });
export const UNAUTHORIZED = internal("unauthorized: rbac: forbidden");
export const rateLimited = (limit: number) =>
  say(429, `You've been rate limited for sending more than ${limit} requests in 1m0s.`);

const FEATURE_NAMES: Record<Feature, string> = {
  external_provisioner_daemons: "External Provisioner Daemons",
  aibridge: "AI Gateway",
  workspace_proxy: "Workspace Proxy",
  multiple_organizations: "Multiple Organizations",
  template_rbac: "Template RBAC",
  advanced_template_scheduling: "Advanced Template Scheduling",
  access_control: "Access Control",
};

/** A test's person passes every gate, so that a test can arrange any state. */
export function gate({ db, actor }: Context, feature: Feature): void {
  if (actor.by === "client" && !db.features[feature]) {
    throw say(403, `${FEATURE_NAMES[feature]} is a Premium feature. Contact sales!`);
  }
}

export const isUUID = (text: string) => /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i.test(text);
export const sameName = (a: string, b: string) => a.toLowerCase() === b.toLowerCase();
export const listOrNull = <T>(db: Database, items: T[]) =>
  items.length === 0 && db.settings.emptyListsAreNull ? null : items;

const isObject = (value: unknown): value is object =>
  typeof value === "object" && !!value && !Array.isArray(value);
const isString = (value: unknown) => typeof value === "string";

const FIELD_TYPES = {
  string: isString,
  boolean: (value: unknown) => typeof value === "boolean",
  integer: Number.isInteger,
  object: isObject,
  strings: (value: unknown) => Array.isArray(value) && value.every(isString),
  objects: (value: unknown) => Array.isArray(value) && value.every(isObject),
  stringMap: (value: unknown) => isObject(value) && Object.values(value).every(isString),
};

export type Fields = Record<string, keyof typeof FIELD_TYPES>;
export type Body = Record<string, any>;

/** Reads a body as Go does: unknown fields and nulls vanish, and a wrong type spoils it all. */
export function readBody({ request }: Context, fields: Fields): Body {
  let sent;
  try {
    sent = JSON.parse(request.body ?? "");
  } catch {
    throw BAD_JSON;
  }
  return typedFields(sent, fields);
}

export function typedFields(sent: unknown, fields: Fields): Body {
  if (!isObject(sent)) throw BAD_JSON;
  const body: Body = {};
  for (const [name, value] of Object.entries(sent)) {
    if (value === null || !Object.hasOwn(fields, name)) continue;
    if (!FIELD_TYPES[fields[name]!](value)) throw BAD_JSON;
    body[name] = value;
  }
  return body;
}

export type Rule = [field: string, tag: string, holds: unknown];

export const required = (body: Body, ...fields: string[]) =>
  fields.map((field): Rule => [field, "required", body[field]]);

/** Reports each field's first broken rule, echoing its value as Coder does. */
export function validate(body: Body, rules: Rule[]): void {
  const validations: Validation[] = [];
  for (const [field, tag, holds] of rules) {
    if (holds || validations.some((known) => known.field === field)) continue;
    validations.push({
      field,
      detail: `Validation failed for tag "${tag}" with value: "${body[field] ?? ""}"`,
    });
  }
  if (validations.length > 0) throw say(400, "Validation failed.", { validations });
}
