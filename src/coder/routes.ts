// Each route that we call, with the status and the shape of its success.
import { type TSchema, Type } from "@sinclair/typebox";
import { noBody, type Operation, shape } from "./operation.ts";
import * as wire from "./types.ts";

type Route = Operation<unknown>["route"];

function answers<S extends TSchema>(route: Route, status: number, schema: S) {
  return { route, status, shape: shape(schema) };
}

const noContent = (route: Route) => ({ route, status: 204, shape: noBody });
const anonymous = <R>(route: R) => ({ ...route, credential: "none" as const });
/** For a route to secrets that Coder already holds. We may no longer know them, and then could not redact an echo. */
const unquoted = <R>(route: R) => ({ ...route, quotes: false as const });

/** For a question that Coder answers only through the message of an error. */
const verdictOnly = (route: Route) => ({ route, status: 0, shape: shape(Type.Never()) });

const Said = Type.Object({ message: Type.String() });
const Secret = Type.Object({ key: wire.NonEmpty });
const KEYS = "/organizations/{org}/provisionerkeys";
const MCP = "/organizations/{org}/mcp-servers";
const KEY_INVALID = "provisioner daemon key invalid";

export const buildInfo = anonymous(answers("GET /buildinfo", 200, wire.BuildInfo));
export const entitlements = anonymous(answers("GET /entitlements", 200, wire.Entitlements));
export const authCheck = answers("POST /authcheck", 200, Type.Record(Type.String(), Type.Boolean()));
export const listLicenses = unquoted(answers("GET /licenses", 200, wire.Nullable(Type.Array(wire.License))));
export const addLicense = answers("POST /licenses", 201, wire.License);
export const organization = answers("GET /organizations/{org}", 200, wire.Organization);
export const organizations = answers("GET /organizations", 200, Type.Array(wire.Organization));

export const listKeys = answers(`GET ${KEYS}`, 200, Type.Array(wire.Key));
export const listKeyDaemons = answers(
  `GET ${KEYS}/daemons`,
  200,
  Type.Array(Type.Object({ key: wire.Key, daemons: wire.Nullable(Type.Array(wire.Daemon)) })),
);
export const createKey = answers(`POST ${KEYS}`, 201, Secret);
export const deleteKey = unquoted(noContent(`DELETE ${KEYS}/{name}`));
export const lookupKey: Operation<wire.Key | undefined> = {
  // Coder needs a last segment and ignores it.
  ...answers("GET /provisionerkeys/self", 200, wire.Key),
  verdicts: [400, 401].map((status) => ({ status, message: KEY_INVALID, value: undefined })),
};
export const listJobs = answers(
  "GET /organizations/{org}/provisionerjobs",
  200,
  wire.Nullable(Type.Array(wire.Job)),
);

export const firstUser: Operation<{ readonly message: string } | undefined> = {
  ...anonymous(
    answers("GET /users/first", 200, Type.Object({ message: Type.String({ pattern: "initial user" }) })),
  ),
  verdicts: [{ status: 404, message: "The initial user has not been created!", value: undefined }],
};
export const authMethods = anonymous(
  answers("GET /users/authmethods", 200, Type.Object({ password: Type.Object({ enabled: Type.Boolean() }) })),
);
export const createFirstUser = anonymous(answers("POST /users/first", 201, wire.FirstUser));
export const login = anonymous(
  answers("POST /users/login", 201, Type.Object({ session_token: wire.NonEmpty })),
);
export const logout = answers("POST /users/logout", 200, Said);
export const me = answers("GET /users/me", 200, wire.User);
export const createToken = answers("POST /users/me/keys/tokens", 201, Secret);
export const listTokens = unquoted(
  answers("GET /users/{user}/keys/tokens", 200, wire.Nullable(Type.Array(wire.Token))),
);
export const getToken = answers("GET /users/me/keys/{id}", 200, wire.Token);
export const deleteToken = unquoted(noContent("DELETE /users/{user}/keys/{id}"));

export const listProxies = answers(
  "GET /workspaceproxies",
  200,
  Type.Object({ regions: Type.Array(wire.WorkspaceProxy) }),
);
export const getProxy = answers("GET /workspaceproxies/{proxy}", 200, wire.WorkspaceProxy);
const ProxyWithNewToken = Type.Object({ proxy: wire.WorkspaceProxy, proxy_token: wire.NonEmpty });
export const createProxy = answers("POST /workspaceproxies", 201, ProxyWithNewToken);
export const updateProxy = answers("PATCH /workspaceproxies/{proxy}", 200, wire.ProxyWithToken);
export const regenerateProxyToken = unquoted(answers(updateProxy.route, 200, ProxyWithNewToken));
export const deleteProxy = unquoted(
  answers(
    "DELETE /workspaceproxies/{proxy}",
    200,
    Type.Object({ message: Type.Literal("Proxy has been deleted!") }),
  ),
);
export const testProxyToken: Operation<boolean> = {
  // With no query this route authenticates and then refuses, so it has no side effect.
  ...verdictOnly("GET /workspaceproxies/me/crypto-keys"),
  verdicts: [
    { status: 400, message: "Missing feature query parameter.", value: true },
    { status: 401, message: "Invalid external proxy token", value: false },
  ],
};

export const listProviders = unquoted(answers("GET /ai/providers", 200, Type.Array(wire.Provider)));
export const getProvider = unquoted(answers("GET /ai/providers/{provider}", 200, wire.Provider));
export const createProvider = answers("POST /ai/providers", 201, wire.Provider);
export const updateProvider = unquoted(answers("PATCH /ai/providers/{provider}", 200, wire.Provider));
export const deleteProvider = unquoted(noContent("DELETE /ai/providers/{provider}"));

export const listMCPServers = unquoted(answers(`GET ${MCP}`, 200, Type.Array(wire.MCPServer)));
export const getMCPServer = unquoted(answers(`GET ${MCP}/{id}`, 200, wire.MCPServer));
export const createMCPServer = answers(`POST ${MCP}`, 201, wire.MCPServer);
export const updateMCPServer = unquoted(answers(`PATCH ${MCP}/{id}`, 200, wire.MCPServer));
export const deleteMCPServer = unquoted(noContent(`DELETE ${MCP}/{id}`));
export const getMCPAccess = unquoted(answers(`GET ${MCP}/{id}/acl`, 200, wire.MCPAccess));
export const listMCPAccessCandidates = unquoted(
  answers(`GET ${MCP}/{id}/acl/available`, 200, wire.MCPAccess),
);
export const updateMCPAccess = unquoted(noContent(`PATCH ${MCP}/{id}/acl`));
