// The access list: exactly the spec's groups, and no single users.
import type { CoderClient } from "../../src/coder/client.ts";
import type { AccessChanges } from "../../src/controller/update/declaration.ts";
import { stalled } from "../../src/kube/conditions.ts";
import { Unproven } from "../../src/ledger/failure.ts";
import {
  getMCPAccess,
  listMCPAccessCandidates,
  type MCPAccess,
  type MCPAccessUpdate,
  type MCPServer,
  updateMCPAccess,
} from "./api.ts";

const EVERYONE = "Everyone";

async function groupID(coder: CoderClient, server: MCPServer, current: MCPAccess, name: string) {
  if (name === EVERYONE) return server.organization_id;
  const among = ({ groups }: MCPAccess) => groups.find((group) => group.name === name)?.id;
  // Coder reads spaces, colons, quotes and backslashes as search syntax, so such a name is found in the whole list.
  const search = /^[\w.-]+$/.test(name) ? name : undefined;
  return (
    among(current) ?? among(await listMCPAccessCandidates(coder, server.organization_id, server.id, search))
  );
}

function roles(ids: string[], role: "read" | "") {
  return ids.length > 0 ? Object.fromEntries(ids.map((id) => [id, role])) : undefined;
}

function removals({ users, groups }: MCPAccess, wanted: string[]): MCPAccessUpdate | undefined {
  const user_roles = roles(
    users.map(({ id }) => id),
    "",
  );
  const group_roles = roles(
    groups.map(({ id }) => id).filter((id) => !wanted.includes(id)),
    "",
  );
  return user_roles || group_roles ? { user_roles, group_roles } : undefined;
}

function additions({ groups }: MCPAccess, wanted: string[]): MCPAccessUpdate | undefined {
  const readers = groups.filter(({ role = "read" }) => role === "read").map(({ id }) => id);
  const group_roles = roles(
    wanted.filter((id) => !readers.includes(id)),
    "read",
  );
  return group_roles && { group_roles };
}

export async function accessChanges(
  coder: CoderClient,
  server: MCPServer,
  names: readonly string[],
): Promise<AccessChanges> {
  const read = () => getMCPAccess(coder, server.organization_id, server.id);
  const current = await read();
  const ids = await Promise.all(names.map((name) => groupID(coder, server, current, name)));
  const wanted = ids.filter((id) => id !== undefined);
  const missing = names.filter((_name, index) => ids[index] === undefined);

  function step(difference: typeof removals) {
    const update = difference(current, wanted);
    if (!update) return undefined;
    return async () => {
      await updateMCPAccess(coder, server.organization_id, server.id, update);
      if (difference(await read(), wanted)) {
        throw new Unproven("AnswerMismatch", "Coder's access list does not show the change that it accepted");
      }
    };
  }
  const advice = "Create it in Coder, or correct spec.access.groups. Until then, access is only taken away.";
  return {
    narrow: step(removals),
    widen: step(additions),
    fault:
      missing.length > 0
        ? stalled("GroupNotFound", `The organization has no group named ${missing.join(" or ")}. ${advice}`)
        : undefined,
  };
}
