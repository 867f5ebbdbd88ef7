import type { Database } from "../database.ts";
import { MINUTE_MS } from "../settings.ts";
import type { FakeDaemon, FakeKey } from "../things.ts";
import { effectiveTags } from "./jobs.ts";
import { organizationOf } from "./organizations.ts";
import { type Context, gate, json, NO_CONTENT, NOT_FOUND, readBody } from "./protocol.ts";
import { type Routes, say, UNAUTHORIZED } from "./protocol.ts";
import { may } from "./roles.ts";

const RESERVED = ["built-in", "user-auth", "psk"];
const SECRET_LENGTH = 43;
const DAEMON_LINGERS_MS = 3 * MINUTE_MS;

const view = ({ id, created_at, organization, name, tags }: FakeKey) => ({
  id,
  created_at,
  organization,
  name,
  tags,
});

const reservedView = (name: string, organization: string, created_at: string) => ({
  id: `00000000-0000-0000-0000-00000000000${RESERVED.indexOf(name) + 1}`,
  created_at,
  organization,
  name,
  tags: {},
});

const daemonView = (db: Database, { id, name, key, created_at, lastSeenAt }: FakeDaemon) => ({
  id,
  organization_id: key.organization,
  key_id: key.id,
  created_at,
  last_seen_at: db.timestamp(lastSeenAt),
  name,
  version: "v2.37.2+fake",
  api_version: "1.16",
  provisioners: ["terraform"],
  tags: effectiveTags(key.tags),
  key_name: null,
  status: null,
  current_job: null,
  previous_job: null,
});

/** The checks that every key route starts with, and what the caller then sees. */
function open(context: Context) {
  const organization = organizationOf(context);
  gate(context, "external_provisioner_daemons");
  const user = context.user();
  const can = (action: string) => may(user, action, "provisioner_daemon", organization.id);
  const keys = can("read") ? context.db.rows.key.filter((key) => key.organization === organization.id) : [];
  return { organization, can, keys };
}

function nameProblem(name: string): string | undefined {
  if (name === "") return "Name is required";
  if (Buffer.byteLength(name) > 64) return "Name must be at most 64 characters";
  return RESERVED.includes(name.toLowerCase()) ? `Name cannot be reserved name '${name}'` : undefined;
}

export const keyRoutes: Routes = {
  "GET /organizations/*/provisionerkeys": (context) => json(200, open(context).keys.map(view)),

  "GET /organizations/*/provisionerkeys/daemons": (context) => {
    const { db } = context;
    const { organization, can, keys } = open(context);
    const seen = db.daemons.filter(({ lastSeenAt = db.now() }) => db.now() - lastSeenAt <= DAEMON_LINGERS_MS);
    const entries = keys.map((key) => ({
      key: view(key),
      daemons: seen.filter((daemon) => daemon.key === key).map((daemon) => daemonView(db, daemon)),
    }));
    const reserved = (name: string, at: string) => ({
      key: reservedView(name, organization.id, at),
      daemons: [],
    });
    return organization.is_default && can("read")
      ? json(200, [...RESERVED.map((name) => reserved(name, organization.created_at)), ...entries])
      : json(200, [...entries, reserved("user-auth", "0001-01-01T00:00:00Z")]);
  },

  "POST /organizations/*/provisionerkeys": (context) => {
    const { db, actor } = context;
    const { organization, can, keys } = open(context);
    const { name = "", tags = {} } = readBody(context, { name: "string", tags: "stringMap" });
    const problem = nameProblem(name);
    if (problem) throw say(400, problem, { validations: [{ field: "name", detail: problem }] });
    if (!can("create")) throw UNAUTHORIZED;
    if (keys.some((key) => key.name === name.toLowerCase())) {
      throw say(409, `Provisioner key with name '${name}' already exists in organization`);
    }
    const secret = db.secret(db.letters(SECRET_LENGTH));
    db.insert(actor, "key", {
      ...db.stamp(actor),
      organization: organization.id,
      name: name.toLowerCase(),
      tags,
      secret,
    });
    return json(201, { key: secret });
  },

  "DELETE /organizations/*/provisionerkeys/*": (context) => {
    const { organization, can, keys } = open(context);
    const name = context.params[1]!.toLowerCase();
    if (RESERVED.includes(name) && organization.is_default && can("read")) {
      throw say(400, `Cannot delete reserved '${name}' provisioner key`);
    }
    const key = keys.find((known) => known.name === name);
    if (!key) throw NOT_FOUND;
    if (!can("delete")) throw UNAUTHORIZED;
    context.db.remove(context.actor, "key", key);
    return NO_CONTENT;
  },

  "GET /provisionerkeys/*": ({ db, request: { headers } }) => {
    const secret = headers["coder-provisioner-daemon-key"];
    if (!secret) throw say(401, "provisioner daemon key required");
    if (headers["coder-provisioner-daemon-psk"]) {
      throw say(400, "provisioner daemon key and psk provided, but only one is allowed");
    }
    if (secret.length !== SECRET_LENGTH) {
      throw say(400, "provisioner daemon key invalid", { detail: "must be 43 characters" });
    }
    const key = db.rows.key.find((known) => known.secret === secret);
    return key ? json(200, view(key)) : say(401, "provisioner daemon key invalid");
  },
};
