import type { Clock } from "../../src/coder/clock.ts";
import type { Settings } from "./settings.ts";
import type * as fake from "./things.ts";

export const PERSON: fake.Actor = { by: "person" };

const ALPHABET = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";

/** What outlives a wipe. */
export interface Surroundings {
  readonly clock: Clock;
  readonly random: () => number;
  readonly settings: Settings;
  readonly secrets: Set<string>;
  record(change: fake.Change): void;
}

/** One deployment's state. */
export class Database {
  readonly world: Surroundings;
  readonly settings: Settings;
  deploymentID: string;
  readonly features: Record<fake.Feature, boolean>;
  readonly defaultOrganization: fake.FakeOrganization;
  readonly primaryRegion: fake.FakeProxy;
  readonly daemons: fake.FakeDaemon[] = [];
  readonly jobs: fake.FakeJob[] = [];
  readonly rows: { [Kind in keyof fake.Things]: fake.Things[Kind][] } = {
    organization: [],
    user: [],
    token: [],
    license: [],
    group: [],
    key: [],
    proxy: [],
    provider: [],
    "gateway-key": [],
    "chat-model": [],
    "mcp-server": [],
    file: [],
    template: [],
    "template-version": [],
  };
  licenseSerial = 0;

  constructor(world: Surroundings, licensed: boolean) {
    this.world = world;
    this.settings = world.settings;
    this.features = {
      external_provisioner_daemons: licensed,
      aibridge: licensed,
      workspace_proxy: licensed,
      multiple_organizations: licensed,
      template_rbac: licensed,
      advanced_template_scheduling: licensed,
      access_control: licensed,
    };
    const origin = this.stamp(PERSON);
    this.deploymentID = this.uuid();
    this.defaultOrganization = {
      ...origin,
      name: "coder",
      display_name: "Coder",
      is_default: true,
      deleted: false,
    };
    this.rows.organization.push(this.defaultOrganization);
    this.primaryRegion = {
      ...origin,
      id: this.deploymentID,
      name: "primary",
      display_name: "Default",
      icon_url: "/emojis/1f3e1.png",
      path_app_url: "",
      wildcard_hostname: "",
      health: "ok",
      updated_at: origin.created_at,
      deleted: false,
      secret: "",
    };
  }

  now(): number {
    return this.world.clock.now();
  }

  timestamp(ms = this.now()): string {
    return new Date(ms).toISOString();
  }

  uuid(): string {
    const hex = (digits: number) =>
      Math.floor(this.world.random() * 16 ** digits)
        .toString(16)
        .padStart(digits, "0");
    return `${hex(8)}-${hex(4)}-4${hex(3)}-a${hex(3)}-${hex(6)}${hex(6)}`;
  }

  letters(length: number): string {
    let text = "";
    while (text.length < length) text += ALPHABET[Math.floor(this.world.random() * ALPHABET.length)];
    return text;
  }

  /** Notes a value that must never show up in a status, an error or a log. */
  secret(value: string): string {
    if (value !== "") this.world.secrets.add(value);
    return value;
  }

  /** The fields of a thing that `actor` makes now. */
  stamp(actor: fake.Actor): fake.Thing {
    return { id: this.uuid(), created_at: this.timestamp(), madeBy: actor.by, caller: actor.caller };
  }

  insert<Kind extends keyof fake.Things>(actor: fake.Actor, kind: Kind, thing: fake.Things[Kind]) {
    this.rows[kind].push(thing);
    this.#record(actor, "create", kind, thing);
    return thing;
  }

  update<Kind extends keyof fake.Things>(
    actor: fake.Actor,
    kind: Kind,
    thing: fake.Things[Kind],
    fields: Partial<fake.Things[Kind]>,
  ) {
    Object.assign(thing, fields, "updated_at" in thing ? { updated_at: this.timestamp() } : {});
    this.#record(actor, "update", kind, thing);
    return thing;
  }

  /** Things with a `deleted` flag keep their row, as they do in Coder. */
  remove<Kind extends keyof fake.Things>(actor: fake.Actor, kind: Kind, thing: fake.Things[Kind]): void {
    const at = this.rows[kind].indexOf(thing);
    if (at < 0 || ("deleted" in thing && thing.deleted)) return;
    if ("deleted" in thing) thing.deleted = true;
    else this.rows[kind].splice(at, 1);
    this.#record(actor, "delete", kind, thing);
  }

  #record(
    actor: fake.Actor,
    action: fake.Change["action"],
    kind: keyof fake.Things,
    thing: fake.Thing,
  ): void {
    this.world.record({ ...actor, at: this.now(), action, kind, id: thing.id, thing } as fake.Change);
  }
}
