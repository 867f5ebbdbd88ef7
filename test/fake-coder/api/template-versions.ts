import { hash } from "node:crypto";
import type { Database } from "../database.ts";
import { effectiveTags } from "./jobs.ts";
import { organizationOf } from "./organizations.ts";
import { type Context, json, NOT_FOUND, readBody, required, type Routes, say, validate } from "./protocol.ts";
import { may } from "./roles.ts";
import { type FakeTemplateVersion, nameInUse, templateOf, templateToChange } from "./template-tables.ts";
import { failureOf, hasUnknownTags, unpack, variablesOf } from "./terraform.ts";

const NIL_UUID = "00000000-0000-0000-0000-000000000000";
const PENDING_LIMIT_MS = 30 * 60_000;
const REAPED = "Coder: Build has been detected as pending for 30 minutes and will be terminated.";
const REDACTED = { value: "*redacted*", default_value: "*redacted*" };

/** Coder's built-in provisioners take what has no tags. */
function hasProvisioner(db: Database, { tags, organization_id }: FakeTemplateVersion): boolean {
  const wanted = Object.entries(tags).filter(([name]) => name !== "scope" && name !== "owner");
  const takesIt = ({ key }) =>
    key.organization === organization_id && wanted.every(([name, value]) => key.tags[name] === value);
  return wanted.length === 0 || db.daemons.some(takesIt);
}

/** An import moves on when it is looked at, so it needs no timer. */
function jobOf(db: Database, version: FakeTemplateVersion) {
  const { tags, failure, created_at } = version;
  const job = { tags, created_at };
  if (version.startedAt === undefined) {
    if (db.now() - Date.parse(created_at) >= PENDING_LIMIT_MS)
      return { ...job, status: "failed", error: REAPED };
    if (!hasProvisioner(db, version)) return { ...job, status: "pending" };
    version.startedAt = db.now();
  }
  if (db.now() < version.startedAt + db.settings.importMs) return { ...job, status: "running" };
  if (!failure) return { ...job, status: "succeeded" };
  return { ...job, status: "failed", error: failure.error, error_code: failure.error_code };
}

function view(db: Database, version: FakeTemplateVersion) {
  const { id, organization_id, template_id = NIL_UUID, name, message, archived, created_at } = version;
  const job = jobOf(db, version);
  const matched = job.status === "pending" && { matched_provisioners: { count: 0, available: 0 } };
  return { id, organization_id, template_id, name, message, archived, created_at, job, ...matched };
}

function versionOf({ db, user, params: [id] }: Context): FakeTemplateVersion {
  const caller = user();
  const found = db.rows["template-version"].find((each) => each.id === id);
  if (!found || !may(caller, "read", "template", found.organization_id)) throw NOT_FOUND;
  return found;
}

const named = (db: Database, templateID: string, name: string | undefined) =>
  db.rows["template-version"].find((each) => each.template_id === templateID && each.name === name);

function upload({ db, actor, user, request }: Context) {
  const userID = user().id;
  const type = request.headers["content-type"];
  if (type !== "application/x-tar") throw say(400, `Unsupported content type header "${type}".`);
  const archive = Buffer.from(request.bytes ?? []);
  const digest = hash("sha256", archive);
  const known = db.rows.file.find((each) => each.digest === digest && each.userID === userID);
  if (known) return json(200, { hash: known.id });
  const file = db.insert(actor, "file", { ...db.stamp(actor), digest, userID, files: unpack(archive) });
  return json(201, { hash: file.id });
}

function create(context: Context) {
  const { db, actor } = context;
  const organization = organizationOf(context);
  const body = readBody(context, {
    name: "string",
    message: "string",
    template_id: "string",
    file_id: "string",
    storage_method: "string",
    provisioner: "string",
    tags: "stringMap",
    user_variable_values: "objects",
  });
  const isWellNamed = /^[a-z0-9]+([_.-][a-z0-9]+)*$/i.test(body.name) && body.name?.length <= 64;
  validate(body, [
    ...required(body, "storage_method", "provisioner"),
    ["name", "template_version_name", isWellNamed],
  ]);
  const template = db.rows.template.find(({ id }) => id === body.template_id);
  if (body.template_id && !template) throw say(404, "Template does not exist.");
  // A person has no archive, and pushes an empty source.
  const files = db.rows.file.find(({ id }) => id === body.file_id)?.files ?? (actor.by === "person" && {});
  if (!files) throw say(404, "File not found.");
  if (hasUnknownTags(files)) throw say(400, "Unable to parse workspace tags");
  if (!may(context.user(), "create", "template", organization.id))
    throw say(500, "Internal error creating template version.");
  if (template && named(db, template.id, body.name))
    throw nameInUse(`A template version with name "${body.name}" already exists for this template.`);

  const active = db.rows["template-version"].find(({ id }) => id === template?.active_version_id);
  const variables = variablesOf(files, [...(body.user_variable_values ?? []), ...(active?.variables ?? [])]);
  for (const { sensitive, value, default_value } of variables)
    if (sensitive && value !== default_value) db.secret(value);
  const version = db.insert(actor, "template-version", {
    ...db.stamp(actor),
    organization_id: organization.id,
    template_id: template?.id,
    name: body.name,
    message: body.message ?? "",
    archived: false,
    files,
    tags: effectiveTags(body.tags ?? {}),
    variables,
    startedAt: actor.by === "person" ? -Infinity : undefined,
    failure: failureOf(files, variables),
  });
  // Coder answers before any provisioner has taken the job.
  const job = { tags: version.tags, created_at: version.created_at, status: "pending" };
  const count = Number(hasProvisioner(db, version));
  return json(201, { ...view(db, version), job, matched_provisioners: { count, available: count } });
}

function promote(context: Context) {
  const { db, actor } = context;
  const refusal = say(500, "Internal error updating active template version.");
  const template = templateToChange(context, "update", refusal);
  const { id } = readBody(context, { id: "string" });
  const version = db.rows["template-version"].find((each) => each.id === id);
  if (!version) throw say(404, "Template version not found.");
  if (version.template_id !== template.id)
    throw say(400, "The provided template version doesn't belong to the specified template.");
  if (jobOf(db, version).status !== "succeeded")
    throw say(403, "Only versions that have been built successfully can be promoted.");
  if (version.archived) throw say(400, "The provided template version is archived.");
  db.update(actor, "template", template, { active_version_id: id });
  return say(200, "Updated the active template version!");
}

const setArchived = (archived: boolean) => (context: Context) => {
  const { db, actor } = context;
  const version = versionOf(context);
  if (!may(context.user(), "update", "template", version.organization_id)) throw NOT_FOUND;
  const verb = archived ? "archived" : "unarchived";
  if (version.archived === archived) throw say(400, `Template version already ${verb}`);
  if (db.rows.template.some(({ active_version_id }) => active_version_id === version.id))
    throw say(500, "Internal error fetching template version.");
  db.update(actor, "template-version", version, { archived });
  return json(200, `template version "${version.id}" ${verb}`);
};

export const templateVersionRoutes: Routes = {
  "POST /files": upload,
  "POST /organizations/*/templateversions": create,
  "PATCH /templates/*/versions": promote,
  "POST /templateversions/*/archive": setArchived(true),
  "POST /templateversions/*/unarchive": setArchived(false),
  "GET /templateversions/*": (context) => json(200, view(context.db, versionOf(context))),

  "GET /templates/*/versions/*": (context) => {
    const version = named(context.db, templateOf(context).id, context.params[1]);
    if (!version) throw say(404, `No template version found by name "${context.params[1]}".`);
    return json(200, view(context.db, version));
  },

  "GET /templateversions/*/variables": (context) =>
    json(
      200,
      versionOf(context).variables.map((each) => ({ ...each, ...(each.sensitive && REDACTED) })),
    ),

  "GET /templateversions/*/logs": (context) =>
    json(
      200,
      (versionOf(context).failure?.log ?? []).map((output) => ({ log_level: "error", output })),
    ),
};
