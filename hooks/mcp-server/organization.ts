// Which organization a server belongs to, and whether its control plane lets it act there.
import { getOrganization } from "../../src/coder/api.ts";
import type { CoderClient } from "../../src/coder/client.ts";
import { attempt, CoderError } from "../../src/coder/errors.ts";
import type { CoderCheck, Obstacle } from "../../src/controller/update/declaration.ts";
import { reconciling, stalled } from "../../src/kube/conditions.ts";
import { sameName } from "../../src/ledger/evidence.ts";
import type { Spec } from "./schema.ts";

async function idOf(coder: CoderClient, name: string): Promise<string | undefined> {
  const found = await attempt(getOrganization(coder, name));
  if (!(found instanceof CoderError)) return found.id;
  if (found.kind === "absent") return undefined;
  throw found;
}

export async function findOrganization(check: CoderCheck<Spec>): Promise<string | Obstacle> {
  const { spec, coder, recordedOrganizationID } = check;
  const id = await idOf(coder, spec.organization);
  if (id === undefined) {
    const advice = recordedOrganizationID
      ? "Give it that name again, or create this object anew."
      : "Create it in Coder.";
    const message = `Coder has no organization ${spec.organization} that the token may see. ${advice}`;
    return reconciling("OrganizationNotFound", message);
  }
  if (id === (recordedOrganizationID ?? id)) return id;
  const message =
    `The name ${spec.organization} now belongs to organization ${id}, but the config is in ${recordedOrganizationID}. ` +
    "Restore the name, or delete this object and create it anew.";
  return stalled("OrganizationChanged", message);
}

/** Coder is asked only if the names differ, since `default` and a real name can mean one organization. */
async function checkListed(check: CoderCheck<Spec>, listed: readonly string[]): Promise<boolean | Obstacle> {
  if (listed.some((name) => sameName(name, check.spec.organization))) return true;
  if (listed.length === 0) return false;
  const id = check.recordedOrganizationID ?? (await findOrganization(check));
  if (typeof id !== "string") return id;
  return (await Promise.all(listed.map((name) => idOf(check.coder, name)))).includes(id);
}

export async function checkOptIn(check: CoderCheck<Spec>): Promise<Obstacle | undefined> {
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
