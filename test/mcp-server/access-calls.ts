// An MCP server's three access routes, one call each.
import { routes } from "../../hooks/mcp-server/api.ts";

export const getMCPAccess = (coder, organization, id) =>
  coder.read({ ...routes.getAccess, params: [organization, id] });

export const listMCPAccessCandidates = (coder, organization, id, q?) =>
  coder.read({
    ...routes.listCandidates,
    params: [organization, id],
    query: q && `${new URLSearchParams({ q })}`,
  });

export const updateMCPAccess = (coder, organization, id, body) =>
  coder.write({ ...routes.updateAccess, params: [organization, id], body });
