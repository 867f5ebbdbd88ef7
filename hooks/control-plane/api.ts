// Coder's routes for licences, users and their tokens.
import { Type } from "@sinclair/typebox";
import type { CoderClient } from "../../src/coder/client.ts";
import {
  anonymous,
  answers,
  noContent,
  type Operation,
  SESSION_HEADER,
  unquoted,
} from "../../src/coder/operation.ts";
import { Flag, NonEmpty, Nullable, Text, type Wire } from "../../src/coder/wire.ts";

export const Entitlements = Type.Object({
  /** Coder's gates test `enabled`, not `entitlement`. */
  features: Type.Record(Text, Type.Object({ entitlement: Text, enabled: Flag })),
  has_license: Flag,
  trial: Type.Optional(Flag),
});
export type Entitlements = Wire<typeof Entitlements>;

export const License = Type.Object({
  id: Type.Integer(),
  uuid: Text,
  uploaded_at: Text,
  claims: Type.Record(Text, Type.Unknown()),
});
export type License = Wire<typeof License>;

export const User = Type.Object({
  id: NonEmpty,
  roles: Type.Optional(Nullable(Type.Array(Type.Object({ name: Text })))),
});
export type User = Wire<typeof User>;

/** A token's record. Its `id` is the part of the token before the hyphen. */
export const ApiToken = Type.Object({
  id: NonEmpty,
  user_id: Text,
  token_name: Text,
  expires_at: Text,
  lifetime_seconds: Type.Number(),
  login_type: Text,
});
export type ApiToken = Wire<typeof ApiToken>;

export interface Login {
  readonly email: string;
  readonly password: string;
}

const firstUser: Operation<object | undefined> = {
  ...anonymous(
    answers("GET /users/first", 200, Type.Object({ message: Type.String({ pattern: "initial user" }) })),
  ),
  expectedErrors: [{ status: 404, message: "The initial user has not been created!", value: undefined }],
};

export const routes = {
  entitlements: anonymous(answers("GET /entitlements", 200, Entitlements)),
  listLicenses: unquoted(answers("GET /licenses", 200, Nullable(Type.Array(License)))),
  addLicense: answers("POST /licenses", 201, License),
  firstUser,
  authMethods: anonymous(
    answers("GET /users/authmethods", 200, Type.Object({ password: Type.Object({ enabled: Flag }) })),
  ),
  createFirstUser: anonymous(
    answers("POST /users/first", 201, Type.Object({ user_id: NonEmpty, organization_id: Text })),
  ),
  login: anonymous(answers("POST /users/login", 201, Type.Object({ session_token: NonEmpty }))),
  logout: answers("POST /users/logout", 200, Type.Object({ message: Text })),
  me: answers("GET /users/me", 200, User),
  createToken: answers("POST /users/me/keys/tokens", 201, Type.Object({ key: NonEmpty })),
  listTokens: unquoted(answers("GET /users/{user}/keys/tokens", 200, Nullable(Type.Array(ApiToken)))),
  getToken: answers("GET /users/me/keys/{id}", 200, ApiToken),
  deleteToken: unquoted(noContent("DELETE /users/{user}/keys/{id}")),
};

export function getEntitlements(coder: CoderClient): Promise<Entitlements> {
  return coder.read(routes.entitlements);
}

export async function listLicenses(coder: CoderClient): Promise<readonly License[]> {
  return (await coder.read(routes.listLicenses)) ?? [];
}

export function addLicense(coder: CoderClient, license: string): Promise<License> {
  return coder.write({ ...routes.addLicense, body: { license }, secrets: [license] });
}

export async function hasFirstUser(coder: CoderClient): Promise<boolean> {
  return (await coder.read(routes.firstUser)) !== undefined;
}

export async function allowsPasswords(coder: CoderClient): Promise<boolean> {
  return (await coder.read(routes.authMethods)).password.enabled;
}

export function createFirstUser(coder: CoderClient, user: Login & { username: string }) {
  return coder.write({ ...routes.createFirstUser, body: user, secrets: [user.password] });
}

/** Returns a session token. */
export async function logIn(coder: CoderClient, { email, password }: Login): Promise<string> {
  const session = await coder.write({ ...routes.login, body: { email, password }, secrets: [password] });
  return session.session_token;
}

/** Revokes the client's own token. */
export async function logOut(coder: CoderClient): Promise<void> {
  // While a logout would be failed at once, no sign-in may start, or its session would stay open.
  await coder.write({ ...routes.logout, failsWith: routes.login.route });
}

export function getOwnUser(coder: CoderClient): Promise<User> {
  return coder.read(routes.me);
}

/** Returns a new token for the client's user. */
export async function createToken(
  coder: CoderClient,
  { name, lifetimeMs }: { name: string; lifetimeMs: number },
): Promise<string> {
  const body = { token_name: name, lifetime: Math.round(lifetimeMs) * 1_000_000 };
  return (await coder.write({ ...routes.createToken, body })).key;
}

/** The user's named tokens, without login sessions. */
export async function listTokens(coder: CoderClient, user = "me"): Promise<readonly ApiToken[]> {
  return (await coder.read({ ...routes.listTokens, params: [user] })) ?? [];
}

/** A token begins with its own ID. */
export function tokenID(token: string): string {
  return token.slice(0, 10);
}

/** The request is authenticated with `token` itself, and not with the client's token. */
export function getToken(coder: CoderClient, token: string): Promise<ApiToken> {
  const credential = { header: SESSION_HEADER, secret: token };
  return coder.read({ ...routes.getToken, params: [tokenID(token)], credential });
}

export function deleteToken(coder: CoderClient, id: string, user = "me"): Promise<void> {
  return coder.write({ ...routes.deleteToken, params: [user, id] });
}
