// A real, unlicensed Coder that runs outside the cluster, with a PostgreSQL of its own.
import { answers } from "../kubernetes.ts";
import { Daemon, type Env, freePort } from "../sandbox.ts";
import type { Machine } from "./machine.ts";
import { startPostgres } from "./postgres.ts";
import { CODER_BIN } from "./programs.ts";
import { unprivileged, unprivilegedFolder } from "./user.ts";

export const OWNER = { email: "admin@coder.test", username: "admin", password: "a-Long-passw0rd-for-tests" };

/** Any route under /api/v2. Resolves to the answer's JSON, and rejects on a refusal. */
export type CoderAPI = (method: string, path: string, body?: unknown) => Promise<any>;

export function coderAPI(url: string, token = ""): CoderAPI {
  return async (method, path, body) => {
    const init = { method, headers: { "Coder-Session-Token": token }, body: JSON.stringify(body) };
    const response = await fetch(`${url}/api/v2${path}`, { ...init, redirect: "error" });
    const text = await response.text();
    if (!response.ok) throw new Error(`Coder refused ${method} ${path}: ${response.status} ${text}`);
    return text ? JSON.parse(text) : undefined;
  };
}

/** Resolves to a session token. */
export async function signIn(url: string, { email, password }: { email: string; password: string }) {
  return (await coderAPI(url)("POST", "/users/login", { email, password })).session_token as string;
}

/** Starts it without users. It stops with the machine. */
export async function startRealCoder(machine: Machine, settings: Env = {}) {
  const { sandbox } = machine;
  const [postgres, port] = await Promise.all([startPostgres(machine), freePort()]);
  const name = machine.newName("coder");
  const home = unprivilegedFolder(sandbox.path(name));
  const url = `http://127.0.0.1:${port}`;
  const env = {
    HOME: home,
    TMPDIR: home,
    CODER_PG_CONNECTION_URL: postgres.url,
    CODER_HTTP_ADDRESS: `127.0.0.1:${port}`,
    CODER_ACCESS_URL: url,
    ...settings,
    ...machine.coderEnv,
  };
  const daemon = new Daemon(
    sandbox,
    name,
    unprivileged([CODER_BIN, "server"]),
    () => answers(`${url}/healthz`),
    env,
  );
  await daemon.start();
  sandbox.onClose(() => daemon.kill());
  return { url, daemon };
}

/** Creates the first user. Resolves to a token of that owner's. */
export async function createOwner(url: string): Promise<string> {
  await coderAPI(url)("POST", "/users/first", OWNER);
  const api = coderAPI(url, await signIn(url, OWNER));
  return (await api("POST", "/users/me/keys/tokens", { token_name: "tests" })).key;
}

/** Creates a user in the default organization, with a role of the site or of that organization. Resolves to their token. */
export async function createUser(url: string, ownerToken: string, role: string): Promise<string> {
  const api = coderAPI(url, ownerToken);
  const { id: organization } = await api("GET", "/organizations/default");
  const login = { email: `${role}@coder.test`, password: OWNER.password };
  const fields = { ...login, username: role, organization_ids: [organization], user_status: "active" };
  const { id } = await api("POST", "/users", fields);
  const place = role.startsWith("organization-") ? `/organizations/${organization}/members` : "/users";
  if (role !== "member") await api("PUT", `${place}/${id}/roles`, { roles: [role] });
  return (await api("POST", `/users/${id}/keys/tokens`, { token_name: "issued" })).key;
}
