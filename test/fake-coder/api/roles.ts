import type { FakeUser } from "../things.ts";

/** Coder's built-in roles. Both /authcheck and the handlers ask here, so they agree. */
export function may(user: FakeUser, action: string, resource: string, organizationID = ""): boolean {
  if (user.siteRoles.includes("owner")) return true;
  const role = user.memberships[organizationID];
  // Coder grants this role every type of resource in its organization, even types that no organization holds.
  if (role === "organization-admin") return true;
  const reads = action === "read";
  const runsTemplates = role === "organization-template-admin";
  switch (resource) {
    case "organization":
      return reads && (role !== undefined || user.siteRoles.length > 0);
    case "provisioner_daemon":
      return runsTemplates || user.siteRoles.includes("template-admin") || (reads && role !== undefined);
    case "provisioner_jobs":
      return runsTemplates;
    case "template":
      return (
        runsTemplates ||
        user.siteRoles.includes("template-admin") ||
        (reads && user.siteRoles.includes("auditor"))
      );
    case "mcp_server_config":
      return reads && user.siteRoles.includes("auditor");
    case "workspace_proxy":
      return reads;
    default:
      return false;
  }
}
