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

async function groupID(coder: CoderClient, server: MCPServer, current: MCPAccess, name: string) {
  if (name === "Everyone") return server.organization_id;
  const among = ({ groups }: MCPAccess) => groups.find((group) => group.name === name)?.id;
  // Coder reads spaces, colons, quotes and backslashes as search syntax, so such a name is found in the whole list.
  const search = /^[\w.-]+$/.test(name) ? name : undefined;
  const { organization_id, id } = server;
  return among(current) ?? among(await listMCPAccessCandidates(coder, organization_id, id, search));
}

function roles(ids: string[], role: "read" | "") {
  return ids.length > 0 ? Object.fromEntries(ids.map((id) => [id, role])) : undefined;
}

const idsOf = (entries: readonly { id: string }[]) => entries.map(({ id }) => id);

function removals({ users, groups }: MCPAccess, wanted: string[]): MCPAccessUpdate | undefined {
  const unwanted = idsOf(groups).filter((id) => !wanted.includes(id));
  if (users.length + unwanted.length === 0) return undefined;
  return { user_roles: roles(idsOf(users), ""), group_roles: roles(unwanted, "") };
}

function additions({ groups }: MCPAccess, wanted: string[]): MCPAccessUpdate | undefined {
  const readers = idsOf(groups.filter(({ role = "read" }) => role === "read"));
  const missing = wanted.filter((id) => !readers.includes(id));
  return missing.length > 0 ? { group_roles: roles(missing, "read") } : undefined;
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
  const message = `The organization has no group named ${missing.join(" or ")}. ${advice}`;
  const fault = missing.length > 0 ? stalled("GroupNotFound", message) : undefined;
  return { narrow: step(removals), widen: step(additions), fault };
}
