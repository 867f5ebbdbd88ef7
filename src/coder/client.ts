import type { Connection } from "./operation.ts";
import * as request from "./requests.ts";
import * as routes from "./routes.ts";
import type * as wire from "./types.ts";

/** Coder has no paging for jobs. So many still fit in one answer; a longer queue is cut, oldest first. */
export const MAX_JOBS = 5000;

// One answer is shared by every provisioner of its organization, so it is translated once.
const withDaemons = new WeakMap<object, readonly wire.KeyDaemons[]>();

/** Typed calls to one Coder. Each rejects with a CoderError. Get one from `CoderCall.connect`. */
export class CoderClient {
  readonly url: string;
  readonly #coder: Connection;

  constructor(connection: Connection) {
    this.url = connection.url;
    this.#coder = connection;
  }

  /** The same client, with none of Coder's text in its errors. */
  withoutQuotes(): CoderClient {
    return new CoderClient(this.#coder.withoutQuotes());
  }

  buildInfo(): Promise<wire.BuildInfo> {
    return this.#coder.read(routes.buildInfo);
  }

  entitlements(): Promise<wire.Entitlements> {
    return this.#coder.read(routes.entitlements);
  }

  /** What the token's roles allow. Licences play no part in the answer. */
  can<Label extends string>(
    checks: Record<Label, request.PermissionCheck>,
  ): Promise<Readonly<Record<Label, boolean>>> {
    const asked = Object.entries<request.PermissionCheck>(checks).map(([label, check]) => {
      const { action, resourceType, organizationID, anyOrganization } = check;
      const object = {
        resource_type: resourceType,
        organization_id: organizationID,
        any_org: anyOrganization,
      };
      return [label, { action, object }] as const;
    });
    const shape = (json: unknown): json is Record<Label, boolean> =>
      routes.authCheck.shape(json) && asked.every(([label]) => Object.hasOwn(json, label));
    return this.#coder.read({ ...routes.authCheck, shape, body: { checks: Object.fromEntries(asked) } });
  }

  async listLicenses(): Promise<readonly wire.License[]> {
    return (await this.#coder.read(routes.listLicenses)) ?? [];
  }

  addLicense(license: string): Promise<wire.License> {
    return this.#coder.write({ ...routes.addLicense, body: { license }, secrets: [license] });
  }

  /** By ID this can also find a deleted organization, which looks no different. */
  organization(nameOrID: string): Promise<wire.Organization> {
    return this.#coder.read({ ...routes.organization, params: [nameOrID] });
  }

  organizations(): Promise<readonly wire.Organization[]> {
    return this.#coder.read(routes.organizations);
  }

  /** Coder silently drops the keys that the token may not read, so a missing key proves nothing by itself. */
  listKeys(orgID: string): Promise<readonly wire.Key[]> {
    return this.#coder.read({ ...routes.listKeys, params: [orgID] });
  }

  /** Includes the reserved keys, and daemons that stopped up to 3 minutes ago. */
  async listKeyDaemons(orgID: string): Promise<readonly wire.KeyDaemons[]> {
    const entries = await this.#coder.read({ ...routes.listKeyDaemons, params: [orgID] });
    const known =
      withDaemons.get(entries) ?? entries.map(({ key, daemons }) => ({ key, daemons: daemons ?? [] }));
    withDaemons.set(entries, known);
    return known;
  }

  /** Returns the secret, which Coder shows only this once. `lookupKey` gives its ID. */
  async createKey(orgID: string, key: { name: string; tags?: wire.Key["tags"] }): Promise<string> {
    const body = { name: key.name, tags: key.tags };
    return (await this.#coder.write({ ...routes.createKey, params: [orgID], body })).key;
  }

  deleteKey(orgID: string, name: string): Promise<void> {
    return this.#coder.write({ ...routes.deleteKey, params: [orgID, name] });
  }

  /** The key that a secret belongs to, or undefined if Coder says there is none. Needs no token or licence. */
  lookupKey(secret: string): Promise<wire.Key | undefined> {
    const credential = { header: "Coder-Provisioner-Daemon-Key", secret };
    return this.#coder.read({ ...routes.lookupKey, credential });
  }

  async listJobs(orgID: string, status: wire.JobStatus): Promise<readonly wire.Job[]> {
    const query = `status=${encodeURIComponent(status)}&limit=${MAX_JOBS}`;
    return (await this.#coder.read({ ...routes.listJobs, params: [orgID], query })) ?? [];
  }

  async hasFirstUser(): Promise<boolean> {
    return (await this.#coder.read(routes.firstUser)) !== undefined;
  }

  async allowsPasswords(): Promise<boolean> {
    return (await this.#coder.read(routes.authMethods)).password.enabled;
  }

  createFirstUser(user: request.NewFirstUser): Promise<wire.FirstUser> {
    return this.#coder.write({ ...routes.createFirstUser, body: user, secrets: [user.password] });
  }

  /** Returns a session token. */
  async login({ email, password }: request.Login): Promise<string> {
    const body = { email, password };
    return (await this.#coder.write({ ...routes.login, body, secrets: [password] })).session_token;
  }

  /** Revokes this client's own token. */
  async logout(): Promise<void> {
    await this.#coder.write(routes.logout);
  }

  me(): Promise<wire.User> {
    return this.#coder.read(routes.me);
  }

  /** Returns a new token for this client's user. */
  async createToken({ name, lifetimeMs }: { name: string; lifetimeMs: number }): Promise<string> {
    const body = { token_name: name, lifetime: Math.round(lifetimeMs) * 1_000_000 };
    return (await this.#coder.write({ ...routes.createToken, body })).key;
  }

  /** The user's named tokens, without login sessions. */
  async listTokens(user = "me"): Promise<readonly wire.Token[]> {
    return (await this.#coder.read({ ...routes.listTokens, params: [user] })) ?? [];
  }

  getToken(keyID: string): Promise<wire.Token> {
    return this.#coder.read({ ...routes.getToken, params: [keyID] });
  }

  deleteToken(keyID: string, user = "me"): Promise<void> {
    return this.#coder.write({ ...routes.deleteToken, params: [user, keyID] });
  }

  /** The first is Coder's built-in region, "primary". */
  async listProxies(): Promise<readonly wire.WorkspaceProxy[]> {
    return (await this.#coder.read(routes.listProxies)).regions;
  }

  getProxy(nameOrID: string): Promise<wire.WorkspaceProxy> {
    return this.#coder.read({ ...routes.getProxy, params: [nameOrID] });
  }

  createProxy(proxy: request.NewProxy): Promise<wire.ProxyWithToken> {
    return this.#coder.write({ ...routes.createProxy, body: proxy });
  }

  updateProxy(id: string, update: request.ProxyUpdate): Promise<wire.ProxyWithToken> {
    const route = update.regenerate_token ? routes.regenerateProxyToken : routes.updateProxy;
    return this.#coder.write({ ...route, params: [id], body: { ...update, id } });
  }

  async deleteProxy(id: string): Promise<void> {
    await this.#coder.write({ ...routes.deleteProxy, params: [id] });
  }

  proxyTokenWorks(token: string): Promise<boolean> {
    const credential = { header: "Coder-External-Proxy-Token", secret: token };
    // The part before the colon is the proxy's ID, so the rest can be echoed alone.
    const secrets = [token.slice(token.indexOf(":") + 1)];
    return this.#coder.read({ ...routes.testProxyToken, credential, secrets });
  }

  listProviders(): Promise<readonly wire.Provider[]> {
    return this.#coder.read(routes.listProviders);
  }

  getProvider(nameOrID: string): Promise<wire.Provider> {
    return this.#coder.read({ ...routes.getProvider, params: [nameOrID] });
  }

  createProvider(body: request.NewProvider): Promise<wire.Provider> {
    return this.#coder.write({ ...routes.createProvider, body, secrets: request.providerSecrets(body) });
  }

  updateProvider(id: string, body: request.ProviderUpdate): Promise<wire.Provider> {
    return this.#coder.write({ ...routes.updateProvider, params: [id], body });
  }

  deleteProvider(id: string): Promise<void> {
    return this.#coder.write({ ...routes.deleteProvider, params: [id] });
  }

  /** Filtered by the token's rights, as keys are. */
  listMCPServers(orgID: string): Promise<readonly wire.MCPServer[]> {
    return this.#coder.read({ ...routes.listMCPServers, params: [orgID] });
  }

  getMCPServer(orgID: string, id: string): Promise<wire.MCPServer> {
    return this.#coder.read({ ...routes.getMCPServer, params: [orgID, id] });
  }

  createMCPServer(orgID: string, body: request.NewMCPServer): Promise<wire.MCPServer> {
    const secrets = request.mcpSecrets(body);
    return this.#coder.write({ ...routes.createMCPServer, params: [orgID], body, secrets });
  }

  updateMCPServer(orgID: string, id: string, body: request.MCPServerUpdate): Promise<wire.MCPServer> {
    return this.#coder.write({ ...routes.updateMCPServer, params: [orgID, id], body });
  }

  deleteMCPServer(orgID: string, id: string): Promise<void> {
    return this.#coder.write({ ...routes.deleteMCPServer, params: [orgID, id] });
  }

  getMCPAccess(orgID: string, id: string): Promise<wire.MCPAccess> {
    return this.#coder.read({ ...routes.getMCPAccess, params: [orgID, id] });
  }

  /** Every user and group that could be given access. `search` narrows them by a part of the name. */
  listMCPAccessCandidates(orgID: string, id: string, search?: string): Promise<wire.MCPAccess> {
    const query = search ? new URLSearchParams({ q: search }).toString() : undefined;
    return this.#coder.read({ ...routes.listMCPAccessCandidates, params: [orgID, id], query });
  }

  updateMCPAccess(orgID: string, id: string, body: request.MCPAccessUpdate): Promise<void> {
    return this.#coder.write({ ...routes.updateMCPAccess, params: [orgID, id], body });
  }
}
