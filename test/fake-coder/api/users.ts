import type { Database } from "../database.ts";
import { HOUR_MS } from "../settings.ts";
import type { Actor, FakeToken, FakeUser } from "../things.ts";
import { type Context, json, listOrNull, NO_CONTENT, NOT_FOUND, readBody } from "./protocol.ts";
import { required, type Routes, sameName, say, validate } from "./protocol.ts";

const SESSION_MS = 24 * HOUR_MS;
const DEFAULT_TOKEN_MS = 168 * HOUR_MS;

const signedOut = (detail: string) =>
  say(401, "You are signed out or your session has expired. Please sign in again to continue.", { detail });

const isEmail = (text = "") => /^[^@\s]+@[^@\s]+$/.test(text);

/** Coder wants 52 bits. This estimate is coarser than Coder's, which also discounts runs such as "abc". */
function isStrong(password: string): boolean {
  const alphabets: [RegExp, number][] = [
    [/[a-z]/, 26],
    [/[A-Z]/, 26],
    [/\d/, 10],
    [/[^a-z\d]/i, 5],
  ];
  const choices = alphabets.reduce((sum, [pattern, size]) => sum + (pattern.test(password) ? size : 0), 0);
  return password.replaceAll(/(.)\1{2,}/g, "$1$1").length * Math.log2(choices) >= 52;
}

export const findToken = (db: Database, value: string | undefined) =>
  db.rows.token.find(({ secret }) => secret === value);

export function authenticate(db: Database, value: string | undefined): FakeUser {
  const token = findToken(db, value);
  if (!token) throw signedOut(value ? "API key is invalid." : "A session token must be provided.");
  if (token.expiresAt <= db.now()) throw signedOut(`API key expired at "${db.timestamp(token.expiresAt)}".`);
  if (token.user.suspended) {
    throw say(401, 'User is not active (status = "suspended"). Contact an admin to reactivate your account.');
  }
  if (token.login_type === "password" || db.settings.useExtendsAPITokens) {
    token.expiresAt = db.now() + token.lifetimeMs;
  }
  return token.user;
}

export function mintToken(
  db: Database,
  actor: Actor,
  fields: Pick<FakeToken, "user" | "name" | "login_type" | "lifetimeMs">,
): FakeToken {
  const id = db.letters(10);
  const secret = db.secret(`${id}-${db.letters(22)}`);
  return db.insert(actor, "token", {
    ...db.stamp(actor),
    ...fields,
    id,
    secret,
    expiresAt: db.now() + fields.lifetimeMs,
  });
}

const tokenView = (db: Database, token: FakeToken) => ({
  id: token.id,
  user_id: token.user.id,
  token_name: token.name,
  login_type: token.login_type,
  scope: "all",
  created_at: token.created_at,
  updated_at: token.created_at,
  last_used: token.created_at,
  expires_at: db.timestamp(token.expiresAt),
  lifetime_seconds: Math.floor(token.lifetimeMs / 1000),
});

const readsUsers = ({ siteRoles, memberships }: FakeUser) =>
  siteRoles.length > 0 || Object.values(memberships).includes("organization-admin");

const holdsTokensOf = (caller: FakeUser, user: FakeUser) =>
  caller === user || caller.siteRoles.includes("owner");

/** The user that the path names. One that is unknown, or hidden from the caller, is a 400 and not a 404. */
function userOf({ db, user, params: [wanted = ""] }: Context): FakeUser {
  const caller = user();
  const found =
    wanted === "me" ? caller : db.rows.user.find(({ id, username }) => id === wanted || username === wanted);
  if (found && (found === caller || readsUsers(caller))) return found;
  throw say(400, '"user" must be an existing uuid or username.', { detail: `queried user="${wanted}"` });
}

/** Coder finds a token by its ID alone. The user in the path must exist, but need not be the token's. */
function tokenOf(context: Context): FakeToken {
  userOf(context);
  const token = context.db.rows.token.find(({ id }) => id === context.params[1]);
  if (!token || !holdsTokensOf(context.user(), token.user)) throw NOT_FOUND;
  return token;
}

export const userRoutes: Routes = {
  "GET /users/first": ({ db }) =>
    db.rows.user.length > 0
      ? say(200, "The initial user has already been created!")
      : say(404, "The initial user has not been created!"),

  "POST /users/first": (context) => {
    const { db, actor } = context;
    const body = readBody(context, { email: "string", username: "string", password: "string" });
    const { email = "", username = "", password = "" } = body;
    db.secret(password);
    validate(body, [
      ...required(body, "email", "username", "password"),
      ["email", "email", isEmail(email)],
      ["username", "username", username.length <= 32 && /^[a-z0-9]+(-[a-z0-9]+)*$/i.test(username)],
    ]);
    if (db.rows.user.length > 0) throw say(409, "The initial user has already been created.");
    if (!isStrong(password) || password.length > 64) {
      throw say(400, "Password is invalid", {
        validations: [{ field: "password", detail: "insecure password" }],
      });
    }
    const organization_id = db.defaultOrganization.id;
    const user = db.insert(actor, "user", {
      ...db.stamp(actor),
      email,
      username,
      password,
      siteRoles: ["owner"],
      memberships: { [organization_id]: "member" },
    });
    return json(201, { user_id: user.id, organization_id });
  },

  "GET /users/authmethods": ({ db }) =>
    json(200, {
      password: { enabled: db.settings.passwordLogin },
      github: { enabled: false, default_provider_configured: false },
      oidc: { enabled: false, signInText: "", iconUrl: "" },
    }),

  "POST /users/login": (context) => {
    const { db, actor } = context;
    const body = readBody(context, { email: "string", password: "string" });
    validate(body, [...required(body, "email", "password"), ["email", "email", isEmail(body.email)]]);
    db.secret(body.password);
    const user = db.rows.user.find(
      ({ email, password }) => sameName(email, body.email) && password === body.password,
    );
    if (!user) throw say(401, "Incorrect email or password.");
    if (!db.settings.passwordLogin) throw say(403, "Password authentication is disabled.");
    const session = mintToken(db, actor, { user, name: "", login_type: "password", lifetimeMs: SESSION_MS });
    return json(201, { session_token: session.secret });
  },

  "POST /users/logout": ({ db, actor, user }) => {
    user();
    db.remove(actor, "token", findToken(db, actor.token)!);
    return say(200, "Logged out!");
  },

  "GET /users/*": (context) => {
    const { id, username, email, created_at, siteRoles, memberships } = userOf(context);
    const roles = siteRoles.map((name) => ({ name, display_name: name }));
    const organization_ids = Object.keys(memberships);
    return json(200, { id, username, email, created_at, status: "active", roles, organization_ids });
  },

  "POST /users/*/keys/tokens": (context) => {
    const { db, actor } = context;
    const user = userOf(context);
    if (!holdsTokensOf(context.user(), user)) throw NOT_FOUND;
    const body = readBody(context, { token_name: "string", lifetime: "integer" });
    const lifetimeMs = body.lifetime ? body.lifetime / 1e6 : DEFAULT_TOKEN_MS;
    const { maxOwnerTokenLifetimeMs, maxTokenLifetimeMs } = db.settings;
    const capMs = user.siteRoles.includes("owner") ? maxOwnerTokenLifetimeMs : maxTokenLifetimeMs;
    if (lifetimeMs < 0 || lifetimeMs > capMs) {
      const rule = lifetimeMs < 0 ? "positive number greater than 0" : `less than ${capMs / HOUR_MS}h0m0s`;
      throw say(400, "Failed to validate create API key request.", { detail: `lifetime must be ${rule}` });
    }
    const name = body.token_name || db.letters(8);
    if (db.rows.token.some((known) => known.user === user && known.name === name)) {
      throw say(409, `A token with name "${name}" already exists.`, {
        validations: [{ field: "name", detail: "This value is already in use and should be unique." }],
      });
    }
    return json(201, { key: mintToken(db, actor, { user, name, login_type: "token", lifetimeMs }).secret });
  },

  "GET /users/*/keys/tokens": (context) => {
    const { db } = context;
    const user = userOf(context);
    // A caller who may see the user but not their tokens gets an empty list, with no error.
    const visible = holdsTokensOf(context.user(), user) ? db.rows.token : [];
    const named = visible.filter((token) => token.user === user && token.login_type === "token");
    return json(
      200,
      listOrNull(
        db,
        named.map((token) => ({ ...tokenView(db, token), username: user.username })),
      ),
    );
  },

  "GET /users/*/keys/*": (context) => json(200, tokenView(context.db, tokenOf(context))),

  "DELETE /users/*/keys/*": (context) => {
    context.db.remove(context.actor, "token", tokenOf(context));
    return NO_CONTENT;
  },
};
