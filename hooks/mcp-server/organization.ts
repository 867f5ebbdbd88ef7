// Which organization a server belongs to, and whether its control plane lets it act there.
import type { CoderClient } from "../../src/coder/client.ts";
import { attempt, CoderError } from "../../src/coder/errors.ts";
import type { Obstacle, Site } from "../../src/configured/kind.ts";
import { reconciling, stalled } from "../../src/kube/conditions.ts";
import { sameName } from "../../src/ledger/evidence.ts";
import type { Spec } from "./schema.ts";

async function idOf(coder: CoderClient, name: string): Promise<string | undefined> {
  const found = await attempt(coder.organization(name));
  if (!(found instanceof CoderError)) return found.id;
  if (found.kind === "absent") return undefined;
  throw found;
}

export async function locate({ spec, coder, pinnedID }: Site<Spec>): Promise<string | Obstacle> {
  const id = await idOf(coder, spec.organization);
  if (id === undefined) {
    const advice = pinnedID ? "Give it that name again, or create this object anew." : "Create it in Coder.";
    const message = `Coder has no organization ${spec.organization} that the token may see. ${advice}`;
    return { verdict: reconciling("OrganizationNotFound", message) };
  }
  if (id === (pinnedID ?? id)) return id;
  const message =
    `The name ${spec.organization} now belongs to organization ${id}, but the config is in ${pinnedID}. ` +
    "Restore the name, or delete this object and create it anew.";
  return { verdict: stalled("OrganizationChanged", message) };
}

/** Coder is asked only if the names differ, since `default` and a real name can mean one organization. */
async function checkListed(site: Site<Spec>, listed: readonly string[]): Promise<boolean | Obstacle> {
  if (listed.some((name) => sameName(name, site.spec.organization))) return true;
  if (listed.length === 0) return false;
  const id = site.pinnedID ?? (await locate(site));
  if (typeof id !== "string") return id;
  return (await Promise.all(listed.map((name) => idOf(site.coder, name)))).includes(id);
}

export async function checkOptIn(site: Site<Spec>): Promise<Obstacle | undefined> {
  const { spec, plane } = site;
  const { organizations = [], allowForceOn } = plane.spec?.mcpServers ?? {};
  const refuse = (reason: string, why: string) => ({
    verdict: stalled(reason, `Control plane ${plane.metadata.name} ${why}`),
    withdraws: true,
  });
  const listed = await checkListed(site, organizations);
  if (typeof listed === "object") return listed;
  if (!listed) {
    const advice = "Add it to that control plane's spec.mcpServers.organizations.";
    return refuse(
      "MCPServersNotAllowed",
      `allows no MCP servers in organization ${spec.organization}. ${advice}`,
    );
  }
  if (spec.availability !== "force_on" || allowForceOn) return undefined;
  const advice = "Set its spec.mcpServers.allowForceOn, or choose another availability.";
  return refuse("ForceOnNotAllowed", `does not allow availability force_on. ${advice}`);
}
