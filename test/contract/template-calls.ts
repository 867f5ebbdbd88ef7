// The calls of a CoderTemplate. The sources use only Terraform's built-in provider, so an import downloads nothing.
import { Type } from "@sinclair/typebox";
import { findVersion, getVersion, hasFeature, Restated, routes } from "../../hooks/template/api.ts";
import { archiveOf } from "../../hooks/template/source.ts";
import { answers } from "../../src/coder/operation.ts";
import { waitFor } from "../cluster/support/wait.ts";
import { pick, succeeds, UNKNOWN_ID } from "./values.ts";

const SOURCE = `variable "size" {
  default = "small"
}
variable "password" {
  sensitive = true
}
resource "terraform_data" "machine" {
  input = var.size
}
`;
const BROKEN_SOURCE = `resource "terraform_data" "machine" {
  input = undeclared.thing.id
}
`;
const PASSWORD = [{ name: "password", value: "placeholder" }];

// The product never archives a version, but people do.
const archive = answers("POST /templateversions/{id}/archive", 200, Type.Unknown());

const read = (coder, route, ...params) => coder.read({ ...route, params });
const write = (coder, route, id, body?) => coder.write({ ...route, params: [id], body });
const settingsOf = (template) =>
  pick(
    template,
    ...Object.keys(Restated.properties),
    "deprecation_message",
    "autostart_requirement",
    "autostop_requirement",
  );
const namesOf = (templates) => templates.map(({ name }) => name);

async function upload(coder, source: string, contentType = "application/x-tar") {
  const bytes = await archiveOf(new Map([["main.tf", Buffer.from(source)]]));
  return (await coder.write({ ...routes.upload, upload: { contentType, bytes } })).hash;
}

/** Belongs to the template once there is one. Its ID is kept under its name. */
async function newVersion({ owner, state }, name: string, fields = {}) {
  const source = { storage_method: "file", provisioner: "terraform", file_id: state.file };
  const body = { name, template_id: state.template?.id, ...source, ...fields };
  const version = await write(owner, routes.createVersion, state.org, body);
  state.versions = { ...state.versions, [name]: version.id };
  return { ...pick(version, "name", "archived"), ...pick(version.job, "status", "tags") };
}

async function endOfImport({ client, state }, name: string) {
  const hasEnded = async () => {
    // A client repeats what it has read, so each look takes a new one.
    const { job } = await getVersion(client(state.owner), state.versions[name]);
    return !["pending", "running"].includes(job.status) && pick(job, "status", "error_code");
  };
  return waitFor(`the import of ${name}`, hasEnded, { timeoutMs: 120_000, everyMs: 250 });
}

async function variablesOf({ owner, state }, name: string) {
  const variables = await read(owner, routes.variables, state.versions[name]);
  return Object.fromEntries(variables.map((each) => [each.name, each.value]));
}

const newTemplate = (coder, { org }, name: string, template_version_id: string) =>
  write(coder, routes.create, org, {
    name,
    display_name: "Dev",
    template_version_id,
    disable_everyone_group_access: true,
  });

const update = async (coder, { template }, changes) =>
  settingsOf(
    await write(coder, routes.update, template.id, {
      ...pick(template, ...Object.keys(Restated.properties)),
      ...changes,
    }),
  );

const promote = (coder, { template }, id: string) => write(coder, routes.promote, template.id, { id });

const firstVersionCalls = {
  "the templates, before there is one": ({ owner, state }) => read(owner, routes.list, state.org),
  "the templates of an unknown organization": ({ owner }) => read(owner, routes.list, UNKNOWN_ID),
  "an upload": async ({ owner, state }) => void (state.file = await upload(owner, SOURCE)),
  "the same upload again": async ({ owner, state }) => (await upload(owner, SOURCE)) === state.file,
  "an upload of another type": ({ owner }) => upload(owner, SOURCE, "text/plain"),
  "a version of an unknown file": (context) => newVersion(context, "lost", { file_id: UNKNOWN_ID }),
  "a version of an unknown template": (context) => newVersion(context, "stray", { template_id: UNKNOWN_ID }),
  "a version with a space in its name": (context) => newVersion(context, "the first"),
  "a first version": (context) =>
    newVersion(context, "first", { user_variable_values: [...PASSWORD, { name: "size", value: "large" }] }),
  "a version that lacks a variable": (context) => newVersion(context, "lacking"),
  "an import that succeeds": (context) => endOfImport(context, "first"),
  "an import that lacks a variable": (context) => endOfImport(context, "lacking"),
  "the template of a version that has none": async ({ owner, state }) =>
    (await getVersion(owner, state.versions.first)).template_id,
  "a version's variables": (context) => variablesOf(context, "first"),
  "an unknown version": ({ owner }) => getVersion(owner, UNKNOWN_ID),
};

const settingCalls = {
  "a template of an unknown version": ({ owner, state }) => newTemplate(owner, state, "dev", UNKNOWN_ID),
  "a template with a space in its name": ({ owner, state }) =>
    newTemplate(owner, state, "the dev", state.versions.first),
  "a template": async ({ owner, state }) =>
    settingsOf((state.template = await newTemplate(owner, state, "dev", state.versions.first))),
  "a template whose name is in use": ({ owner, state }) =>
    newTemplate(owner, state, "DEV", state.versions.lacking),
  "the templates": async ({ owner, state }) => namesOf(await read(owner, routes.list, state.org)),
  "reading a template": async ({ owner, state }) =>
    settingsOf(await read(owner, routes.get, state.template.id)),
  "an unknown template": ({ owner }) => read(owner, routes.get, UNKNOWN_ID),
  "updating a template": ({ owner, state }) =>
    update(owner, state, {
      description: "For work",
      icon: "/icon.png",
      default_ttl_ms: 7_200_000,
      allow_user_cancel_workspace_jobs: true,
    }),
  "updating settings that need a licence": ({ owner, state }) =>
    update(owner, state, {
      description: "For play",
      allow_user_autostop: false,
      failure_ttl_ms: 3_600_000,
      deprecation_message: "Old",
    }),
  "renaming a template to a name with a space": ({ owner, state }) =>
    update(owner, state, { name: "the dev" }),
  "the deprecated templates": ({ owner, state }) =>
    owner.read({ ...routes.list, params: [state.org], query: "q=deprecated:true" }),
  "whether templates have access lists": ({ owner }) => hasFeature(owner, "template_rbac"),
  "a template's access": ({ owner, state }) => read(owner, routes.access, state.template.id),
  "changing a template's access": ({ owner, state }) =>
    write(owner, routes.updateAccess, state.template.id, { group_perms: { [state.org]: "use" } }),
  "the groups": ({ owner, state }) => read(owner, routes.groups, state.org),
};

const laterVersionCalls = {
  "a version whose name is in use": (context) => newVersion(context, "first"),
  "a second version": (context) => newVersion(context, "second"),
  "a version with a mistake": async (context) =>
    newVersion(context, "broken", { file_id: await upload(context.owner, BROKEN_SOURCE) }),
  "a version that no provisioner takes": (context) =>
    newVersion(context, "waiting", { tags: { zone: "nowhere" } }),
  "an import that inherits its variables": (context) => endOfImport(context, "second"),
  "the inherited variables": (context) => variablesOf(context, "second"),
  "an import that fails": (context) => endOfImport(context, "broken"),
  "the errors in a failed import's log": async ({ owner, state }) =>
    (await read(owner, routes.log, state.versions.broken))
      .map(({ output }) => output)
      .filter((line) => line.startsWith("Error: ")),
  "a waiting version, by name": async ({ owner, state }) => {
    const { job, matched_provisioners } = (await findVersion(owner, state.template, "waiting"))!;
    return [job.status, matched_provisioners?.available];
  },
  "an unknown version, by name": ({ owner, state }) => findVersion(owner, state.template, "unknown"),
  "promoting an unknown version": ({ owner, state }) => promote(owner, state, UNKNOWN_ID),
  ...Object.fromEntries(
    ["lacking", "broken", "waiting"].map((name) => [
      `promoting the ${name} version`,
      ({ owner, state }) => promote(owner, state, state.versions[name]),
    ]),
  ),
  "archiving a version": ({ owner, state }) => succeeds(write(owner, archive, state.versions.second)),
  "an archived version, by name": async ({ owner, state }) =>
    (await findVersion(owner, state.template, "second"))?.archived,
  "promoting an archived version": ({ owner, state }) => promote(owner, state, state.versions.second),
  "unarchiving a version": async ({ owner, state }) =>
    (await write(owner, routes.unarchive, state.versions.second)).replace(state.versions.second, "ID"),
  "unarchiving it again": ({ owner, state }) => write(owner, routes.unarchive, state.versions.second),
  "promoting a version": ({ owner, state }) => promote(owner, state, state.versions.second),
  "the active version": async ({ owner, state }) =>
    (await read(owner, routes.get, state.template.id)).active_version_id === state.versions.second,
};

const callsOfLesserRoles = {
  "the templates": async (coder, { org }) => namesOf(await read(coder, routes.list, org)),
  "reading a template": (coder, { template }) => succeeds(read(coder, routes.get, template.id)),
  "updating a template": (coder, state) => update(coder, state, { description: "Mine" }),
  "promoting a version": (coder, state) => promote(coder, state, state.versions.first),
  "deleting a template": (coder, { template }) => write(coder, routes.delete, template.id),
};

/** The calls of each role have left its token in the state. */
const roleCalls = Object.fromEntries(
  ["member", "auditor"].flatMap((role) =>
    Object.entries<any>(callsOfLesserRoles).map(([name, call]) => [
      `as ${role}: ${name}`,
      ({ client, state }) => call(client(state[role]), state),
    ]),
  ),
);

const deletionCalls = {
  "deleting a template": ({ owner, state }) => write(owner, routes.delete, state.template.id),
  "a deleted template": ({ owner, state }) => succeeds(read(owner, routes.get, state.template.id)),
  "the templates, after the deletion": ({ owner, state }) => read(owner, routes.list, state.org),
};

export const templateCalls = {
  ...firstVersionCalls,
  ...settingCalls,
  ...laterVersionCalls,
  ...roleCalls,
  ...deletionCalls,
};
