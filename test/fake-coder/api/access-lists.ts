// The three routes with which an MCP server config or a chat model is shared.
import type { Database } from "../database.ts";
import type { Things } from "../things.ts";
import {
  type Body,
  type Context,
  isUUID,
  json,
  NO_CONTENT,
  readBody,
  type Routes,
  say,
  type Validation,
} from "./protocol.ts";

/** Everyone in the organization who could be given access. */
function principals(db: Database, organization_id: string) {
  const members = db.rows.user.filter(({ memberships }) => organization_id in memberships);
  const groups = db.rows.group.filter((group) => group.organization_id === organization_id);
  return {
    users: members.map(({ id, username }) => ({ id, username })),
    groups: [{ id: organization_id, name: "Everyone" }, ...groups].map(({ id, name }) => ({
      id,
      name,
      organization_id,
    })),
  };
}

function applyRoles(
  field: string,
  current: Set<string>,
  roles: Body,
  known: { id: string }[],
  problems: Validation[],
) {
  const next = new Set(current);
  for (const [id, role] of Object.entries(roles)) {
    if (role === "" && isUUID(id)) next.delete(id);
    else if (role === "read" && known.some((principal) => principal.id === id)) next.add(id);
    else problems.push({ field, detail: `cannot give "${id}" the role "${role}"` });
  }
  return next;
}

/** `find` throws Coder's refusal unless the caller may share the thing. */
export function accessListRoutes(
  base: string,
  kind: "mcp-server" | "chat-model",
  noun: string,
  find: (context: Context, route: "acl" | "available") => Things[typeof kind],
): Routes {
  return {
    [`GET ${base}/*/acl`]: (context) => {
      const thing = find(context, "acl");
      const { users, groups } = principals(context.db, thing.organization_id);
      const readers = (all: { id: string }[], ids: Set<string>) =>
        all.filter(({ id }) => ids.has(id)).map((principal) => ({ ...principal, role: "read" }));
      return json(200, { users: readers(users, thing.userIDs), groups: readers(groups, thing.groupIDs) });
    },

    [`GET ${base}/*/acl/available`]: (context) => {
      const { users, groups } = principals(context.db, find(context, "available").organization_id);
      const search = new URLSearchParams(context.request.query).get("q")?.toLowerCase() ?? "";
      const found = (name: string) => name.toLowerCase().includes(search);
      return json(200, {
        users: users.filter((user) => found(user.username)),
        groups: groups.filter((group) => found(group.name)),
      });
    },

    [`PATCH ${base}/*/acl`]: (context) => {
      const { db, actor } = context;
      const thing = find(context, "acl");
      const { user_roles = {}, group_roles = {} } = readBody(context, {
        user_roles: "stringMap",
        group_roles: "stringMap",
      });
      const { users, groups } = principals(db, thing.organization_id);
      const validations: Validation[] = [];
      const userIDs = applyRoles("user_roles", thing.userIDs, user_roles, users, validations);
      const groupIDs = applyRoles("group_roles", thing.groupIDs, group_roles, groups, validations);
      if (validations.length > 0) throw say(400, `Invalid request to update ${noun} ACL.`, { validations });
      db.update(actor, kind, thing, { userIDs, groupIDs });
      return NO_CONTENT;
    },
  };
}
