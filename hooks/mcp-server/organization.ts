// Whether a server's control plane lets it act in its organization.
import type { CoderCheck, NotReady } from "../../src/controller/update/declaration.ts";
import { findOrganization, organizationID } from "../../src/controller/update/organization.ts";
import { stalled } from "../../src/kube/conditions.ts";
import { sameName } from "../../src/ledger/evidence.ts";
import type { Spec } from "./schema.ts";

/** Coder is asked only if the names differ, since `default` and a real name can mean one organization. */
async function checkListed(check: CoderCheck<Spec>, listed: readonly string[]): Promise<boolean | NotReady> {
  if (listed.some((name) => sameName(name, check.spec.organization))) return true;
  if (listed.length === 0) return false;
  const id = check.recordedOrganizationID ?? (await findOrganization(check, check.spec.organization));
  if (typeof id !== "string") return id;
  return (await Promise.all(listed.map((name) => organizationID(check.coder, name)))).includes(id);
}

export async function checkOptIn(check: CoderCheck<Spec>): Promise<NotReady | undefined> {
  const { spec, plane } = check;
  const { organizations = [], allowForceOn } = plane.spec?.mcpServers ?? {};
  const refuse = (reason: string, why: string) => ({
    ...stalled(reason, `Control plane ${plane.metadata.name} ${why}`),
    disables: true,
  });
  const listed = await checkListed(check, organizations);
  if (typeof listed === "object") return listed;
  if (!listed) {
    const advice = "Add it to that control plane's spec.mcpServers.organizations.";
    const why = `allows no MCP servers in organization ${spec.organization}. ${advice}`;
    return refuse("MCPServersNotAllowed", why);
  }
  if (spec.availability !== "force_on" || allowForceOn) return undefined;
  const advice = "Set its spec.mcpServers.allowForceOn, or choose another availability.";
  return refuse("ForceOnNotAllowed", `does not allow availability force_on. ${advice}`);
}
