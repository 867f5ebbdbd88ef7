// Coder's routes for workspace proxies.
import { Type } from "@sinclair/typebox";
import type { CoderClient } from "../../src/coder/client.ts";
import { answers, type Operation, unquoted } from "../../src/coder/operation.ts";
import { NonEmpty, Text, type Wire } from "../../src/coder/wire.ts";

export const WorkspaceProxy = Type.Object({
  id: NonEmpty,
  name: Text,
  display_name: Text,
  icon_url: Text,
  path_app_url: Text,
  status: Type.Optional(Type.Object({ status: Text })),
});
export type WorkspaceProxy = Wire<typeof WorkspaceProxy>;

export interface NewProxy {
  readonly name: string;
  readonly display_name?: string;
  readonly icon?: string;
}

/** Coder wants all three fields non-empty in every update. A new token ends the old one at once. */
export interface ProxyUpdate extends Required<NewProxy> {
  readonly regenerate_token?: boolean;
}

const PROXY = "/workspaceproxies/{proxy}";
const WithNewToken = Type.Object({ proxy: WorkspaceProxy, proxy_token: NonEmpty });

/** With no query, this route checks the token and then refuses the request, so it changes nothing. */
const testToken: Operation<boolean> = {
  ...answers("GET /workspaceproxies/me/crypto-keys", 0, Type.Never()),
  expectedErrors: [
    { status: 400, message: "Missing feature query parameter.", value: true },
    { status: 401, message: "Invalid external proxy token", value: false },
  ],
};

export const routes = {
  list: answers("GET /workspaceproxies", 200, Type.Object({ regions: Type.Array(WorkspaceProxy) })),
  get: answers(`GET ${PROXY}`, 200, WorkspaceProxy),
  create: answers("POST /workspaceproxies", 201, WithNewToken),
  update: answers(`PATCH ${PROXY}`, 200, Type.Object({ proxy: WorkspaceProxy, proxy_token: Text })),
  regenerateToken: unquoted(answers(`PATCH ${PROXY}`, 200, WithNewToken)),
  delete: unquoted(
    answers(`DELETE ${PROXY}`, 200, Type.Object({ message: Type.Literal("Proxy has been deleted!") })),
  ),
  testToken,
};

/** The first is Coder's built-in region, "primary". */
export async function listProxies(coder: CoderClient): Promise<readonly WorkspaceProxy[]> {
  return (await coder.read(routes.list)).regions;
}

export function getProxy(coder: CoderClient, nameOrID: string): Promise<WorkspaceProxy> {
  return coder.read({ ...routes.get, params: [nameOrID] });
}

export function createProxy(coder: CoderClient, proxy: NewProxy) {
  return coder.write({ ...routes.create, body: proxy });
}

/** In the answer, `proxy_token` is empty unless a new one was asked for. */
export function updateProxy(coder: CoderClient, id: string, update: ProxyUpdate) {
  const route = update.regenerate_token ? routes.regenerateToken : routes.update;
  return coder.write({ ...route, params: [id], body: { ...update, id } });
}

export async function deleteProxy(coder: CoderClient, id: string): Promise<void> {
  await coder.write({ ...routes.delete, params: [id] });
}

export function proxyTokenWorks(coder: CoderClient, token: string): Promise<boolean> {
  const credential = { header: "Coder-External-Proxy-Token", secret: token };
  // The part before the colon is the proxy's ID, so Coder could echo the rest alone.
  return coder.read({ ...routes.testToken, credential, secrets: [token.slice(token.indexOf(":") + 1)] });
}
