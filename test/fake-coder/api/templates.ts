import type { Database } from "../database.ts";
import type { Feature } from "../things.ts";
import { organizationOf } from "./organizations.ts";
import {
  type Context,
  type Fields,
  gate,
  json,
  readBody,
  type Routes,
  sameName,
  say,
  UNAUTHORIZED,
  validate,
} from "./protocol.ts";
import { may } from "./roles.ts";
import { type FakeTemplate, nameInUse, templateOf, templateToChange } from "./template-tables.ts";

const WEEK = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
const SCHEDULING = "advanced_template_scheduling";

/** Each setting's type, its first value, and the feature without which Coder silently ignores it. */
const SETTINGS: Record<string, [Fields[string], unknown, Feature?]> = {
  display_name: ["string", ""],
  description: ["string", ""],
  icon: ["string", ""],
  default_ttl_ms: ["integer", 0],
  activity_bump_ms: ["integer", 3_600_000],
  allow_user_cancel_workspace_jobs: ["boolean", false],
  allow_user_autostart: ["boolean", true, SCHEDULING],
  allow_user_autostop: ["boolean", true, SCHEDULING],
  autostart_requirement: ["object", { days_of_week: WEEK }, SCHEDULING],
  autostop_requirement: ["object", { days_of_week: [], weeks: 1 }, SCHEDULING],
  failure_ttl_ms: ["integer", 0, SCHEDULING],
  time_til_dormant_ms: ["integer", 0, SCHEDULING],
  time_til_dormant_autodelete_ms: ["integer", 0, SCHEDULING],
  require_active_version: ["boolean", false, "access_control"],
  deprecation_message: ["string", "", "access_control"],
};
const column = (index: number) =>
  Object.fromEntries(Object.entries(SETTINGS).map(([name, row]) => [name, row[index]]));
/** Before May 2026, an update reset the numbers and switches that it left out. */
const WHEN_OMITTED = { integer: 0, boolean: false };

const view = ({ id, organization_id, name, active_version_id, settings }: FakeTemplate) => ({
  id,
  organization_id,
  name,
  active_version_id,
  ...settings,
});

const inOrganization = (db: Database, id: string) =>
  db.rows.template.filter(({ organization_id, deleted }) => organization_id === id && !deleted);

function checkName(db: Database, organizationID: string, name: string, own?: FakeTemplate): void {
  validate({ name }, [
    ["name", "template_name", /^[a-z0-9]+(-[a-z0-9]+)*$/i.test(name) && name.length <= 32],
  ]);
  if (inOrganization(db, organizationID).some((each) => each !== own && sameName(each.name, name)))
    throw nameInUse(`Template with name "${name}" already exists.`);
}

function create(context: Context) {
  const { db, actor } = context;
  const { id: organization_id } = organizationOf(context);
  const {
    name = "",
    template_version_id: id,
    display_name = "",
    ...body
  } = readBody(context, {
    name: "string",
    template_version_id: "string",
    display_name: "string",
    disable_everyone_group_access: "boolean",
  });
  checkName(db, organization_id, name);
  const version = db.rows["template-version"].find((each) => each.id === id);
  if (!version)
    throw say(404, `Template version "${id}" does not exist.`, {
      validations: [{ field: "template_version_id", detail: "There is no such version." }],
    });
  if (version.template_id) throw say(400, `Template version ${id} is already part of a template`);
  if (!may(context.user(), "create", "template", organization_id))
    throw say(500, "Internal error inserting template.");
  const stamp = db.stamp(actor);
  version.template_id = stamp.id;
  const template = db.insert(actor, "template", {
    ...stamp,
    organization_id,
    name,
    active_version_id: id,
    settings: { ...column(1), display_name },
    groups: body.disable_everyone_group_access ? {} : { [organization_id]: "use" },
    users: {},
    workspaces: 0,
    deleted: false,
  });
  return json(201, view(template));
}

function update(context: Context) {
  const { db, actor } = context;
  const template = templateToChange(context, "update", UNAUTHORIZED);
  const { name = template.name, ...body } = readBody(context, { name: "string", ...column(0) } as Fields);
  checkName(db, template.organization_id, name, template);
  const settings = { ...template.settings };
  for (const [field, [type, , feature]] of Object.entries(SETTINGS)) {
    if (actor.by === "person") settings[field] = body[field] ?? settings[field];
    else if (!feature || db.features[feature])
      settings[field] = body[field] ?? WHEN_OMITTED[type] ?? settings[field];
  }
  // Coder keeps days as bits, and so lists them in the week's order.
  for (const field of ["autostart_requirement", "autostop_requirement"]) {
    const days_of_week = WEEK.filter((day) => settings[field].days_of_week.includes(day));
    settings[field] = { ...settings[field], days_of_week };
  }
  return json(200, view(db.update(actor, "template", template, { name, settings })));
}

function groupsOf(db: Database, organizationID: string) {
  const made = db.rows.group.filter(({ organization_id }) => organization_id === organizationID);
  return [{ id: organizationID, name: "Everyone" }, ...made.map(({ id, name }) => ({ id, name }))];
}

const withRoles = (roles, changes = {}) =>
  Object.fromEntries(Object.entries<string>({ ...roles, ...changes }).filter(([, role]) => role));

export const templateRoutes: Routes = {
  "POST /organizations/*/templates": create,
  "PATCH /templates/*": update,
  "GET /templates/*": (context) => json(200, view(templateOf(context))),

  "GET /organizations/*/templates": (context) => {
    const { id } = organizationOf(context);
    const deprecated = new URLSearchParams(context.request.query).get("q") === "deprecated:true";
    const visible = may(context.user(), "read", "template", id) ? inOrganization(context.db, id) : [];
    return json(
      200,
      visible.filter(({ settings }) => Boolean(settings.deprecation_message) === deprecated).map(view),
    );
  },

  "DELETE /templates/*": (context) => {
    const template = templateToChange(context, "delete", say(500, "Internal error deleting template."));
    if (template.workspaces > 0)
      throw say(400, "All workspaces must be deleted before a template can be removed.");
    context.db.remove(context.actor, "template", template);
    return say(200, "Template has been deleted!");
  },

  "GET /organizations/*/groups": (context) => {
    gate(context, "template_rbac");
    return json(200, groupsOf(context.db, organizationOf(context).id));
  },

  "GET /templates/*/acl": (context) => {
    gate(context, "template_rbac");
    const { organization_id, groups, users } = templateOf(context);
    const listed = groupsOf(context.db, organization_id).filter(({ id }) => groups[id]);
    return json(200, {
      users: Object.entries(users).map(([id, role]) => ({ id, role })),
      group: listed.map((group) => ({ ...group, role: groups[group.id] })),
    });
  },

  "PATCH /templates/*/acl": (context) => {
    gate(context, "template_rbac");
    const template = templateToChange(context, "update", UNAUTHORIZED);
    const body = readBody(context, { user_perms: "stringMap", group_perms: "stringMap" });
    context.db.update(context.actor, "template", template, {
      users: withRoles(template.users, body.user_perms),
      groups: withRoles(template.groups, body.group_perms),
    });
    return say(200, "Successfully updated template ACL list.");
  },
};
