// Brings a resource's access list in line with a spec: exactly its groups, and no single users.
import { Type } from "@sinclair/typebox";
import type { CoderClient } from "../../coder/client.ts";
import { answers, noContent, unquoted } from "../../coder/operation.ts";
import { NonEmpty, OptionalText, Text, type Wire } from "../../coder/wire.ts";
import { stalled } from "../../kube/conditions.ts";
import { Unproven } from "../../ledger/failure.ts";
import type { AccessChanges } from "./declaration.ts";

/** Who may use a resource, or who could be allowed to. The group "Everyone" has its organization's ID. */
const AccessList = Type.Object({
  users: Type.Array(Type.Object({ id: NonEmpty, role: OptionalText })),
  groups: Type.Array(Type.Object({ id: NonEmpty, name: Text, role: OptionalText })),
});
type AccessList = Wire<typeof AccessList>;

/** Maps IDs to a role. The empty role removes an entry, and entries left out stay as they are. */
interface AccessUpdate {
  user_roles?: Record<string, "read" | "">;
  group_roles?: Record<string, "read" | "">;
}

/** `path` leads to one resource, and has placeholders for its organization and its ID. */
export function accessRoutes(path: `/${string}`) {
  return {
    getAccess: unquoted(answers(`GET ${path}/acl`, 200, AccessList)),
    listCandidates: unquoted(answers(`GET ${path}/acl/available`, 200, AccessList)),
    updateAccess: unquoted(noContent(`PATCH ${path}/acl`)),
  };
}

function roles(ids: string[], role: "read" | "") {
  return ids.length > 0 ? Object.fromEntries(ids.map((id) => [id, role])) : undefined;
}

const idsOf = (entries: readonly { id: string }[]) => entries.map(({ id }) => id);

function removals({ users, groups }: AccessList, wanted: string[]): AccessUpdate | undefined {
  const unwanted = idsOf(groups).filter((id) => !wanted.includes(id));
  if (users.length + unwanted.length === 0) return undefined;
  return { user_roles: roles(idsOf(users), ""), group_roles: roles(unwanted, "") };
}

function additions({ groups }: AccessList, wanted: string[]): AccessUpdate | undefined {
  const readers = idsOf(groups.filter(({ role = "read" }) => role === "read"));
  const missing = wanted.filter((id) => !readers.includes(id));
  return missing.length > 0 ? { group_roles: roles(missing, "read") } : undefined;
}

export async function accessChanges(
  coder: CoderClient,
  routes: ReturnType<typeof accessRoutes>,
  resource: { organization_id: string; id: string },
  names: readonly string[],
): Promise<AccessChanges> {
  const params = [resource.organization_id, resource.id];
  const read = () => coder.read({ ...routes.getAccess, params });
  const current = await read();

  async function groupID(name: string) {
    if (name === "Everyone") return resource.organization_id;
    const among = ({ groups }: AccessList) => groups.find((group) => group.name === name)?.id;
    // Coder reads spaces, colons, quotes and backslashes as search syntax, so such a name is found in the whole list.
    const query = /^[\w.-]+$/.test(name) ? `q=${name}` : undefined;
    return among(current) ?? among(await coder.read({ ...routes.listCandidates, params, query }));
  }
  const ids = await Promise.all(names.map(groupID));
  const wanted = ids.filter((id) => id !== undefined);
  const missing = names.filter((_name, index) => ids[index] === undefined);

  function step(difference: typeof removals) {
    const body = difference(current, wanted);
    if (!body) return undefined;
    return async () => {
      await coder.write({ ...routes.updateAccess, params, body });
      if (difference(await read(), wanted)) {
        throw new Unproven("AnswerMismatch", "Coder's access list does not show the change that it accepted");
      }
    };
  }
  const advice = "Create it in Coder, or correct spec.access.groups. Until then, access is only taken away.";
  const message = `The organization has no group named ${missing.join(" or ")}. ${advice}`;
  const fault = missing.length > 0 ? stalled("GroupNotFound", message) : undefined;
  return { narrow: step(removals), widen: step(additions), fault };
}
