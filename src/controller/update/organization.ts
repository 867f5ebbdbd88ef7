// Finds the organization that a spec names, and notices when that name has passed to another.
import { getOrganization } from "../../coder/api.ts";
import type { CoderClient } from "../../coder/client.ts";
import { attempt, CoderError } from "../../coder/errors.ts";
import { reconciling, type Result, stalled } from "../../kube/conditions.ts";
import type { CoderCheck } from "./declaration.ts";

export async function organizationID(coder: CoderClient, name: string): Promise<string | undefined> {
  const found = await attempt(getOrganization(coder, name));
  if (!(found instanceof CoderError)) return found.id;
  if (found.kind === "absent") return undefined;
  throw found;
}

export async function findOrganization(
  { coder, recordedOrganizationID }: CoderCheck<unknown>,
  name: string,
): Promise<string | Result> {
  const id = await organizationID(coder, name);
  if (id === undefined) {
    const advice = recordedOrganizationID
      ? "Give it that name again, or create this object anew."
      : "Create it in Coder.";
    return reconciling(
      "OrganizationNotFound",
      `Coder has no organization ${name} that the token may see. ${advice}`,
    );
  }
  if (id === (recordedOrganizationID ?? id)) return id;
  const message =
    `The name ${name} now belongs to organization ${id}, but what this object manages is in ${recordedOrganizationID}. ` +
    "Restore the name, or delete this object and create it anew.";
  return stalled("OrganizationChanged", message);
}
