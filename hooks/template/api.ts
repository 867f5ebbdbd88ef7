// Coder's routes for templates, their versions and who may use them.
import { Type } from "@sinclair/typebox";
import type { CoderClient } from "../../src/coder/client.ts";
import { answers, type Operation } from "../../src/coder/operation.ts";
import { Flag, NonEmpty, Nullable, OptionalText, Text, type Wire } from "../../src/coder/wire.ts";

const Days = Nullable(Type.Array(Text));

/** An update by an older Coder resets each of these that it leaves out. */
export const Restated = Type.Object({
  name: Text,
  display_name: Text,
  description: Text,
  icon: Text,
  default_ttl_ms: Type.Number(),
  activity_bump_ms: Type.Number(),
  allow_user_cancel_workspace_jobs: Flag,
  allow_user_autostart: Flag,
  allow_user_autostop: Flag,
  failure_ttl_ms: Type.Number(),
  time_til_dormant_ms: Type.Number(),
  time_til_dormant_autodelete_ms: Type.Number(),
  require_active_version: Flag,
});

const Template = Type.Object({
  ...Restated.properties,
  id: NonEmpty,
  organization_id: NonEmpty,
  active_version_id: NonEmpty,
  deprecation_message: Text,
  autostart_requirement: Type.Object({ days_of_week: Days }),
  autostop_requirement: Type.Object({ days_of_week: Days, weeks: Type.Number() }),
});
export type Template = Wire<typeof Template>;

const Version = Type.Object({
  id: NonEmpty,
  name: Text,
  template_id: Type.Optional(Nullable(Text)),
  archived: Flag,
  job: Type.Object({
    status: Text,
    created_at: Text,
    tags: Nullable(Type.Record(Text, Text)),
    error: OptionalText,
    error_code: OptionalText,
  }),
  matched_provisioners: Type.Optional(Nullable(Type.Object({ available: Type.Number() }))),
});
export type Version = Wire<typeof Version>;

const Access = Type.Object({
  users: Nullable(Type.Array(Type.Object({ id: NonEmpty }))),
  group: Nullable(Type.Array(Type.Object({ id: NonEmpty, name: Text, role: Text }))),
});
export type Access = Wire<typeof Access>;

const Done = Type.Object({ message: Text });
const listOf = <S extends Parameters<typeof Type.Array>[0]>(item: S) => Nullable(Type.Array(item));

export const routes = {
  list: answers("GET /organizations/{org}/templates", 200, listOf(Template)),
  create: answers("POST /organizations/{org}/templates", 201, Template),
  get: answers("GET /templates/{id}", 200, Template),
  update: answers("PATCH /templates/{id}", 200, Template),
  delete: answers("DELETE /templates/{id}", 200, Done),
  /** `hash` is the file's ID. Coder answers 200 if it has these bytes already. */
  upload: { ...answers("POST /files", 201, Type.Object({ hash: NonEmpty })), otherStatus: 200 },
  createVersion: answers("POST /organizations/{org}/templateversions", 201, Version),
  version: answers("GET /templateversions/{id}", 200, Version),
  versionByName: answers("GET /templates/{id}/versions/{name}", 200, Version),
  variables: answers(
    "GET /templateversions/{id}/variables",
    200,
    listOf(Type.Object({ name: Text, value: Text })),
  ),
  log: answers("GET /templateversions/{id}/logs", 200, listOf(Type.Object({ output: Text }))),
  unarchive: answers("POST /templateversions/{id}/unarchive", 200, Type.Unknown()),
  promote: answers("PATCH /templates/{id}/versions", 200, Done),
  access: answers("GET /templates/{id}/acl", 200, Access),
  updateAccess: answers("PATCH /templates/{id}/acl", 200, Done),
  groups: answers("GET /organizations/{org}/groups", 200, listOf(Type.Object({ id: NonEmpty, name: Text }))),
  features: answers(
    "GET /entitlements",
    200,
    Type.Object({ features: Type.Record(Text, Type.Object({ enabled: Flag })) }),
  ),
};

/** The same call, for which this one error is an answer too. It then gives undefined. */
export function unless<T>(
  operation: Operation<T>,
  status: number,
  message: string,
): Operation<T | undefined> {
  return { ...operation, expectedErrors: [{ status, message, value: undefined }] };
}

export function getVersion(coder: CoderClient, id: string): Promise<Version> {
  return coder.read({ ...routes.version, params: [id] });
}

export function findVersion(
  coder: CoderClient,
  template: Template,
  name: string,
): Promise<Version | undefined> {
  const read = { ...routes.versionByName, params: [template.id, name] };
  return coder.read(unless(read, 404, `No template version found by name "${name}".`));
}

export async function hasFeature(coder: CoderClient, feature: string): Promise<boolean> {
  return (await coder.read(routes.features)).features[feature]?.enabled === true;
}
