import type { Database } from "../database.ts";
import type { FakeOrganization } from "../things.ts";
import { type Context, FORBIDDEN, gate, isUUID, json, NOT_FOUND, readBody } from "./protocol.ts";
import { type Routes, sameName, say, validate } from "./protocol.ts";
import { may } from "./roles.ts";

const NIL_UUID = "00000000-0000-0000-0000-000000000000";

export function findOrganization(db: Database, nameOrID: string): FakeOrganization | undefined {
  if (nameOrID === "default" || nameOrID === NIL_UUID) return db.defaultOrganization;
  if (!isUUID(nameOrID))
    return db.rows.organization.find(({ name, deleted }) => !deleted && sameName(name, nameOrID));
  const found = db.rows.organization.find(({ id }) => sameName(id, nameOrID));
  return found?.deleted && !db.settings.findsDeletedOrganizations ? undefined : found;
}

/** Authenticates, then resolves the organization that the path starts with. */
export function organizationOf({ db, user, params: [nameOrID = ""] }: Context): FakeOrganization {
  const caller = user();
  const found = findOrganization(db, nameOrID);
  if (found && may(caller, "read", "organization", found.id)) return found;
  const second = db.settings.twoDocument404 ? say(404, `Organization "${nameOrID}" not found.`).text : "";
  throw { status: 404, text: NOT_FOUND.text + second };
}

function view(db: Database, { id, name, display_name, is_default, created_at }: FakeOrganization) {
  const newer = db.settings.newerFields ? { default_org_member_roles: [] } : {};
  return {
    id,
    name,
    display_name,
    description: "",
    icon: "",
    is_default,
    created_at,
    updated_at: created_at,
    ...newer,
  };
}

function readFields(context: Context, current?: FakeOrganization) {
  const body = readBody(context, { name: "string", display_name: "string" });
  const name: string = body.name || current?.name || "";
  const wellFormed = name.length <= 32 && /^[a-z0-9]+(-[a-z0-9]+)*$/i.test(name);
  validate(body, [
    ["name", "required", name],
    ["name", "organization_name", wellFormed],
  ]);
  if (name === "default") throw say(400, 'Organization name "default" is reserved.');
  const holder = findOrganization(context.db, name);
  if (holder && holder !== current) {
    throw say(409, `Organization already exists with ${current ? `the name "${name}"` : "that name"}.`);
  }
  return { name, display_name: body.display_name || current?.display_name || name };
}

function managed(context: Context, action: string): FakeOrganization {
  context.user();
  gate(context, "multiple_organizations");
  const organization = organizationOf(context);
  if (!may(context.user(), action, "organization", organization.id)) throw NOT_FOUND;
  return organization;
}

export const organizationRoutes: Routes = {
  "GET /organizations": ({ db, user }) => {
    const caller = user();
    const visible = db.rows.organization.filter(
      ({ id, deleted }) => !deleted && may(caller, "read", "organization", id),
    );
    return json(
      200,
      visible.map((organization) => view(db, organization)),
    );
  },

  "GET /organizations/*": (context) => json(200, view(context.db, organizationOf(context))),

  "POST /organizations": (context) => {
    const { db, actor } = context;
    const user = context.user();
    gate(context, "multiple_organizations");
    const fields = readFields(context);
    if (!may(user, "create", "organization")) throw FORBIDDEN;
    const organization = { ...db.stamp(actor), ...fields, is_default: false, deleted: false };
    return json(201, view(db, db.insert(actor, "organization", organization)));
  },

  "PATCH /organizations/*": (context) => {
    const { db, actor } = context;
    const organization = managed(context, "update");
    return json(
      200,
      view(db, db.update(actor, "organization", organization, readFields(context, organization))),
    );
  },

  "DELETE /organizations/*": (context) => {
    const { db, actor } = context;
    const organization = managed(context, "delete");
    if (organization.is_default) throw say(400, "Default organization cannot be deleted.");
    const holdsKeys = db.rows.key.some((key) => key.organization === organization.id);
    const holdsGroups = db.rows.group.some((group) => group.organization_id === organization.id);
    if (holdsKeys || holdsGroups) throw say(500, "Error deleting organization.");
    db.remove(actor, "organization", organization);
    return say(200, "Organization has been deleted.");
  },
};
