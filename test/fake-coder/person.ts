import { effectiveTags } from "./api/jobs.ts";
import { findOrganization } from "./api/organizations.ts";
import type { Body } from "./api/protocol.ts";
import { dispatch } from "./api/router.ts";
import { findToken, mintToken } from "./api/users.ts";
import { type Database, PERSON } from "./database.ts";
import { HOUR_MS } from "./settings.ts";
import type * as fake from "./things.ts";

const CENTURY_MS = 876_600 * HOUR_MS;
const SITE_ROLES = ["owner", "template-admin", "auditor", "user-admin"];

/** An owner who is no user of the deployment, and so does not count as its first. */
const SUPERUSER: fake.FakeUser = {
  id: "person",
  created_at: "",
  madeBy: "person",
  username: "person",
  email: "",
  siteRoles: ["owner"],
  memberships: {},
};

export interface TokenOptions {
  /** "outsider" belongs to no organization. */
  role?: fake.SiteRole | fake.OrganizationRole | "outsider";
  organization?: string;
  lifetimeMs?: number;
}

type Identified = { id: string };

/**
 * What people and other programs do to a Coder. Coder's rules hold, and a refusal throws; licences,
 * faults and the request log do not apply. An `organization` is a name or an ID, by default "default".
 */
export class Person {
  readonly #database: () => Database;

  constructor(database: () => Database) {
    this.#database = database;
  }

  get #db(): Database {
    return this.#database();
  }

  /** Any route under /api/v2. Returns the answer's JSON. */
  call(method: string, path: string, body?: unknown): any {
    const request = { origin: "", query: "", headers: {}, body: JSON.stringify(body) };
    const { status, text } = dispatch(method, path, {
      db: this.#db,
      actor: PERSON,
      request,
      user: () => SUPERUSER,
    });
    if (status >= 300) throw new Error(`The fake Coder refused ${method} ${path}: ${status} ${text}`);
    return text ? JSON.parse(text) : undefined;
  }

  #create<Kind extends keyof fake.Things>(kind: Kind, path: string, body: Body): fake.Things[Kind] {
    this.call("POST", path, body);
    return this.#db.rows[kind].at(-1)!;
  }

  #find<Kind extends keyof fake.Things>(kind: Kind, { id }: Identified): fake.Things[Kind] {
    return present(
      this.#db.rows[kind].find((thing) => thing.id === id),
      `${kind} ${id}`,
    );
  }

  #organizationID(nameOrID = "default"): string {
    return present(findOrganization(this.#db, nameOrID), `organization ${nameOrID}`).id;
  }

  createOrganization(name: string): fake.FakeOrganization {
    return this.#create("organization", "/organizations", { name });
  }

  renameOrganization(organization: string, name: string): void {
    this.call("PATCH", `/organizations/${organization}`, { name });
  }

  /** Deletes its keys and groups first, as Coder demands. */
  deleteOrganization(organization: string): void {
    const id = this.#organizationID(organization);
    for (const key of this.#db.rows.key.filter((known) => known.organization === id)) this.deleteKey(key);
    for (const group of this.#db.rows.group.filter((known) => known.organization_id === id))
      this.deleteGroup(group);
    this.call("DELETE", `/organizations/${id}`);
  }

  createGroup(name: string, organization?: string): fake.FakeGroup {
    const organization_id = this.#organizationID(organization);
    return this.#db.insert(PERSON, "group", { ...this.#db.stamp(PERSON), name, organization_id });
  }

  renameGroup(group: Identified, name: string): void {
    this.#db.update(PERSON, "group", this.#find("group", group), { name });
  }

  deleteGroup(group: Identified): void {
    this.#db.remove(PERSON, "group", this.#find("group", group));
  }

  createKey(name: string, { organization = "default", tags = {} as fake.Tags } = {}): fake.FakeKey {
    return this.#create("key", `/organizations/${organization}/provisionerkeys`, { name, tags });
  }

  deleteKey(key: Identified): void {
    this.#db.remove(PERSON, "key", this.#find("key", key));
  }

  createProxy(name: string, fields: Body = {}): fake.FakeProxy {
    return this.#create("proxy", "/workspaceproxies", { name, ...fields });
  }

  /** Takes the fields of a PATCH, such as `regenerate_token`, and fills in the rest. */
  editProxy(proxy: Identified, fields: Body): void {
    const { id, name, display_name, icon_url } = this.#find("proxy", proxy);
    const current = { id, name, display_name: display_name || name, icon: icon_url || "/icon.png" };
    this.call("PATCH", `/workspaceproxies/${id}`, { ...current, ...fields });
  }

  deleteProxy({ id }: Identified): void {
    this.call("DELETE", `/workspaceproxies/${id}`);
  }

  /** What a running proxy does. False if Coder would turn it away. */
  registerProxy(
    token: string,
    fields: Partial<Pick<fake.FakeProxy, "path_app_url" | "wildcard_hostname" | "health">> = {},
  ): boolean {
    const proxy = this.#db.rows.proxy.find(({ secret, deleted }) => secret === token && !deleted);
    if (!proxy || !this.#db.features.workspace_proxy) return false;
    Object.assign(proxy, { path_app_url: `https://${proxy.name}.test`, health: "ok" }, fields);
    return true;
  }

  createProvider(name: string, fields: Body = {}): fake.FakeProvider {
    const defaults = { type: "openai", base_url: "https://llm.test/v1", enabled: true };
    return this.#create("provider", "/ai/providers", { ...defaults, name, ...fields });
  }

  editProvider({ id }: Identified, fields: Body): void {
    this.call("PATCH", `/ai/providers/${id}`, fields);
  }

  deleteProvider({ id }: Identified): void {
    this.call("DELETE", `/ai/providers/${id}`);
  }

  createMCPServer(slug: string, { organization = "default", ...fields }: Body = {}): fake.FakeMCPServer {
    const reach = { url: "https://mcp.test/mcp", transport: "streamable_http", auth_type: "none" };
    const body = {
      ...reach,
      slug,
      display_name: slug,
      availability: "default_off",
      enabled: true,
      ...fields,
    };
    return this.#create("mcp-server", `/organizations/${organization}/mcp-servers`, body);
  }

  editMCPServer(server: Identified, fields: Body): void {
    this.call("PATCH", this.#mcpPath(server), fields);
  }

  editMCPAccess(server: Identified, roles: { user_roles?: Body; group_roles?: Body }): void {
    this.call("PATCH", `${this.#mcpPath(server)}/acl`, roles);
  }

  deleteMCPServer(server: Identified): void {
    this.call("DELETE", this.#mcpPath(server));
  }

  #mcpPath(server: Identified): string {
    return `/organizations/${this.#find("mcp-server", server).organization_id}/mcp-servers/${server.id}`;
  }

  createUser({ role = "member", organization }: TokenOptions = {}): fake.FakeUser {
    const db = this.#db;
    const site = SITE_ROLES.includes(role);
    const username = `${role}-${db.rows.user.length + 1}`;
    const memberships =
      site || role === "outsider"
        ? {}
        : { [this.#organizationID(organization)]: role as fake.OrganizationRole };
    const siteRoles = site ? [role as fake.SiteRole] : [];
    return db.insert(PERSON, "user", {
      ...db.stamp(PERSON),
      username,
      email: `${username}@coder.test`,
      siteRoles,
      memberships,
    });
  }

  /** A token for a new user with this role, by default an owner's that outlasts any test. */
  issueToken({ role = "owner", organization, lifetimeMs = CENTURY_MS }: TokenOptions = {}): string {
    const user = this.createUser({ role, organization });
    return mintToken(this.#db, PERSON, { user, name: "issued", login_type: "token", lifetimeMs }).secret;
  }

  /** Its `user` can be edited, to change roles or to suspend. */
  token(value: string): fake.FakeToken {
    return present(findToken(this.#db, value), "token with this value");
  }

  revokeToken(value: string): void {
    this.#db.remove(PERSON, "token", this.token(value));
  }

  expireToken(value: string): void {
    this.#db.update(PERSON, "token", this.token(value), { expiresAt: this.#db.now() });
  }

  setFeatures(features: Partial<Record<fake.Feature, boolean>>): void {
    Object.assign(this.#db.features, features);
  }

  queueJob({ organization = "default", tags = {} as fake.Tags } = {}): fake.FakeJob {
    const place = { organization_id: this.#organizationID(organization), tags: effectiveTags(tags) };
    const job: fake.FakeJob = { ...this.#db.stamp(PERSON), ...place, status: "pending" };
    this.#db.jobs.push(job);
    return job;
  }

  startJob(job: fake.FakeJob, daemon?: Identified): void {
    Object.assign(job, { status: "running", started_at: this.#db.timestamp(), worker_id: daemon?.id });
  }

  finishJob(job: fake.FakeJob, status: fake.FakeJob["status"] = "succeeded"): void {
    Object.assign(job, { status, completed_at: this.#db.timestamp() });
  }

  /**
   * What a provisioner pod does. Undefined if Coder would turn it away. The daemon counts as seen until
   * `stop()`; with `manualHeartbeats`, only when it connects and at each `heartbeat()`.
   */
  connectDaemon(
    secret: string,
    { name = "daemon", manualHeartbeats = false } = {},
  ): fake.FakeDaemon | undefined {
    const db = this.#db;
    const key = db.rows.key.find((known) => known.secret === secret);
    if (!key || !db.features.external_provisioner_daemons) return undefined;
    const daemon: fake.FakeDaemon = {
      ...db.stamp(PERSON),
      name,
      key,
      lastSeenAt: manualHeartbeats ? db.now() : undefined,
      heartbeat: () => void (daemon.lastSeenAt = manualHeartbeats ? db.now() : undefined),
      stop: () => void (daemon.lastSeenAt ??= db.now()),
    };
    db.daemons.push(daemon);
    return daemon;
  }
}

function present<T>(thing: T | undefined, what: string): T {
  if (thing === undefined) throw new Error(`The fake Coder has no ${what}`);
  return thing;
}
