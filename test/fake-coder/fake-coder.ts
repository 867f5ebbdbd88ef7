import type { Clock } from "../../src/coder/clock.ts";
import type { WireResponse } from "../../src/coder/transport.ts";
import { NO_ROUTE } from "./api/protocol.ts";
import { RateLimiter } from "./api/rate-limit.ts";
import { dispatch } from "./api/router.ts";
import { authenticate } from "./api/users.ts";
import { Database, PERSON, type Surroundings } from "./database.ts";
import {
  type Delivery,
  type Fault,
  type FaultChooser,
  FaultRules,
  html,
  type Matcher,
  play,
} from "./faults.ts";
import { listen, type ListenOptions } from "./listen.ts";
import { Person } from "./person.ts";
import { type LoggedRequest, parseRequest, type TaggedRequest } from "./request.ts";
import { defaultSettings, type Settings } from "./settings.ts";
import type { Change } from "./things.ts";

interface Start {
  /** False starts as a fresh install does: no user, and so no `token`. */
  firstUser?: boolean;
  licensed?: boolean;
}

export interface FakeCoderOptions extends Start {
  clock: Clock;
  /** The source of every ID and secret. Two fakes need different streams to get different IDs. */
  random: () => number;
  logRequests?: boolean;
  /** Where Coder is mounted, such as "/coder". */
  pathPrefix?: string;
  settings?: Partial<Settings>;
  onChange?: (change: Change) => void;
}

export class FakeCoder {
  readonly person = new Person(() => this.#db);
  readonly settings: Settings;
  readonly requests: LoggedRequest[] = [];
  /** Every create, update and delete since the start, in order. */
  readonly changes: Change[] = [];
  /** Every secret that was ever issued or received, for leak scans. */
  readonly secrets = new Set<string>();
  logRequests: boolean;
  onChange: ((change: Change) => void) | undefined;
  chooseFault: FaultChooser | undefined;
  /** An owner's token that outlasts any test. Empty without a first user. */
  token = "";

  readonly #world: Surroundings;
  readonly #pathPrefix: string;
  readonly #faults = new FaultRules();
  readonly #limiter = new RateLimiter();
  #db!: Database;

  constructor(options: FakeCoderOptions) {
    const { clock, random } = options;
    this.settings = { ...defaultSettings, ...options.settings };
    this.logRequests = options.logRequests ?? true;
    this.#pathPrefix = options.pathPrefix ?? "";
    const record = (change: Change) => {
      this.changes.push(change);
      this.onChange?.(change);
    };
    this.#world = { clock, random, record, settings: this.settings, secrets: this.secrets };
    this.#install(options);
    this.changes.length = 0;
    this.onChange = options.onChange;
  }

  get deploymentID() {
    return this.#db.deploymentID;
  }
  /** The default organization. */
  get organization() {
    return this.#db.defaultOrganization;
  }
  get organizations() {
    return this.#db.rows.organization.filter(({ deleted }) => !deleted);
  }
  get keys() {
    return [...this.#db.rows.key];
  }
  get proxies() {
    return this.#db.rows.proxy.filter(({ deleted }) => !deleted);
  }
  get providers() {
    return [...this.#db.rows.provider];
  }
  get gatewayKeys() {
    return [...this.#db.rows["gateway-key"]];
  }
  get chatModels() {
    return [...this.#db.rows["chat-model"]];
  }
  get mcpServers() {
    return [...this.#db.rows["mcp-server"]];
  }
  get templates() {
    return this.#db.rows.template.filter(({ deleted }) => !deleted);
  }
  get templateVersions() {
    return [...this.#db.rows["template-version"]];
  }
  get users() {
    return [...this.#db.rows.user];
  }
  get tokens() {
    return [...this.#db.rows.token];
  }
  get licenses() {
    return [...this.#db.rows.license];
  }
  get jobs() {
    return [...this.#db.jobs];
  }

  /** A new database at the same URL. With `keepTokens`, users and tokens carry over, so the old token still works. */
  wipe({ keepTokens = false, ...start }: Start & { keepTokens?: boolean } = {}): void {
    const old = this.#db;
    for (const kind of [
      "key",
      "proxy",
      "provider",
      "mcp-server",
      "template",
      "gateway-key",
      "chat-model",
    ] as const) {
      for (const thing of old.rows[kind].slice()) old.remove(PERSON, kind, thing);
    }
    const { token } = this;
    this.#install(keepTokens ? { ...start, firstUser: false } : start);
    if (!keepTokens) return;
    Object.assign(this.#db.rows, { user: old.rows.user, token: old.rows.token });
    this.token = token;
  }

  /** Takes the rows of another fake's database, as JSON holds them. */
  load({ token, deploymentID, rows }): void {
    const [organization, ...others] = rows.organization;
    Object.assign(this.#db.rows, rows, {
      organization: [Object.assign(this.#db.defaultOrganization, organization), ...others],
      token: rows.token.map((each) => ({ ...each, user: rows.user.find(({ id }) => id === each.user.id) })),
      "mcp-server": rows["mcp-server"].map((each) => ({
        ...each,
        userIDs: new Set(each.userIDs),
        groupIDs: new Set(each.groupIDs),
      })),
    });
    this.#db.deploymentID = deploymentID;
    this.token = token;
  }

  /** Changes only the deployment ID, as a server that claims another's would. */
  setDeploymentID(id: string): void {
    this.#db.deploymentID = id;
    Object.assign(this.#db.primaryRegion, { id });
  }

  /** Strikes matching requests until removed, or only `times` of them, after letting `skip` pass. */
  inject(matcher: Matcher, fault: Fault, count: { times?: number; skip?: number } = {}) {
    return this.#faults.add(matcher, fault, count);
  }

  /** Ends every fault, the chooser's too. */
  heal(): void {
    this.#faults.clear();
    this.chooseFault = undefined;
  }

  /** Answers at once. Faults need time or a connection, so they apply only through a transport or a listener. */
  handle(wire: TaggedRequest): WireResponse {
    const request = this.#arrive(wire);
    const response = this.#serve(request);
    request.status = response.status;
    return response;
  }

  /** The way in for transports. Under a fault, `respond` is called late or never. */
  receive(wire: TaggedRequest, clock: Clock, respond: (delivery: Delivery) => void): void {
    const request = this.#arrive(wire);
    const deliver = (delivery: Delivery) => {
      if (typeof delivery !== "string") request.status = delivery.status;
      respond(delivery);
    };
    const fault = this.#faults.take(request) ?? this.chooseFault?.(request);
    if (!fault) return deliver(this.#serve(request));
    request.fault = fault.type;
    play(fault, { request, clock, deliver, commit: () => this.#serve(request) });
  }

  /** Serves on 127.0.0.1. Each call adds another URL for the same backend. */
  listen(options: ListenOptions = {}) {
    return listen((request, clock, respond) => this.receive(request, clock, respond), options);
  }

  #install({ firstUser = true, licensed = true }: Start): void {
    this.#db = new Database(this.#world, licensed);
    this.token = firstUser ? this.person.issueToken() : "";
  }

  #arrive(wire: TaggedRequest): LoggedRequest {
    const request = parseRequest(wire, this.#pathPrefix, this.#db.now());
    if (this.logRequests) this.requests.push(request);
    for (const name of [
      "coder-session-token",
      "coder-provisioner-daemon-key",
      "coder-external-proxy-token",
    ]) {
      this.#db.secret(request.headers[name] ?? "");
    }
    return request;
  }

  #serve(request: LoggedRequest): WireResponse {
    const db = this.#db;
    const { method, path, token, caller } = request;
    if (!request.inAPI) {
      if (path === `${this.#pathPrefix}/healthz`) return { status: 200, text: "OK" };
      return path.startsWith(`${this.#pathPrefix}/api/`) ? NO_ROUTE : html(200);
    }
    const actor = { by: "client", token, caller } as const;
    const user = () => authenticate(db, token);
    return this.#limiter.refusal(db, request) ?? dispatch(method, path, { db, actor, request, user });
  }
}
