// The access list: exactly the spec's groups, and no single users.
import type { CoderClient } from "../../src/coder/client.ts";
import { type Result, stalled } from "../../src/kube/conditions.ts";
import { type Access, hasFeature, routes, type Template } from "./api.ts";
import type { Spec } from "./schema.ts";
import type { Part } from "./templates.ts";

type Wanted = Spec["access"];

/** Roles by group name. */
function rolesOf({ groups = [], adminGroups = [] }: NonNullable<Wanted>): Map<string, string> {
  return new Map([
    ...groups.map((name) => [name, "use"] as const),
    ...adminGroups.map((name) => [name, "admin"] as const),
  ]);
}

/** Such a template is created closed, so that it is never open to more people than the spec says. */
export function excludesEveryone(access: Wanted): boolean {
  return access !== undefined && !rolesOf(access).has("Everyone");
}

/** Without a licence, Coder can create a template closed but never open it, so this is asked before the create. */
export async function checkLicence(coder: CoderClient, access: Wanted): Promise<Result | undefined> {
  if (!access || (await hasFeature(coder, "template_rbac"))) return undefined;
  return stalled(
    "NotEntitled",
    "spec.access needs a licence with Template RBAC. Add one to Coder, or take spec.access out.",
  );
}

/** Roles by ID, for the entries that must change. The empty role removes an entry. */
function changesTo({ users, group }: Access, wanted: Map<string, string>) {
  const shown = new Map(group?.map(({ id, role }) => [id, role]));
  const ids = [...shown.keys(), ...wanted.keys()].filter((id) => shown.get(id) !== wanted.get(id));
  if (ids.length === 0 && !users?.length) return undefined;
  return {
    user_perms: Object.fromEntries(users?.map(({ id }) => [id, ""]) ?? []),
    group_perms: Object.fromEntries(ids.map((id) => [id, wanted.get(id) ?? ""])),
  };
}

export async function alignAccess(coder: CoderClient, template: Template, access: Wanted): Promise<Part> {
  const unlicensed = await checkLicence(coder, access);
  if (!access || unlicensed) return { result: unlicensed };
  const [current, groups] = await Promise.all([
    coder.read({ ...routes.access, params: [template.id] }),
    coder.read({ ...routes.groups, params: [template.organization_id] }),
  ]);
  const roles = rolesOf(access);
  const found = (groups ?? []).filter(({ name }) => roles.has(name));
  const body = changesTo(current, new Map(found.map(({ id, name }) => [id, roles.get(name) ?? ""])));
  if (body) await coder.write({ ...routes.updateAccess, params: [template.id], body });

  const missing = [...roles.keys()].filter((name) => !found.some((group) => group.name === name));
  if (missing.length === 0) return {};
  const advice = "Create it in Coder, or correct spec.access. The other groups have their access.";
  return {
    result: stalled(
      "GroupNotFound",
      `The organization has no group named ${missing.join(" or ")}. ${advice}`,
    ),
  };
}
